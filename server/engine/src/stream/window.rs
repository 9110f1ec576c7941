//! Cuts running text into the windows that are searched.
//!
//! A window ends at a phrase boundary and reaches back to the start of its sentence. A boundary depends only on the
//! text before it, so it is found with no wait for the next token, and however the text was split into tokens.

use std::ops::Range;

use recalld_core::text::{is_han, sentences};

/// Past so many bytes that wait to be searched, the oldest are dropped.
const BACKLOG: usize = 8 * 1024;
/// The bytes from one boundary to the next: at least, at a stop and at a comma; and at most, at a space and anywhere.
const AT_A_STOP: usize = 12;
const AT_A_COMMA: usize = 24;
const AT_A_SPACE: usize = 96;
const ANYWHERE: usize = 160;
/// A window has at most so many bytes before its own phrase, and takes in earlier sentences while it is very short.
const LEAD_IN: usize = 96;
const SHORTEST: usize = 32;
/// With more windows than this waiting, those that their neighbours cover are left out.
const BEHIND: usize = 3;

/// The latest text of a stream, and how far it has been searched.
#[derive(Debug, Default)]
pub struct Window {
    text: String,
    /// The bytes that came before `text`.
    dropped: usize,
    /// The last boundary in `text` that was given out.
    boundary: usize,
    /// The end of the last window that was given out, which may be past that boundary.
    searched: usize,
}

impl Window {
    /// Adds to the text.
    pub fn append(&mut self, more: &str) {
        let skipped = more.ceil_char_boundary(more.len().saturating_sub(BACKLOG));
        if skipped > 0 {
            *self = Self { dropped: self.dropped + self.text.len() + skipped, ..Self::default() };
        }
        self.text.push_str(&more[skipped..]);
        self.keep_from(self.text.len().saturating_sub(BACKLOG + LEAD_IN));
    }

    /// Takes `draft` for all the text so far. It is searched from where it differs.
    pub fn replace(&mut self, draft: &str) {
        let Some(tail) = draft.get(self.dropped..).filter(|tail| !tail.is_empty()) else {
            *self = Self::default();
            return self.append(draft);
        };
        let same = self.text.bytes().zip(tail.bytes()).take_while(|(old, new)| old == new).count();
        let same = tail.floor_char_boundary(same);
        self.text.truncate(same);
        (self.boundary, self.searched) = (self.boundary.min(same), self.searched.min(same));
        self.append(&tail[same..]);
    }

    /// Whether some text has been in no window yet.
    pub fn has_rest(&self) -> bool {
        self.searched < self.text.len()
    }

    /// The windows that are due, oldest first. `with_rest` ends one at the end of the text, as after a pause.
    pub fn take(&mut self, with_rest: bool) -> Vec<String> {
        let mut spans = Vec::new();
        while let Some(length) = phrase_length(&self.text[self.boundary..]) {
            spans.extend(self.reach(self.boundary + length));
            self.boundary += length;
        }
        if with_rest {
            spans.extend(self.reach(self.text.len()));
        }
        let (mut due, mut covered) = (Vec::new(), 0);
        for (n, span) in spans.iter().enumerate() {
            let is_covered = spans.get(n + 1).is_some_and(|next| next.start <= span.start.max(covered));
            if spans.len() <= BEHIND || !is_covered {
                due.push(self.text[span.clone()].to_owned());
                covered = span.end;
            }
        }
        due
    }

    /// The window that ends at `end`, unless it would add no word to the last.
    fn reach(&mut self, end: usize) -> Option<Range<usize>> {
        let new = self.searched.min(end)..end;
        self.searched = self.searched.max(end);
        let earliest = self.text.ceil_char_boundary(self.boundary.saturating_sub(LEAD_IN));
        let text = self.text[new].contains(char::is_alphanumeric).then(|| &self.text[earliest..end])?;
        // The phrase may hold the end of a sentence that was too short to be a phrase itself.
        let phrase = end - self.text[self.boundary..end].trim_start().len() - earliest;
        let mut starts = sentences(text).into_iter().map(|sentence| sentence.start).rev();
        let start = starts.find(|&start| start <= phrase && text.len() - start >= SHORTEST).unwrap_or(0);
        let is_cut = start == 0 && self.boundary > LEAD_IN;
        let word = if is_cut { text[..phrase].find(|c| c == ' ' || is_han(c)).unwrap_or(0) } else { start };
        Some(earliest + word..end)
    }

    fn keep_from(&mut self, start: usize) {
        // Seldom, so that a token costs no copy of the backlog.
        if start > BACKLOG / 2 {
            let start = self.text.ceil_char_boundary(start);
            self.text.drain(..start);
            self.dropped += start;
            (self.boundary, self.searched) = (self.boundary.saturating_sub(start), self.searched.saturating_sub(start));
        }
    }
}

/// The bytes of the first phrase of `text`, if it is complete.
fn phrase_length(text: &str) -> Option<usize> {
    let mut before = ' ';
    text.char_indices().map(|(at, c)| (at + c.len_utf8(), c)).find_map(|(end, c)| {
        // `3.14`, `1,000` and `9:30` go on, which only the next character can show.
        let mark = match std::mem::replace(&mut before, c) {
            last if last.is_ascii_digit() && c.is_ascii_punctuation() => '0',
            last if last.is_ascii_punctuation() && c == ' ' => last,
            _ => c,
        };
        let shortest = match mark {
            _ if c == '\n' => AT_A_STOP,
            '.' | '!' | '?' | '。' | '！' | '？' | '…' => AT_A_STOP,
            ',' | ';' | ':' | '—' | '，' | '；' | '：' | '、' => AT_A_COMMA,
            _ if c.is_whitespace() || is_han(c) => AT_A_SPACE,
            _ => ANYWHERE,
        };
        (end >= shortest).then_some(end)
    })
}
