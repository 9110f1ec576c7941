//! Fuzzes the parsers of dates, sentences and credentials with seeded mutations of their own examples and words.
//!
//! For a longer run: `RECALLD_TEST_MUTATIONS=1000000 cargo test --release --workspace --test mutations`.
//! `RECALLD_TEST_SEED` gives other texts.

use std::{env, panic, sync::LazyLock};

use fastrand::Rng;
use jiff::civil::{Date, date};
use recalld_core::{
    credentials::mask,
    dates::{Lean, anchor, asks_when, mentions, tells_when},
    text::{Grain, excerpt, find_word, fold, is_question, list_entries, passages, sentences, terms},
};

const SOURCES: [&str; 7] = [
    include_str!("../src/dates/cases/queries.txt"),
    include_str!("../src/dates/cases/anchors.txt"),
    include_str!("../data/time-words.en.txt"),
    include_str!("../data/time-words.zh.txt"),
    include_str!("../data/abbreviations.en.txt"),
    include_str!("../data/credential-words.en.txt"),
    include_str!("../data/credential-words.zh.txt"),
];
const SAMPLES: &str = "My password is hunter2!x|api_key = \"Zx81kQp0Lm44vTe9\"|密码是Qw3rty!9|postgres://ana:s3cr3t-pw@db/x|\
    4111 1111 1111 1111|-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq|Authorization: Bearer a1B2c3D4e5F6g7H8i9J0|\
    [masked: password]|John F. Kennedy said \"go.\" 1. Open a.toml... Why?!|我住在杭州。你呢？「好的！」";
/// Characters whose case, width or normal form has another length, and numbers at the edges of their types.
const ODDITIES: &str = "İ|ß|ẞ|ﬁ|K|ǅ|Ａ|１|٣|²|½|〇|万|😀|𠀀|\u{301}|\u{200B}|\u{FEFF}|\u{202E}|\u{A0}|\u{3000}|\u{85}|\u{2028}|\0|\r|\n|\t| |\
    .|:|：|=|-|–|/|'|’|\"|`|(|)|（|）|[|]|\\|0|00|13|29|31|32|128|256|9999|10000|32768|2147483647|4294967296|\
    9223372036854775807|99999999999999999999999";

static SEEDS: LazyLock<Vec<Vec<&str>>> = LazyLock::new(|| {
    let pieces = |file| list_entries(file).flat_map(|line| line.split(" => ")).flat_map(|part| part.split(", "));
    let files = SOURCES.map(|file| Vec::from_iter(pieces(file)));
    files.into_iter().chain([SAMPLES, ODDITIES, ODDITIES].map(|list| list.split('|').collect())).collect()
});

fn piece(random: &mut Rng) -> &'static str {
    let source = &SEEDS[random.usize(..SEEDS.len())];
    source[random.usize(..source.len())]
}

fn place(random: &mut Rng, text: &str) -> usize {
    text.floor_char_boundary(random.usize(..=text.len()))
}

fn mutant(random: &mut Rng) -> String {
    let mut text = piece(random).to_owned();
    for _ in 0..random.usize(1..10) {
        let start = place(random, &text);
        let span = start..text.ceil_char_boundary(start + random.usize(..8));
        let changed = match random.u8(..9) {
            0 => String::new(),
            1 => text[span.clone()].repeat(random.usize(2..60)),
            2 => text[span.clone()].to_uppercase(),
            3 => random.char(..).into(),
            4 => piece(random).into(),
            5 => piece(random).to_owned() + &text[span.clone()],
            _ => {
                text.extend([[" ", ""][random.usize(..2)], piece(random)]);
                continue;
            }
        };
        text.replace_range(span, &changed);
    }
    text
}

fn fuzz(check: fn(&str, &mut Rng)) {
    let number = |name, usual| env::var(name).map_or(usual, |number| number.parse().unwrap());
    let mut random = Rng::with_seed(number("RECALLD_TEST_SEED", 1));
    for _ in 0..number("RECALLD_TEST_MUTATIONS", 10_000) {
        let (text, mut choices) = (mutant(&mut random), random.fork());
        let checked = panic::catch_unwind(panic::AssertUnwindSafe(|| check(&text, &mut choices)));
        assert!(checked.is_ok(), "on {text:?}");
    }
}

#[test]
fn dates_are_in_order_within_the_text_and_are_anchored_once() {
    fuzz(|text, random| {
        let usual = date(random.i16(1..9999), random.i8(1..=12), random.i8(1..=28));
        let today = [Date::MIN, Date::MAX, date(2024, 2, 29), date(2023, 12, 31), usual][random.usize(..5)];
        for lean in [Lean::Past, Lean::Nearest] {
            let found = mentions(text, today, lean);
            assert!(found.iter().all(|it| it.period.days() > 0 && text.get(it.span.clone()).is_some()));
            assert!(found.is_sorted_by(|a, b| a.span == b.span || a.span.end <= b.span.start));
        }
        let (anchored, _, _) = (anchor(text, today), asks_when(text), tells_when(text));
        let mut rest = anchored.chars();
        assert!(text.chars().all(|c| rest.any(|kept| kept == c)), "anchoring only adds");
        assert_eq!(anchor(&anchored, today), anchored, "on {today}");
    });
}

#[test]
fn sentences_and_passages_cover_the_text_once_and_excerpts_stay_within_it() {
    fuzz(|text, random| {
        let visible = |text: &str| text.split_whitespace().collect::<String>();
        for spans in [sentences(text), passages(text, Grain::Sentence), passages(text, Grain::Chunk)] {
            let parts = Vec::from_iter(spans.into_iter().map(|span| &text[span]));
            assert!(parts.iter().all(|part| !part.is_empty() && part.trim() == *part));
            assert_eq!(visible(&parts.concat()), visible(text));
        }
        let (start, bytes) = (place(random, text), random.usize(..80));
        let focus = start..start + place(random, &text[start..]);
        let shown = excerpt(text, focus.clone(), bytes);
        assert!(shown.len() <= bytes + 2 * '…'.len_utf8() && text.contains(shown.trim_matches('…')));
        let found = find_word(text, &text[focus.clone()]);
        assert!(found.is_none_or(|span| text[span].eq_ignore_ascii_case(&text[focus])));
        assert!(terms(text).len() <= 2 * fold(text).chars().count());
        assert!(!is_question(text) || text.contains(['?', '？', '吗']));
    });
}

#[test]
fn a_token_is_masked_amid_anything_and_masking_again_changes_nothing() {
    fuzz(|text, random| {
        let masked = mask(text);
        assert_eq!(mask(&masked), masked);
        let (secret, at) = (String::from_iter((0..36).map(|_| random.alphanumeric())), place(random, text));
        assert!(!mask(&format!("{} ghp_{secret} {}", &text[..at], &text[at..])).contains(&secret[20..]));
    });
}
