//! `recalld backup`, `recalld restore`, and the daemon's scheduled backups.

pub(crate) mod command;
pub(crate) mod restore;
pub(crate) mod scheduled;

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::Context;
use recalld_store::backup::{Backup, Unfinished};

/// Ends the name of a backup that lacks damaged records, so that it replaces none that may have them.
const INCOMPLETE: &str = ".incomplete";

/// Makes `path` the backup that `write` writes, once that has been read back whole. Otherwise `path` is left as it was.
/// `write` says whether it may lack more than it counts. Gives the name that it got.
fn save(path: &Path, write: impl FnOnce(&mut File) -> anyhow::Result<bool>) -> anyhow::Result<(Backup, PathBuf)> {
    let saved = || {
        let mut unfinished = Unfinished::new(path)?;
        let may_lack_more = write(unfinished.file.as_file_mut())?;
        let backup = Backup::verify(unfinished.file.path())?;
        if may_lack_more || backup.tally.missing > 0 {
            unfinished.path.as_mut_os_string().push(INCOMPLETE);
        }
        let path = unfinished.path.clone();
        unfinished.finish()?;
        anyhow::Ok((backup, path))
    };
    saved().with_context(|| format!("cannot back up to {}", path.display()))
}

fn described(Backup { header, tally, .. }: &Backup) -> String {
    format!("{} users and {} records, as of {}", tally.users, tally.records, header.created_at)
}

/// What to tell the operator of a backup that is incomplete.
fn shortfall(backup: &Backup) -> Option<String> {
    let advice = "an earlier backup may have them, and `recalld doctor --data-dir` says whose they are";
    let missing = Some(backup.tally.missing).filter(|&missing| missing > 0)?;
    Some(format!("the backup lacks {missing} of the store's records, which were damaged; {advice}"))
}
