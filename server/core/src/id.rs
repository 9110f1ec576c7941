//! Identifiers. Each is valid once built, so every door shares one validation.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{invalid::Invalid, limits};

macro_rules! opaque_id {
    ($(#[$doc:meta])* $name:ident, $field:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            /// Takes any text that is not blank. No character has a special meaning.
            pub fn new(text: &str) -> Result<Self, Invalid> {
                limits::NAME.check($field, text.len())?;
                if text.trim().is_empty() {
                    return Err(Invalid::new($field, "is blank; give any text that identifies it"));
                }
                Ok(Self(text.into()))
            }

            /// As `new`, for a field that may be left empty.
            pub fn optional(text: &str) -> Result<Option<Self>, Invalid> {
                (!text.is_empty()).then(|| Self::new(text)).transpose()
            }

            /// The text that the caller gave.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

opaque_id!(
    /// A customer of the daemon. It never comes from a request's body.
    TenantId,
    "tenant"
);
opaque_id!(
    /// The person who is remembered, within a tenant.
    UserId,
    "user_id"
);
opaque_id!(
    /// A part of a user's life whose items stay apart from their other projects'.
    ProjectId,
    "project"
);
opaque_id!(
    /// One conversation, within a project.
    SessionId,
    "session_id"
);
opaque_id!(
    /// The caller's id of a message, unique within its session.
    MessageId,
    "id"
);

impl MessageId {
    /// The id of the tool results that this message carried beside its own words.
    pub fn of_tool_results(&self) -> Self {
        Self(format!("{self}#tool").into())
    }
}

impl Default for TenantId {
    /// The tenant of a daemon that has no API keys.
    fn default() -> Self {
        Self("default".into())
    }
}

/// Whose data it is: the unit of isolation, caching and atomic writes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Owner {
    /// The customer.
    pub tenant: TenantId,
    /// Their user.
    pub user: UserId,
}

/// The daemon's id of a memory or a message: ten random characters, short enough for a model to cite.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ItemId(u64);

impl ItemId {
    /// Crockford's base 32, which has no look-alike letters.
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    const LENGTH: usize = 10;

    /// Makes an id from random bits.
    pub fn from_bits(bits: u64) -> Self {
        Self(bits & ((1 << (5 * Self::LENGTH)) - 1))
    }

    /// Reads an id as `Display` wrote it.
    pub fn parse(text: &str) -> Option<Self> {
        let digit = |byte: u8| Self::ALPHABET.iter().position(|&letter| letter == byte.to_ascii_lowercase());
        (text.len() == Self::LENGTH)
            .then(|| text.bytes().try_fold(0, |bits, byte| Some(bits << 5 | digit(byte)? as u64)))?
            .map(Self)
    }
}

impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (0..Self::LENGTH).rev().try_for_each(|place| {
            fmt::Write::write_char(f, Self::ALPHABET[(self.0 >> (5 * place)) as usize & 31].into())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_id_reads_back_as_it_was_written() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let id = ItemId::from_bits(random.u64(..));
            assert_eq!(ItemId::parse(&id.to_string()), Some(id));
        }
        assert_eq!(ItemId::parse("not-an-id!"), None);
        assert_eq!(ItemId::parse(""), None);
    }

    #[test]
    fn a_blank_or_huge_id_is_refused_by_field() {
        assert_eq!(UserId::new(" ").unwrap_err().field, "user_id");
        assert!(ProjectId::new(&"x".repeat(513)).unwrap_err().problem.contains("512"));
        assert_eq!(SessionId::optional(""), Ok(None));
    }
}
