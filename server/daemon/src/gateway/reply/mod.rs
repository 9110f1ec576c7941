//! Reads along as an answer passes, and knows the model's reply as soon as it is whole.

mod deltas;
#[cfg(test)]
mod tests;

use std::io::{self, Write};

use axum::http::{HeaderMap, header};
use flate2::write::MultiGzDecoder;
use recalld_core::{limits, message::Role};
use serde_json::Value;

use super::{api::Api, body::Share, sse::Events, turns::Entry};
use deltas::{Deltas, Step};

/// What the model said.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Reply {
    pub turns: Vec<(Role, String)>,
    /// In the Responses API, what a later request may name as the one before.
    pub id: Option<String>,
}

/// How far the reading has come.
#[derive(Debug, PartialEq)]
pub(super) enum Progress {
    Unfinished,
    Whole(Reply),
    /// It is an error, was cut off, or is past what there is room for.
    Lost,
}

/// The gateway asks for no compression, but an upstream may use gzip regardless.
pub(super) enum Reader {
    Plain(Plain),
    Gzip(Box<MultiGzDecoder<Plain>>),
}

pub(super) struct Plain {
    api: Api,
    form: Form,
    progress: Progress,
    share: Share,
    /// The bytes that `share` has room for.
    claimed: usize,
}

enum Form {
    Json(Vec<u8>),
    Stream(Events, Deltas),
}

impl Reader {
    pub fn new(api: Api, headers: &HeaderMap, share: Share) -> Self {
        let is = |name, value: &str| {
            headers.get(name).is_some_and(|it| it.as_bytes().to_ascii_lowercase().starts_with(value.as_bytes()))
        };
        let is_stream = is(header::CONTENT_TYPE, "text/event-stream");
        let form = if is_stream { Form::Stream(Events::default(), Deltas::default()) } else { Form::Json(Vec::new()) };
        let plain = Plain { api, form, progress: Progress::Unfinished, share, claimed: 0 };
        if is(header::CONTENT_ENCODING, "gzip") {
            Self::Gzip(MultiGzDecoder::new(plain).into())
        } else {
            Self::Plain(plain)
        }
    }

    /// `is_last` says that the answer ends with `chunk`.
    pub fn push(&mut self, chunk: &[u8], is_last: bool) -> Progress {
        let (written, plain) = match self {
            Self::Plain(plain) => (plain.write_all(chunk), plain),
            Self::Gzip(gzip) => (gzip.write_all(chunk).and_then(|()| gzip.flush()), gzip.get_mut()),
        };
        match (std::mem::replace(&mut plain.progress, Progress::Unfinished), &plain.form) {
            (Progress::Unfinished, Form::Json(body)) if is_last && written.is_ok() => {
                whole(plain.api, &serde_json::from_slice(body).unwrap_or_default())
            }
            (Progress::Unfinished, _) if is_last || written.is_err() => Progress::Lost,
            (progress, _) => progress,
        }
    }
}

impl Write for Plain {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        let held = match &mut self.form {
            Form::Json(body) => {
                body.extend_from_slice(chunk);
                body.len()
            }
            Form::Stream(events, deltas) => {
                events.push(chunk, |data| {
                    if self.progress == Progress::Unfinished {
                        self.progress = match deltas.push(self.api, data) {
                            Step::More => Progress::Unfinished,
                            Step::Done(answer) => whole(self.api, &answer),
                            Step::Failed => Progress::Lost,
                        };
                    }
                });
                events.bytes() + deltas.bytes
            }
        };
        if held > limits::REQUEST.max || !self.share.grow(held.saturating_sub(self.claimed)) {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.claimed = self.claimed.max(held);
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Reads an answer in the form that it has when it is not streamed. Of several choices, the first counts.
fn whole(api: Api, answer: &Value) -> Progress {
    let entries = match api {
        _ if !answer["error"].is_null() => None,
        Api::Chat => answer["choices"][0].get("message").map(std::slice::from_ref),
        Api::Messages => answer["content"].is_array().then_some(std::slice::from_ref(answer)),
        Api::Responses if answer["status"] == "failed" || answer["status"] == "cancelled" => None,
        Api::Responses => answer["output"].as_array().map(Vec::as_slice),
    };
    let Some(entries) = entries else { return Progress::Lost };
    // Whatever role an upstream gives its reply, that is never mined as the user's words.
    let turns = entries.iter().flat_map(|entry| Entry::read(entry).turns());
    let turns = turns.map(|(role, text)| (if role == Role::User { Role::Assistant } else { role }, text));
    let id = answer["id"].as_str().filter(|_| api == Api::Responses);
    Progress::Whole(Reply { turns: turns.collect(), id: id.map(Into::into) })
}
