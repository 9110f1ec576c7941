//! Reads a table of tickets, chat turns or memories.

use std::{
    collections::HashMap,
    io::{self, Read},
};

use csv::{ByteRecord, ReaderBuilder};
use heck::ToSnakeCase;
use recalld_core::message::Role;

use super::{
    Item, Parsed, Stop, Turn,
    columns::{self, Columns, Field},
    filing::Filing,
    record::{NOT_UTF_8, REMARKS},
    times::{Time, Times},
};
use crate::proto::NewMemory;

pub(super) const MOST_ROW_BYTES: u64 = 8 << 20;
/// Titles and notes may stand above the header.
const ROWS_SEARCHED: usize = 20;
/// With these, a row's labels always fit an item's metadata.
const MOST_LABELS: usize = 32;
const LONGEST_LABEL: usize = 400;
/// Read after the file as a row of its own, unless a quote is still open.
const LAST_ROW: &[u8] = b"\0end\0";

pub(super) struct Layout {
    delimiter: u8,
    /// Of the header, from 0.
    pub row: usize,
    headers: Vec<String>,
    columns: Columns,
}

fn rows<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

/// The delimiter and the row under which most headers are known.
pub(super) fn layout(head: &[u8], named: &[(Field, String)]) -> Option<Layout> {
    let candidates = b",;\t|".iter().flat_map(|&delimiter| {
        let rows = rows(head, delimiter).into_byte_records().take(ROWS_SEARCHED).map_while(Result::ok);
        rows.enumerate().filter_map(move |(row, cells)| {
            let headers: Vec<_> = cells.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect();
            Some(Layout { delimiter, row, columns: Columns::of(&headers, named)?, headers })
        })
    });
    candidates.min_by_key(|it| (usize::MAX - it.columns.count(), it.row, usize::MAX - it.headers.len()))
}

pub(super) fn read(text: impl Read, layout: Layout, filing: &mut Filing) -> Result<(), Stop> {
    let uses = layout.headers.iter().enumerate().filter_map(|(column, header)| {
        Some(format!("{header} as {}", format!("{:?}", layout.columns.field_in(column)?).to_lowercase()))
    });
    filing.note(format!("reading {}; --column changes that", uses.collect::<Vec<_>>().join(", ")));
    let text = LineEnds { text, after_return: false }.chain(&b"\n"[..]).chain(LAST_ROW).chain(&b"\n"[..]);
    let (mut rows, mut row) = (rows(text.take(0), layout.delimiter), ByteRecord::new());
    for number in 0.. {
        rows.get_mut().set_limit(MOST_ROW_BYTES);
        let start = rows.position().line();
        rows.read_byte_record(&mut row).map_err(io::Error::from)?;
        if rows.get_ref().limit() == 0 {
            let most = MOST_ROW_BYTES >> 20;
            return Err(Stop::File(format!(
                "the row at line {start} is over {most} MiB, so the rest is not read; close its quote"
            )));
        } else if row.is_empty() || row.as_slice() == LAST_ROW {
            break;
        }
        // The reader's own position for a row is before the blank lines above it.
        let breaks = row.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
        if row.as_slice().strip_suffix(b"\n").is_some_and(|cells| cells.ends_with(LAST_ROW)) {
            filing.move_to(rows.position().line() - breaks, None);
            return filing.bad("opens a quote that is never closed, so the rest is not read".into());
        }
        filing.move_to(rows.position().line() - breaks - 1, None);
        let Ok(cells) = row.iter().map(|cell| str::from_utf8(cell).map(str::trim)).collect::<Result<Vec<_>, _>>()
        else {
            filing.bad(NOT_UTF_8.into())?;
            continue;
        };
        if number > layout.row && !layout.is_filler(&cells) {
            let parsed = Row { layout: &layout, cells }.parse(&mut filing.times);
            filing.take(parsed)?;
        }
    }
    Ok(())
}

/// Gives each line end as LF, within cells too, so that a row has the same text and line number however it was saved.
struct LineEnds<R> {
    text: R,
    after_return: bool,
}

impl<R: Read> Read for LineEnds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (read, mut kept) = (self.text.read(buffer)?, 0);
            for at in 0..read {
                let byte = buffer[at];
                if !std::mem::replace(&mut self.after_return, byte == b'\r') || byte != b'\n' {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
            }
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}

impl Layout {
    /// A blank row, a rule, a comment, or the header again, as where files were joined.
    fn is_filler(&self, cells: &[&str]) -> bool {
        let is_rule = |cell: &&str| cell.chars().all(|c| matches!(c, '-' | '=' | '_'));
        let is_header =
            || cells.iter().map(|it| columns::plain(it)).eq(self.headers.iter().map(|it| columns::plain(it)));
        let is_remark = cells.len() < self.headers.len() && REMARKS.iter().any(|mark| cells[0].starts_with(mark));
        cells.iter().all(is_rule) || is_remark || is_header()
    }
}

