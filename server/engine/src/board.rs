//! The board: one session's working memory, and the ways in which it ends.

use std::cmp::Reverse;

use jiff::Timestamp;
use recalld_core::{
    memory::{Action, Category, Memory, Section, Status, Tier},
    scope::{Place, Scope},
};

use crate::{
    Engine, agenda,
    browse::Described,
    cache::Mode,
    change::Change,
    draft::Draft,
    error::Result,
    holdings::{Entry, Holdings, Thread},
};

/// A session's working memory, each entry with its section, oldest first.
pub type Board = Vec<(Section, Described)>;

impl Engine {
    /// The session's board.
    pub fn board(&self, scope: &Scope) -> Result<Board> {
        scope.require_session()?;
        self.read(&scope.owner, |held| {
            let memories = on_board(held, &scope.place, self.clock.now()).filter_map(|entry| entry.item.memory());
            Ok(memories.filter_map(|memory| Some((section(memory)?, self.describe(held, memory)))).collect())
        })
    }

    /// Archives the session's working memories.
    pub fn end_session(&self, scope: &Scope) -> Result<Vec<Change>> {
        scope.require_session()?;
        self.write(&scope.owner, Mode::Commit, |draft| {
            if let Some(thread) = draft.held.thread(&scope.place) {
                archive(draft, thread, "its session ended");
            }
            if self.has_llm {
                agenda::end_session(draft, &scope.place);
            }
            Ok(draft.take_changes())
        })
    }
}

/// A session that has moved to another project is done with the board that it had.
pub(crate) fn leave_other_projects(draft: &mut Draft, place: &Place) {
    let held = draft.held;
    let others = held.projects().filter(|&project| place.session.is_some() && *project != place.project);
    for thread in others.filter_map(|project| held.thread(&Place { project: project.clone(), ..place.clone() })) {
        archive(draft, thread, "the session moved to another project");
    }
}

fn archive(draft: &mut Draft, thread: &Thread, reason: &'static str) {
    let memories = thread.memories.iter().filter_map(|&doc| draft.held.entry(doc).item.memory());
    for memory in memories.filter(|memory| memory.tier == Tier::Working && memory.current.status == Status::Active) {
        draft.archive(memory.id, Action::Finished, reason);
    }
}

/// Where a memory stands on its session's board. A lasting constraint or decision binds the task that it was said in.
pub(crate) fn section(memory: &Memory) -> Option<Section> {
    memory.section.or(match (memory.category, memory.tier) {
        (Category::Constraint, _) => Some(Section::Constraint),
        (Category::Decision, _) | (_, Tier::Working) => Some(Section::Decision),
        _ => None,
    })
}

fn on_board<'a>(held: &'a Holdings, place: &Place, now: Timestamp) -> impl Iterator<Item = &'a Entry> {
    let memories =
        held.thread(place).filter(|_| place.session.is_some()).into_iter().flat_map(|thread| &thread.memories);
    let is_on = move |memory: &Memory| memory.status(now) == Status::Active && section(memory).is_some();
    memories.map(|&doc| held.entry(doc)).filter(move |entry| entry.item.memory().is_some_and(is_on))
}

/// The board in the order in which a tight budget should take it.
///
/// What was laid down first is what a long task forgets, so the first task and the constraints lead, oldest first.
/// The other sections then take turns, each from its newest entry, so that none crowds out the rest.
pub(crate) fn by_worth<'a>(held: &'a Holdings, place: &Place, now: Timestamp) -> Vec<&'a Entry> {
    let section_of = |entry: &Entry| entry.item.memory().and_then(section);
    let mut rest: Vec<_> = on_board(held, place, now).collect();
    let task = rest.iter().position(|entry| section_of(entry) == Some(Section::Task)).map(|at| rest.remove(at));
    let constraints = rest.extract_if(.., |entry| section_of(entry) == Some(Section::Constraint));
    let leading: Vec<_> = task.into_iter().chain(constraints).collect();
    rest.sort_by_key(|entry| (section_of(entry), Reverse((entry.item.memory().map(|it| it.confirmed_at), entry.key))));
    let sections = rest.chunk_by(|a, b| section_of(a) == section_of(b));
    let mut in_turn: Vec<_> = sections.flat_map(|section| section.iter().copied().enumerate()).collect();
    in_turn.sort_by_key(|&(turn, _)| turn);
    leading.into_iter().chain(in_turn.into_iter().map(|(_, entry)| entry)).collect()
}
