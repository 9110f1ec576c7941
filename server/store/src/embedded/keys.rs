//! The key file, and sealing records under its keys.
//!
//! The file is the store's id and a count of commits, then fixed slots that are overwritten in place. Each holds a key
//! and its checksum, or zeroes. A sealed record names its slot, and cannot be read once that has been overwritten.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, Read},
    path::Path,
};

use aes_gcm::{AeadInOut, Aes256Gcm, KeyInit, Nonce};

use super::{
    error::damaged,
    files::{self, KEYS, Positioned},
    layout::{StoreId, malformed},
};
use crate::StoreError;

/// A place in the key file.
pub type Slot = u64;

const KEY_BYTES: usize = 32;
const SLOT_BYTES: usize = KEY_BYTES + size_of::<u32>();
const COMMITS_OFFSET: u64 = size_of::<StoreId>() as u64;
const HEADER_BYTES: u64 = COMMITS_OFFSET + size_of::<u64>() as u64;
/// Bounds the buffer of one write.
const SLOTS_PER_WRITE: usize = 4096;

/// A key that is on disk and has sealed nothing. Sealing consumes it, which is why the nonce can be fixed.
pub struct FreshKey {
    slot: Slot,
    key: [u8; KEY_BYTES],
}

impl FreshKey {
    pub fn slot(&self) -> Slot {
        self.slot
    }

    /// Gives the slot's number, the ciphertext and the tag. They open only at `place`, the record's key in sled.
    pub fn seal(self, place: &[u8], mut record: Vec<u8>) -> Result<Vec<u8>, StoreError> {
        Aes256Gcm::new(&self.key.into())
            .encrypt_in_place(&Nonce::default(), place, &mut record)
            .map_err(|_| StoreError::Unavailable("a record is too long to seal".into()))?;
        Ok([&self.slot.to_be_bytes()[..], &record].concat())
    }
}

/// The slot that a sealed record, or its first part, names.
pub fn slot_of(sealed: &[u8]) -> Result<Slot, StoreError> {
    sealed.first_chunk().copied().map(Slot::from_be_bytes).ok_or_else(malformed)
}

pub struct KeyFile(File);

impl KeyFile {
    pub fn create(dir: &Path, id: StoreId) -> io::Result<()> {
        files::write_synced(&dir.join(KEYS), |file| file.write_all(&[&id[..], &0_u64.to_be_bytes()].concat()))
    }

    pub fn open(dir: &Path, id: StoreId) -> Result<Self, StoreError> {
        let file = Self(files::private().open(dir.join(KEYS))?);
        if file.id()? != id {
            return Err(damaged(format!("{KEYS} does not belong with the manifest")));
        }
        Ok(file)
    }

    pub fn id(&self) -> Result<StoreId, StoreError> {
        self.read(0)
    }

    /// A number of commits that the tree is known to have reached.
    pub fn commits(&self) -> Result<u64, StoreError> {
        self.read(COMMITS_OFFSET).map(u64::from_be_bytes)
    }

    /// Notes commits that are already durable. It needs no sync, since an older count is true as well.
    pub fn note_commits(&self, commits: u64) -> io::Result<()> {
        self.0.write_all_at(&commits.to_be_bytes(), COMMITS_OFFSET)
    }

    /// Destroys every slot from `end` on. The file must reach that far.
    pub fn truncate(&self, end: Slot) -> Result<(), StoreError> {
        let slots = self.slots()?;
        if slots < end {
            return Err(cut_short());
        }
        // Truncation alone would leave the keys in the disk's free blocks.
        self.zero(&Vec::from_iter(end..slots))?;
        Ok(self.0.set_len(offset(end))?)
    }

    /// Opens what `FreshKey::seal` gave.
    pub fn unseal(&self, place: &[u8], mut sealed: Vec<u8>) -> Result<Vec<u8>, StoreError> {
        let slot = slot_of(&sealed)?;
        let stored: [u8; SLOT_BYTES] = self.read(offset(slot))?;
        let key = std::array::from_fn(|index| stored[index]);
        if stored[KEY_BYTES..] != checksum(slot, &key) {
            return Err(damaged(format!("the key in slot {slot} fails its checksum")));
        }
        sealed.drain(..size_of::<Slot>());
        Aes256Gcm::new(&key.into())
            .decrypt_in_place(&Nonce::default(), place, &mut sealed)
            .map_err(|_| damaged(format!("the key in slot {slot} does not open its record")))?;
        Ok(sealed)
    }

