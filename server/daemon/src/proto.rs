//! The types, server and client of the package `recalld.v1`, generated from `proto/`.

use heck::{ToLowerCamelCase, ToSnakeCase};
use serde::{Deserialize, Serialize};

#[allow(missing_docs, clippy::all, reason = "generated")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/recalld.v1.rs"));
    include!(concat!(env!("OUT_DIR"), "/recalld.v1.serde.rs"));
}

pub use generated::*;

/// The compiled schema, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// `google.protobuf.FieldMask`. Its JSON form is one string of comma-separated paths, which pbjson's type lacks.
#[derive(Clone, PartialEq, Eq, Hash, prost::Message, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct FieldMask {
    /// Field names, in snake_case.
    #[prost(string, repeated, tag = "1")]
    pub paths: Vec<String>,
}

impl From<String> for FieldMask {
    fn from(text: String) -> Self {
        Self {
            paths: text
                .split(',')
                .map(str::trim)
                .filter(|path| !path.is_empty())
                .map(ToSnakeCase::to_snake_case)
                .collect(),
        }
    }
}

impl From<FieldMask> for String {
    fn from(mask: FieldMask) -> Self {
        mask.paths.iter().map(|path| path.to_lower_camel_case()).collect::<Vec<_>>().join(",")
    }
}
