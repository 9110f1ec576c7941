//! recalld's operations, over per-user indexes.
//!
//! The store is the only truth. `cache` loads a user's records into [`Holdings`](holdings::Holdings) on first use, and
//! an operation reaches data only through those, so it cannot see another user. A write works on a `draft`, which is
//! committed whole and only then applied to the holdings. `fleet` applies other daemons' commits. Every call blocks.

mod agenda;
mod backup;
mod board;
mod briefing;
mod browse;
mod cache;
mod change;
mod clock;
mod confirm;
mod damage;
mod diagnose;
mod draft;
mod echoes;
mod error;
mod fleet;
mod forget;
mod holdings;
mod index;
mod ingest;
mod keywords;
mod landing;
mod ledger;
mod overview;
mod phrases;
mod queries;
mod recall;
mod record;
mod refine;
mod replay;
mod reply;
mod review;
mod settings;
mod stream;
mod transcript;
mod transfer;
mod update;
mod upkeep;
mod watch;

use std::sync::{Arc, OnceLock};

use recalld_core::{fitted::Fitted, model::Models};
use recalld_store::{Secret, Store, backup::ForgetLog};

pub use agenda::{Aspect, Failed, Line, Note, Pending, Refine, Subject, Work};
pub use backup::{Progress, back_up};
pub use board::Board;
pub use briefing::{Briefing, BriefingRequest, Profile};
pub use browse::{Described, History, Page, Paging, Quote, Sieve, Summary};
pub use change::{Change, Question};
pub use clock::{Clock, Moment, SystemClock};
pub use damage::decodes;
pub use diagnose::Diagnosis;
pub use error::Error;
pub use fleet::{Lease, as_one_call};
pub use forget::{Level, Target};
pub use ingest::{Ingest, Ingested, NewMemory, NewMessage, Prepared};
pub use overview::{Day, Overview};
pub use recall::{Candidates, Cut, Recall, Recalled};
pub use record::encoded;
pub use refine::{Job, Next, Outcome, Overseer, Trait};
pub use reply::{Fault, Flag};
pub use review::{Answer, Concern, Due};
pub use stream::{Event, Listener, Listening, SIGNALS, Window};
pub use transcript::Transcript;
pub use transfer::{Carried, Ground, Placed, Wording};
pub use update::Edit;
pub use watch::Watch;

/// The memory of every user in one store.
pub struct Engine {
    store: Arc<dyn Store>,
    models: Models,
    fitted: Arc<Fitted>,
    clock: Arc<dyn Clock>,
    cache: cache::Cache,
    queries: queries::Queries,
    watchers: watch::Watchers,
    forget_log: Option<Arc<ForgetLog>>,
    has_llm: bool,
    overseer: OnceLock<Box<dyn Overseer>>,
}

impl Engine {
    /// `fitted` must belong to the embedder. Users' indexes are kept in memory up to about `cache_bytes`.
    pub fn new(
        store: Arc<dyn Store>,
        models: Models,
        fitted: Arc<Fitted>,
        clock: Arc<dyn Clock>,
        cache_bytes: usize,
    ) -> Self {
        Self {
            store,
            models,
            fitted,
            clock,
            cache: cache::Cache::new(cache_bytes),
            queries: Default::default(),
            watchers: Default::default(),
            forget_log: None,
            has_llm: false,
            overseer: OnceLock::new(),
        }
    }

    /// Has every write that destroys anything noted in `log` first, so that a restore can do it again.
    #[must_use]
    pub fn with_forget_log(mut self, log: Arc<ForgetLog>) -> Self {
        self.forget_log = Some(log);
        self
    }

    /// Its store's secret.
    pub fn secret(&self) -> Secret {
        self.store.secret()
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.save_usage();
    }
}
