//! `remember` and `update`.

use std::io::{self, Write};

use anyhow::Context;
use clap::{ArgGroup, Args};

use super::{client::ClientFlags, lines, terminal};
use crate::proto::{IngestRequest, NewMemory, Status, UpdateRequest};

#[derive(Args)]
pub(super) struct Remember {
    /// One statement, or - to read it from stdin
    #[arg(required = true)]
    text: Vec<String>,
    #[command(flatten)]
    client: ClientFlags,
}

impl Remember {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        let memories = vec![NewMemory { content: text(&self.text)?, ..NewMemory::default() }];
        let response = self.client.connect()?.call(async |daemon, scope| {
            daemon.ingest(IngestRequest { scope, memories, ..IngestRequest::default() }).await
        })?;
        if self.client.json {
            return Ok(terminal::json(out, &response)?);
        }
        response.changes.iter().try_for_each(|change| lines::change(out, change))?;
        for question in &response.questions {
            writeln!(out, "\n{}", terminal::line(&question.text))?;
            if !question.earlier_id.is_empty() {
                writeln!(out, "If not: recalld update {} --archive", terminal::line(&question.earlier_id))?;
            }
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(
    group(ArgGroup::new("edit").required(true).multiple(true)),
    override_usage = "recalld update [OPTIONS] <ID> [TEXT]..."
)]
pub(super) struct Update {
    /// The memory's id, as `list` shows it
    id: String,
    /// Its new wording, or - to read that from stdin
    #[arg(group = "edit")]
    text: Vec<String>,
    /// Keep it from ever ageing out
    #[arg(long, group = "edit", conflicts_with = "unpin")]
    pin: bool,
    /// Undo --pin
    #[arg(long, group = "edit")]
    unpin: bool,
    /// Leave it out of recalls, without erasing it
    #[arg(long, group = "edit", conflicts_with = "restore")]
    archive: bool,
    /// Make an archived, superseded or pending memory active
    #[arg(long, group = "edit")]
    restore: bool,
    #[command(flatten)]
    client: ClientFlags,
}

impl Update {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        let status = self.archive.then_some(Status::Archived).or(self.restore.then_some(Status::Active));
        let request = UpdateRequest {
            id: self.id,
            content: text(&self.text)?,
            pinned: (self.pin || self.unpin).then_some(self.pin),
            status: status.unwrap_or_default().into(),
            ..UpdateRequest::default()
        };
        let client = self.client.connect()?;
        let response = client.call(async |daemon, scope| daemon.update(UpdateRequest { scope, ..request }).await)?;
        if self.client.json {
            return Ok(terminal::json(out, &response)?);
        }
        Ok(response.memory.iter().try_for_each(|memory| lines::memory(out, memory))?)
    }
}

/// The words of a command as one text, or stdin if they are a lone `-`. Words that are given must say something.
pub(super) fn text(words: &[String]) -> anyhow::Result<String> {
    let text = match words {
        [word] if word == "-" => io::read_to_string(io::stdin()).context("cannot read stdin")?,
        _ => words.join(" "),
    };
    let text = text.trim_start_matches('\u{FEFF}').trim();
    anyhow::ensure!(words.is_empty() || !text.is_empty(), "the text is empty");
    Ok(text.to_owned())
}
