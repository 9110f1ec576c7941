//! All that is held on one user, in memory and indexed.

mod card;
mod lookups;
mod pools;
mod projects;
mod reading;
mod shelves;

use std::{collections::HashMap, sync::Arc};

pub(crate) use card::{Card, Hand, Voice};
use jiff::Timestamp;
use lookups::Lookups;
use parking_lot::Mutex;
pub(crate) use pools::Pool;
use pools::Pools;
use projects::Projects;
use recalld_core::{
    fitted::Fitted,
    id::{ItemId, MessageId},
    invalid::Invalid,
    item::{Item, Kind},
    memory::{Memory, Status, Tier},
    message::{Message, Passage},
    scope::Place,
};
use recalld_store::{RecordKey, Revision, Snapshot, StoreError, Usage, report_damage};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
pub(crate) use shelves::Shelf;
use shelves::Shelves;

use crate::{
    agenda::Agenda,
    damage::Damage,
    error::{Error, Result},
    index::{Analysis, Doc, Footing, Index, Indexed, RowId},
    record::{ACCOUNT_KEY, Account, Record},
    transfer::Exports,
};

pub(crate) struct Entry {
    pub key: RecordKey,
    pub item: Arc<Item>,
    pub card: Card,
    pub thread: usize,
    pub indexed: Indexed,
}

/// The items of one place, in the order they were stored.
#[derive(Default)]
pub(crate) struct Thread {
    pub place: Place,
    pub turns: Vec<Doc>,
    pub memories: Vec<Doc>,
    pub by_message_id: HashMap<MessageId, Doc>,
}

impl Thread {
    pub fn is_empty(&self) -> bool {
        self.turns.is_empty() && self.memories.is_empty()
    }
}

/// Use counts, and the part of them that the store has not yet been told.
#[derive(Default)]
pub(crate) struct Uses {
    pub counts: FxHashMap<RecordKey, Usage>,
    pub unsaved: FxHashMap<RecordKey, Usage>,
}

impl Uses {
    pub fn add(&mut self, key: RecordKey, more: Usage) {
        [&mut self.counts, &mut self.unsaved].into_iter().for_each(|counts| counts.entry(key).or_default().add(more));
    }
}

pub(crate) struct Holdings {
    pub revision: Revision,
    pub account: Account,
    /// `None` if the store has no account that can be read.
    pub account_key: Option<RecordKey>,
    pub damage: Damage,
    pub forgotten: FxHashSet<u128>,
    pub agenda: Agenda,
    pub next_key: RecordKey,
    /// By [`Doc`], which is also in order of key. An erased item leaves a gap.
    entries: Vec<Option<Entry>>,
    by_id: FxHashMap<ItemId, Doc>,
    pub threads: Vec<Thread>,
    thread_of: HashMap<Place, usize>,
    lookups: Lookups,
    pools: Pools,
    projects: Projects,
    shelves: Shelves,
    /// The first row of every memory, in order. Dead rows are among them.
    memory_rows: Vec<RowId>,
    pub index: Index,
    pub uses: Mutex<Uses>,
    pub exports: Exports,
    /// When an item was last stored or changed, or later.
    pub last_write: Timestamp,
    item_bytes: usize,
}

impl Holdings {
    pub fn load(snapshot: Snapshot, fitted: &Fitted) -> Result<Self, StoreError> {
        let last_key = snapshot.records.last().map(|(key, _)| key).max(snapshot.damaged.last());
        let next_key = last_key.unwrap_or(&ACCOUNT_KEY) + 1;
        let mut held = Self {
            revision: snapshot.revision,
            account: Account::new()?,
            forgotten: FxHashSet::default(),
            agenda: Agenda::default(),
            next_key,
            account_key: None,
            damage: Damage { records: snapshot.damaged, lost: snapshot.lost },
            entries: Vec::with_capacity(snapshot.records.len()),
            by_id: FxHashMap::with_capacity_and_hasher(snapshot.records.len(), FxBuildHasher),
            threads: Vec::new(),
            thread_of: HashMap::new(),
            lookups: Lookups::default(),
            pools: Pools::default(),
            projects: Projects::default(),
            shelves: Shelves::default(),
            memory_rows: Vec::new(),
            index: Index::default(),
            uses: Mutex::new(Uses { counts: snapshot.usage.into_iter().collect(), ..Uses::default() }),
            exports: Exports::default(),
            last_write: Timestamp::default(),
            item_bytes: 0,
        };
        reading::read(snapshot.records, fitted, |(key, record, analysis)| match record {
            Some(Record::Account(account)) => (held.account, held.account_key) = (account, Some(key)),
            Some(Record::Forgotten(digests)) => held.forgotten.extend(digests),
            Some(Record::Paper(paper)) => held.agenda.set(key, Some(paper)),
            Some(Record::Tokens(..)) => {}
            Some(Record::Item(item)) => held.put(key, item, analysis),
            None => {
                report_damage("records in no known format", 1);
                held.damage.records.push(key);
            }
        });
        Ok(held)
    }

