//! The review queue, and the answers to it.

use recalld_core::{
    id::ItemId,
    item::Filter,
    memory::{Category, Status, Tier},
};
use recalld_engine::{Answer, Concern, Error, NewMemory, Paging};

use crate::{user::*, world::*};

fn queue(user: &User) -> Vec<(Concern, String)> {
    let (page, total) = user.engine.review_queue(&user.scope, &Filter::default(), None, &Paging::default()).unwrap();
    assert_eq!(page.entries.len(), total);
    page.entries.into_iter().map(|due| (due.concern, due.memory.memory.current.content)).collect()
}

fn answer(user: &User, id: ItemId, answer: Answer) {
    user.engine.answer_review(&user.scope, &id.to_string(), answer, None).unwrap();
}

/// A pinned memory is never replaced on a guess, so this pair is unsure under any weights.
fn in_doubt(user: &User) -> ItemId {
    let earlier = user.give(NewMemory { pinned: true, ..given("I live in Berlin.") });
    user.say("I moved to Lisbon.");
    earlier
}

#[test]
fn the_queue_has_the_pending_then_conflicts_then_the_longest_unconfirmed() {
    let world = World::new();
    let ana = world.ana();
    for (days, content) in [(-100, "I keep bees."), (-200, "我会拉小提琴。"), (-80, "My car is a Volvo.")] {
        ana.give(NewMemory { time: Some(day(days).into()), ..given(content) });
    }
    ana.give(NewMemory { time: Some(day(-300).into()), pinned: true, ..given("My sister is a pilot.") });
    ana.send([on_day(-300, said("I love jazz."))]);
    ana.project("elsewhere").give(NewMemory { time: Some(day(-300).into()), ..given("We deploy on Tuesdays.") });
    in_doubt(&ana);
    ana.set(|settings| settings.confirm_categories = vec![Category::Fact, Category::Constraint]);
    ana.say("I'm allergic to peanuts.");
    let expected = [
        (Concern::Pending, "I'm allergic to peanuts.".to_owned()),
        (Concern::Conflict, "I live in Berlin.".into()),
        (Concern::Unconfirmed, "我会拉小提琴。".into()),
        (Concern::Unconfirmed, "I keep bees.".into()),
    ];
    assert_eq!(queue(&ana), expected);

    let mut paging = Paging { size: 1, ..Paging::default() };
    for (n, asks) in ["Shall I", "You said", "这一点还成立吗", "Is this still true"].into_iter().enumerate() {
        let (page, total) = world.engine.review_queue(&ana.scope, &Filter::default(), None, &paging).unwrap();
        assert!(page.entries[0].question.starts_with(asks) && total == 4 - n, "{page:?}");
        answer(&ana, page.entries[0].memory.memory.id, Answer::Yes);
        paging.token = page.next_token;
    }
    assert!(queue(&ana).is_empty() && ana.is_told("peanuts"));
    world.wait(91);
    assert!(queue(&ana).contains(&expected[3]));
}

#[test]
fn each_answer_settles_a_conflict_and_a_second_no_harms_nothing() {
    for (given, active) in [
        (Answer::Yes, vec!["I live in Berlin.", "I moved to Lisbon."]),
        (Answer::No, vec!["I moved to Lisbon."]),
        (Answer::Reworded("I keep a flat in Berlin.".into()), vec!["I keep a flat in Berlin.", "I moved to Lisbon."]),
    ] {
        let world = World::new();
        let ana = world.ana();
        let earlier = in_doubt(&ana);
        answer(&ana, earlier, given.clone());
        if given == Answer::No {
            assert_eq!(ana.contents(Status::Superseded), ["I live in Berlin."]);
            assert!(world.engine.answer_review(&ana.scope, &earlier.to_string(), Answer::No, None).is_err());
        }
        assert_eq!(ana.active(), active);
        assert!(queue(&ana).is_empty() && ana.memory("Lisbon").doubts.is_none());
    }
}

#[test]
fn a_pending_memory_can_be_approved_in_other_words() {
    let world = World::new();
    let ana = world.ana();
    ana.set(|settings| settings.confirm_categories = vec![Category::Fact, Category::Constraint]);
    let id = ana.say("I'm allergic to peanuts.").questions[0].id;
    answer(&ana, id, Answer::Reworded("I'm allergic to cashews.".into()));
    assert_eq!(ana.active(), ["I'm allergic to cashews."]);
    assert_eq!(ana.memory("cashews").tier, Tier::LongTerm);
}

#[test]
fn a_no_withdraws_a_memory_unless_it_has_changed_since_it_was_shown() {
    let world = World::new();
    let ana = world.ana();
    ana.say("Remember that I keep bees.");
    let seen = ana.memory("bees");
    answer(&ana, seen.id, Answer::Yes);
    let late = world.engine.answer_review(&ana.scope, &seen.id.to_string(), Answer::No, Some(seen.revision));
    assert!(matches!(late, Err(Error::Stale(_))) && ana.is_told("bees"));
    answer(&ana, seen.id, Answer::No);
    assert!(ana.contents(Status::Archived).len() == 1 && !ana.is_told("bees"));
}
