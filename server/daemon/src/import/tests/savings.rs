//! A file gives the same entries however it was saved.

use fastrand::Rng;
use jiff::{civil::DateTime, tz::offset};
use serde_json::Value;

use super::*;
use crate::import::{DateOrder, times::Times};

/// Hands over a few bytes at a time, so that every state meets the end of a buffer.
struct Trickle<'a>(&'a [u8], Rng);

impl std::io::Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = self.1.usize(1..9).min(buffer.len());
        self.0.read(&mut buffer[..length])
    }
}

fn encoded(text: &str, random: &mut Rng) -> Vec<u8> {
    let text =
        text.replace('\n', random.choice(["\n", "\r\n"]).unwrap()) + random.choice(["", "\n", "\r\n \r\n"]).unwrap();
    let marked = format!("\u{FEFF}{text}");
    match random.u8(..4) {
        0 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        1 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        2 => marked.into(),
        _ => text.into(),
    }
}

#[test]
fn json_reads_the_same_in_any_layout_and_encoding() {
    let mut random = Rng::with_seed(1);
    for sample in SAMPLES.iter().filter(|sample| sample.starts_with(['{', '['])) {
        let values = serde_json::Deserializer::from_str(sample).into_iter::<Value>().map(Result::unwrap);
        let records: Vec<_> = values.flat_map(|it| it.as_array().cloned().unwrap_or_else(|| vec![it])).collect();
        for _ in 0..30 {
            let layout = random.u8(..3);
            let write = |record: &Value| match layout {
                0 => record.to_string(),
                1 => format!("{record:#}"),
                _ => format!("{record:#}").lines().map(str::trim).collect::<Vec<_>>().join("\n"),
            };
            let texts: Vec<_> = records.iter().map(write).collect();
            let text = match random.u8(..4) {
                0 => texts.join("\n\n"),
                1 => texts.concat(),
                2 => format!("[{}]", texts.join(",")),
                _ => format!("{{\"page\": [1], \"data\": [\n{},\n], \"next\": \"]\"}}", texts.join(",\n")),
            };
            assert_eq!(read(encoded(&text, &mut random)).sent(), read(sample).sent(), "{text}");
        }
    }
}

#[test]
fn a_record_is_whole_wherever_a_buffer_ends() {
    let padded = format!("{}{CHATGPT}{MEM0}{MESSAGES}", " ".repeat(64 << 10));
    assert_eq!(read_with(Trickle(padded.as_bytes(), Rng::with_seed(2)), &options()).sent(), read(padded.trim()).sent());
    let padded = format!("{CHAT}{}{TICKETS}", "\n".repeat(64 << 10)).replace('\n', "\r\n");
    assert_eq!(read_with(Trickle(padded.as_bytes(), Rng::with_seed(2)), &options()).bad, read(&padded).bad);
}

const SPELLINGS: [&str; 10] = [
    "%Y-%m-%dT%H:%M:%S",
    "%Y/%-m/%-d %-H:%M",
    "%d/%m/%Y %H:%M:%S",
    "%-m/%-d/%y %-I:%M %p",
    "%d.%m.%Y %H:%M",
    "%d-%b-%y %H:%M",
    "%B %-d, %Y at %I:%M:%S%P",
    "%a, %d %b %Y %H:%M:%S",
    "%Y年%-m月%-d日 %H:%M",
    "%Y%m%d%H%M%S",
];

