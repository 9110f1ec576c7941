//! `forget`, which asks before it erases a whole scope.

use std::io::{self, IsTerminal, Write};

use anyhow::ensure;
use clap::{Args, ValueEnum};

use super::{client::ClientFlags, lines, terminal};
use crate::proto::{Entire, ForgetRequest, ForgetResponse, Scope};

/// So many of the items are shown before the question. A dry run shows them all.
pub(super) const PREVIEWED: usize = 10;

#[derive(Args)]
pub(super) struct Forget {
    /// The ids of memories or messages, as `list` shows them
    #[arg(value_name = "ID", required_unless_present = "entire", conflicts_with = "entire")]
    ids: Vec<String>,
    /// Erase all of the --session, the --project or the --user
    #[arg(long, value_name = "LEVEL", requires_if("session", "session"), requires_if("project", "project"))]
    entire: Option<Level>,
    /// Show what would be erased, and erase nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before erasing an entire scope
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    client: ClientFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Level {
    Session,
    Project,
    User,
}

impl Forget {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        let entire = match self.entire {
            None => Entire::Unspecified,
            Some(Level::Session) => Entire::Session,
            Some(Level::Project) => Entire::Project,
            Some(Level::User) => Entire::User,
        };
        let client = self.client.connect()?;
        let forget = |dry_run| {
            let request = ForgetRequest { ids: self.ids.clone(), entire: entire.into(), dry_run, ..Default::default() };
            client.call(async |daemon, scope| daemon.forget(ForgetRequest { scope, ..request }).await)
        };
        if self.entire.is_some() && !self.dry_run && !self.yes {
            confirm(&client.scope, &forget(true)?)?;
        }
        let response = forget(self.dry_run)?;
        if self.client.json {
            return Ok(terminal::json(out, &response)?);
        }
        if self.dry_run {
            preview(out, &response, usize::MAX)?;
        }
        Ok(writeln!(out, "{} {}.", if self.dry_run { "Would erase" } else { "Erased" }, totals(&response))?)
    }
}

/// Fails unless a person at a terminal agrees to lose what is `doomed`.
fn confirm(scope: &Scope, doomed: &ForgetResponse) -> anyhow::Result<()> {
    let levels = [("user", &scope.user_id), ("project", &scope.project), ("session", &scope.session_id)];
    let levels = levels.iter().filter(|(_, id)| !id.is_empty()).map(|(level, id)| format!("{level} {id}"));
    let loss = terminal::line(&format!("{} of {}", totals(doomed), levels.collect::<Vec<_>>().join(", ")));
    let is_attended = io::stdin().is_terminal() && io::stderr().is_terminal();
    ensure!(is_attended, "this would erase {loss}; add --yes to do so, or --dry-run to see them");
    let prompt = &mut anstream::stderr();
    preview(prompt, doomed, PREVIEWED)?;
    write!(prompt, "Erase {loss}? This cannot be undone. [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was erased");
    Ok(())
}

pub(super) fn preview(out: &mut impl Write, doomed: &ForgetResponse, most: usize) -> io::Result<()> {
    doomed.changes.iter().take(most).try_for_each(|change| lines::erasure(out, change))?;
    match doomed.changes.len().saturating_sub(most) + doomed.changes_omitted as usize {
        0 => Ok(()),
        more => writeln!(out, "and {more} more"),
    }
}

pub(super) fn totals(erased: &ForgetResponse) -> String {
    let memories = lines::count(erased.memories, "memory", "memories");
    let messages = lines::count(erased.messages, "message", "messages");
    match erased.sentences {
        0 => format!("{memories} and {messages}"),
        n => format!("{memories}, {messages} and {} from other messages", lines::count(n, "sentence", "sentences")),
    }
}
