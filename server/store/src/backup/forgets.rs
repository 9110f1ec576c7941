//! The entries of the log of Forgets: how one is framed, and how those of several copies are put together.

use std::{
    collections::{HashMap, HashSet},
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{Backup, Unfinished, tag};
use crate::{Pseudonym, Secret};

/// Starts each entry, so that the next one can be found after damage.
const MARK: &[u8; 4] = b"\xf0FGT";
pub(super) const CHECKSUM: usize = 16;
/// Stands where a user would, in an entry that holds the number of a restore. They count up from 1.
pub(super) const RESTORE: Pseudonym = Pseudonym(0);

/// The log of the store with this secret, in `folder`.
pub(super) fn path(folder: &Path, secret: &Secret) -> PathBuf {
    folder.join(format!("forgets-{}.log", tag(secret)))
}

/// That log, and the parts of it that daemons on a database have left beside it.
fn paths(folder: &Path, secret: &Secret) -> Vec<PathBuf> {
    let (whole, start) = (path(folder, secret), format!("forgets-{}.", tag(secret)));
    let names = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|it| it.file_name().into_string().ok());
    let parts = names.filter(|name| name.starts_with(&start) && name.ends_with(".log"));
    parts.map(|name| folder.join(name)).chain([whole]).collect()
}

pub(super) fn frame(secret: &Secret, user: Pseudonym, erasure: &[u8]) -> io::Result<Vec<u8>> {
    let length = u32::try_from(erasure.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
    let mut frame = [&MARK[..], &length.to_be_bytes(), &user.0.to_be_bytes(), erasure].concat();
    frame.extend(checksum(secret, &frame));
    Ok(frame)
}

fn checksum(secret: &Secret, bytes: &[u8]) -> [u8; CHECKSUM] {
    blake3::keyed_hash(&secret.0, bytes).as_bytes().as_chunks().0[0]
}

pub(crate) struct Entry<'a> {
    pub frame: &'a [u8],
    pub user: Pseudonym,
    erasure: &'a [u8],
    pub checksum: [u8; CHECKSUM],
}

impl<'a> Entry<'a> {
    fn read(secret: &Secret, bytes: &'a [u8]) -> Option<Self> {
        let (length, rest) = bytes.strip_prefix(MARK)?.split_first_chunk()?;
        let (user, rest) = rest.split_first_chunk()?;
        let (erasure, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        let (stated, end) = (*rest.first_chunk()?, bytes.len() - rest.len());
        let (frame, user) = (&bytes[..end + CHECKSUM], Pseudonym(u128::from_be_bytes(*user)));
        (checksum(secret, &bytes[..end]) == stated).then_some(Self { frame, user, erasure, checksum: stated })
    }
}

/// Where one copy's entries end, and whether it has lost any.
#[derive(Default)]
pub(super) struct Extent {
    pub end: usize,
    /// Something unreadable lies before an entry. After the last one, it is a write that was never acknowledged.
    pub has_gaps: bool,
}

fn scan<'a>(secret: &Secret, bytes: &'a [u8], mut found: impl FnMut(Entry<'a>)) -> Extent {
    let (mut extent, mut at) = (Extent::default(), 0);
    while let Some(skipped) = bytes[at..].iter().position(|&byte| byte == MARK[0]) {
        at += skipped;
        match Entry::read(secret, &bytes[at..]) {
            Some(entry) => {
                extent = Extent { end: at + entry.frame.len(), has_gaps: extent.has_gaps || at > extent.end };
                at = extent.end;
                found(entry);
            }
            None => at += 1,
        }
    }
    extent
}

pub(super) fn extent(secret: &Secret, bytes: &[u8]) -> Extent {
    scan(secret, bytes, drop)
}

pub(super) fn last_restore(secret: &Secret, bytes: &[u8]) -> u64 {
    let mut last = 0;
    scan(secret, bytes, |entry| {
        if let (RESTORE, Ok(number)) = (entry.user, entry.erasure.try_into()) {
            last = last.max(u64::from_be_bytes(number));
        }
    });
    last
}

/// One store's Forgets, from any number of copies of its log, each once.
pub struct Forgets {
    secret: Secret,
    frames: Vec<u8>,
    known: HashSet<[u8; CHECKSUM]>,
    /// The copies that were read whole.
    pub whole: Vec<PathBuf>,
    /// The copies that are damaged or cannot be read, each with the reason.
    pub faulty: Vec<(PathBuf, String)>,
}

impl Forgets {
    /// Those in a folder's main file, if it has one.
    pub(super) fn with_copy_in(folder: &Path, secret: Secret) -> io::Result<Self> {
        let mut forgets = Self::new(secret);
        match fs::read(path(folder, &secret)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            copy => _ = forgets.add(&copy?),
        }
        Ok(forgets)
    }

    fn new(secret: Secret) -> Self {
        Self { secret, frames: Vec::new(), known: HashSet::new(), whole: Vec::new(), faulty: Vec::new() }
    }

    /// Reads the copy within the backup, those in `folders`, and those where the backup says that they were kept.
    /// It ends them with the entry of the restore that they are gathered for.
    pub fn gather(backup: &Backup, folders: impl IntoIterator<Item = PathBuf>) -> Self {
        Self::gather_with(&[], backup, folders)
    }

    /// As `gather`, with the copy that a database has.
    pub fn gather_with(shared: &[u8], backup: &Backup, folders: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut forgets = Self::new(backup.header.secret);
        forgets.add(shared);
        forgets.add(&backup.forgets);
        let folders = folders.into_iter().chain(backup.header.log_folders.iter().map(PathBuf::from));
        let mut paths: Vec<_> =
            folders.flat_map(|it| paths(&it.canonicalize().unwrap_or(it), &forgets.secret)).collect();
        paths.sort();
        paths.dedup();
        for path in paths {
            match fs::read(&path).map(|bytes| forgets.add(&bytes)) {
                Ok(Extent { has_gaps: false, .. }) => forgets.whole.push(path),
                Ok(_) => forgets.faulty.push((path, "some of its entries are damaged".into())),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => forgets.faulty.push((path, error.to_string())),
            }
        }
        // The files in one folder are parts of one copy.
        forgets.whole.retain(|path| forgets.faulty.iter().all(|(faulty, _)| faulty.parent() != path.parent()));
        let number = last_restore(&forgets.secret, &forgets.frames) + 1;
        forgets.add(&frame(&forgets.secret, RESTORE, &number.to_be_bytes()).expect("a number fits in an entry"));
        forgets
    }

    pub(super) fn add(&mut self, copy: &[u8]) -> Extent {
        scan(&self.secret, copy, |entry| {
            if self.known.insert(entry.checksum) {
                self.frames.extend(entry.frame);
            }
        })
    }

    pub(crate) fn entries(&self) -> Vec<Entry<'_>> {
        let mut entries = Vec::new();
        scan(&self.secret, &self.frames, |entry| entries.push(entry));
        entries
    }

    /// What the engine logged of each user, in no order.
    pub fn by_user(&self) -> HashMap<Pseudonym, Vec<&[u8]>> {
        let mut users = HashMap::<_, Vec<_>>::new();
        scan(&self.secret, &self.frames, |entry| users.entry(entry.user).or_default().push(entry.erasure));
        users.remove(&RESTORE);
        users
    }

    /// Makes them the log in `folder`, atomically, and gives its length.
    pub fn save(&self, folder: &Path) -> io::Result<u64> {
        let mut log = Unfinished::new(&path(folder, &self.secret))?;
        log.file.write_all(&self.frames)?;
        log.finish()?;
        Ok(self.frames.len() as u64)
    }
}