    /// Adds or replaces an item. `analysis` may be left out only if its text is as before.
    pub fn put(&mut self, key: RecordKey, item: Arc<Item>, analysis: Option<Analysis>) {
        let doc = *self.by_id.entry(item.id()).or_insert(self.entries.len() as Doc);
        if doc as usize == self.entries.len() {
            self.entries.push(None);
        }
        let old = self.entries[doc as usize].take();
        let thread = *self.thread_of.entry(item.place().clone()).or_insert_with(|| {
            self.threads.push(Thread { place: item.place().clone(), ..Thread::default() });
            self.projects.add(item.place().project.clone());
            self.threads.len() - 1
        });
        if old.as_ref().is_none_or(|old| old.thread != thread) {
            let Thread { turns, memories, .. } = &mut self.threads[thread];
            let docs = if item.memory().is_some() { memories } else { turns };
            docs.insert(docs.partition_point(|&earlier| earlier < doc), doc);
            if let Some(left) = old.as_ref().map(|old| &mut self.threads[old.thread].memories) {
                left.remove(left.partition_point(|&earlier| earlier < doc));
            }
        }
        old.iter().for_each(|old| self.set_listed(doc, old, false));
        let indexed = match (analysis, old) {
            (Some(analysis), old) => {
                old.iter().for_each(|old| self.index.retire(&old.indexed));
                let indexed = self.index.add(doc, item.kind(), analysis);
                self.memory_rows.extend(item.memory().and(indexed.rows.clone().next()));
                indexed
            }
            (None, old) => old.expect("a new item comes with its analysis").indexed,
        };
        let entry = Entry { key, card: Card::new(&item), item, thread, indexed };
        self.set_listed(doc, &entry, true);
        self.entries[doc as usize] = Some(entry);
        self.mark(doc);
    }

    /// Notes an item's footing in its rows, and in those of the turns that it may hide.
    fn mark(&mut self, doc: Doc) {
        let Entry { item, thread, indexed, card, .. } = self.entries[doc as usize].as_ref().expect("it was just put");
        let may_hide = |memory: &Memory| memory.hides_sources(Timestamp::MAX);
        let mut links = item.passages().iter().flat_map(Passage::links).filter_map(|id| self.memory(id));
        let footing = match item.memory() {
            None if links.any(may_hide) => Footing::VeiledTurn,
            None => Footing::Turn,
            Some(it) if it.tier == Tier::Working => Footing::WorkingMemory,
            Some(it) if matches!(it.status(Timestamp::MAX), Status::Active | Status::Superseded) => Footing::Memory,
            Some(_) => Footing::UnusualMemory,
        };
        drop(links);
        self.index.mark(indexed, |row| (row.thread, row.hand, row.footing) = (*thread as u32, card.hand(), footing));
        let hiding = item.memory().filter(|memory| may_hide(memory));
        for turn in Vec::from_iter(hiding.into_iter().flat_map(|memory| self.linked(memory.id))) {
            let Entry { indexed, item, .. } = self.entries[turn as usize].as_ref().expect("it is listed");
            if item.message().is_some() {
                self.index.mark(indexed, |row| row.footing = Footing::VeiledTurn);
            }
        }
    }

