//! Writes text that others chose, so that it cannot drive the terminal that shows it.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anstyle::Style;
use serde::Serialize;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();

/// Control characters, and those that reorder the text around them.
fn is_command(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// `text` as one line, with each command character shown as U+FFFD.
pub(crate) fn line(text: &str) -> String {
    paragraphs(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// As [`line`], but with its lines and spaces kept.
pub(crate) fn paragraphs(text: &str) -> String {
    text.replace(|c| c != '\n' && is_command(c), "\u{FFFD}")
}

/// Writes `value` as one line of JSON. Command characters that JSON allows bare are escaped too, which loses nothing.
pub(crate) fn json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let text = serde_json::to_string(value)?;
    let mut written = 0;
    for (at, c) in text.char_indices().filter(|&(_, c)| is_command(c)) {
        write!(out, "{}\\u{:04x}", &text[written..at], u32::from(c))?;
        written = at + c.len_utf8();
    }
    writeln!(out, "{}", &text[written..])
}

/// Tells the user something on stderr. If that is closed there is nobody to tell.
pub(crate) fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "recalld: {}", paragraphs(&message.to_string()));
}
