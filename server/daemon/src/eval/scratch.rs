//! An engine on a temporary store, which is removed at the end, also after Ctrl-C.

use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::{Context, ensure};
use recalld_core::{
    id::{ItemId, Owner, SessionId, TenantId, UserId},
    item::Filter,
    message::{Metadata, Role},
    scope::{Place, Scope},
};
use recalld_engine::{Engine, Ingest, NewMemory, NewMessage, Paging};
use recalld_store::DataDir;
use tempfile::TempDir;

use crate::{cli::terminal, serve::options::DEFAULT_CACHE_MIB, startup};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub(super) struct Scratch {
    pub engine: Engine,
    users: Cell<u64>,
    /// After the engine, which must close its files first.
    _folder: TempDir,
}

impl Scratch {
    pub fn open(options: &recalld_infer::Options, rerank: bool) -> anyhow::Result<Self> {
        let models = recalld_infer::load(options)?;
        if rerank {
            // It loads on first use, which must not count as a question's latency.
            models.reranker.score("warm", &["up"])?;
        }
        catch_interrupt()?;
        let folder = TempDir::with_prefix("recalld-eval-").context("cannot make a folder for the scratch store")?;
        let engine = startup::engine(DataDir::lock(folder.path())?, models, DEFAULT_CACHE_MIB << 20)?;
        Ok(Self { engine, users: Cell::new(0), _folder: folder })
    }

    /// Fails once the user has pressed Ctrl-C.
    pub fn proceed(&self) -> anyhow::Result<()> {
        ensure!(!INTERRUPTED.load(Ordering::Relaxed), "interrupted");
        Ok(())
    }

    /// The id of a user of whom nothing is stored.
    pub fn fresh_user_id(&self) -> String {
        format!("case-{}", self.users.replace(self.users.get() + 1))
    }

    pub fn fresh_user(&self) -> anyhow::Result<User<'_>> {
        let owner = Owner { tenant: TenantId::default(), user: UserId::new(&self.fresh_user_id())? };
        Ok(User { engine: &self.engine, owner })
    }
}

/// Turns the first Ctrl-C into an orderly stop. A second ends the process at once.
fn catch_interrupt() -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    std::thread::spawn(move || {
        while runtime.block_on(tokio::signal::ctrl_c()).is_ok() {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(130);
            }
            terminal::note("stopping after this step, to remove the scratch store");
        }
    });
    Ok(())
}

/// The one user of a case.
pub(super) struct User<'a> {
    engine: &'a Engine,
    owner: Owner,
}

impl User<'_> {
    /// An empty `session` is none.
    pub fn scope(&self, session: &str) -> anyhow::Result<Scope> {
        Ok(Scope { owner: self.owner.clone(), place: Place { project: None, session: SessionId::optional(session)? } })
    }

    /// Ingests one turn, said now.
    pub fn say(&self, session: &str, role: Role, content: &str) -> anyhow::Result<()> {
        let (content, tool_results, metadata) = (content.to_owned(), String::new(), Metadata::default());
        let message = NewMessage { id: None, role, speaker: None, content, tool_results, time: None, metadata };
        self.ingest(session, vec![message], Vec::new())
    }

    pub fn state(&self, session: &str, memory: NewMemory) -> anyhow::Result<()> {
        self.ingest(session, Vec::new(), vec![memory])
    }

    fn ingest(&self, session: &str, messages: Vec<NewMessage>, memories: Vec<NewMemory>) -> anyhow::Result<()> {
        self.engine.ingest(Ingest { scope: self.scope(session)?, messages, memories, zone: None, dry_run: false })?;
        Ok(())
    }

    /// The first page of the active memories that outlast their session.
    pub fn memories(&self) -> anyhow::Result<Vec<ItemId>> {
        let page = self.engine.list(&self.scope("")?, &Filter::default(), &[], &Paging::default())?;
        Ok(page.entries.iter().map(|described| described.memory.id).collect())
    }
}
