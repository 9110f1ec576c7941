//! `recalld key`. It works on the file of keys or the database, whether or not a daemon runs, so whoever can write
//! there rules.

use std::{fmt, io::Write, path::PathBuf, thread};

use anyhow::Context;
use clap::Subcommand;
use jiff::Timestamp;
use recalld_core::id::TenantId;
use recalld_store::Database;

use super::terminal;
use crate::{
    access::{
        Right,
        key_file::{self, Entry},
        shared_keys,
    },
    serve::{heartbeat, options::FileFlags},
};

#[derive(Subcommand)]
pub(super) enum Key {
    /// Print a new key. Only its hash is kept, and from then on every caller needs a key
    Create {
        /// Whose memories it reaches. `default` has those that were stored with no key
        #[arg(long, default_value = "default")]
        tenant: String,
        /// What it may do
        #[arg(long, default_value = "write")]
        right: Right,
        /// A note of what it is for
        #[arg(long, default_value = "")]
        name: String,
        #[command(flatten)]
        files: FileFlags,
    },
    /// Show each key's id, right, tenant and name
    List {
        #[command(flatten)]
        files: FileFlags,
    },
    /// Refuse a key from now on, in open streams too
    Revoke {
        /// The key's id, or the key itself
        id: String,
        #[command(flatten)]
        files: FileFlags,
    },
}

/// Where the keys are kept.
enum Home {
    File(PathBuf),
    Database(Database),
}

impl Home {
    /// A file that is named comes before a database.
    fn of(files: &FileFlags) -> anyhow::Result<Self> {
        let database = if files.keys.is_some() { None } else { files.store.database()? };
        database.map_or_else(|| files.key_file().map(Self::File), |database| Ok(Self::Database(database)))
    }

    fn read(&self) -> anyhow::Result<Vec<Entry>> {
        match self {
            Self::File(path) => key_file::read(path),
            Self::Database(database) => shared_keys::read(database),
        }
    }

    /// Returns once running daemons have had time to see the change.
    fn edit<T>(&self, change: impl Fn(&mut Vec<Entry>) -> anyhow::Result<T>) -> anyhow::Result<T> {
        match self {
            Self::File(path) => key_file::edit(path, change),
            Self::Database(it) => shared_keys::edit(it, change).inspect(|_| thread::sleep(2 * heartbeat::EVERY)),
        }
    }
}

impl fmt::Display for Home {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Database(database) => database.fmt(f),
        }
    }
}

impl Key {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        match self {
            Self::Create { tenant, right, name, files } => {
                let (home, (key, entry)) = (Home::of(&files)?, Entry::draw(name, TenantId::new(&tenant)?, right)?);
                home.edit(|entries| {
                    entries.push(entry.clone());
                    Ok(())
                })?;
                terminal::note(format_args!("added {} to {home}; the key is shown only now", entry.id()));
                writeln!(out, "{key}")?;
            }
            Self::List { files } => {
                let home = Home::of(&files)?;
                let entries = home.read()?;
                if entries.is_empty() {
                    terminal::note(format_args!("{home} has no keys"));
                }
                entries.iter().try_for_each(|entry| writeln!(out, "{}", line(entry)))?;
            }
            Self::Revoke { id, files } => {
                let home = Home::of(&files)?;
                let revoked = home.edit(|entries| {
                    let entry = entries.iter_mut().find(|entry| entry.is_named_by(id.trim()));
                    let unknown = || format!("{home} has no such key; `recalld key list` gives the ids");
                    let entry = entry.with_context(unknown)?;
                    entry.revoked_at.get_or_insert_with(Timestamp::now);
                    Ok(line(entry))
                })?;
                writeln!(out, "{revoked}")?;
            }
        }
        Ok(())
    }
}

fn line(entry: &Entry) -> String {
    let right = if entry.revoked_at.is_some() { "revoked".to_owned() } else { entry.right.name() };
    let (tenant, name) = (terminal::line(entry.tenant.as_str()), terminal::line(&entry.name));
    format!("{}  {}  {right:8}  {tenant}  {name}", entry.id(), entry.created_at.strftime("%F")).trim_end().to_owned()
}
