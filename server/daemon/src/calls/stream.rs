//! RecallStream. One task runs three loops, and the first to end ends the stream.
//!
//! `read` takes the client's text and never waits for the others. `search` works through that text and sends the
//! events; while it waits for the encoder or for a slow reader, the text piles up in a bounded window. `guard` looks
//! for what nothing announces: a revoked key, a store that is away, and a memory's expiry.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use recalld_core::{
    context::{Language, tokens},
    id::ItemId,
    invalid::Invalid,
    limits,
    settings::time_zone,
};
use recalld_engine::{Event, Listener, Listening, Window};
use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, sleep, sleep_until, timeout},
};
use tonic::{Code, Status, Streaming};

use super::{Responses, Result, Service};
use crate::{
    access::Right,
    proto::{self, RecallStreamRequest, RecallStreamResponse, recall_stream_request::Step, recall_stream_response},
    telemetry::metrics,
    wire::{Wired, read, status, write},
};

/// After so long with no text, an unfinished phrase is searched.
const PAUSE: Duration = Duration::from_millis(250);
const GUARD_EVERY: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_millis(50);
/// The decoder keeps a buffer as large as the largest step. Past this size, that counts against the daemon's limit.
const SMALL_STEP: usize = 32 * 1024;

type Steps = Streaming<RecallStreamRequest>;
type Events = mpsc::Sender<RecallStreamResponse>;

/// What the client has sent.
struct Inbox {
    window: Window,
    steps: u64,
    last_text: Instant,
    is_closed: bool,
}

/// Wakes the search.
#[derive(Default)]
struct Bell {
    rung: Notify,
    /// Whether the user's memory may have changed since the search last looked.
    is_stale: AtomicBool,
}

impl Bell {
    fn changed(&self) {
        self.is_stale.store(true, SeqCst);
        self.rung.notify_one();
    }
}

struct Stream<'a> {
    service: &'a Service,
    inbox: Mutex<Inbox>,
    listener: Arc<Mutex<Listener>>,
    bell: Arc<Bell>,
}

pub(super) fn recall_stream(service: Service, steps: Steps) -> Responses<RecallStreamResponse> {
    // Any more would hold pushes that a Forget could no longer stop.
    let (events, mut unread) = mpsc::channel(1);
    let mut under_way = service.daemon.shutdown.hold();
    let served = tokio::spawn(async move {
        let _open = metrics::stream_opened();
        tokio::select! {
            ended = serve(&service, steps, &events) => ended,
            () = events.closed() => Ok(()),
            () = under_way.stopping() => Err(Status::unavailable("the daemon is stopping; open the stream again")),
        }
    });
    let ending = stream::once(served).filter_map(async |ended| ended.unwrap_or_else(|_| Err(status::bug())).err());
    stream::poll_fn(move |context| unread.poll_recv(context)).map(Ok).chain(ending.map(Err)).boxed()
}

async fn serve(service: &Service, mut steps: Steps, events: &Events) -> Result<(), Status> {
    let Some(Some(Step::Open(options))) = next_step(service, &mut steps).await? else {
        return Err(status::invalid(Invalid::new("open", "is missing; it must be the stream's first step")));
    };
    let options = listening(service, options).map_err(|invalid| status::invalid(invalid.within("open")))?;
    let bell = Arc::new(Bell::default());
    let rings = Arc::clone(&bell);
    let _watch = service.engine.watch(&options.scope.owner, move || rings.changed());
    let listener = service.run("recall_stream", Right::Read, |service| service.engine.listen(options)).await?;
    let inbox = Inbox { window: Window::default(), steps: 0, last_text: Instant::now(), is_closed: false };
    let stream = Stream { service, inbox: inbox.into(), listener: Arc::new(listener.into()), bell };
    tokio::select! {
        Err(broken) = stream.read(steps) => Err(broken),
        ended = stream.search(events) => ended,
        refused = stream.guard() => refused,
    }
}

fn listening(service: &Service, options: proto::StreamOptions) -> Result<Listening, Invalid> {
    let defaults = Listening::new(service.scope(options.scope)?);
    let id = |(n, id): (usize, &String)| {
        ItemId::parse(id).ok_or_else(|| Invalid::new(format!("known_ids[{n}]"), "is no id; take it from a hit's `id`"))
    };
    let listening = Listening {
        min_relevance: options.min_relevance,
        token_budget: options.token_budget.map_or(defaults.token_budget, |budget| budget as usize),
        known: options.known_ids.iter().enumerate().map(id).collect::<Result<_, _>>()?,
        filter: read::filter(options.filter)?,
        zone: time_zone(&options.time_zone)?,
        language: Language::read(options.language, "language")?,
        ..defaults
    };
    listening.check().map(|()| listening)
}

