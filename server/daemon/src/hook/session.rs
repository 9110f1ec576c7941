//! One session of Claude Code, and the little that is kept of it between events. None of that is the user's text.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, anyhow};
use recalld_core::{
    id::{ItemId, SessionId},
    limits,
};
use serde::{Deserialize, Serialize};

use super::Event;
use crate::{
    on_demand::{OnDemand, state_dir},
    proto::Scope,
    repository,
};

const CURSOR: &str = "cursor";
/// The marks of the turns that are behind the cursor.
const TURNS: &str = "turns";
/// The daemon's ids of what the session has stored since it was last compacted.
pub(super) const IN_VIEW: &str = "in-view";
/// The bytes before a cursor by which a transcript is known to be the same one still.
const WITNESS: u64 = 1024;
const KEPT_WITHOUT_TRANSCRIPT: Duration = Duration::from_hours(7 * 24);

pub(super) struct Session {
    pub daemon: OnDemand,
    pub scope: Scope,
    folder: PathBuf,
}

/// How much of a transcript the daemon has.
#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    transcript: PathBuf,
    offset: u64,
    witness: String,
}

impl Session {
    pub fn open(daemon: OnDemand, event: &Event) -> anyhow::Result<Self> {
        let scope = daemon.scope(|| repository::of_session(event.cwd.as_deref().unwrap_or(Path::new("."))))?;
        let scope = Scope { session_id: SessionId::new(&event.session_id)?.to_string(), ..scope };
        let name = blake3::hash(&serde_json::to_vec(&[daemon.server(), &scope.user_id, &scope.session_id])?);
        let folder = state_dir()?.join("sessions").join(&name.to_hex()[..32]);
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(Self { daemon, scope, folder })
    }

    /// A file of this session's own.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Adds a line to one of them for each entry.
    pub fn note(&self, name: &str, entries: impl IntoIterator<Item = String>) -> io::Result<()> {
        let lines: String = entries.into_iter().map(|entry| entry + "\n").collect();
        File::options().create(true).append(true).open(self.file(name))?.write_all(lines.as_bytes())
    }

    /// The latest of the items that the model has before it anyway.
    pub fn in_view(&self) -> Vec<String> {
        let ids = fs::read_to_string(self.file(IN_VIEW)).unwrap_or_default();
        ids.lines().rev().filter(|id| ItemId::parse(id).is_some()).take(limits::BATCH.max).map(Into::into).collect()
    }

    /// Stands for a turn in this user's memory, in whichever transcript it turns up.
    pub fn mark(&self, turn_id: &str) -> String {
        let named = format!("{:?}", [self.daemon.server(), &self.scope.user_id, turn_id]);
        blake3::hash(named.as_bytes()).to_hex()[..16].into()
    }

    /// Where to read on from. That is the start if the transcript was rewritten, which costs only time.
    pub fn offset(&self, transcript: &mut File) -> u64 {
        let cursor = cursor(&self.folder);
        if witness(transcript, cursor.offset).is_ok_and(|it| it == cursor.witness) { cursor.offset } else { 0 }
    }

    pub fn advance(&self, path: &Path, offset: u64, marks: Vec<String>) -> anyhow::Result<()> {
        self.note(TURNS, marks)?;
        let cursor = Cursor { transcript: path.into(), offset, witness: witness(&mut File::open(path)?, offset)? };
        Ok(fs::write(self.file(CURSOR), serde_json::to_vec(&cursor)?)?)
    }
}

/// The marks of the turns that any session has dealt with.
pub(super) fn known_turns() -> anyhow::Result<HashSet<String>> {
    let folders = fs::read_dir(state_dir()?.join("sessions"))?.flatten();
    let lists: Vec<_> = folders.filter_map(|folder| fs::read_to_string(folder.path().join(TURNS)).ok()).collect();
    Ok(lists.iter().flat_map(|list| list.lines()).map(Into::into).collect())
}

/// Removes what is kept of the sessions that can no longer be resumed.
pub(super) fn prune() -> anyhow::Result<()> {
    for entry in fs::read_dir(state_dir()?.join("sessions"))?.flatten() {
        let age = entry.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_WITHOUT_TRANSCRIPT) && !cursor(&entry.path()).transcript.exists() {
            // Another session's end may be at it too.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    Ok(())
}

/// A status without its details, which are no use in a log.
pub(super) fn failure(status: tonic::Status) -> anyhow::Error {
    anyhow!("{}", status.message())
}

fn cursor(folder: &Path) -> Cursor {
    fs::read(folder.join(CURSOR)).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
}

fn witness(transcript: &mut File, offset: u64) -> io::Result<String> {
    let mut bytes = vec![0; offset.min(WITNESS) as usize];
    transcript.seek(SeekFrom::Start(offset.saturating_sub(WITNESS)))?;
    transcript.read_exact(&mut bytes)?;
    Ok(blake3::hash(&bytes).to_hex()[..16].into())
}
