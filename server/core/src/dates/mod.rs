//! Dates and periods in English and Chinese text.
//!
//! Ranking calls [`mentions`] on queries and on stored text, and extraction calls [`anchor`] to make a statement stand
//! alone. `tokens` cuts a sentence up and tags its words from the lists in `data/time-words.*.txt`; `scan` walks the
//! tokens and tries the small grammars in `numeric`, `english` and `chinese`; `calendar` does the arithmetic.
//!
//! Weeks start on Monday, seasons are the northern ones, and the lunar calendar is not converted.

mod amount;
mod calendar;
mod chinese;
mod english;
mod english_named;
mod label;
mod lexicon;
mod numeric;
mod reader;
mod scan;
#[cfg(test)]
mod tests;
mod tokens;
mod when;

use std::{borrow::Cow, ops::Range};

use jiff::civil::Date;

pub use calendar::Period;
pub use when::{asks_when, tells_when};

use crate::text::is_han;

/// A date or period named in a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mention {
    /// Its bytes in the text.
    pub span: Range<usize>,
    /// The days that it names.
    pub period: Period,
    /// Whether the period depends on the day when it was said. Every yearless mention does.
    pub relative: bool,
    /// Whether the year is a guess, as for "in May" or "5月3日".
    pub yearless: bool,
}

/// How to settle "on Friday" or "in May".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lean {
    /// The latest one, unless the sentence is plainly about the future or asks what is scheduled. For queries.
    Past,
    /// The one that the sentence's tense points to, or else the nearest. For statements.
    Nearest,
}

/// The dates and periods in `text`, said on `today`, in order.
///
/// An ambiguous "01/02/2024" gives two mentions with one span. Where [`anchor`] has written a date after a relative
/// expression, only that date is given, so anchored text reads the same on any day.
pub fn mentions(text: &str, today: Date, lean: Lean) -> Vec<Mention> {
    scan::scan(text, today, lean).into_iter().map(|sighting| sighting.mention).collect()
}

/// Writes out the date after each relative expression: "I moved last month (April 2023)."
///
/// Habits, birthdays and what is already anchored are left alone.
pub fn anchor(text: &str, today: Date) -> Cow<'_, str> {
    let mut anchored = String::new();
    let mut copied = 0;
    for sighting in scan::scan(text, today, Lean::Nearest) {
        let Some(at) = sighting.anchor_at else { continue };
        let Mention { span, period, .. } = sighting.mention;
        anchored.push_str(&text[copied..at]);
        anchored.push_str(&if text[span].chars().any(is_han) {
            format!("（{}）", label::chinese(period))
        } else {
            format!(" ({})", label::english(period))
        });
        copied = at;
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(anchored + &text[copied..]) }
}
