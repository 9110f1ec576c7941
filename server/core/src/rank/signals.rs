//! The numbers that a candidate is scored on.

use std::sync::LazyLock;

use super::{Inquiry, Traits, weights};
use crate::{memory::Memory, message::Role};

/// How one item's own text matches a query.
///
/// Meanings are in standard deviations above the user's other passages. Shares are of the query's terms, each
/// weighed by its rarity.
#[derive(Debug, Clone, Copy, Default)]
pub struct Match {
    /// The best passage's meaning.
    pub meaning: f32,
    /// The same among the passages that are questions.
    pub asked_meaning: f32,
    /// The meaning of all passages together.
    pub whole_meaning: f32,
    /// The best passage's [closeness](crate::calibration::Calibration::closeness).
    pub closeness: f32,
    /// Its BM25, as a share of the best item's.
    pub words: f32,
    /// The share of terms that it has.
    pub coverage: f32,
    /// The greatest share in one passage that is a question.
    pub asked_coverage: f32,
}

/// How near a candidate is to the best few of a first round, each weighed by its score. All are from 0 to about 1.
#[derive(Debug, Clone, Copy, Default)]
pub struct Kinship {
    /// In meaning.
    pub meaning: f32,
    /// In turns, within one session.
    pub turns: f32,
    /// In time, on a scale of three days.
    pub days: f32,
    /// The share of those few that are notes or records from one hand, which time ties together better than order.
    pub logged: f32,
}

/// All that the engine measured of one candidate. A memory stands where the message that said it does.
#[derive(Debug, Clone, Copy)]
pub struct Observation<'a> {
    /// Its own match.
    pub own: Match,
    /// That of the turn that it replies to.
    pub prompt: Match,
    /// The `words` of the turn before the prompt.
    pub earlier_words: f32,
    /// The share of terms in it and its prompt together.
    pub exchange_coverage: f32,
    /// The share in it and the few turns around it.
    pub window_coverage: f32,
    /// The best `meaning` in its session.
    pub session_meaning: f32,
    /// Its nearness to the best candidates, which finds the rest of an answer.
    pub kinship: Kinship,
    /// The logarithm of how few items are near the query's dates.
    pub date_rarity: f32,
    /// Whether the query names its speaker and no other.
    pub by_named_speaker: bool,
    /// Who produced it.
    pub role: Role,
    /// The turns before it, if its session is a dialogue.
    pub turns_before: Option<usize>,
    /// Its session's BM25, as a share of the best session's.
    pub session_words: f32,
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
    pub(super) fn guides(&self) -> bool {
        self.memory.is_some_and(|memory| memory.category.guides())
    }

    fn is_given(&self) -> bool {
        self.is_memory && self.memory.is_some_and(|memory| memory.current.origin.message.is_none())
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
    // The rest of a long message dilutes its one good passage, by at most so much.
    meaning: seen.own.whole_meaning.max(seen.own.meaning - 1.0),

    words: seen.own.words,
    words_squared: seen.own.words * seen.own.words,
    words_coverage: seen.own.coverage,
    words_in_long_query: seen.own.words * (query.wording.terms.len().min(64) as f32 / 8.0).ln_1p(),

    turns_question_meaning: seen.prompt.asked_meaning.max(0.0),
    turns_question_words: seen.prompt.asked_coverage,
    turns_earlier_words: seen.earlier_words,
    turns_exchange_words: seen.exchange_coverage,
    turns_window_words: seen.window_coverage,

    session_meaning: seen.session_meaning,
    session_words: seen.session_words * (1.0 - query.advice),
    session_opening: seen.turns_before.map_or(0.0, |turns| 1.0 / (1.0 + turns as f32)),

    hop_meaning: seen.kinship.meaning,
    hop_turns: seen.kinship.turns * (1.0 - seen.kinship.logged) * (1.0 - query.advice),
    hop_days: seen.kinship.days * seen.kinship.logged * (1.0 - query.advice),

    speaker_named: seen.by_named_speaker,
    speaker_not_user: seen.role != Role::User,
    speaker_assistant_quoted: seen.role == Role::Assistant && query.quotes_assistant,
    speaker_assistant_in_past_chat: seen.role == Role::Assistant && query.about_past_chat,

    time_said_then: query.said_then(seen.traits, 1.0) * seen.date_rarity,
    time_near: query.said_then(seen.traits, 7.0).max(query.tells_of_then(seen.traits)),
    time_said_near_and_matches: query.said_then(seen.traits, 7.0) * seen.own.words,
    time_tells_of_then: query.tells_of_then(seen.traits),
    time_asked_and_told: query.asks_when && seen.traits.tells_when,
    time_told: seen.traits.tells_when,

    text_length: seen.traits.length,
    text_length_for_advice: seen.traits.length * query.advice,
    text_asks: seen.traits.asks,
    text_first_person: seen.traits.first_person,
    text_new_words: seen.traits.new_words,

    topic: query.shares_topic(seen.traits),
    topic_for_advice: query.advice * query.shares_topic(seen.traits),

    memory_given: seen.is_given(),
    memory_mined: seen.is_memory && !seen.is_given(),
    memory_for_advice: query.advice * seen.memory.map_or(0.0, |memory| memory.confidence),
    memory_guides_advice: query.advice * f32::from(seen.guides()),
    memory_importance: seen.memory.map_or(0.0, |memory| (f32::from(memory.importance) - 3.0) / 2.0),

    // Between people, a question asks after the other, and a long turn is news. Put to an assistant, a question often
    // carries the fact, and a long turn is a paste.
    person_length: query.about_person() * seen.traits.length,
    person_asks: query.about_person() * seen.traits.asks,
    person_words: query.about_person() * seen.own.words,
    person_window_words: query.about_person() * seen.window_coverage,
    person_tells_of_then: query.about_person() * query.tells_of_then(seen.traits),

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
