//! Forget: the one operation that destroys.
//!
//! `target` finds the items that are named. A message takes with it the memories that have no other source, and
//! `survivors` takes its part out of those that have. A memory takes those that were merged into it, and `redact`
//! cuts out the sentences that stated or echoed it. `erasure` logs it all for a restore.

mod cut;
mod erasure;
mod redact;
mod survivors;
mod target;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use erasure::{Erasure, Marks};
use recalld_core::{
    id::ItemId,
    memory::{Action, Memory},
    scope::{Place, Scope},
};
use recalld_store::StoreError;
use redact::Cuts;
use survivors::Erased;
pub use target::{Level, Target};

use crate::{
    Engine,
    cache::Mode,
    change::Change,
    draft::Draft,
    error::{Error, Result},
};

/// The memories to erase, each with the reason.
type Doomed = BTreeMap<ItemId, &'static str>;

impl Engine {
    /// Erases for good, or in a dry run says what would be erased. Only a dry run's report holds any text.
    pub fn forget(&self, scope: &Scope, target: &Target, dry_run: bool) -> Result<Vec<Change>> {
        target::check(&scope.place, target)?;
        let (owner, place, mode) = (&scope.owner, &scope.place, Mode::new(dry_run));
        let forget =
            |draft: &mut Draft| self.forget_named(draft, place, target, &target::named(draft.held, place, target)?);
        let mut changes = match self.write(owner, mode, forget) {
            Err(Error::Store(StoreError::Full)) => {
                self.write_past(owner, mode, |draft| self.forget_past_waiting(draft, scope, target))
            }
            outcome => outcome,
        }?;
        if !dry_run {
            changes.iter_mut().for_each(|change| change.content.clear());
            // Last, since until the commit a recall may borrow the erased turns for its query.
            self.queries.forget(&owner.tenant);
        }
        Ok(changes)
    }

    /// Drafts a whole Forget, given the items that `target` names.
    fn forget_named(
        &self,
        draft: &mut Draft,
        place: &Place,
        target: &Target,
        named: &BTreeSet<ItemId>,
    ) -> Result<Vec<Change>> {
        (draft.is_urgent, draft.purge) = (true, matches!(target, Target::Entire(Level::User)));
        let session = matches!(target, Target::Entire(Level::Session)).then_some(place);
        let erasure = self.erase(draft, named, session, Cuts::new())?;
        draft.erasure = Some(match target {
            Target::Entire(level) => erasure.of_entire(*level, place),
            Target::Items { .. } => erasure,
        });
        self.withdraw(draft)?;
        Ok(draft.take_changes())
    }

    /// With no room to store the deferred requests first, it does that and the Forget in memory, to learn what must go
    /// from them. The rest of them go on waiting.
    fn forget_past_waiting(&self, draft: &mut Draft, scope: &Scope, target: &Target) -> Result<Vec<Change>> {
        let (foreseen, place) = (self.foresee(&scope.owner)?, &scope.place);
        let mut named = target::named(&foreseen.held, place, target)?;
        let mut rehearsal = Draft::new(&foreseen.held, draft.now);
        let mut of_waiting = self.forget_named(&mut rehearsal, place, target, &named)?;
        of_waiting.retain(|change| change.id.is_some_and(|id| draft.get(id).is_none()));

        named.retain(|&id| draft.get(id).is_some());
        let changes = self.forget_named(draft, place, target, &named)?;
        foreseen.erase_from_waiting(draft, &rehearsal, |other| target.covers(place, other));
        // A restore stores the requests in its backup before it replays anything.
        draft.erasure = rehearsal.erasure;
        Ok([changes, of_waiting].concat())
    }

    /// Erases the `named` items, all that `session` gave, and the stretches in `cuts`, with all that goes with them.
    fn erase(
        &self,
        draft: &mut Draft,
        named: &BTreeSet<ItemId>,
        session: Option<&Place>,
        cuts: Cuts,
    ) -> Result<Erasure> {
        let (messages, memories): (BTreeSet<_>, _) = named.iter().partition(|&&id| draft.message(id).is_some());
        let mut doomed: Doomed = memories.into_iter().map(|id| (id, "it was named")).collect();
        messages.iter().for_each(|&id| draft.erase(id, "it was named"));

        let erased = Erased { messages, session };
        self.part_from_sources(draft, &erased, &mut doomed)?;
        add_merged(draft, &mut doomed);
        let cuts = redact::cuts(draft, &doomed, cuts);
        self.redact(draft, &doomed, &cuts)?;
        close_ranks(draft, &doomed);
        doomed.iter().for_each(|(&id, reason)| draft.erase(id, reason));
        Ok(Erasure::of_forget(draft.held, erased.messages.into_iter().chain(doomed.into_keys()), &cuts))
    }
}

fn add_merged(draft: &Draft, doomed: &mut Doomed) {
    let mut survivors: Vec<_> = doomed.keys().copied().collect();
    while let Some(survivor) = survivors.pop() {
        for merged in draft.held.predecessors(survivor).filter(|memory| memory.current.action == Action::Merged) {
            doomed.entry(merged.id).or_insert_with(|| {
                survivors.push(merged.id);
                "it was merged into a memory that is erased"
            });
        }
    }
}

/// Leaves no memory pointing at an erased one. What it replaced stays superseded, by its own successor if it has one.
fn close_ranks(draft: &mut Draft, doomed: &Doomed) {
    let held = draft.held;
    let remains = |memory: &&Memory| !doomed.contains_key(&memory.id);
    for &id in doomed.keys() {
        for past in held.predecessors(id).filter(remains) {
            let successor = past.successors(|id| held.memory(id)).find(remains);
            draft.edit_memory(past.id).superseded_by = successor.map(|memory| memory.id);
        }
        for doubter in held.doubters(id).filter_map(|doc| held.entry(doc).item.memory()).filter(remains) {
            draft.edit_memory(doubter.id).doubts = None;
        }
    }
}
