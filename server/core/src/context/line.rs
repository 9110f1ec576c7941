//! Writes one hit as one line, in which stored text can be nothing but text.

use std::fmt::Write;

use jiff::civil::Date;

use super::{
    phrases::{Heading, Phrases},
    tokens,
};
use crate::{hit::Hit, text::excerpt};

/// A session's id or a name is shown up to this many characters, which is enough for a UUID.
const LONGEST_LABEL: usize = 36;
/// A replacement is quoted up to this many bytes; it is usually a hit of its own.
const LONGEST_REPLACEMENT: usize = 160;
/// A shorter excerpt says too little to be worth its label.
const SHORTEST_EXCERPT: usize = 48;

/// The line for `hit` in at most `budget` tokens, with its text cut to the match if need be.
pub(super) fn line(hit: &Hit, heading: Heading, phrases: &Phrases, today: Date, budget: usize) -> Option<String> {
    let item = &hit.item;
    let label = |text: &str| inert(&text.chars().take(LONGEST_LABEL).collect::<String>());
    let mut head = format!("- [{}]", item.id());
    if heading.is_recalled() {
        let session = item.place().session.as_ref().map(|id| format!("{} {}", phrases.session, label(id.as_str())));
        let age = phrases.age(today.duration_since(item.day()).as_hours() / 24);
        let facts: Vec<_> = [Some(item.day().to_string()), age, session].into_iter().flatten().collect();
        let _ = write!(head, " ({})", facts.join(", "));
    }
    let _ = write!(head, " {}", phrases.roles[item.role() as usize]);
    if let Some(name) = item.speaker() {
        let _ = write!(head, " {}", label(name));
    }
    let tail = hit.replacement.as_ref().map_or_else(String::new, |(id, words)| {
        let text = inert(&excerpt(words, 0..0, LONGEST_REPLACEMENT));
        format!(" => {} [{id}]: {text}", phrases.replaced_by)
    });

    let mut bytes = hit.content.len().min(budget.saturating_mul(6));
    loop {
        if bytes < SHORTEST_EXCERPT.min(hit.content.len()) {
            return None;
        }
        let line = format!("{head}: {}{tail}\n", inert(&excerpt(&hit.content, hit.focus.clone(), bytes)));
        let cost = tokens(&line);
        if cost <= budget {
            return Some(line);
        }
        bytes = (bytes * 9 / 10).min(bytes * (budget + cost) / (2 * cost)).checked_sub(1)?;
    }
}

/// Text that cannot start a line or open a tag, and hides nothing from a person who reads the prompt.
fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.trim().chars() {
        match c {
            '<' | '＜' | '﹤' => safe.push_str("&lt;"),
            '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{E0000}'..='\u{E007F}' => {}
            _ if !c.is_whitespace() && !c.is_control() => safe.push(c),
            _ if safe.ends_with(' ') => {}
            _ => safe.push(' '),
        }
    }
    safe
}
