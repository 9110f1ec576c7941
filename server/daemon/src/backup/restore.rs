//! `recalld restore`. It builds the new store beside the old one, which is untouched until the new one is whole.

use std::{io::Write, path::PathBuf, sync::Arc};

use anyhow::{Context, ensure};
use clap::Args;
use indicatif::ProgressBar;
use recalld_core::model::Models;
use recalld_store::{
    DataDir, Database, DatabaseError, Purpose, Store,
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
    /// Replace the store that the data directory or the database holds. All that was stored since the backup is lost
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
    pub fn run(mut self, out: &mut impl Write) -> anyhow::Result<()> {
        self.files.store.allow_for_a_long_job();
        let mut backup =
            Backup::verify(&self.file).with_context(|| format!("cannot restore {}", self.file.display()))?;
        let (database, described) = (self.files.store.database()?, super::described(&backup));
        if let Some(shortfall) = super::shortfall(&backup) {
            terminal::note(format_args!("warning: {shortfall}"));
        }
        if self.dry_run {
            self.forgets(&backup, database.as_ref())?;
            return Ok(writeln!(out, "The backup is whole: {}", terminal::line(&described))?);
        }
        let replayed = match &database {
            Some(database) => self.fill_database(database, &mut backup)?,
            None => self.fill_folder(&mut backup)?,
        };
        writeln!(out, "Restored {}, and replayed {replayed} later Forgets.", terminal::line(&described))?;
        if database.is_some() {
            terminal::note(
                "a backup has no API keys, so the database keeps those that it had; start its daemons again",
            );
        } else if !self.files.key_file()?.exists() {
            terminal::note("a backup has no API keys; if the daemon had any, put its key file back or make new ones");
        }
        Ok(())
    }

    fn fill_folder(&self, backup: &mut Backup) -> anyhow::Result<usize> {
        let path = self.files.data_dir()?;
        let dir = DataDir::lock_to_replace(&path)?;
        ensure!(
            self.replace || !dir.has_store(),
            "{} holds a store already; give --replace to overwrite it, or choose another --data-dir",
            path.display()
        );
        let forgets = self.forgets(backup, None)?;
        let models = self.models.load(Some(&backup.header.model))?;

        let successor = dir.successor(Purpose::Restore);
        successor.discard()?;
        let build = || {
            let store = successor.open(models.embedder.identity(), backup.header.secret)?;
            let replayed = fill(Arc::new(store), models, backup, &forgets)?;
            forgets.save(&path)?;
            anyhow::Ok(replayed)
        };
        let replayed = build().inspect_err(|_| drop(successor.discard())).context("nothing was restored")?;
        successor.publish()?;
        drop(dir);
        DataDir::lock(&path).context("the backup is restored, and the next start will move its files into place")?;
        Ok(replayed)
    }

    fn fill_database(&self, database: &Database, backup: &mut Backup) -> anyhow::Result<usize> {
        ensure!(self.replace || database.existing_store()?.is_none(), DatabaseError::HasStore);
        let forgets = self.forgets(backup, Some(database))?;
        let models = self.models.load(Some(&backup.header.model))?;

        let store = database.begin_restore(models.embedder.identity(), backup.header.secret)?;
        let built = fill(Arc::new(store.clone()), models, backup, &forgets);
        let published = built
            .and_then(|replayed| Ok(database.finish_restore(&store, &forgets, self.replace).map(|()| replayed)?));
        published.inspect_err(|_| drop(database.abandon_restore(&store))).context("the restore did not finish")
    }

    fn forgets(&self, backup: &Backup, database: Option<&Database>) -> anyhow::Result<Forgets> {
        let (beside, secret) = (self.file.canonicalize()?.with_file_name(""), backup.header.secret);
        // With a database, it is where the store was before, if anywhere.
        let folders = self.files.data_dir().into_iter().chain([beside]).chain(self.backup_dir.clone());
        let shared = database.map(|database| database.forgets(&secret)).transpose()?.unwrap_or_default();
        let forgets = Forgets::gather_with(&shared, backup, folders);
        let present = database.map(Database::existing_store).transpose()?.flatten();
        let is_shared = !shared.is_empty() || present.is_some_and(|store| store.secret() == secret);
        if is_shared {
            terminal::note("read the log of Forgets in the database");
        }
        for path in &forgets.whole {
            terminal::note(format_args!("read the log of Forgets in {}", path.display()));
        }
        for (path, problem) in &forgets.faulty {
            terminal::note(format_args!("cannot read all of {}: {problem}", path.display()));
        }
        if forgets.whole.is_empty() && !is_shared {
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

/// Gives the number of Forgets that it replayed.
fn fill(store: Arc<dyn Store>, models: Models, backup: &mut Backup, forgets: &Forgets) -> anyhow::Result<usize> {
    let bar = ProgressBar::new(backup.tally.records);
    let replayed = startup::engine_on(store, models, 0)?.restore(backup, forgets, |records| bar.inc(records as u64))?;
    bar.finish_and_clear();
    Ok(replayed)
}
