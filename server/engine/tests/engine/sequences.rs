//! Random sequences of every write, with the invariants checked after each.

use std::collections::BTreeSet;

use fastrand::Rng;
use recalld_core::{
    id::ItemId,
    item::Item,
    memory::{Action, Category, Memory, Section, Status},
    text::sentences,
};
use recalld_engine::{Change, Level, NewMemory, NewMessage, Target};

use crate::{user::*, world::*};

const FRAMES: [&str; 7] = [
    "I live in #.",
    "I have a dog named #.",
    "Remember that my boat is called #.",
    "我住在#。",
    "I love #. What time is it?",
    "For now, let's use # for this task.",
    "Please forget that I live in #.",
];
const NAMES: [&str; 5] = ["Graz", "Lisbon", "Biscuit", "杭州", "成都"];
const PROJECTS: [&str; 2] = ["", "atlas"];
const SESSIONS: [&str; 3] = ["", "s1", "s2"];

fn pick<T: Copy>(random: &mut Rng, all: &[T]) -> T {
    all[random.usize(..all.len())]
}

fn sentence(random: &mut Rng) -> String {
    pick(random, &FRAMES).replace('#', pick(random, &NAMES))
}

/// Every item, whatever its place and status.
pub fn everything(user: &User) -> Vec<Item> {
    let places = SESSIONS.into_iter().flat_map(|id| PROJECTS.map(|name| user.project(name).session(id)));
    let memories = places.flat_map(|place| place.memories(&ANY_STATUS)).map(|memory| Item::Memory(memory.into()));
    let mut items: Vec<_> = memories.chain(user.messages().iter().map(|message| Item::clone(message))).collect();
    items.sort_by_key(Item::id);
    items.dedup();
    items
}

/// Makes one write, and gives what it reported if it may erase.
pub fn step(world: &World, random: &mut Rng, before: &[Item], label: &str) -> Vec<Change> {
    let ana = world.ana().project(pick(random, &PROJECTS)).session(pick(random, &SESSIONS));
    let anywhere = ana.project("");
    let chosen = random.choice(before);
    let memory = random.choice(before.iter().filter_map(Item::memory).collect::<Vec<_>>());
    let time = random.bool().then(|| day(-random.i64(0..500)).into());
    match (random.u8(..20), memory, chosen) {
        (0..=5, ..) => {
            let (words, metadata) = (sentence(random), labels(&[("from", label)]));
            let echo = replied(&format!("Sure. You said: {words}"));
            ana.send([NewMessage { time, metadata, ..said(&format!("{words} {}", sentence(random))) }, echo]);
        }
        (6 | 7, ..) => drop(ana.give_all([NewMemory { time, ..slotted("home", &sentence(random)) }])),
        (8, ..) => {
            let section = ana.scope.place.session.as_ref().filter(|_| random.bool()).map(|_| Section::Todo);
            let expires_at = random.bool().then(|| day(random.i64(0..300)));
            ana.give(NewMemory { section, expires_at, pinned: random.bool(), ..given(&sentence(random)) });
        }
        (9 | 10, Some(memory), _) => drop(anywhere.reword(memory.id, &sentence(random))),
        (11, Some(memory), _) => {
            drop(anywhere.set_status(memory.id, pick(random, &[Status::Active, Status::Archived])))
        }
        (12, ..) => {
            let asked = |memory: &&Memory| memory.doubts.is_some() || memory.current.status == Status::Pending;
            for memory in before.iter().filter_map(Item::memory).filter(asked) {
                // An earlier answer may have closed this question.
                let _ = world.engine.confirm(&anywhere.scope, &memory.id.to_string(), random.bool());
            }
        }
        (13, ..) => ana.set(|settings| {
            (settings.keep_messages, settings.message_retention_days) = (random.u8(..4) > 0, pick(random, &[0, 60]));
            settings.confirm_categories = random.bool().then_some(Category::Fact).into_iter().collect();
        }),
        (14 | 15, ..) => {
            world.wait(random.i64(0..50));
            return ana.upkeep();
        }
        (16, ..) => return secret_session(world, &ana.session("private"), random),
        (17, _, Some(chosen)) if chosen.place().session.is_some() => {
            let mut there = ana.clone();
            there.scope.place = chosen.place().clone();
            return forget(&there, Target::Entire(Level::Session), before, |item| {
                item.place().project == chosen.place().project
            });
        }
        (_, _, Some(chosen)) => {
            return forget(&anywhere, item(chosen.id()), before, |item| item.place().sees(chosen.place()));
        }
        _ => {}
    }
    Vec::new()
}

