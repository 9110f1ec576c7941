//! Turns a score, which only orders one query's candidates, into a relevance that means the same for every query.

use std::sync::LazyLock;

use super::{Inquiry, Observation, Signals, weights};
use crate::{
    head::{dot, sigmoid},
    settings::Strength,
};

/// From here up a hit is given as relevant, and below as possibly relevant.
pub const RELEVANT: f32 = 0.6;

/// The relevance below which a hit is left out, unless the caller says otherwise.
pub fn default_cut(strength: Strength) -> f32 {
    match strength {
        Strength::Off | Strength::Light => RELEVANT,
        Strength::Normal => 0.25,
        Strength::Strong => 0.15,
    }
}

const COUNT: usize = 8;

struct Weights {
    backdrop: [f32; COUNT],
    /// By signal, and 0 for most.
    own: [f32; Signals::NAMES.len()],
    behind_best: f32,
}

static WEIGHTS: LazyLock<Weights> = LazyLock::new(|| Weights {
    backdrop: weights::of_relevance(Backdrop::NAMES),
    own: weights::of_relevance(Signals::NAMES),
    behind_best: weights::of_relevance(["behind_best"])[0],
});

/// How likely it is that a query has any answer, judged from its best few candidates.
#[derive(Debug, Clone, Copy, Default)]
pub struct Backdrop([f32; COUNT]);

impl Backdrop {
    /// The names of its terms, in order.
    pub const NAMES: [&str; COUNT] = [
        "bias",
        "general_knowledge",
        "best_guides_advice",
        "names_speaker",
        "best_closeness",
        "advice_off_topic",
        "best_date",
        "size",
    ];

    /// `best` are the first few candidates among the user's `items`.
    pub fn new(query: &Inquiry, best: &[&Observation], items: usize) -> Self {
        let most = |value: &dyn Fn(&Observation) -> f32| best.iter().map(|seen| value(seen)).fold(0.0, f32::max);
        let topic = most(&|seen| query.shares_topic(seen.traits));
        Self([
            1.0,
            // That a query is personal says nothing of whether its answer is stored.
            (1.5 - query.personal).clamp(0.0, 6.0),
            most(&|seen| f32::from(seen.guides())) * query.advice,
            query.about_person(),
            most(&|seen| seen.own.closeness),
            (1.0 - 3.0 * topic).max(0.0) * query.advice,
            most(&|seen| query.said_then(seen.traits, 1.0).max(query.tells_of_then(seen.traits))),
            (items.min(10_000) as f32).ln_1p(),
        ])
    }

    /// The relevance of a candidate, given the best one's score. Its own signals count too, so that a strong best
    /// hit does not carry weak ones along.
    pub fn relevance(&self, signals: &Signals, best: f32) -> f32 {
        let own: f32 = signals.parts().zip(WEIGHTS.own).map(|((_, value, _), weight)| value * weight).sum();
        sigmoid(dot(&self.0, &WEIGHTS.backdrop) + own + WEIGHTS.behind_best * (best - signals.score()))
    }

    /// The terms' values, in the order of their names, for fitting.
    pub fn values(&self) -> &[f32] {
        &self.0
    }
}
