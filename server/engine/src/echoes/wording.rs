//! Tells whether a sentence repeats a memory, by the words that they share.

use std::{ops::Range, sync::LazyLock};

use recalld_core::{
    message::{Message, Role},
    rank::addresses_listener,
    text::{Term, list_entries, sentences, terms},
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    holdings::Holdings,
    index::{RowId, Words},
};

/// The share of a memory's words that makes an echo: in the reply to it, said to the user later, and anywhere.
pub(super) const IN_REPLY: f32 = 0.25;
pub(super) const TO_THE_USER: f32 = 0.5;
const ANYWHERE: f32 = 0.95;
/// Two words alone, such as "like" and "tea", turn up together by chance.
const FEWEST_FOR_A_COPY: usize = 3;

static FRAMING: LazyLock<FxHashSet<Term>> = LazyLock::new(|| {
    let files = [include_str!("../../data/framing-words.en.txt"), include_str!("../../data/framing-words.zh.txt")];
    files.into_iter().flat_map(list_entries).flat_map(terms).collect()
});

fn words(text: &str) -> FxHashSet<Term> {
    terms(text).into_iter().filter(|term| !term.is_pair()).collect()
}

/// A text's distinct words, each weighed by how rare it is for this user. The weights add up to 1.
pub(crate) struct Wording(FxHashMap<Term, f32>);

impl Wording {
    pub fn new(held: &Holdings, text: &str) -> Self {
        let rarity = |term| Words::rarity(held.index.words.rows(term).len(), held.index.rows.len());
        let mut weights: FxHashMap<_, _> = words(text).into_iter().map(|term| (term, rarity(term))).collect();
        let total: f32 = weights.values().sum();
        weights.values_mut().for_each(|weight| *weight /= total);
        Self(weights)
    }

    fn share(&self, has: impl Fn(Term) -> bool) -> f32 {
        self.0.iter().filter(|(term, _)| has(**term)).fold(0.0, |sum, (_, weight)| sum + weight)
    }

    /// From 0 to 1: how much of the wording is in `text`.
    pub fn share_in(&self, text: &str) -> f32 {
        let words = words(text);
        self.share(|term| words.contains(&term))
    }

    /// The same for a stored passage, which is not read.
    pub(super) fn share_in_row(&self, held: &Holdings, row: RowId) -> f32 {
        self.share(|term| held.index.words.rows(term).binary_search(&row).is_ok())
    }

    /// Its words that do more than frame it.
    pub fn telling(&self) -> impl Iterator<Item = Term> {
        self.0.keys().copied().filter(|term| !FRAMING.contains(term))
    }

    /// Its rarest words, of which any text with a share of [`TO_THE_USER`] has at least one.
    pub(super) fn rarest(&self) -> impl Iterator<Item = Term> {
        let mut by_weight: Vec<_> = self.0.iter().collect();
        by_weight.sort_by(|a, b| b.1.total_cmp(a.1));
        // A little over 1, so that rounding drops no word.
        by_weight.into_iter().scan(1.001, |left, (&term, weight)| {
            (std::mem::replace(left, *left - weight) >= TO_THE_USER).then_some(term)
        })
    }

    /// The sentences `within` a message that repeat the wording. `is_reply` if it answers a turn that stated it.
    pub fn echoes_in(&self, message: &Message, within: Range<usize>, is_reply: bool) -> Vec<Range<usize>> {
        let spans = sentences(&message.content[within.clone()]).into_iter();
        let spans = spans.map(|span| within.start + span.start..within.start + span.end);
        spans.filter(|span| self.is_echo(&message.content[span.clone()], message.role, is_reply)).collect()
    }

    fn is_echo(&self, sentence: &str, role: Role, is_reply: bool) -> bool {
        let words = words(sentence);
        let share = self.share(|term| words.contains(&term));
        let is_copy = share > ANYWHERE && self.0.len() >= FEWEST_FOR_A_COPY;
        match role {
            Role::Assistant => {
                let tells =
                    share > ANYWHERE || self.share(|term| words.contains(&term) && !FRAMING.contains(&term)) > 0.0;
                let to_the_user = || share >= TO_THE_USER && self.0.len() > 1 && addresses_listener(sentence);
                is_copy || (tells && ((is_reply && share >= IN_REPLY) || to_the_user()))
            }
            Role::System | Role::Tool => is_copy || (is_reply && share > ANYWHERE),
            // The user's own sentence goes only if it says nothing else.
            Role::User => share > ANYWHERE && words.iter().all(|term| self.0.contains_key(term)),
        }
    }
}
