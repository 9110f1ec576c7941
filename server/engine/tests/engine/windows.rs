//! How a stream's text is cut into the windows that are searched.

use recalld_engine::Window;

const PIECES: [&str; 24] = [
    "peanut",
    " butter",
    " and",
    " ",
    ". ",
    ".",
    ", ",
    "\n",
    "3",
    ".14",
    "1,000",
    "Dr. ",
    "?!",
    "花生",
    "过敏",
    "，",
    "。",
    "😀",
    "e\u{301}",
    "\r\n",
    "—",
    "\"",
    "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
    "\u{0}",
];

fn random_text(random: &mut fastrand::Rng, pieces: usize) -> String {
    (0..random.usize(..pieces)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

/// `text` in tokens of up to about `longest` bytes.
pub fn random_tokens<'a>(random: &mut fastrand::Rng, mut text: &'a str, longest: usize) -> Vec<&'a str> {
    let mut tokens = Vec::new();
    while !text.is_empty() {
        let token;
        (token, text) = text.split_at(text.ceil_char_boundary(random.usize(..=longest)));
        tokens.push(token);
    }
    tokens
}

/// The windows of a stream that takes them after every token, and then closes.
pub fn windows<'a>(tokens: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let (mut window, mut windows) = (Window::default(), Vec::new());
    for token in tokens {
        window.append(token);
        windows.extend(window.take(false));
    }
    windows.into_iter().chain(window.take(true)).collect()
}

fn by_character(text: &str) -> Vec<String> {
    windows(text.split_inclusive(|_| true))
}

#[test]
fn a_window_ends_at_a_phrase_and_starts_with_its_sentence() {
    assert_eq!(
        by_character(
            "Boil 1,000 grams of noodles for 3.5 minutes, then drain them. Whisk the soy sauce and the lime juice"
        ),
        [
            "Boil 1,000 grams of noodles for 3.5 minutes,",
            "Boil 1,000 grams of noodles for 3.5 minutes, then drain them.",
            "Whisk the soy sauce and the lime juice"
        ]
    );
    assert_eq!(
        by_character("水里放姜片和葱段，烧开后下锅。捞出来以后蘸一点生抽就很鲜。"),
        ["水里放姜片和葱段，", "水里放姜片和葱段，烧开后下锅。", "捞出来以后蘸一点生抽就很鲜。"]
    );
}

#[test]
fn any_split_into_tokens_or_drafts_gives_the_same_windows() {
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..300 {
        let text = random_text(&mut random, if round % 50 == 0 { 8000 } else { 150 });
        let (expected, tokens) = (by_character(&text), random_tokens(&mut random, &text, 20));
        assert_eq!(windows(tokens.clone()), expected, "{text:?}");

        let (mut window, mut drafted, mut end) = (Window::default(), Vec::new(), 0);
        for token in tokens {
            end += token.len();
            window.replace(&text[..end]);
            drafted.extend(window.take(false));
        }
        assert_eq!([drafted, window.take(true)].concat(), expected, "{text:?}");
    }
}

#[test]
fn a_stream_that_is_behind_searches_fewer_windows_that_cover_the_same_text() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..300 {
        let words: Vec<_> = (0..random.usize(..300)).map(|n| format!("w{n}w")).collect();
        let text: String =
            words.iter().map(|word| word.clone() + [" ", " ", ", ", ". ", "。"][random.usize(..5)]).collect();
        let behind = windows([text.as_str()]).concat();
        assert!(words.iter().all(|word| behind.contains(word)), "{text:?}");
    }
    let text = "When the water has come to the boil, add all of the noodles at once, and stir them well. ".repeat(5);
    assert_eq!((by_character(&text).len(), windows([text.as_str()]).len()), (15, 5));
}

#[test]
fn any_steps_of_any_size_leave_a_bounded_amount_to_search() {
    let (mut random, mut window) = (fastrand::Rng::with_seed(7), Window::default());
    let mut draft = String::new();
    for _ in 0..2000 {
        let text = random_text(&mut random, 12).repeat([1, 1, 1, 40, 3000][random.usize(..5)]);
        if random.bool() {
            window.append(&text);
        } else {
            draft.truncate(draft.floor_char_boundary(random.usize(..=draft.len())));
            draft += &text;
            window.replace(&draft);
        }
        if random.u8(..4) == 0 {
            let windows = window.take(random.bool());
            assert!(windows.iter().all(|window| window.len() < 300));
            assert!(windows.iter().map(String::len).sum::<usize>() < 32 * 1024);
        }
    }
}

#[test]
fn a_draft_is_searched_from_where_it_changed_and_a_pause_searches_once() {
    let mut window = Window::default();
    window.replace("I am planning a dinner for six people. Is satay");
    assert_eq!(window.take(true).len(), 2);
    assert!(!window.has_rest() && window.take(true).is_empty());
    window.replace("I am planning a dinner for six people. Is a mushroom risotto hard to make?");
    assert_eq!(window.take(false), ["Is a mushroom risotto hard to make?"]);
    window.replace("");
    assert!(window.take(true).is_empty());
}
