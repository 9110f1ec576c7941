//! Fits a [`Reconciler`] to one embedding model.
//!
//! A reader is far surer of statements that it was fitted on than of new ones. So the pair classifier learns from
//! readings by readers that never saw the later statement's family.

use super::{
    Claim, Reconciler,
    attributes::{ATTRIBUTES, Arity},
    contrast::Contrast,
    examples::{Example, Mark, Pair, examples, pairs_within_families},
    features::features,
    lexicon::Role,
    network::{Case, Network, Verdict},
    reading::{Centres, Reader},
    statement::Statement,
    tagger::buckets,
};
use crate::{
    head::dot,
    model::{Embedder, ModelError, Side},
};

const FOLDS: usize = 5;
/// Each statement is also set against the nearest of this many strangers, as it will be against a user's memories.
const STRANGERS: [usize; 2] = [20, 300];
const STRANGER_WEIGHT: f32 = 0.3;
/// The attributes of which any example's value rules out any other's, and how many such pairs each example is in.
const INTERCHANGEABLE: [&str; 10] =
    ["salary", "timezone", "residence", "employer", "occupation", "age", "phone", "vehicle", "weight", "commute"];
const SUCCESSORS: usize = 2;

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
        let statements: Vec<_> = examples.iter().map(|example| Statement::parse(example.text)).collect();
        let words: Vec<_> = statements.iter().map(buckets).collect();
        let kin = pairs_within_families(examples);
        let others = [strangers(examples, &directions), successors(examples, &statements)];
        let mut cases = Vec::new();
        for fold in 0..FOLDS {
            let held_out = |example: &Example| example.family % FOLDS == fold;
            let reader = Reader::fit(examples, &directions, &words, &kin, |example| !held_out(example));
            let claim = |n: usize| {
                let reading = reader.read(directions[n].clone(), &statements[n]);
                let (text, statement) = (examples[n].text.to_owned(), statements[n].clone());
                Claim { text, statement, reading, slot: None, slot_is_given: false }
            };
            let claims: Vec<_> = (0..examples.len()).map(|n| held_out(&examples[n]).then(|| claim(n))).collect();
            cases.extend(kin.iter().chain(others.iter().flatten()).filter_map(|pair| {
                let (earlier, later) = (claims[pair.earlier].as_ref()?, claims[pair.later].as_ref()?);
                let contrast = Contrast::between(&earlier.statement, &later.statement);
                let Pair { verdict, weight, .. } = *pair;
                (!contrast.other_subject).then(|| Case {
                    features: features(earlier, later, &contrast),
                    verdict,
                    weight,
                })
            }));
        }
        let reader = Reader::fit(examples, &directions, &words, &kin, |_| true);
        Self { centres, reader, network: Network::fit(&cases) }
    }
}

/// Statements from different families of one fold that give the speaker's one home, job or age different values.
/// They teach the changes that share no word with what they replace.
fn successors(examples: &[Example], statements: &[Statement]) -> Vec<Pair> {
    let gives_value = |&n: &usize| {
        let (example, statement) = (&examples[n], &statements[n]);
        example.attribute.is_some_and(|attribute| INTERCHANGEABLE.contains(&ATTRIBUTES[attribute].0))
            && example.gives_attribute()
            && !statement.is_negative()
            && statement.mentions.iter().all(|mention| !matches!(mention.word.role, Role::Person))
    };
    let values: Vec<usize> = (0..examples.len()).filter(gives_value).collect();
    let mut random = fastrand::Rng::with_seed(6);
    let mut pairs = Vec::new();
    for &later in values.iter().filter(|&&n| matches!(examples[n].mark, Mark::First | Mark::Replaces)) {
        let rivals = values.iter().copied().filter(|&earlier| {
            let (a, b) = (&examples[earlier], &examples[later]);
            (a.attribute, a.family % FOLDS) == (b.attribute, b.family % FOLDS)
                && a.family != b.family
                && Contrast::between(&statements[earlier], &statements[later]).shared.particulars() == 0.0
        });
        let pair = |earlier| Pair { earlier, later, verdict: Verdict::Replaces, weight: STRANGER_WEIGHT };
        pairs.extend(random.choose_multiple(rivals, SUCCESSORS).into_iter().map(pair));
    }
    pairs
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
