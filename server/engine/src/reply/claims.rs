//! Finds where a reply says that something was said or agreed before, by the cues in `data/claim-cues.*.txt`.

use std::sync::LazyLock;

use recalld_core::text::{fold, terms};
use regex::Regex;

use crate::phrases;

/// A sentence is read up to this many bytes on each side of its cue.
const REACH: usize = 400;
const CLAUSE_MARKS: [char; 2] = [',', ':'];

struct Cues {
    user: Regex,
    anyone: Regex,
    unsure: Regex,
    aside: Regex,
}

static CUES: LazyLock<Cues> = LazyLock::new(|| {
    let files = [include_str!("../../data/claim-cues.en.txt"), include_str!("../../data/claim-cues.zh.txt")];
    let mut lines: Vec<(&str, String)> = Vec::new();
    for (class, pattern) in phrases::lines(files) {
        let expand = |text: String, (name, part): &(&str, String)| text.replace(&format!("{{{name}}}"), part);
        lines.push((class, format!("(?:{})", lines.iter().fold(pattern.trim().to_owned(), expand))));
    }
    let class = |name: &str| {
        let patterns: Vec<_> = lines.iter().filter(|(class, _)| *class == name).map(|(_, it)| it.as_str()).collect();
        // The Unicode forms would take the search off its fast path in Chinese text.
        let pattern = patterns.join("|").replace(r"\b", r"(?-u:\b)").replace(r"\w", "[a-z]");
        Regex::new(&pattern).expect("the built-in cues are valid")
    };
    Cues { user: class("user"), anyone: class("anyone"), unsure: class("unsure"), aside: class("aside") }
});

/// What a sentence says was said before.
pub(super) struct Claim {
    /// In lower case, and without the cue. It may be empty: "as we agreed."
    pub text: String,
    /// Whether only the user's own words can bear it out.
    pub by_user: bool,
}

/// The first claim in `sentence`.
pub(super) fn claim(sentence: &str) -> Option<Claim> {
    let text = fold(sentence).replace(['*', '_'], "").split_whitespace().collect::<Vec<_>>().join(" ");
    let found = [(&CUES.user, true), (&CUES.anyone, false)].map(|(cues, by_user)| Some((cues.find(&text)?, by_user)));
    let (cue, by_user) = found.into_iter().flatten().min_by_key(|(cue, _)| cue.start())?;
    let before = &text[text.ceil_char_boundary(cue.start().saturating_sub(REACH))..cue.start()];
    let after = &text[cue.end()..text.floor_char_boundary(cue.end() + REACH)];
    if CUES.unsure.is_match(before) || is_quoted(before) {
        return None;
    }

    let before = CUES.aside.find_iter(before).last().map_or(before, |aside| &before[aside.end()..]);
    let after = CUES.aside.find(after).map_or(after, |aside| &after[..aside.start()]);
    let in_clause = (before.rsplit(CLAUSE_MARKS).next()?, after.split(CLAUSE_MARKS).next()?);
    // "The hotel you mentioned is full" claims the hotel, "you said you ski, which…" its clause, and "as agreed, …" the rest.
    let parts = [in_clause.0, in_clause.1, after, before];
    let text = parts.into_iter().find(|part| !terms(part).is_empty()).unwrap_or_default();
    Some(Claim { text: text.trim_matches(|c: char| !c.is_alphanumeric()).to_owned(), by_user })
}

/// Whether a quotation is open at the end of `text`. Its words are then someone else's, or a draft.
fn is_quoted(text: &str) -> bool {
    let count = |mark| text.matches(mark).count();
    count('"') % 2 == 1 || count('“') > count('”') || count('「') > count('」')
}
