//! `review`, which goes through the queue with a person, or lists it for a script.

use std::io::{self, IsTerminal, Write};

use clap::Args;

use super::{
    client::{Client, ClientFlags},
    forget, lines, list, terminal,
};
use crate::proto::{AnswerReviewRequest, Concern, Filter, ForgetRequest, ReviewItem, ReviewRequest, ReviewResponse};

const CHOICES: &str = "[y]es, [n]o, [e]dit, [f]orget, [s]kip or [q]uit? ";

#[derive(Args)]
pub(super) struct Review {
    /// A long-term memory is due this long after it was last said or confirmed [default: 90]
    #[arg(long)]
    days: Option<u32>,
    /// Look in every project
    #[arg(long)]
    all_projects: bool,
    /// Only print the queue. This is the default away from a terminal
    #[arg(long)]
    list: bool,
    /// Read the answers from stdin, a line each, even if it is no terminal
    #[arg(long, conflicts_with_all = ["list", "json"])]
    ask: bool,
    #[command(flatten)]
    client: ClientFlags,
}

impl Review {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        let client = self.client.connect()?;
        let is_attended = io::stdin().is_terminal() && io::stdout().is_terminal();
        if self.ask || (is_attended && !self.list && !self.client.json) {
            return self.go_through(&client, out);
        }
        let items =
            list::all_pages(|token| self.page(&client, 1000, token).map(|page| (page.items, page.next_page_token)))?;
        if self.client.json {
            let total = items.len() as u32;
            return Ok(terminal::json(out, &ReviewResponse { items, total, ..Default::default() })?);
        }
        list::show(out, &items, lines::due, "memories to review", &client.scope)
    }

    fn page(&self, client: &Client, page_size: u32, page_token: String) -> anyhow::Result<ReviewResponse> {
        let filter = Some(Filter { all_projects: self.all_projects, ..Filter::default() });
        client.call(async |daemon, scope| {
            daemon.review(ReviewRequest { scope, page_size, page_token, filter, unconfirmed_days: self.days }).await
        })
    }

    /// One item is fetched at a time, since an answer can settle those after it.
    fn go_through(&self, client: &Client, out: &mut impl Write) -> anyhow::Result<()> {
        let mut page = self.page(client, 1, String::new())?;
        // With few enough `--days`, what is confirmed comes round again.
        let total = page.total;
        writeln!(out, "{} to review.", lines::count(total, "memory", "memories"))?;
        for n in 1..=total {
            let Some(item) = page.items.first() else { break };
            writeln!(out, "\n{n} of {total}")?;
            lines::due(out, item)?;
            if !settle(client, item, out)? || page.next_page_token.is_empty() {
                break;
            }
            page = self.page(client, 1, page.next_page_token)?;
        }
        Ok(())
    }
}

/// Asks until the item is answered or skipped. False if the user wants to stop.
fn settle(client: &Client, item: &ReviewItem, out: &mut impl Write) -> anyhow::Result<bool> {
    let (id, revision) = item.memory.as_ref().map(|memory| (memory.id.clone(), memory.revision)).unwrap_or_default();
    let asked = if item.concern() == Concern::Pending { "Remember it?" } else { "Still true?" };
    loop {
        let Some(choice) = read(out, &format!("{asked} {CHOICES}"))? else { return Ok(false) };
        let (yes, content) = match choice.to_lowercase().as_str() {
            "y" | "yes" => (true, String::new()),
            "n" | "no" => (false, String::new()),
            "e" | "edit" => match read(out, "What is true instead? ")? {
                Some(content) if !content.is_empty() => (true, content),
                _ => continue,
            },
            "f" | "forget" if erase(client, &id, out)? => return Ok(true),
            "s" | "skip" => return Ok(true),
            "q" | "quit" => return Ok(false),
            _ => continue,
        };
        let (yes, expected_revision) = (Some(yes), Some(revision));
        let answered = client.call(async |daemon, scope| {
            daemon.answer_review(AnswerReviewRequest { scope, id, yes, content, expected_revision }).await
        })?;
        answered.changes.iter().try_for_each(|change| lines::change(out, change))?;
        return Ok(true);
    }
}

/// Shows what would go with the memory, and erases it if the user agrees.
fn erase(client: &Client, id: &str, out: &mut impl Write) -> anyhow::Result<bool> {
    let forget = |dry_run| {
        let request = ForgetRequest { ids: vec![id.into()], dry_run, ..Default::default() };
        client.call(async |daemon, scope| daemon.forget(ForgetRequest { scope, ..request }).await)
    };
    let doomed = forget(true)?;
    forget::preview(out, &doomed, forget::PREVIEWED)?;
    let agrees = read(out, &format!("Erase {}? This cannot be undone. [y/N] ", forget::totals(&doomed)))?;
    if !matches!(agrees.unwrap_or_default().to_lowercase().as_str(), "y" | "yes") {
        return Ok(false);
    }
    writeln!(out, "Erased {}.", forget::totals(&forget(false)?))?;
    Ok(true)
}

/// `None` at the end of the input.
fn read(out: &mut impl Write, prompt: &str) -> io::Result<Option<String>> {
    write!(out, "{prompt}")?;
    out.flush()?;
    let line = io::stdin().lines().next().transpose()?;
    if line.is_none() || !io::stdin().is_terminal() {
        writeln!(out)?;
    }
    Ok(line.map(|line| line.trim_start_matches('\u{FEFF}').trim().to_owned()))
}
