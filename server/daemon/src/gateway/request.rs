//! Reads a request where it lies: whose it is, its turns, and where in its bytes the context goes.

use std::sync::Arc;

use axum::http::HeaderMap;
use recalld_core::{
    id::{ProjectId, SessionId, UserId},
    invalid::Invalid,
    limits,
    message::{Metadata, Role},
    scope::Place,
};
use recalld_engine::{NewMessage, Transcript};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use super::{
    api::{Api, Failure},
    insertion::Spot,
    turns::Entry,
};
use crate::calls::exchange::Conversation;

/// The fields that matter, each as a slice of the body. The rest are only checked to be JSON.
#[derive(Deserialize)]
pub(super) struct Fields<'a> {
    #[serde(borrow)]
    messages: Option<&'a RawValue>,
    input: Option<&'a RawValue>,
    user: Option<&'a RawValue>,
    safety_identifier: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
    previous_response_id: Option<&'a RawValue>,
    conversation: Option<&'a RawValue>,
    cache_control: Option<&'a RawValue>,
    tools: Option<&'a RawValue>,
    model: Option<&'a RawValue>,
    scope: Option<&'a RawValue>,
}

/// A request that has a user.
pub(super) struct Prompt {
    pub conversation: Arc<Conversation>,
    /// What came after the model's last reply. Earlier turns were stored then, or are examples that nobody said.
    pub new: Vec<NewMessage>,
    /// The number of turns before those.
    pub before: usize,
    /// `None` if it has no turn of the user's, as when only tool results follow a `previous_response_id`.
    pub spot: Option<Spot>,
    /// Whether the model may answer the user's last turn in several steps.
    pub has_tools: bool,
    /// Whether it has taken such a step.
    pub is_in_tool_loop: bool,
}

/// Whose memory the headers ask for.
pub(super) fn named(headers: &HeaderMap) -> Result<(Option<UserId>, Place), Failure> {
    fn id<T>(
        headers: &HeaderMap,
        name: &str,
        read: fn(&str) -> Result<Option<T>, Invalid>,
    ) -> Result<Option<T>, Failure> {
        let refusal = |problem: &str| Failure::BadRequest(format!("the header {name} {problem}"));
        let mut values = headers.get_all(name).iter();
        let Some(value) = values.next() else { return Ok(None) };
        if values.any(|other| other != value) {
            return Err(refusal("is given twice, with different values"));
        }
        let text = str::from_utf8(value.as_bytes()).map_err(|_| refusal("is not in UTF-8"))?;
        read(text.trim()).map_err(|invalid| refusal(&format!("is refused: {invalid}")))
    }
    let place = Place {
        project: id(headers, "x-recalld-project", ProjectId::optional)?,
        session: id(headers, "x-recalld-session", SessionId::optional)?,
    };
    Ok((id(headers, "x-recalld-user", UserId::optional)?, place))
}

/// Marks the stored end of a response, for the request that names it as `previous_response_id`. The id is hashed, as
/// some gateways pack hundreds of bytes into it.
pub(super) fn response_label(id: &str) -> Metadata {
    let hash = blake3::hash(id.as_bytes()).to_hex();
    Metadata::new([("response".into(), hash[..16].into())]).expect("one short label is within the limits")
}

pub(super) fn message(role: Role, content: String, speaker: Option<String>) -> NewMessage {
    NewMessage {
        id: None,
        role,
        speaker,
        content,
        tool_results: String::new(),
        time: None,
        metadata: Metadata::default(),
    }
}

/// Claude Code's `user_id`, in either of its forms, is another in each session. Taken for a user, it would store every
/// conversation where none is recalled, and where nobody would look to erase it.
fn names_a_session(user_id: &str) -> bool {
    let is_words = user_id.starts_with("user_") && user_id.contains("_account_") && user_id.contains("_session_");
    is_words || (user_id.starts_with('{') && user_id.contains("\"session_id\""))
}

