//! One request, from the caller to the upstream and back.

use std::{
    sync::{Arc, LazyLock},
    time::Instant,
};

use axum::{
    body::{Body, Bytes},
    extract::Request,
    http::{HeaderMap, HeaderValue, header, request::Parts},
    response::Response,
};
use futures_util::stream;
use prometheus::{HistogramVec, IntCounterVec};

use super::{
    Gateway,
    api::{Api, Failure},
    body::Read,
    memory::Unstored,
    objection::Objection,
    reply::{Progress, Reader, Reply},
    request::{self, Fields, Prompt},
    upstream::end_to_end,
};
use crate::{
    access::key_file,
    calls::{Admitted, exchange::Context},
    serve::json,
    telemetry::metrics,
    wire,
};

/// A larger body takes long enough to read that other requests should not wait behind it.
const READ_INLINE: usize = 256 * 1024;

static REQUESTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    metrics::counter(
        "recalld_gateway_requests_total",
        "Requests, by what became of their context.",
        &["api", "context"],
    )
});
static ANSWERS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    metrics::counter("recalld_gateway_upstream_total", "Calls to the upstream, by its status.", &["api", "status"])
});
static ADDED: LazyLock<HistogramVec> = LazyLock::new(|| {
    metrics::histogram("recalld_gateway_added_seconds", "The time from reading a request to sending it on.", &["api"])
});

/// The turns of a request whose reply has begun. A caller who stops a reply commonly keeps its start and goes on, and
/// by then those turns are history. So they are stored when this is dropped, unless they were taken out.
struct Begun(Option<Unstored>);

impl Drop for Begun {
    fn drop(&mut self) {
        if let Some(unstored) = self.0.take() {
            unstored.store(Reply::default());
        }
    }
}

impl Gateway {
    pub(super) async fn exchange(&self, admitted: Admitted, request: Request) -> Response {
        let (mut head, body) = request.into_parts();
        withhold_our_keys(&mut head.headers);
        self.pass(admitted, &mut head, body).await.unwrap_or_else(|failure| failure.response(&head))
    }

    async fn pass(&self, admitted: Admitted, head: &mut Parts, body: Body) -> Result<Response, Failure> {
        let (api, mut share) = (Api::of(head), self.room.share());
        let body = share.read(body).await.map_err(|_| Failure::BadRequest("the body was cut off".into()))?;
        let (named, started) = (request::named(&head.headers)?, Instant::now());
        let count = |context| {
            REQUESTS.with_label_values(&[Api::label(api), context]).inc();
            ADDED.with_label_values(&[Api::label(api)]).observe(started.elapsed().as_secs_f64());
        };
        let Read::Whole(sent) = body else {
            count("too_large");
            return Ok(self.relay(self.call(head, body).await?, admitted, None));
        };
        let read = || {
            let fields = Fields::read(&sent);
            if fields.as_ref().is_some_and(Fields::is_meant_for_recalld) {
                return None;
            }
            Some(api.ok_or("none").and_then(|api| {
                let (fields, (user, place)) = (fields.ok_or("unreadable")?, named);
                wire::json::check_values(&sent, "body").map_err(|_| "too_large")?;
                let user = user.or_else(|| fields.user(api)).ok_or("no_user")?;
                Ok((api, fields.prompt(api, &sent, user, place).ok_or("unreadable")?))
            }))
        };
        let (api, prompt) = match if sent.len() > READ_INLINE { tokio::task::block_in_place(read) } else { read() } {
            Some(Ok(read)) => read,
            Some(Err(why)) => {
                count(why);
                return Ok(self.relay(self.call(head, Read::Whole(sent)).await?, admitted, None));
            }
            None => return Ok(json::error(&tonic::Status::not_found(json::NO_SUCH_CALL))),
        };

        let found = if prompt.spot.is_some() { self.memory.context(&admitted, &prompt).await } else { Err("no_turn") };
        count(
            found.as_ref().map_or_else(|why| *why, |context| if context.text.is_empty() { "empty" } else { "added" }),
        );
        // The reply has to be read, and a compressor would hold tokens back.
        head.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let answer = self.call_with(head, sent, &prompt, found.unwrap_or_default()).await?;
        let unstored = self.memory.unstored(admitted.clone(), prompt, share).filter(|_| answer.status().is_success());
        let listener =
            unstored.map(|unstored| (Reader::new(api, answer.headers(), self.room.share()), Begun(Some(unstored))));
        Ok(self.relay(answer, admitted, listener))
    }

