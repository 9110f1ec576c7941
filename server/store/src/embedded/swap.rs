//! Puts a rebuilt sled and key file in place of the old, so that a crash at any moment leaves one pair or the other.
//!
//! The copy counts from the moment that `rebuilding` is renamed `rebuilt`. Each later step can be done again, and the
//! next opening does them. A key file is overwritten before it goes, since a later Forget could not reach its blocks.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    files::{self, ASIDE, DAMAGED, JOURNAL, KEYS, REBUILDING, REBUILT, SLED},
    keys::{self, random},
};

pub fn commit(dir: &Path) -> io::Result<()> {
    files::publish(dir, REBUILDING, REBUILT)
}

/// Completes the swap, if a copy was committed. The old files must be closed.
pub fn complete(dir: &Path) -> io::Result<()> {
    let rebuilt = dir.join(REBUILT);
    if !rebuilt.try_exists()? {
        return Ok(());
    }
    // The copy has the journal's changes, under other slots' numbers.
    files::if_present(fs::remove_file(dir.join(JOURNAL)))?;
    if rebuilt.join(ASIDE).try_exists()? {
        files::if_present(relocate(&dir.join(SLED), &rebuilt.join(ASIDE).join(SLED)))?;
        relocate(&rebuilt.join(ASIDE), &dir.join(format!("{DAMAGED}{:08x}", u32::from_be_bytes(random()?))))?;
    }
    if rebuilt.join(SLED).try_exists()? {
        files::if_present(fs::remove_dir_all(dir.join(SLED)))?;
        relocate(&rebuilt.join(SLED), &dir.join(SLED))?;
    }
    if rebuilt.join(KEYS).try_exists()? {
        keys::destroy(dir)?;
        relocate(&rebuilt.join(KEYS), &dir.join(KEYS))?;
    }
    fs::remove_dir_all(rebuilt)?;
    files::sync_dir(dir)
}

/// The folder that has the current one of `SLED` or `KEYS`, for a reader who must not complete a swap.
pub fn holder(dir: &Path, name: &str) -> PathBuf {
    Some(dir.join(REBUILT)).filter(|rebuilt| rebuilt.join(name).exists()).unwrap_or_else(|| dir.to_owned())
}

/// Removes a copy that was never committed.
pub fn discard(dir: &Path) -> io::Result<()> {
    destroy(&dir.join(REBUILDING))
}

/// Removes all that rebuilds have left in a folder whose store is being done away with.
pub fn destroy_leftovers(dir: &Path) -> io::Result<()> {
    discard(dir)?;
    destroy(&dir.join(REBUILT))?;
    destroy_set_aside(dir)
}

/// The folders in which rebuilds have kept what they could not read.
pub fn set_aside(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(dir)?.collect::<io::Result<Vec<_>>>()?;
    let is_ours = |name: &str| name.strip_prefix(DAMAGED).is_some_and(|tag| tag.len() == 8);
    let named = entries.into_iter().filter(|entry| entry.file_name().to_str().is_some_and(is_ours));
    Ok(named.map(|entry| entry.path()).filter(|folder| folder.is_dir()).collect())
}

pub fn destroy_set_aside(dir: &Path) -> io::Result<()> {
    for folder in set_aside(dir)? {
        tracing::warn!(folder = %folder.display(), "erasing the unreadable pages that were set aside");
        destroy(&folder)?;
    }
    Ok(())
}

fn destroy(folder: &Path) -> io::Result<()> {
    keys::destroy(&folder.join(ASIDE))?;
    keys::destroy(folder)?;
    files::if_present(fs::remove_dir_all(folder)).map(drop)
}

fn relocate(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    [to, from].into_iter().filter_map(Path::parent).try_for_each(files::sync_dir)
}
