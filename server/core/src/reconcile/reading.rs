//! What a statement's vector and words suggest: which attribute it gives, and where it lies among other statements.

use serde::{Deserialize, Serialize};

use super::{
    attributes::{ATTRIBUTES, Arity},
    axes::{Axes, Moments, Projection, unit},
    examples::{Example, Mark, Pair},
    network::Verdict,
    statement::Statement,
    tagger::{Tagger, buckets},
};
use crate::head::{add_scaled, dot};

/// The probability from which an attribute is named in a slot.
const SURE: f32 = 0.6;
/// What each set of axes tells from coexistence, and whether by two vectors' difference (-1) or by their sum.
const VIEWS: [(Verdict, f32); 3] = [(Verdict::Same, -1.0), (Verdict::Replaces, -1.0), (Verdict::Replaces, 1.0)];
/// The kinds of later statement that a second tagger tells apart, from the statement alone.
const MANNERS: [Mark; 2] = [Mark::Replaces, Mark::Coexists];

/// The mean English and Chinese statement. Without them, all statements in one language look alike.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Centres([Vec<f32>; 2]);

impl Centres {
    pub fn fit(examples: &[Example], vectors: &[Vec<f32>]) -> Self {
        Self([false, true].map(|chinese| {
            let own: Vec<_> = examples.iter().zip(vectors).filter(|(example, _)| example.chinese == chinese).collect();
            let mut centre = vec![0.0; vectors.first().map_or(0, Vec::len)];
            own.iter().for_each(|(_, vector)| add_scaled(&mut centre, vector, 1.0 / own.len() as f32));
            centre
        }))
    }

    /// A unit vector from the centre of its language. `vector` may have any length, as one kept in bytes does.
    pub fn direction(&self, vector: &[f32], chinese: bool) -> Vec<f32> {
        let mut direction = unit(vector.to_vec());
        add_scaled(&mut direction, &self.0[usize::from(chinese)], -1.0);
        unit(direction)
    }
}

/// The weights that read one direction.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Reader {
    attributes: Tagger,
    manners: Tagger,
    axes: [Axes; VIEWS.len()],
}

/// What was read from one direction.
#[derive(Debug, Clone)]
pub(super) struct Reading {
    pub direction: Vec<f32>,
    /// How much it sounds like each of [`MANNERS`].
    pub manners: Vec<f32>,
    /// The square root of each attribute's probability, so that a dot product measures agreement.
    pub attributes: Vec<f32>,
    projections: [Projection; VIEWS.len()],
}

impl Reader {
    /// Fits to the examples that `include` lets in, and to the `pairs` among them. `words` are their [`buckets`].
    pub fn fit(
        examples: &[Example],
        directions: &[Vec<f32>],
        words: &[Vec<usize>],
        pairs: &[Pair],
        include: impl Fn(&Example) -> bool,
    ) -> Self {
        let tagger = |classes: usize, class: fn(&Example) -> Option<usize>| {
            let included = (0..examples.len()).filter(|&n| include(&examples[n]));
            let lesson = |n: usize| Some((&directions[n][..], &words[n][..], class(&examples[n])?));
            Tagger::fit(included.filter_map(lesson).collect(), classes)
        };
        let combined = |verdict: Verdict, sign: f32| -> Vec<Vec<f32>> {
            let own = pairs
                .iter()
                .filter(|pair| pair.verdict == verdict && pair.weight > 0.5 && include(&examples[pair.later]));
            own.map(|pair| {
                let mut vector = directions[pair.later].clone();
                add_scaled(&mut vector, &directions[pair.earlier], sign);
                unit(vector)
            })
            .collect()
        };
        let dimensions = directions.first().map_or(0, Vec::len);
        let coexisting = [-1.0, 1.0].map(|sign| Moments::of(&combined(Verdict::Coexists, sign), dimensions));
        Self {
            // The last class of each is for none of the others.
            attributes: tagger(ATTRIBUTES.len() + 1, |example| {
                example.gives_attribute().then(|| example.attribute.unwrap_or(ATTRIBUTES.len()))
            }),
            manners: tagger(MANNERS.len() + 1, |example| {
                let manner = MANNERS.iter().position(|&mark| mark == example.mark);
                (example.mark != Mark::First).then(|| manner.unwrap_or(MANNERS.len()))
            }),
            axes: VIEWS
                .map(|(verdict, sign)| Axes::fit(&combined(verdict, sign), &coexisting[usize::from(sign > 0.0)])),
        }
    }

    pub fn read(&self, direction: Vec<f32>, statement: &Statement) -> Reading {
        let words = buckets(statement);
        Reading {
            attributes: self.attributes.tag(&direction, &words).into_iter().map(f32::sqrt).collect(),
            manners: self.manners.tag(&direction, &words),
            projections: self.axes.each_ref().map(|axes| axes.project(&direction)),
            direction,
        }
    }
}

impl Reading {
    pub fn attributes(&self, arity: Arity) -> &[f32] {
        let start = |line: usize| ATTRIBUTES.partition_point(|&(_, other)| (other as usize) < line);
        self.attributes.get(start(arity as usize)..start(arity as usize + 1)).unwrap_or_default()
    }

    /// The probability that it is talk or a single event, which seldom conflicts with anything.
    pub fn passing(&self) -> f32 {
        let roots = self.attributes(Arity::Passing);
        dot(roots, roots).min(1.0)
    }

    /// The likeliest attribute, if it is likely enough.
    pub fn attribute(&self) -> Option<(&'static str, Arity)> {
        let (root, attribute) = self.attributes.iter().zip(ATTRIBUTES.iter()).max_by(|a, b| a.0.total_cmp(b.0))?;
        (root * root > SURE).then_some(*attribute)
    }

    /// How much the pair looks like each of [`VIEWS`], given the cosine of their directions.
    pub fn views(&self, other: &Self, cosine: f32) -> [f32; VIEWS.len()] {
        std::array::from_fn(|n| self.projections[n].value(&other.projections[n], VIEWS[n].1, cosine))
    }
}
