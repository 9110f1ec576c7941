//! Cuts text into tagged words, numbers and marks, a sentence at a time.

use super::lexicon::{Sense, Tag, continues_word, longest, narrow};
use crate::text::is_han;

/// What a token is made of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// Before the sentence's start or past its end.
    Edge,
    Lower,
    Capital,
    Han,
    /// This many digits.
    Digits(u8),
    /// This many Chinese numerals read digit by digit, or 0 for a number such as 二十三.
    Numerals(u8),
    Mark(char),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token {
    pub start: usize,
    pub end: usize,
    pub sense: Sense,
    pub shape: Shape,
}

impl Token {
    pub const EDGE: Self = Self { start: usize::MAX, end: usize::MAX, sense: Sense::UNKNOWN, shape: Shape::Edge };

    pub fn is(&self, tag: Tag) -> bool {
        self.sense.is(tag)
    }

    /// Its value, if it has the tag.
    pub fn value(&self, tag: Tag) -> Option<i32> {
        self.is(tag).then_some(self.sense.value)
    }

    pub fn is_mark(&self, mark: char) -> bool {
        self.shape == Shape::Mark(mark)
    }

    pub fn is_word(&self) -> bool {
        matches!(self.shape, Shape::Lower | Shape::Capital)
    }

    pub fn is_digits(&self) -> bool {
        matches!(self.shape, Shape::Digits(_))
    }

    /// Whether it is punctuation or the sentence's edge.
    pub fn is_break(&self) -> bool {
        matches!(self.shape, Shape::Edge | Shape::Mark(_))
    }
}

/// Calls `visit` with the tokens of each sentence.
pub(super) fn each_sentence(text: &str, mut visit: impl FnMut(&[Token])) {
    let mut tokens: Vec<Token> = Vec::with_capacity(64);
    let mut start = 0;
    while let Some(c) = text[start..].chars().next() {
        let rest = &text[start..];
        if c.is_whitespace() && c != '\n' {
            start += c.len_utf8();
            continue;
        }
        let (length, sense, shape) = read(rest, c);
        let token = Token { start, end: start + length, sense, shape };
        start = token.end;
        let ends_sentence = match shape {
            Shape::Mark('.') => !rest[length..].starts_with(|c: char| c.is_ascii_alphanumeric()),
            Shape::Mark(mark) => matches!(mark, '\n' | '!' | '?' | ';' | '。'),
            _ => false,
        };
        if ends_sentence {
            visit(&tokens);
            tokens.clear();
        } else if !join_tens(&mut tokens, token) {
            tokens.push(token);
        }
    }
    visit(&tokens);
}

/// Folds `token` into the tens before it, as in "twenty-one" and "thirty first".
fn join_tens(tokens: &mut Vec<Token>, token: Token) -> bool {
    let Some(tag) = [Tag::Number, Tag::Ordinal].into_iter().find(|&tag| token.is(tag)) else { return false };
    let hyphen = tokens.last().is_some_and(|last| last.is_mark('-'));
    let Some(at) = tokens.len().checked_sub(1 + usize::from(hyphen)) else { return false };
    let tens = tokens[at].value(Tag::Number).filter(|tens| *tens >= 20 && tens % 10 == 0 && tokens[at].is_word());
    let Some(tens) = tens.filter(|_| token.is_word() && token.sense.value < 10) else { return false };
    tokens[at] = Token { end: token.end, sense: Sense::new(tag, tens + token.sense.value), ..tokens[at] };
    tokens.truncate(at + 1);
    true
}

/// The length, sense and shape of the token that starts `rest` with `first`.
fn read(rest: &str, first: char) -> (usize, Sense, Shape) {
    if narrow(first).is_ascii_digit() {
        return read_digits(rest);
    }
    if is_han(first) || first == '〇' {
        return read_han(rest, first);
    }
    if !continues_word(first) {
        return (first.len_utf8(), Sense::UNKNOWN, Shape::Mark(narrow(first)));
    }
    let (mut length, sense) =
        longest(rest).unwrap_or_else(|| (rest.find(|c| !continues_word(c)).unwrap_or(rest.len()), Sense::UNKNOWN));
    if sense.is(Tag::Abbreviation) {
        let next = rest[length..].strip_prefix('.').map(|after| after.strip_prefix(' ').unwrap_or(after));
        length +=
            usize::from(next.is_some_and(|next| next.starts_with(|c: char| c.is_ascii_digit() || ",(（".contains(c))));
    }
    (length, sense, if first.is_uppercase() { Shape::Capital } else { Shape::Lower })
}

fn read_digits(rest: &str) -> (usize, Sense, Shape) {
    let (mut length, mut count, mut value) = (0, 0u8, 0i32);
    for (c, digit) in rest.chars().map_while(|c| Some((c, narrow(c).to_digit(10)?))) {
        length += c.len_utf8();
        count = count.saturating_add(1);
        value = value.saturating_mul(10).saturating_add(digit as i32);
    }
    if let Some((length, sense)) = longest(rest) {
        return (length, sense, if rest[..length].is_ascii() { Shape::Lower } else { Shape::Han });
    }
    let suffix = rest.get(length..length + 2).filter(|_| !rest[length + 2..].starts_with(continues_word));
    if suffix.is_some_and(|suffix| ["st", "nd", "rd", "th"].iter().any(|known| suffix.eq_ignore_ascii_case(known))) {
        return (length + 2, Sense::new(Tag::Ordinal, value), Shape::Digits(count));
    }
    (length, Sense::new(Tag::Number, value), Shape::Digits(count))
}

fn read_han(rest: &str, first: char) -> (usize, Sense, Shape) {
    let number = read_numerals(rest);
    let word = longest(rest).filter(|&(length, _)| number.is_none_or(|(numerals, ..)| length >= numerals));
    let Some((length, sense)) = word else { return number.unwrap_or((first.len_utf8(), Sense::UNKNOWN, Shape::Han)) };
    if sense.is(Tag::Weekday) {
        let last = rest.floor_char_boundary(length - 1);
        if longest(&rest[last..]).is_some_and(|(_, next)| next.is(Tag::Splits)) {
            return (last, Sense::new(Tag::Unit, 7), Shape::Han);
        }
    }
    (length, sense, Shape::Han)
}

/// Reads 二十三 or 二〇二三. Hundreds and above count nothing on a calendar, so they get a value that fits nowhere.
fn read_numerals(rest: &str) -> Option<(usize, Sense, Shape)> {
    let (mut length, mut count, mut tens, mut value) = (0, 0u8, None, 0i32);
    for c in rest.chars() {
        let digit = match c {
            '〇' | '零' => 0,
            '一' => 1,
            '二' | '两' | '兩' => 2,
            '三' => 3,
            '四' => 4,
            '五' => 5,
            '六' => 6,
            '七' => 7,
            '八' => 8,
            '九' => 9,
            '十' => 10,
            '百' | '千' | '万' => i32::MAX,
            _ => break,
        };
        if digit == 10 && tens.is_none() {
            tens = Some(value.max(1).saturating_mul(10));
            value = 0;
        } else {
            value = value.saturating_mul(10).saturating_add(digit);
        }
        length += c.len_utf8();
        count = count.saturating_add(1);
    }
    let sense = Sense::new(Tag::Number, value.saturating_add(tens.unwrap_or(0)));
    (length > 0).then_some((length, sense, Shape::Numerals(if tens.is_some() { 0 } else { count })))
}
