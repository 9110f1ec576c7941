//! Writes all that the ranker sees of each question in a case file, for `server/core/data/rank/fit.py`.
//!
//! Usage: `dump_signals STORE_DIR [--rerank] < cases.jsonl > signals.jsonl`. The store is reused, so a second run
//! embeds only the questions.

use std::{
    io::{BufWriter, Write, stdin, stdout},
    path::PathBuf,
};

use anyhow::Context;
use recalld::eval::case::{Case, Question};
use recalld_core::rank::{Backdrop, Signals};
use recalld_engine::Recall;
use recalld_store::DataDir;
use serde_json::json;

fn main() -> anyhow::Result<()> {
    let dir: PathBuf = std::env::args_os().nth(1).context("give a directory for the store")?.into();
    let rerank = std::env::args().any(|argument| argument == "--rerank");
    let models = recalld_infer::load(&recalld_infer::Options::default())?;
    let engine = recalld::startup::engine(DataDir::lock(&dir)?, models, 256 << 20)?;
    let mut out = BufWriter::new(stdout().lock());
    writeln!(out, "{}", json!({"signals": Signals::NAMES[..], "backdrop": Backdrop::NAMES}))?;
    let mut unrelated = include_str!("../../core/data/rank/unrelated.txt").lines().skip(1).cycle().map(|query| {
        Question { query: query.into(), asked_at: String::new(), evidence: Vec::new(), kind: "general".into() }
    });
    for line in stdin().lines() {
        let mut case: Case = serde_json::from_str(&line?)?;
        case.questions.extend(unrelated.by_ref().take(if rerank {
            0
        } else {
            case.questions.len().min(60).div_ceil(2)
        }));
        let loaded = case.load(&engine)?;
        for question in &case.questions {
            let found = engine.candidates(&Recall { rerank, ..loaded.recall(question)? })?;
            let candidates = found.hits.iter().map(|hit| {
                let values: Vec<f64> =
                    hit.signals.parts().map(|(_, value, _)| (f64::from(value) * 1e3).round() / 1e3).collect();
                json!({"hit": hit.item.id().to_string(), "ids": loaded.ids(hit).collect::<Vec<_>>(), "values": values})
            });
            let candidates: Vec<_> = candidates.collect();
            let row = json!({"user": case.user_id, "question": question, "backdrop": found.backdrop.values(), "candidates": candidates});
            writeln!(out, "{row}")?;
        }
    }
    Ok(out.flush()?)
}