struct Row<'a> {
    layout: &'a Layout,
    cells: Vec<&'a str>,
}

impl Row<'_> {
    fn cell(&self, field: Field) -> &str {
        self.layout.columns.get(field).and_then(|column| self.cells.get(column)).map_or("", |cell| cell)
    }

    fn has(&self, field: Field) -> bool {
        self.layout.columns.get(field).is_some()
    }

    fn parse(&self, times: &mut Times) -> Result<Parsed, String> {
        let (width, cell) = (self.layout.headers.len(), |field| self.cell(field).to_owned());
        let has_words =
            [Field::Content, Field::Subject, Field::Reply, Field::Memory].map(|it| self.cell(it)) != [""; 4];
        if self.cells.iter().skip(width).any(|cell| !cell.is_empty()) || (self.cells.len() < width && !has_words) {
            let cells = self.cells.len();
            return Err(format!(
                "has {cells} cells under {width} headers; put quotes around a text that holds the separator"
            ));
        }
        let mut parsed =
            Parsed { format: "csv", user: cell(Field::User), session: cell(Field::Session), ..Parsed::default() };
        if !has_words {
            return Ok(Parsed { passed_over: 1, ..parsed });
        }
        let (time, mut metadata) = (self.time(times)?, self.labels());
        if self.has(Field::Memory) && !self.has(Field::Content) {
            let (id, content, time) =
                (cell(Field::Id), cell(Field::Memory), time.map(|it| it.text).unwrap_or_default());
            let memory = NewMemory { id, content, time, metadata, speaker: cell(Field::Name), ..NewMemory::default() };
            return Ok(Parsed { items: vec![Ok(Item::Memory(memory))], ..parsed });
        }

        let (mut id, mut content, subject) = (cell(Field::Id), cell(Field::Content), cell(Field::Subject));
        // In a table of turns, each row repeats its ticket's subject.
        let is_turn =
            self.has(Field::Content) && (self.has(Field::Role) || self.has(Field::Name) && self.has(Field::Session));
        if is_turn {
            metadata.extend((1..=LONGEST_LABEL).contains(&subject.len()).then(|| ("subject".into(), subject)));
        } else if self.has(Field::Subject) {
            content = format!("{subject}\n\n{content}").trim().into();
            if !self.has(Field::Session) {
                parsed.session = std::mem::take(&mut id);
            }
        }
        let (role, name) = self.speaker()?;
        let reply = Turn::new(String::new(), Role::Assistant, cell(Field::Reply), time.clone());
        let turn = Turn { name, labels: metadata.clone(), ..Turn::new(id, role, content, time) };
        let reply = (!reply.content.is_empty()).then_some(Turn { labels: metadata, ..reply });
        Ok(Parsed { items: [turn].into_iter().chain(reply).map(|turn| Ok(Item::Turn(turn))).collect(), ..parsed })
    }

    /// A column of senders may hold roles, or names.
    fn speaker(&self) -> Result<(Role, String), String> {
        let name = self.cell(Field::Name);
        if self.has(Field::Role) {
            let role = columns::role(self.cell(Field::Role));
            let unknown = || format!("{}; if the column holds names, give --column name=HEADER", columns::UNKNOWN_ROLE);
            return Ok((role.ok_or_else(unknown)?, name.into()));
        }
        Ok(columns::role(name).map_or((Role::User, name.into()), |role| (role, String::new())))
    }

    fn time(&self, times: &mut Times) -> Result<Option<Time>, String> {
        let (date, time) = (self.cell(Field::Date), self.cell(Field::Time));
        let is_clock =
            time.find(':').is_some_and(|colon| time[..colon].bytes().filter(u8::is_ascii_digit).count() <= 2);
        times.read(&if is_clock || time.is_empty() { format!("{date} {time}") } else { time.into() })
    }

    /// The short values of the other columns.
    fn labels(&self) -> HashMap<String, String> {
        let cells = self.layout.headers.iter().zip(&self.cells).enumerate();
        let others = cells.filter(|(column, _)| self.layout.columns.field_in(*column).is_none());
        let labels = others.map(|(_, (header, cell))| (header.to_snake_case(), (*cell).to_owned()));
        let fits = |(key, value): &(String, String)| {
            (1..64).contains(&key.len()) && (1..=LONGEST_LABEL).contains(&value.len())
        };
        labels.filter(fits).take(MOST_LABELS).collect()
    }
}
