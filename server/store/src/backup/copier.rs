//! Keeps the copy of the log of Forgets up to date, on a thread of its own: the folder may be a mount that hangs.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::Duration,
};

use super::{
    forgets::{self, Forgets},
    log::Original,
};

/// The longest that a Forget waits for the copy.
const PATIENCE: Duration = Duration::from_secs(2);
/// How often the copy is looked at when there are no Forgets.
const RETRY: Duration = Duration::from_secs(10);

/// The thread ends when this is dropped.
pub struct Copier(Sender<Sender<()>>);

struct Copy {
    original: Arc<Original>,
    folder: PathBuf,
    /// How much of the original it had, and how long it was, when it was last written.
    written: Option<(u64, u64)>,
}

impl Copier {
    pub fn start(original: Arc<Original>, folder: PathBuf) -> io::Result<Self> {
        let mut copy = Copy { original, folder: folder.clone(), written: None };
        Self::running(folder, move || copy.catch_up())
    }

    /// Starts one that brings the copy in `folder` up to date with `catch_up`.
    pub fn running(folder: PathBuf, catch_up: impl FnMut() -> io::Result<()> + Send + 'static) -> io::Result<Self> {
        let (requests, queue) = mpsc::channel();
        thread::Builder::new().name("forget-copier".into()).spawn(move || serve(&folder, catch_up, &queue))?;
        let copier = Self(requests);
        copier.wait_for_copy();
        Ok(copier)
    }

    /// Returns once the copy has all that the original has, or has failed, or has taken too long.
    pub fn wait_for_copy(&self) {
        let (done, is_done) = mpsc::channel();
        if self.0.send(done).is_ok() && is_done.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            tracing::warn!("the backup folder is slow, so a Forget did not wait for the copy of its log");
        }
    }
}

fn serve(folder: &Path, mut catch_up: impl FnMut() -> io::Result<()>, queue: &Receiver<Sender<()>>) {
    let mut was_sound = true;
    loop {
        // Those who wait are let go when their senders are dropped.
        let _waiting: Vec<_> = match queue.recv_timeout(RETRY) {
            Err(RecvTimeoutError::Disconnected) => return,
            first => first.into_iter().chain(queue.try_iter()).collect(),
        };
        let (outcome, folder) = (catch_up(), folder.display());
        match &outcome {
            Err(error) if was_sound => {
                tracing::error!(%error, %folder, "the log of Forgets cannot be copied, and will be when it can");
            }
            Ok(()) if !was_sound => tracing::info!(%folder, "the copy of the log of Forgets has caught up"),
            _ => {}
        }
        was_sound = outcome.is_ok();
    }
}

impl Copy {
    fn catch_up(&mut self) -> io::Result<()> {
        let path = forgets::path(&self.folder, &self.original.secret);
        let is_as_left = |&(_, length): &(u64, u64)| fs::metadata(&path).is_ok_and(|file| file.len() == length);
        self.written = Some(match self.written.take().filter(is_as_left) {
            Some((copied, length)) => {
                let new = self.original.since(copied)?;
                if !new.is_empty() {
                    let mut file = fs::OpenOptions::new().append(true).open(&path)?;
                    file.write_all(&new)?;
                    file.sync_data()?;
                }
                (copied + new.len() as u64, length + new.len() as u64)
            }
            // It may have entries that the original lacks, if the data directory was put back from a snapshot.
            None => {
                let original = self.original.since(0)?;
                let mut both = Forgets::with_copy_in(&self.folder, self.original.secret)?;
                both.add(&original);
                (original.len() as u64, both.save(&self.folder)?)
            }
        });
        Ok(())
    }
}
