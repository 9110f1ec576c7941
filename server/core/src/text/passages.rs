//! Groups sentences into the passages that are embedded.

use std::ops::Range;

use super::sentences::{sentences, trimmed};

/// A passage is never longer, so that even dense text such as a log fits a model's window.
const LONGEST: usize = 700;
/// A turn with more sentences than this holds a pasted document.
const MOST_SENTENCES: usize = 64;
/// People put their own words before and after what they paste.
const OWN_WORDS: usize = 8;

/// How finely a text is cut.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grain {
    /// A sentence each, so that one pass of the encoder serves both search and judgement.
    Sentence,
    /// As many sentences as fit.
    Chunk,
}

/// Byte ranges that cover all but the white space of `text`, in order, each aligned to sentences where one fits.
pub fn passages(text: &str, grain: Grain) -> Vec<Range<usize>> {
    let pieces: Vec<_> = sentences(text).into_iter().flat_map(|sentence| within_longest(text, sentence)).collect();
    let merged = match grain {
        Grain::Chunk => 0..pieces.len(),
        Grain::Sentence if pieces.len() > MOST_SENTENCES => OWN_WORDS..pieces.len() - OWN_WORDS,
        Grain::Sentence => 0..0,
    };
    let mut passages: Vec<Range<usize>> = Vec::new();
    for (n, piece) in pieces.into_iter().enumerate() {
        match passages.last_mut() {
            Some(last) if n > merged.start && n < merged.end && piece.end - last.start <= LONGEST => {
                last.end = piece.end
            }
            _ => passages.push(piece),
        }
    }
    passages
}

/// Cuts an overlong sentence at spaces or commas, or failing those anywhere.
fn within_longest(text: &str, mut rest: Range<usize>) -> impl Iterator<Item = Range<usize>> + '_ {
    std::iter::from_fn(move || {
        rest = trimmed(text, rest.clone())?;
        let start = rest.start;
        rest.start = if rest.len() <= LONGEST {
            rest.end
        } else {
            let (half, most) =
                (text.floor_char_boundary(start + LONGEST / 2), text.floor_char_boundary(start + LONGEST));
            let pause = text[half..most].rmatch_indices(|c: char| c.is_whitespace() || matches!(c, '，' | '、')).next();
            pause.map_or(most, |(at, pause)| half + at + pause.len())
        };
        trimmed(text, start..rest.start)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passages_cover_any_text_once_and_stay_short() {
        let mut random = fastrand::Rng::with_seed(2);
        let bits = ["word", " ", ". ", "。", "\n", "咖啡", "，", "?", "\"", "Dr. ", "😀", "\u{3000}", "1."];
        for round in 0..400 {
            let bits = &bits[..random.usize(1..=bits.len())];
            let text: String = (0..random.usize(..900)).map(|_| bits[random.usize(..bits.len())]).collect();
            let spans = passages(&text, if round % 2 == 0 { Grain::Sentence } else { Grain::Chunk });
            assert!(spans.iter().all(|span| !span.is_empty() && span.len() <= LONGEST));
            let visible = |text: &str| text.split_whitespace().collect::<String>();
            assert_eq!(spans.into_iter().map(|span| visible(&text[span])).collect::<String>(), visible(&text));
        }
    }

    #[test]
    fn a_pasted_document_is_chunked_but_the_words_around_it_are_not() {
        let text = format!("I run Debian.\n{}What went wrong?", "Error in module seven.\n".repeat(1000));
        let spans = passages(&text, Grain::Sentence);
        assert!(spans.len() < 60);
        assert_eq!(&text[spans[0].clone()], "I run Debian.");
        assert_eq!(&text[spans[spans.len() - 1].clone()], "What went wrong?");
    }
}
