use jiff::civil::{Date, date};

use super::*;

/// A Tuesday.
const TODAY: Date = date(2023, 5, 9);

/// The rows of a table: the text, then what is expected of it.
fn rows(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    crate::text::list_entries(table).map(|row| row.split_once(" =>").map(|(text, rest)| (text, rest.trim())).unwrap())
}

fn check(table: &'static str, actual: impl Fn(&str) -> String) {
    let wrong: Vec<_> = rows(table)
        .filter(|(text, expected)| actual(text) != *expected)
        .map(|(text, expected)| format!("{text}: {} instead of {expected}", actual(text)))
        .collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

fn periods(text: &str, lean: Lean) -> String {
    let write = |Period { first, last }| if first == last { first.to_string() } else { format!("{first}..{last}") };
    mentions(text, TODAY, lean).into_iter().map(|mention| write(mention.period)).collect::<Vec<_>>().join(" ")
}

#[test]
fn queries_are_read_leaning_to_the_past() {
    check(include_str!("cases/queries.txt"), |text| periods(text, Lean::Past));
}

#[test]
fn statements_are_anchored_and_habits_are_not() {
    check(include_str!("cases/anchors.txt"), |text| match anchor(text, TODAY) {
        Cow::Borrowed(_) => String::new(),
        Cow::Owned(anchored) => anchored,
    });
}

#[test]
fn anchored_text_reads_the_same_years_later() {
    for (text, anchored) in rows(include_str!("cases/anchors.txt")).filter(|(_, anchored)| !anchored.is_empty()) {
        let read = |text, day| mentions(text, day, Lean::Nearest).iter().map(|found| found.period).collect::<Vec<_>>();
        assert_eq!(read(anchored, date(2031, 1, 1)), read(text, TODAY), "{anchored}");
    }
}

#[test]
fn a_mention_says_where_it_is_and_what_it_rests_on() {
    let text = "On 8 May 2021, in June, and 昨天.";
    let found: Vec<_> =
        mentions(text, TODAY, Lean::Past).into_iter().map(|m| (&text[m.span], m.relative, m.yearless)).collect();
    assert_eq!(found, [("8 May 2021", false, false), ("June", true, true), ("昨天", true, false)]);
}

#[test]
fn the_gap_between_periods_is_zero_only_when_they_overlap() {
    let may = Period { first: date(2023, 5, 1), last: date(2023, 5, 31) };
    assert_eq!(may.days(), 31);
    for (day, gap) in [(date(2023, 5, 31), 0), (date(2023, 6, 1), 1), (date(2023, 4, 21), 10)] {
        assert_eq!((may.gap(&Period::day(day)), Period::day(day).gap(&may)), (gap, gap));
    }
}

#[test]
fn questions_about_time_are_told_from_others() {
    let asking = "When did I move?|and when?|How long ago was it|how many weeks passed|What year was that|我什么时候去的|\
                  哪天开会|住了几年|用了多少个小时|那是几天前？|他学了多久";
    let other =
        "What did I eat when I was in Rome?|How many cats do I have|几天前我买了什么|最近几天吃了什么|坐几号线|多少钱";
    asking.split('|').for_each(|text| assert!(asks_when(text), "{text}"));
    other.split('|').for_each(|text| assert!(!asks_when(text), "{text}"));
}

#[test]
fn vague_times_and_durations_tell_when() {
    let telling =
        "I moved recently|for three years|at 5pm|at 10:30|every Monday|in 2019|on Fridays|最近很忙|三年了|下午三点";
    let other = "Good morning!|My son is three years old|I may go|port 2019|我喜欢猫|有一点累|早上好";
    telling.split('|').for_each(|text| assert!(tells_when(text), "{text}"));
    other.split('|').for_each(|text| assert!(!tells_when(text), "{text}"));
}

#[test]
fn any_jumble_gives_ordered_mentions_and_is_anchored_once() {
    let tables = [include_str!("cases/queries.txt"), include_str!("cases/anchors.txt")];
    let texts: Vec<_> = tables.into_iter().flat_map(rows).map(|(text, _)| text).collect();
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..20_000 {
        let mut text = String::new();
        for _ in 0..random.usize(1..6) {
            let source = texts[random.usize(..texts.len())];
            let pieces: Vec<_> = source.split_inclusive(|c| c == ' ' || is_han(c)).collect();
            let start = random.usize(..pieces.len());
            text.extend(pieces[start..].iter().take(random.usize(1..6)).copied());
            text.push_str([" ", " ", " ", "", "-", "99999999999", " to "][random.usize(..7)]);
        }
        let today = match round % 50 {
            0 => Date::MIN,
            1 => Date::MAX,
            _ => date(random.i16(1990..2040), random.i8(1..=12), random.i8(1..=28)),
        };
        let found = mentions(&text, today, Lean::Past);
        assert!(found.iter().all(|m| m.period.days() > 0 && text.get(m.span.clone()).is_some()), "{text}");
        assert!(found.is_sorted_by(|a, b| a.span == b.span || a.span.end <= b.span.start), "{text}");
        let anchored = anchor(&text, today);
        assert_eq!(anchor(&anchored, today), anchored, "{text}");
    }
}

#[test]
fn long_chains_of_prefixes_and_numbers_are_read_through() {
    for piece in ["early ", "the day after ", "1-", "9", "一", "上", "May to ", "("] {
        let text = piece.repeat(50_000) + ". 8 May 2021";
        assert_eq!(mentions(&text, TODAY, Lean::Past).last().unwrap().period, Period::day(date(2021, 5, 8)));
    }
}
