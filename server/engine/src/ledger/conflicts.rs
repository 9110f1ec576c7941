//! Settles conflicts. The time when each statement was said decides, whatever the order in which they arrive.

use std::ops::Bound::{Excluded, Unbounded};

use recalld_core::{
    id::ItemId,
    memory::{Memory, Status, Tier},
    reconcile::Relation,
};

use super::Ledger;
use crate::draft::Draft;

impl Ledger<'_> {
    /// Supersedes whichever of each conflicting pair was said earlier. A pending memory waits for its yes.
    ///
    /// An unsure pair opens a question only if `id` has just become active, so that none is asked twice.
    pub fn resolve_conflicts(&mut self, draft: &mut Draft, id: ItemId, related: &[(ItemId, Relation)], is_news: bool) {
        let conflicts =
            related.iter().filter(|(_, relation)| matches!(relation, Relation::Replaces | Relation::Unsure));
        for &(other, relation) in conflicts {
            let (Some(this), Some(that)) = (draft.memory(id), draft.memory(other)) else { continue };
            let (earlier, later) = if this.confirmed_at >= that.confirmed_at { (that, this) } else { (this, that) };
            let both_hold = this.current.status == Status::Active && that.current.status == Status::Active;
            // A choice for one task sets nothing lasting aside.
            if !both_hold || (later.tier == Tier::Working && earlier.tier != Tier::Working) {
                continue;
            }
            let (earlier_id, later_id, time) = (earlier.id, later.id, later.confirmed_at);
            // A guess does not unseat what was pinned.
            if relation == Relation::Unsure || (earlier.pinned && !later.slot_given) {
                if is_news && later.doubts.is_none() {
                    draft.edit_memory(later_id).doubts = Some(earlier_id);
                    // An answer to an older question about it must not settle this one unseen.
                    draft.edit_memory(earlier_id).revision += 1;
                    draft.questioned.push(later_id);
                } else if earlier.doubts == Some(later_id) {
                    // What was in doubt has been said again, which answers the question.
                    draft.edit_memory(earlier_id).doubts = None;
                }
            } else if earlier_id == id {
                self.file_in_the_past(draft, id, later_id);
            } else {
                // If the replacement aged out, neither would be left.
                let importance = earlier.importance.max(later.importance);
                draft.edit_memory(later_id).importance = importance;
                draft.supersede(earlier_id, later_id, time, "a later statement replaces it");
            }
        }
    }

    /// Puts a statement that arrived late in its place among the predecessors of the memory that holds now.
    fn file_in_the_past(&mut self, draft: &mut Draft, id: ItemId, current: ItemId) {
        let (Some(late), Some(current)) = (draft.memory(id), draft.memory(current)) else { return };
        let time = late.confirmed_at;
        let filed = self.filed.entry(current.id).or_default();
        let filed_next = filed.range((Excluded(time), Unbounded)).next().and_then(|(_, &id)| draft.memory(id));
        filed.insert(late.time, id);
        // Only times are read on the way back, since the line may be long and the reconciler is slow beside a look-up.
        let said_after = |later: &&Memory| draft.predecessors(later.id).find(|past| past.time > time);
        let line: Vec<_> = std::iter::successors(filed_next.or(Some(current)), said_after).collect();
        let (reconciler, mut opinion) = (&self.engine.fitted.reconciler, self.second_opinion());
        let mut replaces = |earlier: &Memory, later: &Memory| {
            reconciler.relate(&self.claim(earlier), &self.claim(later), &mut opinion) == Relation::Replaces
        };
        let successor = line.into_iter().rfind(|later| replaces(late, later)).unwrap_or(current);
        let outlasts = |past: &&Memory| past.confirmed_at <= time && past.valid_until > Some(time);
        let held_then = draft.predecessors(successor.id).filter(outlasts);
        let cut_short: Vec<_> = held_then.filter(|past| replaces(past, late)).map(|past| past.id).collect();
        let until = if successor.time > time { successor.time } else { successor.confirmed_at };
        draft.supersede(id, successor.id, until, "it was said before the statement that replaces it");
        cut_short.into_iter().for_each(|past| draft.cut_short(past, id, time));
    }
}
