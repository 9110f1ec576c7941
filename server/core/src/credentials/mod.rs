//! Masks credentials before anything is stored.
//!
//! Ingest calls [`mask`] on every text. Three searches each make one pass over it: `formats` for what its shape gives
//! away, `labelled` for values that a word such as "password" introduces, and `cards` for payment cards. A secret with
//! neither a known shape nor a label is not found.

mod cards;
mod formats;
mod labelled;
mod patterns;
#[cfg(test)]
mod tests;
mod value;

use std::{borrow::Cow, ops::Range};

const MARKER: &str = "[masked: ";

/// A credential's bytes, and what the marker calls it.
struct Finding {
    span: Range<usize>,
    name: &'static str,
}

/// `text` with each credential replaced by a marker such as `[masked: GitHub token]`.
///
/// Masking twice changes nothing more, and text without credentials is not copied.
pub fn mask(text: &str) -> Cow<'_, str> {
    // A marker can displace the word that excused its neighbour, so the result is looked at again.
    std::iter::successors(mask_once(text), |masked| mask_once(masked)).last().map_or(Cow::Borrowed(text), Cow::Owned)
}

fn mask_once(text: &str) -> Option<String> {
    let mut findings: Vec<_> = formats::find(text).chain(labelled::find(text)).chain(cards::find(text)).collect();
    if findings.is_empty() {
        return None;
    }
    // The sort is stable, so a format's exact name wins over a label's.
    findings.sort_by_key(|finding| finding.span.start);
    let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
    for Finding { span, name } in findings {
        if span.start >= copied {
            masked.extend([&text[copied..span.start], MARKER, name, "]"]);
        }
        copied = copied.max(span.end);
    }
    Some(masked + &text[copied..])
}
