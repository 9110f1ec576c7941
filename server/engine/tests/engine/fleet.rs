//! Several engines on one store.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use fastrand::Rng;
use recalld_core::{id::Owner, memory::Action};
use recalld_engine::{Engine, Error, Event, Listening, NewMemory, Refine, Work, as_one_call};
use serde_json::json;

use crate::{
    llm::id_of,
    sequences::{check_links, everything, step},
    user::*,
    world::*,
};

fn on<'a>(engine: &'a Engine, user: &User) -> User<'a> {
    User { engine, scope: user.scope.clone() }
}

/// Writes to the agenda, whose keys are used again.
fn queue_or_do_work(ana: &User, random: &mut Rng) {
    match random.u8(..4) {
        0 => {
            let request = ana.request([said(&format!("I own {} goats.", random.u16(..)))], []);
            ana.engine.store(ana.engine.prepare_for_later(request).unwrap()).unwrap();
        }
        1 => {
            // Its settings may keep the user from an LLM.
            drop(ana.engine.refine(&ana.scope, Refine { profile: true, ..Refine::default() }));
            if let Some(job) = ana.job_for(Work::Profile).filter(|job| job.input.contains("goats")) {
                let line = json!({"aspect": "background", "sources": [id_of(&job, "goats")], "text": "I own goats."});
                ana.answer(&job, json!({"lines": [line]}));
            }
        }
        2 => ana.due().iter().for_each(|job| ana.engine.give_up(job, "no answer").unwrap()),
        _ => {}
    }
}

#[test]
fn after_any_sequence_of_writes_on_any_engine_each_has_what_the_store_has() {
    for seed in 0..2 {
        fastrand::seed(seed);
        let (mut world, mut random) = (World::new().shared().with_llm(), Rng::with_seed(seed));
        let mut others = [(); 2].map(|()| world.cold_engine().with_llm(true));
        for n in 0..70 {
            println!("seed {seed}, step {n}");
            while world.engine.catch_up(&world.ana().scope.owner).unwrap() {}
            step(&world, &mut random, &everything(&world.ana()), &n.to_string());
            queue_or_do_work(&world.ana(), &mut random);
            if random.u8(..8) == 0 {
                world.engine = world.cold_engine().with_llm(true);
            }
            std::mem::swap(&mut world.engine, &mut others[random.usize(..2)]);

            let (ana, cold) = (world.ana().project("atlas"), world.cold_engine());
            let seen = |ana: &User| {
                let (owner, items) = (&ana.scope.owner, everything(ana));
                assert!(ana.ask("Where do I live?").iter().all(|hit| items.contains(&hit.item)));
                let pending = format!("{:?}", ana.engine.pending(owner).unwrap());
                (items, pending, ana.profile(), ana.project("").profile(), ana.engine.settings(owner).unwrap())
            };
            let followed = seen(&ana);
            assert!(followed == seen(&on(&cold, &ana)));
            check_links(&followed.0);
        }
    }
}

#[test]
fn writers_on_three_engines_meet_no_conflict_and_lose_nothing() {
    let world = World::new().shared();
    let engines = [(); 3].map(|()| world.cold_engine());
    std::thread::scope(|threads| {
        for caller in 0..6 {
            let (here, there) = (on(&engines[caller % 3], &world.ana()), on(&engines[(caller + 1) % 3], &world.ana()));
            threads.spawn(move || {
                for round in 0..8 {
                    let words = format!("Box {caller}-{round}");
                    here.send([replied(&words)]);
                    assert!(there.transcript().contains(&words));
                }
            });
        }
    });
    assert_eq!((world.ana().transcript().len(), world.sharing().leases_held()), (48, 0));
}

#[test]
fn a_write_that_would_lose_every_race_has_the_others_wait() {
    let world = World::new().shared();
    let (other, scope, wins) = (world.cold_engine(), world.ana().scope, Arc::new(AtomicUsize::new(0)));
    let won = Arc::clone(&wins);
    *world.sharing().rival.lock() = Some(Box::new(move || {
        won.fetch_add(1, Relaxed);
        User { engine: &other, scope: scope.clone() }.send([replied("Me first.")]);
    }));
    world.ana().say("I keep bees.");
    world.sharing().rival.lock().take();
    assert_eq!(world.ana().transcript(), ["Me first.", "Me first.", "I keep bees."]);
    assert_eq!((wins.load(Relaxed), world.ana().active().len(), world.sharing().leases_held()), (2, 1, 0));
}

