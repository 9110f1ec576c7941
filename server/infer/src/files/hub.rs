//! The Hugging Face hub and its cache, which is shared with the Python libraries.
//!
//! hf-hub reads `HF_HOME`, `HF_ENDPOINT` and `HF_TOKEN`. It reads neither `HF_HUB_OFFLINE` nor
//! `HF_HUB_DOWNLOAD_TIMEOUT`, so they are read here.

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;
use std::{env, fs, thread};

use hf_hub::progress::Progress;
use hf_hub::{HFClient, HFError, HFRepositorySync, RepoTypeModel};

use super::progress::FileProgress;
use crate::error::LoadError;

/// How long the hub may send nothing, unless `HF_HUB_DOWNLOAD_TIMEOUT` says otherwise.
const SILENT_SECONDS: u32 = 30;

/// A well-formed hub name.
pub(super) struct Repository<'a>(&'a str);

impl<'a> Repository<'a> {
    pub fn named(name: &'a str) -> Result<Self, LoadError> {
        let is_word = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        match name.split_once('/') {
            Some((owner, model)) if is_word(owner) && is_word(model) => Ok(Self(name)),
            _ => Err(LoadError::Unavailable("it is neither a folder nor a hub name of the form owner/model".into())),
        }
    }

    /// The snapshot last downloaded, which may be incomplete. Finding it takes no HTTP client, which is slow to build.
    pub fn cached(&self) -> Option<PathBuf> {
        let folder = cache().join(format!("models--{}", self.0.replace('/', "--")));
        let commit = fs::read_to_string(folder.join("refs").join("main")).ok()?;
        Some(folder.join("snapshots").join(commit.trim()))
    }

    /// Asks the hub for the model's current commit, so that all its files come from one.
    pub fn download(&self) -> Result<Download, LoadError> {
        let offline = env::var("HF_HUB_OFFLINE").unwrap_or_default().to_ascii_lowercase();
        if ["1", "on", "yes", "true"].contains(&offline.as_str()) {
            return Err(LoadError::Unavailable(format!(
                "HF_HUB_OFFLINE is set, and the cache at {} has no complete copy; start once without it, or name a folder",
                cache().display()
            )));
        }
        let seconds = env::var("HF_HUB_DOWNLOAD_TIMEOUT").ok().and_then(|seconds| seconds.parse().ok());
        let timeout = Duration::from_secs(seconds.filter(|&seconds| seconds > 0).unwrap_or(SILENT_SECONDS).into());
        let http = reqwest::Client::builder().user_agent("recalld").read_timeout(timeout).build();
        let http = http.map_err(|error| failed(&error))?;
        let client = HFClient::builder().cache_dir(cache()).client(http).build_sync();
        let client = client.map_err(|error| explain(&error))?;
        let (owner, model) = hf_hub::split_id(self.0);
        let mut download = Download { repository: client.model(owner, model), revision: "main".to_owned(), timeout };
        let config = download.fetch("config.json")?.ok_or_else(unknown)?;
        if let Some(commit) = config.parent().and_then(|snapshot| snapshot.file_name()) {
            download.revision = commit.to_string_lossy().into_owned();
        }
        Ok(download)
    }
}

/// One commit of a model on the hub.
pub(crate) struct Download {
    repository: HFRepositorySync<RepoTypeModel>,
    revision: String,
    timeout: Duration,
}

impl Download {
    /// The file's place in the cache, or `None` if the hub says that the model has no such file.
    pub(super) fn fetch(&self, file: &str) -> Result<Option<PathBuf>, LoadError> {
        let progress = Arc::new(FileProgress::new(format!("{}/{file}", self.repository.repo_path())));
        let path = loop {
            match self.request(file, &progress)? {
                Ok(path) => break path,
                Err(HFError::EntryNotFound { .. }) => return Ok(None),
                // hf-hub waits ten seconds for the lock, and a download takes longer.
                Err(HFError::CacheLockTimeout { .. }) => tracing::info!("another process is downloading {file}"),
                Err(error) => return Err(explain(&error)),
            }
        };
        // hf-hub stores the body of a response whatever its status, and an error page would stay cached for good.
        let size = fs::metadata(&path).map_err(|error| LoadError::unreadable(&path, error))?.len();
        if progress.announced_size().is_some_and(|announced| announced != size) {
            let _ = fs::canonicalize(&path).and_then(fs::remove_file);
            let _ = fs::remove_file(&path);
            return Err(LoadError::Unavailable(format!("the hub sent {file} with the wrong size; try again")));
        }
        Ok(Some(path))
    }

    /// hf-hub first asks for the file's headers, through a client of its own that cannot be given a timeout. It holds
    /// no lock until they come, so a thread that waits for them can be left behind.
    fn request(&self, file: &str, progress: &Arc<FileProgress>) -> Result<Result<PathBuf, HFError>, LoadError> {
        let (repository, revision, file) = (self.repository.clone(), self.revision.clone(), file.to_owned());
        let (handler, (done, outcome)) = (Progress::from(progress.clone()), channel());
        thread::spawn(move || {
            drop(done.send(repository.download_file().filename(file).revision(revision).progress(handler).send()));
        });
        loop {
            match outcome.recv_timeout(self.timeout) {
                Err(RecvTimeoutError::Timeout) if progress.has_started() => {}
                outcome => return outcome.map_err(|_| failed(&std::io::Error::other("the hub did not answer"))),
            }
        }
    }
}

fn cache() -> PathBuf {
    let cache = hf_hub::resolve_cache_dir();
    // Without HOME, as on Windows, hf-hub takes /tmp for the home directory.
    match (cache.strip_prefix("/tmp/.cache"), env::var_os("HOME"), env::home_dir()) {
        (Ok(rest), None, Some(home)) => home.join(".cache").join(rest),
        _ => cache,
    }
}

/// The hub answers alike for a model that does not exist and for one that the caller may not see.
fn unknown() -> LoadError {
    LoadError::Unavailable(
        "there is no such folder, and the hub has no such model; check the name, or set HF_TOKEN if it is private or gated"
            .into(),
    )
}

fn explain(error: &HFError) -> LoadError {
    if matches!(error, HFError::RepoNotFound { .. } | HFError::AuthRequired { .. } | HFError::Forbidden { .. }) {
        return unknown();
    }
    failed(error)
}

fn failed(error: &dyn Error) -> LoadError {
    let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
    let root = root.map(|cause| format!(" ({cause})")).unwrap_or_default();
    LoadError::Unavailable(format!(
        "the download failed: {error}{root}; try again, set HF_ENDPOINT to a mirror, or name a folder"
    ))
}
