//! Random histories of ingest, update, forget, restart, backup and restore, against a simple model.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use recalld_core::{
    id::{ItemId, TenantId},
    item::Filter,
    memory::Action,
    message::Role,
};
use recalld_engine::{Level, NewMemory, NewMessage, Paging, Target};
use tempfile::NamedTempFile;

use crate::{
    user::*,
    world::{Fault, World, day},
};

/// Two of them have the same id, in different tenants.
const OWNERS: [(&str, &str); 3] = [("default", "ana"), ("default", "bo"), ("acme", "ana")];
const PLACES: [(&str, &str); 4] = [("", "s1"), ("", "s2"), ("atlas", "s3"), ("atlas", "s4")];

/// Where the thing with some number is. Even numbers are messages, and odd ones memories.
#[derive(Clone, Copy, PartialEq)]
struct At {
    owner: usize,
    place: usize,
}

#[derive(Clone, Default)]
struct State {
    held: BTreeMap<usize, (At, ItemId, String)>,
    /// The messages that sending again does not bring back.
    burnt: BTreeSet<usize>,
}

struct Forget {
    at: At,
    level: Option<Level>,
    found: Vec<usize>,
}

impl Forget {
    fn reaches(&self, at: At) -> bool {
        at.owner == self.at.owner
            && self.level.is_some_and(|level| match level {
                Level::User => true,
                Level::Project => PLACES[at.place].0 == PLACES[self.at.place].0,
                Level::Session => at.place == self.at.place,
            })
    }

    fn apply(&self, state: &mut State) {
        let gone = state.held.extract_if(.., |n, (at, ..)| self.found.contains(n) || self.reaches(*at));
        state.burnt.extend(gone.map(|(n, _)| n).chain(self.found.iter().copied()));
    }
}

fn owner(world: &World, owner: usize) -> User<'_> {
    let mut user = world.user(OWNERS[owner].1);
    user.scope.owner.tenant = TenantId::new(OWNERS[owner].0).unwrap();
    user
}

fn user(world: &World, at: At) -> User<'_> {
    owner(world, at.owner).project(PLACES[at.place].0).session(PLACES[at.place].1)
}

fn send(world: &World, state: &mut State, n: usize, at: At) {
    let words = format!("Entry {n}.");
    let sent = user(world, at).send([with_id(&n.to_string(), NewMessage { role: Role::Tool, ..said(&words) })]);
    let is_new = !state.held.contains_key(&n) && !state.burnt.contains(&n);
    assert_eq!(actions(&sent.changes), [if is_new { Action::Added } else { Action::Skipped }], "message {n}");
    state.held.extend(is_new.then(|| (n, (at, sent.changes[0].id.unwrap(), words))));
}

fn forget(world: &World, state: &State, random: &mut Rng, at: At) -> Forget {
    let (mut forget, mut user) = (Forget { at, level: None, found: Vec::new() }, user(world, at));
    match (random.u8(..8), random.choice(&state.held)) {
        (0, _) => (forget.level, user) = (Some(Level::User), owner(world, at.owner)),
        (1, _) if user.scope.place.project.is_some() => (forget.level, user) = (Some(Level::Project), user.session("")),
        (1..=3, _) | (_, None) => forget.level = Some(Level::Session),
        (_, Some((&n, &(at, id, _)))) => {
            self::user(world, at).forget(item(id));
            return Forget { found: vec![n], ..forget };
        }
    }
    user.forget(Target::Entire(forget.level.unwrap()));
    forget.found = state.held.iter().filter(|(_, (at, ..))| forget.reaches(*at)).map(|(&n, _)| n).collect();
    forget
}

fn check(world: &World, state: &State) {
    for (n, user) in (0..OWNERS.len()).map(|n| (n, owner(world, n))) {
        let (all, paging) =
            (Filter { all_projects: true, ..Filter::default() }, Paging { size: 1000, ..Paging::default() });
        let memories = world.engine.list(&user.scope, &all, &ANY_STATUS, &paging).unwrap().entries;
        let memories = memories.iter().map(|it| (it.memory.id, it.memory.content().to_owned()));
        let stored = user.messages().into_iter().map(|it| (it.id(), it.content().to_owned())).chain(memories);
        let held = state.held.values().filter(|(at, ..)| at.owner == n).map(|(_, id, words)| (*id, words.clone()));
        let held = BTreeSet::from_iter(held);
        assert_eq!(world.is_listed(&user), !held.is_empty());
        assert_eq!(BTreeSet::from_iter(stored), held);
    }
}

