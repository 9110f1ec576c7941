//! RecallStream and CheckReply. What they find is tested in the engine; here, how a stream lives and ends.

use futures_util::{TryStreamExt, stream};
use recalld::proto::{RecallStreamRequest, RecallStreamResponse, memory_service_client::MemoryServiceClient};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tonic::{Code, Status, Streaming, transport::Channel};

use crate::{
    harness::{Daemon, recalld, serve, wait_for},
    shorthand::{column, new_scope, proto, with},
};

pub const ALLERGY: &str = "I am allergic to peanuts.";
pub const SNACK: &str = "For a snack, try apple slices with peanut butter.";

pub struct Stream {
    steps: Option<mpsc::UnboundedSender<RecallStreamRequest>>,
    events: Streaming<RecallStreamResponse>,
}

impl Stream {
    /// A stream on which nothing has been sent. An empty `key` is none.
    async fn connect(channel: Channel, key: &str) -> Self {
        let (steps, mut unsent) = mpsc::unbounded_channel();
        let mut request = tonic::Request::new(stream::poll_fn(move |context| unsent.poll_recv(context)));
        if !key.is_empty() {
            request.metadata_mut().insert("x-recalld-key", key.parse().unwrap());
        }
        let events = MemoryServiceClient::new(channel).recall_stream(request).await.unwrap().into_inner();
        Self { steps: Some(steps), events }
    }

    pub async fn open(daemon: &Daemon, options: Value) -> Self {
        let stream = Self::connect(daemon.channel().await, "").await;
        stream.send(json!({"open": options}));
        stream
    }

    /// A stream that has ended takes no more, and says why in its events.
    pub fn send(&self, step: Value) {
        drop(self.steps.as_ref().unwrap().send(proto(step)));
    }

    pub async fn next(&mut self) -> Value {
        json!(self.events.message().await.unwrap().expect("the stream ended"))
    }

    /// Closes the client's side, and gives the rest of the events.
    pub async fn close(mut self) -> Result<Vec<Value>, Status> {
        self.steps = None;
        self.events.map_ok(|event| json!(event)).try_collect().await
    }

    /// The status that ends it while the client's side is open.
    async fn failure(mut self) -> Status {
        loop {
            match self.events.message().await {
                Ok(event) => assert!(event.is_some(), "the stream ended well"),
                Err(status) => return status,
            }
        }
    }
}

fn metric(daemon: &Daemon, name: &str) -> Option<u64> {
    let (_, text) = daemon.http("GET", "/metrics", &[], b"").unwrap();
    text.as_str().unwrap().lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
}

fn wait_for_streams(daemon: &Daemon, count: u64) {
    wait_for("the count of streams", || (metric(daemon, "recalld_open_streams") == Some(count)).then_some(()));
}

#[tokio::test]
async fn a_memory_is_pushed_at_its_phrase_and_withdrawn_when_it_is_forgotten() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let id = daemon.remember(&scope, json!({"content": ALLERGY}));
    let mut stream = Stream::open(&daemon, json!({"scope": scope})).await;
    SNACK.split_inclusive(' ').for_each(|token| stream.send(json!({"text": token})));
    let push = &stream.next().await["push"];
    assert_eq!((&push["hit"]["id"], &push["hit"]["content"]), (&id, &json!(ALLERGY)));
    assert!(push["context"].as_str().unwrap().contains(ALLERGY) && push["context_tokens"].as_u64() > Some(0));
    assert!((1..=9).contains(&push["steps"].as_str().unwrap().parse::<u64>().unwrap()));

    daemon.call("forget", json!({"scope": scope, "ids": [id]}));
    assert_eq!(stream.next().await, json!({"withdrawal": {"id": id}}));
    stream.send(json!({"text": " Roasted peanuts are good too."}));
    assert_eq!(stream.close().await.unwrap(), [] as [Value; 0]);
}

