//! Fills a store with another's users, under this engine's model.

use std::sync::Arc;

use parking_lot::Mutex;
use recalld_core::item::Item;
use recalld_store::{Commit, Holder, RecordKey, Snapshot, Store, StoreError, everyone};

use super::for_each;
use crate::{Engine, error::Result, record::Record};

/// So many records are embedded and committed together. A kill loses no more than these of each user under way.
const STEP: usize = 256;

/// How far re-embedding has come, with what earlier runs did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress {
    /// The records that the new store has.
    pub done: usize,
    /// Those of them that an earlier run had done.
    pub resumed: usize,
    /// The records of the old store.
    pub total: usize,
}

impl Engine {
    /// Copies every user of `old` that this engine's store lacks, or has only a part of. Nothing else may use either.
    ///
    /// It refuses a store with damaged records, which the copy would lack.
    pub fn reembed(&self, old: &dyn Store, report: impl FnMut(Progress) + Send) -> Result<()> {
        let count = |store: &dyn Store| -> Result<usize> {
            everyone(store).map(|holder| Ok(whole(store, &holder?)?.records.len())).sum()
        };
        let (resumed, total) = (count(&*self.store)?, count(old)?);
        let reporting = Mutex::new((Progress { done: resumed, resumed, total }, report));
        let advance = |records| {
            let (progress, report) = &mut *reporting.lock();
            progress.done += records;
            report(*progress);
        };
        advance(0);
        for_each(everyone(old).map(|holder| Ok(holder?)), |holder| {
            let last_done = self.store.load_holder(holder.pseudonym)?.records.pop().map(|(key, _)| key);
            self.adopt_in_steps(&holder, whole(old, &holder)?, last_done, |records| {
                self.embed_anew(records).inspect(|()| advance(records.len()))
            })
        })
    }

    /// Commits a user's records past `last_done` in order of key, a few at a time, each after `prepare` has had them.
    pub(super) fn adopt_in_steps(
        &self,
        holder: &Holder,
        Snapshot { records, usage, .. }: Snapshot,
        last_done: Option<RecordKey>,
        prepare: impl Fn(&mut [(RecordKey, Vec<u8>)]) -> Result<()>,
    ) -> Result<()> {
        let is_busy = records.iter().any(|(key, bytes)| Record::decode(*key, bytes).is_ok_and(|it| it.is_work()));
        let mut records = records.into_iter().filter(|(key, _)| Some(*key) > last_done).peekable();
        while records.peek().is_some() {
            let mut part = Snapshot { records: records.by_ref().take(STEP).collect(), ..Snapshot::default() };
            prepare(&mut part.records)?;
            let used = part.records.iter().filter_map(|(key, _)| usage.binary_search_by_key(key, |it| it.0).ok());
            part.usage = used.map(|at| usage[at]).collect();
            self.store.adopt(holder, part)?;
        }
        if let Some(owner) = holder.owner.as_ref().filter(|_| is_busy) {
            let expected = self.store.load(owner)?.revision;
            self.store.commit(owner, Commit { expected, listed: true, busy: true, ..Commit::default() })?;
        }
        Ok(())
    }

    /// Replaces every vector in `records`. Only items have any.
    pub(super) fn embed_anew(&self, records: &mut [(RecordKey, Vec<u8>)]) -> Result<()> {
        for records in records.chunks_mut(STEP) {
            let items = records.iter_mut().filter_map(|(key, bytes)| match Record::decode(*key, bytes) {
                Ok(Record::Item(item)) => Some((Arc::unwrap_or_clone(item), bytes)),
                _ => None,
            });
            let items: Vec<_> = items.collect();
            let texts =
                items.iter().flat_map(|(item, _)| item.passages().iter().map(|it| &item.content()[it.span.clone()]));
            let mut vectors = self.vectors(&texts.collect::<Vec<_>>())?.into_iter();
            for (mut item, bytes) in items {
                let passages = match &mut item {
                    Item::Message(message) => &mut message.passages,
                    Item::Memory(memory) => &mut memory.passages,
                };
                passages.iter_mut().zip(&mut vectors).for_each(|(passage, vector)| passage.vector = vector);
                *bytes = Record::Item(item.into()).encode();
            }
        }
        Ok(())
    }
}

fn whole(store: &dyn Store, holder: &Holder) -> Result<Snapshot> {
    let snapshot = store.load_holder(holder.pseudonym)?;
    if snapshot.missing() > 0 {
        return Err(StoreError::Damaged("some records cannot be read, and would be lost for good".into()).into());
    }
    Ok(snapshot)
}
