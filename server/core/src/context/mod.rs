//! The context block: hits written for a prompt, within a token budget.
//!
//! Lines are offered to a [`Block`] in order of worth, and those that fit are written under their headings. Stored
//! text is kept on one line with `<` escaped, so it can neither forge a line nor close the block.

mod line;
mod phrases;
#[cfg(test)]
mod tests;
mod tokens;

use std::{borrow::Cow, collections::BTreeMap};

use jiff::civil::Date;
pub use phrases::{Heading, Language};
pub use tokens::tokens;

use crate::{hit::Hit, memory::Status, rank::RELEVANT};

const OPEN: &str = "<past_memory>\n";
const CLOSE: &str = "</past_memory>";
/// No line takes more tokens, however much room there is.
const LONGEST_LINE: usize = 400;
/// A line may take this many even when that leaves less for the lines after it.
const FAIR_LINE: usize = 120;

/// A block being filled.
pub struct Block {
    phrases: &'static phrases::Phrases,
    today: Date,
    left: usize,
    lines: BTreeMap<Heading, Vec<String>>,
}

impl Block {
    /// An empty block of at most `budget` tokens, whose ages count from `today`.
    pub fn new(language: Language, today: Date, budget: usize) -> Self {
        let phrases = language.phrases();
        let frame = tokens(OPEN) + tokens(&phrases.preamble) + 1 + tokens(CLOSE);
        Self { phrases, today, left: budget.saturating_sub(frame), lines: BTreeMap::new() }
    }

    /// The tokens that are not yet spent.
    pub fn left(&self) -> usize {
        self.left
    }

    /// Adds the lines that fit in `allowance` tokens, and keeps only those in `hits`. The first is worth the most.
    pub fn fill(&mut self, hits: &mut Vec<Hit>, allowance: usize, heading: impl Fn(&Hit) -> Heading) {
        let floor = self.left.saturating_sub(allowance);
        let mut waiting = hits.len();
        hits.retain(|hit| {
            let heading = heading(hit);
            let title =
                if self.lines.contains_key(&heading) { 0 } else { tokens(&self.phrases.headings[&heading]) + 1 };
            let room = (self.left - floor).saturating_sub(title);
            let share = (room / waiting).clamp(FAIR_LINE, LONGEST_LINE).min(room);
            waiting -= 1;
            let Some(line) = line::line(hit, heading, self.phrases, self.today, share) else { return false };
            self.left -= title + tokens(&line);
            self.lines.entry(heading).or_default().push(line);
            true
        });
    }

    /// The heading that a recalled hit goes under.
    pub fn band(hit: &Hit) -> Heading {
        match hit.status {
            Status::Superseded => Heading::Outdated,
            Status::Archived | Status::Pending => Heading::Archived,
            Status::Active if hit.relevance >= RELEVANT => Heading::Relevant,
            Status::Active => Heading::PossiblyRelevant,
        }
    }

    /// The text, or nothing if no line fitted. Under each heading the line worth most comes last, nearest the question.
    pub fn finish(self) -> String {
        if self.lines.is_empty() {
            return String::new();
        }
        let mut text = format!("{OPEN}{}\n", self.phrases.preamble);
        for (heading, lines) in self.lines {
            text.extend([&self.phrases.headings[&heading], "\n"]);
            text.extend(lines.into_iter().rev());
        }
        text + CLOSE
    }
}

/// `text` without the blocks that an agent pasted into it. Stored again, they would outlive a Forget.
pub fn without_blocks(text: &str) -> Cow<'_, str> {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((before, (_, after))) = rest.split_once(OPEN).and_then(|(a, b)| Some((a, b.split_once(CLOSE)?))) {
        let block = &rest[before.len()..rest.len() - after.len()];
        let ours = [Language::English, Language::Chinese]
            .iter()
            .any(|l| block[OPEN.len()..].starts_with(&l.phrases().preamble));
        kept.extend([before, if ours { "" } else { block }]);
        rest = after;
    }
    if rest.len() == text.len() { text.into() } else { (kept + rest).into() }
}
