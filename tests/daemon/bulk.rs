//! BulkIngest.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use recalld::proto::{BulkIngestRequest, BulkIngestResponse};
use serde_json::{Value, json};
use tonic::transport::Channel;

use crate::{
    harness::Daemon,
    shorthand::{column, new_scope, proto},
};

pub fn request(scope: &Value, id: usize, role: &str, content: &str) -> BulkIngestRequest {
    proto(json!({"ingest": {"scope": scope, "messages": [{"id": id.to_string(), "role": role, "content": content}]}}))
}

fn ids(range: impl Iterator<Item = usize>) -> Vec<String> {
    range.map(|id| id.to_string()).collect()
}

#[tokio::test]
async fn requests_are_stored_and_answered_in_order_around_those_refused() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    // The long ones take longer to embed than those after them.
    let content = |n| format!("Step {n} is done. ").repeat(if n % 4 == 0 { 60 } else { 1 });
    let mut requests: Vec<_> = (0..12).map(|n| request(&scope, n, "tool", &content(n))).collect();
    requests[5] = request(&scope, 5, "narrator", "Hello.");
    requests[7] = request(&scope, 6, "tool", "Other words under the id of the request before.");
    requests[9] = BulkIngestRequest::default();
    let responses = daemon.client().await.bulk_ingest(stream::iter(requests)).await.unwrap().into_inner();
    let responses = json!(responses.try_collect::<Vec<BulkIngestResponse>>().await.unwrap());

    assert_eq!(responses.as_array().unwrap().len(), 12);
    for (n, code, field) in [(5, 3, "messages[0].role"), (7, 6, "messages[0].id"), (9, 3, "scope.user_id")] {
        assert_eq!(responses[n]["refused"]["code"], code);
        assert!(responses[n]["refused"]["message"].as_str().unwrap().starts_with(field));
        assert_eq!(responses[n]["refused"]["field"], field);
    }
    assert_eq!(responses[7]["refused"]["reason"], "ERROR_REASON_MESSAGE_ID_TAKEN");
    let kept = || (0..12).filter(|n| ![5, 7, 9].contains(n));
    kept().for_each(|n| assert_eq!(responses[n]["ingested"]["changes"][0]["message_id"], n.to_string()));
    assert_eq!(column(&daemon.messages(&scope), "message_id"), ids(kept()));
}

#[tokio::test]
async fn a_client_that_leaves_has_stored_a_prefix_and_can_send_it_all_again() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let requests: Vec<_> = (0..30).map(|n| request(&scope, n, "tool", &format!("Step {n} is done."))).collect();
    let unfinished = stream::iter(requests.clone()).chain(stream::pending());
    let responses = daemon.client().await.bulk_ingest(unfinished).await.unwrap().into_inner();
    assert_eq!(responses.take(3).try_collect::<Vec<_>>().await.unwrap().len(), 3);
    let stored = column(&daemon.messages(&scope), "message_id");
    assert_eq!(stored, ids(0..stored.len().max(3)));

    let responses = daemon.client().await.bulk_ingest(stream::iter(requests)).await.unwrap().into_inner();
    assert_eq!(responses.try_collect::<Vec<_>>().await.unwrap().len(), 30);
    assert_eq!(column(&daemon.messages(&scope), "message_id"), ids(0..30));
}

#[tokio::test]
async fn a_client_may_send_everything_before_it_reads() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    // Empty messages cost no embedding, and their ids come back: megabytes each way, which no buffer holds.
    let messages = vec![json!({"id": "x".repeat(500), "role": "user"}); 200];
    let requests = vec![proto::<BulkIngestRequest>(json!({"ingest": {"scope": scope, "messages": messages}})); 100];
    let (sending, all_sent) = tokio::sync::oneshot::channel::<()>();
    let end = stream::once(async move { drop(sending) }).filter_map(async |()| None);
    // The window that gRPC's own libraries start with.
    let endpoint =
        Channel::from_shared(format!("http://{}", daemon.address)).unwrap().initial_stream_window_size(65_535);
    let mut client = recalld::proto::memory_service_client::MemoryServiceClient::new(endpoint.connect().await.unwrap());
    let responses = client.bulk_ingest(stream::iter(requests).chain(end)).await.unwrap().into_inner();
    let sent = tokio::time::timeout(Duration::from_secs(60), all_sent).await;
    assert!(sent.is_ok(), "the daemon stopped reading until its responses were read");
    assert_eq!(responses.try_collect::<Vec<_>>().await.unwrap().len(), 100);
}

#[tokio::test]
async fn a_client_that_leaves_too_much_unread_can_finish_sending_and_is_then_told() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    // Each skipped message is a change, so each response is over a mebibyte in the daemon's memory.
    let messages = vec![json!({"role": "user"}); 10_000];
    let request = proto::<BulkIngestRequest>(json!({"ingest": {"scope": scope, "messages": messages}}));
    let (sending, all_sent) = tokio::sync::oneshot::channel::<()>();
    let end = stream::once(async move { drop(sending) }).filter_map(async |()| None);
    let requests = stream::repeat(request).take(150).chain(end);
    let mut responses = daemon.client().await.bulk_ingest(requests).await.unwrap().into_inner();
    drop(all_sent.await);
    let mut answered = 0;
    let failure = loop {
        match responses.message().await {
            Ok(response) => answered += usize::from(response.expect("the stream ended well").outcome.is_some()),
            Err(failure) => break failure,
        }
    };
    assert!((20..150).contains(&answered), "{answered}");
    assert_eq!(failure.code(), tonic::Code::ResourceExhausted);
    assert!(failure.message().contains("64 MiB"), "{failure}");
}
