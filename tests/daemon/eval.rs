//! `recalld eval`, on cases whose scores do not hang on the ranker's weights.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{cli::Ran, harness::recalld};

fn recall_case(content: &str, evidence: &[&str]) -> Value {
    json!({
        "user_id": "ana",
        "messages": [{"id": "m1", "session_id": "s1", "role": "user", "content": content}],
        "questions": [{"query": content, "evidence": evidence, "kind": "direct"}],
    })
}

#[test]
fn each_kind_of_case_is_scored_and_compared_and_the_store_is_removed() {
    let rule = "Remember that the report must be written in French.";
    let chatter = (0..8).map(|n| json!({"role": "assistant", "content": format!("Step {n} is done.")}));
    let turns: Vec<_> = [json!({"role": "user", "content": rule})].into_iter().chain(chatter).collect();
    let cases = [
        // Stored for one user, the second m1 would be refused.
        recall_case("We got a beagle.", &["m1"]),
        recall_case("The boiler was serviced.", &["m1", "m9"]),
        json!({"user_id": "ana", "questions": [{"query": "Anything?", "evidence": []}]}),
        json!({"content": rule, "keep": true}),
        json!({"content": rule, "keep": false}),
        json!({"old": rule, "new": rule, "relation": "duplicate"}),
        json!({"old": rule, "new": rule, "relation": "coexists"}),
        json!({"messages": turns, "constraints": ["written in FRENCH", "never said"]}),
    ];
    let input = format!("\u{FEFF}{}", cases.map(|case| format!("{case}\r\n\r\n")).concat());
    let (files, scratch) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let (saved, baseline) = (files.path().join("saved.json"), files.path().join("baseline.json"));
    let old = json!({"name": "recall", "kinds": {}, "overall": {"count": 2, "figures": {"recall@10": 0.5}}});
    fs::write(&baseline, json!({"model": "", "rerank": false, "files": [{"file": "a", "tables": [old]}]}).to_string())
        .unwrap();

    let mut command = recalld();
    command.args(["eval", "-", "--verbose", "--save"]).arg(&saved).arg("--baseline").arg(&baseline);
    let ran = Ran::of(command.env("TMPDIR", scratch.path()).env("TMP", scratch.path()), &input);
    assert!(ran.err.contains(r#"line 3: the evidence "m9" is not in the case"#), "{ran:?}");
    let shown = ran.out();
    for text in ["+0.250", "not found (m9)", "junk: Remember", "duplicate, not coexists", "lost: never said"] {
        assert!(shown.contains(text), "{text} is not in {shown}");
    }
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);

    let report: Value = serde_json::from_slice(&fs::read(saved).unwrap()).unwrap();
    let tables = report["files"][0]["tables"].as_array().unwrap();
    for (table, figure, value) in [
        ("recall", "recall@10", 0.75),
        ("recall", "mrr", 1.0),
        ("recall", "sessions@5", 1.0),
        ("silence", "silent", 1.0),
        ("keep", "precision", 0.5),
        ("keep", "recall", 1.0),
        ("conflict", "accuracy", 0.5),
        ("task", "in_context", 0.5),
    ] {
        let found = tables.iter().find(|found| found["name"] == table).unwrap();
        assert_eq!(found["overall"]["figures"][figure], value, "{table} {figure}");
    }
}

#[test]
fn a_bad_line_is_named_by_its_number() {
    for (line, problem) in [
        (r#"{"content": "Hi", "keep": tru"#, "not JSON"),
        (r#"{"content": "Hi", "keep": "yes"}"#, "keep: invalid type"),
        (r#"{"old": "a", "relation": "replaces"}"#, "missing field `new`"),
        ("[1]", "a case is an object"),
    ] {
        let input = format!("{}\n\n{line}\n", json!({"content": "Hi", "keep": false}));
        let error = Ran::of(recalld().args(["eval", "-"]), &input).error();
        assert!(error.contains("stdin, line 3") && error.contains(problem), "{error}");
    }
    assert!(Ran::of(recalld().args(["eval", "-"]), "\n").error().contains("has no cases"));
}

#[test]
fn an_xz_file_is_unpacked() {
    let file = tempfile::NamedTempFile::with_suffix(".jsonl.xz").unwrap();
    // Two blank lines and "[]".
    let packed = b"\xfd\x37\x7a\x58\x5a\x00\x00\x01\x69\x22\xde\x36\x02\x00\x21\x01\x16\x00\x00\x00\
        \x74\x2f\xe5\xa3\x01\x00\x03\x0a\x0a\x5b\x5d\x00\x78\x13\xfb\x0f\x00\x01\x18\x04\
        \x6b\xe9\xf0\xa5\x90\x42\x99\x0d\x01\x00\x00\x00\x00\x01\x59\x5a";
    fs::write(&file, packed).unwrap();
    let error = Ran::of(recalld().arg("eval").arg(file.path()), "").error();
    assert!(error.contains("line 3: a case is an object"), "{error}");
}