#[test]
fn a_commit_of_unknown_outcome_is_not_doubled_by_a_retry_on_either_engine() {
    for (fault, elsewhere) in [(Fault::BeforeWriting, true), (Fault::AfterWriting, true), (Fault::AfterWriting, false)]
    {
        let world = World::new().shared();
        let (ana, other, turn) = (world.ana(), world.cold_engine(), || [with_id("m", said("I keep bees."))]);
        on(&other, &ana).say("Hello.");
        world.fail_next_commit(fault);
        assert!(matches!(world.engine.ingest(ana.request(turn(), [])), Err(Error::Store(_))));
        on(if elsewhere { &other } else { &world.engine }, &ana).send(turn());
        assert_eq!(ana.transcript(), ["Hello.", "I keep bees."]);
    }
}

#[test]
fn a_call_asks_the_store_once_and_the_next_call_asks_again() {
    let world = World::new().shared();
    let (ana, other) = (world.ana(), world.cold_engine());
    ana.say("I keep bees.");
    let before = world.sharing().checks.load(Relaxed);
    assert!(as_one_call(|| ana.briefing("bees", 1000)).context.contains("bees"));
    assert_eq!(world.sharing().checks.load(Relaxed), before + 1);
    on(&other, &ana).forget_session();
    assert!(!as_one_call(|| ana.is_told("bees")));
}

#[test]
fn a_forget_elsewhere_rings_a_watch_and_stops_a_push_that_is_not_yet_sent() {
    let world = World::new().shared();
    let (ana, other, rings) = (world.ana(), world.cold_engine(), Arc::new(AtomicUsize::new(0)));
    let (id, rung) = (ana.give(given("I am allergic to peanuts.")), Arc::clone(&rings));
    let _watch = world.engine.watch(&ana.scope.owner, move || _ = rung.fetch_add(1, Relaxed));
    let polled = || world.engine.poll_watched().map(|()| rings.swap(0, Relaxed)).unwrap();
    let [mut sent, mut unsent] = [(); 2].map(|()| {
        let mut listener = world.engine.listen(Listening::new(ana.scope.clone())).unwrap();
        world.engine.hear(&mut listener, &["For a snack, try apple slices with peanut butter.".into()]).unwrap();
        listener
    });
    assert!(sent.next_event().is_some() && unsent.has_events());
    assert_eq!([polled(), polled()], [1, 0]);

    on(&other, &ana).forget(item(id));
    assert_eq!(polled(), 1);
    [&mut sent, &mut unsent].into_iter().for_each(|listener| world.engine.hear(listener, &[]).unwrap());
    assert!(matches!(sent.next_event(), Some(Event::Withdrawal(gone)) if gone == id) && !unsent.has_events());
}

#[test]
fn a_refresh_frees_what_was_forgotten_elsewhere() {
    let world = World::new().shared();
    let (ana, other) = (world.ana(), world.cold_engine());
    ana.send([with_id("m", replied("A secret.")), replied("One."), replied("Two.")]);
    let secret = Arc::downgrade(&ana.messages()[0]);
    on(&other, &ana).forget_message("m");
    assert!(secret.upgrade().is_some());
    world.engine.refresh_cache().unwrap();
    assert!(secret.upgrade().is_none());
}

#[test]
fn uses_add_up_and_upkeep_spares_what_was_recalled_only_elsewhere() {
    let world = World::new().shared();
    let (ana, others) = (world.ana(), [(); 2].map(|()| world.cold_engine()));
    let [_, unused] =
        ["I keep bees.", "我住在杭州。"].map(|it| ana.give(NewMemory { importance: Some(1), ..given(it) }));
    others.iter().for_each(|other| drop(on(other, &ana).ask("Do I keep bees?")));
    drop(others);
    let counts = |owner: &Owner| Vec::from_iter(world.store().load(owner).unwrap().usage.iter().map(|it| it.1.count));
    assert_eq!(counts(&ana.scope.owner), [2]);
    world.wait(100);
    let archived = Vec::from_iter(ana.upkeep().iter().map(|change| (change.action, change.id)));
    assert_eq!(archived, [(Action::AgedOut, Some(unused))]);
}
