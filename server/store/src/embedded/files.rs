//! The data directory's file names, and all that differs between operating systems.

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    io::{self, BufWriter, Write},
    path::Path,
};

pub const LOCK: &str = "lock";
pub const MANIFEST: &str = "manifest.json";
/// The manifest's name while the store is being created. It marks the other files as safe to discard.
pub const CREATING: &str = "manifest.creating";
pub const KEYS: &str = "keys";
pub const SLED: &str = "sled";
pub const JOURNAL: &str = "journal";
pub const JOURNAL_DRAFT: &str = "journal.draft";
pub const BALLAST: &str = "ballast";
/// The folder of a copy of `SLED` and `KEYS` that is being made, and its name once it is whole.
pub const REBUILDING: &str = "rebuilding";
pub const REBUILT: &str = "rebuilt";
/// Within that folder, what the copy lacks because it could not be read. It ends up under a name with `DAMAGED`.
pub const ASIDE: &str = "aside";
pub const DAMAGED: &str = "damaged-";

/// Creates a folder and its parents, for their owner alone. On Windows they inherit their parent's access.
///
/// An empty folder that is there already is made private too. One that holds anything is left as it is, since it may
/// have other uses, and each file of recalld's is private in itself.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)?;
    #[cfg(unix)]
    if fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none()) {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        // A sticky folder, such as /tmp, is everyone's. A mounted volume may be another user's, and then this fails.
        if fs::metadata(path)?.mode() & 0o1000 == 0 {
            drop(fs::set_permissions(path, fs::Permissions::from_mode(0o700)));
        }
    }
    Ok(())
}

/// Options to read and write a file that, if created, is for its owner alone.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true);
    options
}

/// Writes a whole file, and syncs its content.
pub fn write_synced(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut file = BufWriter::new(private().create(true).truncate(true).open(path)?);
    fill(&mut file)?;
    file.into_inner()?.sync_all()
}

/// Makes a folder's names durable. Windows has no call for that, and NTFS journals them.
pub fn sync_dir(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}

/// Turns "no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Gives a synced file its final name within `dir`, atomically and durably.
pub fn publish(dir: &Path, draft: &str, name: &str) -> io::Result<()> {
    fs::rename(dir.join(draft), dir.join(name))?;
    sync_dir(dir)
}

#[cfg(unix)]
pub use std::os::unix::fs::FileExt as Positioned;

/// Reads and writes that name their offset, so that threads can share a file.
#[cfg(windows)]
pub trait Positioned: std::os::windows::fs::FileExt {
    fn read_exact_at(&self, mut bytes: &mut [u8], mut offset: u64) -> io::Result<()> {
        while !bytes.is_empty() {
            let read = self.seek_read(bytes, offset)?;
            if read == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            bytes = &mut bytes[read..];
            offset += read as u64;
        }
        Ok(())
    }

    fn write_all_at(&self, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
        while !bytes.is_empty() {
            let written = self.seek_write(bytes, offset)?;
            if written == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            bytes = &bytes[written..];
            offset += written as u64;
        }
        Ok(())
    }
}

#[cfg(windows)]
impl Positioned for File {}
