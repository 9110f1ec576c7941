//! Keys and tokens in their issuers' formats, from `data/credential-formats.txt`.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Finding,
    patterns::{compile, matches},
};
use crate::text::list_entries;

/// The formats' names, and one pattern with a group for each.
static FORMATS: LazyLock<(Vec<&str>, Regex)> = LazyLock::new(|| {
    let (names, patterns): (Vec<_>, Vec<_>) = list_entries(include_str!("../../data/credential-formats.txt"))
        .map(|line| line.split_once(": ").expect("a format has a name"))
        .unzip();
    // With ASCII classes, a Chinese character counts as a word's edge.
    (names, compile(&format!("(?-u:({}))", patterns.join(")|("))))
});

pub(super) fn find(text: &str) -> impl Iterator<Item = Finding> {
    let (names, pattern) = &*FORMATS;
    matches(pattern, text).filter_map(|groups| {
        names.iter().zip(groups.iter().skip(1)).find_map(|(name, group)| Some(Finding { span: group?.range(), name }))
    })
}
