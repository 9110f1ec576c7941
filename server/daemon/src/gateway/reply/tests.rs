use std::io::Write;

use axum::http::{HeaderMap, HeaderValue, header};
use flate2::{Compression, write::GzEncoder};
use recalld_core::message::Role;
use serde_json::{Value, json};

use super::{Progress, Reader};
use crate::gateway::{api::Api, body::Room};

const CALL: &str = r#"[tool call] find({"q":"花生"})"#;

fn stream(events: &[Value]) -> Vec<u8> {
    events.iter().flat_map(|event| format!("data: {event}\n\n").into_bytes()).collect()
}

fn chunk(index: u32, delta: Value, finish: Option<&str>) -> Value {
    json!({"choices": [{"index": index, "delta": delta, "finish_reason": finish}]})
}

/// Each API's answer, whole and as events up to the first that says it is done.
fn answers() -> [(Api, Value, Vec<Value>); 3] {
    let call = |function: Value| json!({"tool_calls": [{"index": 0, "function": function}]});
    let function = json!({"type": "function_call", "name": "find", "arguments": r#"{"q":"花生"}"#});
    let said =
        json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "好的 then"}]});
    let start =
        |index: u32, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index: u32, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    [
        (
            Api::Chat,
            json!({"choices": [{"message": {"role": "assistant", "content": "好的 then", "tool_calls": [{"function": function}]}}]}),
            vec![
                json!({"choices": []}),
                chunk(0, json!({"role": "assistant", "content": "好的", "reasoning_content": "Hm."}), None),
                chunk(1, json!({"content": "Another choice."}), Some("stop")),
                chunk(0, json!({"content": " then"}), None),
                chunk(0, call(json!({"name": "find", "arguments": "{\"q\":"})), None),
                chunk(0, call(json!({"arguments": "\"花生\"}"})), None),
                chunk(0, json!({}), Some("tool_calls")),
            ],
        ),
        (
            Api::Responses,
            json!({"status": "completed", "error": null, "output": [{"type": "reasoning", "summary": []}, said, function]}),
            vec![
                json!({"type": "response.output_text.delta", "delta": "好的"}),
                json!({"type": "response.output_item.done", "output_index": 0, "item": said}),
                json!({"type": "response.output_item.done", "output_index": 1, "item": function}),
                json!({"type": "response.completed", "response": {"status": "completed", "output": []}}),
            ],
        ),
        (
            Api::Messages,
            json!({"role": "assistant", "content": [
                {"type": "text", "text": "好的 then"}, {"type": "tool_use", "name": "find", "input": {"q": "花生"}},
            ]}),
            vec![
                start(0, json!({"type": "thinking", "thinking": ""})),
                delta(0, json!({"type": "thinking_delta", "thinking": "Hm."})),
                start(1, json!({"type": "text", "text": "好的"})),
                json!({"type": "ping"}),
                delta(1, json!({"type": "text_delta", "text": " then"})),
                start(2, json!({"type": "tool_use", "name": "find", "input": {}})),
                delta(2, json!({"type": "input_json_delta", "partial_json": "{\"q\": "})),
                delta(2, json!({"type": "input_json_delta", "partial_json": "\"花生\"}"})),
                json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
            ],
        ),
    ]
}

/// The reply's text, with `bytes` cut at random, and at random compressed.
fn read(api: Api, kind: &'static str, bytes: &[u8], seed: u64) -> Option<String> {
    let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), bytes.to_vec());
    let mut headers = HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static(kind))]);
    if random.bool() {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(&bytes).unwrap();
        bytes = gzip.finish().unwrap();
        headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    let (mut reader, mut rest) = (Reader::new(api, &headers, Room::new().share()), &bytes[..]);
    loop {
        let chunk = rest.split_off(..random.usize(1..40).min(rest.len())).unwrap();
        match reader.push(chunk, rest.is_empty()) {
            Progress::Unfinished => {}
            Progress::Lost => return None,
            Progress::Whole(reply) => {
                assert!(reply.turns.iter().all(|(role, _)| *role == Role::Assistant));
                return Some(reply.turns.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("\n"));
            }
        }
    }
}

#[test]
fn a_reply_reads_the_same_streamed_or_whole_however_it_is_cut() {
    let expected = Some(format!("好的 then\n{CALL}"));
    for (api, whole, events) in answers() {
        for seed in 0..40 {
            assert_eq!(read(api, "application/json", whole.to_string().as_bytes(), seed), expected, "{api:?} {seed}");
            assert_eq!(
                read(api, "text/event-stream; charset=utf-8", &stream(&events), seed),
                expected,
                "{api:?} {seed}"
            );
        }
    }
}

#[test]
fn an_answer_that_breaks_off_or_reports_an_error_is_no_reply() {
    let errors = [json!({"error": {"message": "Busy."}}), json!({"type": "response.failed"}), json!({"type": "error"})];
    for ((api, _, mut events), error) in answers().into_iter().zip(errors) {
        assert_eq!(read(api, "text/event-stream", &stream(&events[..events.len() - 1]), 0), None);
        assert_eq!(read(api, "application/json", error.to_string().as_bytes(), 0), None);
        assert_eq!(read(api, "text/html", b"<p>Sign in</p>", 0), None);
        events.insert(2, error);
        assert_eq!(read(api, "text/event-stream", &stream(&events), 0), None);
    }
}

#[test]
fn a_reply_that_there_is_no_room_for_is_let_go() {
    let room = Room::new();
    let mut others = room.share();
    while others.grow(1 << 20) {}
    assert_eq!(Reader::new(Api::Chat, &HeaderMap::new(), room.share()).push(b"{", false), Progress::Lost);
    drop(others);
    assert_eq!(Reader::new(Api::Chat, &HeaderMap::new(), room.share()).push(b"{", false), Progress::Unfinished);
}
