//! Which of a user's tasks is due, and what follows when it is done or given up.

use std::{collections::HashMap, time::Duration};

use jiff::Timestamp;
use recalld_core::id::{ItemId, Owner};
use recalld_store::RecordKey;

use super::{Job, Shown, describe, extract};
use crate::{
    Engine,
    agenda::{Paper, Task, Work, allows_llm},
    cache::Mode,
    draft::Draft,
    error::Result,
    holdings::Holdings,
};

/// A session's turns are sent once so many are waiting.
const BATCH: usize = 5;
const MOST_FAILURES: usize = 20;

type Tasks = Vec<(RecordKey, Task)>;

/// What there is for an LLM to do for one user.
pub enum Next {
    /// This, now.
    Job(Box<Job>),
    /// Nothing for so long, unless the user is written.
    Wait(Duration),
    /// Nothing.
    Idle,
}

impl Engine {
    /// The user's next job, made from what is stored now. A session that is silent for `idle` has its turns sent.
    pub fn next_job(&self, owner: &Owner, idle: Duration) -> Result<Next> {
        loop {
            let found = self.read(owner, |held| {
                let draft = Draft::new(held, self.clock.now());
                Ok(match due(held, draft.now, idle) {
                    Ok(tasks) => self.job(&draft, owner, &tasks).map(|job| Next::Job(Box::new(job))).ok_or(tasks),
                    Err(wait) => Ok(wait.map_or(Next::Idle, Next::Wait)),
                })
            })?;
            match found {
                Ok(next) => return Ok(next),
                Err(nothing_to_ask) => self.close(owner, &nothing_to_ask, |_| {})?,
            }
        }
    }

    /// Takes a job off the queue undone, and records why.
    pub fn give_up(&self, job: &Job, reason: &str) -> Result<()> {
        self.close(&job.owner, &job.tasks, |draft| {
            let failures = draft.held.agenda.failures.keys();
            failures.rev().skip(MOST_FAILURES - 1).for_each(|&key| draft.strike(key));
            let failed = Task { items: items(&job.tasks), since: draft.now, ..job.tasks[0].1.clone() };
            draft.file(None, Paper::Failure(failed, reason.to_owned()));
            if job.work == Work::Profile {
                describe::put_off_profile(draft, &job.place);
            }
        })
    }

    fn close(&self, owner: &Owner, tasks: &Tasks, also: impl Fn(&mut Draft)) -> Result<()> {
        self.write(owner, Mode::Commit, |draft| {
            let waiting = &draft.held.agenda.tasks;
            if tasks.iter().all(|(key, task)| waiting.get(key).is_some_and(|it| it.id == task.id)) {
                also(draft);
                finish(draft, tasks);
            }
            Ok(())
        })
    }

    fn job(&self, draft: &Draft, owner: &Owner, tasks: &Tasks) -> Option<Job> {
        let (work, items) = (tasks[0].1.work, items(tasks));
        let place = tasks[0].1.place(draft.held).filter(|_| allows_llm(&draft.held.account.settings))?;
        let (input, shown) = match work {
            Work::Extract => extract::request(draft, place, &items)?,
            Work::Compare => self.pairs(draft, place, &items)?,
            Work::Summarise => describe::summary_request(draft, place)?,
            Work::Profile => describe::profile_request(draft, place)?,
        };
        let quoted = match &shown {
            Shown::Turns(turns) => turns.iter().flat_map(|turn| turn.sentences.clone()).collect(),
            Shown::Pairs(pairs) => pairs.iter().flat_map(|pair| pair.grounds()).collect(),
            Shown::Memories(memories) => memories.clone(),
        };
        let (owner, place, tasks) = (owner.clone(), place.clone(), tasks.clone());
        Some(Job { work, input: input.to_string(), owner, place, tasks, quoted, shown })
    }
}

fn items(tasks: &[(RecordKey, Task)]) -> Vec<ItemId> {
    tasks.iter().flat_map(|(_, task)| task.items.iter().copied()).collect()
}

/// The tasks of the next job, or else how long it is until there is one.
fn due(held: &Holdings, now: Timestamp, idle: Duration) -> Result<Tasks, Option<Duration>> {
    let mut waiting: HashMap<_, (usize, Timestamp)> = HashMap::new();
    let kind = |task: &Task| (task.work, task.place(held));
    let ready = held.agenda.tasks.values().find(|task| {
        let (count, latest) = waiting.entry(kind(task)).or_default();
        (*count, *latest) = (*count + task.items.len(), task.since);
        task.is_urgent || *count >= BATCH
    });
    let chosen = match ready {
        Some(task) => kind(task),
        None => {
            let (&longest_silent, (_, latest)) = waiting.iter().min_by_key(|(_, (_, latest))| *latest).ok_or(None)?;
            let left = idle.saturating_sub(now.duration_since(*latest).try_into().unwrap_or_default());
            left.is_zero().then_some(longest_silent).ok_or(Some(left))?
        }
    };
    let mut count = 0;
    let fitting = held.agenda.tasks.iter().filter(|(_, task)| kind(task) == chosen).take_while(|(_, task)| {
        count += task.items.len();
        count <= Task::ITEMS
    });
    Ok(fitting.map(|(&key, task)| (key, task.clone())).collect())
}

/// Takes tasks off the queue, and queues what comes after them.
pub(super) fn finish(draft: &mut Draft, tasks: &[(RecordKey, Task)]) {
    tasks.iter().for_each(|&(key, _)| draft.strike(key));
    let (held, first, items) = (draft.held, &tasks[0].1, items(tasks));
    let Some(place) = first.place(held).filter(|_| allows_llm(&held.account.settings)) else { return };
    match first.work {
        Work::Extract => {
            describe::note_turns(draft, place, &items);
            let passages = items.iter().filter_map(|&id| draft.message(id)).flat_map(|turn| &turn.passages);
            let mut stated: Vec<_> = passages.flat_map(|passage| passage.states.iter().copied()).collect();
            // One that was only said again has been compared before.
            let is_from_these = |id: &ItemId| {
                draft.memory(*id).and_then(|it| it.current.origin.message).is_some_and(|turn| items.contains(&turn))
            };
            stated.retain(is_from_these);
            stated.dedup();
            Task::queue(draft, Work::Compare, &stated, true);
        }
        Work::Compare if describe::is_profile_due(draft, place) => Task::queue(draft, Work::Profile, &items[..1], true),
        Work::Compare | Work::Summarise | Work::Profile => {}
    }
}
