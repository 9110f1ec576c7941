//! Scores memories against a window of running text.
//!
//! Prose is not a question, so Recall's relevance does not carry over: most phrases call for no memory at all. The
//! weights are fitted to streamed replies, by `data/trigger/fit.py`.

use std::{collections::HashMap, sync::LazyLock};

use jiff::{Timestamp, civil::Date};
use recalld_core::{
    context::Language,
    fitted::Fitted,
    head::{dot, sigmoid},
    memory::{Category, Memory},
    rank::{Inquiry, Wording, addresses_listener},
    text::{Term, list_entries},
    topics::Topics,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    holdings::{Entry, Holdings},
    index::{Direction, RowId, Words},
    keywords::Keywords,
};

/// So many memories are measured closely.
const SHORTLIST: usize = 12;
/// The calibration counts as this many memories in the usual closeness, which matters for a user with few.
const PRIOR_MEMORIES: f32 = 8.0;

/// What the trigger weighs, in the order of [`Candidate::signals`].
pub const SIGNALS: [&str; 22] = [
    "bias",
    "closeness",
    "usual_closeness",
    "behind_best",
    "theme_closeness",
    "words",
    "words_share",
    "words_any",
    "words_common",
    "pairs",
    "topic",
    "topic_stated",
    "topic_theme",
    "topic_guides",
    "topic_constraint",
    "guides",
    "importance",
    "personal",
    "advice",
    "theme_personal",
    "addresses",
    "length",
];

static WEIGHTS: LazyLock<[f32; SIGNALS.len()]> = LazyLock::new(|| {
    let lines = list_entries(include_str!("../../data/trigger/weights.txt")).filter_map(|line| line.split_once(' '));
    let listed: HashMap<_, _> = lines.collect();
    SIGNALS.map(|name| listed.get(name).map_or(0.0, |weight| weight.parse().expect("the built-in weights are numbers")))
});

/// A window with its meaning read.
pub(super) struct Phrase {
    pub language: Language,
    direction: Direction,
    theme: Direction,
    keywords: Keywords,
    inquiry: Inquiry,
    personal: f32,
    theme_personal: f32,
    topics: [Topics; 3],
}

/// A memory that may bear on a phrase.
pub(super) struct Candidate<'a> {
    pub entry: &'a Entry,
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

impl Phrase {
    /// `vector` is that of `text`, and `theme` that of the stream's text so far.
    pub fn new(text: &str, keywords: Keywords, vector: &[f32], theme: &[f32], fitted: &Fitted) -> Self {
        let head = &fitted.topics;
        Self {
            language: Language::of(text),
            direction: Direction::new(&fitted.calibration.centre(vector)),
            theme: Direction::new(&fitted.calibration.centre(theme)),
            keywords,
            inquiry: Inquiry::new(Wording::new(text, Date::constant(2000, 1, 1), [].into_iter()), vector, head),
            personal: head.is_personal(vector),
            theme_personal: head.is_personal(theme),
            topics: [head.of_request(vector), head.of_statement(vector), head.of_statement(theme)],
        }
    }

    /// The most promising of the memories that `admits` lets through.
    pub fn candidates<'a>(
        &self,
        held: &'a Holdings,
        fitted: &Fitted,
        _now: Timestamp,
        admits: impl Fn(&Entry, &Memory) -> bool,
    ) -> Vec<Candidate<'a>> {
        let closeness = |direction, row| fitted.calibration.closeness(held.index.vectors.cosine(direction, row));
        let rarity = |term| Words::rarity(held.index.words.rows(term).len(), held.index.rows.len());
        let rarest = Words::rarity(1, held.index.rows.len());
        let mut matched: FxHashMap<RowId, f32> = FxHashMap::default();
        for &term in &self.keywords.telling {
            let weight = rarity(term) / rarest;
            held.index.words.rows(term).iter().for_each(|&row| *matched.entry(row).or_default() += weight);
        }

        let (mut rough, mut sum) = (Vec::new(), 0.0);
        for (entry, memory) in held.memories().filter(|(entry, memory)| admits(entry, memory)) {
            let merit = |row| closeness(&self.direction, row) + 0.4 * matched.get(&row).map_or(0.0, |n| n.min(2.0));
            let rows = entry.indexed.rows.clone().map(|row| (merit(row), row));
            let Some((merit, row)) = rows.max_by(|a, b| a.0.total_cmp(&b.0)) else { continue };
            sum += closeness(&self.direction, row);
            rough.push((merit + 0.5 * self.inquiry.shares_topic(&entry.indexed.traits), row, entry, memory));
        }
        let usual = sum / (rough.len() as f32 + PRIOR_MEMORIES);
        if rough.len() > SHORTLIST {
            rough.select_nth_unstable_by(SHORTLIST, |a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
            rough.truncate(SHORTLIST);
        }
        let best = rough.iter().fold(f32::MIN, |best, &(_, row, ..)| best.max(closeness(&self.direction, row)));

        let measure = |(_, row, entry, memory): (f32, RowId, &'a Entry, &'a Memory)| {
            let passage = &memory.passages[(row - entry.indexed.rows.start) as usize];
            let own = Keywords::of(&memory.content()[passage.span.clone()]);
            let shared = |a: &FxHashSet<Term>, b| a.intersection(b).map(|&term| rarity(term) / rarest).sum::<f32>();
            let words = shared(&own.telling, &self.keywords.telling);
            let topics = fitted.topics.of_statement(&passage.vector.unit());
            let [asked, stated, theme] = self.topics.map(|it| it.overlap(&topics));
            let guides = f32::from(entry.card.guides);
            let signals = [
                1.0,
                closeness(&self.direction, row),
                usual,
                best - closeness(&self.direction, row),
                closeness(&self.theme, row),
                words.min(3.0),
                words / (own.telling.len() as f32).max(1.0),
                words.min(1.0),
                shared(&own.common, &self.keywords.common).min(3.0),
                shared(&own.pairs, &self.keywords.pairs).min(3.0),
                asked,
                stated,
                theme,
                stated * guides,
                stated * f32::from(memory.category == Category::Constraint),
                guides,
                (f32::from(memory.importance) - 3.0) / 2.0,
                sigmoid(self.personal),
                self.inquiry.advice,
                sigmoid(self.theme_personal),
                f32::from(addresses_listener(&self.inquiry.wording.text)),
                (self.inquiry.wording.text.len() as f32 / 64.0).ln(),
            ];
            Candidate { entry, memory, row, signals }
        };
        rough.into_iter().map(measure).collect()
    }
}
