//! What of a user could not be read. The rest is served, and these records stay until the user is forgotten.

use recalld_store::RecordKey;

use crate::record::Record;

#[derive(Default)]
pub(crate) struct Damage {
    /// Those that the store holds, and that it or the engine cannot read.
    pub records: Vec<RecordKey>,
    /// Those that the store cannot find.
    pub lost: u64,
}

impl Damage {
    pub fn count(&self) -> usize {
        self.records.len() + self.lost as usize
    }
}

/// Whether the engine can read a record that the store found intact.
pub fn decodes(record: &[u8]) -> bool {
    Record::decode(0, record).is_ok()
}
