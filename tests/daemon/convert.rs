//! `recalld convert`, on tiny files in the benchmarks' formats.

use serde_json::{Value, json};

use crate::{cli::Ran, harness::recalld};

fn convert(benchmark: &str, split: &str, file: &Value) -> Vec<Value> {
    let ran = Ran::of(recalld().args(["convert", benchmark, "-", "--split", split]), &file.to_string());
    ran.out().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn users(cases: &[Value]) -> Vec<&str> {
    cases.iter().map(|case| case["user_id"].as_str().unwrap()).collect()
}

#[test]
fn locomo_keeps_captions_and_times_and_only_sound_evidence() {
    let sample = |id| {
        json!({
            "sample_id": id,
            "conversation": {
                "speaker_a": "Ana",
                "session_10_date_time": "12:06 am on 11 November, 2022",
                "session_10": [{"speaker": "Bo", "dia_id": "D10:1", "text": "Look!", "blip_caption": "a kite"}],
                "session_2_date_time": "1:56 pm on 8 May, 2022",
                "session_2": [{"speaker": "Ana", "dia_id": "D2:1", "text": "I sew."}],
                "session_11_date_time": "9:00 am on 1 December, 2022",
            },
            "qa": [
                {"question": "What do they make?", "answer": 2, "evidence": ["D2:1; D10:1", "D", "D7:7"], "category": 1},
                {"question": "Dangling?", "evidence": ["D:2:1"], "category": 2},
                {"question": "A trick?", "evidence": ["D2:1"], "category": 5},
            ],
        })
    };
    let file = json!([sample("a"), sample("b"), sample("c")]);
    assert_eq!(users(&convert("locomo", "dev", &file)), ["a", "c"]);
    let (may, november) = ("2022-05-08T13:56:00Z", "2022-11-11T00:06:00Z");
    let case = json!({
        "user_id": "b",
        "messages": [
            {"id": "D2:1", "session_id": "session_2", "role": "user", "name": "Ana", "content": "I sew.", "time": may},
            {"id": "D10:1", "session_id": "session_10", "role": "user", "name": "Bo",
             "content": "Look! [photo: a kite]", "time": november},
        ],
        "questions": [
            {"query": "What do they make?", "asked_at": november, "evidence": ["D10:1", "D2:1"], "kind": "multi-hop"},
        ],
    });
    assert_eq!(convert("locomo", "test", &file), [case]);
}

#[test]
fn longmemeval_numbers_sessions_by_time_and_cites_the_marked_turns() {
    let instance = |id| {
        json!({
            "question_id": id,
            "question_type": "multi-session",
            "question": "What do I ride?",
            "question_date": "2023/05/30 (Tue) 23:40",
            "haystack_dates": ["2023/05/21 (Sun) 02:21", "2023/05/19 (Fri) 08:00", "2023/05/20 (Sat) 14:00"],
            "haystack_sessions": [
                [{"role": "user", "content": "I ride a tandem.", "has_answer": true}],
                [],
                [{"role": "assistant", "content": "Hello."}],
            ],
        })
    };
    let file = json!([instance("06db6396"), instance("bbf86515"), instance("other"), instance("other_abs")]);
    assert_eq!(users(&convert("longmemeval", "all", &file)), ["06db6396", "bbf86515", "other"]);
    assert_eq!(users(&convert("longmemeval", "dev", &file)), ["06db6396"]);
    let case = json!({
        "user_id": "bbf86515",
        "messages": [
            {"id": "s0:0", "session_id": "s0", "role": "assistant", "content": "Hello.", "time": "2023-05-20T14:00:00Z"},
            {"id": "s1:0", "session_id": "s1", "role": "user", "content": "I ride a tandem.",
             "time": "2023-05-21T02:21:00Z"},
        ],
        "questions": [
            {"query": "What do I ride?", "asked_at": "2023-05-30T23:40:00Z", "evidence": ["s1:0"], "kind": "multi-session"},
        ],
    });
    assert_eq!(convert("longmemeval", "test", &file), [case]);
}

#[test]
fn a_file_of_the_other_benchmark_is_refused() {
    let error = Ran::of(recalld().args(["convert", "locomo", "-"]), r#"[{"question_id": "a"}]"#).error();
    assert!(error.contains("missing field `sample_id`"), "{error}");
}
