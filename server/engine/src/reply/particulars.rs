//! The names and numbers in a claim. A paraphrase keeps them, and a misremembered claim is often wrong in no other way.

use std::{collections::HashMap, sync::LazyLock};

use recalld_core::text::{fold, is_han, list_entries};

use crate::phrases::spaced;

static NUMBER_WORDS: LazyLock<HashMap<&str, u64>> = LazyLock::new(|| {
    let lines = list_entries(include_str!("../../data/number-words.txt")).filter_map(|line| line.split_once(':'));
    let value = |text: &str| text.parse().expect("the built-in values are numbers");
    lines.flat_map(|(text, words)| words.split_whitespace().map(move |word| (word, value(text)))).collect()
});

/// The words of `claim` that `sentence` writes as names: with a capital, or in Latin letters among Chinese.
pub(super) fn names(sentence: &str, claim: &str) -> Vec<String> {
    let (claim, is_chinese) = (spaced(claim), claim.contains(is_han));
    let words = sentence.split(|c: char| !c.is_alphabetic() || is_han(c)).filter(|word| !word.is_empty());
    let is_name = |(n, word): &(usize, &str)| is_chinese || (*n > 0 && word.contains(char::is_uppercase));
    let mut names: Vec<_> = words.enumerate().filter(is_name).map(|(_, word)| fold(word)).collect();
    names.retain(|name| name.len() > 1 && claim.contains(&format!(" {name} ")));
    names
}

/// The whole numbers in `text`, however they are written: `40,000`, `40k`, `forty thousand` or `四万`.
pub(super) fn numbers(text: &str) -> Vec<u64> {
    let text = fold(text);
    let mut apart = String::new();
    for (at, c) in text.char_indices() {
        let follows_digit = apart.ends_with(|c: char| c.is_ascii_digit());
        let groups = || text[at + 1..].bytes().take(4).take_while(u8::is_ascii_digit).count() == 3;
        match c {
            ',' if follows_digit && groups() => {}
            '-' if !follows_digit => apart.push(' '),
            _ => apart.extend((follows_digit != c.is_ascii_digit()).then_some(' ').into_iter().chain([c])),
        }
    }
    let apart = spaced(&apart);
    let values: Vec<_> = apart
        .split(' ')
        .map(|word| word.parse().ok().or_else(|| NUMBER_WORDS.get(word).copied()).zip(Some(word)))
        .collect();
    values.split(Option::is_none).flat_map(|run| compose(run.iter().flatten().copied())).collect()
}

/// The numbers that a run of number words makes up.
fn compose<'a>(run: impl Iterator<Item = (u64, &'a str)>) -> Vec<u64> {
    let mut numbers: Vec<Vec<u64>> = Vec::new();
    for (value, word) in run {
        let is_unit = word == "十" || (value >= 100 && !word.starts_with(|c: char| c.is_ascii_digit()));
        match numbers.last_mut() {
            Some(parts) if is_unit => {
                let larger = parts.iter().take_while(|&&part| part >= value).count();
                let times = parts.drain(larger..).fold(0, u64::saturating_add);
                parts.push(times.max(1).saturating_mul(value));
            }
            // "Twenty-five" and "一百零五", but not "March 12 2026".
            Some(parts) if word.parse::<u64>().is_err() && parts.last().is_some_and(|last| last % 10 == 0) => {
                parts.push(value)
            }
            _ => numbers.push(vec![value]),
        }
    }
    numbers.into_iter().map(|parts| parts.into_iter().fold(0, u64::saturating_add)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_the_same_however_it_is_written() {
        for written in ["$250,000.", "250k", "two hundred fifty thousand", "预算25万", "二十五万元", "２５００００"]
        {
            assert_eq!(numbers(written), [250_000], "{written}");
        }
        assert_eq!(numbers("March 12th, 2026 at 9:30, or twenty-five"), [12, 2026, 9, 30, 25]);
        assert_eq!(numbers("十一月三十号，周五，一百零五"), [11, 30, 5, 105]);
    }
}
