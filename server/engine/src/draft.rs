//! A write in the making: changes laid over a user's holdings, which see none of them until all are durable.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use recalld_core::{
    fitted::Fitted,
    id::ItemId,
    item::Item,
    memory::{Action, Memory, Status},
    message::Message,
};
use recalld_store::{Commit, RecordKey};
use rustc_hash::FxHashMap;

use crate::{
    agenda::{Note, Paper},
    change::Change,
    forget::Erasure,
    holdings::Holdings,
    landing::Landing,
    record::{ACCOUNT_KEY, Account, Record},
    replay,
};

pub(crate) struct Draft<'a> {
    pub held: &'a Holdings,
    pub now: Timestamp,
    /// `None` for an item that is erased.
    items: FxHashMap<ItemId, Option<Item>>,
    /// The ids of new items, in order.
    pub added: Vec<ItemId>,
    /// Draws those ids.
    pub random: RefCell<fastrand::Rng>,
    /// For each memory, those that this write made its predecessors.
    succeeded: FxHashMap<ItemId, Vec<ItemId>>,
    /// The memories on which this write opened a question, or heard again while one was open.
    pub questioned: Vec<ItemId>,
    /// The memories that this write superseded or corrected, until their echoes are linked.
    pub outdated: Vec<ItemId>,
    /// The hash of each statement that was given outright, with the memory that stands for it.
    pub given: Vec<(blake3::Hash, ItemId)>,
    pub forgotten: Vec<u128>,
    pub account: Option<Account>,
    /// Changes to the agenda's papers, with `None` for one that goes, and new papers in order.
    amended: BTreeMap<RecordKey, Option<Paper>>,
    filed: Vec<Paper>,
    /// Whether the messages that it erases have only reached their age.
    pub applies_retention: bool,
    /// Whether the records that cannot be read are erased too.
    pub purge: bool,
    /// Whether it must go on when the disk is full.
    pub is_urgent: bool,
    pub changes: Vec<Change>,
    /// For the log of Forgets. Whatever erases an item must set it.
    pub erasure: Option<Erasure>,
}

impl<'a> Draft<'a> {
    pub fn new(held: &'a Holdings, now: Timestamp) -> Self {
        Self {
            held,
            now,
            items: FxHashMap::default(),
            added: Vec::new(),
            random: RefCell::default(),
            succeeded: FxHashMap::default(),
            questioned: Vec::new(),
            outdated: Vec::new(),
            given: Vec::new(),
            forgotten: Vec::new(),
            account: None,
            amended: BTreeMap::new(),
            filed: Vec::new(),
            applies_retention: false,
            purge: false,
            is_urgent: false,
            changes: Vec::new(),
            erasure: None,
        }
    }

    pub fn get(&self, id: ItemId) -> Option<&Item> {
        self.items.get(&id).map_or_else(|| self.held.get(id).map(|entry| &*entry.item), Option::as_ref)
    }

    pub fn memory(&self, id: ItemId) -> Option<&Memory> {
        self.get(id)?.memory()
    }

    pub fn message(&self, id: ItemId) -> Option<&Message> {
        self.get(id)?.message()
    }

    fn edit(&mut self, id: ItemId) -> Option<&mut Item> {
        self.items.entry(id).or_insert_with(|| self.held.get(id).map(|entry| Item::clone(&entry.item))).as_mut()
    }

    /// The draft's own copy of a memory that is known to exist.
    pub fn edit_memory(&mut self, id: ItemId) -> &mut Memory {
        let Some(Item::Memory(memory)) = self.edit(id) else { unreachable!("the caller has seen the memory") };
        memory
    }

    /// The draft's own copy of a message that is known to exist.
    pub fn edit_message(&mut self, id: ItemId) -> &mut Message {
        let Some(Item::Message(message)) = self.edit(id) else { unreachable!("the caller has seen the message") };
        message
    }

    pub fn edit_account(&mut self) -> &mut Account {
        self.account.get_or_insert_with(|| self.held.account.clone())
    }

    pub fn fresh_id(&self) -> ItemId {
        let mut ids = std::iter::repeat_with(|| ItemId::from_bits(self.random.borrow_mut().u64(..)));
        // With a letter and a digit, an id that a reply cites cannot be taken for a word or a number.
        let is_mixed = |id: String| id.contains(char::is_alphabetic) && id.contains(char::is_numeric);
        let is_free = |id| !self.items.contains_key(&id) && self.held.doc(id).is_none();
        ids.find(|&id| is_free(id) && is_mixed(id.to_string())).expect("the ids never end")
    }

    pub fn add(&mut self, item: Item) {
        self.added.push(item.id());
        self.items.insert(item.id(), Some(item));
    }

    /// Erases an item. It leaves digests, so that neither a replay nor an import brings it back.
    pub fn erase(&mut self, id: ItemId, reason: &'static str) {
        self.report(Action::Erased, id, reason);
        self.forgotten.extend(self.message(id).map(|message| message.digest));
        // A later conversation may open just as one that has expired did.
        let named = self
            .message(id)
            .filter(|_| !self.applies_retention)
            .and_then(|message| replay::of_named_turn(&message.message_id));
        self.forgotten.extend(named.into_iter().chain([replay::of_item(id)]).map(|it| self.held.account.digest(&it)));
        self.forgotten.extend(self.memory(id).map(|memory| self.held.account.digest(&replay::of_statement(memory))));
        self.items.insert(id, None);
    }

    /// Archives a memory, and reports it.
    pub fn archive(&mut self, id: ItemId, cause: Action, reason: &'static str) {
        let now = self.now;
        self.edit_memory(id).archive(cause, now);
        self.report(cause, id, reason);
    }

