//! Opens a sled whose last segment is damaged, which sled itself refuses to do.
//!
//! sled reads that segment again as it opens, though its snapshot covers it. On damage it overwrites all that follows,
//! and then gives up. If it does not find the segment it goes by the snapshot, and only the damaged page is lost.

use std::{fs, fs::File, io, path::Path};

use super::files::Positioned;

const SEGMENT_BYTES: u64 = 512 << 10;
/// A checksum, the segment's position in the log, and a position that was durable.
const HEADER_BYTES: usize = 20;

/// The segment in which sled's snapshot ends.
pub enum Tail {
    /// There is none, or the log has gone on into later segments.
    Passed,
    /// Its header is damaged, so sled would not find what it went on to write there.
    Headless,
    /// Its place in the file, and its content before sled has touched it.
    Kept(u64, Vec<u8>),
}

impl Tail {
    pub fn read(sled: &Path, log: &File) -> io::Result<Self> {
        let names = fs::read_dir(sled)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
        let ends = names.iter().filter_map(|name| u64::from_str_radix(name.to_str()?.strip_prefix("snap.")?, 16).ok());
        let Some(end) = ends.max().filter(|end| end % SEGMENT_BYTES != 0) else { return Ok(Self::Passed) };
        let (start, length, mut newest) = (end - end % SEGMENT_BYTES, log.metadata()?.len(), None);
        for offset in (0..length.saturating_sub(HEADER_BYTES as u64)).step_by(SEGMENT_BYTES as usize) {
            let mut header = [0; HEADER_BYTES];
            log.read_exact_at(&mut header, offset)?;
            newest = newest.max(position(&header).map(|position| (position, offset)));
        }
        match newest {
            Some((position, _)) if position > start => Ok(Self::Passed),
            Some((position, offset)) if position == start => {
                let mut content = vec![0; SEGMENT_BYTES.min(length - offset) as usize];
                log.read_exact_at(&mut content, offset)?;
                Ok(Self::Kept(offset, content))
            }
            _ => Ok(Self::Headless),
        }
    }

    /// Runs `open`, and says whether the result is a salvage, which may be read but must not be written to.
    pub fn open(self, log: &File, open: impl Fn() -> sled::Result<sled::Db>) -> sled::Result<(sled::Db, bool)> {
        match (open(), self) {
            (Err(sled::Error::Corruption { .. }), Self::Kept(offset, content)) => {
                log.write_all_at(&content, offset)?;
                log.write_all_at(&[0; HEADER_BYTES], offset)?;
                let salvaged = open();
                log.write_all_at(&content[..HEADER_BYTES], offset)?;
                log.sync_data()?;
                Ok((salvaged?, true))
            }
            (opened, tail) => Ok((opened?, matches!(tail, Self::Headless))),
        }
    }
}

/// sled stores both numbers with their bits flipped, so that zeroes are no header.
fn position(header: &[u8; HEADER_BYTES]) -> Option<u64> {
    let (checksum, rest) = header.split_first_chunk()?;
    let position = u64::from_le_bytes(*rest.first_chunk()?) ^ (u64::MAX >> 1);
    (!u32::from_le_bytes(*checksum) == crc32fast::hash(rest)).then_some(position)
}
