//! Scores memories against a window of running text.
//!
//! Prose is not a question, so Recall's relevance does not carry over: most phrases call for no memory at all. The
//! weights are fitted to streamed replies, by `data/trigger/fit_trigger.py`.

use std::{
    collections::{BTreeSet, HashMap},
    sync::LazyLock,
};

use jiff::civil::Date;
use recalld_core::{
    context::Language,
    fitted::Fitted,
    head::{dot, sigmoid},
    item::Kind,
    memory::{Category, Memory},
    rank::{Inquiry, Wording},
    text::list_entries,
    topics::Topics,
};
use rustc_hash::FxHashMap;

use crate::{
    holdings::{Entry, Holdings, Pool},
    index::{Direction, RowId, Words, best},
    keywords::Keywords,
};

/// So many memories are measured closely.
const SHORTLIST: usize = 12;
/// Up to so many, every memory gets a glance. Of more, meaning and words each nominate some, and a sample gives the
/// usual closeness.
const FEW_MEMORIES: usize = 4096;
const NOMINATED: usize = 512;
const SAMPLED: usize = 256;
/// The calibration counts as this many memories in the usual closeness, which matters for a user with few.
const PRIOR_MEMORIES: f32 = 8.0;
/// Shared words count up to this many.
const MOST_WORDS: f32 = 3.0;

/// What the trigger weighs.
pub const SIGNALS: [&str; 9] = [
    "bias",
    "closeness",
    "behind_best",
    "words",
    "topic_asked",
    "topic_stated",
    "words_and_topic",
    "advice",
    "instruction",
];

static WEIGHTS: LazyLock<[f32; SIGNALS.len()]> = LazyLock::new(|| {
    let lines = list_entries(include_str!("../../data/trigger/weights.txt")).filter_map(|line| line.split_once(' '));
    let listed: HashMap<_, _> = lines.collect();
    SIGNALS.map(|name| listed[name].parse().expect("the built-in weights are numbers"))
});

/// A window with its meaning read.
pub(super) struct Phrase {
    pub language: Language,
    direction: Direction,
    keywords: Keywords,
    /// It is read both as a request and as a statement, since running text is now one and now the other.
    as_request: Inquiry,
    as_statement: Topics,
}

/// A memory that may bear on a phrase.
pub(super) struct Candidate<'a> {
    pub memory: &'a Memory,
    /// Its passage that matched.
    pub row: RowId,
    pub signals: [f32; SIGNALS.len()],
}

impl Candidate<'_> {
    pub fn relevance(&self) -> f32 {
        sigmoid(dot(&self.signals, &*WEIGHTS))
    }
}

/// What is cheap enough to measure of every memory, at its best passage.
struct Glance<'a> {
    entry: &'a Entry,
    memory: &'a Memory,
    row: RowId,
    closeness: f32,
    words: f32,
    topic: f32,
}

impl Glance<'_> {
    /// It follows the weights loosely.
    fn promise(&self) -> f32 {
        self.closeness + 0.6 * self.words + self.topic
    }
}

impl Phrase {
    /// `vector` is that of `text`.
    pub fn new(text: &str, keywords: Keywords, vector: &[f32], fitted: &Fitted) -> Self {
        Self {
            language: Language::of(text),
            direction: Direction::new(&fitted.calibration.centre(vector)),
            keywords,
            as_request: Inquiry::new(
                Wording::new(text, Date::constant(2000, 1, 1), [].into_iter()),
                vector,
                &fitted.topics,
            ),
            as_statement: fitted.topics.of_statement(vector),
        }
    }

