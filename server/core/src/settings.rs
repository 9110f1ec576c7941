//! One user's choices about what is remembered.

use jiff::{fmt::temporal::DateTimeParser, tz::TimeZone};
use serde::{Deserialize, Serialize};

use crate::{invalid::Invalid, memory::Category};

/// How much is remembered and recalled.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strength {
    /// Nothing new is stored, and nothing is recalled.
    Off,
    /// Only important or requested memories are mined, and only clearly relevant hits are given.
    Light,
    /// The default.
    #[default]
    Normal,
    /// What is heard once is long-term, and weaker hits are given.
    Strong,
}

/// The names of its fields are part of the data format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// How much is remembered and recalled.
    pub strength: Strength,
    /// Whether new messages are stored, besides the memories in them.
    pub keep_messages: bool,
    /// How long a message is kept after it was stored. 0 is for good.
    pub message_retention_days: u32,
    /// Memories mined in these categories wait for the user's yes.
    pub confirm_categories: Vec<Category>,
    /// The most active memories. 0 is no cap.
    pub max_memories: u32,
    /// Empty, or accepted by [`time_zone`].
    pub time_zone: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            strength: Strength::Normal,
            keep_messages: true,
            message_retention_days: 0,
            confirm_categories: Vec::new(),
            max_memories: 0,
            time_zone: String::new(),
        }
    }
}

/// Reads an IANA name or an offset. Empty text is no zone.
pub fn time_zone(text: &str) -> Result<Option<TimeZone>, Invalid> {
    (!text.is_empty()).then(|| DateTimeParser::new().parse_time_zone(text)).transpose().map_err(|_| {
        Invalid::new("time_zone", "is unknown; give a name such as Asia/Shanghai, or an offset such as +08:00")
    })
}
