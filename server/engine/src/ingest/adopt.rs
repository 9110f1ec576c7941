//! Takes in a statement that local judgement passed over and an LLM did not.

use std::ops::Range;

use recalld_core::{
    extract::{Statement, Verdict},
    id::ItemId,
    memory::{Action, Memory},
    message::{Message, Role},
    vector::Vector,
};

use super::mine::{heard, is_wanted};
use crate::{Engine, draft::Draft, ledger::Ledger};

/// The reasons for passing a sentence over that are matters of judgement. The others say that it is not the user's
/// own or not in earnest, as with pasted text, code and pretence, and no LLM overrules those.
const ARGUABLE: [&str; 5] = ["a question", "a request", "small talk", "a passing state", "nothing lasting"];
/// A request to forget is looked for among so many later turns.
const LOOKED_AHEAD: usize = 40;

impl Engine {
    /// Whether a sentence of a stored turn is the user's own, and not taken back by a request that `names` it.
    pub(crate) fn is_in_earnest(
        &self,
        draft: &Draft,
        message: &Message,
        sentence: &Range<usize>,
        names: impl Fn(&str) -> bool,
    ) -> bool {
        let held = draft.held;
        let later = held.doc(message.id).map_or(&[][..], |doc| held.around(doc).1).iter().take(LOOKED_AHEAD);
        let later = later.filter_map(|&doc| held.entry(doc).item.message()).filter(|turn| turn.role == Role::User);
        let mut turns = [message].into_iter().chain(later).enumerate();
        turns.all(|(distance, turn)| {
            self.findings(turn, None).iter().all(|finding| {
                let is_it = distance == 0 && finding.span.contains(&sentence.start);
                match &finding.verdict {
                    Verdict::Skip(reason) => !is_it || ARGUABLE.contains(reason),
                    Verdict::Retract { about } if about.trim().is_empty() => distance > 1,
                    Verdict::Retract { about } => !is_it && !names(about),
                    Verdict::Keep(_) | Verdict::Done { .. } => true,
                }
            })
        })
    }
}

impl Ledger<'_> {
    /// Settles `statement` as if it had been mined from `sentence`, and gives the memory that stands for it.
    ///
    /// It does nothing if that would touch a memory that the user has vouched for.
    pub(crate) fn adopt(
        &mut self,
        draft: &mut Draft,
        statement: &Statement,
        vector: Vector,
        (message, sentence): (&Message, &Range<usize>),
    ) -> Option<ItemId> {
        let trial = heard(statement, vector.clone(), message, draft).into_memory(draft, self.place);
        let related = self.relations(draft, &trial, &self.claim(&trial));
        let is_spoken_for = related.iter().filter_map(|&(id, _)| draft.memory(id)).any(is_vouched_for);
        (is_wanted(statement, draft.held.account.settings.strength) && !is_spoken_for).then(|| {
            let heard = heard(statement, vector, message, draft);
            let id = self.settle(draft, heard);
            draft.edit_message(message.id).link(sentence, id, |passage| &mut passage.states);
            id
        })
    }
}

/// Whether a user or a caller has had their say on it, which no LLM overrules.
pub(crate) fn is_vouched_for(memory: &Memory) -> bool {
    memory.pinned
        || memory.slot_given
        || memory.edited_at.is_some()
        || memory.versions().any(|version| version.action == Action::Restored)
}
