//! Finds a model's files: in a folder, in the hub cache, or by download.
//!
//! A caller describes what it needs as a function over [`Files`]. [`gather`] runs it on the cached snapshot, and goes
//! to the hub only if a required file is missing there. So that function must ask for its optional files *before* its
//! required ones: a download cut short then always lacks a required file, and is never taken for a whole model.

mod hub;
mod progress;

use std::path::{Component, Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::error::LoadError;

/// The files of one model, by their names within it.
pub(crate) enum Files {
    Folder(PathBuf),
    Hub(hub::Download),
}

/// Runs `find` on the model that `name` stands for.
pub(crate) fn gather<T>(name: &str, find: impl Fn(&Files) -> Result<T, LoadError>) -> Result<T, LoadError> {
    if Path::new(name).is_dir() {
        return find(&Files::Folder(name.into()));
    }
    let repository = hub::Repository::named(name)?;
    match repository.cached().map(|snapshot| find(&Files::Folder(snapshot))) {
        None | Some(Err(LoadError::Missing(_))) => find(&Files::Hub(repository.download()?)),
        Some(found) => found,
    }
}

impl Files {
    fn optional(&self, file: &str) -> Result<Option<PathBuf>, LoadError> {
        // Some names come from the model's own modules.json.
        if !Path::new(file).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(LoadError::Unsupported(format!("it names {file}, which is outside its folder")));
        }
        match self {
            Self::Folder(folder) => Ok(Some(folder.join(file)).filter(|path| path.is_file())),
            Self::Hub(download) => download.fetch(file),
        }
    }

    pub fn required(&self, file: &str) -> Result<PathBuf, LoadError> {
        self.optional(file)?.ok_or_else(|| LoadError::Missing(file.to_owned()))
    }

    pub fn json<T: DeserializeOwned>(&self, file: &str) -> Result<T, LoadError> {
        read_json(&self.required(file)?)
    }

    pub fn json_or_default<T: DeserializeOwned + Default>(&self, file: &str) -> Result<T, LoadError> {
        self.optional(file)?.map_or_else(|| Ok(T::default()), |path| read_json(&path))
    }

    /// The weights file whose name starts with `folder`, which is empty or ends in a slash.
    pub fn weights(&self, folder: &str) -> Result<PathBuf, LoadError> {
        match self.optional(&format!("{folder}model.safetensors"))? {
            Some(path) => Ok(path),
            None => self
                .optional(&format!("{folder}pytorch_model.bin"))?
                .ok_or_else(|| LoadError::Missing(format!("{folder}model.safetensors or {folder}pytorch_model.bin"))),
        }
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, LoadError> {
    let bytes = std::fs::read(path).map_err(|error| LoadError::unreadable(path, error))?;
    serde_json::from_slice(&bytes).map_err(|error| LoadError::unreadable(path, error))
}
