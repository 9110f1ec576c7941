//! `recalld convert`: writes a public benchmark's own file as recall cases.

mod locomo;
mod longmemeval;

use std::{io::Write, path::PathBuf};

use anyhow::Context;
use clap::{Args, ValueEnum};
use jiff::{Timestamp, civil::DateTime, tz::Offset};

use super::input;
use crate::cli::terminal;

#[derive(Args)]
pub(crate) struct Convert {
    /// Which benchmark the file is
    benchmark: Benchmark,
    /// Its JSON file, plain or .xz, or - for stdin
    file: PathBuf,
    /// Which part to write. recalld is tuned on dev, and its figures are from test
    #[arg(long, default_value = "all")]
    split: Split,
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// locomo10.json
    Locomo,
    /// longmemeval_s.json, or longmemeval_s_cleaned.json
    Longmemeval,
}

#[derive(Clone, Copy, ValueEnum)]
enum Split {
    Dev,
    Test,
    All,
}

impl Convert {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        let cases = match self.benchmark {
            Benchmark::Locomo => input::document(&self.file).and_then(|file| locomo::cases(file, self.split)),
            Benchmark::Longmemeval => input::document(&self.file).and_then(|file| longmemeval::cases(file, self.split)),
        };
        let cases = cases.with_context(|| format!("cannot convert {}", self.file.display()))?;
        Ok(cases.iter().try_for_each(|case| terminal::json(out, case))?)
    }
}

/// Neither benchmark names a time zone, so their times are taken as UTC.
fn time(text: &str, format: &str) -> anyhow::Result<Timestamp> {
    let time = DateTime::strptime(format, text).and_then(|time| Offset::UTC.to_timestamp(time));
    time.with_context(|| format!("{text:?} is not a time in this benchmark's format"))
}
