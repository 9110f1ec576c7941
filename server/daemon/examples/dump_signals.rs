//! Writes all that the ranker sees of each question in a case file, for `server/core/data/rank/fit.py`.
//!
//! Usage: `dump_signals STORE_DIR [--rerank] < cases.jsonl > signals.jsonl`. The store is reused, so a second run
//! embeds only the questions.
//!
//! The relevance is fitted on questions with no answer too, so each user is also asked general-knowledge questions,
//! the look-ups of the user before, and their own requests for advice with the evidence left out.

use std::{
    io::{BufWriter, Write, stdin, stdout},
    path::PathBuf,
};

use anyhow::Context;
use recalld::eval::case::{Case, Loaded, Question};
use recalld_core::rank::{Backdrop, Signals};
use recalld_engine::{Candidates, Engine, Recall};
use recalld_store::DataDir;
use serde_json::{Value, json};

/// In a longer history, more than the listed evidence bears on a request.
const SHORT_HISTORY: usize = 100;
const MOST_BORROWED: usize = 40;

fn main() -> anyhow::Result<()> {
    let dir: PathBuf = std::env::args_os().nth(1).context("give a directory for the store")?.into();
    let rerank = std::env::args().any(|argument| argument == "--rerank");
    let models = recalld_infer::load(&recalld_infer::Options::default())?;
    let engine = recalld::startup::engine(DataDir::lock(&dir)?, models, 256 << 20)?;
    let mut out = BufWriter::new(stdout().lock());
    writeln!(out, "{}", json!({"signals": Signals::NAMES[..], "backdrop": Backdrop::NAMES}))?;

    let mut general = include_str!("../../core/data/rank/unrelated.txt").lines().skip(1).cycle();
    let mut strangers = Vec::new();
    for line in stdin().lines() {
        let case: Case = serde_json::from_str(&line?)?;
        let loaded = case.load(&engine)?;
        let answered = case.questions.iter().filter(|question| !question.evidence.is_empty());
        let (advice, look_ups): (Vec<_>, Vec<_>) = answered.partition(|question| asks_advice(question));
        let mut questions = case.questions.clone();
        if !rerank {
            let count = questions.len().div_ceil(2).min(MOST_BORROWED);
            questions.extend(general.by_ref().take(count).map(|query| unanswered(query, "", "general")));
            questions.append(&mut strangers);
            strangers
                .extend(look_ups.iter().take(MOST_BORROWED).map(|it| unanswered(&it.query, &it.asked_at, "stranger")));
        }
        for question in &questions {
            let found = engine.candidates(&Recall { rerank, ..loaded.recall(question)? })?;
            writeln!(out, "{}", row(&case, &loaded, question, &found))?;
        }
        for question in advice.into_iter().filter(|_| !rerank && case.messages.len() < SHORT_HISTORY) {
            let found = without_evidence(&engine, &loaded, question)?;
            writeln!(out, "{}", row(&case, &loaded, &unanswered(&question.query, "", "withheld"), &found))?;
        }
    }
    Ok(out.flush()?)
}

fn asks_advice(question: &Question) -> bool {
    question.kind.contains("preference") || question.kind == "bears-on"
}

fn unanswered(query: &str, asked_at: &str, kind: &str) -> Question {
    Question { query: query.into(), asked_at: asked_at.into(), evidence: Vec::new(), kind: kind.into() }
}

/// Leaving out a memory uncovers its message, so this takes a few rounds.
fn without_evidence(engine: &Engine, loaded: &Loaded, question: &Question) -> anyhow::Result<Candidates> {
    let mut recall = loaded.recall(question)?;
    loop {
        let (found, excluded) = (engine.candidates(&recall)?, recall.exclude.len());
        let evidence =
            found.hits.iter().filter(|hit| loaded.ids(hit).any(|id| question.evidence.iter().any(|it| it == id)));
        recall.exclude.extend(evidence.flat_map(|hit| hit.memory_ids.iter().copied().chain([hit.item.id()])));
        if recall.exclude.len() == excluded {
            return Ok(found);
        }
    }
}

fn row(case: &Case, loaded: &Loaded, question: &Question, found: &Candidates) -> Value {
    let candidates = found.hits.iter().map(|hit| {
        let values: Vec<f64> =
            hit.signals.parts().map(|(_, value, _)| (f64::from(value) * 1e3).round() / 1e3).collect();
        json!({"hit": hit.item.id().to_string(), "ids": loaded.ids(hit).collect::<Vec<_>>(), "values": values})
    });
    let candidates: Vec<_> = candidates.collect();
    json!({"user": case.user_id, "question": question, "backdrop": found.backdrop.values(), "candidates": candidates})
}
