//! A user with too much to read whole. One is built for all of these tests, with a stand-in for the model.

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock},
};

use recalld_core::{
    head::add_scaled,
    item::{Filter, Kind},
    memory::{Action, Status},
    model::{Embedder, ModelError, ModelIdentity, Models, Side},
    vector::normalised,
};
use recalld_engine::{Event, Listening, NewMemory, NewMessage, Recall, Recalled};
use tempfile::TempDir;

use crate::{user::*, world::*};

const SESSIONS: usize = 300;
const THEMES: usize = 40;
const MEMORIES: usize = 4200;

/// Gives each word a random direction, and a text the sum of its words'.
struct BagOfWords;

impl Embedder for BagOfWords {
    fn identity(&self) -> &ModelIdentity {
        MODELS.embedder.identity()
    }

    fn embed(&self, _: Side, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        static NOISE: LazyLock<Vec<f32>> = LazyLock::new(|| {
            let mut random = fastrand::Rng::with_seed(1);
            (0..1 << 17).map(|_| random.f32() - 0.5).collect()
        });
        let embed = |text: &&str| {
            let mut sum = vec![0.0; self.identity().dimensions];
            for word in text.split([' ', '.']).filter(|word| !word.is_empty()) {
                let at = u16::from_le_bytes(blake3::hash(word.as_bytes()).as_bytes().as_chunks().0[0]);
                add_scaled(&mut sum, &NOISE[at.into()..], 1.0);
            }
            normalised(sum)
        };
        Ok(texts.iter().map(embed).collect())
    }
}

/// Three words of a theme, one of ten that are common, and one that is rare.
fn sentence(theme: usize, random: &mut fastrand::Rng) -> String {
    let [a, b, c] = [(); 3].map(|()| theme * 100 + random.usize(..12));
    format!("Th{a} th{b} th{c} co{} ra{}.", random.usize(..10), random.usize(..9000))
}

fn fact(n: usize) -> String {
    format!("Fa{n} {}", sentence(n % THEMES, &mut fastrand::Rng::with_seed(n as u64)))
}

static WORLD: LazyLock<World> = LazyLock::new(|| {
    let models = Models { embedder: Arc::new(BagOfWords), comparer: None, ..MODELS.clone() };
    let world = World::open(TempDir::new().unwrap(), models, usize::MAX);
    let (ana, mut random) = (world.user("ana"), fastrand::Rng::with_seed(2));
    for session in 0..SESSIONS {
        let turn = |n: usize| {
            let text = [(); 3].map(|()| sentence(session % THEMES, &mut random)).join(" ");
            let metadata = labels(&[("shelf", if session == 7 { "top" } else { "low" })]);
            on_day(-(session as i64), NewMessage { metadata, ..with_id(&n.to_string(), said(&text)) })
        };
        let project = if session % 50 == 1 { "atlas" } else { "" };
        ana.project(project).session(&session.to_string()).send(Vec::from_iter((0..18).map(turn)));
    }
    let slot = |n| NewMemory { time: Some(day(-1).into()), ..slotted(&format!("slot {n}"), &fact(n)) };
    ana.give_all(Vec::from_iter((0..MEMORIES).map(slot)));
    world
});

fn queries() -> impl Iterator<Item = String> {
    let mut random = fastrand::Rng::with_seed(3);
    (0..THEMES).map(move |theme| sentence(theme, &mut random) + ["", " in March 2026"][usize::from(theme % 4 == 0)])
}

/// The share of an exhaustive search's top ten that Recall finds.
fn agreement(user: &User, filter: &Filter) -> f32 {
    let ids = |recalled: Recalled| BTreeSet::from_iter(recalled.hits.iter().map(|hit| hit.item.id()));
    let shares = queries().map(|query| {
        let request = Recall { limit: 10, explain: true, filter: filter.clone(), ..user.query(&query) };
        let exact = ids(user.engine.search_exhaustively(&request).unwrap());
        ids(user.engine.recall(&request).unwrap()).intersection(&exact).count() as f32 / exact.len() as f32
    });
    shares.sum::<f32>() / THEMES as f32
}