#[test]
fn any_history_with_backups_and_restores_matches_a_simple_model() {
    for seed in 0..std::env::var("RECALLD_TEST_HISTORIES").map_or(4, |count| count.parse().unwrap()) {
        let (mut world, mut random, mut state) = (World::new(), Rng::with_seed(seed), State::default());
        let (mut sent, mut forgets, mut backups) = (Vec::new(), Vec::<Forget>::new(), Vec::new());
        for step in 0..120 {
            println!("seed {seed}, step {step}");
            let at = At { owner: random.usize(..OWNERS.len()), place: random.usize(..PLACES.len()) };
            let memory = random.choice(Vec::from_iter(state.held.keys().copied().filter(|n| n % 2 == 1)));
            match (random.u8(..24), memory, random.choice(sent.clone())) {
                (0..=3, ..) => {
                    let (n, words) = (2 * step + 1, format!("Locker {step} is mine."));
                    let id = user(&world, at).give(slotted(&format!("locker {step}"), &words));
                    state.held.insert(n, (at, id, words));
                }
                (4 | 5, Some(n), _) => {
                    let (at, id, words) = state.held.get_mut(&n).unwrap();
                    *words = format!("Locker {n} has the code {step}.");
                    user(&world, *at).reword(*id, words);
                }
                (6..=8, _, Some((n, at))) => send(&world, &mut state, n, at),
                (9..=12, ..) => {
                    forgets.push(forget(&world, &state, &mut random, at));
                    forgets[forgets.len() - 1].apply(&mut state);
                }
                (13, ..) => world = world.restart(),
                (14 | 15, ..) => backups.push((world.back_up(), state.clone(), forgets.len())),
                (16 | 17, ..) if !backups.is_empty() => {
                    let (file, then, behind) = &backups[random.usize(..backups.len())];
                    (world, state) = (world.restore(file), then.clone());
                    forgets[*behind..].iter().for_each(|forget| forget.apply(&mut state));
                }
                // The clock is set back.
                (18, ..) => world.wait(-1),
                _ => {
                    sent.push((2 * step, at));
                    send(&world, &mut state, 2 * step, at);
                }
            }
            check(&world, &state);
        }
    }
}

fn restored(world: World, backup: &NamedTempFile, lost: &[&str], kept: &[&str]) -> World {
    let world = world.restore(backup);
    lost.iter().for_each(|words| assert!(!world.stores(&world.ana(), words), "{words} came back"));
    kept.iter().for_each(|words| assert!(world.stores(&world.ana(), words), "{words} was lost"));
    world
}

#[test]
fn a_sentence_stays_cut_though_the_backup_lacks_the_memory_that_it_echoed() {
    let world = World::new();
    world.ana().send([replied("Good morning. Your boat is called Zephyrine. Mind the tide.")]);
    let backup = world.back_up();
    let ana = world.ana();
    ana.forget(item(ana.give(NewMemory { time: Some(day(-1).into()), ..given("My boat is called Zephyrine.") })));
    assert!(!world.stores(&ana, "Zephyrine"));
    let world = restored(world, &backup, &["Zephyrine"], &[]);
    assert_eq!(world.ana().transcript(), ["Good morning. Mind the tide."]);
}

#[test]
fn a_memory_goes_with_its_only_source_in_the_backup_though_it_had_gained_another() {
    let world = World::new();
    world.ana().give(given("My boat is called Zephyrine."));
    let backup = world.back_up();
    world.ana().session("s2").give(given("My boat is called Zephyrine."));
    world.ana().forget_session();
    assert!(world.stores(&world.ana(), "Zephyrine"));
    restored(world, &backup, &["Zephyrine"], &[]);
}

#[test]
fn a_sentence_that_was_said_and_cut_after_the_backup_does_not_come_back_with_a_replay() {
    let world = World::new();
    let (backup, turn) = (world.back_up(), || [with_id("m", said("I live in Graz. What time is it?"))]);
    world.ana().send(turn());
    world.ana().forget(item(world.ana().memory("Graz").id));
    let world = world.restore(&backup);
    assert_eq!(actions(&world.ana().send(turn()).changes), [Action::Skipped]);
    assert!(!world.stores(&world.ana(), "Graz"));
}