    /// The most promising of the memories that `admits` lets through.
    pub fn candidates<'a>(
        &self,
        held: &'a Holdings,
        fitted: &Fitted,
        admits: impl Fn(&Entry, &Memory) -> bool,
    ) -> Vec<Candidate<'a>> {
        let words = self.words_by_row(held);
        let glance = |(entry, memory): (&'a Entry, &'a Memory)| {
            let topic = self.as_request.shares_topic(&entry.indexed.traits);
            let passages = entry.indexed.rows.clone().map(|row| {
                let closeness = fitted.calibration.closeness(held.index.vectors.cosine(&self.direction, row));
                Glance {
                    entry,
                    memory,
                    row,
                    closeness,
                    words: words.get(&row).map_or(0.0, |n| n.min(MOST_WORDS)),
                    topic,
                }
            });
            passages.max_by(|a, b| a.promise().total_cmp(&b.promise()))
        };
        let glances = |rows: &mut dyn Iterator<Item = RowId>| {
            let memories = rows.filter_map(|row| held.owner_of(row)).filter_map(|it| Some((it, it.item.memory()?)));
            Vec::from_iter(memories.filter(|(entry, memory)| admits(entry, memory)).filter_map(glance))
        };
        let mean =
            |seen: &[Glance]| seen.iter().map(|it| it.closeness).sum::<f32>() / (seen.len() as f32 + PRIOR_MEMORIES);
        let all = held.pool(&Pool::All);
        let sampled = if all.len() > FEW_MEMORIES { all } else { &[] };
        let sample = glances(&mut sampled.iter().copied().step_by(all.len() / SAMPLED + 1));
        // The more of them are out of sight, the more it takes to find enough that are not.
        let wanted = (NOMINATED * SAMPLED).checked_div(sample.len()).filter(|wanted| 2 * wanted < all.len());
        let near = wanted.and_then(|wanted| held.index.near(&self.direction, Kind::Memory, 32 * wanted, wanted));
        let is_sampled = near.is_some();
        let mut seen = match near {
            None => glances(&mut all.iter().copied()),
            Some(near) => {
                let worded = best(near.len(), words.iter().map(|(&row, &words)| (words, row)));
                let nominees = near.into_iter().chain(worded).filter_map(|(_, row)| held.owner_of(row));
                glances(&mut BTreeSet::from_iter(nominees.map(|entry| entry.indexed.rows.start)).into_iter())
            }
        };
        let usual = mean(if is_sampled { &sample } else { &seen });
        let best = seen.iter().fold(f32::MIN, |best, it| best.max(it.closeness));
        if seen.len() > SHORTLIST {
            seen.select_nth_unstable_by(SHORTLIST, |a, b| b.promise().total_cmp(&a.promise()).then(b.row.cmp(&a.row)));
            seen.truncate(SHORTLIST);
        }

        let measure = |Glance { entry, memory, row, closeness, words, topic }| {
            let passage = &memory.passages[(row - entry.indexed.rows.start) as usize];
            let stated = self.as_statement.overlap(&fitted.topics.of_statement(&passage.vector.unit()));
            // How to answer holds whatever the text is about, so it belongs in the prompt from the start.
            let instruction = f32::from(memory.category == Category::Instruction);
            // A shared word and a shared topic are largely the same evidence.
            let both = words.min(1.0) * topic.max(stated);
            let signals = [
                1.0,
                closeness - usual,
                best - closeness,
                words,
                topic,
                stated,
                both,
                self.as_request.advice,
                instruction,
            ];
            Candidate { memory, row, signals }
        };
        seen.into_iter().map(measure).collect()
    }

    /// How many of its telling words each memory's passage has. A word counts less the more memories have it.
    fn words_by_row(&self, held: &Holdings) -> FxHashMap<RowId, f32> {
        let mut words = FxHashMap::default();
        for &term in &self.keywords.telling {
            let rows = held.index.words.rows(term).iter().copied();
            let mut rows = Vec::from_iter(rows.filter(|&row| held.index.rows[row as usize].footing.is_memory()));
            rows.dedup();
            let weight = Words::rarity(rows.len(), held.index.rows.len()) / Words::rarity(1, held.index.rows.len());
            rows.into_iter().for_each(|row| *words.entry(row).or_default() += weight);
        }
        words
    }
}
