//! `recalld key`. It works on the file of keys, whether or not a daemon runs, so whoever can write that file rules.

use std::io::Write;

use anyhow::Context;
use clap::Subcommand;
use jiff::Timestamp;
use recalld_core::id::TenantId;

use super::terminal;
use crate::{
    access::{
        Right,
        key_file::{self, Entry},
    },
    serve::options::FileFlags,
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

impl Key {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        match self {
            Self::Create { tenant, right, name, files } => {
                let (path, (key, entry)) = (files.key_file()?, Entry::draw(name, TenantId::new(&tenant)?, right)?);
                key_file::edit(&path, |entries| {
                    entries.push(entry.clone());
                    Ok(())
                })?;
                terminal::note(format_args!("added {} to {}; the key is shown only now", entry.id(), path.display()));
                writeln!(out, "{key}")?;
            }
            Self::List { files } => {
                let path = files.key_file()?;
                let entries = key_file::read(&path)?;
                if entries.is_empty() {
                    terminal::note(format_args!("{} has no keys", path.display()));
                }
                entries.iter().try_for_each(|entry| writeln!(out, "{}", line(entry)))?;
            }
            Self::Revoke { id, files } => {
                let path = files.key_file()?;
                let revoked = key_file::edit(&path, |entries| {
                    let entry = entries.iter_mut().find(|entry| entry.is_named_by(id.trim()));
                    let unknown = || format!("{} has no such key; `recalld key list` gives the ids", path.display());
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
