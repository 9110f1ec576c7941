//! "Forget that…" in chat.

use recalld_core::memory::{Action, Status};
use recalld_engine::{Edit, NewMessage};

use crate::{user::*, world::*};

/// A fact, its echo, another fact, the request, its acknowledgement, and the word that must go.
const TALKS: [[&str; 6]; 2] = [
    [
        "I live in Graz.",
        "Graz is a lovely city.",
        "I play the oboe.",
        "Please forget that I live in Graz.",
        "Done, I have forgotten that you live in Graz.",
        "Graz",
    ],
    [
        "我住在杭州。",
        "杭州是个好地方。",
        "我喜欢弹钢琴。",
        "请忘掉我住在杭州。",
        "好的，我已经忘掉你住在杭州了。",
        "杭州",
    ],
];

#[test]
fn it_archives_the_memory_hides_every_trace_and_can_be_undone() {
    for ([fact, echo, other, request, done, word], at_once) in
        TALKS.into_iter().flat_map(|it| [(it, true), (it, false)])
    {
        let world = World::new();
        let ana = world.ana();
        let talk = [said(fact), replied(echo), said(other), said(request), replied(done)];
        talk.chunks(if at_once { 5 } else { 1 }).for_each(|turns| drop(ana.send(turns)));
        assert_eq!((ana.active(), ana.memory(word).current.action), (vec![other.into()], Action::Retracted));
        assert!(!ana.is_told(word), "{word}");
        assert_eq!(ana.transcript().len(), 5);

        ana.set_status(ana.memory(word).id, Status::Active);
        assert_eq!(ana.active(), [fact, other]);
        assert!(ana.is_told(word));
    }
}

#[test]
fn asking_twice_does_not_bring_it_back_and_a_later_forget_erases_the_requests() {
    for [fact, echo, _, request, done, word] in TALKS {
        let world = World::new();
        let ana = world.ana();
        ana.send([said(fact), replied(echo)]);
        ["s2", "s3"].iter().for_each(|id| drop(ana.session(id).send([said(request), replied(done)])));
        assert!(!ana.is_told(word), "{word}");
        ana.forget(item(ana.memory(word).id));
        assert!(!world.stores(&ana, word), "{:?}", ana.transcript());
    }
}

#[test]
fn it_reaches_a_memory_that_has_aged_out() {
    let world = World::new();
    let (ana, [fact, _, _, request, ..]) = (world.ana(), TALKS[0]);
    ana.say(fact);
    ana.update(ana.memory(fact).id, Edit { importance: Some(1), ..Edit::default() });
    world.wait(100);
    assert_eq!(actions(&ana.upkeep()), [Action::AgedOut]);
    ana.say(request);
    assert!(!ana.is_told("Graz"));
}

#[test]
fn a_bare_request_means_the_last_turn_and_nothing_earlier() {
    for [fact, aside, request] in [
        ["I'm allergic to peanuts.", "What time is it in Tokyo?", "Forget what I just said."],
        ["我对花生过敏。", "东京现在几点？", "忘掉我刚才说的。"],
    ] {
        let world = World::new();
        let (ana, bo) = (world.ana(), world.user("bo").session("s1"));
        ana.send([said(fact), replied("OK.")]);
        ana.say(request);
        assert!(ana.active().is_empty(), "{request}");
        bo.send([said(fact), said(aside), said(request)]);
        assert_eq!(bo.active(), [fact]);
    }
}

#[test]
fn it_leaves_other_values_and_other_speakers_alone() {
    let world = World::new();
    let (ana, [fact, _, _, request, ..]) = (world.ana(), TALKS[0]);
    ana.send([said("I live in Lisbon."), NewMessage { speaker: Some("Kim".into()), ..said(fact) }, said(request)]);
    assert_eq!(ana.active(), ["I live in Lisbon.", fact]);
}

#[test]
fn it_may_name_only_the_attribute_or_the_topic() {
    let world = World::new();
    let mut missed = Vec::new();
    for [fact, request] in [
        ["我住在苏州。", "忘掉我住的地方。"],
        ["我住在苏州。", "忘掉我的住址。"],
        ["我住在苏州。", "把我的住址忘了吧。"],
        ["我月薪两万。", "别记住我的工资。"],
        ["I live in Graz.", "Forget my address."],
        ["I earn 60k a year.", "Please forget my salary."],
        ["I'm seeing a therapist.", "Forget everything I told you about therapy."],
    ] {
        let (user, other) = (world.user(request).session("s1"), "I play the oboe.");
        user.send([said(fact), said(other)]);
        assert_eq!(user.active().len(), 2, "{fact}");
        user.say(request);
        missed.extend((user.active() != [other]).then_some(request));
    }
    assert!(missed.is_empty(), "{missed:?}");
}

#[test]
fn an_attribute_or_a_topic_that_is_not_stored_archives_nothing() {
    let world = World::new();
    let ana = world.ana();
    let facts = ["我住在苏州。", "I have a cat.", "My sister earns 60k a year.", "I work as a translator."];
    ana.give_all(facts.map(given));
    for request in [
        "忘掉我的工资。",
        "忘掉他的住址。",
        "忘掉我姐姐的住址。",
        "Forget my salary.",
        "Forget my email address.",
        "Forget about my dog.",
        "Forget everything I told you about therapy.",
        "Forget everything I told you about the transplant.",
    ] {
        ana.say(request);
        assert!(ana.contents(Status::Archived).is_empty(), "{request}");
    }
}

#[test]
fn a_chinese_request_may_name_the_fact_by_a_question_word() {
    let world = World::new();
    let ana = world.ana();
    ana.say("我住在苏州。");
    ana.say("忘记我住在哪里了。");
    assert!(ana.is_told("苏州"));
    ana.say("忘记我住在哪里。");
    assert!(!ana.is_told("苏州"));
}
