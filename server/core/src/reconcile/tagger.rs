//! Sorts one statement into one of several classes, by its vector and its words together.
//!
//! The vector of a short statement is swayed by its rarest word, so "first month at Klarna" lies far from other
//! statements about jobs. The common words around it make up for that. `reading` fits two of these.

use serde::{Deserialize, Serialize};

use super::{atoms::key, statement::Statement};
use crate::head::{add_scaled, dot};

/// Words are hashed into this many rows of weights.
const BUCKETS: u64 = 2048;
const EPOCHS: usize = 6;
/// The first learning rates, for the vector and for the words.
const RATES: (f32, f32) = (1.5, 0.15);
/// A class that is off by less than this is not worth the time of an update.
const SETTLED: f32 = 0.003;
/// Word weights are shipped as whole multiples of this.
const STEP: f32 = 0.05;

/// A softmax regression.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Tagger {
    /// One row a class.
    directions: Vec<Vec<f32>>,
    /// One row a bucket, with a weight for each class.
    words: Vec<i8>,
}

/// A statement's direction, its [`buckets`] and its class.
pub(super) type Lesson<'a> = (&'a [f32], &'a [usize], usize);

/// The rows that a statement's words, their kinds and its cues fall in. One is always there, and acts as the bias.
pub(super) fn buckets(statement: &Statement) -> Vec<usize> {
    let words = statement.mentions.iter().flat_map(|mention| [mention.word.id, mention.word.family]);
    let domains = (0..u64::from(u64::BITS)).filter(|bit| statement.domains >> bit & 1 == 1);
    let cues = (100..).zip(statement.cues.flags()).filter_map(|(cue, present)| present.then_some(cue));
    let marks = words.filter(|&id| id != 0).chain(domains).chain(cues).chain([u64::MAX]);
    marks.map(|mark| ((key(mark) >> 24) % BUCKETS) as usize).collect()
}

impl Tagger {
    /// Seeded gradient descent with a falling rate. Stopping early is its only restraint.
    pub fn fit(mut lessons: Vec<Lesson>, classes: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(3);
        let mut directions = vec![vec![0.0; lessons.first().map_or(0, |lesson| lesson.0.len())]; classes];
        let mut words = vec![vec![0.0; classes]; BUCKETS as usize];
        for epoch in 0..EPOCHS {
            random.shuffle(&mut lessons);
            for (done, &(direction, buckets, class)) in lessons.iter().enumerate() {
                let left = 1.0 - (epoch as f32 + done as f32 / lessons.len() as f32) / EPOCHS as f32;
                let mut logits: Vec<f32> = directions.iter().map(|row| dot(row, direction)).collect();
                buckets.iter().for_each(|&bucket| add_scaled(&mut logits, &words[bucket], 1.0));
                let mut errors = softmax(logits);
                errors[class] -= 1.0;
                for (row, error) in directions.iter_mut().zip(&errors).filter(|(_, error)| error.abs() > SETTLED) {
                    add_scaled(row, direction, -RATES.0 * left * error);
                }
                buckets.iter().for_each(|&bucket| add_scaled(&mut words[bucket], &errors, -RATES.1 * left));
            }
        }
        // Two decimals keep the shipped file small.
        directions.iter_mut().flatten().for_each(|weight| *weight = (*weight * 1e2).round() / 1e2);
        Self { directions, words: words.iter().flatten().map(|weight| (weight / STEP).round() as i8).collect() }
    }

    /// The probability of each class.
    pub fn tag(&self, direction: &[f32], buckets: &[usize]) -> Vec<f32> {
        let mut logits: Vec<f32> = self.directions.iter().map(|row| dot(row, direction)).collect();
        for &bucket in buckets {
            let row = self.words.get(bucket * logits.len()..).unwrap_or_default();
            logits.iter_mut().zip(row).for_each(|(logit, &weight)| *logit += f32::from(weight) * STEP);
        }
        softmax(logits)
    }
}

pub(super) fn softmax(mut logits: Vec<f32>) -> Vec<f32> {
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    logits.iter_mut().for_each(|logit| *logit = (*logit - highest).max(-30.0).exp());
    let sum: f32 = logits.iter().sum();
    logits.iter_mut().for_each(|odds| *odds /= sum);
    logits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_the_vector_or_the_words_can_decide() {
        let lessons: [Lesson; 3] = [(&[1.0, 0.0], &[0], 0), (&[0.0, 1.0], &[0], 1), (&[0.0, 1.0], &[0, 7], 2)];
        let tagger = Tagger::fit(lessons.repeat(100), 3);
        assert!(lessons.iter().all(|&(direction, buckets, class)| tagger.tag(direction, buckets)[class] > 0.8));
    }
}
