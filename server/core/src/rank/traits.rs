//! What the ranker knows of an item before any query.

use super::{
    cues::{Cue, Cues},
    days::Days,
};
use crate::{
    dates::{self, Lean},
    item::Item,
    memory::Category,
    message::Role,
    text::is_question,
    topics::{TopicHead, Topics},
};

/// The manner of a text shows in its start, and a pasted log should cost no more than a turn.
const LOOKED_AT: usize = 4096;
/// An item with more passages is a pasted document. It is found by one of them, so its length counts as one's.
const DOCUMENT: usize = 24;
const MOST_DATES: usize = 8;

/// Facts about one item's text.
#[derive(Debug, Clone, Default)]
pub struct Traits {
    pub(super) day: Days,
    pub(super) dates: Box<[Days]>,
    pub(super) topics: Topics,
    /// Whether it holds a time expression.
    pub tells_when: bool,
    /// The share of its passages that are questions.
    pub(super) asks: f32,
    /// These three are logarithms of counts.
    pub(super) length: f32,
    pub(super) first_person: f32,
    pub(super) new_words: f32,
}

impl Traits {
    /// `vector` gives the unit vector of the whole text, which has so many `words`.
    pub fn new(item: &Item, vector: impl FnOnce() -> Vec<f32>, head: &TopicHead, words: usize) -> Self {
        let content = item.content();
        let text = &content[..content.floor_char_boundary(LOOKED_AT)];
        let first_person = Cues::of(text).count(Cue::Speaker);
        let about_the_user = item.memory().is_some() || (item.role() == Role::User && first_person > 0);
        let questions = item.passages().iter().filter(|passage| is_question(&content[passage.span.clone()])).count();
        let mentions = dates::mentions(text, item.day(), Lean::Nearest);
        Self {
            day: item.day().into(),
            topics: if about_the_user { head.of_statement(&vector()) } else { Topics::default() },
            tells_when: !mentions.is_empty() || dates::tells_when(text),
            dates: mentions.into_iter().take(MOST_DATES).map(|mention| mention.period.into()).collect(),
            asks: questions as f32 / item.passages().len().max(1) as f32,
            length: (words.min(if item.passages().len() > DOCUMENT { 12 } else { 100 }) as f32).ln_1p(),
            first_person: (first_person.min(6) as f32).ln_1p(),
            new_words: 0.0,
        }
    }

    /// Notes how many of its words are in no earlier item. The first mention of a thing usually says the most of it.
    pub fn set_new_words(&mut self, count: usize) {
        self.new_words = (count.min(10) as f32).ln_1p();
    }
}

/// Whether a sentence speaks to or about the listener.
pub fn addresses_listener(sentence: &str) -> bool {
    Cues::of(sentence).has(Cue::Listener)
}

impl Category {
    /// Whether it is the kind of thing that advice should respect.
    pub fn guides(self) -> bool {
        matches!(self, Self::Preference | Self::Constraint | Self::Instruction)
    }
}
