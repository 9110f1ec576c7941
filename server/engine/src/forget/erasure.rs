//! What the log of Forgets says of one write that destroyed something, and how a restore does that again.
//!
//! A backup holds an earlier state than the one that the Forget saw. So an entry has both the scope that was named,
//! which reaches what only that state has, and what was found, which no search of that state need find again. Both are
//! keyed hashes. The user's account has the time of their last entry, which tells a backup's Forgets from later ones.

use std::{collections::BTreeSet, ops::Range};

use jiff::{SignedDuration, Timestamp};
use recalld_core::{
    id::{ItemId, Owner},
    item::Item,
    message::Message,
    scope::Place,
    text::sentences,
};
use recalld_store::{Pseudonym, Secret, StoreError};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Level, redact::Cuts};
use crate::{
    Engine,
    draft::Draft,
    error::Result,
    holdings::Holdings,
    record::{Account, keyed},
    replay,
};

type Key = [u8; 32];

/// The names of its fields are part of the data format.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Erasure {
    /// Later than the user's last entry and than all that they held, whatever the clock said.
    pub at: Timestamp,
    /// The number of the store's last restore by then.
    pub last_restore: u64,
    /// The key of its hashes. A user who began with an import has that one's, which an earlier backup lacks.
    pub key: Key,
    /// The further keys of the digests that an import brought.
    imported_keys: Vec<Key>,
    cause: Cause,
    /// The digests of the messages that were named, or had expired.
    messages: Vec<u128>,
    memories: Vec<u128>,
    sentences: Vec<Sentence>,
    /// The other digests that it left, against replays.
    replays: Vec<u128>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Cause {
    #[default]
    Items,
    Session(u128),
    Project(u128),
    User,
    Retention,
    /// It brought the digests of what was forgotten elsewhere.
    Import,
}

/// A stretch that was cut out of a message.
#[derive(Serialize, Deserialize)]
struct Sentence {
    message: u128,
    span: Range<usize>,
    words: u128,
}

/// Stands in the log for `parts`. The first says what kind of thing they are.
fn mark(key: &Key, parts: &[&str]) -> u128 {
    let mut hasher = blake3::Hasher::new_derive_key("recalld log of Forgets");
    parts.iter().for_each(|part| _ = hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes()));
    keyed(key, &hasher.finalize())
}

fn item_mark(key: &Key, held: &Holdings, item: &Item) -> u128 {
    match item {
        Item::Memory(memory) => mark(key, &["memory", &memory.id.to_string()]),
        Item::Message(message) if *key == held.account.secret => message.digest,
        Item::Message(message) => keyed(key, &replay::of_message(message)),
    }
}

fn words_mark(key: &Key, message: u128, words: &str) -> u128 {
    mark(key, &["words", &message.to_string(), words])
}

fn scope_cause(key: &Key, level: Level, place: &Place) -> Cause {
    let project = place.project.as_ref().map_or("", |id| id.as_str());
    let session = place.session.as_ref().map_or("", |id| id.as_str());
    match level {
        Level::Session => Cause::Session(mark(key, &["session", project, session])),
        Level::Project => Cause::Project(mark(key, &["project", project])),
        Level::User => Cause::User,
    }
}

impl Erasure {
    /// The entry for a Forget that erased these items, and cut these stretches out of others.
    pub(super) fn of_forget(held: &Holdings, items: impl Iterator<Item = ItemId>, cuts: &Cuts) -> Self {
        let mut erasure = Self { key: held.account.secret, ..Self::default() };
        for item in items.filter_map(|id| held.get(id)).map(|entry| &*entry.item) {
            let list = if item.message().is_some() { &mut erasure.messages } else { &mut erasure.memories };
            list.push(item_mark(&erasure.key, held, item));
            erasure.replays.extend(item.memory().into_iter().flat_map(|memory| memory.given_as.iter().copied()));
        }
        for (message, spans) in cuts.iter().filter_map(|(&id, spans)| Some((held.get(id)?.item.message()?, spans))) {
            erasure.sentences.extend(spans.iter().map(|span| Sentence {
                message: message.digest,
                span: span.clone(),
                words: words_mark(&held.account.secret, message.digest, &message.content[span.clone()]),
            }));
        }
        erasure
    }

