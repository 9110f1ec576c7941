//! Broken, hostile and oversized files.

use std::io::Read;

use fastrand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::import::{split, table};

fn turn(content: &str) -> String {
    json!({"role": "user", "content": content}).to_string()
}

#[test]
fn a_line_that_is_cut_anywhere_costs_only_itself() {
    let middle = r#"{"role": "user", "content": [{"type": "text", "text": "a \"}\\ b"}], "id": 5}"#;
    for cut in 1..middle.len() {
        let lines = [turn("A"), middle[..cut].into(), turn("C")];
        for (text, line) in [(lines.join("\n"), 2), (format!("[\n{}\n]", lines.join(",\n")), 3)] {
            let reading = read(&text);
            assert_eq!(reading.contents(), ["A", "C"], "{text}");
            assert!(matches!(&reading.bad[..], [bad] if bad.starts_with(&format!("f, line {line}"))), "{reading:?}");
        }
    }
}

#[test]
fn a_bad_record_is_named_by_its_position_and_the_rest_is_read() {
    let conversation = r#"{"messages": [{"role": "user", "content": "B"}, {"role": "wizard", "content": "x"}]}"#;
    let records =
        [&turn("A"), "7", r#"{"role": "user"}"#, conversation, r#"{"role": "user", "content": "x", "time": "soon"}"#];
    let reading = read(format!("[{}, {}, {{\"role\"", records.join(", "), turn("C")));
    assert_eq!(reading.contents(), ["A", "B", "C"]);
    let starts =
        ["record 2: is in no", "record 3: content", "record 4: message 2: role", "record 5: time", "is not closed"];
    assert_eq!(reading.bad.len(), starts.len());
    assert!(reading.bad.iter().zip(starts).all(|(bad, start)| bad.contains(start)), "{:?}", reading.bad);

    let reading = read("role,text\r\n\r\nuser,\"A\r\nA\"\r\n\r\nuser,b,b\r\nwizard,c\r\nuser,D\r\nuser,\"e\r\nuser,f");
    assert_eq!(reading.contents(), ["A\nA", "D"]);
    let starts = ["f, line 6: has 3 cells", "f, line 7: role", "f, line 9: opens a quote"];
    assert_eq!(reading.bad.len(), starts.len());
    assert!(reading.bad.iter().zip(starts).all(|(bad, start)| bad.starts_with(start)), "{:?}", reading.bad);
}

#[test]
fn half_of_an_emoji_does_not_cost_its_record() {
    let reading = read(r#"{"role": "user", "content": "\ud83d\ude00 \\ud83d \ud83d"}"#);
    assert_eq!(reading.contents(), ["😀 \\ud83d \u{FFFD}"]);
}

#[test]
fn the_lapses_of_python_and_of_hand_written_json_are_got_over() {
    let record = r#"{"role": "user", "content": "NaN, ]", "scores": [NaN, -Infinity,], }"#;
    let reading = read(format!("```json\n// Exported on Monday\n[\n  {record},\n]\n```"));
    assert_eq!(reading.lines(), ["made-up  user: NaN, ]"]);
    let spread = format!("{:#}", serde_json::from_str::<Value>(CLAUDE).unwrap());
    for text in [&spread, CHAT] {
        assert_eq!(read(format!("```\n{text}\n```")).sent(), read(text).sent());
    }
}

#[test]
fn a_record_past_a_limit_is_refused_and_the_next_is_read() {
    let deep = format!("{}{}", "[".repeat(split::MOST_DEPTH), "]".repeat(split::MOST_DEPTH));
    let many = format!("[{}0]", "0,".repeat(split::MOST_VALUES));
    let [huge, long] = [split::MOST_BYTES, 4_000_001].map(|bytes| format!("\"{}\"", "x".repeat(bytes)));
    for (content, limit) in [(deep, "100 deep"), (many, "1000000 values"), (huge, "64 MiB"), (long, "4000000")] {
        let reading = read(format!("{{\"role\": \"user\", \"content\": {content}}}\n{}", turn("A")));
        assert_eq!(reading.contents(), ["A"]);
        assert!(matches!(&reading.bad[..], [bad] if bad.contains(limit)), "{:?}", reading.bad);
    }
    let endless = b"text\nA\n\"".chain(std::io::repeat(b'x'));
    let reading = read_with(endless, &options());
    assert!(reading.contents() == ["A"] && reading.bad[0].contains(&format!("{} MiB", table::MOST_ROW_BYTES >> 20)));
    assert!(read("{}\n".repeat(5000)).bad.last().unwrap().contains("begins with 1000 bad records"));
}

fn rounds(usual: usize) -> usize {
    std::env::var("RECALLD_TEST_MUTATIONS").map_or(usual, |count| count.parse().unwrap())
}

#[test]
fn no_mutation_of_a_files_bytes_panics() {
    let mut random = Rng::with_seed(4);
    let bits =
        ["\"", "\\", "{", "}", "[", "]", ",", ":", "\n", "\r", "\0", "null", "-", "99999999999", "年", "\u{FEFF}"];
    for round in 0..rounds(2000) {
        let mut bytes = SAMPLES[round % SAMPLES.len()].as_bytes().to_vec();
        for _ in 0..random.usize(1..5) {
            let at = random.usize(..=bytes.len());
            let span = at..bytes.len().min(at + random.choice([0, 1, 1, 9, 400]).unwrap());
            let bit = if random.bool() { random.choice(bits).unwrap().into() } else { vec![random.u8(..)] };
            bytes.splice(span, bit);
        }
        let reading = read(&bytes);
        assert_eq!(reading.survey.entries, reading.entries.len() as u64);
    }
}

#[test]
fn no_value_in_place_of_another_panics_or_gives_a_blank_entry() {
    fn swap(json: &mut Value, random: &mut Rng) {
        let others =
            [json!(null), json!([]), json!({}), json!(""), json!(-1e300), json!("u1"), json!([[1]]), json!("0:00 z")];
        match json {
            _ if random.u8(..25) == 0 => *json = random.choice(others).unwrap(),
            Value::Array(values) => values.iter_mut().for_each(|value| swap(value, random)),
            Value::Object(fields) => fields.values_mut().for_each(|value| swap(value, random)),
            _ => {}
        }
    }
    let mut random = Rng::with_seed(5);
    for sample in SAMPLES.iter().filter(|sample| sample.starts_with(['{', '['])).cycle().take(rounds(600)) {
        let values = serde_json::Deserializer::from_str(sample).into_iter::<Value>().map(Result::unwrap);
        let lines = values.map(|mut value| {
            swap(&mut value, &mut random);
            format!("{value}\n")
        });
        assert!(read(lines.collect::<String>()).contents().iter().all(|content| !content.trim().is_empty()));
    }
}

#[test]
fn no_text_panics_as_a_time_and_any_that_is_read_is_one_that_the_daemon_reads() {
    let mut random = Rng::with_seed(6);
    let bits = [
        "0", "1", "12", "31", "99", "2025", "9999", "0000", ":00", ":59", "-", "+", "/", ".", " ", "T", "z", "pm",
        "年", "May",
    ];
    let mut times = crate::import::times::Times::new(TimeZone::get("America/New_York").unwrap(), None);
    for _ in 0..rounds(20_000) {
        let start = random.choice(["", "", "2025-03-09", "1/2/"]).unwrap().to_owned();
        let text = (0..random.usize(1..8)).fold(start, |text, _| text + random.choice(bits).unwrap());
        if let Ok(Some(time)) = times.read(&text) {
            assert_eq!(crate::wire::read::time(&time.text, "time"), Ok(Some(time.instant)), "{text}");
        }
    }
}
