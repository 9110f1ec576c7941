//! The time words of both languages, as one trie from which the tokenizer takes the longest match.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::{
    Deserialize,
    de::value::{Error, StrDeserializer},
};

use crate::text::list_entries;

/// What a word can do in a time expression. The word lists use these names.
#[derive(Debug, Clone, Copy, Deserialize)]
pub(super) enum Tag {
    /// Its value is 1 to 12.
    Month,
    /// Its value is 1 for Monday to 7.
    Weekday,
    Weekend,
    /// A run of months. Its value is the first month × 100 + their number.
    Season,
    /// Its value is the further days off × 10,000 + the month × 100 + the day.
    Holiday,
    /// Its value is in days from today.
    Day,
    /// Its value is in years from this one.
    Year,
    /// The last few days. Its value is how many.
    Recent,
    Daypart,
    /// Its value is its nominal length in days.
    Unit,
    /// "last", "this", "next". Its value is in units from the present one.
    Shift,
    /// A shift that can measure from today, as in "the past three days".
    Stretch,
    /// A shift to the very next one.
    Coming,
    Last,
    /// Its value is 1 to 3 for the thirds of a period, and 4 or 5 for its halves.
    Part,
    Ago,
    Hence,
    Before,
    After,
    Number,
    Ordinal,
    /// An inexact count. Its value is the most that it can mean.
    Few,
    Half,
    Over,
    Nth,
    DayMark,
    Classifier,
    Article,
    The,
    /// Makes "last year" someone's final year.
    Owner,
    Of,
    In,
    On,
    Between,
    And,
    To,
    /// Shows that a time follows.
    Lead,
    /// Comes before times, but as often before people and amounts.
    WeakLead,
    /// May take a full stop.
    Abbreviation,
    /// Is also a name or a common word, so it needs support.
    Ambiguous,
    /// A month that is a verb in lower case.
    Verb,
    /// Shows that the "may" before it is a verb.
    Infinitive,
    /// Shows that the number before it is an amount.
    Measure,
    /// Shows that the "from April" after it is a person.
    Personal,
    /// Shows that the "in two years" after it is no future date.
    Lapse,
    Subject,
    /// Takes the last character from a Chinese weekday.
    Splits,
    DayCue,
    Address,
    Lunar,
    Past,
    Future,
    Present,
    /// Shows that the date that it leads to is one to come: "moved to Thursday".
    Reschedules,
    /// With the value 1, it only hints at a rule, and only straight after a weekday: 周五不发版.
    Habit,
    /// Shows that the sentence's dates come round again.
    Anniversary,
    /// Tells a time that has no place on the calendar.
    Vague,
    Clock,
    Old,
    When,
    Auxiliary,
    Asks,
    HowMany,
    /// Only keeps its characters from being read as other words.
    Plain,
}

/// A word's tags and value. Unknown words have the default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Sense {
    tags: u64,
    pub value: i32,
}

impl Sense {
    pub const UNKNOWN: Self = Self { tags: 0, value: 0 };

    pub fn new(tag: Tag, value: i32) -> Self {
        Self { tags: 1 << tag as u32, value }
    }

    pub fn is(self, tag: Tag) -> bool {
        self.tags >> tag as u32 & 1 == 1
    }
}

const _: () = assert!((Tag::Plain as u32) < u64::BITS);

struct Trie {
    edges: FxHashMap<(u32, char), u32>,
    senses: Vec<Sense>,
}

static TRIE: LazyLock<Trie> = LazyLock::new(|| {
    let mut trie = Trie { edges: FxHashMap::default(), senses: vec![Sense::UNKNOWN] };
    let files = [include_str!("../../data/time-words.en.txt"), include_str!("../../data/time-words.zh.txt")];
    for line in files.into_iter().flat_map(list_entries) {
        let (head, words) = line.split_once(": ").expect("a line of time words starts with its tag");
        let (name, value) = head.split_once(' ').unwrap_or((head, "0"));
        let tag = Tag::deserialize(StrDeserializer::<Error>::new(name)).expect("the tag is known");
        let sense = Sense::new(tag, value.parse().expect("the value is a number"));
        words.split(", ").for_each(|word| trie.insert(word, sense));
    }
    trie
});

impl Trie {
    fn insert(&mut self, word: &str, sense: Sense) {
        let node = word.chars().fold(0, |node, c| {
            *self.edges.entry((node, c)).or_insert_with(|| {
                self.senses.push(Sense::UNKNOWN);
                self.senses.len() as u32 - 1
            })
        });
        let known = &mut self.senses[node as usize];
        known.tags |= sense.tags;
        if sense.value != 0 {
            known.value = sense.value;
        }
    }
}

/// The length in bytes and the sense of the longest listed word that starts `text` and does not end inside a word.
pub(super) fn longest(text: &str) -> Option<(usize, Sense)> {
    let trie = &*TRIE;
    let (mut node, mut best) = (0, None);
    for (at, c) in text.char_indices() {
        let Some(&next) = trie.edges.get(&(node, narrow(c).to_ascii_lowercase())) else { break };
        node = next;
        let (end, sense) = (at + c.len_utf8(), trie.senses[node as usize]);
        if sense.tags != 0 && !(c.is_ascii() && text[end..].starts_with(continues_word)) {
            best = Some((end, sense));
        }
    }
    best
}

/// Whether `c` can be inside a word of an alphabetic script.
pub(super) fn continues_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || (('\u{C0}'..'\u{2000}').contains(&c) && c.is_alphabetic())
}

/// The ASCII form of a full-width or typographic character.
pub(super) fn narrow(c: char) -> char {
    match c {
        '\u{FF01}'..='\u{FF5E}' => char::from((c as u32 - 0xFEE0) as u8),
        '’' => '\'',
        '–' | '—' => '-',
        _ => c,
    }
}
