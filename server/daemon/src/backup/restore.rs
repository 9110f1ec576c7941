//! `recalld restore`. It builds the new store beside the old one, which is untouched until the new one is whole.

use std::{io::Write, path::PathBuf, sync::Arc};

use anyhow::{Context, ensure};
use clap::Args;
use indicatif::ProgressBar;
use recalld_store::{
    DataDir, Purpose,
    backup::{Backup, Forgets},
};

use crate::{
    cli::terminal,
    serve::options::{FileFlags, ModelFlags},
    startup,
};

#[derive(Args)]
pub(crate) struct Restore {
    /// The backup
    file: PathBuf,
    /// Replace the store that the data directory holds. All that was stored since the backup is lost
    #[arg(long)]
    replace: bool,
    /// Check the backup, and restore nothing
    #[arg(long, conflicts_with = "replace")]
    dry_run: bool,
    /// One more folder in which to look for the log of Forgets
    #[arg(long, env = "RECALLD_BACKUP_DIR", value_name = "DIR")]
    backup_dir: Option<PathBuf>,
    /// Go on although every copy of the log of Forgets is damaged, so that erased data may come back
    #[arg(long)]
    accept_damaged_log: bool,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    models: ModelFlags,
}

impl Restore {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        let mut backup =
            Backup::verify(&self.file).with_context(|| format!("cannot restore {}", self.file.display()))?;
        let (path, described) = (self.files.data_dir()?, super::described(&backup));
        if self.dry_run {
            self.forgets(&backup, path)?;
            return Ok(writeln!(out, "The backup is whole: {}", terminal::line(&described))?);
        }
        let dir = DataDir::lock_to_replace(&path)?;
        ensure!(
            self.replace || !dir.has_store(),
            "{} holds a store already; give --replace to overwrite it, or choose another --data-dir",
            path.display()
        );
        let forgets = self.forgets(&backup, path.clone())?;
        let models = self.models.load(Some(&backup.header.model))?;

        let successor = dir.successor(Purpose::Restore);
        successor.discard()?;
        let fill = || {
            let store = successor.open(models.embedder.identity(), backup.header.secret)?;
            let bar = ProgressBar::new(backup.tally.records);
            let engine = startup::engine_on(Arc::new(store), models, 0)?;
            let replayed = engine.restore(&mut backup, &forgets, |records| bar.inc(records as u64))?;
            bar.finish_and_clear();
            forgets.save(&path)?;
            anyhow::Ok(replayed)
        };
        let replayed = fill().inspect_err(|_| drop(successor.discard())).context("nothing was restored")?;
        successor.publish()?;
        drop(dir);
        DataDir::lock(&path).context("the backup is restored, and the next start will move its files into place")?;

        writeln!(out, "Restored {}, and replayed {replayed} later Forgets.", terminal::line(&described))?;
        if !self.files.key_file()?.exists() {
            terminal::note("a backup has no API keys; if the daemon had any, put its key file back or make new ones");
        }
        Ok(())
    }

    fn forgets(&self, backup: &Backup, data_dir: PathBuf) -> anyhow::Result<Forgets> {
        let beside = self.file.canonicalize()?.with_file_name("");
        let forgets = Forgets::gather(backup, [data_dir, beside].into_iter().chain(self.backup_dir.clone()));
        for path in &forgets.whole {
            terminal::note(format_args!("read the log of Forgets in {}", path.display()));
        }
        for (path, problem) in &forgets.faulty {
            terminal::note(format_args!("cannot read all of {}: {problem}", path.display()));
        }
        if forgets.whole.is_empty() {
            ensure!(
                forgets.faulty.is_empty() || self.accept_damaged_log,
                "no copy of the log of Forgets is whole, so erased data may come back; name a folder with a whole one \
                 as --backup-dir, or give --accept-damaged-log"
            );
            terminal::note(
                "warning: no whole log of Forgets was found, so what was forgotten after this backup may come back. \
                 If the log exists, name its folder as --backup-dir and restore again",
            );
        }
        Ok(forgets)
    }
}
