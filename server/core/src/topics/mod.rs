//! The everyday topics that a statement or a request bears on.
//!
//! A peanut allergy and "suggest a snack" share no word, and their vectors are no closer than unrelated ones. Both
//! are about food, though. [`TopicHead`] reads such topics off a vector, and the ranker adds their
//! [overlap](Topics::overlap) to its other evidence. The same head tells a personal query from a general-knowledge
//! one, and a request for advice from a look-up.

mod examples;
#[cfg(test)]
mod tests;
mod topic_head;

pub use topic_head::TopicHead;

/// The labels of the example files. A fitted [`TopicHead`] depends on their order.
const NAMES: [&str; COUNT] = [
    "food",
    "drink",
    "travel",
    "lodging",
    "transport",
    "cars",
    "housing",
    "home",
    "health",
    "exercise",
    "sleep",
    "clothes",
    "beauty",
    "gadgets",
    "money",
    "gifts",
    "pets",
    "children",
    "study",
    "career",
    "schedule",
    "writing",
    "code",
    "music",
    "films",
    "books",
    "games",
    "sport",
    "outings",
    "outdoors",
    "garden",
    "people",
    "mind",
    "hobbies",
    "paperwork",
];
const COUNT: usize = 35;
/// [`COUNT`] rounded up to whole vector registers.
const WIDTH: usize = COUNT.next_multiple_of(16);

/// How strongly a text bears on each topic. The default bears on none.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Topics([u8; WIDTH]);

impl Default for Topics {
    fn default() -> Self {
        Self([0; WIDTH])
    }
}

impl Topics {
    /// Takes each topic's strength in 0..1, in the order of [`NAMES`].
    fn new(strengths: impl Iterator<Item = f32>) -> Self {
        let mut topics = Self::default();
        topics.0.iter_mut().zip(strengths).for_each(|(byte, strength)| *byte = (strength * 255.0).round() as u8);
        topics
    }

    /// From 0, when the two share no topic, to 1, when they surely share one.
    ///
    /// Between a request and a statement, it is about the chance that the statement bears on the request's topic.
    pub fn overlap(&self, other: &Topics) -> f32 {
        let shared: u32 = self.0.iter().zip(&other.0).map(|(&a, &b)| u32::from(a) * u32::from(b)).sum();
        (shared as f32 / (255.0 * 255.0)).min(1.0)
    }
}
