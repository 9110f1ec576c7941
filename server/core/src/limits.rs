//! The limits on requests. `docs/api.md` and the proto state the same figures.

use crate::invalid::Invalid;

/// An upper bound on a size or a count.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    /// The largest value that is accepted.
    pub max: usize,
    unit: &'static str,
    fix: &'static str,
}

impl Limit {
    /// Refuses `field` if `size` is past the limit.
    pub fn check(self, field: &str, size: usize) -> Result<(), Invalid> {
        let Self { max, unit, fix } = self;
        if size > max {
            return Err(Invalid::new(field, format!("{size} {unit} is over the limit of {max}; {fix}")));
        }
        Ok(())
    }
}

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// One request, as protobuf or JSON.
pub const REQUEST: Limit = Limit { max: 32 * MIB, unit: "bytes", fix: "send it in several calls, or use BulkIngest" };
/// The texts, numbers, lists and objects in one request, each of which takes far more memory than bytes on the wire.
pub const VALUES: Limit = Limit { max: 500_000, unit: "values", fix: "send it in several calls" };
/// The text of one message. With its other fields it still fits the 4 MiB that gRPC clients accept by default.
pub const MESSAGE: Limit = Limit { max: 4_000_000, unit: "bytes", fix: "split it into several messages" };
/// The text of one memory.
pub const MEMORY: Limit =
    Limit { max: 16 * KIB, unit: "bytes", fix: "a memory is one statement; send documents as messages" };
/// The text of a query.
pub const QUERY: Limit = Limit { max: MESSAGE.max, unit: "bytes", fix: "send the part that matters" };
/// The messages, memories or ids in one request.
pub const BATCH: Limit = Limit { max: 10_000, unit: "entries", fix: "send them in several calls" };
/// An id or a name that the caller chose.
pub const NAME: Limit = Limit { max: 512, unit: "bytes", fix: "use a shorter one, or a hash of it" };
/// The entries in one item's metadata.
pub const METADATA_ENTRIES: Limit = Limit { max: 64, unit: "entries", fix: "keep only those that you filter on" };
/// The keys and values in one item's metadata, together.
pub const METADATA: Limit = Limit { max: 16 * KIB, unit: "bytes", fix: "put long text in the content" };
/// The hits of one recall.
pub const HITS: Limit = Limit { max: 200, unit: "hits", fix: "use List or ListMessages to read everything" };
/// The entries on one page of a listing.
pub const PAGE: Limit = Limit { max: 1000, unit: "entries", fix: "follow next_page_token for more" };