#[tokio::test]
async fn an_unfinished_phrase_is_searched_after_a_pause_and_at_the_close() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let id = daemon.remember(&scope, json!({"content": ALLERGY}));
    let mut typed = Stream::open(&daemon, json!({"scope": scope})).await;
    typed.send(json!({"draft": "is there a snack with peas"}));
    typed.send(json!({"draft": "is there a snack with peanuts"}));
    assert_eq!(typed.next().await["push"]["hit"]["id"], id);

    let closed = Stream::open(&daemon, json!({"scope": scope})).await;
    closed.send(json!({"text": "下午可以吃点花生酱当零食"}));
    assert!(closed.close().await.unwrap()[0]["push"]["context"].as_str().unwrap().contains("记忆"));
}

#[tokio::test]
async fn a_memory_stored_while_the_stream_is_open_is_pushed_with_no_more_text() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let mut stream = Stream::open(&daemon, json!({"scope": scope})).await;
    stream.send(json!({"text": SNACK}));
    let id = daemon.remember(&scope, json!({"content": ALLERGY}));
    assert_eq!(stream.next().await["push"]["hit"]["id"], id);
}

#[tokio::test]
async fn megabytes_are_taken_from_a_client_that_does_not_read_and_their_end_is_searched() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let id = daemon.remember(&scope, json!({"content": ALLERGY}));
    let stream = Stream::open(&daemon, json!({"scope": scope})).await;
    for step in [json!({"text": "=".repeat(4_000_000)}), json!({"draft": "😀".repeat(500_000)}), json!({"text": "\n"})]
    {
        stream.send(step);
    }
    stream.send(json!({"text": format!("Now to another matter.\n{SNACK}")}));
    assert_eq!(stream.close().await.unwrap()[0]["push"]["hit"]["id"], id);
}

