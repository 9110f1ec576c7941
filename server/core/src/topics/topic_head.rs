//! Fits and applies the classifiers that read topics and intent off a vector.

use serde::{Deserialize, Serialize};

use super::examples::{self, Example, Kind};
use super::{COUNT, Topics};
use crate::head::{Head, sigmoid};
use crate::model::{Embedder, ModelError, Side};

const TOPIC_PENALTY: f32 = 0.003;
const INTENT_PENALTY: f32 = 0.02;

/// Topic and intent classifiers for one embedding model. Every method takes a unit vector from that model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TopicHead {
    topics: Head,
    personal: Head,
    advice: Head,
}

impl TopicHead {
    /// Embeds the built-in examples and fits to them. The same model always gives the same head.
    pub fn fit(embedder: &dyn Embedder) -> Result<Self, ModelError> {
        let (statements, queries): (Vec<_>, Vec<_>) = examples::all().partition(|e| e.kind == Kind::Statement);
        let embed = |side, examples: &[Example]| {
            embedder.embed(side, &examples.iter().map(|example| example.text).collect::<Vec<_>>())
        };
        let (statement_vectors, query_vectors) = (embed(Side::Passage, &statements)?, embed(Side::Query, &queries)?);

        let intent = |holds: fn(Kind) -> bool| {
            let truths: Vec<_> = queries.iter().map(|query| if holds(query.kind) { vec![0] } else { vec![] }).collect();
            Head::fit(&query_vectors, &truths, 1, INTENT_PENALTY)
        };
        let (personal, advice) = (intent(|kind| kind != Kind::General), intent(|kind| kind == Kind::Request));

        let truths: Vec<_> = statements.into_iter().chain(queries).map(|example| example.topics).collect();
        let topics = Head::fit(&[statement_vectors, query_vectors].concat(), &truths, COUNT, TOPIC_PENALTY);
        Ok(Self { topics, personal, advice })
    }

    /// The tasks that a statement bears on, often several. Takes a [`Side::Passage`] vector.
    pub fn of_statement(&self, vector: &[f32]) -> Topics {
        Topics::new(self.topics.logits(vector).map(sigmoid))
    }

    /// What a request is about: next to nothing for general knowledge. Takes a [`Side::Query`] vector.
    pub fn of_request(&self, vector: &[f32]) -> Topics {
        let personal = sigmoid(self.is_personal(vector));
        Topics::new(self.topics.logits(vector).map(|logit| sigmoid(logit) * personal))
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
