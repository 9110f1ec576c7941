//! Finds where a reply says that something was said or agreed before, by the cues in `data/claim-cues.*.txt`.

use std::sync::LazyLock;

use recalld_core::text::{find_word, fold, is_question, list_entries};
use regex::Regex;

use super::particulars;
use crate::{keywords::Keywords, phrases};

/// A sentence is read up to this many bytes on each side of its cue.
const REACH: usize = 400;

struct Cues {
    user: Regex,
    anyone: Regex,
    unsure: Regex,
    aside: Regex,
    thing: Regex,
    against: Regex,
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
    let [user, anyone, unsure, aside, thing, against] =
        ["user", "anyone", "unsure", "aside", "thing", "against"].map(class);
    Cues { user, anyone, unsure, aside, thing, against }
});

static CITED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\[【][^\[\]【】]{1,60}[\]】]").expect("it is valid"));

/// What a sentence says was said before.
pub(super) struct Claim {
    /// In lower case, and without the cue. It is empty if it says nothing in particular: "as we agreed."
    pub text: String,
    /// The same in the first person, as it would have been stored.
    pub as_the_user: String,
    /// Its names, in lower case.
    pub names: Vec<String>,
    /// Whether only the user's own words can bear it out.
    pub by_user: bool,
}

/// The first claim in `sentence`.
pub(super) fn claim(sentence: &str) -> Option<Claim> {
    let text =
        CITED.replace_all(&fold(sentence), "").replace(['*', '_'], "").split_whitespace().collect::<Vec<_>>().join(" ");
    let found = [(&CUES.user, true), (&CUES.anyone, false)].map(|(cues, by_user)| Some((cues.find(&text)?, by_user)));
    let (cue, by_user) = found.into_iter().flatten().min_by_key(|(cue, _)| cue.start())?;
    let before = &text[text.ceil_char_boundary(cue.start().saturating_sub(REACH))..cue.start()];
    let after = &text[cue.end()..text.floor_char_boundary(cue.end() + REACH)];
    if CUES.unsure.is_match(before) || is_quoted(before) {
        return None;
    }

    let before = CUES.aside.find_iter(before).last().map_or(before, |aside| &before[aside.end()..]);
    let after = CUES.aside.find(after).map_or(after, |aside| &after[..aside.start()]);
    let in_clause = (clauses(before).last()?, clauses(after).next()?);
    if is_question(in_clause.1) {
        return None;
    }
    // "The hotel you mentioned is full" claims the hotel, "you said you ski, Ana" its clause, and "as agreed," the rest.
    let thing = CUES.thing.is_match(&format!("{}{}", in_clause.0, cue.as_str().split([' ', '\'']).next()?));
    let parts = [if thing { in_clause.0 } else { "" }, in_clause.1, after, before];
    let text = parts.into_iter().find(|part| is_specific(part)).unwrap_or_default();
    let text = text.trim_matches(|c: char| !c.is_alphanumeric()).to_owned();
    Some(Claim { names: particulars::names(sentence, &text), as_the_user: in_first_person(&text), text, by_user })
}

/// The clauses of `text` in lower case, each with whether it denies or rejects what it names.
pub(super) fn stances(text: &str) -> Vec<(String, bool)> {
    let text = fold(text);
    let parts = CUES.aside.split(&text).flat_map(|part| part.split([',', '.', '!', '?', '。', '\n']));
    parts
        .flat_map(|part| part.split(" and "))
        .map(|clause| (clause.to_owned(), CUES.against.is_match(clause)))
        .collect()
}

fn in_first_person(text: &str) -> String {
    let swaps = list_entries(include_str!("../../data/first-person.txt")).filter_map(|line| line.split_once(": "));
    swaps.fold(text.to_owned(), |mut text, (theirs, own)| {
        while let Some(span) =
            if theirs.is_ascii() { find_word(&text, theirs) } else { text.find(theirs).map(|at| at..at + theirs.len()) }
        {
            text.replace_range(span, own);
        }
        text
    })
}

fn is_specific(text: &str) -> bool {
    !Keywords::of(text).telling.is_empty() || particulars::numbers(text).iter().any(|&number| number != 1)
}

/// Splits at commas and colons, but not within `40,000` or `9:30`.
fn clauses(text: &str) -> impl Iterator<Item = &str> {
    let is_in_number = move |at: usize| {
        [text[..at].chars().next_back(), text[at + 1..].chars().next()]
            .iter()
            .all(|c| c.is_some_and(|c| c.is_ascii_digit()))
    };
    let ends = text.match_indices([',', ':']).map(|(at, _)| at).filter(move |&at| !is_in_number(at));
    ends.chain([text.len()]).scan(0, move |start, end| Some(&text[std::mem::replace(start, end + 1)..end]))
}

/// Whether a quotation is open at the end of `text`. Its words are then someone else's, or a draft.
fn is_quoted(text: &str) -> bool {
    let count = |mark| text.matches(mark).count();
    count('"') % 2 == 1 || count('“') > count('”') || count('「') > count('」')
}
