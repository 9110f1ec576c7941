use std::collections::HashMap;
use std::sync::LazyLock;

use super::examples::{self, Kind};
use super::*;
use crate::head::{add_scaled, dot};
use crate::model::{Embedder, ModelError, ModelIdentity, Side};

const KINDS: [Kind; 5] = [Kind::Statement, Kind::Request, Kind::Lookup, Kind::General, Kind::Term];
const DIMENSIONS: usize = COUNT + KINDS.len();

/// A model with an axis for each topic and kind. It negates queries, so that embedding on the wrong side shows.
struct Axes(ModelIdentity);

impl Axes {
    fn new() -> Self {
        Self(ModelIdentity { name: "axes".into(), fingerprint: "axes".into(), dimensions: DIMENSIONS })
    }

    fn vector(side: Side, kind: Kind, topics: &[usize]) -> Vec<f32> {
        let marks: Vec<f32> = (0..COUNT)
            .map(|topic| f32::from(topics.contains(&topic)))
            .chain(KINDS.map(|other| f32::from(other == kind)))
            .collect();
        let sign = if side == Side::Query { -1.0 } else { 1.0 };
        let mut vector = vec![0.0; DIMENSIONS];
        add_scaled(&mut vector, &marks, sign / dot(&marks, &marks).sqrt());
        vector
    }
}

impl Embedder for Axes {
    fn identity(&self) -> &ModelIdentity {
        &self.0
    }

    fn embed(&self, side: Side, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let known: HashMap<_, _> = examples::of(&KINDS).map(|example| (example.text, example)).collect();
        Ok(texts.iter().map(|text| Self::vector(side, known[text].kind, &known[text].topics)).collect())
    }
}

static HEAD: LazyLock<TopicHead> = LazyLock::new(|| TopicHead::fit(&Axes::new()).unwrap());

fn positions(names: &[&str]) -> Vec<usize> {
    (0..COUNT).filter(|&topic| names.contains(&NAMES[topic])).collect()
}

fn query(kind: Kind, names: &[&str]) -> Vec<f32> {
    Axes::vector(Side::Query, kind, &positions(names))
}

fn statement(names: &[&str]) -> Topics {
    HEAD.of_statement(&Axes::vector(Side::Passage, Kind::Statement, &positions(names)))
}

#[test]
fn a_statement_meets_a_request_on_each_topic_that_it_bears_on_and_no_other() {
    let wheelchair = statement(&["travel", "outings", "housing"]);
    let overlap = |name| HEAD.of_request(&query(Kind::Request, &[name])).overlap(&wheelchair);
    for name in ["travel", "outings", "housing"] {
        assert!(overlap(name) > 0.5, "{name}");
    }
    for name in ["music", "code", "garden"] {
        assert!(overlap(name) < 0.1, "{name}");
    }
}

#[test]
fn general_knowledge_is_not_personal_and_has_no_topics() {
    let general = query(Kind::General, &[]);
    assert!(HEAD.is_personal(&general) < 0.0);
    assert!(HEAD.of_request(&general).overlap(&Topics::new([1.0; COUNT].into_iter())) < 0.05);
}

#[test]
fn requests_and_lookups_are_both_personal_but_only_requests_want_advice() {
    let (request, lookup) = (query(Kind::Request, &["food"]), query(Kind::Lookup, &["food"]));
    assert!(HEAD.is_personal(&request) > 0.0 && HEAD.is_personal(&lookup) > 0.0);
    assert!(HEAD.wants_advice(&request) > 0.0 && HEAD.wants_advice(&lookup) < 0.0);
}

#[test]
fn a_saved_head_equals_one_fitted_afresh() {
    let saved: TopicHead = serde_json::from_str(&serde_json::to_string(&*HEAD).unwrap()).unwrap();
    assert!(saved == TopicHead::fit(&Axes::new()).unwrap());
}

#[test]
fn overlap_needs_a_shared_topic_and_grows_with_its_strength() {
    let topics = |strengths: [f32; 3]| Topics::new(strengths.into_iter());
    let request = topics([1.0, 0.0, 0.0]);
    assert_eq!(request.overlap(&topics([0.0, 1.0, 1.0])), 0.0);
    assert_eq!(request.overlap(&Topics::default()), 0.0);
    assert_eq!(request.overlap(&topics([1.0, 1.0, 0.0])), 1.0);
    assert!((request.overlap(&topics([0.4, 1.0, 0.0])) - 0.4).abs() < 0.01);
}

#[test]
fn overlap_stays_within_one_when_every_topic_is_shared() {
    let all = Topics::new([1.0; COUNT].into_iter());
    assert_eq!(all.overlap(&all), 1.0);
}
