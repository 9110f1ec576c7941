//! The LLM's queue. A task holds ids and no text, so a request is always made from what is stored at the time.

use jiff::Timestamp;
use recalld_core::{
    id::{ItemId, Owner},
    invalid::Invalid,
    item::Item,
    memory::Tier,
    message::Role,
    scope::{Place, Scope},
    settings::{Settings, Strength},
};
use serde::{Deserialize, Serialize};

use super::Paper;
use crate::{Engine, cache::Mode, draft::Draft, error::Result, holdings::Holdings};

/// What an LLM is asked to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// Find the memories in some turns.
    Extract,
    /// Judge new memories against close ones.
    Compare,
    /// Sum up a session that has ended.
    Summarise,
    /// Write the profile.
    Profile,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Task {
    /// Tells it from a later task under the same key.
    pub id: u64,
    pub work: Work,
    /// The turns or the memories. For a summary or a profile, any item of its session or project.
    pub items: Vec<ItemId>,
    pub since: Timestamp,
    /// Whether it waits for no more turns.
    pub is_urgent: bool,
}

/// What is still to be done for one user.
#[derive(Debug, Default)]
pub struct Pending {
    /// Requests that are durable and not yet searchable.
    pub ingests: usize,
    /// Turns that the LLM has yet to see.
    pub turns: usize,
    /// The LLM's other tasks.
    pub tasks: usize,
    /// The latest work that was given up, oldest first.
    pub failures: Vec<Failed>,
}

/// Work that was given up. The local result stands.
#[derive(Debug)]
pub struct Failed {
    /// What it was.
    pub work: Work,
    /// Why. It quotes nothing.
    pub reason: String,
    /// When.
    pub time: Timestamp,
    /// The turns or memories that it was for.
    pub items: Vec<ItemId>,
}

/// What to queue besides hurrying what waits.
#[derive(Debug, Clone, Copy, Default)]
pub struct Refine {
    /// The stored turns of the scope's session, or if it names none, of its project.
    pub stored_turns: bool,
    /// The profile of the scope's project.
    pub profile: bool,
}

impl Task {
    /// The most items in a task, and in a job.
    pub const ITEMS: usize = 10;
    pub(super) const BYTES: usize = 200;

    pub fn queue(draft: &mut Draft, work: Work, items: &[ItemId], is_urgent: bool) {
        for items in items.chunks(Self::ITEMS).map(<[_]>::to_vec) {
            draft.file(None, Paper::Task(Self { id: fastrand::u64(..), work, items, since: draft.now, is_urgent }));
        }
    }

    pub fn place<'a>(&self, held: &'a Holdings) -> Option<&'a Place> {
        self.items.iter().find_map(|&id| Some(held.get(id)?.item.place()))
    }
}

/// Whether anything of this user's may be sent. One who keeps no messages has not agreed to a copy elsewhere.
pub(crate) fn allows_llm(settings: &Settings) -> bool {
    settings.strength != Strength::Off && settings.keep_messages
}

fn is_spoken(item: &Item) -> bool {
    item.message().is_some_and(|message| matches!(message.role, Role::User | Role::Assistant))
}

/// Queues the turns that the write has added, and the memories that it was given outright.
pub(crate) fn enqueue(draft: &mut Draft) {
    if !allows_llm(&draft.held.account.settings) {
        return;
    }
    let is_given = |item: &Item| {
        item.memory().is_some_and(|memory| memory.current.origin.message.is_none() && memory.tier != Tier::Working)
    };
    for (work, wanted) in [(Work::Extract, is_spoken as fn(&Item) -> bool), (Work::Compare, is_given)] {
        let items: Vec<_> = draft.added.iter().copied().filter(|&id| draft.get(id).is_some_and(wanted)).collect();
        Task::queue(draft, work, &items, false);
    }
}

/// Has the LLM see a session's last turns now, and then sum it up.
pub(crate) fn end_session(draft: &mut Draft, place: &Place) {
    let held = draft.held;
    hurry(draft, |task| task.place(held) == Some(place));
    if let Some(last) = held.turns(place).next_back().filter(|_| allows_llm(&held.account.settings)) {
        Task::queue(draft, Work::Summarise, &[last.item.id()], true);
    }
}

fn hurry(draft: &mut Draft, wanted: impl Fn(&Task) -> bool) {
    for (&key, task) in draft.held.agenda.tasks.iter().filter(|(_, task)| !task.is_urgent && wanted(task)) {
        draft.file(Some(key), Paper::Task(Task { is_urgent: true, ..task.clone() }));
    }
}

impl Engine {
    /// The users of every tenant who have work waiting. None of them is loaded.
    pub fn busy_users(&self) -> Result<Vec<Owner>> {
        Ok(self.store.busy()?)
    }

    /// Whether any of the user's work is for an LLM.
    pub fn has_tasks(&self, owner: &Owner) -> Result<bool> {
        self.read(owner, |held| Ok(!held.agenda.tasks.is_empty()))
    }

    /// What is still to be done for a user, and what was given up.
    pub fn pending(&self, owner: &Owner) -> Result<Pending> {
        self.read(owner, |held| {
            let stored = |task: &Task| Vec::from_iter(task.items.iter().copied().filter(|&id| held.get(id).is_some()));
            let (turns, others): (Vec<_>, _) = held.agenda.tasks.values().partition(|task| task.work == Work::Extract);
            let failed = |(task, reason): &(Task, String)| Failed {
                work: task.work,
                reason: reason.clone(),
                time: task.since,
                items: stored(task),
            };
            Ok(Pending {
                ingests: held.agenda.deferred.len(),
                turns: turns.into_iter().map(|task| stored(task).len()).sum(),
                tasks: others.len(),
                failures: held.agenda.failures.values().map(failed).collect(),
            })
        })
    }

    /// Makes all of the user's waiting work due now, and queues what is `asked`.
    pub fn refine(&self, scope: &Scope, asked: Refine) -> Result<()> {
        self.write(&scope.owner, Mode::Commit, |draft| {
            let (held, place) = (draft.held, &scope.place);
            if let Some(field) = asked.stored_turns.then_some("stored_turns").or(asked.profile.then_some("profile")) {
                if !self.has_llm {
                    return Err(Invalid::new(field, "needs an LLM; start the daemon with --llm-api").into());
                }
                if !allows_llm(&held.account.settings) {
                    let problem = "this user's settings keep everything from the LLM; see strength and keep_messages";
                    return Err(Invalid::new(field, problem).into());
                }
            }
            hurry(draft, |_| true);
            let threads = || held.threads.iter().filter(|thread| thread.place.project == place.project);
            if asked.stored_turns {
                let waiting = held.agenda.tasks.values().filter(|task| task.work == Work::Extract);
                let waiting: rustc_hash::FxHashSet<_> = waiting.flat_map(|task| &task.items).collect();
                for thread in threads().filter(|thread| place.session.is_none() || thread.place == *place) {
                    let turns = held.turns(&thread.place).filter(|entry| is_spoken(&entry.item));
                    let turns: Vec<_> = turns.map(|entry| entry.item.id()).filter(|id| !waiting.contains(id)).collect();
                    Task::queue(draft, Work::Extract, &turns, true);
                }
            }
            let any = threads().find_map(|thread| thread.memories.first().or(thread.turns.first()));
            if let Some(&doc) = any.filter(|_| asked.profile) {
                Task::queue(draft, Work::Profile, &[held.entry(doc).item.id()], true);
            }
            Ok(())
        })
    }
}
