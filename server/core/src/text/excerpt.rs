//! Shortens a text around the part that matters.

use std::{borrow::Cow, ops::Range};

/// At most `bytes` of `text`, holding as much of `focus` as fits, with an ellipsis wherever it was cut.
pub fn excerpt(text: &str, focus: Range<usize>, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let lead = bytes.saturating_sub(focus.len()) / 3;
    let mut start = text.ceil_char_boundary(focus.start.saturating_sub(lead).min(text.len() - bytes));
    let mut end = text.floor_char_boundary(start + bytes);
    // Whole words, where that costs nothing of the focus.
    if start > 0 && start < focus.start {
        start += text[start..focus.start.min(end)].find(' ').map_or(0, |space| space + 1);
    }
    if end < text.len() {
        end = text[start..end]
            .rfind(' ')
            .map(|space| start + space)
            .filter(|&space| space + 20 > end && space >= focus.end.min(end - 1))
            .unwrap_or(end);
    }
    let mark = |cut: bool| if cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), &text[start..end], mark(end < text.len())).into()
}
