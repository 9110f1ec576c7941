//! Cuts JSON text into records without parsing them, so that one is held at a time and a broken one costs only itself.
//!
//! A record is a value at the top, an element of a list at the top, or an element of a list that an object at the top
//! merely wraps, as in `{"results": [...]}`.

use std::io::BufRead;

use super::Stop;

pub(super) const MOST_BYTES: usize = 64 << 20;
/// Parsed, a value may take a hundred times its text, so bytes alone would not bound the memory.
pub(super) const MOST_VALUES: usize = 1_000_000;
pub(super) const MOST_DEPTH: usize = 100;

pub(super) const WRAPPERS: [&str; 6] = ["results", "memories", "conversations", "entities", "relations", "data"];
/// An object that has one of these says something itself.
const OWN: [&str; 10] =
    ["role", "content", "memory", "type", "messages", "mapping", "chat_messages", "id", "uuid", "user_id"];

pub(super) enum Piece<'a> {
    /// Its first line, its place in its list, and its text or why it has none.
    Record(u64, Option<u64>, Result<&'a [u8], String>),
    /// A list at the top has ended.
    Break,
}

/// The record that is being read.
#[derive(Default)]
struct Open {
    line: u64,
    column: usize,
    depth: usize,
    values: usize,
    fault: Option<String>,
    is_own: bool,
    /// It is what is left of a wrapper after its list.
    is_husk: bool,
}

#[derive(Default)]
struct Splitter {
    line: u64,
    /// The white space that the line has begun with, until something else comes.
    indent: Option<usize>,
    /// The records so far in the open list, and whether it is wrapped.
    list: Option<(u64, bool)>,
    open: Option<Open>,
    text: Vec<u8>,
    in_string: bool,
    is_escaped: bool,
    /// The start of the latest string.
    key: Vec<u8>,
    /// The latest byte that is no white space.
    last: u8,
    /// Whether the record before this one had a line to itself.
    one_a_line: bool,
}

pub(super) fn split(mut text: impl BufRead, mut emit: impl FnMut(Piece) -> Result<(), Stop>) -> Result<(), Stop> {
    let mut splitter = Splitter { line: 1, indent: Some(0), ..Splitter::default() };
    while let mut rest @ [_, ..] = text.fill_buf()? {
        let length = rest.len();
        while let [byte, after @ ..] = splitter.past_plain_text(rest) {
            splitter.step(*byte, &mut emit)?;
            rest = after;
        }
        text.consume(length);
    }
    let is_whole = splitter.open.as_ref().map_or(splitter.list.is_none(), |open| open.depth == 0);
    if !is_whole {
        let line = splitter.open.filter(|open| !open.is_husk).map_or(splitter.line, |open| open.line);
        return emit(Piece::Record(
            line,
            None,
            Err("is not closed before the end of the file, which may be cut short".into()),
        ));
    }
    splitter.close(&mut emit)
}

