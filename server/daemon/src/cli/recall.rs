//! `recall` and `doctor`.

use std::{io::Write, path::PathBuf};

use clap::Args;
use jiff::{Timestamp, civil::Date, tz::TimeZone};

use super::{
    audit,
    change::text,
    client::ClientFlags,
    lines,
    terminal::{self, BOLD, line},
};
use crate::proto::{Cut, DiagnoseRequest, Filter, RecallRequest};
use crate::storage::StoreUrl;

#[derive(Args)]
pub(super) struct Recall {
    /// What to look for, or - to read it from stdin
    #[arg(required = true)]
    query: Vec<String>,
    /// The most hits to give [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Leave out hits below this relevance; 0 turns the cut off [default: by the user's memory strength]
    #[arg(long, value_name = "0..1")]
    min_relevance: Option<f32>,
    /// Blend in the cross-encoder, which is better and slower, and is downloaded on first use
    #[arg(long)]
    rerank: bool,
    /// Show the parts of each score, and the near misses
    #[arg(long)]
    explain: bool,
    /// Print the block for a prompt instead of the hits
    #[arg(long, conflicts_with_all = ["explain", "json"])]
    context: bool,
    /// Give what was true at this RFC 3339 time, or at the end of this day
    #[arg(long, value_name = "TIME", value_parser = moment)]
    as_of: Option<String>,
    /// Look in every project
    #[arg(long)]
    all_projects: bool,
    /// Search archived memories too
    #[arg(long)]
    archived: bool,
    #[command(flatten)]
    client: ClientFlags,
}

impl Recall {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        let request = RecallRequest {
            query: text(&self.query)?,
            limit: self.limit.unwrap_or_default(),
            min_relevance: self.min_relevance,
            rerank: self.rerank,
            explain: self.explain,
            as_of: self.as_of.unwrap_or_default(),
            filter: Some(Filter { all_projects: self.all_projects, ..Filter::default() }),
            include_archived: self.archived,
            ..RecallRequest::default()
        };
        let client = self.client.connect()?;
        let response = client.call(async |daemon, scope| daemon.recall(RecallRequest { scope, ..request }).await)?;
        if self.client.json {
            return Ok(terminal::json(out, &response)?);
        }
        if response.hits.is_empty() {
            let user = &client.scope.user_id;
            terminal::note(format_args!("nothing found for user {user}; `recalld doctor QUERY` says why"));
        }
        if self.context {
            return Ok(terminal::paragraphs(&response.context).lines().try_for_each(|line| writeln!(out, "{line}"))?);
        }
        for hit in &response.hits {
            lines::hit(out, hit, "")?;
            lines::score(out, hit)?;
        }
        if !response.near_misses.is_empty() {
            writeln!(out, "\n{BOLD}Near misses{BOLD:#}")?;
        }
        for miss in &response.near_misses {
            let why = match miss.cut() {
                Cut::Relevance => "below the cut",
                Cut::Limit => "past the limit",
                Cut::Duplicate => "a better hit says the same",
                Cut::Unspecified => "left out",
            };
            miss.hit.iter().try_for_each(|hit| lines::hit(out, hit, why))?;
        }
        Ok(())
    }
}

/// An RFC 3339 time, kept as it was written for the sake of its offset, or the end of a day on this machine.
fn moment(text: &str) -> Result<String, &'static str> {
    if text.parse::<Timestamp>().is_ok() {
        return Ok(text.to_owned());
    }
    let end = Date::strptime("%F", text)
        .and_then(|day| day.at(23, 59, 59, 999_999_999).to_zoned_datetime(TimeZone::system()));
    end.map(|end| end.timestamp().display_with_offset(end.offset()).to_string())
        .map_err(|_| "write it as 2026-03-01 or 2026-03-01T09:00:00+08:00")
}

#[derive(Args)]
pub(super) struct Doctor {
    /// The query that found too little, or - to read it from stdin
    query: Vec<String>,
    /// Check every record of the stopped store in this folder instead, and fail if any is damaged
    #[arg(long, value_name = "DIR", group = "whole", conflicts_with_all = ["query", "project", "session"])]
    data_dir: Option<PathBuf>,
    /// The same check of the store in this PostgreSQL database, whose daemons may go on
    #[arg(long, value_name = "postgres://…", group = "whole", conflicts_with_all = ["query", "project", "session"])]
    store: Option<StoreUrl>,
    /// Erase what that check finds damaged, for good
    #[arg(long, requires = "whole", conflicts_with = "query")]
    drop_damaged: bool,
    #[command(flatten)]
    client: ClientFlags,
}

impl Doctor {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        if let Some(dir) = &self.data_dir {
            return audit::of_folder(out, dir, self.drop_damaged, self.client.json);
        }
        if let Some(url) = &self.store {
            return audit::of_database(out, url, self.drop_damaged, self.client.json);
        }
        let (query, client) = (text(&self.query)?, self.client.connect()?);
        let found = client.call(async |daemon, scope| daemon.diagnose(DiagnoseRequest { scope, query }).await)?;
        if self.client.json {
            return Ok(terminal::json(out, &found)?);
        }
        writeln!(out, "{BOLD}Stored for user {}{BOLD:#}", line(&client.scope.user_id))?;
        writeln!(out, "{}", lines::count(found.messages, "message", "messages"))?;
        let active = lines::count(found.active_memories, "active memory", "active memories");
        writeln!(out, "{active}, and {} pending, superseded or archived", found.inactive_memories)?;
        writeln!(out, "{} in other projects", lines::count(found.items_in_other_projects, "item", "items"))?;

        writeln!(out, "\n{BOLD}Model{BOLD:#}\n{}", line(&found.model))?;
        let percent = found.separation * 100.0;
        writeln!(out, "It tells related from unrelated text in {percent:.1}% of the built-in trials; chance is 50%.")?;

        if !found.hits.is_empty() {
            writeln!(out, "\n{BOLD}Best matches{BOLD:#} (a recall leaves out those below {:.2})", found.min_relevance)?;
        }
        for hit in &found.hits {
            lines::hit(out, hit, if hit.relevance < found.min_relevance { "below the cut" } else { "" })?;
        }

        writeln!(out, "\n{BOLD}Findings{BOLD:#}")?;
        found.findings.iter().try_for_each(|finding| writeln!(out, "- {}", line(finding)))?;
        if found.findings.is_empty() {
            let hint = if self.query.is_empty() { " Give a query to see what it finds." } else { "" };
            writeln!(out, "Nothing looks wrong.{hint}")?;
        }
        Ok(())
    }
}