fn value<T: DeserializeOwned>(raw: Option<&RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

/// Half a surrogate pair, as left by cutting a JavaScript string, is not text. A message with one keeps only its role.
fn entry(raw: &RawValue) -> Entry {
    #[derive(Deserialize)]
    struct Bare {
        role: Option<String>,
        r#type: Option<String>,
    }
    let bare = || {
        let Bare { role, r#type } = value(Some(raw))?;
        let role = if raw.get().contains("\"tool_result\"") { Some("tool".into()) } else { role };
        Some(json!({"role": role, "type": r#type}))
    };
    Entry::read(&value(Some(raw)).or_else(bare).unwrap_or_default())
}

impl<'a> Fields<'a> {
    pub fn read(body: &'a [u8]) -> Option<Self> {
        serde_json::from_slice(body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(body)).ok()
    }

    /// As a call to `/v1/list_messages` would be, that was sent to `/v1/messages`.
    pub fn is_meant_for_recalld(&self) -> bool {
        self.scope.is_some_and(|scope| scope.get().starts_with('{')) && self.model.is_none()
    }

    /// The user that the request itself names.
    pub fn user(&self, api: Api) -> Option<UserId> {
        let id = |text: String| UserId::new(&text).ok();
        match api {
            Api::Messages => {
                id(value::<Value>(self.metadata)?["user_id"].as_str().filter(|id| !names_a_session(id))?.into())
            }
            _ => [self.user, self.safety_identifier].into_iter().find_map(|field| id(value(field)?)),
        }
    }

    /// `body` is what these were read from.
    pub fn prompt(&self, api: Api, body: &[u8], user: UserId, mut place: Place) -> Option<Prompt> {
        let list = if api == Api::Responses { self.input } else { self.messages }?;
        let (entries, spot): (Vec<_>, _) = if api == Api::Responses && list.get().starts_with('"') {
            let said = json!({"role": "user", "content": value::<String>(Some(list))?});
            (vec![Entry::read(&said)], Spot::of_content(api, body, list, None))
        } else {
            let raw: Vec<&RawValue> = serde_json::from_str(list.get()).ok()?;
            limits::BATCH.check("messages", raw.len()).ok()?;
            let entries: Vec<_> = raw.iter().map(|&raw| entry(raw)).collect();
            let asked = entries.iter().rposition(|entry| entry.role == Role::User);
            (entries, asked.and_then(|at| Spot::of_message(api, body, &raw, at, self.cache_control)))
        };
        let roles: Vec<Role> = entries.iter().map(|entry| entry.role).collect();
        // A prompt may end in the start of the reply, for the model to go on from.
        let end = roles.iter().rposition(|role| matches!(role, Role::User | Role::Tool)).map_or(0, |last| last + 1);
        let start = roles[..end].iter().rposition(|&role| role == Role::Assistant).map_or(0, |last| last + 1);

        let (mut turns, mut new) = (Vec::new(), Vec::new());
        for (at, entry) in entries.into_iter().enumerate().take(end) {
            let speaker = entry.speaker.clone();
            for (role, text) in entry.turns() {
                if at >= start {
                    new.push(message(role, text.clone(), speaker.clone().filter(|_| role == Role::User)));
                }
                turns.push((role, text));
            }
        }
        let (follows, kept_as) = if api == Api::Responses { self.kept_upstream() } else { (None, None) };
        let has_whole_session = follows.is_some() || kept_as.is_some();
        place.session = place.session.or(kept_as);
        let transcript = Transcript { turns, follows, has_whole_session };
        Some(Prompt {
            before: transcript.turns.len() - new.len(),
            new,
            conversation: Arc::new(Conversation { user, place, transcript }),
            spot,
            has_tools: self.tools.is_some(),
            is_in_tool_loop: roles
                .iter()
                .rev()
                .take_while(|&&role| role != Role::User)
                .any(|&role| role == Role::Assistant),
        })
    }

    /// The Responses API can keep the history itself, after a response or in a conversation.
    fn kept_upstream(&self) -> (Option<Metadata>, Option<SessionId>) {
        let previous = value::<String>(self.previous_response_id).filter(|id| !id.is_empty());
        let conversation: Value = value(self.conversation).unwrap_or_default();
        let session = conversation.as_str().or(conversation["id"].as_str()).and_then(|id| SessionId::new(id).ok());
        (previous.as_deref().map(response_label), session)
    }
}
