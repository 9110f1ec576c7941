//! An embedding table that stays in the weights file, in the type that it was saved in.
//!
//! The token table is most of a multilingual model, and a user's languages touch little of it. Its rows are read from
//! the page cache as they are needed. Mapping it would save a system call for each token, but Linux maps up to 2 MiB
//! around each row touched, and soon counts the whole table as the process's memory.

use std::fs::File;
use std::io;

use candle_core::DType;
use half::f16;

use super::weights::Place;

/// At least one row of little-endian floats.
pub(super) struct Table {
    file: File,
    offset: usize,
    rows: usize,
    width: usize,
    dtype: DType,
}

impl Table {
    pub fn new(file: File, place: &Place, width: usize) -> Option<Self> {
        let dtype = place.dtype.filter(|dtype| matches!(dtype, DType::F32 | DType::F16 | DType::BF16))?;
        let (offset, &[rows, columns]) = (place.offset?, place.shape.as_slice()) else { return None };
        (rows > 0 && columns == width).then_some(Self { file, offset, rows, width, dtype })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The rows with these indexes, one after another.
    pub fn read(&self, indexes: impl Iterator<Item = usize>) -> io::Result<Vec<f32>> {
        fn widen<const N: usize>(rows: &mut Vec<f32>, bytes: &[u8], read: impl Fn([u8; N]) -> f32) {
            rows.extend(bytes.as_chunks().0.iter().map(|&number| read(number)));
        }
        let mut rows = Vec::with_capacity(indexes.size_hint().0.min(self.rows) * self.width);
        let mut bytes = vec![0; self.width * self.dtype.size_in_bytes()];
        for index in indexes {
            if index >= self.rows {
                return Err(io::Error::other("the weights have too few rows for the tokenizer or for config.json"));
            }
            read_at(&self.file, self.offset + index * bytes.len(), &mut bytes)?;
            match self.dtype {
                DType::BF16 => widen(&mut rows, &bytes, |[low, high]| f32::from_le_bytes([0, 0, low, high])),
                DType::F16 => widen(&mut rows, &bytes, |number| f16::from_le_bytes(number).to_f32()),
                _ => widen(&mut rows, &bytes, f32::from_le_bytes),
            }
        }
        Ok(rows)
    }
}

/// Fills `bytes` from a place in the file. Threads may do so at the same time.
#[cfg(unix)]
pub(super) fn read_at(file: &File, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset as u64)
}

/// Fills `bytes` from a place in the file. Threads may do so at the same time.
#[cfg(windows)]
pub(super) fn read_at(file: &File, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut bytes[done..], (offset + done) as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            read => done += read,
        }
    }
    Ok(())
}
