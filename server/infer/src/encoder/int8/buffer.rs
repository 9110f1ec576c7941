//! Reusable memory that starts on a cache line. A vector load that straddles two lines costs double.

const CACHE_LINE: usize = 64;

#[derive(Default)]
pub(super) struct Buffer<T> {
    storage: Vec<T>,
    start: usize,
}

impl<T: Copy + Default> Buffer<T> {
    /// The first `length` items, as they were left. If there are fewer, all are replaced with zeros.
    pub fn first(&mut self, length: usize) -> &mut [T] {
        if self.all().len() < length {
            self.storage = vec![T::default(); length + CACHE_LINE];
            self.start = self.storage.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>();
        }
        &mut self.storage[self.start..][..length]
    }

    /// At least as many items as were ever asked for.
    pub fn all(&self) -> &[T] {
        &self.storage[self.start..]
    }
}
