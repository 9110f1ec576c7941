//! Reads case files, and tells each line's kind by its fields.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::Path,
};

use anyhow::{Context, bail, ensure};
use lzma_rust2::XzReader;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    case::Case,
    judgement::{Conflict, Keep},
    recall,
    task::Task,
};
use crate::cli::terminal;

pub(super) enum AnyCase {
    Recall(Case),
    Keep(Keep),
    Conflict(Conflict),
    Task(Task),
}

pub(super) struct CaseFile {
    pub name: String,
    /// Each with the number of its line.
    pub cases: Vec<(usize, AnyCase)>,
}

impl CaseFile {
    /// Fails at the first bad line. What is legal but would skew a score is noted on stderr.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let name = if path == "-" { "stdin".into() } else { path.display().to_string() };
        let mut cases = Vec::new();
        for (number, line) in (1..).zip(open(path)?.lines()) {
            let line = line.with_context(|| position(&name, number))?;
            // Files that were joined have a byte-order mark on a later line too.
            let line = line.trim_start_matches('\u{FEFF}');
            if line.trim().is_empty() {
                continue;
            }
            let case = AnyCase::parse(line).with_context(|| position(&name, number))?;
            for flaw in case.flaws() {
                terminal::note(format_args!("{}: {flaw}", position(&name, number)));
            }
            cases.push((number, case));
        }
        ensure!(!cases.is_empty(), "{name} has no cases");
        Ok(Self { name, cases })
    }
}

impl AnyCase {
    fn parse(line: &str) -> anyhow::Result<Self> {
        let json: Value = serde_json::from_str(line).map_err(|error| {
            // serde_json's own position always says line 1.
            let problem = error.to_string();
            let problem = problem.rsplit_once(" at line ").map_or(problem.as_str(), |(problem, _)| problem);
            anyhow::anyhow!("not JSON: {problem} at column {}", error.column())
        })?;
        let has = |field| json.get(field).is_some();
        Ok(match () {
            () if has("questions") => Self::Recall(fields(json)?),
            () if has("constraints") => Self::Task(fields(json)?),
            () if has("keep") => Self::Keep(fields(json)?),
            () if has("relation") => Self::Conflict(fields(json)?),
            () => bail!("a case is an object with `questions`, `constraints`, `keep` or `relation`"),
        })
    }

    fn flaws(&self) -> Vec<String> {
        match self {
            Self::Recall(case) => recall::flaws(case),
            Self::Task(task) => task.flaws(),
            Self::Keep(_) | Self::Conflict(_) => Vec::new(),
        }
    }
}

/// Names the field that does not fit.
fn fields<T: DeserializeOwned>(json: Value) -> anyhow::Result<T> {
    serde_path_to_error::deserialize(json).map_err(|error| anyhow::anyhow!("{error}"))
}

pub(super) fn position(file: &str, line: usize) -> String {
    format!("{file}, line {line}")
}

/// The bytes of a file, unpacked if its name ends in `.xz`, or of stdin for `-`.
pub(super) fn open(path: &Path) -> anyhow::Result<Box<dyn BufRead>> {
    if path == "-" {
        return Ok(Box::new(io::stdin().lock()));
    }
    let file = BufReader::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?);
    Ok(match path.extension() {
        Some(extension) if extension == "xz" => Box::new(BufReader::new(XzReader::new(file, true))),
        _ => Box::new(file),
    })
}

/// A file that holds one JSON value.
pub(super) fn document<T: DeserializeOwned>(path: &Path) -> anyhow::Result<T> {
    let text = io::read_to_string(open(path)?)?;
    Ok(serde_json::from_str(text.trim_start_matches('\u{FEFF}'))?)
}
