//! The figures of a run as tables, which can be printed, saved and compared with a saved run.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    path::Path,
};

use anyhow::Context;
use recalld_core::text::excerpt;
use serde::{Deserialize, Serialize};

use super::input;
use crate::cli::terminal::{self, BOLD, DIM, line};

/// A printed miss is cut to this many bytes.
const LONGEST_MISS: usize = 400;

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub model: String,
    pub rerank: bool,
    pub files: Vec<FileReport>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FileReport {
    pub file: String,
    pub tables: Vec<Table>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub misses: Vec<Miss>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Miss {
    /// The line of its case.
    pub line: usize,
    pub text: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Table {
    name: String,
    overall: Row,
    kinds: BTreeMap<String, Row>,
    /// The figures that any row has, in the order they are printed.
    #[serde(skip)]
    columns: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Row {
    count: usize,
    figures: BTreeMap<String, f64>,
    /// Each figure less the baseline's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    change: BTreeMap<String, f64>,
}

impl Report {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        input::document(path).with_context(|| format!("{} is no report that --save wrote", path.display()))
    }

    /// Fills in the changes. Files are paired by name, whatever their folder, unless each run has just one.
    pub fn compare(&mut self, baseline: &Self) {
        let is_one_each = self.files.len() == 1 && baseline.files.len() == 1;
        for file in &mut self.files {
            let same_name = |old: &&FileReport| Path::new(&old.file).file_name() == Path::new(&file.file).file_name();
            let same_path = baseline.files.iter().find(|old| is_one_each || old.file == file.file);
            let old = same_path.or_else(|| baseline.files.iter().find(same_name));
            for table in &mut file.tables {
                let old = old.and_then(|old| old.tables.iter().find(|old| old.name == table.name));
                let (count, old_count) = (table.overall.count, old.map_or(0, |old| old.overall.count));
                if count != old_count {
                    let (file, name) = (&file.file, &table.name);
                    terminal::note(format_args!(
                        "{file}: the {name} table counts {count}, and the baseline's {old_count}"
                    ));
                }
                old.inspect(|old| table.compare(old));
            }
        }
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{DIM}{}{}{DIM:#}", line(&self.model), if self.rerank { ", reranked" } else { "" })?;
        for file in &self.files {
            writeln!(out, "\n{BOLD}{}{BOLD:#}", line(&file.file))?;
            for miss in &file.misses {
                writeln!(out, "{DIM}line {}{DIM:#}  {}", miss.line, line(&excerpt(&miss.text, 0..0, LONGEST_MISS)))?;
            }
            file.tables.iter().try_for_each(|table| table.write(out))?;
        }
        Ok(())
    }
}

impl Table {
    /// `figures` sums up the outcomes of one row. Outcomes of no kind count only overall. With none there is no table.
    pub fn by_kind<'a, T>(
        name: &str,
        outcomes: &[(String, T)],
        figures: impl Fn(&[&T]) -> Vec<(&'a str, Option<f64>)>,
    ) -> Option<Self> {
        let defined =
            |outcomes: &[&T]| figures(outcomes).into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        let row = |outcomes: &[&T]| Row {
            count: outcomes.len(),
            figures: defined(outcomes).collect(),
            change: BTreeMap::new(),
        };
        let mut kinds: BTreeMap<&str, Vec<&T>> = BTreeMap::new();
        for (kind, outcome) in outcomes.iter().filter(|(kind, _)| !kind.is_empty()) {
            kinds.entry(kind).or_default().push(outcome);
        }
        let all: Vec<_> = outcomes.iter().map(|(_, outcome)| outcome).collect();
        let mut columns: Vec<_> = defined(&all).map(|(name, _)| name).collect();
        columns.dedup();
        (!all.is_empty()).then(|| Self {
            name: name.to_owned(),
            overall: row(&all),
            kinds: kinds.into_iter().map(|(kind, outcomes)| (kind.to_owned(), row(&outcomes))).collect(),
            columns,
        })
    }

    fn compare(&mut self, old: &Self) {
        let kinds = self.kinds.iter_mut().filter_map(|(kind, row)| Some((row, old.kinds.get(kind)?)));
        for (row, old) in kinds.chain([(&mut self.overall, &old.overall)]) {
            let change = |(name, value): (&String, &f64)| Some((name.clone(), value - old.figures.get(name)?));
            row.change = row.figures.iter().filter_map(change).collect();
        }
    }

    /// The kind comes last, where a label of any width or script leaves the figures in line.
    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let cells = |cell: &dyn Fn(&str) -> String| -> String {
            self.columns.iter().map(|name| format!("  {:>1$}", cell(name), name.len().max(7))).collect()
        };
        writeln!(out, "\n{BOLD}{:>8}{}{BOLD:#}", self.name, cells(&str::to_owned))?;
        for (kind, row) in
            self.kinds.iter().map(|(kind, row)| (line(kind), row)).chain([("overall".into(), &self.overall)])
        {
            let figures =
                cells(&|name| row.figures.get(name).map_or("-".into(), |value| format!("{value:.0$}", decimals(name))));
            writeln!(out, "{:>8}{figures}  {kind}", row.count)?;
            if !row.change.is_empty() {
                let changes =
                    cells(&|name| row.change.get(name).map_or("-".into(), |&value| signed(value, decimals(name))));
                writeln!(out, "{DIM}{:>8}{changes}{DIM:#}", "change")?;
            }
        }
        Ok(())
    }
}

/// A change too small to show has no sign.
fn signed(change: f64, decimals: usize) -> String {
    let text = format!("{change:+.decimals$}");
    if text.parse() == Ok(0.0) { "0".into() } else { text }
}

fn decimals(figure: &str) -> usize {
    match figure {
        "tokens" => 0,
        _ if figure.ends_with("_ms") => 1,
        _ => 3,
    }
}

/// `None`, here and below, when there is nothing to go by.
pub(super) fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    ratio(sum, count)
}

pub(super) fn rate(trials: impl Iterator<Item = bool>) -> Option<f64> {
    mean(trials.map(f64::from))
}

/// By nearest rank.
pub(super) fn percentile(values: impl Iterator<Item = f64>, percent: usize) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get((values.len() * percent).div_ceil(100).checked_sub(1)?).copied()
}
