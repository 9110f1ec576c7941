//! Times the encoder and the engine in process, and prints the figures as JSON. `encoder.py` runs it beside its peers.
//!
//! It reads `{"model", "messages", "queries"}` on standard input. A message is `[session, speaker, text]`.

use std::{
    cell::Cell,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Instant,
};

use recalld::eval::case::{Case, Question, Turn};
use recalld_core::model::{Embedder, ModelError, ModelIdentity, Models, Side};
use recalld_store::DataDir;
use serde::Deserialize;
use serde_json::json;
use tracing::{Id, Metadata, Subscriber};
use tracing_subscriber::{Layer, layer::Context, prelude::*};

#[derive(Deserialize)]
struct Input {
    /// Another model than the default is timed on the encoder alone.
    model: Option<String>,
    /// On a GPU, and else on the CPU.
    #[serde(default)]
    cuda: bool,
    messages: Vec<(String, Option<String>, String)>,
    queries: Vec<String>,
}

/// Counts the time spent in the encoder, so that the rest of a call can be told apart from it.
struct Timed {
    embedder: Arc<dyn Embedder>,
    nanoseconds: AtomicU64,
}

impl Embedder for Timed {
    fn identity(&self) -> &ModelIdentity {
        self.embedder.identity()
    }

    fn embed(&self, side: Side, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let started = Instant::now();
        let vectors = self.embedder.embed(side, texts);
        self.nanoseconds.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
        vectors
    }
}

/// Counts the time in the engine's `rank` span: all that is done with what the two indexes found, up to the hits.
struct RankTimer;

static RANKING_NANOSECONDS: AtomicU64 = AtomicU64::new(0);
thread_local!(static ENTERED: Cell<Instant> = Cell::new(Instant::now()));

impl<S: Subscriber> Layer<S> for RankTimer {
    fn enabled(&self, metadata: &Metadata, _: Context<S>) -> bool {
        metadata.name() == "rank"
    }

    fn on_enter(&self, _: &Id, _: Context<S>) {
        ENTERED.set(Instant::now());
    }

    fn on_exit(&self, _: &Id, _: Context<S>) {
        RANKING_NANOSECONDS.store(ENTERED.get().elapsed().as_nanos() as u64, Relaxed);
    }
}

fn seconds<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<f64, E> {
    let started = Instant::now();
    work().map(|_| started.elapsed().as_secs_f64())
}

fn median_ms(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2] * 1e3
}

fn case(input: &Input, user: String, role: &str) -> Case {
    let turns = input.messages.iter().enumerate().map(|(n, (session, name, content))| Turn {
        id: n.to_string(),
        session_id: session.clone(),
        role: role.into(),
        name: name.clone(),
        content: content.clone(),
        time: String::new(),
    });
    Case { user_id: user, messages: turns.collect(), memories: Vec::new(), questions: Vec::new() }
}

fn main() -> anyhow::Result<()> {
    let input: Input = serde_json::from_reader(std::io::stdin().lock())?;
    let embedder = input.model.clone().unwrap_or(recalld_infer::DEFAULT_EMBEDDER.into());
    let device = if input.cuda { recalld_infer::Device::Cuda } else { recalld_infer::Device::Cpu };
    let models = recalld_infer::load(&recalld_infer::Options { embedder, device, ..Default::default() })?;
    let texts: Vec<&str> = input.messages.iter().map(|(.., text)| text.as_str()).collect();
    models.embedder.embed(Side::Passage, &texts[..texts.len().min(32)])?;
    let one_query = input.queries.iter().map(|query| seconds(|| models.embedder.embed(Side::Query, &[query])));
    let query_ms = median_ms(one_query.collect::<Result<_, _>>()?);
    let mut vectors = Vec::new();
    let texts_per_s =
        texts.len() as f64 / seconds(|| models.embedder.embed(Side::Passage, &texts).map(|all| vectors = all))?;
    if input.model.is_some() {
        println!("{}", json!({"query_ms": query_ms, "texts_per_s": texts_per_s, "vectors": vectors}));
        return Ok(());
    }

    let timed = Arc::new(Timed { embedder: models.embedder, nanoseconds: AtomicU64::new(0) });
    let (folder, models) = (tempfile::tempdir()?, Models { embedder: timed.clone(), ..models });
    let engine = recalld::startup::engine(DataDir::lock(folder.path())?, models, 1 << 30)?;
    // The assistant's turns are stored and indexed alike, but embedded whole and never judged.
    let (mut judged, mut unjudged) = (Vec::new(), Vec::new());
    for round in 0..9 {
        judged.push(seconds(|| case(&input, format!("judged-{round}"), "user").load(&engine))?);
        unjudged.push(seconds(|| case(&input, format!("unjudged-{round}"), "assistant").load(&engine))?);
    }

    let loaded = case(&input, "judged-0".into(), "user").load(&engine)?;
    tracing_subscriber::registry().with(RankTimer).init();
    let (mut beyond_encoder, mut ranking) = (Vec::new(), Vec::new());
    for query in &input.queries {
        let question =
            Question { query: query.clone(), asked_at: String::new(), evidence: Vec::new(), kind: String::new() };
        let recall = loaded.recall(&question)?;
        timed.nanoseconds.store(0, Relaxed);
        beyond_encoder.push(seconds(|| engine.recall(&recall))? - timed.nanoseconds.load(Relaxed) as f64 / 1e9);
        ranking.push(RANKING_NANOSECONDS.load(Relaxed) as f64 / 1e9);
    }
    let figures = json!({
        "query_ms": query_ms,
        "texts_per_s": texts_per_s,
        "beyond_encoder_ms": median_ms(beyond_encoder),
        "ranking_ms": median_ms(ranking),
        "judgement_share": 1.0 - median_ms(unjudged) / median_ms(judged),
    });
    println!("{figures}");
    Ok(())
}
