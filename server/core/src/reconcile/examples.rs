//! The built-in, model-labelled examples, and the labelled pairs that follow from them.
//!
//! A line of `data/reconcile/examples.*.tsv` is a *family*: an attribute, a first statement, and later statements
//! marked by how they stand to the first.

use super::{
    attributes::{ATTRIBUTES, Arity},
    network::Verdict,
};
use crate::text::{list_entries, mostly_chinese};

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
    pub chinese: bool,
    pub mark: Mark,
    pub family: usize,
    /// The attribute of the family's first statement.
    pub attribute: Option<usize>,
}

impl Example {
    /// Whether its family's attribute is its own. What coexists with talk is more talk.
    pub fn gives_attribute(&self) -> bool {
        self.mark != Mark::Coexists || self.arity() == Some(Arity::Passing)
    }

    pub fn arity(&self) -> Option<Arity> {
        self.attribute.map(|attribute| ATTRIBUTES[attribute].1)
    }
}

/// Two examples, by index.
pub(super) struct Pair {
    pub earlier: usize,
    pub later: usize,
    pub verdict: Verdict,
    /// How far to trust the verdict.
    pub weight: f32,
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
            Example { text, chinese: mostly_chinese(text), mark, family, attribute }
        }));
    }
    examples
}

pub(super) fn pairs_within_families(examples: &[Example]) -> Vec<Pair> {
    let all: Vec<(usize, &Example)> = examples.iter().enumerate().collect();
    let families = all.chunk_by(|a, b| a.1.family == b.1.family);
    let pairs = families.flat_map(|family| family.iter().flat_map(move |a| family.iter().map(move |b| (a, b))));
    pairs
        .filter_map(|(&(earlier, a), &(later, b))| {
            let (verdict, weight) = implied(a.mark, b.mark).filter(|_| earlier != later)?;
            Some(Pair { earlier, later, verdict, weight })
        })
        .collect()
}

/// How two members of one family stand, if that follows from their marks, and how far to trust it.
pub(super) fn implied(earlier: Mark, later: Mark) -> Option<(Verdict, f32)> {
    use Mark::*;
    Some(match (earlier, later) {
        (First, Duplicate | Fuller) => (Verdict::Same, 1.0),
        (Duplicate | Fuller, First) | (Duplicate, Duplicate) => (Verdict::Same, 0.5),
        (First, Replaces) => (Verdict::Replaces, 1.0),
        (Duplicate | Fuller, Replaces) => (Verdict::Replaces, 0.6),
        (Replaces, First | Duplicate) => (Verdict::Replaces, 0.3),
        (First, Coexists) => (Verdict::Coexists, 1.0),
        (Duplicate, Coexists) | (Coexists, First | Duplicate) => (Verdict::Coexists, 0.5),
        (Coexists, Replaces | Coexists) => (Verdict::Coexists, 0.12),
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
