//! The numbers that a candidate is scored on.

use std::sync::LazyLock;

use super::{Inquiry, Traits, weights};
use crate::{
    memory::{Category, Memory},
    message::Role,
};

/// How one item's own text matches a query.
///
/// Meanings are in standard deviations above the user's other passages. Shares are of the query's terms, each
/// weighed by its rarity.
#[derive(Debug, Clone, Copy, Default)]
pub struct Match {
    /// The best passage's meaning.
    pub meaning: f32,
    /// The same among the passages that are not questions.
    pub stated_meaning: f32,
    /// The same among those that are.
    pub asked_meaning: f32,
    /// The meaning of all passages together.
    pub whole_meaning: f32,
    /// The best passage's [closeness](crate::calibration::Calibration::closeness).
    pub closeness: f32,
    /// Its BM25, as a share of the best item's.
    pub words: f32,
    /// The share of terms that it has.
    pub coverage: f32,
    /// The greatest share in one passage that is not a question.
    pub stated_coverage: f32,
    /// The greatest share in one that is.
    pub asked_coverage: f32,
}

/// All that the engine measured of one candidate. A memory stands where the message that said it does.
#[derive(Debug, Clone, Copy)]
pub struct Observation<'a> {
    /// Its own match.
    pub own: Match,
    /// That of the turn that it replies to.
    pub prompt: Match,
    /// That of the turn that replies to it.
    pub reply: Match,
    /// The `words` of the turn before the prompt.
    pub earlier_words: f32,
    /// The share of terms in it and its prompt together.
    pub exchange_coverage: f32,
    /// The share in it and the few turns around it.
    pub window_coverage: f32,
    /// The share in its whole session, with terms weighed by how few sessions have them, against the best session's.
    pub session_words: f32,
    /// The best `words` in its session.
    pub session_best_words: f32,
    /// The best `meaning` in its session.
    pub session_best_meaning: f32,
    /// Its mean closeness to the best few candidates. It finds the other half of an answer.
    pub likeness_to_best: f32,
    /// The best item's `coverage`: how much the query's words can be trusted.
    pub best_coverage: f32,
    /// The logarithm of how few items are near the query's dates.
    pub date_rarity: f32,
    /// Whether the query names its speaker and no other.
    pub by_named_speaker: bool,
    /// Who produced it.
    pub role: Role,
    /// The turns before it, if its session is a dialogue.
    pub turns_before: Option<usize>,
    /// Facts about its text.
    pub traits: &'a Traits,
    /// The memory that it is, or that its best passage states.
    pub memory: Option<&'a Memory>,
    /// Whether it is that memory.
    pub is_memory: bool,
    /// How often that memory was recalled.
    pub uses: u32,
}

impl Observation<'_> {
    /// Whether it is the kind of thing that advice should respect.
    fn guides(&self) -> bool {
        self.memory
            .is_some_and(|m| matches!(m.category, Category::Preference | Category::Constraint | Category::Instruction))
    }
}

macro_rules! signals {
    (|$query:ident, $seen:ident| $($name:ident: $value:expr,)*) => {
        const COUNT: usize = [$(stringify!($name)),*].len();

        impl Signals {
            /// The signals' names, in order.
            pub const NAMES: [&str; COUNT] = [$(stringify!($name)),*];

            /// Works out every signal.
            pub fn new($query: &Inquiry, $seen: &Observation) -> Self {
                Self([$(f32::from($value)),*])
            }
        }
    };
}

signals! { |query, seen|
    meaning: seen.own.meaning,
    meaning_stated: seen.own.stated_meaning,
    meaning_whole: seen.own.whole_meaning,
    meaning_closeness: seen.own.closeness,

    words: seen.own.words,
    words_coverage: seen.own.coverage,
    words_stated: seen.own.stated_coverage,
    words_when_strong: seen.own.words * seen.best_coverage,

    turns_question_meaning: seen.prompt.asked_meaning.max(0.0),
    turns_question_words: seen.prompt.asked_coverage,
    turns_prompt_meaning: seen.prompt.whole_meaning,
    turns_reply_meaning: seen.reply.whole_meaning,
    turns_reply_words: seen.reply.words,
    turns_earlier_words: seen.earlier_words,
    turns_exchange_words: seen.exchange_coverage,
    turns_window_words: seen.window_coverage,

    session_words: seen.session_words,
    session_best_words: seen.session_best_words,
    session_best_meaning: seen.session_best_meaning,
    session_opening: seen.turns_before.map_or(0.0, |turns| 1.0 / (1.0 + turns as f32)),

    hop_meaning: seen.likeness_to_best,

    speaker: seen.by_named_speaker,
    speaker_assistant: seen.role == Role::Assistant,
    speaker_assistant_asked_for: seen.role == Role::Assistant && query.about_assistant,

    time_said_then: query.said_then(seen.traits, 1.0) * seen.date_rarity,
    time_said_near: query.said_then(seen.traits, 7.0),
    time_tells_of_then: query.tells_of_then(seen.traits),
    time_asked_and_told: query.asks_when && seen.traits.tells_when,
    time_told: seen.traits.tells_when,

    text_length: seen.traits.length,
    text_asks: seen.traits.asks,
    text_first_person: seen.traits.first_person,
    text_particulars: seen.traits.particulars,
    text_new_words: seen.traits.new_words,

    topic: query.shares_topic(seen.traits),
    topic_for_advice: query.advice * query.shares_topic(seen.traits),
    advice_words: query.advice * seen.own.words,
    advice_length: query.advice * seen.traits.length,
    advice_guidance: query.advice * f32::from(seen.guides()),
    advice_assistant: query.advice * f32::from(seen.role == Role::Assistant),

    memory: seen.is_memory,
    memory_stated: seen.memory.is_some(),
    memory_importance: seen.memory.map_or(0.0, |memory| f32::from(memory.importance) - 3.0),

    // Bounded by 1 and weighed lightly, so that these break ties and bury nothing.
    tie_recency: query.freshness(seen.traits),
    tie_recency_asked_for: query.freshness(seen.traits) * f32::from(query.about_present),
    tie_use: 1.0 - 5.0 / (5.0 + seen.uses as f32),

    // These two are set later: by `crowd` and by `blend`.
    near_duplicate: false,
    reranker: false,
}

static WEIGHTS: LazyLock<[f32; COUNT]> = LazyLock::new(|| weights::of_score(Signals::NAMES));

/// The value of each signal for one candidate.
#[derive(Debug, Clone, Copy)]
pub struct Signals([f32; COUNT]);

impl Default for Signals {
    fn default() -> Self {
        Self([0.0; COUNT])
    }
}

impl Signals {
    /// Higher is better. It means nothing from one query to the next.
    pub fn score(&self) -> f32 {
        crate::head::dot(&self.0, &*WEIGHTS)
    }

    /// Each signal's name, value and share of the score.
    pub fn parts(&self) -> impl Iterator<Item = (&'static str, f32, f32)> + '_ {
        (0..COUNT).map(|n| (Self::NAMES[n], self.0[n], self.0[n] * WEIGHTS[n]))
    }

    /// Notes that so many better candidates say nearly the same.
    pub fn crowd(&mut self, better: usize) {
        self.0[COUNT - 2] = better as f32;
    }

    /// Adds the cross-encoder's opinion: its logit, less the best candidate's.
    pub fn blend(&mut self, logit: f32) {
        self.0[COUNT - 1] = logit;
    }
}
