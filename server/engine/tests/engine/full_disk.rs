//! What goes on while the store takes only urgent commits, and requests wait that it has no room for.

use recalld_core::memory::Status;
use recalld_engine::{Carried, Error, Ingest, Level, Paging, Target};
use recalld_store::StoreError;

use crate::{deferral::defer, user::*, world::*};

/// Stores what waits, and gives the user's messages and active memories.
fn settled(user: &User) -> (Vec<String>, Vec<String>) {
    while user.engine.catch_up(&user.scope.owner).unwrap() {}
    (user.transcript(), user.active())
}

#[test]
fn any_forget_ends_as_it_would_have_with_room() {
    let world = World::new();
    let waiting = |user: &User| -> [Ingest; 2] {
        let turns = [with_id("again", said("I keep bees. I live in Graz.")), with_id("oboe", said("I play the oboe."))];
        let elsewhere = [with_id("echo", replied("Good morning. You keep bees."))];
        [
            user.request(turns, [given("I keep bees."), given("I drive a Volvo.")]),
            user.session("s2").request(elsewhere, []),
        ]
    };
    for (case, gone) in ["bees", "oboe", "", "Graz", "bees"].into_iter().enumerate() {
        let ends = [false, true].map(|is_full| {
            let user = world.user(&format!("{case} {is_full}")).session("s1");
            user.send([with_id("first", said("I keep bees. What time is it?"))]);
            for request in waiting(&user) {
                assert!(world.engine.store(world.engine.prepare_for_later(request).unwrap()).unwrap().deferred);
            }
            world.set_disk_full(is_full);
            match case {
                0 => user.forget(item(user.memory("bees").id)),
                1 => user.forget_message("oboe"),
                2 => user.forget_message("first"),
                3 => user.forget_session(),
                _ => user.session("").forget(Target::Entire(Level::User)),
            };
            assert!(gone.is_empty() || !world.stores(&user, gone), "{gone} is still on disk");
            world.set_disk_full(false);
            let (mut end, stored) = (settled(&user), user.transcript());
            waiting(&user)
                .into_iter()
                .for_each(|it| drop(user.session(it.scope.place.session.unwrap().as_str()).send(it.messages)));
            assert_eq!(user.transcript(), stored, "a replay was stored");
            end.1.sort();
            end
        });
        assert_eq!(ends[0], ends[1], "case {case}");
    }
}

#[test]
fn a_restore_does_not_undo_a_forget_of_what_was_waiting() {
    let world = World::new();
    defer(&world.ana(), [with_id("m", said("I keep bees.")), said("I live in Graz.")]).unwrap();
    let backup = world.back_up();
    world.set_disk_full(true);
    world.ana().forget_message("m");
    let world = world.restore(&backup);
    assert!(world.ana().active() == ["I live in Graz."] && !world.stores(&world.ana(), "bees"));
}

#[test]
fn nor_a_later_forget_of_the_rest_of_that_request() {
    let world = World::new();
    let ana = world.ana();
    defer(&ana, [with_id("m", said("I keep bees.")), said("I live in Graz.")]).unwrap();
    let backup = world.back_up();
    world.set_disk_full(true);
    ana.forget_message("m");
    world.set_disk_full(false);
    settled(&ana);
    ana.forget(item(ana.memory("Graz").id));
    let world = world.restore(&backup);
    assert!(world.ana().active().is_empty() && !world.stores(&world.ana(), "Graz"));
}

#[test]
fn a_waiting_fact_outlasts_the_sentence_that_it_shares_with_a_forgotten_one() {
    let ends = [false, true].map(|is_full| {
        let world = World::new();
        let ana = world.ana();
        ana.say("I live in Graz.");
        defer(&ana, [said("I live in Graz and I'm allergic to nuts.")]).unwrap();
        world.set_disk_full(is_full);
        ana.forget(item(ana.memory("Graz").id));
        world.set_disk_full(false);
        settled(&ana)
    });
    assert!(ends[0] == ends[1] && ends[0].1.concat().contains("nuts"), "{ends:?}");
}

#[test]
fn only_forget_and_retention_are_urgent() {
    let world = World::new().with_llm();
    let (ana, ben) = (world.ana(), world.user("ben"));
    ana.set(|settings| settings.message_retention_days = 1);
    ana.say("What is a wombat?");
    ben.say("I play the oboe.");
    let job = ben.job_for(recalld_engine::Work::Extract).unwrap();
    world.wait(2);
    defer(&ana, [said("I keep bees.")]).unwrap();
    world.set_disk_full(true);

    let is_full = |error| matches!(error, Error::Store(StoreError::Full));
    assert!(world.engine.catch_up(&ana.scope.owner).is_err_and(is_full));
    assert!(world.engine.apply(&job, r#"{"memories": []}"#).is_err_and(is_full));
    assert_eq!(world.user("nobody").session("s9").forget_session(), []);
    assert!(ana.upkeep().len() == 1 && !world.stores(&ana, "wombat"));
    assert!(world.engine.upkeep(&ana.scope.owner, false).is_err_and(is_full));
    world.set_disk_full(false);
    assert_eq!(settled(&ana).0, ["I keep bees."]);
}

#[test]
fn an_export_has_what_waits() {
    let world = World::new();
    defer(&world.ana(), [said("I keep bees.")]).unwrap();
    world.set_disk_full(true);
    let parts = world.engine.export(&world.user("ana").scope, &Paging::default(), true).unwrap().entries;
    let words =
        parts.iter().filter_map(|it| if let Carried::Item { item, .. } = it { Some(item.content()) } else { None });
    assert_eq!(Vec::from_iter(words), ["I keep bees."; 2]);
    assert!(world.ana().contents(Status::Active).is_empty());
}
