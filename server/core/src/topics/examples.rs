//! The built-in, model-labelled examples that [`TopicHead`](super::TopicHead) is fitted from.
//!
//! `data/topics` has one file for each kind and language. A line is `topics<TAB>text`, where the topics are names
//! joined by commas, or `-` for none.

use super::NAMES;

/// What sort of text an example is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Something said and stored, labelled with the tasks that it bears on.
    Statement,
    /// Asks for a recommendation, a plan or a piece of work.
    Request,
    /// Asks for a fact or an event from someone's life, work or past chats.
    Lookup,
    /// General knowledge or a textbook exercise, on which no memory bears.
    General,
    /// A bare word or phrase of a topic. These widen the vocabulary of statements and queries alike.
    Term,
}

/// One labelled text.
pub(super) struct Example {
    pub kind: Kind,
    /// Positions in [`NAMES`].
    pub topics: Vec<usize>,
    pub text: &'static str,
}

const FILES: [(Kind, &str); 10] = [
    (Kind::Statement, include_str!("../../data/topics/statements.en.tsv")),
    (Kind::Statement, include_str!("../../data/topics/statements.zh.tsv")),
    (Kind::Request, include_str!("../../data/topics/requests.en.tsv")),
    (Kind::Request, include_str!("../../data/topics/requests.zh.tsv")),
    (Kind::Lookup, include_str!("../../data/topics/lookups.en.tsv")),
    (Kind::Lookup, include_str!("../../data/topics/lookups.zh.tsv")),
    (Kind::General, include_str!("../../data/topics/general.en.tsv")),
    (Kind::General, include_str!("../../data/topics/general.zh.tsv")),
    (Kind::Term, include_str!("../../data/topics/terms.en.tsv")),
    (Kind::Term, include_str!("../../data/topics/terms.zh.tsv")),
];

/// Every example of the given kinds, in a fixed order.
pub(super) fn of(kinds: &[Kind]) -> impl Iterator<Item = Example> {
    FILES.into_iter().filter(|(kind, _)| kinds.contains(kind)).flat_map(|(kind, file)| {
        file.lines().filter_map(|line| line.split_once('\t')).map(move |(labels, text)| {
            let topics = labels.split(',').filter_map(|label| NAMES.iter().position(|&name| name == label)).collect();
            Example { kind, topics, text }
        })
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_line_has_known_topics_and_a_text_of_its_own() {
        let mut seen = HashSet::new();
        for line in FILES.iter().flat_map(|(_, file)| file.lines()) {
            let (labels, text) = line.split_once('\t').expect(line);
            assert!(labels == "-" || labels.split(',').all(|label| NAMES.contains(&label)), "unknown topic: {line}");
            assert!(!text.is_empty() && !text.contains('\t') && seen.insert(text), "bad or repeated text: {line}");
        }
    }

    #[test]
    fn every_topic_has_statements_and_requests_in_both_languages() {
        for (topic, name) in NAMES.iter().enumerate() {
            for kind in [Kind::Statement, Kind::Request] {
                let (chinese, english): (Vec<_>, Vec<_>) = of(&[kind])
                    .filter(|example| example.topics.contains(&topic))
                    .partition(|example| example.text.chars().any(|c| ('一'..='鿿').contains(&c)));
                assert!(chinese.len().min(english.len()) >= 6, "too few of {kind:?} for {name}");
            }
        }
    }
}
