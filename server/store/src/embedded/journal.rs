//! Makes a large write atomic without one large sled batch.
//!
//! A batch holds every page version that it makes in memory, applies its keys in hash order, and locks out all
//! readers. So the tree writes a large set of changes here first, applies it in steps, and applies it again after a
//! crash. The file holds only what sled would: hashes, numbers and sealed bytes.

use std::{fs, io, path::Path};

use super::{
    error::damaged,
    files::{self, JOURNAL, JOURNAL_DRAFT},
    tree::Change,
};
use crate::StoreError;

/// Stands in place of a value's length.
const REMOVED: u16 = u16::MAX;

/// Once this returns, the changes will land whatever happens.
pub fn write(dir: &Path, changes: &[Change]) -> io::Result<()> {
    files::write_synced(&dir.join(JOURNAL_DRAFT), |file| {
        let mut checksum = crc32fast::Hasher::new();
        for field in changes.iter().flat_map(|(key, value)| [Some(key), value.as_ref()]) {
            let length = field.map_or(Ok(REMOVED), |bytes| u16::try_from(bytes.len())).map_err(io::Error::other)?;
            for bytes in [&length.to_be_bytes()[..], field.map_or(&[][..], Vec::as_slice)] {
                checksum.update(bytes);
                file.write_all(bytes)?;
            }
        }
        file.write_all(&checksum.finalize().to_be_bytes())
    })?;
    files::publish(dir, JOURNAL_DRAFT, JOURNAL)
}

/// Gives the changes that a crash interrupted, if any, and discards a journal that was never finished.
pub fn recover(dir: &Path) -> Result<Option<Vec<Change>>, StoreError> {
    files::if_present(fs::remove_file(dir.join(JOURNAL_DRAFT)))?;
    let bytes = files::if_present(fs::read(dir.join(JOURNAL)))?;
    bytes.map(|bytes| parse(&bytes).ok_or_else(|| damaged(format!("{JOURNAL} fails its checksum")))).transpose()
}

/// Removes the journal for good, which must come before any later write: applying it again would undo that.
pub fn remove(dir: &Path) -> io::Result<()> {
    fs::remove_file(dir.join(JOURNAL))?;
    files::sync_dir(dir)
}

fn parse(bytes: &[u8]) -> Option<Vec<Change>> {
    let (mut rest, checksum) = bytes.split_last_chunk()?;
    if crc32fast::hash(rest).to_be_bytes() != *checksum {
        return None;
    }
    let mut changes = Vec::new();
    while !rest.is_empty() {
        changes.push((field(&mut rest)??, field(&mut rest)?));
    }
    Some(changes)
}

/// The outer `None` is a field cut short, and the inner one a removal.
fn field(rest: &mut &[u8]) -> Option<Option<Vec<u8>>> {
    match u16::from_be_bytes(rest.split_off(..2)?.try_into().ok()?) {
        REMOVED => Some(None),
        length => Some(Some(rest.split_off(..usize::from(length))?.to_vec())),
    }
}
