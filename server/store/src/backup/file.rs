//! The backup file: a header, each user's records, the log of Forgets, and a checksum of it all.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter, Read, Seek, Write},
    path::Path,
};

use recalld_core::{
    id::{Owner, TenantId, UserId},
    model::ModelIdentity,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    BackupError::{self, Damaged},
    forgets,
};
use crate::{Holder, Pseudonym, Secret, Snapshot, Usage};

const MAGIC: &[u8; 15] = b"recalld backup\n";
const FORMAT: u32 = 1;
const BUFFER: usize = 256 << 10;
/// Far above any record, so that a damaged length cannot ask for much memory.
const LONGEST_FRAME: u32 = 1 << 30;

const HEADER: u8 = b'H';
const USER: u8 = b'U';
const RECORD: u8 = b'R';
const FORGETS: u8 = b'F';
const END: u8 = b'E';

/// What a restore must know before it reads a user.
#[derive(Clone, Serialize, Deserialize)]
pub struct Header {
    /// When the backup was begun, in RFC 3339.
    pub created_at: String,
    /// The model whose vectors the records hold.
    pub model: ModelIdentity,
    /// The store's secret.
    pub secret: Secret,
    /// The folders in which the daemon kept its log of Forgets.
    pub log_folders: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct User {
    pseudonym: [u8; 16],
    owner: Option<(TenantId, UserId)>,
    missing: u64,
}

/// How much a backup holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    /// The users who are listed.
    pub users: u64,
    /// The records of all users.
    pub records: u64,
    /// The records that it lacks, because they were damaged in the store.
    pub missing: u64,
}

/// Writes a backup, a user at a time.
pub struct Writer<W: Write> {
    out: BufWriter<W>,
    checksum: blake3::Hasher,
}

impl<W: Write> Writer<W> {
    /// Writes the start of the file.
    pub fn new(out: W, header: &Header) -> io::Result<Self> {
        let mut writer = Self { out: BufWriter::with_capacity(BUFFER, out), checksum: blake3::Hasher::new() };
        writer.put(&[MAGIC, &FORMAT.to_be_bytes()])?;
        writer.frame(HEADER, &[&serde_json::to_vec(header)?])?;
        Ok(writer)
    }

    /// Adds all of one user.
    pub fn user(&mut self, holder: Holder, snapshot @ Snapshot { records, usage, .. }: &Snapshot) -> io::Result<()> {
        let owner = holder.owner.map(|owner| (owner.tenant, owner.user));
        let user = User { pseudonym: holder.pseudonym.0.to_be_bytes(), owner, missing: snapshot.missing() };
        self.frame(USER, &[&serde_json::to_vec(&user)?])?;
        records.iter().try_for_each(|(key, bytes)| {
            let used = usage.binary_search_by_key(key, |(key, _)| *key).map(|at| usage[at].1).unwrap_or_default();
            self.frame(RECORD, &[&key.to_be_bytes(), &used.count.to_be_bytes(), &used.last_second.to_be_bytes(), bytes])
        })
    }

    /// Ends the file with the bytes of the log of Forgets, and the checksum.
    pub fn finish(mut self, forgets: &[u8]) -> io::Result<()> {
        forgets.chunks(BUFFER).try_for_each(|chunk| self.frame(FORGETS, &[chunk]))?;
        self.frame(END, &[])?;
        self.out.write_all(self.checksum.finalize().as_bytes())?;
        self.out.flush()
    }

    fn frame(&mut self, kind: u8, parts: &[&[u8]]) -> io::Result<()> {
        let length = u32::try_from(parts.iter().map(|part| part.len()).sum::<usize>()).ok();
        let length = length.filter(|&length| length <= LONGEST_FRAME).ok_or(io::ErrorKind::FileTooLarge)?;
        self.put(&[&[kind], &length.to_be_bytes()])?;
        self.put(parts)
    }

    fn put(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        parts.iter().try_for_each(|part| {
            self.checksum.update(part);
            self.out.write_all(part)
        })
    }
}

/// A backup file that has been read through, and found whole.
pub struct Backup {
    /// Its header.
    pub header: Header,
    /// How much it holds.
    pub tally: Tally,
    /// The log of Forgets, as it was when the backup ended.
    pub(super) forgets: Vec<u8>,
    file: File,
}

impl Backup {
    /// Whether the file at `path` begins as a backup does.
    pub fn is_one(path: &Path) -> bool {
        let mut start = [0; MAGIC.len()];
        File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *MAGIC
    }

    /// Reads the whole file, and checks its checksum and its structure.
    pub fn verify(path: &Path) -> Result<Self, BackupError> {
        let file = File::open(path)?;
        let (mut frames, header) = Frames::start(&file)?;
        let (mut tally, mut forgets) = (Tally::default(), Vec::new());
        while let Some((holder, snapshot)) = frames.user()? {
            tally.users += u64::from(holder.owner.is_some());
            tally.records += snapshot.records.len() as u64;
            tally.missing = tally.missing.saturating_add(snapshot.lost);
        }
        frames.finish(&mut forgets)?;
        Ok(Self { header, tally, forgets, file })
    }