#[tokio::test]
async fn a_step_that_breaks_a_rule_ends_the_stream_and_is_named() {
    let (daemon, options) = (Daemon::shared(), json!({"scope": new_scope()}));
    let open = |fields| json!({"open": with(&options, fields)});
    for (steps, field) in [
        (vec![json!({"text": "Hello."})], "open:"),
        (vec![json!({"open": {}})], "open.scope.user_id:"),
        (vec![open(json!({"min_relevance": 2}))], "open.min_relevance:"),
        (vec![open(json!({"known_ids": ["m1"]}))], "open.known_ids[0]:"),
        (vec![open(json!({"known_ids": vec!["0123456789"; 10_001]}))], "open.known_ids:"),
        (vec![open(json!({"filter": {"kind": "KIND_MESSAGE"}}))], "open.filter.kind:"),
        (vec![open(json!({})), open(json!({}))], "open:"),
        (vec![open(json!({})), json!({})], "step:"),
        (vec![open(json!({})), json!({"text": "=".repeat(4_000_001)})], "text:"),
    ] {
        let stream = Stream::connect(daemon.channel().await, "").await;
        steps.into_iter().for_each(|step| stream.send(step));
        let status = stream.failure().await;
        assert!(status.code() == Code::InvalidArgument && status.message().starts_with(field), "{field} {status}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn streams_that_are_idle_or_never_read_are_ended_and_leave_nothing() {
    let daemon = Daemon::spawn(|dir| {
        let mut command = serve(dir);
        command.args(["--stream-idle-seconds", "2"]);
        command
    });
    let (daemon, scope) = (daemon.ready(), new_scope());
    let (unopened, quiet) =
        (Stream::connect(daemon.channel().await, "").await, Stream::open(&daemon, json!({"scope": scope})).await);
    for stream in [unopened, quiet] {
        let status = stream.failure().await;
        assert!(status.code() == Code::DeadlineExceeded && status.message().contains("sent nothing"), "{status}");
    }

    // Unknown ids are withdrawn at once, and these are far more than the client's window takes.
    let known: Vec<_> = (0..10_000).map(|n| format!("{n:010}")).collect();
    let narrow = Channel::from_shared(format!("http://{}", daemon.address)).unwrap().initial_stream_window_size(64);
    let deaf = Stream::connect(narrow.connect().await.unwrap(), "").await;
    deaf.send(json!({"open": {"scope": scope, "known_ids": known}}));
    wait_for("a withdrawal", || metric(&daemon, "recalld_stream_events_total{event=\"withdrawal\"}"));
    wait_for("the stream to end", || {
        deaf.send(json!({"text": ""}));
        (metric(&daemon, "recalld_open_streams") == Some(0)).then_some(())
    });
    // The one that is left is the request for the metrics.
    let open_requests = || metric(&daemon, "recalld_queue_depth{queue=\"open_requests\"}");
    wait_for("the requests to be let go", || open_requests().filter(|&open| open == 1));
    assert_eq!(deaf.failure().await.code(), Code::DeadlineExceeded);
}

#[tokio::test(flavor = "multi_thread")]
async fn cancelling_frees_a_stream_and_revoking_its_key_ends_one() {
    let (daemon, scope) = (Daemon::start(), new_scope());
    daemon.remember(&scope, json!({"content": ALLERGY}));
    let mut cancelled = Stream::open(&daemon, json!({"scope": scope})).await;
    cancelled.send(json!({"text": format!("{}\n{SNACK}", "=".repeat(100_000))}));
    cancelled.next().await;
    assert_eq!(metric(&daemon, "recalld_stream_events_total{event=\"push\"}"), Some(1));
    assert!(metric(&daemon, "recalld_queue_depth{queue=\"stream_bytes\"}") > Some(100_000));
    wait_for_streams(&daemon, 1);
    drop(cancelled);
    wait_for_streams(&daemon, 0);
    assert_eq!(metric(&daemon, "recalld_queue_depth{queue=\"stream_bytes\"}"), Some(0));

    let key = |arguments: &[&str]| {
        let output = recalld().arg("key").args(arguments).env("RECALLD_DATA_DIR", daemon.data_dir()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let secret = key(&["create", "--right", "read"]);
    let mut quiet = Stream::connect(daemon.channel().await, secret.trim()).await;
    quiet.send(json!({"open": {"scope": scope, "known_ids": ["0123456789"]}}));
    quiet.next().await;
    key(&["revoke", secret.trim()]);
    assert_eq!(quiet.failure().await.code(), Code::Unauthenticated);
}

#[cfg(unix)]
#[tokio::test]
async fn stopping_the_daemon_ends_a_stream_at_once() {
    let daemon = Daemon::start();
    let stream = Stream::open(&daemon, json!({"scope": new_scope()})).await;
    crate::stopping::terminate(&daemon);
    assert_eq!(stream.failure().await.code(), Code::Unavailable);
    crate::stopping::assert_prompt_exit(&daemon);
}

#[test]
fn a_reply_is_checked_for_ids_and_claims() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let live = |city| json!({"content": format!("I live in {city}."), "slot": {"attribute": "city"}});
    let (old, new) = (daemon.remember(&scope, live("Berlin")), daemon.remember(&scope, live("Lisbon")));
    let (cited, valid) = (old.as_str().unwrap(), new.as_str().unwrap());
    let reply = format!(
        "You told me you live in Lisbon [{valid}]. Berlin is near [{cited}]. You ski [7k2m9xq4ta]. \
         As we agreed, the launch is on Friday. 根据之前的约定，数据库用 MongoDB。You said you live in Berlin."
    );
    let flags = &daemon.call("check_reply", json!({"scope": scope, "reply": reply}))["flags"];
    let faults = ["OUTDATED_ID", "UNKNOWN_ID", "UNSUPPORTED_CLAIM", "UNSUPPORTED_CLAIM", "OUTDATED_CLAIM"];
    assert_eq!(column(flags, "fault"), faults.map(|fault| format!("FAULT_{fault}")));
    assert_eq!(column(flags, "id"), [cited, "7k2m9xq4ta", "", "", ""]);
    assert_eq!((&flags[0]["current"]["id"], &flags[4]["current"]["id"]), (&new, &new));
    assert_eq!(flags[2]["quote"], "As we agreed, the launch is on Friday.");

    let (status, refusal) = daemon.post("check_reply", json!({"scope": scope, "reply": " "}));
    assert_eq!((status, &refusal["field"]), (400, &json!("reply")));
}
