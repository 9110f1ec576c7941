//! Merging, expiry, ageing, the cap and retention.

use recalld_core::memory::{Action, Section, Status};
use recalld_engine::{NewMemory, Recall};

use crate::{user::*, world::*};

fn of_importance(importance: u8, content: &str) -> NewMemory {
    NewMemory { importance: Some(importance), ..given(content) }
}

#[test]
fn duplicates_are_merged_after_a_dry_run_that_changes_nothing_and_stay_apart_once_restored() {
    for [words, other] in [["I keep bees.", "I play the oboe."], ["我喜欢喝绿茶。", "我在银行工作。"]] {
        let world = World::new();
        let ana = world.ana();
        let (survivor, edited) = (ana.give(given(words)), ana.give(given(other)));
        ana.reword(edited, words);
        let foretold = world.engine.upkeep(&ana.scope.owner, true).unwrap();
        assert_eq!(ana.active().len(), 2);
        assert_eq!(ana.upkeep(), foretold);
        assert_eq!((actions(&foretold), foretold[0].other), (vec![Action::Merged], Some(survivor)));

        ana.set_status(edited, Status::Active);
        ana.set_status(survivor, Status::Archived);
        ana.set_status(survivor, Status::Active);
        assert_eq!(ana.upkeep(), []);
    }
}

#[test]
fn the_sources_of_a_merged_memory_follow_the_survivor() {
    let world = World::new();
    let ana = world.ana();
    ana.say("I live in Berlin.");
    let first = ana.memory("Berlin").id;
    ana.set_status(first, Status::Archived);
    ana.session("s2").say("I live in Berlin.");
    ana.set_status(first, Status::Active);
    assert_eq!(actions(&ana.upkeep()), [Action::Merged]);
    ana.session("s3").say("I live in Lisbon.");
    assert!(ana.ask("Berlin").iter().all(|hit| !hit.content.contains("Berlin") || hit.status == Status::Superseded));
}

#[test]
fn an_expiry_date_counts_at_once_and_upkeep_records_it() {
    let world = World::new();
    let ana = world.ana();
    let id = ana.give(NewMemory { expires_at: Some(day(7)), pinned: true, ..given("I am in Kyoto this week.") });
    assert!(ana.upkeep().is_empty() && ana.is_told("Kyoto"));
    world.wait(8);
    assert!(ana.active().is_empty() && !ana.is_told("Kyoto"));
    assert_eq!(actions(&ana.upkeep()), [Action::Expired]);
    assert_eq!(ana.set_status(id, Status::Active).expires_at, None);
}

#[test]
fn only_the_unimportant_and_unused_age_out_counted_from_when_they_were_stored() {
    let world = World::new();
    let ana = world.ana();
    ana.give_all([
        NewMemory { time: Some(day(-2000).into()), ..of_importance(2, "My umbrella is yellow.") },
        NewMemory { pinned: true, ..of_importance(1, "My mug has a fox on it.") },
        of_importance(1, "我的自行车是蓝色的。"),
        of_importance(3, "I play the oboe."),
    ]);
    let hits = world.engine.recall(&Recall { limit: 1, ..ana.query("我的自行车是什么颜色？") }).unwrap().hits;
    assert_eq!(hits[0].content, "我的自行车是蓝色的。");
    world.wait(89);
    assert_eq!(ana.upkeep(), []);

    let world = world.restart();
    let ana = world.ana();
    world.wait(2);
    assert_eq!(world.engine.upkeep_all(|| true).unwrap(), 1);
    assert_eq!(ana.contents(Status::Archived), ["My umbrella is yellow."]);
    assert!(!ana.is_told("umbrella"));
    let found = world.engine.recall(&Recall { include_archived: true, ..ana.query("my umbrella") }).unwrap().hits;
    assert_eq!((found[0].content.as_str(), found[0].status), ("My umbrella is yellow.", Status::Archived));
}

#[test]
fn an_allergy_that_was_mentioned_once_is_there_in_three_years() {
    for (words, question) in
        [("I'm allergic to peanuts.", "What am I allergic to?"), ("我对花生过敏。", "我对什么过敏？")]
    {
        let world = World::new();
        let ana = world.ana();
        ana.set(|settings| (settings.max_memories, settings.message_retention_days) = (1, 30));
        ana.say(words);
        ana.give(of_importance(3, "I play the oboe."));
        for _ in 0..12 {
            world.wait(92);
            ana.upkeep();
        }
        let hits = world.engine.recall(&Recall::new(ana.session("s9").scope, question)).unwrap().hits;
        assert_eq!((hits[0].content.as_str(), hits[0].status), (words, Status::Active));
    }
}

#[test]
fn the_cap_archives_the_least_valuable_and_spares_the_pinned_and_vital() {
    let world = World::new();
    let ana = world.ana();
    let pinned = NewMemory { pinned: true, ..of_importance(1, "My mug has a fox on it.") };
    ana.give_all([
        pinned,
        of_importance(4, "I am deaf."),
        of_importance(3, "I keep bees."),
        of_importance(2, "我有一把伞。"),
    ]);
    for (cap, archived) in [(3, "我有一把伞。"), (1, "I keep bees.")] {
        ana.set(|settings| settings.max_memories = cap);
        assert_eq!(ana.upkeep().iter().map(|change| change.content.as_str()).collect::<Vec<_>>(), [archived]);
    }
}

#[test]
fn retention_erases_messages_by_when_they_were_stored_and_keeps_their_memories() {
    let world = World::new();
    let ana = world.ana();
    ana.set(|settings| settings.message_retention_days = 30);
    let turn = || [on_day(-400, said("I live in Graz. What is the capital of Peru?"))];
    ana.send(turn());
    world.wait(29);
    assert_eq!(ana.upkeep(), []);
    world.wait(2);
    assert_eq!(actions(&ana.upkeep()), [Action::Erased]);
    ana.send(turn());
    assert!(!world.stores(&ana, "Peru") && ana.is_told("Graz"));
}

#[test]
fn a_board_ends_when_its_session_has_long_been_silent() {
    let world = World::new();
    let ana = world.ana();
    ana.give(NewMemory { section: Some(Section::Todo), ..given("Write the changelog.") });
    world.wait(20);
    ana.say("Hello?");
    world.wait(20);
    assert_eq!(ana.upkeep(), []);
    world.wait(20);
    assert_eq!(actions(&ana.upkeep()), [Action::Finished]);
}