#[test]
fn recall_reads_a_small_part_and_finds_nearly_what_reading_all_would() {
    let ana = WORLD.user("ana");
    for filter in [None, Some(Kind::Memory), Some(Kind::Message)].map(|kind| Filter { kind, ..Filter::default() }) {
        let share = agreement(&ana, &filter);
        assert!(share > 0.95, "{share} with {filter:?}");
    }
    for query in queries() {
        let read = ana.engine.candidates(&ana.query(&query)).unwrap().read;
        assert!((96..(SESSIONS * 18 + MEMORIES) / 10).contains(&read), "{read}");
    }
}

#[test]
fn a_query_of_very_common_words_finds_nearly_the_same_too() {
    let ana = WORLD.user("ana");
    let mut found = 0;
    for query in queries().take(10) {
        let themes = String::from_iter((0..50).map(|n| format!(" th{}", n / 5 * 100 + n % 5)));
        let query = format!("{query} co0 co1 co2 co3 co4 co5 co6 co7 co8 co9{themes}");
        let request = Recall { limit: 10, explain: true, ..ana.query(&query) };
        let (exact, given) = (ana.engine.search_exhaustively(&request).unwrap(), ana.engine.recall(&request).unwrap());
        found += exact.hits.iter().filter(|hit| given.hits.iter().any(|it| it.item.id() == hit.item.id())).count();
    }
    assert!(found >= 80, "{found} of 100");
}

#[test]
fn a_narrow_filter_loses_nothing_and_no_search_reaches_into_another_project() {
    let ana = WORLD.user("ana");
    assert_eq!(agreement(&ana, &Filter { metadata: labels(&[("shelf", "top")]), ..Filter::default() }), 1.0);
    let query = sentence(1, &mut fastrand::Rng::with_seed(4));
    let in_atlas = |user: &User| user.ask(&query).iter().filter(|hit| hit.item.place().project.is_some()).count();
    assert_eq!((in_atlas(&ana), in_atlas(&ana.project("other"))), (0, 0));
    assert!(in_atlas(&ana.project("atlas")) > 0);
}

#[test]
fn what_is_new_is_found_at_once_and_what_is_forgotten_or_archived_never() {
    let ana = WORLD.user("ana").project("changing").session("s");
    let finds = |words: &str| ana.ask(words).iter().any(|hit| hit.content == words);
    let (turn, memory) = ("Ne1 ne2 ne3.", "Ne4 ne5 ne6.");
    ana.send([with_id("new", said(turn))]);
    let id = ana.give(given(memory));
    assert!(finds(turn) && finds(memory));
    ana.forget_message("new");
    ana.set_status(id, Status::Archived);
    assert!(!finds(turn) && !finds(memory));
}

#[test]
fn among_thousands_of_memories_a_repeat_is_known_and_a_stream_pushes_the_one_that_is_meant() {
    let ana = WORLD.user("ana");
    for n in (0..MEMORIES).step_by(211) {
        let request = recalld_engine::Ingest { dry_run: true, ..ana.request([], [given(&fact(n))]) };
        assert_eq!(ana.engine.ingest(request).unwrap().changes[0].action, Action::Reinforced, "{n}");

        let mut listener = ana.engine.listen(Listening::new(ana.scope.clone())).unwrap();
        ana.engine.hear(&mut listener, &[fact(n)]).unwrap();
        assert!(matches!(listener.next_event(), Some(Event::Push { hit, .. }) if hit.content == fact(n)), "{n}");
    }
}

#[test]
fn a_cold_load_gives_the_same_hits() {
    let (ana, cold) = (WORLD.user("ana"), WORLD.cold_engine());
    for query in queries().take(5) {
        let request = Recall { limit: 1, explain: true, ..ana.query(&query) };
        let first = |recalled: Recalled| recalled.hits[0].item.id();
        assert_eq!(first(cold.recall(&request).unwrap()), first(ana.engine.recall(&request).unwrap()));
    }
}
