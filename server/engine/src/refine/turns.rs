//! Stored turns as an LLM is shown them: without what is hidden, pending, replaced or corrected.

use recalld_core::{
    id::ItemId,
    message::{Message, Role},
};
use serde_json::{Value, json};

use crate::{
    agenda::{Ground, is_open},
    draft::Draft,
};

/// The bytes of text in one request. Each turn has a share, and its sentences past that are left to local judgement.
const BYTES: usize = 24_000;
/// A reply is only context, so its opening is enough. No passage is longer.
const REPLY_BYTES: usize = 800;

/// One turn of a request.
pub(super) struct Turn {
    pub role: Role,
    pub speaker: Option<String>,
    pub text: String,
    /// Empty for a turn that nobody said.
    pub sentences: Vec<Ground>,
}

pub(super) fn shown(draft: &Draft, ids: &[ItemId]) -> Vec<Turn> {
    let share = (BYTES / ids.len().max(1)).max(REPLY_BYTES);
    let messages = ids.iter().filter_map(|&id| draft.message(id)).filter(|turn| !answers_hidden_words(draft, turn));
    let turn = |message: &Message| {
        let (most, mut text, mut sentences) =
            (if message.role == Role::User { share } else { REPLY_BYTES }, String::new(), Vec::new());
        for passage in message.passages.iter().filter(|passage| is_open(draft, message, passage)) {
            if text.len() + passage.span.len() > most {
                break;
            }
            text.extend([if text.is_empty() { "" } else { " " }, &message.content[passage.span.clone()]]);
            sentences.push(Ground::on_passage(message, passage));
        }
        Turn { role: message.role, speaker: message.speaker.clone(), text, sentences }
    };
    messages.map(turn).filter(|turn| !turn.sentences.is_empty()).collect()
}

/// A reply may repeat what awaits a yes, or was taken back, in words that no search for echoes finds.
fn answers_hidden_words(draft: &Draft, reply: &Message) -> bool {
    let held = draft.held;
    let before = held.doc(reply.id).filter(|_| reply.role != Role::User).map_or(&[][..], |doc| held.around(doc).0);
    let asked = before.iter().rev().map(|&doc| &held.entry(doc).item).find(|turn| turn.role() == Role::User);
    asked.is_some_and(|asked| asked.passages().iter().any(|passage| held.hides(passage, draft.now)))
}

pub(super) fn input(turns: &[Turn]) -> Value {
    let entry = |(id, turn): (u32, &Turn)| {
        let mut entry = json!({"id": id, "role": turn.role.as_str(), "text": turn.text});
        turn.speaker.iter().for_each(|name| entry["name"] = name.as_str().into());
        entry
    };
    json!({"turns": Vec::from_iter((1..).zip(turns).map(entry))})
}
