//! LoCoMo (snap-research/LoCoMo): long chats between two people, each with questions that cite its turns.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;

use super::{Split, time};
use crate::eval::case::{Case, Question, Turn};

/// As in "1:56 pm on 8 May, 2023".
const TIME: &str = "%I:%M %P on %d %B, %Y";

#[derive(Deserialize)]
pub(super) struct Sample {
    sample_id: String,
    /// `session_N` holds turns, and `session_N_date_time` their time. Some times have no session.
    conversation: BTreeMap<String, Value>,
    qa: Vec<Qa>,
}

#[derive(Deserialize)]
struct Utterance {
    dia_id: String,
    speaker: String,
    text: String,
    blip_caption: Option<String>,
}

#[derive(Deserialize)]
struct Qa {
    question: String,
    evidence: Vec<String>,
    category: u8,
}

/// The first, third, fifth and so on are dev, and the others test.
pub(super) fn cases(samples: Vec<Sample>, split: Split) -> anyhow::Result<Vec<Case>> {
    let (skip, step) = match split {
        Split::Dev => (0, 2),
        Split::Test => (1, 2),
        Split::All => (0, 1),
    };
    samples.iter().skip(skip).step_by(step).map(|sample| case(sample).context(sample.sample_id.clone())).collect()
}

fn case(sample: &Sample) -> anyhow::Result<Case> {
    let numbered = |key: &String| Some((key.strip_prefix("session_")?.parse().ok()?, key.clone()));
    let sessions: BTreeMap<u32, String> = sample.conversation.keys().filter_map(numbered).collect();
    let mut messages = Vec::new();
    for session in sessions.into_values() {
        let said = sample.conversation.get(&format!("{session}_date_time")).and_then(Value::as_str);
        let said = time(said.with_context(|| format!("{session} has no time"))?, TIME)?;
        let utterances = Vec::<Utterance>::deserialize(&sample.conversation[&session]).context(session.clone())?;
        messages.extend(utterances.into_iter().map(|Utterance { dia_id, speaker, text, blip_caption }| Turn {
            id: dia_id,
            session_id: session.clone(),
            role: "user".into(),
            name: Some(speaker),
            content: match blip_caption.filter(|caption| !caption.is_empty()) {
                Some(caption) => format!("{text} [photo: {caption}]"),
                None => text,
            },
            time: said.to_string(),
        }));
    }

    let ids: HashSet<&str> = messages.iter().map(|turn| turn.id.as_str()).collect();
    let asked_at = messages.last().map(|turn| turn.time.clone()).unwrap_or_default();
    let questions = sample.qa.iter().filter_map(|qa| {
        // The fifth category is of trick questions, whose cited turns do not answer them.
        let kind =
            ["multi-hop", "temporal", "open-domain", "single-hop"].get(usize::from(qa.category).checked_sub(1)?)?;
        // Some entries hold several ids, as in "D8:6; D9:17", and a few name no turn.
        let cited = qa.evidence.iter().flat_map(|entry| entry.split([' ', ';', ',']));
        let evidence: BTreeSet<_> = cited.filter(|id| ids.contains(id)).map(str::to_owned).collect();
        (!evidence.is_empty()).then(|| Question {
            query: qa.question.clone(),
            asked_at: asked_at.clone(),
            evidence: evidence.into_iter().collect(),
            kind: (*kind).into(),
        })
    });
    let questions = questions.collect();
    Ok(Case { user_id: sample.sample_id.clone(), messages, memories: Vec::new(), questions })
}
