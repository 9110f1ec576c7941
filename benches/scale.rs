//! Times a very large user, and very many users, in process and on a real store. It prints its figures as JSON.
//!
//! It reads recall cases (docs/eval.md) on standard input. `build` fills a data directory, which the daemon can serve
//! too, and `large` or `many` then times it.
//!
//! The histories are synthetic, since embedding millions of sentences takes hours. Their sentences are spliced from
//! those of the cases, and their vectors are mixtures of real embeddings: see `scale/history.rs`. They are written
//! straight to the store, unjudged. The queries are the cases' own, and are embedded by the real model.

#[path = "scale/history.rs"]
mod history;

use std::{
    collections::BTreeSet,
    io::BufRead,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use anyhow::Context;
use clap::{Parser, Subcommand};
use history::Sources;
use jiff::Timestamp;
use recalld::eval::case::Case;
use recalld_core::{
    id::{Owner, SessionId, TenantId, UserId},
    item::{Filter, Kind},
    message::{Metadata, Role},
    model::Models,
    scope::{Place, Scope},
};
use recalld_engine::{
    BriefingRequest, Engine, Ingest, Listening, NewMessage, Paging, Recall, Recalled, SystemClock, Target,
};
use recalld_store::{Commit, DataDir, SledStore, Store};
use serde_json::{Value, json};

/// The small case, which the large one is compared with.
const SMALL_ITEMS: usize = 1000;
/// About so many records are stored at a time.
const COMMITTED: usize = 900;
/// Each call but Recall is timed so often.
const ROUNDS: usize = 100;

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Cargo passes it
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Make the users `bench` and `small`, or with --users, `user-0` and so on
    Build {
        dir: PathBuf,
        /// The messages and memories of `bench`, or of each user
        #[arg(long)]
        items: usize,
        #[arg(long, default_value_t = 0)]
        users: usize,
    },
    /// Time each call for `bench` and for `small`
    Large {
        dir: PathBuf,
        /// The queries whose hits are compared with those of an exhaustive search
        #[arg(long, default_value_t = 300)]
        compared: usize,
    },
    /// Recall once for each user, and watch the process's memory, which takes Linux
    Many {
        dir: PathBuf,
        #[arg(long, default_value_t = 256)]
        cache_mib: usize,
    },
}

fn main() -> anyhow::Result<()> {
    let command = Arguments::parse().command;
    let lines = std::io::stdin().lock().lines();
    let cases: Vec<Case> = lines.map(|line| Ok(serde_json::from_str(&line?)?)).collect::<anyhow::Result<_>>()?;
    let distinct: BTreeSet<_> = cases.iter().flat_map(|case| &case.questions).map(|it| it.query.as_str()).collect();
    let mut queries = Vec::from_iter(distinct);
    fastrand::Rng::with_seed(1).shuffle(&mut queries);
    let models = recalld_infer::load(&recalld_infer::Options::default())?;
    let figures = match command {
        Command::Build { dir, items, users } => {
            let many = (0..users).map(|n| (format!("user-{n}"), items));
            let two = [("small".into(), SMALL_ITEMS), ("bench".into(), items)];
            build(&dir, &models, &cases, if users > 0 { many.collect() } else { two.into() })?
        }
        Command::Large { dir, compared } => large(&open(&dir, models, usize::MAX)?.0, &cases, &queries, compared)?,
        Command::Many { dir, cache_mib } => many(&open(&dir, models, cache_mib << 20)?, &queries)?,
    };
    println!("{figures:#}");
    Ok(())
}

fn open(dir: &Path, models: Models, cache_bytes: usize) -> anyhow::Result<(Engine, Arc<SledStore>)> {
    let store = Arc::new(SledStore::open(DataDir::lock(dir)?, models.embedder.identity())?);
    let fitted = Arc::new(recalld::startup::fitted(models.embedder.as_ref())?);
    Ok((Engine::new(store.clone(), models, fitted, Arc::new(SystemClock), cache_bytes), store))
}

fn scope(user: &str, session: &str) -> anyhow::Result<Scope> {
    let owner = Owner { tenant: TenantId::default(), user: UserId::new(user)? };
    Ok(Scope { owner, place: Place { project: None, session: SessionId::optional(session)? } })
}

fn ingest(scope: Scope, messages: Vec<NewMessage>) -> Ingest {
    Ingest { scope, messages, memories: Vec::new(), zone: None, dry_run: false }
}

/// The times of the cases' first and last messages, between which each history is spread.
fn period(cases: &[Case]) -> anyhow::Result<(Timestamp, Timestamp)> {
    let times = || cases.iter().flat_map(|case| &case.messages).filter_map(|turn| turn.time.parse::<Timestamp>().ok());
    times().min().zip(times().max()).context("the cases have no message with a time")
}

fn build(dir: &Path, models: &Models, cases: &[Case], sizes: Vec<(String, usize)>) -> anyhow::Result<Value> {
    let store = SledStore::open(DataDir::lock(dir)?, models.embedder.identity())?;
    let (mut sources, (first, last)) = (Sources::embed(cases, models.embedder.as_ref())?, period(cases)?);
    let (mut items, mut memories, mut passages) = (0, 0, 0);
    for (user, size) in sizes {
        let (mut stored, mut commit) = (0, Commit::default());
        while stored < size {
            let time = first + last.duration_since(first).mul_f64(stored as f64 / size as f64);
            let Scope { owner, place } = scope(&user, &format!("s{stored}"))?;
            for item in sources.session(&place, time)?.into_iter().take(size - stored) {
                (stored, items) = (stored + 1, items + 1);
                memories += usize::from(item.kind() == Kind::Memory);
                passages += item.passages().len();
                commit.put.push((stored as u64, recalld_engine::encoded(item)));
            }
            if commit.put.len() >= COMMITTED || stored == size {
                commit =
                    Commit { expected: store.commit(&owner, Commit { listed: true, ..commit })?, ..Commit::default() };
            }
        }
    }
    Ok(json!({"items": items, "memories": memories, "passages": passages}))
}

