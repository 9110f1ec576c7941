//! Scores whether what was laid down early in a long session is still in GetContext's block at its end.

use anyhow::Context;
use recalld_core::{message::Role, text::fold};
use recalld_engine::{BriefingRequest, Recall};
use serde::Deserialize;

use super::{
    report::{Table, mean, rate},
    scratch::Scratch,
};

const SESSION: &str = "task";
/// The block quotes up to so many of the last turns, whatever is remembered.
const RECENT_TURNS: usize = 6;

/// One session, and what the agent must still know after its last turn.
#[derive(Deserialize)]
pub(super) struct Task {
    messages: Vec<Turn>,
    /// The telling words of each constraint, quoted from the turn that set it.
    constraints: Vec<String>,
    #[serde(default)]
    kind: String,
}

#[derive(Deserialize)]
struct Turn {
    role: String,
    content: String,
}

impl Task {
    /// The constraints whose score would say nothing about memory.
    pub fn flaws(&self) -> Vec<String> {
        let turns: Vec<_> = self.messages.iter().map(|turn| plain(&turn.content)).collect();
        let flaw = |constraint: &String| {
            let quote = plain(constraint);
            match turns.iter().rev().position(|turn| turn.contains(&quote)) {
                None => Some(format!("no message has the words {constraint:?}, so they count as lost")),
                Some(0..RECENT_TURNS) => Some(format!("{constraint:?} is in the last turns, which need no memory")),
                Some(_) => None,
            }
        };
        self.constraints.iter().filter_map(flaw).collect()
    }
}

/// How one constraint fared.
struct Outcome {
    is_in_context: bool,
    /// Whether it is given whatever the last turn asks.
    is_standing: bool,
    tokens: usize,
}

#[derive(Default)]
pub(super) struct Tally {
    outcomes: Vec<(String, Outcome)>,
}

impl Tally {
    /// Runs a task a turn at a time, as an agent would, and describes its misses.
    pub fn score(&mut self, scratch: &Scratch, task: &Task) -> anyhow::Result<Vec<String>> {
        let user = scratch.fresh_user()?;
        for (n, turn) in task.messages.iter().enumerate() {
            scratch.proceed()?;
            let said =
                Role::parse(&turn.role).map_err(Into::into).and_then(|role| user.say(SESSION, role, &turn.content));
            said.with_context(|| format!("messages[{n}]"))?;
        }
        let recall = Recall { token_budget: BriefingRequest::DEFAULT_TOKENS, ..Recall::new(user.scope(SESSION)?, "") };
        let brief = scratch.engine.briefing(BriefingRequest { recall, recent_turns: true })?;
        let (context, tokens) = (plain(&brief.context), recalld_core::context::tokens(&brief.context));
        let standing = [&brief.board, &brief.instructions, &brief.profile].into_iter().flatten();
        let standing: Vec<_> = standing.map(|hit| plain(&hit.content)).collect();

        let mut misses = Vec::new();
        for constraint in &task.constraints {
            let quote = plain(constraint);
            let is_in_context = context.contains(&quote);
            let is_standing = is_in_context && standing.iter().any(|memory| memory.contains(&quote));
            if !is_standing {
                misses.push(format!("{}: {constraint}", if is_in_context { "not standing" } else { "lost" }));
            }
            self.outcomes.push((task.kind.clone(), Outcome { is_in_context, is_standing, tokens }));
        }
        Ok(misses)
    }

    pub fn table(&self) -> Option<Table> {
        Table::by_kind("task", &self.outcomes, |outcomes| {
            vec![
                ("in_context", rate(outcomes.iter().map(|outcome| outcome.is_in_context))),
                ("standing", rate(outcomes.iter().map(|outcome| outcome.is_standing))),
                ("tokens", mean(outcomes.iter().map(|outcome| outcome.tokens as f64))),
            ]
        })
    }
}

/// Text without the differences of case, spacing and escaping that the block brings in.
fn plain(text: &str) -> String {
    fold(text).replace("&lt;", "<").split_whitespace().collect::<Vec<_>>().join(" ")
}
