//! Finds, by its layout, the text in a turn that is not the speaker's own: blocks, quotations, code and logs.

use std::ops::Range;

/// Blocks that a program puts in a user's turn: how the first line starts, how the last ends, and what it is.
const BLOCKS: [(&str, &str, &str); 5] = [
    ("<past_memory", "</past_memory>", "recalled context"),
    ("<system-reminder", "</system-reminder>", "a notification"),
    ("<task-notification", "</task-notification>", "a notification"),
    ("```", "```", "code"),
    ("~~~", "~~~", "code"),
];

const CODE_OPENINGS: [&str; 18] = [
    "$ ",
    "//",
    "/*",
    "#!",
    "#include",
    "<",
    "{",
    "}",
    "def ",
    "fn ",
    "const ",
    "import ",
    "SELECT ",
    "Traceback",
    "File \"",
    "npm ERR",
    "error[",
    "Caused by:",
];

const LOG_LEVELS: [&str; 7] = ["ERROR", "WARN", "INFO", "DEBUG", "FATAL", "Error:", "Exception:"];

/// The lines that belong to a block or are quoted with `>`, in order, each with what it is.
pub(super) fn blocks(text: &str) -> Vec<(Range<usize>, &'static str)> {
    let mut found = Vec::new();
    let mut open = None;
    let mut at = 0;
    for line in text.split_inclusive('\n') {
        let span = at..at + line.len();
        at = span.end;
        let mut line = line.trim();
        if open.is_none() {
            open = BLOCKS.iter().find(|(opening, ..)| line.starts_with(opening));
            line = &line[open.map_or(0, |(opening, ..)| opening.len())..];
        }
        if let Some((_, closing, what)) = open {
            found.push((span, *what));
            // A recalled message may itself end in the closing tag, so only a line of its own closes that block.
            open = open.filter(|_| if *closing == BLOCKS[0].1 { line != *closing } else { !line.ends_with(closing) });
        } else if line.starts_with('>') {
            found.push((span, "quoted text"));
        }
    }
    found
}

/// The quotations and inline code, with their marks, in order. A mark that is never closed quotes nothing.
pub(super) fn quotations(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut open: Option<(usize, char)> = None;
    for (at, mark) in text.match_indices(['"', '“', '”', '「', '」', '\'', '‘', '’', '`', '\n']) {
        let (c, end) = (mark.chars().next().unwrap_or('\n'), at + mark.len());
        let after_word = text[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
        let before_word = text[end..].starts_with(|c: char| c.is_ascii_alphanumeric());
        open = match (open, c) {
            // These marks have other uses, so a stray one must not swallow the lines after it.
            (Some((_, '\'' | '’' | '`')), '\n') => None,
            (Some((start, closer)), _) if c == closer && !(before_word && matches!(c, '\'' | '’')) => {
                found.push(start..end);
                None
            }
            (None, '"' | '\'' | '`') if !after_word => Some((at, c)),
            (None, '“') => Some((at, '”')),
            (None, '‘') => Some((at, '’')),
            (None, '「') => Some((at, '」')),
            _ => open,
        };
    }
    found
}

/// Whether a sentence is a line of code, data or a log, or an exercise with a blank to fill.
pub(super) fn is_machine_text(sentence: &str) -> bool {
    let symbols = sentence.bytes().filter(|b| b"{}[]<>=_\\|;()*/".contains(b)).count();
    let start = &sentence[..sentence.floor_char_boundary(40)];
    let stamped = start.trim_start_matches('[').bytes().take(19).filter(u8::is_ascii_digit).count() >= 12;
    stamped
        || (symbols >= 4 && symbols * 8 > sentence.len() && !sentence.starts_with("**"))
        || sentence.ends_with(['{', '}'])
        || (sentence.ends_with(';') && symbols > 1)
        || (sentence.contains("://") && !sentence.contains(' ') && sentence.is_ascii())
        || sentence.contains(" = ")
        || sentence.contains('\t')
        || sentence.contains("___")
        || (CODE_OPENINGS.iter().any(|opening| sentence.starts_with(opening)) && !sentence.starts_with("<3"))
        || LOG_LEVELS.iter().any(|level| start.split(' ').take(3).any(|word| word.contains(level)))
}