#[test]
fn expired_messages_stay_erased_and_their_memories_stay() {
    let world = World::new();
    world.ana().say("I'm allergic to peanuts. What time is it?");
    let backup = world.back_up();
    world.ana().set(|settings| settings.message_retention_days = 1);
    world.wait(2);
    world.ana().upkeep();
    let world = restored(world, &backup, &["What time"], &[]);
    assert_eq!(world.ana().active(), ["I'm allergic to peanuts."]);
}

#[test]
fn a_forget_that_failed_takes_nothing_that_was_stored_after_it() {
    let world = World::new();
    world.ana().give(given("I keep bees."));
    world.fail_next_commit(Fault::BeforeWriting);
    assert!(world.engine.forget(&world.ana().scope, &Target::Entire(Level::Session), false).is_err());
    world.ana().give(given("My boat is called Zephyrine."));
    let backup = world.back_up();
    restored(world, &backup, &[], &["Zephyrine"]);
}

#[test]
fn a_memory_that_was_given_under_an_id_and_forgotten_after_the_backup_is_not_taken_again() {
    let world = World::new();
    let id = || recalld_core::id::MessageId::optional("m").unwrap();
    let (backup, bees) = (world.back_up(), || NewMemory { id: id(), ..given("I keep bees.") });
    world.ana().forget(item(world.ana().give(bees())));
    let world = world.restore(&backup);
    assert_eq!(actions(&world.ana().give_all([bees()]).changes), [Action::Skipped]);
}

#[test]
fn a_user_who_has_only_settings_keeps_them_and_use_counts_are_kept_too() {
    let world = World::new();
    world.user("bo").set(|settings| settings.keep_messages = false);
    let id = world.ana().give(given("I keep bees.")).to_string();
    world.ana().ask("Do I keep bees?");
    let backup = world.back_up();
    let world = world.restore(&backup);
    assert!(!world.engine.settings(&world.user("bo").scope.owner).unwrap().keep_messages);
    assert_eq!(world.engine.get(&world.ana().scope, &id).unwrap().1.unwrap().usage.count, 1);
}

#[test]
fn a_forget_on_a_clock_that_was_set_back_reaches_what_an_earlier_restore_had_undone() {
    let world = World::new();
    let earlier = world.back_up();
    world.ana().give(given("My boat is called Zephyrine."));
    let later = world.back_up();
    let world = world.restore(&earlier);
    world.wait(-9);
    world.ana().forget_session();
    restored(world, &later, &["Zephyrine"], &[]);
}

/// Imports into Ana a user who has one message, and has forgotten another.
fn move_in(world: &World, turns: &[NewMessage]) {
    let elsewhere = World::new();
    elsewhere.ana().send(turns);
    elsewhere.ana().forget_message("0");
    let parts = elsewhere.engine.export(&elsewhere.user("ana").scope, &Paging::default(), true).unwrap().entries;
    world.engine.import(&world.user("ana").scope, parts, false).unwrap();
}

#[test]
fn what_was_forgotten_before_or_after_an_import_is_a_replay_though_the_backup_lacks_the_import() {
    let turns = [with_id("0", said("I keep bees.")), with_id("1", said("I live in Graz."))];
    for has_own_key in [false, true] {
        let world = World::new();
        if has_own_key {
            world.ana().say("Hello there.");
        }
        let backup = world.back_up();
        move_in(&world, &turns);
        world.ana().forget_message("1");
        let world = world.restore(&backup);
        assert_eq!(actions(&world.ana().send(turns.clone()).changes), [Action::Skipped; 2]);
    }
}

#[test]
fn a_forget_reaches_a_backup_in_which_the_user_has_another_key() {
    let turns = [with_id("0", said("Hi.")), with_id("1", said("I live in Graz."))];
    for forget in [|ana: User| ana.forget_session(), |ana: User| ana.forget_message("1")] {
        let world = World::new();
        let earlier = world.back_up();
        move_in(&world, &turns);
        let later = world.back_up();
        let world = world.restore(&earlier);
        world.ana().send([turns[1].clone()]);
        forget(world.ana());
        restored(world, &later, &["Graz"], &[]);
    }
}