    /// Tries again only where the upstream objects to what the gateway did. Any other error is the caller's own.
    async fn call_with(
        &self,
        head: &Parts,
        sent: Bytes,
        prompt: &Prompt,
        context: Arc<Context>,
    ) -> Result<reqwest::Response, Failure> {
        let Some(spot) = &prompt.spot else { return self.call(head, Read::Whole(sent)).await };
        let mut context = context.text.as_str();
        let mut with_less_thinking = spot.with_less_thinking(&sent, context);
        let mut body = spot.insert(&sent, context);
        loop {
            let (answer, objection) = Objection::read(self.call(head, Read::Whole(body)).await?).await?;
            let again = match objection {
                Some(Objection::UnboundThinking) => with_less_thinking.next(),
                Some(Objection::TooLong) if !context.is_empty() => {
                    context = "";
                    with_less_thinking = spot.with_less_thinking(&sent, context);
                    Some(sent.clone())
                }
                _ => None,
            };
            let Some(again) = again else { return Ok(answer) };
            body = again;
        }
    }

    async fn call(&self, head: &Parts, body: Read) -> Result<reqwest::Response, Failure> {
        let answer = self.upstream.send(head, body).await;
        let status = match &answer {
            Ok(answer) => format!("{}xx", answer.status().as_u16() / 100),
            Err(Failure::Unreachable(cause)) => {
                tracing::warn!(cause, "the upstream gave no answer");
                "unreachable".into()
            }
            Err(Failure::BadRequest(_)) => return answer,
        };
        ANSWERS.with_label_values(&[Api::label(Api::of(head)), &status]).inc();
        answer
    }

    /// Each chunk is read before it is passed on, so a caller who has seen the end of a reply finds it pending.
    fn relay(&self, answer: reqwest::Response, admitted: Admitted, listener: Option<(Reader, Begun)>) -> Response {
        let (status, headers) = (answer.status(), end_to_end(answer.headers()).collect());
        // The request counts as open until its answer ends.
        let state = (answer.content_length(), answer, listener, (admitted, self.daemon.shutdown.hold()));
        let chunks = stream::try_unfold(state, async |(left, mut answer, mut listener, under_way)| {
            let chunk = answer.chunk().await.map_err(reqwest::Error::without_url);
            let bytes = chunk.as_ref().ok().and_then(Option::as_deref);
            // A body of known length is not polled again after its last byte.
            let left = left.map(|left: u64| left.saturating_sub(bytes.map_or(0, <[u8]>::len) as u64));
            if let Some((mut reader, mut begun)) = listener.take() {
                match reader.push(bytes.unwrap_or_default(), bytes.is_none() || left == Some(0)) {
                    Progress::Unfinished => listener = Some((reader, begun)),
                    Progress::Whole(reply) => begun.0.take().expect("it is taken once").store(reply),
                    Progress::Lost => begun.0 = None,
                }
            }
            chunk.map(|chunk| chunk.map(|chunk| (chunk, (left, answer, listener, under_way))))
        });
        let mut response = Response::new(Body::from_stream(chunks));
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        response
    }
}

/// A caller may have given recalld's key as the provider's too, in whichever header that provider reads.
fn withhold_our_keys(headers: &mut HeaderMap) {
    let holders = headers.iter().filter(|(_, value)| key_file::holds_a_key(value.as_bytes()));
    for name in Vec::from_iter(holders.map(|(name, _)| name.clone())) {
        headers.remove(name);
    }
}