impl Splitter {
    /// Most of a file is the inside of strings, which needs no steps.
    fn past_plain_text<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        if !self.in_string || self.is_escaped {
            return bytes;
        }
        let (plain, rest) = bytes.split_at(memchr::memchr3(b'"', b'\\', b'\n', bytes).unwrap_or(bytes.len()));
        self.key.extend(plain.iter().take(16usize.saturating_sub(self.key.len())));
        self.keep(plain);
        rest
    }

    fn step(&mut self, byte: u8, emit: &mut impl FnMut(Piece) -> Result<(), Stop>) -> Result<(), Stop> {
        if self.in_string {
            // No string goes on past its line, which is how a record that was cut off is got over.
            self.in_string = byte != b'\n' && (self.is_escaped || byte != b'"');
            self.is_escaped = !self.is_escaped && byte == b'\\';
            if byte != b'\n' {
                self.keep(&[byte]);
                return Ok(());
            }
        }
        if self.ends_record(byte) {
            self.close(emit)?;
        }
        if byte.is_ascii_whitespace() {
            self.keep(&[byte]);
            self.line += u64::from(byte == b'\n');
            self.indent = if byte == b'\n' { Some(0) } else { self.indent.map(|indent| indent + 1) };
            return Ok(());
        }
        let column = self.indent.take().unwrap_or(0);
        let last = std::mem::replace(&mut self.last, byte);
        match (&self.open, byte, self.list) {
            // Files that were joined have a byte-order mark further on too.
            (None, b',' | 0xEF | 0xBB | 0xBF, _) => Ok(()),
            (None, b'[', None) => self.enter_list(false),
            (None, b']', Some((_, is_wrapped))) => {
                (self.list, self.one_a_line) = (None, false);
                self.open = is_wrapped.then(|| Open { depth: 1, is_husk: true, ..Open::default() });
                emit(Piece::Break)
            }
            (None, ..) => {
                self.open = Some(Open { line: self.line, column, ..Open::default() });
                self.within_record(byte, emit)
            }
            (Some(Open { depth: 1, is_own: false, .. }), b'[', None) if last == b':' && self.key_is_in(&WRAPPERS) => {
                self.enter_list(true)
            }
            _ => self.within_record(byte, emit),
        }
    }

    /// Whether `byte` comes after a bare word or value, or begins the record after one that was never closed.
    fn ends_record(&self, byte: u8) -> bool {
        self.open.as_ref().is_some_and(|open| match byte {
            b'\n' => open.depth == 0,
            b',' | b']' => open.depth == 0 && self.list.is_some(),
            b'{' => {
                let may_be_nested = !self.one_a_line && b"[,:".contains(&self.last);
                self.indent.is_some_and(|indent| indent <= open.column) && !may_be_nested
            }
            _ => false,
        })
    }

    fn within_record(&mut self, byte: u8, emit: &mut impl FnMut(Piece) -> Result<(), Stop>) -> Result<(), Stop> {
        let (is_first, names_own) = (self.text.is_empty(), byte == b':' && self.key_is_in(&OWN));
        self.keep(&[byte]);
        let Some(open) = &mut self.open else { return Ok(()) };
        match byte {
            b'"' => {
                self.in_string = true;
                self.key.clear();
            }
            b':' => open.is_own |= names_own && open.depth == 1 && !open.is_husk,
            b',' => open.values += 1,
            b'{' | b'[' if is_first || open.depth > 0 => (open.depth, open.values) = (open.depth + 1, open.values + 1),
            b'}' | b']' if open.depth == 1 => return self.close(emit),
            b'}' | b']' => open.depth = open.depth.saturating_sub(1),
            _ => {}
        }
        if open.fault.is_none() && open.depth > MOST_DEPTH {
            open.fault = Some(format!("is nested more than {MOST_DEPTH} deep"));
        } else if open.fault.is_none() && open.values > MOST_VALUES {
            open.fault = Some(format!("holds more than {MOST_VALUES} values; split it into several records"));
        }
        Ok(())
    }

    fn key_is_in(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| key.as_bytes() == self.key)
    }

    fn keep(&mut self, bytes: &[u8]) {
        let Some(open) = self.open.as_mut().filter(|open| open.fault.is_none() && !open.is_husk) else { return };
        if self.text.len() + bytes.len() > MOST_BYTES {
            open.fault = Some(format!("is larger than {} MiB; split it into several records", MOST_BYTES >> 20));
        } else {
            self.text.extend_from_slice(bytes);
        }
    }

    fn enter_list(&mut self, is_wrapped: bool) -> Result<(), Stop> {
        self.text.clear();
        (self.open, self.list, self.one_a_line) = (None, Some((0, is_wrapped)), false);
        Ok(())
    }

    fn close(&mut self, emit: &mut impl FnMut(Piece) -> Result<(), Stop>) -> Result<(), Stop> {
        let Some(open) = self.open.take().filter(|open| !open.is_husk) else { return Ok(()) };
        self.one_a_line = self.text.len() > 2 && !self.text.trim_ascii_end().contains(&b'\n');
        self.list = self.list.map(|(count, is_wrapped)| (count + 1, is_wrapped));
        let text = open.fault.map_or(Ok(&self.text[..]), Err);
        let emitted = emit(Piece::Record(open.line, self.list.map(|(count, _)| count), text));
        self.text.clear();
        emitted
    }
}