/// Forgets, and checks that only the target, or what was derived from something erased, has gone.
fn forget(user: &User, target: Target, before: &[Item], in_reach: impl Fn(&Item) -> bool) -> Vec<Change> {
    let session = matches!(target, Target::Entire(_)).then_some(&user.scope.place);
    let changes = user.forget(target.clone());
    let erased: BTreeSet<_> = erased(&changes).collect();
    let gone = |id: Option<ItemId>| id.is_some_and(|id| erased.contains(&id));
    for item in before.iter().filter(|item| gone(Some(item.id()))) {
        let named = matches!(&target, Target::Items { ids, .. } if ids.contains(&item.id().to_string()));
        let derived = match item {
            Item::Message(message) => !message.content.contains("Sure.") && !message.content.contains("time is it"),
            Item::Memory(memory) => {
                let mut sources =
                    before.iter().filter_map(Item::message).filter(|it| it.stating(memory.id).count() > 0);
                let vouched =
                    memory.witnesses.iter().any(|it| session.is_none_or(|there| there.session != it.origin.session));
                (memory.current.action == Action::Merged && gone(memory.superseded_by))
                    || (!vouched && sources.all(|message| gone(Some(message.id))))
            }
        };
        assert!(
            named || session == Some(item.place()) || (derived && (in_reach(item) || item.message().is_some())),
            "{item:?}"
        );
    }
    changes
}

/// A session adds its own words and labels to whatever is known, and is forgotten.
fn secret_session(world: &World, user: &User, random: &mut Rng) -> Vec<Change> {
    let metadata = || labels(&[("from", "quagga")]);
    let fuller = pick(random, &FRAMES[..2]).replace('#', &format!("{} Zebra", pick(random, &NAMES)));
    user.send([&fuller, &sentence(random)].map(|words| NewMessage { metadata: metadata(), ..said(words) }));
    user.give(NewMemory { metadata: metadata(), ..given(&sentence(random)) });
    let changes = [user.upkeep(), user.forget_session()].concat();
    assert_eq!(["zebra", "quagga", "private"].map(|word| world.stores(user, word)), [false; 3]);
    changes
}

fn erased(changes: &[Change]) -> impl Iterator<Item = ItemId> {
    changes.iter().filter(|change| change.action == Action::Erased).filter_map(|change| change.id)
}

pub fn check_links(items: &[Item]) {
    let find = |id| items.iter().find(|item| item.id() == id)?.memory();
    for item in items {
        assert!(item.passages().iter().all(|passage| item.content().get(passage.span.clone()).is_some()));
        assert!(item.passages().iter().flat_map(|passage| passage.links()).all(|id| find(id).is_some()));
        let Some(memory) = item.memory() else { continue };
        assert!(memory.superseded_by.into_iter().chain(memory.doubts).all(|id| find(id).is_some()));
        assert!(memory.successors(find).nth(items.len()).is_none(), "a memory succeeds itself");
    }
}

#[test]
fn any_sequence_of_writes_keeps_the_cache_true_the_links_whole_and_all_that_was_not_erased() {
    for seed in 0..5 {
        fastrand::seed(seed);
        let (mut world, mut random, mut before) = (World::new(), Rng::with_seed(seed), Vec::new());
        for n in 0..80 {
            println!("seed {seed}, step {n}");
            let erased: Vec<_> = erased(&step(&world, &mut random, &before, &n.to_string())).collect();
            let (ana, cold) = (world.ana().project("atlas"), world.cold_engine());
            let (after, reloaded) = (everything(&ana), User { engine: &cold, ..ana.clone() });
            assert!(after == everything(&reloaded));
            assert_eq!(ana.briefing("", 3000).board.len(), reloaded.briefing("", 3000).board.len());
            assert_eq!(ana.profile(), reloaded.profile());
            assert!(ana.ask("Where do I live?").iter().all(|hit| after.contains(&hit.item)));
            check_links(&after);
            for id in before.iter().map(Item::id) {
                assert_ne!(after.iter().any(|item| item.id() == id), erased.contains(&id));
            }
            before = after;
            if random.u8(..10) == 0 {
                world.engine = cold;
            }
        }
    }
}

#[test]
fn a_restore_after_any_sequence_has_nothing_that_was_erased_and_all_that_was_untouched() {
    for seed in 0..4 {
        fastrand::seed(seed);
        let (mut world, mut random) = (World::new(), Rng::with_seed(seed));
        for round in 0..4 {
            println!("seed {seed}, round {round}");
            let mut run = |world: &World| {
                (0..15).for_each(|n| drop(step(world, &mut random, &everything(&world.ana()), &n.to_string())));
                everything(&world.ana())
            };
            let (then, backup) = (run(&world), world.back_up());
            let live = run(&world);
            world = world.restore(&backup);
            let restored = everything(&world.ana());
            check_links(&restored);
            for item in &restored {
                let now = live.iter().find(|it| it.id() == item.id()).expect("an erased item came back");
                let mut kept = sentences(item.content()).into_iter().map(|span| &item.content()[span]);
                assert!(item.memory().is_some() || kept.all(|it| now.content().contains(it)), "{item:?} {now:?}");
            }
            // A memory that is erased only in the backup, where it had fewer sources, takes its echoes along.
            let lost = |item: &&Item| !restored.iter().any(|it| it.id() == item.id());
            let same_fate = then.iter().filter(lost).filter(|it| it.memory().is_some());
            if same_fate.into_iter().all(|item| live.iter().all(|it| it.id() != item.id())) {
                assert_eq!(then.iter().filter(lost).find(|item| live.contains(item)), None);
            }
        }
    }
}