/// `None` once the client has closed its side.
async fn next_step(service: &Service, steps: &mut Steps) -> Result<Option<Option<Step>>, Status> {
    let request = timeout(service.daemon.stream_idle, steps.message()).await.map_err(|_| idle(service, "sent"))??;
    service.release_bytes();
    Ok(request.map(|request| request.step))
}

fn idle(service: &Service, verb: &str) -> Status {
    let seconds = service.daemon.stream_idle.as_secs();
    Status::deadline_exceeded(format!("the client has {verb} nothing for {seconds} s; open the stream again"))
}

impl Stream<'_> {
    async fn read(&self, mut steps: Steps) -> Result<(), Status> {
        let (mut largest, mut _buffer) = (SMALL_STEP, None);
        while let Some(step) = next_step(self.service, &mut steps).await? {
            let (field, text, take): (_, _, fn(&mut Window, &str)) = match step {
                Some(Step::Text(text)) => ("text", text, Window::append),
                Some(Step::Draft(draft)) => ("draft", draft, Window::replace),
                Some(Step::Open(_)) => return Err(status::invalid(Invalid::new("open", "must be sent only once"))),
                None => return Err(status::invalid(Invalid::new("step", "is missing; set `text` or `draft`"))),
            };
            limits::QUERY.check(field, text.len()).map_err(status::invalid)?;
            if text.len() > largest {
                _buffer = None;
                (largest, _buffer) = (text.len(), Some(self.service.daemon.load.park(text.len())?));
            }
            let mut inbox = self.inbox.lock();
            take(&mut inbox.window, &text);
            (inbox.steps, inbox.last_text) = (inbox.steps + 1, Instant::now());
            self.bell.rung.notify_one();
        }
        self.inbox.lock().is_closed = true;
        self.bell.rung.notify_one();
        Ok(())
    }

    async fn search(&self, events: &Events) -> Result<(), Status> {
        loop {
            let (windows, steps, is_closed, pause) = {
                let inbox = &mut *self.inbox.lock();
                let pause = inbox.last_text + PAUSE;
                let windows = inbox.window.take(inbox.is_closed || pause <= Instant::now());
                (windows, inbox.steps, inbox.is_closed, inbox.window.has_rest().then_some(pause))
            };
            self.hear(windows).await?;
            while self.listener.lock().has_events() {
                let room = timeout(self.service.daemon.stream_idle, events.reserve()).await;
                let Ok(room) = room.map_err(|_| idle(self.service, "read"))? else { return Ok(()) };
                // The reader may have been slow, and a Forget may have come meanwhile. No bell tells at once of another daemon's.
                self.bell.is_stale.fetch_or(self.service.engine.is_shared(), SeqCst);
                self.hear(Vec::new()).await?;
                if let Some(event) = self.listener.lock().next_event() {
                    room.send(response(event, steps));
                }
            }
            match pause {
                _ if is_closed => return Ok(()),
                Some(pause) => tokio::select! { () = self.bell.rung.notified() => {} () = sleep_until(pause) => {} },
                None => self.bell.rung.notified().await,
            }
        }
    }

    /// Searches `windows`, and catches up with any writes.
    async fn hear(&self, windows: Vec<String>) -> Result<(), Status> {
        if !self.bell.is_stale.swap(false, SeqCst) && windows.is_empty() {
            return Ok(());
        }
        let windows = Arc::new(windows);
        loop {
            let (listener, windows) = (Arc::clone(&self.listener), Arc::clone(&windows));
            let hear = move |service: &Service| service.engine.hear(&mut listener.lock(), &windows);
            match self.service.run("recall_stream", Right::Read, hear).await {
                // One commit wakes all of a user's streams at once. Those that find the lane full are only behind.
                Err(refusal) if refusal.code() == Code::ResourceExhausted => sleep(RETRY_AFTER).await,
                outcome => return outcome,
            }
        }
    }

    async fn guard(&self) -> Result<(), Status> {
        loop {
            sleep(GUARD_EVERY).await;
            self.service.may_go_on(Right::Read)?;
            if self.listener.try_lock().is_some_and(|listener| self.service.engine.has_expired(&listener)) {
                self.bell.changed();
            }
        }
    }
}

fn response(event: Event, steps: u64) -> RecallStreamResponse {
    use recall_stream_response::Event as Wire;
    metrics::streamed(&event);
    let event = match event {
        Event::Push { hit, context } => {
            let (hit, context_tokens) = (Some(write::hit(*hit, false)), tokens(&context) as u32);
            Wire::Push(proto::Push { hit, context, context_tokens, steps })
        }
        Event::Withdrawal(id) => Wire::Withdrawal(proto::Withdrawal { id: id.to_string() }),
    };
    RecallStreamResponse { event: Some(event) }
}
