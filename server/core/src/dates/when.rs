//! Whether a query asks for a time, and whether a text gives one. Ranking favours the second for the first.

use jiff::civil::{Date, date};

use super::{
    Lean,
    lexicon::Tag,
    reader::Reader,
    scan::scan,
    tokens::{Shape, each_sentence},
};

/// Neither question depends on the day.
const ANY_DAY: Date = date(2024, 6, 15);

/// Whether the query wants a time or a duration: "when did", "how many days", "什么时候", "多久".
pub fn asks_when(text: &str) -> bool {
    any_token(text, |reader, i| {
        let (token, before, next) = (reader.at(i), reader.before(i, 1), reader.at(i + 1));
        let counts_time = || reader.at(reader.skip(i + 1, Tag::Classifier)).is(Tag::Unit);
        // 住了几天 asks, but 过去几天 and 几天前我去了 tell.
        let open_count = || {
            let told =
                |end| (reader.at(end).is(Tag::Ago) || reader.at(end).is(Tag::Hence)) && !reader.at(end + 1).is_break();
            let placed = [Tag::Shift, Tag::Ago, Tag::Number].into_iter().any(|tag| before.is(tag));
            !placed && reader.amount(i).is_some_and(|(_, end)| !told(end))
        };
        token.is(Tag::Asks)
            || (token.is(Tag::When) && (next.is(Tag::Auxiliary) || next.is_break()))
            || (token.is(Tag::HowMany) && counts_time())
            || (matches!(reader.spelling(i), "几" | "幾") && open_count())
    })
}

/// Whether the text holds any time expression, vague ones and durations too: "recently", "for three years", "最近".
pub fn tells_when(text: &str) -> bool {
    let loosely = any_token(text, |reader, i| {
        let (token, before, next) = (reader.at(i), reader.before(i, 1), reader.at(i + 1));
        let minutes = next.is_mark(':') && reader.glued(i + 2) && reader.at(i + 2).shape == Shape::Digits(2);
        let greeting =
            reader.spelling(i.wrapping_sub(1)).eq_ignore_ascii_case("good") || reader.spelling(i + 1) == "好";
        // "Have a nice day" has no amount, and "three years old" is an age.
        token.is(Tag::Vague)
            || (token.is(Tag::Daypart) && !greeting)
            || (token.is(Tag::Number) && (next.is(Tag::Clock) || minutes))
            || (token.is(Tag::Weekday) && !token.is(Tag::Ambiguous))
            || (before.is(Tag::Habit) && (token.is(Tag::Unit) || token.is(Tag::Weekend)))
            || reader.amount(i).is_some_and(|(_, end)| !reader.at(end).is(Tag::Old))
    });
    loosely || !scan(text, ANY_DAY, Lean::Nearest).is_empty()
}

fn any_token(text: &str, test: impl Fn(&Reader, usize) -> bool) -> bool {
    let mut found = false;
    each_sentence(text, |tokens| {
        let reader = Reader::new(text, tokens, ANY_DAY);
        found = found || (0..tokens.len()).any(|i| test(&reader, i));
    });
    found
}
