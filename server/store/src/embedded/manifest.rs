//! `manifest.json`: what must be known of a store before its other files are touched.

use std::{fs, path::Path};

use recalld_core::model::ModelIdentity;
use serde::{Deserialize, Serialize};

use super::{
    OpenError,
    error::damaged,
    files::{self, MANIFEST},
};
use crate::Secret;

/// The format that this version writes, and the newest that it reads.
pub const FORMAT: u64 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u64,
    pub model: ModelIdentity,
    pub secret: Secret,
}

/// The one field that every format has.
#[derive(Deserialize)]
struct Versioned {
    format: u64,
}

impl Manifest {
    /// Reads a folder's manifest, if it has one.
    pub fn read(dir: &Path) -> Result<Option<Self>, OpenError> {
        let failed = |error| OpenError::of_store(dir, error);
        let unreadable = |error| failed(damaged(format!("{MANIFEST} is not a recalld manifest ({error})")));
        let Some(json) = files::if_present(fs::read(dir.join(MANIFEST))).map_err(|error| failed(error.into()))? else {
            return Ok(None);
        };
        let Versioned { format } = serde_json::from_slice(&json).map_err(unreadable)?;
        if format > FORMAT {
            return Err(OpenError::NewerFormat { path: dir.to_owned(), format });
        }
        serde_json::from_slice(&json).map(Some).map_err(unreadable)
    }
}
