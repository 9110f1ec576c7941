//! Fits a [`Reconciler`] to one embedding model.
//!
//! The attribute head is far surer of statements that it was fitted on than of new ones. So the pair classifier
//! learns from readings by heads that never saw the statement's family.

use super::{
    Claim, Reconciler,
    attributes::{ATTRIBUTES, Arity, Sample, VectorReader},
    contrast::Contrast,
    examples::{Example, Mark, examples, implied},
    features::features,
    network::{Case, Network, Verdict},
    statement::Statement,
};
use crate::{
    head::dot,
    model::{Embedder, ModelError, Side},
    text::mostly_chinese,
};

const FOLDS: usize = 3;
/// Each statement is also set against the nearest of this many strangers, as it will be against a user's memories.
const STRANGERS: [usize; 2] = [12, 300];
const STRANGER_WEIGHT: f32 = 0.4;

impl Reconciler {
    /// Fits all weights from the built-in examples. It is deterministic, and takes some seconds.
    pub fn fit(embedder: &dyn Embedder) -> Result<Self, ModelError> {
        let examples = examples();
        let texts: Vec<&str> = examples.iter().map(|example| example.text).collect();
        Ok(Self::fit_to(&examples, &embedder.embed(Side::Passage, &texts)?))
    }

    pub(super) fn fit_to(examples: &[Example], vectors: &[Vec<f32>]) -> Self {
        let reader = |left_out: Option<usize>| {
            let samples = examples.iter().zip(vectors).filter_map(|(example, vector)| {
                let sample = Sample { vector, chinese: mostly_chinese(example.text), attribute: example.attribute };
                (example.mark != Mark::Coexists && Some(example.family % FOLDS) != left_out).then_some(sample)
            });
            VectorReader::fit(&samples.collect::<Vec<_>>())
        };
        let readers: Vec<_> = (0..FOLDS).map(Some).map(reader).collect();
        let claims: Vec<Claim> = (examples.iter().zip(vectors))
            .map(|(example, vector)| {
                let statement = Statement::parse(example.text);
                let sense = readers[example.family % FOLDS].read(vector, statement.chinese);
                Claim { statement, sense, slot: None, slot_is_given: false }
            })
            .collect();
        Self { reader: reader(None), network: Network::fit(&cases(examples, &claims)) }
    }
}

fn cases(examples: &[Example], claims: &[Claim]) -> Vec<Case> {
    let case = |earlier: &Claim, later: &Claim, (verdict, weight)| {
        let contrast = Contrast::between(&earlier.statement, &later.statement);
        Case { features: features(earlier, later, &contrast), verdict, weight }
    };
    let all: Vec<(&Example, &Claim)> = examples.iter().zip(claims).collect();
    let mut cases = Vec::new();
    for family in all.chunk_by(|a, b| a.0.family == b.0.family) {
        for (earlier, later) in family.iter().flat_map(|a| family.iter().map(move |b| (a, b))) {
            let label = implied(earlier.0.mark, later.0.mark).filter(|_| earlier.0.text != later.0.text);
            cases.extend(label.map(|label| case(earlier.1, later.1, label)));
        }
    }
    let mut random = fastrand::Rng::with_seed(2);
    for &(example, later) in &all {
        for count in STRANGERS {
            let drawn = (0..count).map(|_| all[random.usize(..all.len())]);
            let nearest = (drawn.filter(|(other, _)| surely_coexist(other, example)))
                .map(|(_, claim)| (dot(&claim.sense.direction, &later.sense.direction), claim))
                .max_by(|a, b| a.0.total_cmp(&b.0));
            cases.extend(nearest.map(|(_, earlier)| case(earlier, later, (Verdict::Coexists, STRANGER_WEIGHT))));
        }
    }
    cases
}

/// Statements of two families can conflict only by giving the same attribute, and loose ones hardly do even then.
fn surely_coexist(earlier: &Example, later: &Example) -> bool {
    let loose = earlier.attribute.is_none_or(|attribute| ATTRIBUTES[attribute].1 == Arity::Loose);
    earlier.family != later.family && earlier.mark != Mark::Coexists && (loose || earlier.attribute != later.attribute)
}
