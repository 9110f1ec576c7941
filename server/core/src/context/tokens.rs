//! Counts tokens without knowing the caller's tokenizer, erring high.

use crate::text::is_han;

/// An estimate that is above what the byte-pair vocabularies of current chat models give.
///
/// The estimate of two texts joined by white space is at most the sum of theirs plus one.
pub fn tokens(text: &str) -> usize {
    let mut quarters = 0;
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        let run = rest.bytes().take_while(u8::is_ascii_alphanumeric).count();
        let (piece, after) = rest.split_at(run.max(c.len_utf8()));
        quarters += match c {
            _ if run > 0 => 4 * word(piece.as_bytes()),
            // One space joins the word after it.
            ' ' if after.starts_with(|c: char| c.is_ascii_alphabetic()) => 0,
            _ if is_han(c) => 8,
            _ if c.is_alphabetic() => 3 * c.len_utf8(),
            _ => 4 * c.len_utf8().min(3),
        };
        rest = after;
    }
    quarters.div_ceil(4)
}

/// Ordinary words take a token for every five letters or so. Numbers, ids and encoded data take up to one a character.
fn word(word: &[u8]) -> usize {
    let vowels = word.iter().filter(|letter| b"aeiouyAEIOUY".contains(letter)).count();
    let ordinary = word[0].is_ascii_alphabetic()
        && word[1..].iter().all(u8::is_ascii_lowercase)
        && word.len() < 20
        && vowels * 5 >= word.len();
    if ordinary { word.len().div_ceil(5) } else { word.len() }
}
