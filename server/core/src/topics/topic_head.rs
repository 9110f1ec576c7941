//! Fits and applies the classifiers that read topics and intent off a vector.
//!
//! A request is about one topic, so its topics compete and sum to at most 1. A statement may bear on several, so each
//! is judged alone. The constants were chosen by cross-validation on the examples, under the default model.

use std::array;

use serde::{Deserialize, Serialize};

use super::examples::{self, Example, Kind};
use super::{COUNT, Topics};
use crate::head::{Head, sigmoid};
use crate::model::{Embedder, ModelError, Side};

const TOPIC_PENALTY: f32 = 0.03;
const INTENT_PENALTY: f32 = 0.01;
/// The logit at which a topic is as likely as not. It is below zero because each topic is rare among the examples.
const EVEN_LOGIT: f32 = -1.5;
/// The penalty flattens the logits. These factors spread them out again.
const STATEMENT_SHARPNESS: f32 = 1.5;
const REQUEST_SHARPNESS: f32 = 2.0;

/// Topic and intent classifiers for one embedding model. Every method takes a unit vector from that model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TopicHead {
    statement: Head,
    request: Head,
    personal: Head,
    advice: Head,
}

impl TopicHead {
    /// Embeds the built-in examples and fits to them. The same vectors always give the same head.
    pub fn fit(embedder: &dyn Embedder) -> Result<Self, ModelError> {
        let statements = Embedded::new(embedder, Side::Passage, &[Kind::Statement, Kind::Term])?;
        let queries = Embedded::new(embedder, Side::Query, &[Kind::Request, Kind::Lookup, Kind::General, Kind::Term])?;
        Ok(Self {
            statement: statements.fit_topics(),
            request: queries.fit_topics(),
            personal: queries.fit_intent(&[Kind::Request, Kind::Lookup]),
            advice: queries.fit_intent(&[Kind::Request]),
        })
    }

    /// The tasks that a statement bears on, often several. Takes a [`Side::Passage`] vector.
    pub fn of_statement(&self, vector: &[f32]) -> Topics {
        Topics::new(self.statement.logits(vector).map(|logit| sigmoid((logit - EVEN_LOGIT) * STATEMENT_SHARPNESS)))
    }

    /// What a request is about: next to nothing for general knowledge. Takes a [`Side::Query`] vector.
    pub fn of_request(&self, vector: &[f32]) -> Topics {
        let mut logits = self.request.logits(vector);
        // Each topic's odds against having no topic at all.
        let odds: [f32; COUNT] =
            array::from_fn(|_| logits.next().map_or(0.0, |logit| ((logit - EVEN_LOGIT) * REQUEST_SHARPNESS).exp()));
        let share = sigmoid(self.is_personal(vector)) / (1.0 + odds.iter().sum::<f32>());
        Topics::new(odds.into_iter().map(|odds| odds * share))
    }

    /// The log-odds that a query concerns someone's life, work or past chats, or is a task for them, rather than
    /// general knowledge or a textbook exercise.
    pub fn is_personal(&self, request_vector: &[f32]) -> f32 {
        self.personal.logits(request_vector).sum()
    }

    /// The log-odds that a query asks for a recommendation, a plan or a piece of work, so that preferences apply,
    /// rather than for a fact or an event.
    pub fn wants_advice(&self, request_vector: &[f32]) -> f32 {
        self.advice.logits(request_vector).sum()
    }
}

/// Examples, and the vector of each.
struct Embedded {
    examples: Vec<Example>,
    vectors: Vec<Vec<f32>>,
}

impl Embedded {
    fn new(embedder: &dyn Embedder, side: Side, kinds: &[Kind]) -> Result<Self, ModelError> {
        let examples: Vec<_> = examples::of(kinds).collect();
        let texts: Vec<_> = examples.iter().map(|example| example.text).collect();
        Ok(Self { vectors: embedder.embed(side, &texts)?, examples })
    }

    fn fit_topics(&self) -> Head {
        let truths: Vec<_> = self.examples.iter().map(|example| example.topics.clone()).collect();
        Head::fit(&self.vectors, &truths, COUNT, TOPIC_PENALTY)
    }

    /// Tells `kinds` from the other kinds. A bare term shows no intent, so terms are left out.
    fn fit_intent(&self, kinds: &[Kind]) -> Head {
        let (vectors, truths): (Vec<_>, Vec<_>) = (self.examples.iter().zip(&self.vectors))
            .filter(|(example, _)| example.kind != Kind::Term)
            .map(|(example, vector)| (vector.clone(), if kinds.contains(&example.kind) { vec![0] } else { vec![] }))
            .unzip();
        Head::fit(&vectors, &truths, 1, INTENT_PENALTY)
    }
}
