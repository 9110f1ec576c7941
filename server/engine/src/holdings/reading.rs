//! Decodes and analyses a user's records at a cold load: a large user's on every core, while the caller indexes them.

use std::{sync::mpsc, thread};

use recalld_core::fitted::Fitted;
use recalld_store::RecordKey;

use crate::{index::Analysis, record::Record};

/// A user with no more records is read by the caller alone.
const BATCH: usize = 512;
/// More readers than this would only wait for the caller.
const MOST_READERS: usize = 3;

/// A record, unless it is in no known format, and its analysis if it is an item.
pub(super) type Read = (RecordKey, Option<Record>, Option<Analysis>);

/// Gives `take` each record, in order.
pub(super) fn read(records: Vec<(RecordKey, Vec<u8>)>, fitted: &Fitted, mut take: impl FnMut(Read)) {
    let read = |(key, bytes): (RecordKey, Vec<u8>)| {
        let record = Record::decode(key, &bytes).ok();
        let analysis = if let Some(Record::Item(item)) = &record { Some(Analysis::new(item, fitted)) } else { None };
        (key, record, analysis)
    };
    if records.len() <= BATCH {
        return records.into_iter().map(read).for_each(take);
    }
    let readers = thread::available_parallelism().map_or(1, usize::from).min(MOST_READERS);
    let (batches, mut records) = (records.len().div_ceil(BATCH), records.into_iter());
    let mut shares = vec![Vec::new(); readers];
    (0..batches).for_each(|batch| shares[batch % readers].push(Vec::from_iter(records.by_ref().take(BATCH))));
    thread::scope(|threads| {
        let start = |share: Vec<Vec<_>>| {
            let (sender, receiver) = mpsc::sync_channel(2);
            let analysed = move |batch: Vec<_>| Vec::from_iter(batch.into_iter().map(read));
            threads.spawn(move || share.into_iter().map(analysed).try_for_each(|batch| sender.send(batch)).is_ok());
            receiver
        };
        let receivers = Vec::from_iter(shares.into_iter().map(start));
        // A reader that has panicked sends no more, and the scope passes its panic on.
        receivers.iter().cycle().take(batches).map_while(|receiver| receiver.recv().ok()).flatten().for_each(&mut take);
    });
}
