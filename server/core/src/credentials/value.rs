//! Reads the value after a label, and tells a secret from a word, a placeholder or code.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{
    MARKER,
    patterns::{any, compile},
};

/// A value is judged by this many bytes, which bounds the cost of one that is turned down.
const JUDGED: usize = 160;
const QUOTES: [(&str, &str); 8] =
    [("\"", "\""), ("'", "'"), ("`", "`"), ("\\\"", "\\\""), ("“", "”"), ("‘", "’"), ("「", "」"), ("**", "**")];

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| compile(&any("placeholder")));
/// `$VAR`, `${var}`, `{{ var }}`, `<var>`, `%s`, `****`, a path or a URL.
static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?-u)^(?:\$[A-Z_][A-Z0-9_]*$|\$[a-z_]+$|[$#]?[{(\[<]|%[a-z(]|%\w+%$|[*.]{3}|[~.]*/[a-z]+/|[a-z]+://)|\.\.\.$",
    )
});
/// A comparison, a call, an index, a type, a field or a constant.
static CODE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?x-u) ^= | ^[&*]?[A-Za-z_][\w.:>-]*[(\[<]
        | ^[A-Za-z_]+(?:(?:\.|::|->)[A-Za-z_]+[0-9]{0,3})+$ | ^[A-Z]+(?:_[A-Z]*[0-9]{0,3})+$",
    )
});
/// What a sentence says of a password: "8-character", "base64-encoded", "SHA256".
static DESCRIPTION: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?ix-u) ^(?: [0-9]+(?:-[0-9]+)?\+?-[a-z]+ | [a-z0-9]+-[a-z]+ed | 1password
        | (?:sha|aes|base|argon|pbkdf|utf|oauth)-?[0-9]+[a-z]{0,2} )$",
    )
});

/// What the label calls its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Label {
    Password,
    Key,
    /// "token" and "secret", which name much else.
    Token,
    /// An authorization header with its scheme.
    Header,
}

/// What stands between the label and the value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Joint {
    /// `=` without spaces, as in a shell or a query string.
    Equals,
    Assignment,
    Sentence,
    /// At most a space.
    Adjacent,
}

impl Label {
    /// Whether `value` is long and mixed enough for this kind of secret.
    pub fn fits(self, value: &str) -> bool {
        let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
        let (letter, digit) = (has(u8::is_ascii_alphabetic), has(u8::is_ascii_digit));
        // camelCase turns to a capital every fifth letter or so, and random letters every fourth.
        let turns =
            value.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        let random = (letter && digit) || (turns.count() * 6 >= value.len().max(18) && !PLACEHOLDER.is_match(value));
        match self {
            Self::Password => {
                let symbol = letter && value.contains(['!', '@', '#', '$', '%', '^', '&', '*', '+', '=']);
                let digits = value.bytes().all(|b| b.is_ascii_digit());
                value.len() >= 6 && (random || symbol || digits || value.matches('-').count() >= 3)
            }
            Self::Key => value.len() >= 8 && random,
            Self::Token => value.len() >= 16 && random,
            Self::Header => {
                !is_stand_in(value) && (digit || value.len() >= 12 && has(u8::is_ascii_uppercase) || random)
            }
        }
    }
}

/// Whether `value` only shows where a secret would go.
pub(super) fn is_stand_in(value: &str) -> bool {
    let wordy = value.bytes().all(|b| b.is_ascii_alphabetic() || b"_- ".contains(&b));
    TEMPLATE.is_match(value) || (wordy && PLACEHOLDER.is_match(value))
}

/// What follows a label.
pub(super) struct Value<'a> {
    /// Its start, at most [`JUDGED`] bytes.
    pub text: &'a str,
    /// Everything from its start on.
    rest: &'a str,
    start: usize,
    quoted: bool,
}

impl<'a> Value<'a> {
    pub fn read(text: &'a str, at: usize) -> Self {
        let (open, close) = QUOTES.into_iter().find(|(open, _)| text[at..].starts_with(open)).unwrap_or_default();
        let (start, rest) = (at + open.len(), &text[at + open.len()..]);
        let head = &rest[..rest.floor_char_boundary(JUDGED)];
        let closed = head.find(close).filter(|&end| !open.is_empty() && !head[..end].contains('\n'));
        Self { text: closed.map_or_else(|| bare(head), |end| &head[..end]), rest, start, quoted: closed.is_some() }
    }

    pub fn span(&self) -> Range<usize> {
        self.start..self.start + if self.quoted { self.text } else { bare(self.rest) }.len()
    }

    pub fn is_secret(&self, label: Label, joint: Joint) -> bool {
        let value = self.text;
        let assigned = matches!(joint, Joint::Equals | Joint::Assignment);
        let masked = value.contains(MARKER.trim_end_matches([':', ' ']));
        // A password told in a sentence may well hold a bracket or a dot.
        let may_be_code = !self.quoted && (label, joint) != (Label::Password, Joint::Sentence);
        if masked || !value.is_ascii() || is_stand_in(value) || (may_be_code && CODE.is_match(value)) {
            return false;
        }
        if value.contains(' ') || (!assigned && DESCRIPTION.is_match(value)) {
            // A quoted passphrase has spaces, but so has a form's error message, which starts with a capital.
            let phrase = self.quoted && value.starts_with(|c: char| c.is_ascii_lowercase());
            return label == Label::Password && joint != Joint::Adjacent && phrase && !value.contains(['(', '+']);
        }
        if joint == Joint::Adjacent {
            return label.fits(value) && value.bytes().any(|b| b.is_ascii_digit()) && !value.contains('=');
        }
        // `password=swordfish` is a setting, but `connect(password=given)` passes a variable.
        let argument = self.rest[value.len()..].starts_with([',', ')']) || value.contains('_');
        let literal = self.quoted || (joint == Joint::Equals && !argument);
        label.fits(value) || (label == Label::Password && literal && value.len() >= 4)
    }
}

/// The unquoted value that starts `text`: up to a space, a quote or the next `&name=`, less the sentence's punctuation.
fn bare(text: &str) -> &str {
    let starts_setting = |rest: &str| {
        let name = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        name.len() < rest.len() && name.starts_with('=')
    };
    let ends = |&(at, c): &(usize, char)| {
        !c.is_ascii_graphic() || "\"'`\\".contains(c) || ("&;,".contains(c) && starts_setting(&text[at + 1..]))
    };
    let end = text.char_indices().find(ends).map_or(text.len(), |(at, _)| at);
    let value = &text[..end];
    if value.ends_with("...") {
        return value;
    }
    let value = value.trim_end_matches(['.', ',', ';', ':', '?', ')', ']', '}']);
    // "The password is wrong!" ends a sentence, and "hunter2!" may be the whole password.
    let word = value.trim_end_matches('!');
    if word.bytes().all(|b| b.is_ascii_lowercase()) { word } else { value }
}
