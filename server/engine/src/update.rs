//! Update: a caller's changes to one memory.

use jiff::Timestamp;
use recalld_core::{
    credentials,
    invalid::Invalid,
    memory::{Action, Category, Memory, Origin, Section, Slot, Status, Tier, Witness},
    message::{Metadata, Passage},
    scope::{Place, Scope},
    text::Grain,
};

use crate::{
    Engine,
    browse::Described,
    cache::Mode,
    draft::Draft,
    echoes::{Echoes, link_outdated},
    error::{Error, Result},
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
        Ok(())
    }
}

impl Engine {
    /// Edits a memory. With `expected_revision`, only if nobody else has.
    pub fn update(&self, scope: &Scope, id: &str, edit: Edit, expected_revision: Option<u32>) -> Result<Described> {
        edit.check()?;
        let words = edit.content.as_deref().map(|content| self.words(content)).transpose()?;
        self.write(&scope.owner, Mode::Commit, |draft| {
            let (held, now) = (draft.held, draft.now);
            let before = held.named_memory(&scope.place, id)?;
            check_revision(before, expected_revision)?;
            if let Some(words) = words.clone() {
                reword(draft, before, words, &scope.place);
            }
            let memory = draft.edit_memory(before.id);
            let status = edit.status.filter(|&status| status != before.status(now));
            apply(memory, edit.clone())?;
            self.guess_slot(memory);
            match status {
                Some(Status::Active) if before.current.status == Status::Pending => self.approve(draft, before.id),
                Some(Status::Active) => memory.restore(now),
                Some(_) if before.tier == Tier::Working => draft.archive(before.id, Action::Finished, ""),
                Some(_) => Echoes::default().retract(draft, before.id, ""),
                None => {}
            }
            link_outdated(draft);
            let memory = draft.edit_memory(before.id);
            memory.revision = memory.revision.max(before.revision + 1);
            let memory = memory.clone();
            Ok(Described::new(draft.held, memory, now))
        })
    }

    /// A caller's words for a memory, masked and embedded.
    pub(crate) fn words(&self, content: &str) -> Result<(String, Vec<Passage>)> {
        Memory::check_content(content)?;
        let content = credentials::mask(content).into_owned();
        let passages = self.passages([(content.as_str(), Grain::Chunk)].into_iter())?.pop().unwrap_or_default();
        Ok((content, passages))
    }

    /// Reads a memory's slot off its words, unless a caller set it.
    pub(crate) fn guess_slot(&self, memory: &mut Memory) {
        if !memory.slot_given {
            let claim = self.fitted.reconciler.read(memory.content(), &memory.passages[0].vector.unit(), None);
            memory.slot = claim.slot().cloned();
        }
    }
}

/// Refuses a change to a memory that is not as the caller last saw it.
pub(crate) fn check_revision(memory: &Memory, expected: Option<u32>) -> Result<()> {
    if expected.is_some_and(|expected| expected != memory.revision) {
        let problem = format!("the memory is now at revision {}; read it again, and redo the change", memory.revision);
        return Err(Error::Stale(Invalid::new("expected_revision", problem)));
    }
    Ok(())
}

/// Corrects a memory and outdates its sources. False if it has these words already.
pub(crate) fn reword(draft: &mut Draft, memory: &Memory, words: (String, Vec<Passage>), place: &Place) -> bool {
    let (differs, now) = (words.0 != memory.content(), draft.now);
    if differs {
        correct(draft.edit_memory(memory.id), words, place, now);
        draft.outdated.push(memory.id);
    }
    differs
}

/// Gives a memory a caller's words. They are a source of their own, and belong to the caller's session if it has one.
fn correct(memory: &mut Memory, words: (String, Vec<Passage>), place: &Place, now: Timestamp) {
    let session = place.session.clone().filter(|_| place.project == memory.place.project);
    let origin = Origin { session, message: None, time: now };
    memory.vouch(Witness { content: words.0.clone(), origin: origin.clone() });
    // An archived memory's last action says why it is archived, which an edit does not change.
    let action = if memory.current.status == Status::Archived { memory.current.action } else { Action::Edited };
    memory.reword(action, words, origin, now);
    (memory.edited_at, memory.confirmed_at, memory.confidence) = (Some(now), now, 1.0);
    if memory.tier == Tier::Provisional {
        memory.tier = Tier::LongTerm;
    }
}

/// Writes the fields that have no consequences beyond the memory itself.
fn apply(memory: &mut Memory, edit: Edit) -> Result<(), Invalid> {
    let tier = edit.tier.or(edit.section.flatten().and(Some(Tier::Working)));
    if tier == Some(Tier::Working) && memory.place.session.is_none() {
        return Err(Invalid::new("tier", "a working memory belongs to a session, and this memory has none"));
    }
    memory.category = edit.category.unwrap_or(memory.category);
    memory.importance = edit.importance.unwrap_or(memory.importance);
    memory.pinned = edit.pinned.unwrap_or(memory.pinned);
    memory.expires_at = edit.expires_at.unwrap_or(memory.expires_at);
    memory.tier = tier.unwrap_or(memory.tier);
    memory.section = edit.section.unwrap_or(memory.section).filter(|_| memory.tier == Tier::Working);
    if let Some(metadata) = edit.metadata {
        memory.labelled_by.retain(|key, _| metadata.includes(&memory.metadata.only(|own| own == key)));
        memory.metadata = metadata;
    }
    if let Some(slot) = edit.slot {
        (memory.slot_given, memory.slot, memory.slotted_by) = (slot.is_some(), slot, None);
    }
    Ok(())
}
