//! Opens a file, or each member of a zip, as text, and tells JSON from a table.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek},
    path::Path,
};

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;
use zip::ZipArchive;

use super::{Found, Options, Stop, Survey, filing::Filing, record::Records, split, table};

/// A table's header must begin within this many bytes.
const HEAD: u64 = 64 << 10;
const READABLE: [&str; 5] = [".json", ".jsonl", ".ndjson", ".csv", ".tsv"];

/// A file that can be read more than once.
pub(crate) struct Source {
    pub name: String,
    file: File,
}

impl Source {
    /// `-` is stdin. A pipe is first copied to a temporary file, which has no name and goes with the process.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let name = if path == "-" { "stdin".into() } else { path.display().to_string() };
        ensure!(!path.is_dir(), "{name} is a folder; name the files in it");
        let spool = |pipe: &mut dyn Read| {
            let mut file = tempfile::tempfile()?;
            io::copy(pipe, &mut file).map(|_| file)
        };
        let file = match path {
            _ if path == "-" => spool(&mut io::stdin()),
            _ if path.is_file() => File::open(path),
            _ => File::open(path).and_then(|mut pipe| spool(&mut pipe)),
        };
        Ok(Self { file: file.with_context(|| format!("cannot read {name}"))?, name })
    }

    /// Gives `sink` all that the file holds, and moves `progress` by bytes. It fails only if `sink` does.
    pub fn read(
        &self,
        options: &Options,
        progress: &ProgressBar,
        sink: &mut dyn FnMut(Found) -> anyhow::Result<()>,
    ) -> anyhow::Result<Survey> {
        let mut filing = Filing::new(options, sink);
        filing.file(&self.name, |filing| {
            let (mut file, mut magic) = (&self.file, Vec::new());
            file.rewind().and_then(|()| file.take(4).read_to_end(&mut magic)).and_then(|_| file.rewind())?;
            if magic == b"PK\x03\x04" {
                return self.members(progress, filing);
            }
            progress.set_length(file.metadata()?.len());
            text(progress.wrap_read(file), filing)
        })?;
        Ok(filing.finish())
    }

    fn members(&self, progress: &ProgressBar, filing: &mut Filing) -> Result<(), Stop> {
        let damaged = |error| Stop::File(format!("is a zip that cannot be unpacked: {error}"));
        let mut zip = ZipArchive::new(BufReader::new(&self.file)).map_err(damaged)?;
        let names: Vec<_> = zip.file_names().map(|name| name.unwrap_or_default().into_owned()).collect();
        let (members, others) = chosen(&names);
        if names.iter().any(|name| name == "[Content_Types].xml") {
            return Err(Stop::File("is a workbook or another Office file; save it as CSV".into()));
        } else if members.is_empty() {
            return Err(Stop::File(
                "holds no JSON or CSV file; if it holds other zips, unpack it and name those".into(),
            ));
        } else if others > 0 {
            filing.note(format!("only its conversations are read, and not its {others} other JSON and CSV files"));
        }
        let sizes = members.iter().filter_map(|&index| Some(zip.by_index_raw(index).ok()?.size()));
        progress.set_length(sizes.fold(0, u64::saturating_add));
        for index in members {
            let read = |filing: &mut Filing| text(progress.wrap_read(zip.by_index(index).map_err(damaged)?), filing);
            filing.file(&format!("{}, {}", self.name, names[index]), read).map_err(Stop::Sink)?;
        }
        Ok(())
    }
}

/// The members to read, in order of name, and the number of readable ones that are not among them.
///
/// Beside their conversations, the chat products pack the files that the user uploaded, which are not the user's words.
fn chosen(names: &[String]) -> (Vec<usize>, usize) {
    let base = |index: usize| names[index].rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
    let is_readable = |name: String| !name.starts_with('.') && READABLE.iter().any(|end| name.ends_with(end));
    let mut readable: Vec<_> = (0..names.len()).filter(|&index| is_readable(base(index))).collect();
    readable.sort_by_key(|&index| &names[index]);
    let (conversations, others): (Vec<_>, Vec<_>) = readable.into_iter().partition(|&index| {
        let name = base(index);
        let number = name.strip_prefix("conversations").and_then(|rest| rest.strip_suffix(".json"));
        number.is_some_and(|number| !number.contains(char::is_alphabetic))
    });
    if conversations.is_empty() { (others, 0) } else { (conversations, others.len()) }
}

pub(super) fn text(bytes: impl Read, filing: &mut Filing) -> Result<(), Stop> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(filing.options.encoding).bom_override(true).strip_bom(true).utf8_passthru(true);
    let (mut rest, mut head) = (decoder.build(bytes), Vec::new());
    rest.by_ref().take(HEAD).read_to_end(&mut head)?;
    let text = BufReader::with_capacity(HEAD as usize, head.chain(rest));

    // Under a comment, a line of JSON such as `"content": [` would pass for a header.
    let mut lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    let json_from = lines.position(|line| b"{[".contains(&line[0]));
    let layout = (json_from != Some(0)).then(|| table::layout(&head, &filing.options.columns)).flatten();
    let is_text = !head.contains(&0) && !str::from_utf8(&head).is_err_and(|error| error.error_len().is_some());
    match layout.filter(|layout| json_from.is_none_or(|line| layout.row < line)) {
        Some(layout) => table::read(text, layout, filing),
        None if json_from.is_some_and(|line| is_text || line == 0) || head.trim_ascii().is_empty() => {
            let mut records = Records::default();
            split::split(text, |piece| records.read(piece, filing))
        }
        None if !is_text => Err(Stop::File(super::record::NOT_UTF_8.into())),
        None => Err(Stop::File(
            "is neither JSON nor a table with a column of text that recalld knows; if it is a table, name that column \
             with --column content=HEADER"
                .into(),
        )),
    }
}
