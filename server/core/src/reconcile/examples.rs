//! The built-in, model-labelled examples, and the labelled pairs that follow from them.
//!
//! A line of `data/reconcile/examples.*.tsv` is a *family*: an attribute, a first statement, and later statements
//! marked by how they stand to the first.

use super::{attributes::ATTRIBUTES, network::Verdict};
use crate::text::list_entries;

const FILES: [&str; 3] = [
    include_str!("../../data/reconcile/examples.en.tsv"),
    include_str!("../../data/reconcile/examples.zh.tsv"),
    include_str!("../../data/reconcile/examples.mixed.tsv"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    First,
    Duplicate,
    /// Says what the first does, and more.
    Fuller,
    Replaces,
    Coexists,
}

#[derive(Debug, Clone)]
pub(super) struct Example {
    pub text: &'static str,
    pub mark: Mark,
    pub family: usize,
    /// The attribute of the family's first statement, which all but those that coexist with it share.
    pub attribute: Option<usize>,
}

/// All examples, family by family.
pub(super) fn examples() -> Vec<Example> {
    let mut examples = Vec::new();
    for (family, line) in FILES.into_iter().flat_map(list_entries).enumerate() {
        let mut fields = line.split('\t');
        let name = fields.next().filter(|&name| name != "-");
        let position = |name| ATTRIBUTES.iter().position(|&(known, _)| known == name);
        let attribute = name.map(|name| position(name).expect("a built-in example has a listed attribute"));
        examples.extend(fields.enumerate().map(|(column, field)| {
            let (mark, text) = match field.split_once(' ') {
                _ if column == 0 => (Mark::First, field),
                Some(("D", text)) => (Mark::Duplicate, text),
                Some(("F", text)) => (Mark::Fuller, text),
                Some(("R", text)) => (Mark::Replaces, text),
                Some(("C", text)) => (Mark::Coexists, text),
                _ => unreachable!("a built-in example has a known mark"),
            };
            Example { text, mark, family, attribute }
        }));
    }
    examples
}

/// How two members of one family stand, if that follows from their marks, and how far to trust it.
pub(super) fn implied(earlier: Mark, later: Mark) -> Option<(Verdict, f32)> {
    use Mark::*;
    Some(match (earlier, later) {
        (First, Duplicate | Fuller) => (Verdict::Same, 1.0),
        (Duplicate | Fuller, First) | (Duplicate, Duplicate) => (Verdict::Same, 0.5),
        (First, Replaces) => (Verdict::Replaces, 1.0),
        (Duplicate | Fuller, Replaces) => (Verdict::Replaces, 0.6),
        (Replaces, First) => (Verdict::Replaces, 0.3),
        (First, Coexists) => (Verdict::Coexists, 1.0),
        (Duplicate, Coexists) | (Coexists, First) => (Verdict::Coexists, 0.5),
        (Coexists, Replaces | Coexists) => (Verdict::Coexists, 0.25),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_parses_and_every_attribute_has_examples() {
        let examples = examples();
        for (index, (name, _)) in ATTRIBUTES.iter().enumerate() {
            assert!(examples.iter().any(|example| example.attribute == Some(index)), "{name}");
        }
    }
}
