//! Asks the [`Comparer`] about the pairs that `network` leaves open, and weighs the two together.
//!
//! The comparer knows more of the world, and the network more of grammar, so they err on different pairs. But reading
//! one pair costs as much as embedding both statements again, and nearly all pairs plainly coexist.

use super::{Claim, tagger::softmax};
use crate::model::Comparer;

/// One statement is read against at most so many others.
pub(super) const MOST_PAIRS: usize = 4;
/// A pair is read if the network gives it this probability of not coexisting, plus this share of its raised bar.
const OPEN: (f32, f32) = (0.01, 0.3);
/// What the logarithms of the comparer's and of the network's probabilities count for.
const WEIGHTS: (f32, f32) = (0.5, 0.5);
/// Added to the sum for a duplicate, a replacement and coexistence, since both lean towards the last.
const LEANINGS: [f32; 3] = [0.9, 0.25, 0.0];
/// There is no duplicate if the comparer gives one less than the first of these, or a replacement more than the second.
/// A wrong one drops the later statement, and the network takes any two that share nearly all their words for one.
const VETO: (f32, f32) = (0.1, 0.3);
/// What [`Odds::fuller`] is taken to be without a comparer. It leaves the matter to a count of words.
const UNDECIDED: f32 = 0.3;

/// How likely each verdict on a pair is.
pub(super) struct Odds {
    /// That the later says the same, replaces the earlier, and coexists with it.
    pub verdicts: [f32; 3],
    /// If it says the same, that it says more too.
    pub fuller: f32,
    /// Whether the comparer read the pair.
    pub was_read: bool,
}

/// One statement's allowance of the comparer's time. The default has none, and leaves every pair to the network.
#[derive(Default)]
pub struct SecondOpinion<'a> {
    comparer: Option<&'a dyn Comparer>,
    pairs_read: usize,
}

impl<'a> SecondOpinion<'a> {
    /// The pairs that are judged first use it up, so start with the nearest.
    pub fn new(comparer: Option<&'a dyn Comparer>) -> Self {
        Self { comparer, pairs_read: 0 }
    }

    /// `raised` is how much more than usual it would take to act on this pair.
    pub(super) fn weigh(&mut self, earlier: &Claim, later: &Claim, network: [f32; 3], raised: f32) -> Odds {
        let is_open = 1.0 - network[2] > OPEN.0 + OPEN.1 * raised && self.pairs_read < MOST_PAIRS;
        let logits = self.comparer.filter(|_| is_open).and_then(|it| it.compare(&earlier.text, &later.text));
        let Some(logits) = logits else { return Odds { verdicts: network, fuller: UNDECIDED, was_read: false } };
        self.pairs_read += 1;
        let read = softmax(logits.to_vec());
        let compared = [read[0] + read[1], read[2], read[3]];
        let sum = |n: usize| WEIGHTS.0 * compared[n].ln() + WEIGHTS.1 * network[n].ln() + LEANINGS[n];
        let blended = softmax((0..3).map(sum).collect());
        let mut verdicts = [blended[0], blended[1], blended[2]];
        if compared[0] < VETO.0 || compared[1] > VETO.1 {
            let share = |n: usize| blended[n] + blended[0] * compared[n] / (compared[1] + compared[2]);
            verdicts = [0.0, share(1), share(2)];
        }
        Odds { verdicts, fuller: read[1] / compared[0], was_read: true }
    }
}
