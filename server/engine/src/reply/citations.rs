//! Finds the ids that a reply cites. The context block shows each as `[7k2m9xq4ta]`, and asks to be cited so.

use std::sync::LazyLock;

use recalld_core::id::ItemId;
use regex::Regex;

/// No citation, with all its ids and their labels, takes more bytes.
const LONGEST: usize = 200;

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9A-Za-z_]{1,64}").expect("it is valid"));
/// Ends the text before an id that is called one.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u:\bmem(?:ory|ories)?(?:[ _]?ids?)?|记忆 ?(?:id|编号)?)[ :：#`-]*$").expect("it is valid")
});

/// A word that may be an id.
pub(super) struct Citation<'a> {
    pub word: &'a str,
    /// Whether it is surely meant as one. If not, it counts only where an item has that id.
    pub is_meant: bool,
}

/// The words of `sentence` that could be ids, in order.
pub(super) fn citations(sentence: &str) -> impl Iterator<Item = Citation<'_>> {
    WORD.find_iter(sentence).filter_map(|found| {
        let word = found.as_str();
        let (is_id, has_digit) = (ItemId::parse(word).is_some(), word.contains(|c: char| c.is_ascii_digit()));
        if !is_id && !has_digit {
            return None;
        }
        let before = &sentence[sentence.ceil_char_boundary(found.start().saturating_sub(LONGEST))..found.start()];
        let after = &sentence[found.end()..sentence.floor_char_boundary(found.end() + LONGEST)];
        let is_labelled = || LABEL.is_match(before);
        let is_meant = match bracket(before, after) {
            Some(opened) => {
                let is_named = word.starts_with("mem_") || word.starts_with("memory_");
                looks_random(word)
                    || is_named
                    || (is_labelled() && LABEL.find(opened).is_some_and(|it| it.start() == 0))
            }
            None => is_id && looks_random(word) && is_labelled(),
        };
        (is_id || is_meant).then_some(Citation { word, is_meant })
    })
}

/// If a word is in square brackets that are no link and no code, the text from their start to it.
fn bracket<'a>(before: &'a str, after: &str) -> Option<&'a str> {
    let is_bracket = |(_, c): &(usize, char)| matches!(c, '[' | ']' | '【' | '】' | '［' | '］');
    let (open, close) = (before.char_indices().rfind(is_bracket)?, after.char_indices().find(is_bracket)?);
    let is_link = after[close.0..].starts_with("](");
    let is_code = before[..open.0].matches('`').count() % 2 == 1 && !before[..open.0].ends_with('`');
    let is_enclosed = matches!(open.1, '[' | '【' | '［') && matches!(close.1, ']' | '】' | '］');
    (is_enclosed && !is_link && !is_code).then(|| &before[open.0 + open.1.len_utf8()..])
}

/// Whether `word` is more like an id, or a model's imitation of one, than like `references`, `smith2020` or a number.
fn looks_random(word: &str) -> bool {
    let bytes = word.as_bytes();
    let changes = bytes.windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit()).count();
    let is_one_case = !word.contains(char::is_uppercase) || !word.contains(char::is_lowercase);
    let vowels = word.matches(['a', 'e', 'y', 'A', 'E', 'Y']).count();
    is_one_case
        && match ItemId::parse(word) {
            Some(_) => changes > 0 || (vowels < 2 && bytes[0].is_ascii_alphabetic()),
            None => changes >= 3 && (8..=12).contains(&word.len()) && !word.contains('_'),
        }
}
