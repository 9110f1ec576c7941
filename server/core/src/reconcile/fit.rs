//! Fits a [`Reconciler`] to one embedding model.
//!
//! A reader is far surer of statements that it was fitted on than of new ones. So the pair classifier learns from
//! readings by readers that never saw the later statement's family.

use super::{
    Claim, Reconciler,
    attributes::Arity,
    contrast::Contrast,
    examples::{Example, Pair, examples, pairs_within_families},
    features::features,
    network::{Case, Network, Verdict},
    reading::{Centres, Reader},
    statement::Statement,
};
use crate::{
    head::dot,
    model::{Embedder, ModelError, Side},
};

const FOLDS: usize = 5;
/// Each statement is also set against the nearest of this many strangers, as it will be against a user's memories.
const STRANGERS: [usize; 2] = [20, 300];
const STRANGER_WEIGHT: f32 = 0.3;

impl Reconciler {
    /// Fits all weights from the built-in examples. It is deterministic, and takes some seconds.
    pub fn fit(embedder: &dyn Embedder) -> Result<Self, ModelError> {
        let examples = examples();
        let texts: Vec<&str> = examples.iter().map(|example| example.text).collect();
        Ok(Self::fit_to(&examples, &embedder.embed(Side::Passage, &texts)?))
    }

    pub(super) fn fit_to(examples: &[Example], vectors: &[Vec<f32>]) -> Self {
        let centres = Centres::fit(examples, vectors);
        let directions: Vec<_> = examples.iter().zip(vectors).map(|(e, v)| centres.direction(v, e.chinese)).collect();
        let kin = pairs_within_families(examples);
        let network = Network::fit(&cases(examples, &directions, &kin));
        Self { centres, reader: Reader::fit(examples, &directions, &kin, |_| true), network }
    }
}

fn cases(examples: &[Example], directions: &[Vec<f32>], kin: &[Pair]) -> Vec<Case> {
    let strangers = strangers(examples, directions);
    let mut cases = Vec::new();
    for fold in 0..FOLDS {
        let held_out = |example: &Example| example.family % FOLDS == fold;
        let reader = Reader::fit(examples, directions, kin, |example| !held_out(example));
        let claim = |n: usize| Claim {
            statement: Statement::parse(examples[n].text),
            reading: reader.read(directions[n].clone()),
            slot: None,
            slot_is_given: false,
        };
        cases.extend(kin.iter().chain(&strangers).filter(|pair| held_out(&examples[pair.later])).map(|pair| {
            let (earlier, later) = (claim(pair.earlier), claim(pair.later));
            let contrast = Contrast::between(&earlier.statement, &later.statement);
            Case { features: features(&earlier, &later, &contrast), verdict: pair.verdict, weight: pair.weight }
        }));
    }
    cases
}

/// Similar statements from different families of one fold.
fn strangers(examples: &[Example], directions: &[Vec<f32>]) -> Vec<Pair> {
    let mut random = fastrand::Rng::with_seed(2);
    let mut pairs = Vec::new();
    for (later, example) in examples.iter().enumerate() {
        // Talk is most of what users say, and few of the examples.
        let rounds = if example.arity() == Some(Arity::Passing) { 4 } else { 1 };
        for count in STRANGERS.repeat(rounds) {
            let drawn = (0..count * FOLDS).map(|_| random.usize(..examples.len()));
            let nearest = (drawn.filter(|&other| examples[other].family % FOLDS == example.family % FOLDS))
                .filter(|&other| surely_coexist(&examples[other], example))
                .map(|other| (dot(&directions[other], &directions[later]), other))
                .max_by(|a, b| a.0.total_cmp(&b.0));
            let pair = |(_, earlier)| Pair { earlier, later, verdict: Verdict::Coexists, weight: STRANGER_WEIGHT };
            pairs.extend(nearest.map(pair));
        }
    }
    pairs
}

/// Two families can conflict only by giving the same attribute. With a loose one or none, they hardly do even then,
/// unless one is the other's counterpart in the other language.
fn surely_coexist(earlier: &Example, later: &Example) -> bool {
    let loose = |example: &Example| matches!(example.arity(), None | Some(Arity::Loose | Arity::Passing));
    earlier.family != later.family
        && ((loose(earlier) && loose(later) && earlier.chinese == later.chinese)
            || (earlier.attribute != later.attribute && earlier.gives_attribute() && later.gives_attribute()))
}
