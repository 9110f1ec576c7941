//! What the ranker knows of a query.

use std::ops::Range;

use jiff::civil::Date;

use super::{
    Traits,
    cues::{Cue, Cues},
    days::Days,
};
use crate::{
    dates::{self, Lean},
    head::sigmoid,
    text::{Term, find_word, is_han, terms},
    topics::{TopicHead, Topics},
};

/// A query longer than twice this is a paste, and the question is at one of its ends.
const END: usize = 600;
/// "In May" may be any May, the latest most likely.
const YEARS_BACK: [f32; 4] = [1.0, 0.7, 0.6, 0.5];
const MOST_DATES: usize = 4;

/// Whether a query means little without the turns before it: "what about that one?", "那个呢".
pub fn leans_on_context(query: &str) -> bool {
    if query.len() > END {
        return false;
    }
    let (words, cues) = (terms(query).into_iter().filter(|term| !term.is_pair()).count(), Cues::of(query));
    let points = cues.has(Cue::Pointer) || (cues.has(Cue::WeakPointer) && !cues.has(Cue::Speaker));
    words == 0 || (words <= 2 && points && dates::mentions(query, Date::constant(2000, 1, 1), Lean::Past).is_empty())
}

/// A query's words, made ready for both searches.
#[derive(Debug, Clone)]
pub struct Wording {
    /// The query, or its two ends.
    pub text: String,
    /// The text to embed.
    pub for_model: String,
    /// Each distinct term, and how much it counts.
    pub terms: Vec<(Term, f32)>,
    /// The speakers that it names.
    pub speakers: Vec<String>,
    dates: Vec<(Days, f32)>,
    today: Days,
}

impl Wording {
    /// Reads `query`, asked on `today` of a user whose conversations have these `speakers`.
    pub fn new<'a>(query: &str, today: Date, speakers: impl Iterator<Item = &'a str>) -> Self {
        let text = if query.len() > 2 * END {
            format!(
                "{}\n{}",
                &query[..query.floor_char_boundary(END)],
                &query[query.ceil_char_boundary(query.len() - END)..]
            )
        } else {
            query.to_owned()
        };
        let find = |name: &str| find_word(&text, name).or_else(|| find_word(&text, name.split_whitespace().next()?));
        let named: Vec<_> = speakers.filter_map(|name| Some((name.to_owned(), find(name)?))).collect();
        let mentions = dates::mentions(&text, today, Lean::Past);

        // A speaker's name and a date say where to look, and are seldom among the words that were said.
        let spans = named.iter().map(|(_, span)| span).chain(mentions.iter().map(|mention| &mention.span));
        let pointers: Vec<Term> = spans.flat_map(|span| terms(&text[span.clone()])).collect();
        let mut found = terms(&text);
        let mut seen = rustc_hash::FxHashSet::default();
        found.retain(|term| seen.insert(*term));
        let weight = |term: Term| {
            if pointers.contains(&term) {
                0.2
            } else if term.is_pair() {
                0.4
            } else {
                1.0
            }
        };

        let dates = mentions.iter().take(MOST_DATES).flat_map(|mention| {
            let years = if mention.yearless { &YEARS_BACK[..] } else { &YEARS_BACK[..1] };
            (0..).zip(years).map(|(back, &weight)| (Days::from(mention.period).years_earlier(back), weight))
        });
        Self {
            for_model: if let [(_, span)] = &named[..] { in_first_person(&text, span.clone()) } else { text.clone() },
            terms: found.into_iter().map(|term| (term, weight(term))).collect(),
            dates: dates.collect(),
            speakers: named.into_iter().map(|(name, _)| name).collect(),
            today: today.into(),
            text,
        }
    }
}

/// People say "I" of themselves, so a question about a speaker is nearer to their words without their name.
fn in_first_person(text: &str, name: Range<usize>) -> String {
    let (before, after) = (&text[..name.start], &text[name.end..]);
    match after.strip_prefix("'s").or_else(|| after.strip_prefix("’s")) {
        Some(after) => format!("{before}my{after}"),
        None if text.contains(is_han) => format!("{before}我{after}"),
        None => format!("{before}I{after}"),
    }
}