    pub fn erase(&mut self, ids: &[ItemId]) {
        let mut erased: FxHashMap<(usize, bool), Vec<Doc>> = FxHashMap::default();
        for id in ids {
            let Some(doc) = self.by_id.remove(id) else { continue };
            let entry = self.entries[doc as usize].take().expect("an id leads to a live entry");
            self.set_listed(doc, &entry, false);
            self.index.retire(&entry.indexed);
            self.exports.abort();
            self.uses.get_mut().counts.remove(&entry.key);
            erased.entry((entry.thread, entry.item.memory().is_some())).or_default().push(doc);
        }
        for ((thread, are_memories), mut gone) in erased {
            let Thread { turns, memories, .. } = &mut self.threads[thread];
            let docs = if are_memories { memories } else { turns };
            gone.sort_unstable();
            let within =
                docs.partition_point(|&doc| doc < gone[0])..docs.partition_point(|doc| Some(doc) <= gone.last());
            docs.extract_if(within, |doc| gone.binary_search(doc).is_ok()).for_each(drop);
        }
    }

    /// Puts an entry in every table that leads to it, or takes it out.
    fn set_listed(&mut self, doc: Doc, Entry { item, thread, indexed, .. }: &Entry, listed: bool) {
        self.item_bytes = if listed { self.item_bytes + weight(item) } else { self.item_bytes - weight(item) };
        self.lookups.set(doc, item, listed);
        let by_message_id = &mut self.threads[*thread].by_message_id;
        let written_at = match &**item {
            Item::Memory(memory) => memory.current.recorded_at,
            Item::Message(message) => message.recorded_at,
        };
        self.last_write = self.last_write.max(written_at);
        match &**item {
            Item::Memory(memory) => {
                self.pools.set(indexed.rows.start, memory, listed);
                self.shelves.set(doc, memory, listed);
            }
            Item::Message(message) if listed => drop(by_message_id.insert(message.message_id.clone(), doc)),
            Item::Message(message) => drop(by_message_id.remove(&message.message_id)),
        }
    }

    /// One more than the greatest [`Doc`].
    pub fn docs(&self) -> usize {
        self.entries.len()
    }

    pub fn count(&self) -> usize {
        self.by_id.len()
    }

    /// About how many items of a kind there are, erased ones among them.
    pub fn count_of(&self, kind: Kind) -> usize {
        if kind == Kind::Memory { self.memory_rows.len() } else { self.docs().saturating_sub(self.memory_rows.len()) }
    }

    /// Starts fetching scattered entries from memory all at once.
    pub fn fetch(&self, docs: impl Iterator<Item = Doc>) {
        let lines = |Entry { key, thread, indexed, card, .. }: &Entry| {
            key ^ *thread as u64 ^ u64::from(indexed.rows.end) ^ u64::from(indexed.traits.tells_when ^ card.guides)
        };
        std::hint::black_box(docs.filter_map(|doc| self.live(doc)).fold(0, |all, entry| all ^ lines(entry)));
    }

    /// The entry of a document that is known to be live.
    pub fn entry(&self, doc: Doc) -> &Entry {
        self.entries[doc as usize].as_ref().expect("the document is live")
    }

    /// The entry of any document, unless it is erased.
    pub fn live(&self, doc: Doc) -> Option<&Entry> {
        self.entries[doc as usize].as_ref()
    }

    /// The entry that `row` belongs to, unless the row is dead.
    pub fn owner_of(&self, row: RowId) -> Option<&Entry> {
        self.entries[self.index.rows[row as usize].doc as usize]
            .as_ref()
            .filter(|entry| entry.indexed.rows.contains(&row))
    }

