//! Compares the words of a claim with those of a stored text.
//!
//! Vectors cannot tell "allergic to sesame" from "allergic to peanuts", or a liking from a dislike. Words can.

use recalld_core::text::{is_han, mostly_chinese};
use rustc_hash::FxHashSet;

use super::{
    claims::{Claim, stances},
    particulars::numbers,
};
use crate::{keywords::Keywords, phrases::spaced};

/// Stands in for the share of words where the two are in different languages.
const TRANSLATED_SHARE: f32 = 0.4;
/// A swap is of up to so many words, or Chinese characters.
const LONGEST_SWAP: usize = 3;
/// Stands for a mark, and for either end of a text.
const EDGE: &str = ".";

/// A claim beside what was `said`, and beside the `exchange` that it was part of.
pub(super) struct Comparison<'a> {
    claim: &'a Claim,
    said: &'a str,
    exchange: &'a str,
    claimed: Keywords,
    around: Keywords,
}

impl<'a> Comparison<'a> {
    pub fn new(claim: &'a Claim, said: &'a str, exchange: &'a str) -> Self {
        Self { claim, said, exchange, claimed: Keywords::of(&claim.text), around: Keywords::of(exchange) }
    }

    fn is_translated(&self) -> bool {
        mostly_chinese(&self.claim.text) != mostly_chinese(self.said)
    }

    /// From 0 to 1: how many of the claim's words are accounted for. Those only in the turns around count half.
    pub fn share(&self) -> f32 {
        let Keywords { telling, pairs, .. } = &self.claimed;
        let share_in = |stored: &Keywords| {
            let shares = [(telling, &stored.telling), (pairs, &stored.pairs)]
                .map(|(ours, theirs)| ours.intersection(theirs).count() as f32 / ours.len().max(1) as f32);
            shares[0].max(shares[1])
        };
        let share = (share_in(&Keywords::of(self.said)) + share_in(&self.around)) / 2.0;
        if self.is_translated() { share.max(TRANSLATED_SHARE) } else { share }
    }

    /// Whether the exchange has each of the claim's names and numbers. "Postgres" is in "PostgreSQL".
    pub fn has_particulars(&self) -> bool {
        let (words, stored) = (spaced(self.exchange), numbers(self.exchange));
        let is_spelt_otherwise = self.is_translated() && !self.claim.text.contains(is_han);
        (is_spelt_otherwise || self.claim.names.iter().all(|name| words.contains(&format!(" {name}"))))
            && numbers(&self.claim.text).iter().all(|number| *number == 1 || stored.contains(number))
    }

    /// Whether a clause of the claim takes the other side from the stored clause that has most of its words.
    pub fn is_opposed(&self) -> bool {
        let read = |text| stances(text).into_iter().map(|(clause, against)| (Keywords::of(&clause).telling, against));
        let said: Vec<_> = read(self.said).collect();
        read(&self.claim.text).any(|(claimed, against)| {
            let shared = said.iter().map(|(stored, theirs)| (claimed.intersection(stored).count(), *theirs == against));
            shared.max().is_some_and(|(shared, agrees)| !agrees && shared > 0 && 2 * shared >= claimed.len())
        })
    }

    /// Whether, between the same two words, the claim has something that is not stored, and the text something else.
    pub fn is_swapped(&self) -> bool {
        let (claim, said) = (spaced(&self.claim.as_the_user), spaced(self.said));
        let (claim, said) = (words(&claim), words(&said));
        let is_new = |run: &[&str], other: &Keywords, other_text: &str| {
            let text = run[1..run.len() - 1].join(if run[1].contains(is_han) { "" } else { " " });
            let telling = Keywords::of(&text).telling;
            // The segmenter may have joined the same characters to others there.
            let is_within_a_word = text.contains(is_han) && other_text.contains(&text);
            !telling.is_empty() && telling.is_disjoint(&other.telling) && !is_within_a_word
        };
        let unstored = runs(&claim).filter(|run| is_new(run, &self.around, self.exchange));
        let frames: FxHashSet<_> = unstored.map(frame).filter(|&frame| frame != (EDGE, EDGE)).collect();
        runs(&said).any(|run| frames.contains(&frame(run)) && is_new(run, &self.claimed, &self.claim.text))
    }
}

fn words(spaced: &str) -> Vec<&str> {
    let words = spaced.split_whitespace().map(|word| if word.contains(char::is_alphanumeric) { word } else { EDGE });
    [EDGE].into_iter().chain(words).chain([EDGE]).collect()
}

/// Each short run of words with no mark in it, with the word on each side.
fn runs<'a>(words: &'a [&'a str]) -> impl Iterator<Item = &'a [&'a str]> {
    (1..=LONGEST_SWAP).flat_map(|length| words.windows(length + 2)).filter(|run| !run[1..run.len() - 1].contains(&EDGE))
}

fn frame<'a>(run: &[&'a str]) -> (&'a str, &'a str) {
    (run[0], run[run.len() - 1])
}
