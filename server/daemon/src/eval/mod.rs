//! `recalld eval`: scores files of cases on a scratch store.
//!
//! `input` reads every file before a model is loaded, so that a bad line is found at once. Each case then runs in
//! `scratch` as a user of its own, by `recall`, `judgement` or `task`, and their outcomes become a `report`.
//! `convert` makes case files of public benchmarks.

pub mod case;
pub(crate) mod convert;
mod input;
mod judgement;
mod recall;
mod report;
mod scratch;
mod task;

use std::{fs, io::Write, path::PathBuf};

use anyhow::Context;
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use recalld_core::limits;

use crate::{cli::terminal, serve::options::ModelFlags};
use input::{AnyCase, CaseFile};
use report::{FileReport, Miss, Report};
use scratch::Scratch;

#[derive(Args)]
pub(crate) struct Eval {
    /// Files of cases in JSON Lines, plain or .xz, or - for stdin. Each is scored by itself
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The depth of recall@k
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=limits::HITS.max as i64))]
    k: u16,
    /// Blend the cross-encoder into the recall cases
    #[arg(long)]
    rerank: bool,
    /// List the misses
    #[arg(long, short)]
    verbose: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Write the report to this file, for a later --baseline
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Show the change from the report in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    models: ModelFlags,
}

impl Eval {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        let baseline = self.baseline.as_deref().map(Report::read).transpose()?;
        let files = self.files.iter().map(|path| CaseFile::read(path)).collect::<Result<Vec<_>, _>>()?;
        let options = self.models.options();
        let scratch = Scratch::open(&options, self.rerank)?;
        let files = files.into_iter().map(|file| self.score(&scratch, file)).collect::<Result<_, _>>()?;
        let mut report = Report { model: options.embedder, rerank: self.rerank, files };
        baseline.inspect(|baseline| report.compare(baseline));

        // Each is tried whatever becomes of the other, so that a long run is not lost.
        let shown = if self.json { terminal::json(out, &report) } else { report.write(out) }.and_then(|()| out.flush());
        if let Some(path) = &self.save {
            fs::write(path, serde_json::to_vec_pretty(&report)?)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(shown?)
    }

    fn score(&self, scratch: &Scratch, file: CaseFile) -> anyhow::Result<FileReport> {
        let progress = ProgressBar::new(file.cases.len() as u64)
            .with_style(ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} cases, {eta} left")?)
            .with_message(terminal::line(&file.name))
            .with_finish(ProgressFinish::AndClear);
        progress.tick();
        let mut recalls = recall::Tally::new(self.k.into(), self.rerank);
        let (mut keeps, mut conflicts) = (judgement::Keeps::default(), judgement::Conflicts::default());
        let (mut tasks, mut misses) = (task::Tally::default(), Vec::new());
        for (line, case) in file.cases {
            scratch.proceed()?;
            let missed = match case {
                AnyCase::Recall(case) => recalls.score(scratch, case),
                AnyCase::Keep(case) => keeps.score(scratch, &case),
                AnyCase::Conflict(case) => conflicts.score(scratch, &case),
                AnyCase::Task(case) => tasks.score(scratch, &case),
            };
            let missed = missed.with_context(|| input::position(&file.name, line))?;
            misses.extend(missed.into_iter().filter(|_| self.verbose).map(|text| Miss { line, text }));
            progress.inc(1);
        }
        let tables = recalls.tables().into_iter().chain([keeps.table(), conflicts.table(), tasks.table()]);
        Ok(FileReport { file: file.name, tables: tables.flatten().collect(), misses })
    }
}
