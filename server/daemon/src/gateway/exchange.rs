//! One request, from the caller to the upstream and back.

use std::{
    sync::{Arc, LazyLock},
    time::Instant,
};

use axum::{
    body::{Body, Bytes},
    extract::Request,
    http::{HeaderMap, HeaderValue, StatusCode, header, request::Parts},
    response::Response,
};
use futures_util::stream;
use prometheus::{HistogramVec, IntCounterVec};

use super::{
    Gateway,
    api::{Api, Failure},
    body::Read,
    memory::Unstored,
    reply::{Progress, Reader},
    request::{self, Fields, Prompt},
    upstream::end_to_end,
};
use crate::{
    access::key_file,
    calls::{Admitted, exchange::Context},
    serve::json,
    telemetry::metrics,
};

/// A larger body takes long enough to read that other requests should not wait behind it.
const READ_INLINE: usize = 256 * 1024;
/// Where the SDKs put the provider's key.
const KEY_HEADERS: [&str; 3] = ["authorization", "x-api-key", "api-key"];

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

impl Gateway {
    pub(super) async fn exchange(&self, admitted: Admitted, request: Request) -> Response {
        let (mut head, body) = request.into_parts();
        if admitted.caller.key.is_some() {
            self.withhold_our_keys(&mut head.headers);
        }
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
            return Ok(self.relay(self.call(head, body).await?, None));
        };
        let read = || {
            let fields = Fields::read(&sent);
            if fields.as_ref().is_some_and(Fields::is_meant_for_recalld) {
                return None;
            }
            Some(api.ok_or("none").and_then(|api| {
                let (fields, (user, place)) = (fields.ok_or("unreadable")?, named);
                let user = user.or_else(|| fields.user(api)).ok_or("no_user")?;
                Ok((api, fields.prompt(api, &sent, user, place).ok_or("unreadable")?))
            }))
        };
        let (api, prompt) = match if sent.len() > READ_INLINE { tokio::task::block_in_place(read) } else { read() } {
            Some(Ok(read)) => read,
            Some(Err(why)) => {
                count(why);
                return Ok(self.relay(self.call(head, Read::Whole(sent)).await?, None));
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
        let unstored = self.memory.unstored(admitted, prompt, share).filter(|_| answer.status().is_success());
        let listener = unstored.map(|unstored| (Reader::new(api, answer.headers(), self.room.share()), unstored));
        Ok(self.relay(answer, listener))
    }

    /// Anthropic binds a thinking block to the messages before it, and may refuse it once the context that those had is
    /// gone. The request is then tried again without that thinking. If that is no better, the first answer stands.
    async fn call_with(
        &self,
        head: &Parts,
        sent: Bytes,
        prompt: &Prompt,
        context: Arc<Context>,
    ) -> Result<reqwest::Response, Failure> {
        let Some(spot) = &prompt.spot else { return self.call(head, Read::Whole(sent)).await };
        let answer = self.call(head, Read::Whole(spot.insert(&sent, &context.text))).await?;
        if answer.status() == StatusCode::BAD_REQUEST {
            for body in spot.with_less_thinking(&sent, &context.text) {
                let again = self.call(head, Read::Whole(body)).await?;
                if again.status() != StatusCode::BAD_REQUEST {
                    return Ok(again);
                }
            }
        }
        Ok(answer)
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
    fn relay(&self, answer: reqwest::Response, listener: Option<(Reader, Unstored)>) -> Response {
        let (status, headers) = (answer.status(), end_to_end(answer.headers()).collect());
        let state = (answer.content_length(), answer, listener, self.daemon.shutdown.hold());
        let chunks = stream::try_unfold(state, async |(left, mut answer, mut listener, under_way)| {
            let chunk = answer.chunk().await.map_err(reqwest::Error::without_url)?;
            // A body of known length is not polled again after its last byte.
            let left = left.map(|left: u64| left.saturating_sub(chunk.as_ref().map_or(0, Bytes::len) as u64));
            let is_last = chunk.is_none() || left == Some(0);
            if let Some((mut reader, unstored)) = listener.take() {
                match reader.push(chunk.as_deref().unwrap_or_default(), is_last) {
                    Progress::Unfinished => listener = Some((reader, unstored)),
                    Progress::Whole(reply) => unstored.store(reply),
                    Progress::Lost => {}
                }
            }
            Ok::<_, reqwest::Error>(chunk.map(|chunk| (chunk, (left, answer, listener, under_way))))
        });
        let mut response = Response::new(Body::from_stream(chunks));
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        response
    }

    /// A caller may have given recalld's key as the provider's too.
    fn withhold_our_keys(&self, headers: &mut HeaderMap) {
        let is_ours = |value: &HeaderValue| {
            let key = value.as_bytes().rsplit(|&byte| byte == b' ').next().map(key_file::digest);
            self.daemon.keys.caller(key).is_some()
        };
        for name in KEY_HEADERS {
            if headers.get_all(name).iter().any(is_ours) {
                headers.remove(name);
            }
        }
    }
}
