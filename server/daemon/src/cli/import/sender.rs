//! Gathers entries into requests, and keeps a few of those under way.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use anyhow::{Context, bail};
use futures_util::stream;
use prost::Message;
use tokio::sync::mpsc;
use tonic::{Code, Response, Status, Streaming};

use super::report::Report;
use crate::{
    cli::client::Client,
    import::{Body, Entry},
    proto::{
        BulkIngestRequest, BulkIngestResponse, ImportRequest, IngestRequest, Scope, bulk_ingest_response::Outcome,
    },
};

/// Entries wait until there are this many, so that a log's interleaved sessions still make large requests.
const WAITING: usize = 4096;
const WAITING_BYTES: usize = 4 << 20;
/// A request holds up its user's other writes, and its response must have room for every change.
const A_REQUEST: usize = 256;
/// Enough for the daemon to embed some while it stores another.
const UNDER_WAY: usize = 6;
const PAUSE: Duration = Duration::from_millis(500);
const MOST_TRIES: usize = 120;
const RESUME: &str = "the import stopped; run it again, and it adds only what is missing";

pub(super) struct Sender<'a> {
    client: &'a Client,
    time_zone: String,
    waiting: Vec<Entry>,
    waiting_bytes: usize,
    /// The entries of each request that has no response yet.
    under_way: VecDeque<Vec<Entry>>,
    bulk: Option<(mpsc::UnboundedSender<BulkIngestRequest>, Streaming<BulkIngestResponse>)>,
}

impl<'a> Sender<'a> {
    pub fn new(client: &'a Client, time_zone: String) -> Self {
        Self { client, time_zone, waiting: Vec::new(), waiting_bytes: 0, under_way: VecDeque::new(), bulk: None }
    }

    pub fn add(&mut self, entry: Entry, report: &mut Report) -> anyhow::Result<()> {
        self.waiting_bytes += match &entry.body {
            Body::Message(message, _) => message.encoded_len(),
            Body::Memory(memory) => memory.encoded_len(),
            Body::Exported(record) => record.encoded_len(),
        };
        self.waiting.push(entry);
        let is_full = self.waiting.len() == WAITING || self.waiting_bytes >= WAITING_BYTES;
        if is_full { self.send_waiting(report).context(RESUME) } else { Ok(()) }
    }

    /// Returns once all that was added is stored.
    pub fn finish(&mut self, report: &mut Report) -> anyhow::Result<()> {
        self.send_waiting(report).and_then(|()| self.receive_until(0, report)).context(RESUME)?;
        self.bulk = None;
        Ok(())
    }

    fn send_waiting(&mut self, report: &mut Report) -> anyhow::Result<()> {
        self.waiting_bytes = 0;
        for group in grouped(std::mem::take(&mut self.waiting)) {
            let mut group = group.into_iter();
            while let entries = Vec::from_iter(group.by_ref().take(A_REQUEST))
                && let Some(first) = entries.first()
            {
                if matches!(first.body, Body::Exported(_)) {
                    self.place(&entries, report)?;
                } else {
                    self.receive_until(UNDER_WAY - 1, report)?;
                    self.send(entries)?;
                }
            }
        }
        Ok(())
    }

    fn request(&self, entries: &[Entry]) -> IngestRequest {
        let Entry { user, project, session, .. } = &entries[0];
        let scope = Scope { user_id: user.clone(), project: project.clone(), session_id: session.clone() };
        let mut request = IngestRequest { scope: Some(scope), time_zone: self.time_zone.clone(), ..Default::default() };
        for entry in entries {
            match &entry.body {
                Body::Message(message, _) => request.messages.push(message.clone()),
                Body::Memory(memory) => request.memories.push(memory.clone()),
                Body::Exported(_) => {}
            }
        }
        request
    }

