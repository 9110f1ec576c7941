//! What a statement's vector says of it: which attribute it gives, and where it lies among other statements.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::{
    head::{Head, add_scaled, dot, sigmoid},
    text::list_entries,
};

const PENALTY: f32 = 0.01;
/// The probability from which an attribute is named in a slot.
const SURE: f32 = 0.6;

/// The lines of `data/reconcile/attributes.txt`, where each is explained.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Arity {
    One,
    Many,
    OnePerThing,
    Loose,
}

impl Arity {
    pub const ALL: [Self; 4] = [Self::One, Self::Many, Self::OnePerThing, Self::Loose];
}

/// Every attribute, in the order of the head's labels, and so grouped by arity.
pub(super) static ATTRIBUTES: LazyLock<Vec<(&str, Arity)>> = LazyLock::new(|| {
    let lines = list_entries(include_str!("../../data/reconcile/attributes.txt")).zip(Arity::ALL);
    lines.flat_map(|(line, arity)| line.split_whitespace().map(move |name| (name, arity))).collect()
});

/// A statement that the reader is fitted on.
pub(super) struct Sample<'a> {
    pub vector: &'a [f32],
    pub chinese: bool,
    pub attribute: Option<usize>,
}

/// The part of the weights that reads one vector.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct VectorReader {
    /// The mean English and Chinese statement. Without them, all statements in one language look alike.
    centres: [Vec<f32>; 2],
    head: Head,
}

/// What was read from one vector.
#[derive(Debug, Clone)]
pub(super) struct Reading {
    /// A unit vector from the centre of its language.
    pub direction: Vec<f32>,
    /// The square root of each attribute's probability, so that a dot product measures agreement.
    attributes: Vec<f32>,
}

impl VectorReader {
    pub fn fit(samples: &[Sample]) -> Self {
        let centres = [false, true].map(|chinese| {
            let own: Vec<_> = samples.iter().filter(|sample| sample.chinese == chinese).collect();
            let mut centre = vec![0.0; samples.first().map_or(0, |sample| sample.vector.len())];
            own.iter().for_each(|sample| add_scaled(&mut centre, sample.vector, 1.0 / own.len() as f32));
            centre
        });
        let (directions, truths): (Vec<_>, Vec<_>) = samples
            .iter()
            .map(|sample| {
                (direction(sample.vector, &centres[usize::from(sample.chinese)]), Vec::from_iter(sample.attribute))
            })
            .unzip();
        Self { head: Head::fit(&directions, &truths, ATTRIBUTES.len(), PENALTY), centres }
    }

    pub fn read(&self, vector: &[f32], chinese: bool) -> Reading {
        let direction = direction(vector, &self.centres[usize::from(chinese)]);
        let attributes = self.head.logits(&direction).map(|logit| sigmoid(logit).sqrt()).collect();
        Reading { direction, attributes }
    }
}

impl Reading {
    pub fn attributes(&self, arity: Arity) -> &[f32] {
        let start = |line: usize| ATTRIBUTES.partition_point(|&(_, other)| (other as usize) < line);
        self.attributes.get(start(arity as usize)..start(arity as usize + 1)).unwrap_or_default()
    }

    /// The likeliest attribute, if it is likely enough.
    pub fn attribute(&self) -> Option<(&'static str, Arity)> {
        let (root, attribute) = self.attributes.iter().zip(ATTRIBUTES.iter()).max_by(|a, b| a.0.total_cmp(b.0))?;
        (root * root > SURE).then_some(*attribute)
    }
}

/// `vector` may have any length, as one that was stored in bytes does.
fn direction(vector: &[f32], centre: &[f32]) -> Vec<f32> {
    let length = dot(vector, vector).sqrt().max(1e-6);
    let mut direction: Vec<f32> = vector.iter().zip(centre).map(|(x, centre)| x / length - centre).collect();
    let scale = 1.0 / dot(&direction, &direction).sqrt().max(1e-6);
    direction.iter_mut().for_each(|x| *x *= scale);
    direction
}
