//! Refinement by an LLM. The engine hands out a [`Job`], and later applies what holds of the answer.
//!
//! It calls no model itself, and holds no lock meanwhile. `extract`, `compare` and `describe` each make one kind of
//! request and check its answer. `grounding` refuses words that the sources do not bear out, and `withdraw` takes the
//! LLM's words back when a source goes.

mod allowance;
mod compare;
mod describe;
mod extract;
mod grounding;
mod schedule;
mod turns;
mod withdraw;

pub use describe::Trait;
pub(crate) use describe::{portrait, summary};
use recalld_core::{id::Owner, scope::Place};
use recalld_store::RecordKey;
pub use schedule::Next;
use serde::de::DeserializeOwned;

use crate::{
    Engine, Ingested,
    agenda::{Ground, Standing, Task, Work, allows_llm},
    cache::Mode,
    draft::Draft,
    echoes::link_outdated,
    error::Result,
};

/// The longest statement that an LLM may write, or is asked to judge, in bytes.
const LONGEST: usize = 500;

/// Whoever runs the background work. Its calls must not block.
pub trait Overseer: Send + Sync {
    /// A user who has work waiting, or had until now, was written.
    fn ring(&self, owner: &Owner);
    /// A deferred request was stored.
    fn caught_up(&self, ingested: &Ingested);
}

/// One request to an LLM.
pub struct Job {
    /// What it asks for, which decides the instructions and the schema.
    pub work: Work,
    /// JSON, in which all of the user's text is strings.
    pub input: String,
    owner: Owner,
    place: Place,
    tasks: Vec<(RecordKey, Task)>,
    /// All that `input` quotes.
    quoted: Vec<Ground>,
    shown: Shown,
}

/// What the ids in a request stand for.
enum Shown {
    Turns(Vec<turns::Turn>),
    Pairs(Vec<compare::Pair>),
    Memories(Vec<Ground>),
}

/// What came of an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// The job is done.
    Applied {
        /// The proposals that changed something.
        taken: usize,
        /// Those that were refused, or said nothing new.
        dropped: usize,
    },
    /// The job was done elsewhere, or some of its text was forgotten. Nothing changed.
    Overtaken,
    /// The answer does not fit the schema. Nothing changed.
    Malformed,
    /// The answer is wrong about the built-in examples, so none of it is believed. Nothing changed.
    Unsound,
}

impl Outcome {
    fn of(taken: usize, proposed: usize) -> Self {
        Self::Applied { taken, dropped: proposed - taken }
    }
}

macro_rules! prompt_file {
    ($work:expr, $ending:literal) => {
        match $work {
            Work::Extract => include_str!(concat!("../../data/prompts/extract", $ending)),
            Work::Compare => include_str!(concat!("../../data/prompts/compare", $ending)),
            Work::Summarise => include_str!(concat!("../../data/prompts/summarise", $ending)),
            Work::Profile => include_str!(concat!("../../data/prompts/profile", $ending)),
        }
    };
}

impl Work {
    /// Its name in metrics and requests.
    pub fn name(self) -> &'static str {
        ["extract", "compare", "summarise", "profile"][self as usize]
    }

    /// The system prompt.
    pub fn instructions(self) -> &'static str {
        prompt_file!(self, ".txt")
    }

    /// The JSON Schema of the answer, within what both providers' strict modes take. A model writes the
    /// properties in this order, sources first.
    pub fn schema(self) -> &'static str {
        prompt_file!(self, ".json")
    }
}

impl Job {
    /// The same for each try at the same work.
    pub fn id(&self) -> u64 {
        self.tasks[0].1.id
    }

    fn stands(&self, draft: &Draft) -> bool {
        let waiting = &draft.held.agenda.tasks;
        allows_llm(&draft.held.account.settings)
            && self.tasks.iter().all(|(key, task)| waiting.get(key).is_some_and(|it| it.id == task.id))
            && self.quoted.iter().all(|ground| ground.standing(draft) != Standing::Erased)
    }
}

/// Servers that do not enforce a schema often put the object in a code fence.
fn parse<T: DeserializeOwned>(answer: &str) -> Option<T> {
    serde_json::from_str(answer.get(answer.find('{')?..=answer.rfind('}')?)?).ok()
}

/// The entry that an answer names. Ids count from 1.
fn named<T>(shown: &[T], id: i64) -> Option<&T> {
    shown.get(usize::try_from(id).ok()?.checked_sub(1)?)
}

impl Engine {
    /// Has new turns queued for an LLM.
    #[must_use]
    pub fn with_llm(mut self, has_llm: bool) -> Self {
        self.has_llm = has_llm;
        self
    }

    /// Names who is told of background work. Only the first call counts.
    pub fn report_to(&self, overseer: Box<dyn Overseer>) {
        drop(self.overseer.set(overseer));
    }

    /// Whether a job is still worth sending, and may be.
    pub fn job_stands(&self, job: &Job) -> Result<bool> {
        self.read(&job.owner, |held| Ok(job.stands(&Draft::new(held, self.clock.now()))))
    }

    /// Applies what holds of `answer` to the user's memory as it is now, and takes the job off the queue with it.
    pub fn apply(&self, job: &Job, answer: &str) -> Result<Outcome> {
        self.write(&job.owner, Mode::Commit, |draft| {
            if !job.stands(draft) {
                return Ok(Outcome::Overtaken);
            }
            let outcome = match &job.shown {
                Shown::Turns(turns) if job.work == Work::Extract => self.extract(draft, &job.place, turns, answer)?,
                Shown::Turns(turns) => describe::summarise(draft, &job.place, turns, answer),
                Shown::Pairs(pairs) => self.compare(draft, &job.place, pairs, answer)?,
                Shown::Memories(memories) => describe::portray(draft, &job.place, memories, answer),
            };
            if matches!(outcome, Outcome::Applied { .. }) {
                link_outdated(draft);
                schedule::finish(draft, &job.tasks);
            }
            Ok(outcome)
        })
    }
}
