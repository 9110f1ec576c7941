//! SentencePiece's Unigram model on a compact vocabulary: one string of all pieces, and a hash table of ids.
//!
//! A word is split into the pieces whose scores have the highest sum, with the `tokenizers` library's tie-breaking.
//! Nothing is cached, so no user's words outlive their request.

use std::borrow::Cow;
use std::fmt;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// How far an unknown character scores below the rarest piece.
const UNKNOWN_PENALTY: f64 = 10.0;
const OPENINGS: usize = 1 << 18;

/// The pieces and their scores, by id. Other models' vocabularies, which are maps, read as empty.
#[derive(Default)]
pub(super) struct Pieces {
    text: String,
    ends: Vec<u32>,
    scores: Vec<f64>,
}

impl Pieces {
    fn get(&self, id: u32) -> &str {
        let start = id.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.text[start as usize..self.ends[id as usize] as usize]
    }
}

pub(super) struct Unigram {
    pieces: Pieces,
    ids: HashTable<u32>,
    /// By the hash of two characters, the bytes in the longest piece that starts with them. It bounds the search.
    longest: Vec<u16>,
    unknown: u32,
    unknown_score: f64,
}

/// The best way found to reach a position in a word: its score and its last piece.
#[derive(Clone, Copy)]
struct Path {
    score: f64,
    start: usize,
    id: u32,
}

impl Unigram {
    /// No text splits into one of the `special` ids.
    pub fn new(pieces: Pieces, unknown: u32, special: &[u32]) -> Self {
        let mut ids = HashTable::with_capacity(pieces.ends.len());
        let mut longest = vec![0; OPENINGS];
        for id in (0..pieces.ends.len() as u32).filter(|id| !special.contains(id)) {
            let piece = pieces.get(id);
            ids.entry(hash(piece), |&other| pieces.get(other) == piece, |&other| hash(pieces.get(other))).insert(id);
            if let Some(opening) = opening(piece) {
                longest[opening] = longest[opening].max(u16::try_from(piece.len()).unwrap_or(u16::MAX));
            }
        }
        let unknown_score = pieces.scores.iter().copied().fold(0.0, f64::min) - UNKNOWN_PENALTY;
        Self { pieces, ids, longest, unknown, unknown_score }
    }

    /// Appends the word's pieces. A run of unknown characters makes one.
    pub fn split(&self, word: &str, ids: &mut Vec<u32>) {
        let mut best = vec![Path { score: f64::NEG_INFINITY, start: 0, id: self.unknown }; word.len() + 1];
        best[0].score = 0.0;
        for (start, first) in word.char_indices() {
            let rest = &word[start..];
            let longest = opening(rest).map_or(0, |opening| usize::from(self.longest[opening]));
            let longest = longest.clamp(first.len_utf8(), rest.len());
            for piece in (1..=longest).filter_map(|length| rest.get(..length)) {
                let (id, score) = match self.ids.find(hash(piece), |&id| self.pieces.get(id) == piece) {
                    Some(&id) => (id, self.pieces.scores[id as usize]),
                    None if piece.len() == first.len_utf8() => (self.unknown, self.unknown_score),
                    None => continue,
                };
                let score = best[start].score + score;
                if score > best[start + piece.len()].score {
                    best[start + piece.len()] = Path { score, start, id };
                }
            }
        }

        let word_start = ids.len();
        let mut end = word.len();
        while end > 0 {
            let Path { start, id, .. } = best[end];
            if id != self.unknown || ids[word_start..].last() != Some(&id) {
                ids.push(id);
            }
            end = start;
        }
        ids[word_start..].reverse();
    }
}

fn hash(piece: &str) -> u64 {
    FxBuildHasher.hash_one(piece)
}

fn opening(text: &str) -> Option<usize> {
    let mut characters = text.chars();
    Some(FxBuildHasher.hash_one((characters.next()?, characters.next()?)) as usize % OPENINGS)
}

impl<'de> Deserialize<'de> for Pieces {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Pieces::default())
    }
}

impl<'de> Visitor<'de> for Pieces {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a vocabulary")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        struct Entry<'a>(#[serde(borrow)] Cow<'a, str>, f64);

        while let Some(Entry(piece, score)) = entries.next_element()? {
            self.text.push_str(&piece);
            self.ends.push(u32::try_from(self.text.len()).map_err(serde::de::Error::custom)?);
            self.scores.push(score);
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_map(entries).map(|_| self)
    }
}
