//! The changes that a caller makes by hand: Update, Confirm, EndSession and the user's settings.

use jiff::Timestamp;
use recalld_core::{
    credentials,
    id::{ItemId, Owner},
    invalid::Invalid,
    memory::{Action, Category, Memory, Origin, Section, Slot, Status, Tier},
    message::Metadata,
    scope::Scope,
    settings::{self, Settings},
    text::Grain,
};

use crate::{
    Engine,
    browse::Described,
    cache::Mode,
    change::{Change, Question},
    draft::Draft,
    error::{Error, Result},
    forget::echoes,
    holdings::Thread,
    kin::Ledger,
};

/// New values for a memory's fields. `None` leaves a field alone.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Edit {
    /// Its words.
    pub content: Option<String>,
    /// What kind of thing it says.
    pub category: Option<Category>,
    /// From 1 to 5.
    pub importance: Option<u8>,
    /// All of its labels.
    pub metadata: Option<Metadata>,
    /// Whether it is exempt from ageing.
    pub pinned: Option<bool>,
    /// Active or archived.
    pub status: Option<Status>,
    /// How long it is meant to last.
    pub tier: Option<Tier>,
    /// Its part of the board. Setting one makes it a working memory.
    pub section: Option<Option<Section>>,
    /// What it is about. Clearing it brings back the daemon's guess.
    pub slot: Option<Option<Slot>>,
    /// When it is to be archived.
    pub expires_at: Option<Option<Timestamp>>,
}

impl Edit {
    fn check(&self) -> Result<(), Invalid> {
        if *self == Self::default() {
            return Err(Invalid::new("update_mask", "nothing is to be changed; set content or another field"));
        }
        if matches!(self.status, Some(Status::Pending | Status::Superseded)) {
            return Err(Invalid::new("status", "can only be set to STATUS_ACTIVE or STATUS_ARCHIVED"));
        }
        self.content.as_deref().map_or(Ok(()), Memory::check_content)
    }
}

impl Engine {
    /// Edits a memory. With `expected_revision`, only if nobody else has.
    pub fn update(&self, scope: &Scope, id: &str, edit: Edit, expected_revision: Option<u32>) -> Result<Described> {
        edit.check()?;
        let content = edit.content.as_deref().map(|content| credentials::mask(content).into_owned());
        let words = content
            .as_ref()
            .map(|content| self.passages([(content.as_str(), Grain::Chunk)].into_iter()))
            .transpose()?;
        let words = content.zip(words.and_then(|mut all| all.pop()));
        self.write(&scope.owner, Mode::Commit, |draft| {
            let (held, now) = (draft.held, draft.now);
            let before = held.named_memory(&scope.place, id)?;
            if expected_revision.is_some_and(|expected| expected != before.revision) {
                let problem =
                    format!("the memory is now at revision {}; read it again, and redo the change", before.revision);
                return Err(Error::Stale(Invalid::new("expected_revision", problem)));
            }
            let memory = draft.edit_memory(before.id);
            if let Some(words) = words.filter(|(content, _)| content != before.content()) {
                // An archived memory's last action says why it is archived, which an edit does not change.
                let action =
                    if before.current.status == Status::Archived { before.current.action } else { Action::Edited };
                memory.reword(action, words, Origin { session: None, message: None, time: now }, now);
                memory.vouch(None);
                (memory.edited_at, memory.confirmed_at, memory.confidence) = (Some(now), now, 1.0);
                memory.tier = if memory.tier == Tier::Working { Tier::Working } else { Tier::LongTerm };
            }
            let status = edit.status.filter(|&status| status != before.status(now));
            apply(memory, edit)?;
            if !memory.slot_given {
                memory.slot = Ledger::new(self, held, &scope.place).claim(memory).slot().cloned();
            }
            match status {
                Some(Status::Active) => draft.edit_memory(before.id).restore(now),
                Some(_) if before.tier == Tier::Working => draft.archive(before.id, Action::Finished, ""),
                Some(_) => {
                    draft.archive(before.id, Action::Retracted, "");
                    echoes::hide(draft, before.id);
                }
                None => {}
            }
            if status == Some(Status::Active) && before.current.status == Status::Pending {
                self.settle_confirmed(draft, before.id);
            }
            let memory = draft.edit_memory(before.id);
            memory.revision = memory.revision.max(before.revision + 1);
            let memory = memory.clone();
            Ok(Described::new(draft.held, memory, now))
        })
    }

