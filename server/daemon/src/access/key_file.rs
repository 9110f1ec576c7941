//! The file of API keys. `recalld key` writes it, and the daemon only reads it.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use jiff::Timestamp;
use recalld_core::id::TenantId;
use serde::{Deserialize, Serialize};

use super::Right;

/// By this a key is known, and masked, if someone pastes it into a chat.
const PREFIX: &str = "rcld_";
const ID_LENGTH: usize = 12;

/// Where the keys are unless `--keys` says otherwise.
pub(crate) fn default_path(data_dir: &Path) -> PathBuf {
    data_dir.join("api-keys.json")
}

/// A key is 256 random bits, so a fast hash with no salt is enough to keep it secret.
pub(crate) fn digest(key: &[u8]) -> blake3::Hash {
    blake3::hash(key)
}

/// Whether `text` has in it what looks like a key, be that valid, revoked or another daemon's.
pub(crate) fn holds_a_key(text: &[u8]) -> bool {
    let is_key =
        |text: &[u8]| text.strip_prefix(PREFIX.as_bytes()).is_some_and(|it| blake3::Hash::from_hex(it).is_ok());
    text.windows(PREFIX.len() + 2 * blake3::OUT_LEN).any(is_key)
}

/// What is kept of one key.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    pub blake3: String,
    pub name: String,
    pub tenant: TenantId,
    pub right: Right,
    pub created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
}

impl Entry {
    /// Draws a new key, which is returned and not kept.
    pub fn draw(name: String, tenant: TenantId, right: Right) -> anyhow::Result<(String, Self)> {
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| anyhow::anyhow!("no random numbers: {error}"))?;
        let key = format!("{PREFIX}{}", blake3::Hash::from(random));
        let blake3 = digest(key.as_bytes()).to_string();
        Ok((key, Self { blake3, name, tenant, right, created_at: Timestamp::now(), revoked_at: None }))
    }

    /// Names the key in public.
    pub fn id(&self) -> &str {
        self.blake3.get(..ID_LENGTH).unwrap_or(&self.blake3)
    }

    /// Whether `text` is its id, or the key itself.
    pub fn is_named_by(&self, text: &str) -> bool {
        self.id() == text || digest(text.as_bytes()).to_string() == self.blake3
    }
}

/// Gives no entries where there is no file.
pub(crate) fn read(path: &Path) -> anyhow::Result<Vec<Entry>> {
    let entries = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        json => json.and_then(|json| Ok(serde_json::from_slice(&json)?)),
    };
    entries.with_context(|| format!("cannot read the API keys in {}", path.display()))
}

/// Changes the file atomically and durably. Edits take turns, so that none can undo a revocation.
pub(crate) fn edit<T>(path: &Path, change: impl FnOnce(&mut Vec<Entry>) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let unwritable = || format!("cannot write {}", path.display());
    let path = std::path::absolute(path)?;
    let folder = path.parent().with_context(unwritable)?;
    recalld_store::create_private_dir(folder).with_context(unwritable)?;
    let turn = File::create(path.with_added_extension("lock")).with_context(unwritable)?;
    turn.lock()?;

    let mut entries = read(&path)?;
    let outcome = change(&mut entries)?;
    let write = || -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", serde_json::to_string_pretty(&entries)?)?;
        // After `sudo recalld key`, the daemon's own user must still be able to read it.
        #[cfg(unix)]
        if let Ok(before) = fs::metadata(&path).or_else(|_| fs::metadata(folder)) {
            use std::os::unix::fs::{MetadataExt, fchown};
            drop(fchown(&file, Some(before.uid()), None));
        }
        file.as_file().sync_all()?;
        file.persist(&path)?;
        recalld_store::sync_dir(folder)
    };
    write().with_context(unwritable)?;
    Ok(outcome)
}
