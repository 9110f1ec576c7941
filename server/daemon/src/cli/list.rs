//! `list`, which follows a listing to its last page.

use std::io::{self, Write};

use clap::{Args, ValueEnum};
use recalld_core::limits;

use super::{client::ClientFlags, lines, terminal};
use crate::proto::{self, Filter, ListMessagesRequest, ListMessagesResponse, ListRequest, ListResponse};

#[derive(Args)]
pub(super) struct List {
    /// Show the memories in these states
    #[arg(long, value_delimiter = ',', default_value = "active")]
    status: Vec<Status>,
    /// Show the stored messages instead
    #[arg(long, conflicts_with = "status")]
    messages: bool,
    /// Show only those whose text has each of these words, in any case
    #[arg(long, value_name = "WORDS", default_value = "", hide_default_value = true)]
    containing: String,
    /// Look in every project
    #[arg(long)]
    all_projects: bool,
    #[command(flatten)]
    client: ClientFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Status {
    Active,
    Pending,
    Superseded,
    Archived,
    All,
}

impl Status {
    fn wire(&self) -> &'static [proto::Status] {
        use proto::Status::{Active, Archived, Pending, Superseded};
        match self {
            Self::Active => &[Active],
            Self::Pending => &[Pending],
            Self::Superseded => &[Superseded],
            Self::Archived => &[Archived],
            Self::All => &[Active, Pending, Superseded, Archived],
        }
    }
}

impl List {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        let client = self.client.connect()?;
        let page_size = limits::PAGE.max as u32;
        let filter = || Some(Filter { all_projects: self.all_projects, ..Filter::default() });
        if self.messages {
            let messages = all_pages(|page_token| {
                let (filter, containing) = (filter(), self.containing.clone());
                let request = ListMessagesRequest { page_size, page_token, filter, containing, ..Default::default() };
                let page = client
                    .call(async |daemon, scope| daemon.list_messages(ListMessagesRequest { scope, ..request }).await)?;
                Ok((page.messages, page.next_page_token))
            })?;
            if self.client.json {
                return Ok(terminal::json(out, &ListMessagesResponse { messages, ..Default::default() })?);
            }
            return show(out, &messages, lines::message, "messages", &client.scope);
        }
        let memories = all_pages(|page_token| {
            let statuses = self.status.iter().flat_map(Status::wire).map(|&status| status.into()).collect();
            let (filter, containing) = (filter(), self.containing.clone());
            let request = ListRequest { page_size, page_token, filter, statuses, containing, ..Default::default() };
            let page = client.call(async |daemon, scope| daemon.list(ListRequest { scope, ..request }).await)?;
            Ok((page.memories, page.next_page_token))
        })?;
        if self.client.json {
            return Ok(terminal::json(out, &ListResponse { memories, ..Default::default() })?);
        }
        show(out, &memories, lines::memory, "memories", &client.scope)
    }
}

/// `page` takes a token, and gives that page's entries and the next token.
pub(super) fn all_pages<T>(page: impl Fn(String) -> anyhow::Result<(Vec<T>, String)>) -> anyhow::Result<Vec<T>> {
    let (mut all, mut token) = page(String::new())?;
    while !token.is_empty() {
        let (entries, next) = page(token)?;
        all.extend(entries);
        token = next;
    }
    Ok(all)
}

pub(super) fn show<W: Write, T>(
    out: &mut W,
    entries: &[T],
    write: fn(&mut W, &T) -> io::Result<()>,
    noun: &str,
    scope: &proto::Scope,
) -> anyhow::Result<()> {
    if entries.is_empty() {
        terminal::note(format_args!("user {} has no such {noun} here", scope.user_id));
    }
    Ok(entries.iter().try_for_each(|entry| write(out, entry))?)
}