    /// The live entries, in the order they were stored.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (Doc, &Entry)> {
        self.entries.iter().enumerate().filter_map(|(doc, entry)| Some((doc as Doc, entry.as_ref()?)))
    }

    /// The live entries whose key is above `key`.
    pub fn entries_after(&self, key: RecordKey) -> impl Iterator<Item = &Entry> {
        // Keys rise by at least one a document, so the last `next_key - key` documents hold them all.
        let start = self.entries.len().saturating_sub(self.next_key.saturating_sub(key) as usize);
        self.entries[start..].iter().flatten().filter(move |entry| entry.key > key)
    }

    pub fn memories(&self) -> impl Iterator<Item = (&Entry, &Memory)> {
        let first_rows = self.memory_rows.iter().filter_map(|&row| self.owner_of(row));
        first_rows.filter_map(|entry| Some((entry, entry.item.memory()?)))
    }

    pub fn doc(&self, id: ItemId) -> Option<Doc> {
        self.by_id.get(&id).copied()
    }

    pub fn get(&self, id: ItemId) -> Option<&Entry> {
        self.doc(id).map(|doc| self.entry(doc))
    }

    pub fn memory(&self, id: ItemId) -> Option<&Memory> {
        self.get(id)?.item.memory()
    }

    /// The active memory that stands for `memory`: itself, or the last of those that replaced it.
    pub fn standing_for(&self, memory: &Memory, now: Timestamp) -> Option<&Entry> {
        let mut line = [memory].into_iter().chain(memory.successors(|id| self.memory(id)));
        let latest = line.find(|memory| memory.status(now) != Status::Superseded)?;
        self.get(latest.id).filter(|_| latest.status(now) == Status::Active)
    }

    /// The item that a caller named in `field`. A request with no project reaches those of every project.
    pub fn named(&self, place: &Place, id: &str, field: &str) -> Result<&Entry> {
        let found = ItemId::parse(id).and_then(|id| self.get(id));
        found.filter(|entry| place.project.is_none() || place.sees(entry.item.place())).ok_or_else(|| {
            Error::NotFound(Invalid::new(field, "this scope has no such item; take the id from a hit or a listing"))
        })
    }

    /// As [`named`](Self::named), for the `id` of a memory.
    pub fn named_memory(&self, place: &Place, id: &str) -> Result<&Memory> {
        let problem = "is a message, which cannot be changed; take a memory's id from List or from a hit's memory_ids";
        Ok(self.named(place, id, "id")?.item.memory().ok_or_else(|| Invalid::new("id", problem))?)
    }

    /// Whether a memory that `passage` states or repeats keeps it out of every prompt.
    pub fn hides(&self, passage: &Passage, now: Timestamp) -> bool {
        passage.links().filter_map(|id| self.memory(id)).any(|memory| memory.hides_sources(now))
    }

    pub fn thread_number(&self, place: &Place) -> Option<usize> {
        self.thread_of.get(place).copied()
    }

    pub fn thread(&self, place: &Place) -> Option<&Thread> {
        self.thread_of.get(place).map(|&thread| &self.threads[thread])
    }

    /// The messages of `place`, in order.
    pub fn turns(&self, place: &Place) -> impl DoubleEndedIterator<Item = &Entry> {
        self.thread(place).into_iter().flat_map(|thread| &thread.turns).map(|&doc| self.entry(doc))
    }

    pub fn message(&self, place: &Place, id: &MessageId) -> Option<&Message> {
        self.entry(*self.thread(place)?.by_message_id.get(id)?).item.message()
    }

    /// The turns of its place that came before and after a message.
    pub fn around(&self, doc: Doc) -> (&[Doc], &[Doc]) {
        let turns = &self.threads[self.entry(doc).thread].turns;
        let at = turns.partition_point(|&turn| turn < doc);
        (&turns[..at], &turns[at + 1..])
    }

    pub fn usage(&self, entry: &Entry) -> Usage {
        self.uses.lock().counts.get(&entry.key).copied().unwrap_or_default()
    }

    /// Roughly, the memory that it takes.
    pub fn bytes(&self) -> usize {
        let tables = self.entries.capacity() * size_of::<Option<Entry>>() + self.threads.len() * 320;
        2048 + tables + self.item_bytes + self.forgotten.len() * 32 + self.agenda.bytes + self.index.bytes()
    }
}

fn weight(item: &Item) -> usize {
    let passages = item.passages().iter().map(|passage| size_of::<Passage>() + 32 + passage.vector.components().len());
    let wordings = item.memory().into_iter().flat_map(|memory| {
        let history = memory.history.iter().map(|version| &version.content);
        history.chain(memory.witnesses.iter().map(|witness| &witness.content)).chain(memory.labelled_by.keys())
    });
    let parts = passages.chain(wordings.map(|words| 160 + words.len()));
    640 + item.content().len() + item.metadata().bytes() + parts.sum::<usize>()
}
