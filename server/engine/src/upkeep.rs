//! Upkeep: what is done to each user daily, and on request. Only retention destroys anything.

use jiff::{SignedDuration, Timestamp};
use recalld_core::{
    id::{ItemId, Owner, TenantId},
    memory::{Action, Memory, Status, Tier},
    reconcile::Relation,
};

use crate::{Engine, cache::Mode, change::Change, draft::Draft, error::Result, kin::Ledger};

/// An unimportant memory is archived after so many days in store without being recalled or heard again.
const UNUSED_DAYS: u32 = 90;
/// From this importance up, a memory never ages out.
const IMPORTANT: u8 = 3;
/// From this importance up, a memory is kept even over the cap.
const VITAL: u8 = 4;
/// A session that has been silent for so many days is over, though nobody ended it.
const IDLE_DAYS: u32 = 30;
const USERS_A_PAGE: usize = 256;

fn is_older(time: Timestamp, days: u32, now: Timestamp) -> bool {
    now.duration_since(time) >= SignedDuration::from_hours(24 * i64::from(days))
}

impl Engine {
    /// Tidies one user, or in a dry run says what that would do.
    pub fn upkeep(&self, owner: &Owner, dry_run: bool) -> Result<Vec<Change>> {
        self.write(owner, Mode::new(dry_run), |draft| {
            archive_the_lapsed(draft);
            self.merge_duplicates(draft);
            apply_cap(draft);
            apply_retention(draft);
            Ok(std::mem::take(&mut draft.changes))
        })
    }

    /// Tidies a tenant's users for as long as `go_on` says so, and gives the number of changes.
    pub fn upkeep_all(&self, tenant: &TenantId, go_on: impl Fn() -> bool) -> Result<usize> {
        let (mut changes, mut after) = (0, None);
        loop {
            let page = self.store.users(tenant, after, USERS_A_PAGE)?;
            for user in page.users.into_iter().take_while(|_| go_on()) {
                match self.upkeep(&Owner { tenant: tenant.clone(), user }, false) {
                    Ok(made) => changes += made.len(),
                    Err(error) => tracing::warn!(%error, "upkeep passed over a user"),
                }
            }
            after = page.next;
            if after.is_none() || !go_on() {
                return Ok(changes);
            }
        }
    }

    /// Ingest merges what it can see. Edits and restores make duplicates behind its back, so those are compared again.
    fn merge_duplicates(&self, draft: &mut Draft) {
        let reworked = |memory: &&Memory| !memory.history.is_empty() && memory.tier != Tier::Working;
        for id in draft.held.memories().map(|(_, memory)| memory).filter(reworked).map(|memory| memory.id) {
            let Some(memory) = draft.memory(id).filter(|memory| memory.current.status == Status::Active).cloned()
            else {
                continue;
            };
            let ledger = Ledger::new(self, draft.held, &memory.place);
            let related = ledger.relations(draft, &memory, &ledger.claim(&memory));
            let same = related
                .into_iter()
                .filter(|(_, relation)| *relation == Relation::Duplicate)
                .filter_map(|(id, _)| draft.memory(id));
            // Whoever restored a merged memory has said that it is no duplicate.
            let unmerged = |memory: &Memory| memory.versions().all(|version| version.action != Action::Merged);
            if let Some(survivor) = same
                .filter(|other| other.current.status == Status::Active && unmerged(&memory))
                .map(|other| other.id)
                .next()
            {
                merge(draft, &memory, survivor);
            }
        }
    }
}

fn merge(draft: &mut Draft, memory: &Memory, survivor: ItemId) {
    // Its own sources stay tied to it, and are erased with it when the survivor is forgotten.
    let kept = draft.edit_memory(survivor);
    kept.absorb(memory);
    kept.vouch(memory.place.session.clone());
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
        (memory.importance, memory.tier, held.usage(entry).count, memory.confirmed_at)
    });
    for (_, memory) in active.into_iter().take(excess) {
        draft.archive(memory.id, Action::AgedOut, "the user has more memories than their cap");
    }
}

fn apply_retention(draft: &mut Draft) {
    let (days, now) = (draft.held.account.settings.message_retention_days, draft.now);
    let messages = draft.held.entries().filter_map(|(_, entry)| entry.item.message());
    for message in messages.filter(|message| days > 0 && is_older(message.recorded_at, days, now)) {
        for &id in message.passages.iter().flat_map(|passage| &passage.states) {
            if draft.memory(id).is_some() {
                draft.edit_memory(id).vouch(message.place.session.clone());
            }
        }
        draft.erase(message.id, "it is past the user's retention period");
    }
}
