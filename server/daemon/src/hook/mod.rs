//! `recalld hook`: what Claude Code runs at each event, with the event as JSON on stdin.
//!
//! The editor waits for it, takes its stdout for context, and takes exit status 2 as an order to block. So it has a
//! deadline, prints one answer or nothing, and always succeeds. `context` answers a start or a prompt. A stop or an end
//! is handed to a process of its own, `ingest`, which carries on past the deadline if it must.

mod context;
mod ingest;
mod session;

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
    sync::mpsc,
    thread,
    time::Duration,
};

use anyhow::Context;
use clap::Parser;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{cli::terminal, on_demand::OnDemand};
use session::Session;

/// The events that `setup` registers it for.
pub(crate) const EVENTS: [&str; 4] = ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"];
const DEADLINE: Duration = Duration::from_secs(2);
/// Claude Code gives all of its SessionEnd hooks a second and a half.
const DEADLINE_AT_END: Duration = Duration::from_secs(1);
/// Time enough to download the model. What is left then is sent at the next stop.
const DEADLINE_IN_BACKGROUND: Duration = Duration::from_mins(10);

#[derive(Parser)]
#[command(bin_name = "recalld hook", about = "Give Claude Code memory, as its hook. The event is read from stdin")]
pub(crate) struct Hook {
    /// The longest that the editor is kept waiting [default: 2000, and 1000 when a session ends]
    #[arg(long, env = "RECALLD_HOOK_TIMEOUT_MS", value_name = "MS")]
    timeout_ms: Option<u64>,
    /// Be the process that a stop is handed to
    #[arg(long, hide = true)]
    background: bool,
    #[command(flatten)]
    daemon: OnDemand,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Moment {
    SessionStart,
    UserPromptSubmit,
    Stop,
    SessionEnd,
    #[serde(other)]
    Other,
}

#[derive(Serialize, Deserialize)]
struct Event {
    hook_event_name: Moment,
    session_id: String,
    transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    /// Why a session starts, such as `compact`.
    source: Option<String>,
    prompt: Option<String>,
    last_assistant_message: Option<String>,
}

/// Parses its own flags, since the usual exit status for bad ones would block the user's prompt.
pub(crate) fn main() {
    match Hook::try_parse_from(env::args_os().skip(1)).map(Hook::answer) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => terminal::note(format_args!("hook: {error:#}")),
        Err(usage) => drop(usage.print()),
    }
}

impl Hook {
    fn answer(self) -> anyhow::Result<()> {
        let given = self.timeout_ms.map(Duration::from_millis);
        let event = within(given.unwrap_or(DEADLINE), || {
            let mut events = serde_json::Deserializer::from_reader(io::stdin().lock()).into_iter::<Event>();
            // The parser's own message may quote the prompt.
            events.next().and_then(Result::ok).context("stdin holds no event of Claude Code's")
        })?;
        let moment = event.hook_event_name;
        let deadline = match moment {
            Moment::Other => return Ok(()),
            _ if self.background => DEADLINE_IN_BACKGROUND,
            Moment::SessionEnd => given.unwrap_or(DEADLINE_AT_END),
            _ => given.unwrap_or(DEADLINE),
        };
        let context = within(deadline, move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(self.handle(event))
        })?;
        if !context.is_empty() {
            let answer = json!({"hookSpecificOutput": {"hookEventName": moment, "additionalContext": context}});
            writeln!(io::stdout(), "{answer}")?;
        }
        Ok(())
    }

    /// Gives the context to add, if any.
    async fn handle(self, event: Event) -> anyhow::Result<String> {
        let session = Session::open(self.daemon, &event)?;
        match event.hook_event_name {
            Moment::SessionStart => return context::at_start(&session, &event).await,
            Moment::UserPromptSubmit => return context::for_prompt(&session, &event).await,
            _ if self.background => ingest::run(&session, &event).await?,
            _ => ingest::hand_over(&event).await?,
        }
        Ok(String::new())
    }
}

/// On a thread, so that neither a blocked read nor a panic can get past the deadline. It ends with the process.
fn within<T: Send + 'static>(
    deadline: Duration,
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let (done, outcome) = mpsc::channel();
    thread::Builder::new().spawn(move || drop(done.send(work())))?;
    outcome.recv_timeout(deadline).ok().with_context(|| format!("stopped waiting after {deadline:?}"))?
}
