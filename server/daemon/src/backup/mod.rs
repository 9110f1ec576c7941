//! `recalld backup`, `recalld restore`, and the daemon's scheduled backups.

pub(crate) mod command;
pub(crate) mod restore;
pub(crate) mod scheduled;

use std::{fs::File, path::Path};

use anyhow::Context;
use recalld_store::backup::{Backup, Unfinished};

/// Makes `path` the backup that `write` writes, once that has been read back whole. Otherwise `path` is left as it was.
fn save(path: &Path, write: impl FnOnce(&mut File) -> anyhow::Result<()>) -> anyhow::Result<Backup> {
    let saved = || {
        let mut unfinished = Unfinished::new(path)?;
        write(unfinished.file.as_file_mut())?;
        let backup = Backup::verify(unfinished.file.path())?;
        unfinished.finish()?;
        anyhow::Ok(backup)
    };
    saved().with_context(|| format!("cannot back up to {}", path.display()))
}

fn described(Backup { header, tally, .. }: &Backup) -> String {
    format!("{} users and {} records, as of {}", tally.users, tally.records, header.created_at)
}
