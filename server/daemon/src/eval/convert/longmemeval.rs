//! LongMemEval (xiaowu0162/LongMemEval): questions that each come with a history of their own.

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::{Split, time};
use crate::{
    cli::terminal,
    eval::case::{Case, Question, Turn},
};

/// As in "2023/05/30 (Tue) 23:40".
const TIME: &str = "%Y/%m/%d (%a) %H:%M";
/// The ids of the questions in each split, which were drawn at random.
const DEV: &str = include_str!("longmemeval.dev.txt");
const TEST: &str = include_str!("longmemeval.test.txt");

#[derive(Deserialize)]
pub(super) struct Instance {
    question_id: String,
    question_type: String,
    question: String,
    question_date: String,
    haystack_dates: Vec<String>,
    haystack_sessions: Vec<Vec<Utterance>>,
}

#[derive(Deserialize)]
struct Utterance {
    role: String,
    content: String,
    #[serde(default)]
    has_answer: bool,
}

/// Abstention questions are left out, as in the benchmark's own retrieval scores, and so are any with no marked turn.
pub(super) fn cases(mut instances: Vec<Instance>, split: Split) -> anyhow::Result<Vec<Case>> {
    instances.retain(|instance| {
        !instance.question_id.ends_with("_abs")
            && instance.haystack_sessions.iter().flatten().any(|turn| turn.has_answer)
    });
    let ids = match split {
        Split::Dev => Some(DEV),
        Split::Test => Some(TEST),
        Split::All => None,
    };
    if let Some(ids) = ids {
        instances.retain(|instance| ids.lines().any(|id| id == instance.question_id));
        let (found, wanted) = (instances.len(), ids.lines().count());
        if found != wanted {
            terminal::note(format_args!("the file has {found} of the split's {wanted} questions"));
        }
    }
    let convert = |instance: Instance| {
        let id = instance.question_id.clone();
        case(instance).context(id)
    };
    instances.into_iter().map(convert).collect()
}

fn case(instance: Instance) -> anyhow::Result<Case> {
    let Instance { question_id, question_type, question, question_date, haystack_dates, haystack_sessions } = instance;
    ensure!(haystack_dates.len() == haystack_sessions.len(), "haystack_dates and haystack_sessions differ in length");
    let times = haystack_dates.iter().map(|date| time(date, TIME)).collect::<Result<Vec<_>, _>>()?;
    let mut sessions: Vec<_> =
        times.into_iter().zip(haystack_sessions).filter(|(_, turns)| !turns.is_empty()).collect();
    sessions.sort_by_key(|&(said, _)| said);

    // The file's own session ids are not used: those of the evidence start with "answer".
    let (mut messages, mut evidence) = (Vec::new(), Vec::new());
    for (session, (said, turns)) in sessions.into_iter().enumerate() {
        for (n, Utterance { role, content, has_answer }) in turns.into_iter().enumerate() {
            let (id, session_id) = (format!("s{session}:{n}"), format!("s{session}"));
            evidence.extend(has_answer.then(|| id.clone()));
            messages.push(Turn { id, session_id, role, name: None, content, time: said.to_string() });
        }
    }
    let asked_at = time(&question_date, TIME)?.to_string();
    let questions = vec![Question { query: question, asked_at, evidence, kind: question_type }];
    Ok(Case { user_id: question_id, messages, memories: Vec::new(), questions })
}
