//! Backups that the daemon makes by itself. Their names say when they were made, so the schedule outlives a restart.

use std::{
    fs,
    io::{self, Write},
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use clap::Args;
use jiff::{SignedDuration, Timestamp};
use recalld_engine::Engine;
use recalld_store::{
    backup::{self, Unfinished},
    create_private_dir,
};

use super::INCOMPLETE;

const TIME: &str = "%Y%m%dT%H%M%SZ";

#[derive(Debug, Args)]
#[command(next_help_heading = "Backups")]
pub(crate) struct BackupFlags {
    /// The folder for scheduled backups and a copy of the log of Forgets, best on another disk [default: none]
    #[arg(long, env = "RECALLD_BACKUP_DIR", value_name = "DIR")]
    backup_dir: Option<PathBuf>,
    /// The hours between backups; 0 makes none, and only copies the log
    #[arg(long, env = "RECALLD_BACKUP_HOURS", value_name = "HOURS", default_value_t = 24)]
    backup_hours: u32,
    /// How many backups are kept
    #[arg(long, env = "RECALLD_BACKUP_KEEP", value_name = "N", default_value = "7")]
    backup_keep: NonZeroUsize,
}

impl BackupFlags {
    /// The folder, created if that can be done. Memory is served even while it is away.
    pub fn folder(&self, data_dir: Option<&Path>) -> anyhow::Result<Option<&Path>> {
        let Some(folder) = self.backup_dir.as_deref() else { return Ok(None) };
        if let Err(error) = create_private_dir(folder) {
            tracing::error!(%error, folder = %folder.display(), "the backup folder cannot be created");
        }
        let is_data_dir =
            folder.canonicalize().is_ok_and(|it| data_dir.and_then(|dir| dir.canonicalize().ok()) == Some(it));
        anyhow::ensure!(
            !is_data_dir,
            "--backup-dir is the data directory; choose another folder, best on another disk"
        );
        Ok(Some(folder))
    }

    pub fn is_scheduled(&self) -> bool {
        self.backup_dir.is_some() && self.backup_hours > 0
    }

    /// Makes a backup if one is due, unless `go_on` says to stop. A failure is logged, and removes no older backup.
    pub fn run_if_due(&self, engine: &Engine, go_on: impl Fn() -> bool) {
        if let Some(folder) = self.backup_dir.as_deref().filter(|_| self.is_scheduled())
            && let Err(error) = self.run(folder, engine, &go_on)
            && go_on()
        {
            tracing::error!(error = format!("{error:#}"), "the scheduled backup failed, and will be tried again");
        }
    }

    fn run(&self, folder: &Path, engine: &Engine, go_on: &dyn Fn() -> bool) -> anyhow::Result<()> {
        create_private_dir(folder)?;
        // Another store's backups are left alone. They may be all that remains of a disk that this store replaced.
        let (prefix, now) = (format!("recalld-{}-", backup::tag(&engine.secret())), Timestamp::now());
        let mut older = Vec::new();
        for entry in fs::read_dir(folder)? {
            let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
            match name.to_str().and_then(|name| name.strip_prefix(&prefix)) {
                Some(rest) if rest.ends_with(Unfinished::SUFFIX) => fs::remove_file(path)?,
                Some(rest) => older.extend(made_at(rest).map(|time| (time, path))),
                None => {}
            }
        }
        let period = SignedDuration::from_hours(self.backup_hours.into());
        if older.iter().any(|(time, _)| now.duration_since(*time).abs() < period) {
            return Ok(());
        }
        let path = folder.join(format!("{prefix}{}.backup", now.strftime(TIME)));
        let (made, path) = super::save(&path, |file| {
            engine.back_up(Until { file, go_on })?;
            Ok(engine.has_unreadable_pages()?)
        })?;
        if path.to_string_lossy().ends_with(INCOMPLETE) {
            let of_pages = || "the backup may lack users, since the store has pages that cannot be read".into();
            let shortfall = super::shortfall(&made).unwrap_or_else(of_pages);
            tracing::error!(path = %path.display(), "{shortfall}. No complete backup is removed until that is mended");
            older.retain(|(_, path)| path.to_string_lossy().ends_with(INCOMPLETE));
        }
        older.sort();
        older.iter().rev().skip(self.backup_keep.get() - 1).try_for_each(|(_, path)| fs::remove_file(path))?;
        tracing::info!(users = made.tally.users, path = %path.display(), "the scheduled backup is done");
        Ok(())
    }
}

fn made_at(name: &str) -> Option<Timestamp> {
    let name = name.strip_suffix(INCOMPLETE).unwrap_or(name);
    let time = jiff::civil::DateTime::strptime(TIME, name.strip_suffix(".backup")?).ok()?;
    jiff::tz::Offset::UTC.to_timestamp(time).ok()
}

/// Fails once the daemon is stopping, so that it need not wait for a backup.
struct Until<'a> {
    file: &'a mut fs::File,
    go_on: &'a dyn Fn() -> bool,
}

impl Write for Until<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if (self.go_on)() { self.file.write(bytes) } else { Err(io::Error::other("the daemon is stopping")) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
