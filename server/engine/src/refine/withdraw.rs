//! Takes back an LLM's words, in the very write that erases or changes what they rest on.

use std::collections::BTreeSet;

use recalld_core::{
    id::{ItemId, ProjectId},
    memory::{Action, Status, Witness},
    message::Passage,
    text::Grain,
};
use recalld_store::RecordKey;

use crate::{
    Engine,
    agenda::{Ground, Line, Note, Paper, Standing, Subject},
    draft::Draft,
    error::Result,
};

/// Records that the memory's present words are an LLM's.
pub(super) fn note_wording(draft: &mut Draft, id: ItemId, grounds: Vec<Ground>) {
    let line = Line { text: draft.edit_memory(id).content().to_owned(), aspect: None, grounds };
    draft.file(None, Paper::Note(Note::new(Subject::Wording(id), vec![line], draft.now)));
}

impl Engine {
    /// Ends every write. Doing it twice changes nothing.
    pub(crate) fn withdraw(&self, draft: &mut Draft) -> Result<()> {
        let agenda = &draft.held.agenda;
        let mut touched: BTreeSet<_> = draft.touched().filter(|&id| agenda.citing(id).next().is_some()).collect();
        while let Some(id) = touched.pop_first() {
            for key in agenda.citing(id) {
                let Some(mut note) = draft.note(key).cloned() else { continue };
                if let Subject::Wording(memory) = note.subject {
                    touched.extend(self.review(draft, key, memory, &note.lines[0], id)?.then_some(memory));
                    continue;
                }
                if note.drop_erased(draft) {
                    draft.file(Some(key), Paper::Note(note));
                }
            }
        }
        if draft.touched().any(|id| draft.get(id).is_none()) {
            sweep(draft);
        }
        Ok(())
    }

    pub(super) fn wording(&self, text: &str) -> Result<Vec<Passage>> {
        Ok(self.passages([(text, Grain::Chunk)].into_iter())?.remove(0))
    }

    /// Looks again at a wording of the memory `id` now that `source` was written, and says whether it took it back.
    fn review(&self, draft: &mut Draft, key: RecordKey, id: ItemId, line: &Line, source: ItemId) -> Result<bool> {
        let memory = draft.memory(id).filter(|memory| {
            memory.versions().any(|it| it.content == line.text)
                || memory.witnesses.iter().any(|it| it.content == line.text)
        });
        let Some(is_current) = memory.map(|memory| memory.content() == line.text) else {
            draft.strike(key);
            return Ok(false);
        };
        // Retention erases messages and keeps their memories.
        let has_lapsed = draft.applies_retention && draft.get(source).is_none();
        let grounds = line.grounds.iter().filter(|ground| ground.id == source && !has_lapsed);
        let worst = grounds.map(|ground| ground.standing(draft)).max();
        let goes = worst == Some(Standing::Erased) || (worst == Some(Standing::Changed) && is_current);
        if goes {
            draft.strike(key);
            self.take_back(draft, id, line)?;
        }
        Ok(goes)
    }

    /// Leaves no trace of a wording. The memory goes back to the user's own words, or goes if none are left.
    fn take_back(&self, draft: &mut Draft, id: ItemId, Line { text, grounds, .. }: &Line) -> Result<()> {
        let memory = draft.edit_memory(id);
        memory.history.retain(|version| version.content != *text);
        let memory = memory.clone();
        if memory.content() == text {
            let earlier =
                memory.history.last().map(|it| Witness { content: it.content.clone(), origin: it.origin.clone() });
            let said = || draft.linked(id).find_map(|message| self.witness(draft, message, id));
            let vouched = || memory.witnesses.iter().rfind(|witness| witness.content != *text).cloned();
            let Some(words) = earlier.or_else(said).or_else(vouched) else {
                for past in draft.predecessors(id).map(|past| past.id).collect::<Vec<_>>() {
                    draft.edit_memory(past).superseded_by = memory.superseded_by;
                }
                draft.erase(id, "the LLM wrote it from words that are erased");
                return Ok(());
            };
            let passages = self.wording(&words.content)?;
            self.reword(draft, id, words, passages);
            if memory.current.status == Status::Active {
                unmerge(draft, id, grounds);
            }
        }
        let memory = draft.edit_memory(id);
        for witness in memory.witnesses.iter_mut().filter(|witness| witness.content == *text) {
            witness.content.clone_from(&memory.current.content);
        }
        Ok(())
    }
}

/// Brings back a memory that was merged into `survivor`, if that no longer has its words.
fn unmerge(draft: &mut Draft, survivor: ItemId, grounds: &[Ground]) {
    let (now, words) = (draft.now, draft.edit_memory(survivor).content().to_owned());
    for id in grounds.iter().map(|ground| ground.id) {
        let merged = draft.memory(id).filter(|it| it.current.action == Action::Merged && it.content() != words);
        if let Some(said) = merged.filter(|it| it.superseded_by == Some(survivor)).map(|it| it.confirmed_at) {
            let memory = draft.edit_memory(id);
            memory.restore(now);
            memory.confirmed_at = said;
        }
    }
}

/// Drops the tasks, failures and notes that have nothing left to be about, since a note names its session or project.
fn sweep(draft: &mut Draft) {
    let agenda = &draft.held.agenda;
    let are_gone = |ids: &[ItemId]| ids.iter().all(|&id| draft.get(id).is_none());
    let tasks = agenda.tasks.iter().chain(agenda.failures.iter().map(|(key, (task, _))| (key, task)));
    let tasks = tasks.filter(|(_, task)| are_gone(&task.items)).map(|(&key, _)| key);
    let has_items = |project: &Option<ProjectId>| {
        let mut docs = draft.held.threads_in(project).flat_map(|thread| thread.memories.iter().chain(&thread.turns));
        docs.any(|&doc| draft.get(draft.held.entry(doc).item.id()).is_some())
    };
    let is_empty = |key: &RecordKey| {
        draft.note(*key).is_some_and(|note| match &note.subject {
            Subject::Profile(project) => note.lines.is_empty() || !has_items(project),
            Subject::Session(_) | Subject::Wording(_) => note.lines.is_empty() && are_gone(&note.turns),
        })
    };
    let spent: Vec<_> = tasks.chain(agenda.notes.keys().copied().filter(is_empty)).collect();
    spent.into_iter().for_each(|key| draft.strike(key));
}
