//! The questions that are settled by fitted weights, and the built-in examples that they are fitted on.
//!
//! The examples are model-labelled: `data/extract/*.tsv`, with a label and one sentence on each line.

use serde::{Deserialize, Serialize};

use super::{
    features::features,
    foreign::quotations,
    reading::Reading,
    scorer::{Evidence, Scorer, Size},
};
use crate::{
    memory::{Category, Section},
    model::{Embedder, ModelError, Side},
    text::list_entries,
};

const EXAMPLES: [&str; 6] = [
    include_str!("../../data/extract/lasting.en.tsv"),
    include_str!("../../data/extract/lasting.zh.tsv"),
    include_str!("../../data/extract/board.en.tsv"),
    include_str!("../../data/extract/board.zh.tsv"),
    include_str!("../../data/extract/passing.en.tsv"),
    include_str!("../../data/extract/passing.zh.tsv"),
];

/// Whether to keep matters most, so it gets the most weights.
const LARGE: Size = Size { buckets: 1 << 15, rectified_units: 32 };
const MEDIUM: Size = Size { buckets: 1 << 14, rectified_units: 12 };
const SMALL: Size = Size { buckets: 1 << 12, rectified_units: 0 };

#[derive(Clone, Copy, PartialEq)]
enum Label {
    Lasting(Category),
    /// A need of health, safety or access.
    Vital,
    /// A deadline, budget or must-have, which binds the task and may or may not outlast it.
    Bound,
    Board(Section),
    /// A small plan or an anecdote.
    Minor,
    Nothing,
}

const LABELS: [(&str, Label); 15] = [
    ("preference", Label::Lasting(Category::Preference)),
    ("fact", Label::Lasting(Category::Fact)),
    ("constraint", Label::Lasting(Category::Constraint)),
    ("decision", Label::Lasting(Category::Decision)),
    ("commitment", Label::Lasting(Category::Commitment)),
    ("instruction", Label::Lasting(Category::Instruction)),
    ("vital", Label::Vital),
    ("bound", Label::Bound),
    ("task", Label::Board(Section::Task)),
    ("limit", Label::Board(Section::Constraint)),
    ("choice", Label::Board(Section::Decision)),
    ("todo", Label::Board(Section::Todo)),
    ("rejected", Label::Board(Section::Rejected)),
    ("minor", Label::Minor),
    ("none", Label::Nothing),
];

impl Label {
    fn lasts(self) -> bool {
        matches!(self, Self::Lasting(_) | Self::Vital)
    }

    /// Whether it bears on the task in hand. What lasts and directs the agent may or may not.
    fn binds(self) -> Option<bool> {
        match self {
            Self::Vital | Self::Lasting(Category::Constraint | Category::Decision | Category::Instruction) => None,
            _ => Some(self.section().is_some()),
        }
    }

    /// A limit on one task has a category too, so that it still reaches the board when it is taken to last.
    fn category(self) -> Option<Category> {
        match self {
            Self::Lasting(category) => Some(category),
            Self::Vital | Self::Bound | Self::Board(Section::Constraint) => Some(Category::Constraint),
            Self::Board(Section::Rejected) => Some(Category::Decision),
            Self::Board(_) | Self::Minor | Self::Nothing => None,
        }
    }

    fn section(self) -> Option<Section> {
        match self {
            Self::Board(section) => Some(section),
            Self::Bound => Some(Section::Constraint),
            _ => None,
        }
    }
}

fn examples() -> impl Iterator<Item = (Label, &'static str)> {
    EXAMPLES.into_iter().flat_map(list_entries).map(|line| {
        let (name, sentence) = line.split_once('\t').expect("a built-in example has a label");
        (LABELS.iter().find(|(known, _)| *known == name).expect("a known label").1, sentence)
    })
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Weights {
    /// Is it worth knowing in a later session?
    pub lasting: Scorer,
    /// Does it belong on this session's board?
    pub board: Scorer,
    /// If so, is it a need of health, safety or access?
    pub vital: Scorer,
    /// Or is it, after all, a small plan or an anecdote?
    pub minor: Scorer,
    categories: Vec<(Category, Scorer)>,
    sections: Vec<(Section, Scorer)>,
}

impl Weights {
    pub fn fit(embedder: &dyn Embedder) -> Result<Self, ModelError> {
        let (labels, sentences): (Vec<_>, Vec<_>) = examples().unzip();
        let vectors = embedder.embed(Side::Passage, &sentences)?;
        let features: Vec<_> =
            sentences.iter().map(|text| features(&Reading::new(text, 0..text.len(), &quotations(text)))).collect();
        // An example with no answer has no bearing on the question.
        let fit = |size, answer: &dyn Fn(Label) -> Option<bool>| {
            let examples = labels.iter().zip(&vectors).zip(&features);
            let answered = examples
                .filter_map(|((&label, vector), features)| Some((Evidence { vector, features }, answer(label)?)));
            Scorer::fit(&answered.collect::<Vec<_>>(), size)
        };
        let categories = LABELS.iter().filter_map(|(_, l)| l.category().filter(|&c| *l == Label::Lasting(c)));
        let sections = LABELS.iter().filter_map(|(_, l)| l.section().filter(|&s| *l == Label::Board(s)));
        Ok(Self {
            lasting: fit(LARGE, &|label| (label != Label::Bound).then_some(label.lasts())),
            board: fit(MEDIUM, &|label| label.binds()),
            vital: fit(SMALL, &|label| label.category().map(|_| label == Label::Vital)),
            minor: fit(SMALL, &|label| (label.lasts() || label == Label::Minor).then_some(label == Label::Minor)),
            categories: categories.map(|c| (c, fit(SMALL, &|label| Some(label.category()? == c)))).collect(),
            sections: sections.map(|s| (s, fit(SMALL, &|label| Some(label.section()? == s)))).collect(),
        })
    }

    /// The likeliest category, once each has gained the log-odds that `lean` gives it.
    pub fn category(&self, evidence: Evidence, lean: impl Fn(Category) -> f32) -> Category {
        likeliest(&self.categories, evidence, lean).unwrap_or(Category::Fact)
    }

    pub fn section(&self, evidence: Evidence) -> Section {
        likeliest(&self.sections, evidence, |_| 0.0).unwrap_or(Section::Decision)
    }
}

fn likeliest<T: Copy>(scorers: &[(T, Scorer)], evidence: Evidence, lean: impl Fn(T) -> f32) -> Option<T> {
    let scores = scorers.iter().map(|(answer, scorer)| (*answer, scorer.logit(evidence) + lean(*answer)));
    scores.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(answer, _)| answer)
}