    /// The same, for a Forget that named a whole scope.
    pub(super) fn of_entire(self, level: Level, place: &Place) -> Self {
        Self { cause: scope_cause(&self.key, level, place), ..self }
    }

    /// The entry for messages that are past their retention period.
    pub fn of_retention(held: &Holdings, messages: &[ItemId]) -> Self {
        Self { cause: Cause::Retention, ..Self::of_forget(held, messages.iter().copied(), &Cuts::new()) }
    }

    /// The entry for digests that an import has added to `account`.
    pub fn of_import(account: &Account, digests: Vec<u128>) -> Self {
        let (key, imported_keys) = (account.secret, account.imported_keys.clone());
        Self { key, imported_keys, cause: Cause::Import, replays: digests, ..Self::default() }
    }

    pub fn is_import(&self) -> bool {
        self.cause == Cause::Import
    }

    pub fn decode(bytes: &[u8], secret: &Secret, user: Pseudonym) -> Result<Self, StoreError> {
        let unknown = |_| StoreError::Damaged("a logged Forget is in no known format".into());
        Ok(rmp_serde::from_slice::<Self>(bytes).map_err(unknown)?.veiled(secret, user))
    }

    fn encode(self, secret: &Secret, user: Pseudonym) -> Vec<u8> {
        rmp_serde::to_vec_named(&self.veiled(secret, user)).expect("an entry holds only what MessagePack can")
    }

    /// Encrypts its keys, or decrypts them, so that the log confirms no guess to one who lacks the store's secret.
    fn veiled(mut self, secret: &Secret, user: Pseudonym) -> Self {
        let mut pads = blake3::Hasher::new_derive_key("recalld keys in the log of Forgets");
        pads.update(&secret.0).update(&user.0.to_be_bytes()).update(&self.at.as_nanosecond().to_be_bytes());
        for key in [&mut self.key].into_iter().chain(&mut self.imported_keys) {
            key.iter_mut().zip(pads.update(b"+").finalize().as_bytes()).for_each(|(byte, pad)| *byte ^= pad);
        }
        self
    }
}

/// Leads from the log's hashes to what a user held when they were backed up.
pub(crate) struct Marks {
    items: FxHashMap<u128, ItemId>,
    /// The memories, by the digest of their first words.
    statements: FxHashMap<u128, ItemId>,
    places: Vec<(Place, [Cause; 2])>,
    last_write: Timestamp,
}

impl Marks {
    /// For the entries that have `key`.
    pub fn new(held: &Holdings, key: &Key) -> Self {
        let items = || held.entries().map(|(_, entry)| &*entry.item);
        // A session that only repeated a memory is the place of no item.
        let heard_in = held.memories().flat_map(|(_, memory)| {
            memory.origins().map(|origin| Place { session: origin.session.clone(), ..memory.place.clone() })
        });
        let places: BTreeSet<_> = items().map(|item| item.place().clone()).chain(heard_in).collect();
        let causes = |place: &Place| [Level::Session, Level::Project].map(|level| scope_cause(key, level, place));
        Self {
            items: items().map(|item| (item_mark(key, held, item), item.id())).collect(),
            statements: held.memories().map(|(_, it)| (keyed(key, &replay::of_statement(it)), it.id)).collect(),
            places: places.into_iter().map(|place| (place.clone(), causes(&place))).collect(),
            last_write: held.last_write,
        }
    }
}

impl Engine {
    /// Makes the entry of a draft that destroys anything durable. It comes before the commit, so that no Forget lands
    /// without one.
    pub(crate) fn log_erasure(&self, owner: &Owner, draft: &mut Draft) -> Result<(), StoreError> {
        let (Some(log), Some(mut erasure)) = (&self.forget_log, draft.erasure.take()) else { return Ok(()) };
        let after_the_last = draft.held.account.forgot_at + SignedDuration::from_nanos(1);
        erasure.at = draft.now.max(after_the_last).max(draft.held.last_write);
        let named: FxHashSet<_> = erasure.messages.iter().collect();
        erasure.replays.extend(draft.forgotten.iter().filter(|digest| !named.contains(digest)).copied());
        erasure.last_restore = log.last_restore();
        draft.edit_account().forgot_at = erasure.at;

        let (secret, Erasure { at, last_restore, key, cause, .. }) = (self.store.secret(), &erasure);
        let scope_alone =
            Erasure { at: *at, last_restore: *last_restore, key: *key, cause: *cause, ..Erasure::default() };
        let user = secret.pseudonym(owner);
        let append = |erasure: Erasure| log.append(user, &erasure.encode(&secret, user));
        let logged = append(erasure).or_else(|error| match scope_alone.cause {
            Cause::Items | Cause::Retention | Cause::Import => Err(error),
            // On a full disk the list of a large scope's items may not fit, while its name does.
            _ => append(scope_alone),
        });
        logged.map_err(|error| StoreError::Unavailable(format!("the log of Forgets cannot be written: {error}")))
    }