    /// The number of the store's last restore before this backup ended.
    pub fn last_restore(&self) -> u64 {
        forgets::last_restore(&self.header.secret, &self.forgets)
    }

    /// Reads it again, a user at a time. The last item is an error if the file has changed since it was verified.
    pub fn users(
        &mut self,
    ) -> Result<impl Iterator<Item = Result<(Holder, Snapshot), BackupError>> + Send, BackupError> {
        let mut unread = Some(Frames::start(&self.file)?.0);
        Ok(std::iter::from_fn(move || {
            let mut frames = unread.take()?;
            match frames.user() {
                Ok(None) => frames.finish(&mut io::sink()).err().map(Err),
                user => {
                    unread = user.is_ok().then_some(frames);
                    user.transpose()
                }
            }
        }))
    }
}

struct Frames<'a> {
    file: BufReader<&'a File>,
    checksum: blake3::Hasher,
    /// The kind of the frame that has been read and not yet used.
    kind: u8,
    body: Vec<u8>,
}

impl<'a> Frames<'a> {
    fn start(mut file: &'a File) -> Result<(Self, Header), BackupError> {
        file.rewind()?;
        let file = BufReader::with_capacity(BUFFER, file);
        let mut frames = Self { file, checksum: blake3::Hasher::new(), kind: 0, body: Vec::new() };
        match frames.array() {
            Ok(magic) if magic == *MAGIC => {}
            Ok(_) | Err(Damaged(_)) => return Err(BackupError::NotABackup),
            Err(error) => return Err(error),
        }
        if let format @ 2.. = u32::from_be_bytes(frames.array()?) {
            return Err(BackupError::NewerFormat(format));
        }
        frames.advance()?;
        let header = frames.json()?;
        Ok((frames, header))
    }

    fn user(&mut self) -> Result<Option<(Holder, Snapshot)>, BackupError> {
        if self.kind != USER {
            return Ok(None);
        }
        let User { pseudonym, owner, missing } = self.json()?;
        let mut snapshot = Snapshot { lost: missing, ..Snapshot::default() };
        while self.kind == RECORD {
            let mut body = &self.body[..];
            let (key, count, last_second) = (read(&mut body)?, read(&mut body)?, read(&mut body)?);
            let (key, count) = (u64::from_be_bytes(key), u32::from_be_bytes(count));
            snapshot.records.push((key, body.to_vec()));
            snapshot
                .usage
                .extend((count > 0).then(|| (key, Usage { count, last_second: i64::from_be_bytes(last_second) })));
            self.advance()?;
        }
        let owner = owner.map(|(tenant, user)| Owner { tenant, user });
        Ok(Some((Holder { pseudonym: Pseudonym(u128::from_be_bytes(pseudonym)), owner }, snapshot)))
    }

    /// Reads all that follows the users.
    fn finish(mut self, forgets: &mut impl Write) -> Result<(), BackupError> {
        while self.kind == FORGETS {
            forgets.write_all(&self.body)?;
            self.advance()?;
        }
        if self.kind != END || self.checksum.finalize() != read::<32>(&mut self.file)? {
            return Err(Damaged("it does not match its checksum"));
        }
        if self.file.read(&mut [0])? > 0 { Err(Damaged("it goes on past its end")) } else { Ok(()) }
    }

    fn json<T: DeserializeOwned>(&mut self) -> Result<T, BackupError> {
        // The parser's own message may quote an id.
        let value = serde_json::from_slice(&self.body).map_err(|_| Damaged("a heading in it cannot be read"))?;
        self.advance()?;
        Ok(value)
    }

    fn advance(&mut self) -> Result<(), BackupError> {
        [self.kind] = self.array()?;
        let length = u32::from_be_bytes(self.array()?);
        self.body.clear();
        if length > LONGEST_FRAME
            || self.file.by_ref().take(length.into()).read_to_end(&mut self.body)? < length as usize
        {
            return Err(CUT_SHORT);
        }
        self.checksum.update(&self.body);
        Ok(())
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], BackupError> {
        read(&mut self.file).inspect(|bytes| _ = self.checksum.update(bytes))
    }
}

const CUT_SHORT: BackupError = Damaged("it is cut short, or a length in it is wrong");

fn read<const N: usize>(from: &mut impl Read) -> Result<[u8; N], BackupError> {
    let mut bytes = [0; N];
    match from.read_exact(&mut bytes) {
        Ok(()) => Ok(bytes),
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(CUT_SHORT),
        Err(error) => Err(error.into()),
    }
}
