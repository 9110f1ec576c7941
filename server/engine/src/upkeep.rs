//! Upkeep: what is done to each user daily, and on request. Only retention destroys anything.

use jiff::{SignedDuration, Timestamp};
use recalld_core::{
    id::{ItemId, Owner},
    memory::{Action, Memory, Origin, Status, Tier, Witness},
    reconcile::Relation,
};
use recalld_store::{Pseudonym, StoreError, everyone, everyone_from};
use rustc_hash::FxHashSet;

use crate::{
    Engine,
    cache::Mode,
    change::Change,
    draft::Draft,
    error::{Error, Result},
    forget::Erasure,
    ledger::Ledger,
};

/// An unimportant memory is archived after so many days in store without being recalled or heard again.
const UNUSED_DAYS: u32 = 90;
/// From this importance up, a memory never ages out.
const IMPORTANT: u8 = 3;
/// From this importance up, a memory is kept even over the cap.
const VITAL: u8 = 4;
/// A session that has been silent for so many days is over, though nobody ended it.
const IDLE_DAYS: u32 = 30;

fn is_older(time: Timestamp, days: u32, now: Timestamp) -> bool {
    now.duration_since(time) >= SignedDuration::from_hours(24 * i64::from(days))
}

impl Engine {
    /// Tidies one user, or in a dry run says what that would do.
    pub fn upkeep(&self, owner: &Owner, dry_run: bool) -> Result<Vec<Change>> {
        self.recount_uses(owner)?;
        let tidied = self.write(owner, Mode::new(dry_run), |draft| {
            archive_the_lapsed(draft);
            self.merge_duplicates(draft);
            apply_cap(draft);
            self.apply_retention(draft);
            Ok(draft.take_changes())
        });
        let Err(full @ Error::Store(StoreError::Full)) = tidied else { return tidied };
        // Retention need not wait until there is room for the deferred requests.
        self.write_past(owner, Mode::new(dry_run), |draft| {
            self.apply_retention(draft);
            if draft.is_urgent { Ok(draft.take_changes()) } else { Err(full.clone()) }
        })
    }

    /// Tidies the users of every tenant for as long as `go_on` says so, and gives the number of changes.
    pub fn upkeep_all(&self, go_on: impl Fn() -> bool) -> Result<usize> {
        let mut changes = 0;
        // It starts anywhere, so that runs which are cut short do not all miss the same users.
        let first = Pseudonym(fastrand::u128(..));
        let earlier = everyone(&*self.store).take_while(|it| !it.as_ref().is_ok_and(|it| it.pseudonym.0 >= first.0));
        for holder in everyone_from(&*self.store, first).chain(earlier).take_while(|_| go_on()) {
            // A user who is not listed has no items.
            let Some(owner) = holder?.owner else { continue };
            match self.upkeep(&owner, false) {
                Ok(made) => changes += made.len(),
                Err(error) => tracing::warn!(%error, "upkeep passed over a user"),
            }
        }
        Ok(changes)
    }

    /// Ingest merges what it can see. Edits and restores make duplicates behind its back, so those are compared again.
    fn merge_duplicates(&self, draft: &mut Draft) {
        // Whoever restored a merged memory has said that it is no duplicate.
        let was_merged = |memory: &Memory| memory.versions().any(|version| version.action == Action::Merged);
        let is_lasting = |memory: &Memory| memory.current.status == Status::Active && memory.tier != Tier::Working;
        let reworked =
            draft.held.entries().filter_map(|(_, entry)| entry.item.memory()).filter(|it| !it.history.is_empty());
        let mut survivors = FxHashSet::default();
        for id in reworked.map(|memory| memory.id) {
            let is_open = |memory: &&Memory| is_lasting(memory) && !was_merged(memory) && !survivors.contains(&id);
            let Some(memory) = draft.memory(id).filter(is_open).cloned() else { continue };
            let ledger = Ledger::new(self, draft.held, &memory.place);
            let related = ledger.relations(draft, &memory, &ledger.claim(&memory));
            let same = related.into_iter().filter(|(_, relation)| *relation == Relation::Duplicate);
            let survivor = same
                .filter_map(|(id, _)| draft.memory(id))
                .find(|other| is_lasting(other) && !was_merged(other) && other.expires_at == memory.expires_at);
            if let Some(survivor) = survivor.map(|other| other.id) {
                survivors.insert(survivor);
                merge(draft, &memory, survivor);
            }
        }
    }

