//! Knows what was sent before, so that sending it again neither repeats it nor undoes a Forget.

use blake3::Hash;
use recalld_core::{id::MessageId, scope::Place};

/// Stored digests depend on this, so it is part of the data format.
pub(crate) fn hash(parts: [&str; 5]) -> Hash {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
    }
    hasher.finalize()
}

/// Of what a caller sent under `id`. `kind` is a message's role.
pub(crate) fn of_sent(place: &Place, id: &MessageId, kind: &str, content: &str) -> Hash {
    let project = place.project.as_ref().map_or("", |id| id.as_str());
    hash([project, place.session.as_ref().map_or("", |id| id.as_str()), id.as_str(), kind, content])
}
