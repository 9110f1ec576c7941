//! Each of a user's settings.

use recalld_core::{
    memory::{Action, Tier},
    settings::Strength,
};
use recalld_engine::{Level, Target};

use crate::{user::*, world::*};

#[test]
fn off_stores_and_tells_nothing_and_loses_nothing() {
    let world = World::new();
    let ana = world.ana();
    ana.give(given("I keep bees."));
    ana.set(|settings| settings.strength = Strength::Off);
    let ingested = world.engine.ingest(ana.request([said("我住在杭州。")], [given("I play the oboe.")])).unwrap();
    assert_eq!(actions(&ingested.changes), [Action::Skipped; 2]);
    assert!(!ana.is_told("bees") && !world.stores(&ana, "杭州") && !world.stores(&ana, "oboe"));
    ana.set(|settings| settings.strength = Strength::Normal);
    assert!(ana.is_told("bees"));
}

#[test]
fn switching_off_stops_a_request_that_is_already_prepared() {
    let world = World::new();
    let ana = world.ana();
    let prepared = world.engine.prepare(ana.request([said("I keep bees.")], [])).unwrap();
    ana.set(|settings| settings.strength = Strength::Off);
    assert_eq!(actions(&world.engine.store(prepared).unwrap().changes), [Action::Skipped]);
}

#[test]
fn light_keeps_only_what_is_important_or_asked_for() {
    let world = World::new();
    let ana = world.ana();
    ana.set(|settings| settings.strength = Strength::Light);
    ana.send(["I love jazz.", "我喜欢喝绿茶。", "我对花生过敏。", "Remember that I love olives."].map(said));
    assert_eq!(ana.active().len(), 2);
    assert!(ana.memory("花生").importance >= 4 && ana.memory("olives").tier == Tier::LongTerm);
}

#[test]
fn strong_makes_what_is_heard_once_long_term() {
    let world = World::new();
    let ana = world.ana();
    ana.set(|settings| settings.strength = Strength::Strong);
    ana.say("我喜欢喝绿茶。");
    assert_eq!(ana.memory("绿茶").tier, Tier::LongTerm);
}

#[test]
fn without_messages_only_memories_are_stored_and_replays_are_still_known() {
    let world = World::new();
    let ana = world.ana();
    ana.set(|settings| settings.keep_messages = false);
    let turn = || [with_id("m", said("I live in Graz. What is the capital of Peru?"))];
    ana.send(turn());
    assert_eq!(ana.active(), ["I live in Graz."]);
    assert!(!world.stores(&ana, "Peru"));
    ana.forget(item(ana.memory("Graz").id));
    ana.send(turn());
    assert!(!world.stores(&ana, "Graz"));
}

#[test]
fn the_time_zone_decides_which_day_tomorrow_is() {
    let world = World::new();
    for (zone, date) in [("", "2"), ("+14:00", "3")] {
        let user = world.user(date);
        user.set(|settings| settings.time_zone = zone.into());
        user.send([said("Remember that my exam is tomorrow."), said("请记住我明天要去看牙医。")]);
        let active = user.active();
        assert!(
            active[0].contains(&format!("{date} June")) && active[1].contains(&format!("6月{date}日")),
            "{active:?}"
        );
    }
    assert!(world.engine.update_settings(&world.ana().scope.owner, |it| it.time_zone = "Mars".into()).is_err());
}

#[test]
fn settings_outlive_a_restart_and_a_forget_of_the_user() {
    let world = World::new();
    world.ana().set(|settings| settings.max_memories = 7);
    world.ana().say("I keep bees.");
    world.user("ana").forget(Target::Entire(Level::User));
    let world = world.restart();
    let cap = |name| world.engine.settings(&world.user(name).scope.owner).unwrap().max_memories;
    assert_eq!((cap("ana"), cap("bo")), (7, 0));
}
