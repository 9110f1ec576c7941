//! What is known of single words and short phrases, from `data/reconcile/{cues,words}.*.txt`.
//!
//! A *cue* says how a statement is meant ("no longer", "also", "还是"). A *sense* says what it is about, and is shared
//! by synonyms and translations. A phrase may have both: "moved" is a change, and is about where one lives.

use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;
use serde::{Deserialize, de::value::StrDeserializer};

use super::atoms::{Atom, atoms, key};
use crate::text::list_entries;

const CUES: [&str; 2] =
    [include_str!("../../data/reconcile/cues.en.txt"), include_str!("../../data/reconcile/cues.zh.txt")];
const WORDS: [&str; 2] =
    [include_str!("../../data/reconcile/words.en.txt"), include_str!("../../data/reconcile/words.zh.txt")];
const DOMAINS: &str = include_str!("../../data/reconcile/domains.txt");
/// Hashes and blobs have no stem, and the stemmer is slow on them.
const LONGEST_WORD: usize = 30;

pub(super) static LEXICON: LazyLock<Lexicon> = LazyLock::new(Lexicon::load);

/// The headings of the cue files, where each is explained. Those before `Filler` are shown to the classifier.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Cue {
    Not,
    Cease,
    Former,
    Change,
    Now,
    Fresh,
    Correction,
    Addition,
    Still,
    Like,
    Dislike,
    Only,
    Past,
    Dated,
    Future,
    Habit,
    Hedge,
    Must,
    Article,
    Copula,
    Pronoun,
    Listener,
    Contrast,
    Together,
    Done,
    Pending,
    Errand,
    Filler,
    Speaker,
    Determiner,
    Pivot,
    Purpose,
    Place,
    Source,
    Goal,
    Conjunction,
    ThirdPerson,
    Numbered,
    Companion,
    Decider,
    Ordinal,
}

/// A set of cues.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Cues(u64);

impl Cues {
    pub fn has(self, cue: Cue) -> bool {
        self.0 >> cue as u8 & 1 == 1
    }

    pub fn any(self, cues: &[Cue]) -> bool {
        cues.iter().any(|&cue| self.has(cue))
    }

    pub fn with(self, cue: Cue) -> Self {
        Self(self.0 | 1 << cue as u8)
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether each cue that bears on meaning is present.
    pub fn flags(self) -> impl Iterator<Item = bool> {
        (0..Cue::Filler as u8).map(move |bit| self.0 >> bit & 1 == 1)
    }
}

/// The headings of the word files, where each is explained.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    Person,
    Attribute,
    Holds,
    Gathers,
    Happens,
    Value,
    Setting,
    Number,
    Name,
    Light,
    Quality,
    Plain,
}

pub(super) const ROLES: usize = Role::Plain as usize + 1;

#[derive(Debug, Clone, Copy)]
pub(super) struct Sense {
    /// The first of its synonyms, which is English where there is an English one.
    pub concept: &'static str,
    pub role: Role,
    /// Shared by words that are alternatives to each other, such as the colours. Zero for none.
    pub family: u64,
    /// A bit for each line of `data/reconcile/domains.txt` that names the concept or its family.
    pub domains: u64,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Entry {
    pub cues: Cues,
    pub sense: Option<Sense>,
}

#[derive(Default)]
pub(super) struct Lexicon {
    /// The beginnings of phrases are here too, as `None`, so that a search knows when to stop.
    phrases: FxHashMap<u64, Option<Entry>>,
    stems: FxHashMap<u64, Sense>,
    concepts: FxHashMap<&'static str, Sense>,
}

impl Lexicon {
    fn load() -> Self {
        let mut lexicon = Self::default();
        for (heading, phrase) in CUES.into_iter().flat_map(sections) {
            let entry = lexicon.entry(phrase);
            entry.cues = entry.cues.with(named(heading));
        }
        let mut domains: FxHashMap<&str, u64> = FxHashMap::default();
        for (bit, line) in list_entries(DOMAINS).enumerate() {
            line.split_whitespace().for_each(|name| *domains.entry(name).or_default() |= 1 << bit);
        }
        for (heading, synonyms) in WORDS.into_iter().flat_map(sections) {
            let (role, family) = heading.split_once(' ').unwrap_or((heading, ""));
            let concept = synonyms.split('=').next().unwrap_or(synonyms);
            let sense = *lexicon.concepts.entry(concept).or_insert(Sense {
                concept,
                role: named(role),
                family: if family.is_empty() { 0 } else { key(family) },
                domains: [concept, family].iter().filter_map(|name| domains.get(name)).fold(0, |all, bits| all | bits),
            });
            for phrase in synonyms.split('=') {
                lexicon.entry(phrase).sense.get_or_insert(sense);
                if phrase.bytes().all(|byte| byte.is_ascii_lowercase()) {
                    lexicon.stems.entry(stem(phrase)).or_insert(sense);
                }
            }
        }
        lexicon
    }

    fn entry(&mut self, phrase: &str) -> &mut Entry {
        let path = atoms(&phrase.replace('_', " ")).fold(0, |path, atom| {
            self.phrases.entry(path).or_default();
            key((path, atom.key))
        });
        self.phrases.entry(path).or_default().get_or_insert_default()
    }

    /// The longest listed phrase that `atoms` start with, and how many of them it takes.
    pub fn phrase(&self, atoms: &[Atom]) -> Option<(Entry, usize)> {
        let mut path = 0;
        let steps = atoms.iter().map_while(|atom| {
            path = key((path, atom.key));
            self.phrases.get(&path)
        });
        steps.zip(1..).filter_map(|(entry, length)| Some(((*entry)?, length))).last()
    }

    /// The sense that goes by this name, even if the bare word usually has another.
    pub fn concept(&self, name: &str) -> Option<Sense> {
        self.concepts.get(name).copied()
    }

    /// The sense of an inflected word, given its [`stem`].
    pub fn inflected(&self, stem: u64) -> Option<Sense> {
        self.stems.get(&stem).copied()
    }
}

/// A key that an English word shares with its inflections.
pub(super) fn stem(word: &str) -> u64 {
    if word.len() > LONGEST_WORD { key(word) } else { key(&*Stemmer::create(Algorithm::English).stem(word)) }
}

/// Each entry of a file, with the `[heading]` that it stands under.
fn sections(file: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let mut heading = "";
    list_entries(file).flat_map(move |mut line| {
        if let Some(headed) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
            (heading, line) = headed;
        }
        line.split_whitespace().map(move |entry| (heading, entry))
    })
}

fn named<T: Deserialize<'static>>(heading: &str) -> T {
    T::deserialize(StrDeserializer::<serde::de::value::Error>::new(heading)).expect("a built-in heading is known")
}