    /// Has one memory replace another from when it was said, and reports it.
    pub fn supersede(&mut self, id: ItemId, successor: ItemId, time: Timestamp, reason: &'static str) {
        let now = self.now;
        self.edit_memory(id).supersede(successor, time, now);
        self.succeeded.entry(successor).or_default().push(id);
        self.outdated.push(id);
        self.report(Action::Superseded, id, reason);
    }

    /// Gives a memory that is already superseded an earlier successor.
    pub fn cut_short(&mut self, id: ItemId, successor: ItemId, time: Timestamp) {
        let past = self.edit_memory(id);
        let former = past.superseded_by.replace(successor);
        (past.valid_until, past.revision) = (Some(time), past.revision + 1);
        if let Some(others) = former.and_then(|former| self.succeeded.get_mut(&former)) {
            others.retain(|&other| other != id);
        }
        self.succeeded.entry(successor).or_default().push(id);
    }

    /// The superseded memories that `memory` directly replaced.
    pub fn predecessors(&self, memory: ItemId) -> impl Iterator<Item = &Memory> {
        let stored = self.held.predecessors(memory).map(|past| past.id);
        let all = stored.chain(self.succeeded.get(&memory).into_iter().flatten().copied());
        all.filter_map(|id| self.memory(id))
            .filter(move |past| past.superseded_by == Some(memory) && past.current.status == Status::Superseded)
    }

    /// The items that it has added, changed or erased.
    pub fn touched(&self) -> impl Iterator<Item = ItemId> {
        self.items.keys().copied()
    }

    /// Puts a paper on the agenda, in the place of the one under `key` if that is given.
    pub fn file(&mut self, key: Option<RecordKey>, paper: Paper) {
        match key {
            Some(key) => drop(self.amended.insert(key, Some(paper))),
            None => self.filed.push(paper),
        }
    }

    /// Takes a paper off the agenda.
    pub fn strike(&mut self, key: RecordKey) {
        self.amended.insert(key, None);
    }

    pub fn note(&self, key: RecordKey) -> Option<&Note> {
        match self.amended.get(&key) {
            Some(Some(Paper::Note(note))) => Some(note),
            Some(_) => None,
            None => self.held.agenda.notes.get(&key),
        }
    }

    /// Takes the report of what has changed.
    pub fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    pub fn report(&mut self, action: Action, id: ItemId, reason: &'static str) {
        self.changes.extend(self.get(id).map(|item| Change::of(action, item, reason)));
    }

    /// The stored messages that still state or mention `memory`, oldest first.
    pub fn linked(&self, memory: ItemId) -> impl DoubleEndedIterator<Item = &Message> {
        self.held.linked(memory).filter_map(|doc| self.message(self.held.entry(doc).item.id()))
    }

    /// What to tell the store, and what to apply once it agrees. Nothing if nothing changed.
    pub fn finish(mut self, fitted: &Fitted) -> Option<(Commit, Landing)> {
        let has_papers = !(self.amended.is_empty() && self.filed.is_empty());
        let purges = self.purge && self.held.damage.count() > 0;
        if self.items.is_empty() && self.forgotten.is_empty() && self.account.is_none() && !has_papers && !purges {
            return None;
        }
        let held = self.held;
        let mut commit =
            Commit { expected: held.revision, purge: self.purge, urgent: self.is_urgent, ..Commit::default() };
        let mut landing = Landing::on(held);
        (landing.purged, landing.forgets) = (self.purge, self.is_urgent);
        commit.erase.extend(held.damage.records.iter().filter(|_| self.purge));
        if self.account.is_some() || held.account_key.is_none() {
            let account = self.account.unwrap_or_else(|| held.account.clone());
            let unharmed = Some(ACCOUNT_KEY).filter(|key| !held.damage.records.contains(key));
            let key = held.account_key.or(unharmed).unwrap_or_else(|| landing.take_key());
            commit.put.push((key, Record::Account(account.clone()).encode()));
            landing.account = Some((key, account));
        }
        let added: Vec<_> = self.added.iter().filter_map(|id| self.items.remove_entry(id)).collect();
        let mut count = held.count();
        for (id, item) in added.into_iter().chain(self.items) {
            let old = held.get(id);
            count = count + usize::from(item.is_some()) - usize::from(old.is_some());
            let Some(item) = item.map(Arc::new) else {
                commit.erase.extend(old.map(|old| old.key));
                landing.erased.push(id);
                continue;
            };
            let key = old.map_or_else(|| landing.take_key(), |old| old.key);
            commit.put.push((key, Record::Item(Arc::clone(&item)).encode()));
            landing.put(held, key, item, fitted);
        }
        if !self.forgotten.is_empty() {
            commit.put.push((landing.take_key(), Record::Forgotten(self.forgotten.clone()).encode()));
            landing.forgotten = self.forgotten;
        }
        let filed: Vec<_> = self.filed.into_iter().map(|paper| (landing.take_key(), Some(paper))).collect();
        let mut work = held.agenda.work();
        for (key, paper) in self.amended.into_iter().chain(filed) {
            work =
                work + usize::from(paper.as_ref().is_some_and(Paper::is_work)) - usize::from(held.agenda.is_work(key));
            match &paper {
                Some(paper) => commit.put.push((key, Record::Paper(paper.clone()).encode())),
                None => commit.erase.push(key),
            }
            landing.papers.push((key, paper));
        }
        let unreadable = if self.purge { 0 } else { held.damage.count() };
        (commit.listed, commit.busy) = (count + work + unreadable > 0, work > 0);
        Some((commit, landing))
    }
}