#[test]
fn a_table_reads_the_same_from_any_spreadsheet() {
    let mut random = Rng::with_seed(3);
    for sample in [TICKETS, CHAT].into_iter().cycle().take(200) {
        let (delimiter, spelling) = (random.choice(*b",;\t|").unwrap(), random.choice(SPELLINGS).unwrap());
        let quoting = random.choice([csv::QuoteStyle::Always, csv::QuoteStyle::Necessary]).unwrap();
        let mut writer =
            csv::WriterBuilder::new().delimiter(delimiter).quote_style(quoting).flexible(true).from_writer(vec![]);
        if random.bool() {
            writer.write_record([random.choice(["sep=;", "Summary", "Export of March, all queues"]).unwrap()]).unwrap();
        }
        let (reverse, trailing) = (random.bool(), random.usize(..2));
        for (n, row) in
            csv::ReaderBuilder::new().has_headers(false).from_reader(sample.as_bytes()).records().enumerate()
        {
            let respell = |cell: &str| match (n, cell.parse::<DateTime>()) {
                (0, _) => format!(" {} ", cell.to_uppercase().replace('_', " ")),
                (_, Ok(time)) => time.strftime(spelling).to_string(),
                _ => cell.to_owned(),
            };
            let mut cells: Vec<_> = row.unwrap().iter().map(respell).collect();
            if reverse {
                cells.reverse();
            }
            cells.extend(vec![String::new(); trailing]);
            writer.write_record(&cells).unwrap();
            (0..random.usize(..2)).for_each(|_| writer.write_record(vec![""; cells.len()]).unwrap());
        }
        let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        assert_eq!(read(encoded(&text, &mut random)).sent(), read(sample).sent(), "{text}");
    }
}

#[test]
fn a_legacy_encoding_is_named_in_the_message_and_read_when_it_is_given() {
    let (bytes, ..) = encoding_rs::GBK.encode(TICKETS);
    assert!(matches!(&read(&bytes).bad[..], [bad] if bad.starts_with("f, line 4: ") && bad.contains("--encoding")));
    let given = read_with(&bytes[..], &Options { encoding: Some(encoding_rs::GBK), ..options() });
    assert_eq!(given.sent(), read(TICKETS).sent());
}

#[test]
fn times_are_read_in_their_usual_spellings() {
    let mut times = Times::new(offset(8).to_time_zone(), None);
    for (text, expected) in [
        ("2025-03-04", "2025-03-04T00:00:00+08:00"),
        ("20250304", "2025-03-04T00:00:00+08:00"),
        ("2025-03-04 09:30:00 UTC", "2025-03-04T09:30:00Z"),
        ("2025-03-04 09:30:00.5 +0530", "2025-03-04T09:30:00.5+05:30"),
        ("Tue Mar 04 09:30:00 -0330 2025", "2025-03-04T09:30:00-03:30"),
        ("March 4th, 2025 12:05 a.m. GMT+1", "2025-03-04T00:05:00+01:00"),
        ("2025年3月4日 下午2:30", "2025-03-04T14:30:00+08:00"),
        ("２０２５/３/４ ９：３０", "2025-03-04T09:30:00+08:00"),
        ("45720.3958333333", "2025-03-04T09:30:00+08:00"),
        ("1741080600", "2025-03-04T09:30:00Z"),
        ("1741080600250", "2025-03-04T09:30:00.25Z"),
        ("04.03.2025", "2025-03-04T00:00:00+08:00"),
    ] {
        assert_eq!(times.read(text).unwrap().unwrap().text, expected, "{text}");
    }
    for text in ["noon", "09:30", "2025-02-30", "13/13/2025", "2025-03-04 09:30 CST", "1.74E+09", "7", "March 2025"] {
        assert!(times.read(text).is_err(), "{text}");
    }
    assert_eq!(times.ambiguous, None);
}

#[test]
fn a_date_that_reads_both_ways_is_settled_by_the_file_or_named() {
    let table = |last: &str| format!("date,text\n01/01/2025,A\n03/04/2025,B\n{last},C");
    assert!(read(table("25/04/2025")).lines()[1].contains("2025-04-03T"));
    assert!(read(table("04/25/2025")).lines()[1].contains("2025-03-04T"));
    for last in ["05/04/2025", "25/04/2025,C\n04/25/2025"] {
        let Survey { date_order, ambiguous_date, .. } = read(table(last)).survey;
        let (at, date) = ambiguous_date.unwrap();
        assert_eq!((date_order, &*at.to_string(), &*date), (None, "f, line 3", "03/04/2025"));
    }
    let given = read_with(table("25/04/2025").as_bytes(), &Options { date_order: Some(DateOrder::Mdy), ..options() });
    assert_eq!((given.contents(), given.bad.len()), (vec!["A", "B"], 1));
}