    fn apply_retention(&self, draft: &mut Draft) {
        let (days, now) = (draft.held.account.settings.message_retention_days, draft.now);
        let messages = draft.held.entries().filter_map(|(_, entry)| entry.item.message());
        let old: Vec<_> =
            messages.filter(|it| days > 0 && is_older(it.recorded_at, days, now)).map(|it| it.id).collect();
        if !old.is_empty() {
            (draft.erasure, draft.is_urgent) = (Some(Erasure::of_retention(draft.held, &old)), true);
            self.expire(draft, &old);
        }
    }

    /// Erases messages, and keeps the memories that they state.
    pub(crate) fn expire(&self, draft: &mut Draft, old: &[ItemId]) {
        // All are read before any goes, since a short answer needs the turn before it.
        let mut witnesses = Vec::new();
        for message in old.iter().filter_map(|&id| draft.message(id)) {
            let stated = message.passages.iter().flat_map(|passage| &passage.states);
            witnesses.extend(stated.filter_map(|&id| Some((id, self.witness(draft, message, id)?))));
        }
        for (id, Witness { content, origin }) in witnesses {
            draft.edit_memory(id).vouch(Witness { content, origin: Origin { message: None, ..origin } });
        }
        draft.applies_retention = true;
        old.iter().for_each(|&id| draft.erase(id, "it is past the user's retention period"));
    }
}

fn merge(draft: &mut Draft, memory: &Memory, survivor: ItemId) {
    draft.edit_memory(survivor).absorb(memory);
    // Its sentences now share the survivor's fate, but for those that an edit has outdated.
    let sources = draft.linked(memory.id).filter(|message| Some(message.recorded_at) > memory.edited_at);
    for source in sources.map(|message| message.id).collect::<Vec<_>>() {
        for passage in &mut draft.edit_message(source).passages {
            if passage.states.contains(&memory.id) {
                passage.states.retain(|id| ![memory.id, survivor].contains(id));
                passage.states.push(survivor);
            }
        }
    }
    draft.edit_memory(memory.id).superseded_by = Some(survivor);
    draft.archive(memory.id, Action::Merged, "another memory says the same");
}

fn archive_the_lapsed(draft: &mut Draft) {
    let (held, now) = (draft.held, draft.now);
    for (entry, memory) in held.memories().filter(|(_, memory)| memory.current.status == Status::Active) {
        let last_touched = memory.current.recorded_at.max(memory.confirmed_at);
        let last_turn =
            || held.turns(&memory.place).next_back().and_then(|turn| turn.item.message()).map(|turn| turn.recorded_at);
        if memory.has_expired(now) {
            draft.archive(memory.id, Action::Expired, "its expiry date has passed");
        } else if memory.pinned {
            continue;
        } else if memory.tier == Tier::Working {
            if is_older(last_turn().map_or(last_touched, |turn| turn.max(last_touched)), IDLE_DAYS, now) {
                draft.archive(memory.id, Action::Finished, "its session has long been silent");
            }
        } else if memory.importance < IMPORTANT
            && held.usage(entry).count == 0
            && is_older(last_touched, UNUSED_DAYS, now)
        {
            draft.archive(memory.id, Action::AgedOut, "it is unimportant, and was never recalled");
        }
    }
}

fn apply_cap(draft: &mut Draft) {
    let (held, cap) = (draft.held, draft.held.account.settings.max_memories as usize);
    let still_active = |memory: &Memory| {
        memory.tier != Tier::Working
            && draft.memory(memory.id).is_some_and(|memory| memory.current.status == Status::Active)
    };
    let mut active: Vec<_> = held.memories().filter(|(_, memory)| cap > 0 && still_active(memory)).collect();
    let excess = active.len().saturating_sub(cap);
    active.retain(|(_, memory)| !memory.pinned && memory.importance < VITAL);
    active.sort_by_cached_key(|(entry, memory)| {
        (memory.importance, memory.tier, held.usage(entry).count, memory.confirmed_at, entry.key)
    });
    for (_, memory) in active.into_iter().take(excess) {
        draft.archive(memory.id, Action::AgedOut, "the user has more memories than their cap");
    }
}