    /// Does to a user from a backup what an entry says was done to them later. `last_restore` is the backup's.
    pub(crate) fn erase_again(
        &self,
        draft: &mut Draft,
        erasure: Erasure,
        marks: &Marks,
        last_restore: u64,
    ) -> Result<()> {
        let held = draft.held;
        let find = |mark: &u128| held.get(*marks.items.get(mark)?).map(|entry| &*entry.item);
        let mut named: BTreeSet<_> =
            erasure.messages.iter().chain(&erasure.memories).filter_map(find).map(Item::id).collect();
        if erasure.cause == Cause::Retention {
            self.expire(draft, &Vec::from_iter(named));
        } else if !erasure.is_import() {
            // A user who wrote later, and has no note of this entry, was told that the Forget had failed. Across a
            // restore the times do not compare, since the Forget did not see the writes that it had undone.
            let is_later = erasure.last_restore > last_restore || marks.last_write <= erasure.at;
            let cause = if is_later { erasure.cause } else { Cause::Items };
            // One that waited in the backup may have been stored under another id since.
            if erasure.memories.iter().any(|mark| !marks.items.contains_key(mark)) {
                let alike = erasure.replays.iter().filter_map(|digest| marks.statements.get(digest));
                named.extend(alike.filter(|&&id| held.get(id).is_some()));
            }
            let mut session = None;
            for (place, _) in marks.places.iter().filter(|(_, it)| cause == Cause::User || it.contains(&cause)) {
                let is_session = matches!(cause, Cause::Session(_));
                session = is_session.then_some(place);
                let memories = held.thread(place).filter(|_| !is_session).into_iter().flat_map(|it| &it.memories);
                named.extend(held.turns(place).chain(memories.map(|&doc| held.entry(doc))).map(|it| it.item.id()));
            }
            let mut cuts = Cuts::new();
            for sentence in &erasure.sentences {
                let Some(message) = find(&sentence.message).and_then(Item::message) else { continue };
                cuts.entry(message.id).or_default().extend(sentence.within(message, &erasure.key));
            }
            cuts.retain(|_, spans| !spans.is_empty());
            self.erase(draft, &named, session, cuts)?;
        }
        let known: FxHashSet<_> = draft.forgotten.iter().copied().collect();
        // A message that came after the backup and was only cut into would bring its sentence back when sent again.
        let cut_into = erasure.sentences.iter().map(|sentence| sentence.message).filter(|it| find(it).is_none());
        let digests = BTreeSet::from_iter(cut_into).into_iter().chain(erasure.messages).chain(erasure.replays);
        draft.forgotten.extend(digests.filter(|digest| !known.contains(digest) && !held.forgotten.contains(digest)));
        let account = draft.edit_account();
        account.forgot_at = erasure.at;
        [erasure.key].iter().chain(&erasure.imported_keys).for_each(|key| account.add_key(key));
        Ok(())
    }
}

impl Sentence {
    /// Where it is in `message`: where it was, unless more or less has been cut before it.
    fn within(&self, message: &Message, key: &Key) -> Option<Range<usize>> {
        let starts = message.passages.iter().flat_map(|passage| {
            sentences(&message.content[passage.span.clone()]).into_iter().map(|it| passage.span.start + it.start)
        });
        let mut spans = [self.span.start].into_iter().chain(starts).map(|start| start..start + self.span.len());
        spans.find(|span| {
            message.content.get(span.clone()).is_some_and(|it| words_mark(key, self.message, it) == self.words)
        })
    }
}