/// A query with its meaning read.
#[derive(Debug, Clone)]
pub struct Inquiry {
    /// Its words.
    pub wording: Wording,
    topics: Topics,
    /// The log-odds that it is about someone's life or work, and not general knowledge.
    pub(super) personal: f32,
    /// The chance that it asks for advice or for work, to which preferences apply.
    pub advice: f32,
    pub(super) asks_when: bool,
    /// Whether it asks what the assistant said.
    pub quotes_assistant: bool,
    /// Whether it refers to an earlier conversation.
    pub about_past_chat: bool,
    pub(super) about_present: bool,
}

impl Inquiry {
    /// `vector` is the unit vector of [`Wording::for_model`].
    pub fn new(wording: Wording, vector: &[f32], head: &TopicHead) -> Self {
        let cues = Cues::of(&wording.text);
        Self {
            topics: head.of_request(vector),
            personal: head.is_personal(vector),
            // Put in the first person, a question about somebody else can read like a request.
            advice: if wording.speakers.is_empty() { sigmoid(head.wants_advice(vector)) } else { 0.0 },
            asks_when: dates::asks_when(&wording.text),
            quotes_assistant: cues.has(Cue::Told),
            about_past_chat: cues.has(Cue::Chat),
            about_present: cues.has(Cue::Present),
            wording,
        }
    }

    /// Whether it names a date.
    pub fn is_dated(&self) -> bool {
        !self.wording.dates.is_empty()
    }

    /// 1 if it names a speaker. Talk between people is scored apart from requests to an assistant.
    pub(super) fn about_person(&self) -> f32 {
        f32::from(!self.wording.speakers.is_empty())
    }

    fn best_date(&self, fit: impl Fn(Days) -> f32) -> f32 {
        self.wording.dates.iter().fold(0.0, |best, &(days, weight)| best.max(weight * fit(days)))
    }

    /// From 0 to 1: how near the item was said to a date that the query names, on a scale of so many days.
    pub fn said_then(&self, item: &Traits, scale: f32) -> f32 {
        self.best_date(|days| days.nearness(item.day, scale))
    }

    /// From 0 to 1: how well a date in the item's text agrees with one that the query names.
    pub fn tells_of_then(&self, item: &Traits) -> f32 {
        self.best_date(|days| item.dates.iter().fold(0.0, |best, &named| best.max(days.agreement(named))))
    }

    /// From 0 to 1: whether the item bears on what the query is about.
    pub fn shares_topic(&self, item: &Traits) -> f32 {
        self.topics.overlap(&item.topics)
    }

    /// From 1 for today, halving at a month.
    pub(super) fn freshness(&self, item: &Traits) -> f32 {
        1.0 / (1.0 + self.wording.today.after(item.day) / 30.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_query_with_no_subject_of_its_own_leans_on_earlier_turns() {
        for query in [
            "what about that one?",
            "那个呢",
            "why?",
            "and is it any good?",
            "What did I say about it?",
            "tell me more",
        ] {
            assert!(leans_on_context(query), "{query}");
        }
        for query in
            ["Where is the spare key?", "locker code", "咖啡怎么点", "What is my address this year?", "我住哪里呢"]
        {
            assert!(!leans_on_context(query), "{query}");
        }
    }

    #[test]
    fn a_named_speaker_is_found_by_whole_word_and_put_in_the_first_person() {
        let read = |query| Wording::new(query, Date::constant(2024, 5, 1), ["Ana Silva", "Sam"].into_iter());
        assert_eq!(read("What is ana's job?").for_model, "What is my job?");
        assert_eq!(read("Did Sam meet Ana?").speakers, ["Ana Silva", "Sam"]);
        assert!(read("Is the banana the same?").speakers.is_empty());
    }
}