    /// Overwrites slots with new keys, and syncs. The keys come back in the order of `slots`.
    pub fn rekey(&self, slots: &[Slot]) -> io::Result<Vec<FreshKey>> {
        let mut keys = vec![[0; KEY_BYTES]; slots.len()];
        fill_random(keys.as_flattened_mut())?;
        self.overwrite(slots, |index, stored| {
            stored[..KEY_BYTES].copy_from_slice(&keys[index]);
            stored[KEY_BYTES..].copy_from_slice(&checksum(slots[index], &keys[index]));
        })?;
        Ok(slots.iter().zip(keys).map(|(&slot, key)| FreshKey { slot, key }).collect())
    }

    /// Overwrites slots with zeroes, and syncs.
    pub fn zero(&self, slots: &[Slot]) -> io::Result<()> {
        self.overwrite(slots, |_, _| {})
    }

    /// Writes a key file in `dir` whose slots have the keys of these, in order. A damaged key stays damaged.
    pub fn copy_renumbered(&self, dir: &Path, slots: &[Option<Slot>]) -> Result<(), StoreError> {
        let (header, end): ([u8; HEADER_BYTES as usize], _) = (self.read(0)?, self.slots()?);
        Ok(files::write_synced(&dir.join(KEYS), |file| {
            file.write_all(&header)?;
            for (new, old) in (0..).zip(slots) {
                let mut stored = [0; SLOT_BYTES];
                if let Some(old) = old.filter(|&old| old < end) {
                    self.0.read_exact_at(&mut stored, offset(old))?;
                    let key = std::array::from_fn(|index| stored[index]);
                    let change = checksum(old, &key).into_iter().zip(checksum(new, &key));
                    stored[KEY_BYTES..].iter_mut().zip(change).for_each(|(byte, (old, new))| *byte ^= old ^ new);
                }
                file.write_all(&stored)?;
            }
            Ok(())
        })?)
    }

    /// Writes a copy of the file in `dir`, with zeroes in these slots.
    pub fn copy_without(&self, dir: &Path, slots: HashSet<Slot>) -> Result<(), StoreError> {
        let kept = (0..self.slots()?).map(|slot| (!slots.contains(&slot)).then_some(slot));
        self.copy_renumbered(dir, &Vec::from_iter(kept))
    }

    pub fn slots(&self) -> io::Result<Slot> {
        Ok(self.0.metadata()?.len().saturating_sub(HEADER_BYTES) / SLOT_BYTES as u64)
    }

    /// Writes each run of neighbouring slots at once. `fill` gets an index into `slots`, and that slot's zeroed bytes.
    fn overwrite(&self, slots: &[Slot], fill: impl Fn(usize, &mut [u8; SLOT_BYTES])) -> io::Result<()> {
        if slots.is_empty() {
            return Ok(());
        }
        let mut order: Vec<usize> = (0..slots.len()).collect();
        order.sort_unstable_by_key(|&index| slots[index]);
        for run in order.chunk_by(|&a, &b| slots[a] + 1 == slots[b]).flat_map(|run| run.chunks(SLOTS_PER_WRITE)) {
            let mut bytes = vec![[0; SLOT_BYTES]; run.len()];
            run.iter().zip(&mut bytes).for_each(|(&index, stored)| fill(index, stored));
            self.0.write_all_at(bytes.as_flattened(), offset(slots[run[0]]))?;
        }
        self.0.sync_data()
    }

    fn read<const N: usize>(&self, offset: u64) -> Result<[u8; N], StoreError> {
        let mut bytes = [0; N];
        match self.0.read_exact_at(&mut bytes, offset) {
            Ok(()) => Ok(bytes),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(cut_short()),
            Err(error) => Err(error.into()),
        }
    }
}

/// Overwrites a folder's key file, if it has one. Deleting it would leave its keys where no later Forget can reach.
pub fn destroy(dir: &Path) -> io::Result<()> {
    let Some(mut file) = files::if_present(files::private().open(dir.join(KEYS)))? else { return Ok(()) };
    io::copy(&mut io::repeat(0).take(file.metadata()?.len()), &mut file)?;
    file.sync_data()
}

fn cut_short() -> StoreError {
    damaged(format!("{KEYS} has been cut short"))
}

fn offset(slot: Slot) -> u64 {
    slot.saturating_mul(SLOT_BYTES as u64).saturating_add(HEADER_BYTES)
}

fn checksum(slot: Slot, key: &[u8; KEY_BYTES]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&slot.to_be_bytes());
    hasher.update(key);
    hasher.finalize().to_be_bytes()
}

/// Bytes from the operating system's generator.
pub fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    fill_random(&mut bytes)?;
    Ok(bytes)
}

fn fill_random(bytes: &mut [u8]) -> io::Result<()> {
    getrandom::fill(bytes).map_err(|error| io::Error::other(format!("no random numbers: {error}")))
}