/// The percentiles of a call's time over `inputs`.
fn timed<I, T>(
    inputs: impl IntoIterator<Item = I>,
    mut call: impl FnMut(I) -> anyhow::Result<T>,
) -> anyhow::Result<Value> {
    let time = |input| {
        let started = Instant::now();
        call(input).map(|_| started.elapsed().as_micros() as f64 / 1e3)
    };
    let mut times: Vec<f64> = inputs.into_iter().map(time).collect::<Result<_, _>>()?;
    times.sort_by(f64::total_cmp);
    let [p50, p90, p99] = [50, 90, 99].map(|percent| times[times.len() * percent / 100]);
    Ok(json!(format!("p50 {p50} ms, p90 {p90}, p99 {p99}")))
}

fn large(engine: &Engine, cases: &[Case], queries: &[&str], compared: usize) -> anyhow::Result<Value> {
    anyhow::ensure!(queries.len() > 3 * ROUNDS, "the cases have too few questions");
    // No query is asked twice while it is timed, so that no cache of embeddings helps.
    let (others, recalled) = queries.split_at(2 * ROUNDS);
    let asked_at = Some(period(cases)?.1.into());
    let mut figures = json!({});
    for user in ["small", "bench"] {
        let (scope, before) = (scope(user, "timed")?, resident_mib());
        let request = |query: &str| Recall { asked_at, ..Recall::new(scope.clone(), query) };
        let started = Instant::now();
        engine.recall(&request("What is new?"))?;
        figures[user] = json!({
            "cold_load_s": started.elapsed().as_secs_f64(),
            "resident_mib": resident_mib().zip(before).map(|(after, before)| after - before),
            "recall": timed(recalled, |query| Ok(engine.recall(&request(query))?))?,
            "get_context": timed(&others[..ROUNDS], |query| {
                let recall = Recall { token_budget: BriefingRequest::DEFAULT_TOKENS, ..request(query) };
                Ok(engine.briefing(BriefingRequest { recall, recent_turns: true })?)
            })?,
            "stream_window": timed(&others[ROUNDS..], |&text| {
                Ok(engine.hear(&mut engine.listen(Listening::new(scope.clone()))?, &[text.into()])?)
            })?,
            "list": timed(0..ROUNDS, |_| Ok(engine.list(&scope, &Filter::default(), &[], &Paging::default())?))?,
            "share_of_exact_top_10": agreement(engine, recalled.iter().take(compared).map(|query| request(query)))?,
        });
        let mut stored = Vec::new();
        let said = cases.iter().flat_map(|case| &case.messages).filter(|turn| turn.role == "user").take(ROUNDS);
        figures[user]["ingest_one"] = timed(said, |turn| {
            let (speaker, content) = (turn.name.clone(), turn.content.clone());
            let (tool_results, metadata) = (String::new(), Metadata::default());
            let message =
                NewMessage { id: None, role: Role::User, speaker, content, tool_results, time: None, metadata };
            let changes = engine.ingest(ingest(scope.clone(), vec![message]))?.changes;
            stored.extend(changes.iter().filter(|change| change.kind == Kind::Message).filter_map(|change| change.id));
            Ok(())
        })?;
        figures[user]["forget_one"] = timed(stored.iter().rev(), |id| {
            Ok(engine.forget(&scope, &Target::Items { ids: vec![id.to_string()], message_ids: Vec::new() }, false)?)
        })?;
    }
    Ok(figures)
}

/// The share of the ten best hits of an exhaustive search that Recall gives too, with the cut off.
fn agreement(engine: &Engine, requests: impl Iterator<Item = Recall>) -> anyhow::Result<f64> {
    let ids = |recalled: Recalled| BTreeSet::from_iter(recalled.hits.iter().map(|hit| hit.item.id()));
    let (mut found, mut all) = (0, 0);
    for request in requests {
        // An explained recall counts as no use, so the first does not sway the second.
        let request = Recall { limit: 10, min_relevance: Some(0.0), explain: true, ..request };
        let (exact, given) = (ids(engine.search_exhaustively(&request)?), ids(engine.recall(&request)?));
        (found, all) = (found + exact.intersection(&given).count(), all + exact.len());
    }
    Ok(found as f64 / all as f64)
}

fn many((engine, store): &(Engine, Arc<SledStore>), queries: &[&str]) -> anyhow::Result<Value> {
    let holders = recalld_store::everyone(&**store).collect::<Result<Vec<_>, _>>()?;
    let users =
        holders.into_iter().filter_map(|holder| holder.owner).map(|owner| Scope { owner, place: Place::default() });
    let requests = Vec::from_iter(users.zip(queries.iter().cycle()).map(|(scope, &query)| Recall::new(scope, query)));
    engine.recall(requests.first().context("the directory has no users")?)?;
    let before = resident_mib();
    let mut most = before;
    let cold = timed(requests.iter().enumerate().skip(1), |(n, request)| {
        if n % 200 == 0 {
            most = most.max(resident_mib());
        }
        Ok(engine.recall(request)?)
    })?;
    Ok(json!({"users": requests.len(), "cold_recall": cold, "resident_mib": {"with_one_user": before, "most": most}}))
}

fn resident_mib() -> Option<i64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse::<i64>().ok()? >> 10)
}
