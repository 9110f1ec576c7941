//! Counts what an import does, and tells the user.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
};

use anyhow::ensure;
use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::json;

use crate::{
    cli::terminal,
    import::{Body, Entry, Position, Survey},
    proto::{Action, ExportRecord, ImportResponse, IngestResponse, Kind, export_record::Record},
};

/// Past this many in one file, bad records are only counted.
const MOST_LISTED: u64 = 1000;

#[derive(Serialize)]
pub(super) struct Report {
    dry_run: bool,
    formats: BTreeSet<&'static str>,
    /// Those that were added, or in a dry run, read.
    messages: u64,
    memories: u64,
    /// The memories that were held, and were reinforced, reworded or replaced.
    updated: u64,
    /// By reason.
    skipped: BTreeMap<String, u64>,
    bad_records: u64,
    bad_files: u64,
    #[serde(skip)]
    listed: u64,
    #[serde(skip)]
    pub progress: ProgressBar,
}

pub(super) fn is_item(record: &ExportRecord) -> bool {
    matches!(record.record, Some(Record::Memory(_) | Record::Message(_)))
}

impl Report {
    pub fn new(dry_run: bool) -> Self {
        Self {
            dry_run,
            formats: BTreeSet::new(),
            messages: 0,
            memories: 0,
            updated: 0,
            skipped: BTreeMap::new(),
            bad_records: 0,
            bad_files: 0,
            listed: 0,
            progress: ProgressBar::hidden(),
        }
    }

    pub fn begin(&mut self, name: &str, survey: &Survey) {
        self.progress.finish_and_clear();
        survey.notes.iter().for_each(|note| terminal::note(format_args!("{name}: {note}")));
        self.formats.extend(&survey.formats);
        self.skip("it is hidden, empty, withdrawn or on a branch that was left", survey.passed_over);
        (self.progress, self.listed) = (super::bar("importing", "{human_pos}/{human_len}", survey.entries), 0);
    }

    pub fn refuse_file(&mut self, error: &anyhow::Error) {
        self.bad_files += 1;
        self.progress.suspend(|| terminal::note(format_args!("{error:#}")));
    }

    pub fn bad(&mut self, at: &Position, problem: &str) {
        (self.bad_records, self.listed) = (self.bad_records + 1, self.listed + 1);
        if self.listed <= MOST_LISTED {
            self.progress.suspend(|| terminal::note(terminal::line(&format!("{at}: {problem}"))));
        }
    }

    pub fn skip(&mut self, reason: &str, count: u64) {
        if count > 0 {
            *self.skipped.entry(reason.into()).or_default() += count;
        }
    }

    /// Counts an entry that is not sent.
    pub fn rehearse(&mut self, entry: Entry, shown: Option<&mut impl Write>) -> anyhow::Result<()> {
        self.progress.inc(1);
        match &entry.body {
            Body::Message(..) => self.messages += 1,
            Body::Memory(_) => self.memories += 1,
            Body::Exported(record) => {
                self.messages += u64::from(matches!(record.record, Some(Record::Message(_))));
                self.memories += u64::from(matches!(record.record, Some(Record::Memory(_))));
            }
        }
        let Some(out) = shown else { return Ok(()) };
        let mut line = match entry.body {
            Body::Message(message, _) => json!({"message": message}),
            Body::Memory(memory) => json!({"memory": memory}),
            Body::Exported(record) => json!({"record": record}),
        };
        line["scope"] = json!({"user_id": entry.user, "project": entry.project, "session_id": entry.session});
        line.sort_all_objects();
        Ok(terminal::json(out, &line)?)
    }

    pub fn ingested(&mut self, response: &IngestResponse) {
        for change in &response.changes {
            match (change.action(), change.kind()) {
                (Action::Added, Kind::Message) => self.messages += 1,
                (Action::Added, _) => self.memories += 1,
                (Action::Skipped, _) => self.skip(&change.reason, 1),
                _ => self.updated += 1,
            }
        }
    }

    pub fn placed(&mut self, response: &ImportResponse) {
        self.messages += u64::from(response.messages);
        self.memories += u64::from(response.memories);
        self.updated += u64::from(response.updated);
        self.skip("it is held already", response.known.into());
        self.skip("this user has forgotten it", response.forgotten.into());
    }

    pub fn write(&self, out: &mut impl Write, as_json: bool) -> io::Result<()> {
        self.progress.finish_and_clear();
        if as_json {
            return terminal::json(out, self);
        } else if self.formats.is_empty() {
            return Ok(());
        }
        let formats = Vec::from_iter(self.formats.iter().copied()).join(", ");
        let (messages, memories) =
            (counted(self.messages, "message", "messages"), counted(self.memories, "memory", "memories"));
        let verb = if self.dry_run { "Dry run: read" } else { "Added" };
        writeln!(out, "{verb} {messages} and {memories} ({formats}).")?;
        if !self.dry_run && self.messages + self.memories + self.updated == 0 {
            writeln!(out, "What was stored before is not added again, even if it has been forgotten since.")?;
        } else if self.updated > 0 {
            writeln!(out, "Made {} to memories that were held.", counted(self.updated, "change", "changes"))?;
        }
        self.skipped
            .iter()
            .try_for_each(|(reason, count)| writeln!(out, "Skipped {count}: {}.", terminal::line(reason)))
    }

    /// Fails if anything was left out that should not have been.
    pub fn verdict(&self) -> anyhow::Result<()> {
        let faults = [(self.bad_files, "file", "files"), (self.bad_records, "bad record", "bad records")];
        let faults: Vec<_> =
            faults.iter().filter(|it| it.0 > 0).map(|&(count, one, many)| counted(count, one, many)).collect();
        ensure!(faults.is_empty(), "{} could not be imported", faults.join(" and "));
        Ok(())
    }
}

fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