    fn send(&mut self, entries: Vec<Entry>) -> anyhow::Result<()> {
        let request = BulkIngestRequest { ingest: Some(self.request(&entries)) };
        let (requests, _) = match &mut self.bulk {
            Some(bulk) => bulk,
            None => {
                let (requests, mut sent) = mpsc::unbounded_channel();
                let sent = stream::poll_fn(move |context| sent.poll_recv(context));
                self.bulk.insert((requests, self.client.call(async |daemon, _| daemon.bulk_ingest(sent).await)?))
            }
        };
        // If the stream has ended, reading its next response says why.
        drop(requests.send(request));
        self.under_way.push_back(entries);
        Ok(())
    }

    fn receive_until(&mut self, most_left: usize, report: &mut Report) -> anyhow::Result<()> {
        while self.under_way.len() > most_left
            && let Some(((_, responses), entries)) = self.bulk.as_mut().zip(self.under_way.pop_front())
        {
            let response = self.client.wait(async |_| responses.message().await);
            match response.map_err(|status| self.client.failure(&status))?.and_then(|response| response.outcome) {
                Some(Outcome::Ingested(response)) => report.ingested(&response),
                Some(Outcome::Refused(_)) => self.ingest_apart(&entries, report)?,
                None => bail!("the daemon ended the stream"),
            }
            report.progress.inc(entries.len() as u64);
        }
        Ok(())
    }

    /// Halves a refused request until the entries that caused it stand alone.
    fn ingest_apart(&self, entries: &[Entry], report: &mut Report) -> anyhow::Result<()> {
        let request = self.request(entries);
        match persistently(|| self.client.wait(async |daemon| daemon.ingest(request.clone()).await)) {
            Ok(response) => report.ingested(&response),
            Err(status) if !matches!(status.code(), Code::InvalidArgument | Code::AlreadyExists) => {
                return Err(self.client.failure(&status));
            }
            Err(status) if entries.len() == 1 => {
                report.bad(&entries[0].at, status.message().trim_start_matches("messages[0]."))
            }
            Err(_) => entries.chunks(entries.len().div_ceil(2)).try_for_each(|half| self.ingest_apart(half, report))?,
        }
        Ok(())
    }

    fn place(&self, entries: &[Entry], report: &mut Report) -> anyhow::Result<()> {
        let records = entries.iter().filter_map(|entry| match &entry.body {
            Body::Exported(record) => Some(record.as_ref().clone()),
            _ => None,
        });
        let scope = Some(Scope { user_id: entries[0].user.clone(), ..Scope::default() });
        let request = ImportRequest { scope, records: records.collect(), dry_run: false };
        let response = persistently(|| self.client.wait(async |daemon| daemon.import(request.clone()).await));
        let response = response.map_err(|status| self.client.failure(&status))?;
        for refused in &response.refused {
            report.bad(&entries.get(refused.index as usize).unwrap_or(&entries[0]).at, &refused.message);
        }
        report.placed(&response);
        report.progress.inc(entries.len() as u64);
        Ok(())
    }
}

/// Waits out a daemon that is overloaded.
fn persistently<T>(call: impl Fn() -> Result<Response<T>, Status>) -> Result<T, Status> {
    for _ in 1..MOST_TRIES {
        match call() {
            Err(status) if status.code() == Code::ResourceExhausted => std::thread::sleep(PAUSE),
            outcome => return outcome.map(Response::into_inner),
        }
    }
    call().map(Response::into_inner)
}

/// The entries of each scope, in the order they were said where a log has the newest first.
fn grouped(entries: Vec<Entry>) -> Vec<Vec<Entry>> {
    let (mut groups, mut numbers) = (Vec::<Vec<_>>::new(), HashMap::new());
    for entry in entries {
        let key =
            (entry.user.clone(), entry.project.clone(), entry.session.clone(), matches!(entry.body, Body::Exported(_)));
        let number = *numbers.entry(key).or_insert(groups.len());
        groups.resize_with(groups.len().max(number + 1), Vec::new);
        groups[number].push(entry);
    }
    let time = |entry: &Entry| if let Body::Message(_, time) = entry.body { time } else { None };
    for group in &mut groups {
        if group.iter().all(|entry| time(entry).is_some()) && group.iter().rev().is_sorted_by_key(time) {
            group.sort_by_key(time);
        }
    }
    groups
}
