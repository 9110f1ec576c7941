//! The block's own words, from `data/context.*.json`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::{memory::Section, text::mostly_chinese};

/// The language of the block's own words. Stored text is never translated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// Also for every language but Chinese.
    English,
    /// Simplified.
    Chinese,
}

impl Language {
    /// The language to answer `text` in.
    pub fn of(text: &str) -> Self {
        if mostly_chinese(text) { Self::Chinese } else { Self::English }
    }

    pub(super) fn phrases(self) -> &'static Phrases {
        static ALL: LazyLock<[Phrases; 2]> = LazyLock::new(|| {
            [include_str!("../../data/context.en.json"), include_str!("../../data/context.zh.json")]
                .map(|json| serde_json::from_str(json).expect("the built-in phrases are valid"))
        });
        &ALL[self as usize]
    }
}

/// The parts of a block, in the order they are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Heading {
    /// The user's long-term memories.
    Profile,
    /// How the user asked to be answered.
    Instructions,
    /// The board's task.
    Task,
    /// The board's constraints.
    Constraints,
    /// The board's decisions.
    Decisions,
    /// The board's to-dos.
    Todos,
    /// The board's rejected options.
    Rejected,
    /// Hits from the archive.
    Archived,
    /// Hits that were replaced.
    Outdated,
    /// Weaker hits.
    PossiblyRelevant,
    /// Stronger hits.
    Relevant,
    /// The session's last turns.
    RecentTurns,
}

impl From<Section> for Heading {
    fn from(section: Section) -> Self {
        match section {
            Section::Task => Self::Task,
            Section::Constraint => Self::Constraints,
            Section::Decision => Self::Decisions,
            Section::Todo => Self::Todos,
            Section::Rejected => Self::Rejected,
        }
    }
}

impl Heading {
    /// Whether its lines come from a search, and so need to say when and where they were said.
    pub(super) fn is_recalled(self) -> bool {
        matches!(self, Self::Archived | Self::Outdated | Self::PossiblyRelevant | Self::Relevant)
    }
}

#[derive(Deserialize)]
pub(super) struct Phrases {
    pub preamble: String,
    pub headings: std::collections::BTreeMap<Heading, String>,
    pub replaced_by: String,
    pub session: String,
    /// User, assistant, system and tool.
    pub roles: [String; 4],
    today: String,
    yesterday: String,
    days_ago: String,
    months_ago: String,
    years_ago: String,
}

impl Phrases {
    /// How long ago a day was. Nothing for one in the future.
    pub fn age(&self, days: i64) -> Option<String> {
        let fill = |phrase: &str, count: i64| phrase.replace("{}", &count.to_string());
        Some(match days {
            ..0 => return None,
            0 => self.today.clone(),
            1 => self.yesterday.clone(),
            2..60 => fill(&self.days_ago, days),
            60..730 => fill(&self.months_ago, (days * 12 + 182) / 365),
            _ => fill(&self.years_ago, days / 365),
        })
    }
}
