//! The API keys in a database. They are one value, which holds what the file of keys would.

use anyhow::Context;
use recalld_store::{Database, StoreError};

use super::key_file::Entry;

/// The value's name.
pub(crate) const NAME: &str = "api keys";

pub(crate) fn parse(json: Option<&[u8]>) -> anyhow::Result<Vec<Entry>> {
    json.map_or(Ok(Vec::new()), serde_json::from_slice).context("cannot read the API keys in the database")
}

pub(crate) fn read(database: &Database) -> anyhow::Result<Vec<Entry>> {
    parse(database.value(NAME)?.as_deref())
}

/// Changes them atomically and durably. An edit that another has overtaken is made again, so none undoes a revocation.
pub(crate) fn edit<T>(database: &Database, change: impl Fn(&mut Vec<Entry>) -> anyhow::Result<T>) -> anyhow::Result<T> {
    loop {
        let before = database.value(NAME)?;
        let mut entries = parse(before.as_deref())?;
        let outcome = change(&mut entries)?;
        match database.swap_value(NAME, before.as_deref(), &serde_json::to_vec(&entries)?) {
            Err(StoreError::Conflict) => {}
            swapped => return Ok(swapped.map(|()| outcome)?),
        }
    }
}
