//! Ingest in the background.

use recalld_core::memory::{Action, Status};
use recalld_engine::{Error, Ingested, NewMessage};

use crate::{user::*, world::*};

pub fn defer(user: &User, messages: impl Into<Vec<NewMessage>>) -> Result<Ingested, Error> {
    user.engine.store(user.engine.prepare_for_later(user.request(messages, []))?)
}

#[test]
fn a_deferred_request_is_durable_and_keeps_the_time_of_its_answer() {
    let world = World::new();
    let request =
        world.ana().request([said("I start at Acme tomorrow. My password is hunter2!x9Q")], [given("I keep bees.")]);
    assert!(world.engine.store(world.engine.prepare_for_later(request).unwrap()).unwrap().deferred);
    assert!(world.ana().active().is_empty() && !world.stores(&world.ana(), "hunter2"));
    world.wait(3);
    let world = world.restart();
    let owner = world.engine.busy_users().unwrap().remove(0);
    assert!(world.engine.catch_up(&owner).unwrap() && !world.engine.catch_up(&owner).unwrap());
    assert!(world.ana().memory("Acme").content().contains("2 June 2026") && world.ana().is_told("bees"));
    assert_eq!(world.engine.busy_users().unwrap(), []);
}

#[test]
fn later_ingests_and_forgets_come_after_it() {
    let world = World::new();
    let ana = world.ana();
    defer(&ana, [said("I live in Berlin.")]).unwrap();
    ana.say("I moved to Lisbon.");
    assert_eq!(ana.contents(Status::Superseded), ["I live in Berlin."]);
    defer(&ana, [with_id("m", said("I keep bees."))]).unwrap();
    ana.forget_message("m");
    assert!(!defer(&ana, [with_id("m", said("I keep bees."))]).unwrap().deferred && !world.stores(&ana, "bees"));
}

#[test]
fn a_replay_or_a_taken_id_is_known_while_the_first_still_waits() {
    let world = World::new();
    let ana = world.ana();
    defer(&ana, [with_id("m", said("Hello."))]).unwrap();
    assert_eq!(actions(&defer(&ana, [with_id("m", said("Hello."))]).unwrap().changes), [Action::Skipped]);
    assert!(matches!(defer(&ana, [with_id("m", said("Goodbye."))]), Err(Error::IdTaken(_))));
    assert_eq!(world.engine.pending(&ana.scope.owner).unwrap().ingests, 1);
}

#[test]
fn a_failed_commit_neither_loses_nor_doubles_it() {
    for fault in [Fault::BeforeWriting, Fault::AfterWriting] {
        let world = World::new();
        let ana = world.ana();
        defer(&ana, [said("Hello.")]).unwrap();
        world.fail_next_commit(fault);
        assert!(world.engine.catch_up(&ana.scope.owner).is_err());
        world.engine.catch_up(&ana.scope.owner).unwrap();
        assert_eq!(ana.transcript(), ["Hello."]);
    }
}

#[test]
fn nothing_is_deferred_for_a_user_who_keeps_no_messages() {
    let world = World::new();
    let ana = world.ana();
    ana.set(|settings| settings.keep_messages = false);
    assert!(!defer(&ana, [said("I keep bees. What is a wombat?")]).unwrap().deferred);
    assert!(ana.active() == ["I keep bees."] && !world.stores(&ana, "wombat"));
}

#[test]
fn a_restore_takes_it_up_again_without_what_was_forgotten_since() {
    let world = World::new();
    defer(&world.ana(), [said("I keep bees. I live in Graz.")]).unwrap();
    defer(&world.user("ben"), [said("I play the oboe.")]).unwrap();
    let backup = world.back_up();
    world.engine.catch_up(&world.ana().scope.owner).unwrap();
    world.ana().forget(item(world.ana().memory("Graz").id));
    let world = world.restore(&backup);
    assert!(world.ana().active() == ["I keep bees."] && !world.stores(&world.ana(), "Graz"));
    assert_eq!(world.engine.busy_users().unwrap(), [world.user("ben").scope.owner]);
}
