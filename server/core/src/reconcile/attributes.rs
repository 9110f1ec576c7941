//! The attributes that statements give, such as where someone lives, and how many values each holds.

use std::sync::LazyLock;

use crate::text::list_entries;

/// The lines of `data/reconcile/attributes.txt`, where each is explained.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Arity {
    One,
    Many,
    OnePerThing,
    Loose,
    Passing,
}

impl Arity {
    pub const ALL: [Self; 5] = [Self::One, Self::Many, Self::OnePerThing, Self::Loose, Self::Passing];
}

/// Every attribute, in the order of the tagger's classes, and so grouped by arity.
pub(super) static ATTRIBUTES: LazyLock<Vec<(&str, Arity)>> = LazyLock::new(|| {
    let lines = list_entries(include_str!("../../data/reconcile/attributes.txt")).zip(Arity::ALL);
    lines.flat_map(|(line, arity)| line.split_whitespace().map(move |name| (name, arity))).collect()
});