    /// Acts on the user's answer to the question that is open on a memory.
    pub fn confirm(&self, scope: &Scope, id: &str, yes: bool) -> Result<Vec<Change>> {
        self.write(&scope.owner, Mode::Commit, |draft| {
            let (held, now) = (draft.held, draft.now);
            let memory = held.named_memory(&scope.place, id)?;
            let unasked = || Invalid::new("id", "no question is open on this memory; use Update to change it");
            match (Question::about(memory, |id| held.memory(id)).ok_or_else(unasked)?.earlier, yes) {
                (None, true) => {
                    draft.edit_memory(memory.id).restore(now);
                    draft.report(Action::Restored, memory.id, "the user said yes");
                    self.settle_confirmed(draft, memory.id);
                }
                (None, false) => draft.archive(memory.id, Action::Retracted, "the user said no"),
                (Some(earlier), still_true) => {
                    let later = draft.edit_memory(memory.id);
                    (later.doubts, later.revision) = (None, later.revision + 1);
                    if still_true {
                        draft.report(Action::Reinforced, earlier, "the user said that it is still true");
                    } else {
                        draft.supersede(
                            earlier,
                            memory.id,
                            memory.confirmed_at,
                            "the user said that it is no longer true",
                        );
                    }
                }
            }
            Ok(std::mem::take(&mut draft.changes))
        })
    }

    /// A memory replaces nothing while it is pending, so that is done once it has its yes.
    fn settle_confirmed(&self, draft: &mut Draft, id: ItemId) {
        let said_at = draft.held.memory(id).map(|pending| pending.confirmed_at);
        let memory = draft.edit_memory(id);
        (memory.tier, memory.confirmed_at) = (Tier::LongTerm, said_at.unwrap_or(memory.confirmed_at));
        let memory = memory.clone();
        let ledger = Ledger::new(self, draft.held, &memory.place);
        let claim = ledger.claim(&memory);
        let related = ledger.relations(draft, &memory, &claim);
        ledger.resolve_conflicts(draft, id, &claim, &related);
    }

    /// Archives the session's working memories.
    pub fn end_session(&self, scope: &Scope) -> Result<Vec<Change>> {
        scope.require_session()?;
        self.write(&scope.owner, Mode::Commit, |draft| {
            draft
                .held
                .thread(&scope.place)
                .into_iter()
                .for_each(|thread| archive_board(draft, thread, "its session ended"));
            Ok(std::mem::take(&mut draft.changes))
        })
    }

    /// The user's settings.
    pub fn settings(&self, owner: &Owner) -> Result<Settings> {
        self.read(owner, |held| Ok(held.account.settings.clone()))
    }

    /// Changes the user's settings, and gives them as they then stand.
    pub fn update_settings(&self, owner: &Owner, change: impl FnOnce(&mut Settings)) -> Result<Settings> {
        self.write(owner, Mode::Commit, |draft| {
            let mut changed = draft.held.account.settings.clone();
            change(&mut changed);
            settings::time_zone(&changed.time_zone).map_err(|invalid| invalid.within("settings"))?;
            Ok(draft.settings.insert(changed).clone())
        })
    }
}

/// Writes the fields that have no consequences beyond the memory itself.
fn apply(memory: &mut Memory, edit: Edit) -> Result<(), Invalid> {
    memory.category = edit.category.unwrap_or(memory.category);
    memory.importance = edit.importance.unwrap_or(memory.importance);
    memory.pinned = edit.pinned.unwrap_or(memory.pinned);
    memory.expires_at = edit.expires_at.unwrap_or(memory.expires_at);
    memory.tier = edit.tier.or(edit.section.flatten().map(|_| Tier::Working)).unwrap_or(memory.tier);
    memory.section = edit.section.unwrap_or(memory.section).filter(|_| memory.tier == Tier::Working);
    if let Some(metadata) = edit.metadata {
        memory.metadata = metadata;
    }
    if let Some(slot) = edit.slot {
        (memory.slot_given, memory.slot) = (slot.is_some(), slot);
    }
    if edit.tier.or(edit.section.flatten().and(Some(Tier::Working))) == Some(Tier::Working)
        && memory.place.session.is_none()
    {
        return Err(Invalid::new("tier", "a working memory belongs to a session, and this memory has none"));
    }
    Ok(())
}

pub(crate) fn archive_board(draft: &mut Draft, thread: &Thread, reason: &'static str) {
    let memories = thread.memories.iter().filter_map(|&doc| draft.held.entry(doc).item.memory());
    for memory in memories.filter(|memory| memory.tier == Tier::Working && memory.current.status == Status::Active) {
        draft.archive(memory.id, Action::Finished, reason);
    }
}
