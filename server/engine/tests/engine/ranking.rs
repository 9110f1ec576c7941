//! What comes first, and what does not come at all.

use recalld_core::hit::Hit;
use recalld_engine::{Cut, Moment, NewMemory, NewMessage, Recall};

use crate::{user::*, world::*};

fn by(name: &str, content: &str) -> NewMessage {
    NewMessage { speaker: Some(name.into()), ..said(content) }
}

#[track_caller]
fn assert_first(hits: &[Hit], words: &str) {
    let contents: Vec<_> = hits.iter().map(|hit| &hit.content).collect();
    assert!(contents.first().is_some_and(|first| first.contains(words)), "wanted {words:?} first in {contents:?}");
}

fn with_defaults(user: &User, query: &str) -> Vec<Hit> {
    user.engine.recall(&Recall::new(user.scope.clone(), query)).unwrap().hits
}

#[test]
fn a_constraint_is_found_by_the_task_that_it_bears_on() {
    let world = World::new();
    let ana = world.ana();
    for fact in ["I'm allergic to seafood.", "I'm terrified of flying.", "My laptop runs Debian.", "我睡眠很浅，怕吵。"]
    {
        ana.session(fact).say(fact);
    }
    assert_first(&with_defaults(&ana, "What shall we order tonight?"), "seafood");
    assert_first(&with_defaults(&ana, "Plan my trip to Rome"), "flying");
    assert_first(&with_defaults(&ana, "今晚吃点什么好？"), "seafood");
}

#[test]
fn a_question_that_nothing_answers_gets_nothing() {
    let world = World::new();
    let ana = world.ana();
    ana.give_all([given("My cat is called Miso."), given("我在银行工作。"), given("I play the oboe.")]);
    for query in ["Why is the sea salty?", "光速是多少？", "How do I change a tyre?", "Write a haiku about rain"]
    {
        let recalled = world.engine.recall(&Recall::new(ana.scope.clone(), query)).unwrap();
        assert_eq!((recalled.hits.len(), recalled.context.as_str()), (0, ""), "{query}");
    }
    assert_eq!(with_defaults(&ana, "What is my cat's name?").len(), 1);
}

#[test]
fn an_answer_is_found_by_the_question_before_it_and_by_its_speaker() {
    let world = World::new();
    let group = world.ana();
    group.send([
        by("Noor", "Where did you end up going for the honeymoon?"),
        by("Ivo", "Madeira, for ten days."),
        by("Noor", "Lovely. I took up fencing this spring."),
        by("Ivo", "Funny, I took up rowing this spring."),
    ]);
    assert_first(&group.ask("Where did Ivo go on honeymoon?"), "Madeira");
    assert_first(&group.ask("What did Noor take up this spring?"), "fencing");
    assert_first(&group.ask("What did Ivo take up this spring?"), "rowing");
}

#[test]
fn the_assistants_words_come_first_only_when_they_are_asked_for() {
    let world = World::new();
    let ana = world.ana();
    ana.send([said("I'm reading a novel by Le Guin."), replied("For your next novel I recommend Piranesi.")]);
    assert_first(&ana.ask("Which novel did you recommend?"), "Piranesi");
    assert_first(&ana.ask("Which novel did I tell you I was reading?"), "Le Guin");
}

#[test]
fn age_breaks_a_tie_and_buries_nothing() {
    let world = World::new();
    let ana = world.ana();
    ana.give(NewMemory { time: Some(day(-2000).into()), ..given("My tetanus jab was done at the Elm Street clinic.") });
    ana.send(
        ["The clinic called about a parking form.", "Work was slow.", "I made soup.", "The bus was late."].map(said),
    );
    assert_first(&with_defaults(&ana, "Where did I get my tetanus jab?"), "Elm Street");

    ana.session("new").send([on_day(-1, replied("The build takes 9 minutes."))]);
    ana.session("old").send([on_day(-400, replied("The build takes 7 minutes."))]);
    assert_first(&ana.ask("How long does the build take now?"), "9 minutes");
}

#[test]
fn copies_do_not_crowd_out_another_answer() {
    let world = World::new();
    let ana = world.ana();
    for n in 0..8 {
        ana.session(&n.to_string()).send([replied("The backup job runs on the storage server.")]);
    }
    ana.send([replied("Backups are kept for thirty days.")]);
    let recalled = world.engine.recall(&Recall { limit: 2, explain: true, ..ana.query("backup job") }).unwrap();
    assert!(recalled.hits[1].content.contains("thirty days"));
    assert!(recalled.near_misses.iter().any(|(_, cut)| *cut == Cut::Duplicate));
}

#[test]
fn a_date_is_read_in_the_callers_zone_and_boosts_without_filtering() {
    let world = World::new();
    let ana = world.ana();
    let at = |time: &str, content| {
        let moment = Moment { time: time.parse().unwrap(), offset: Some(jiff::tz::offset(8)) };
        NewMessage { time: Some(moment), ..said(content) }
    };
    // In UTC these are the 9th and the 10th.
    ana.session("a").send([at("2026-03-10T07:00:00+08:00", "I had lunch at the noodle bar.")]);
    ana.session("b").send([at("2026-03-11T07:00:00+08:00", "I had lunch at the dumpling bar.")]);
    assert_first(&ana.ask("Where did I have lunch on 10 March 2026?"), "noodle");
    assert_first(&ana.ask("我2026年3月11日在哪儿吃的午饭？"), "dumpling");
    assert_eq!(with_defaults(&ana, "Where did I have lunch in 2021?").len(), 2);
}

#[test]
fn one_sentence_of_a_long_paste_is_found_by_its_meaning() {
    let world = World::new();
    let ana = world.ana();
    let log = |lines: std::ops::Range<u32>| {
        lines.map(|n| format!("worker {n} finished batch {} in {} ms\n", n * 7, n % 90)).collect::<String>()
    };
    ana.send([
        said("My bike is red."),
        said(&format!("{}FATAL: the TLS certificate has expired\n{}", log(0..150), log(150..300))),
    ]);
    let recalled = world
        .engine
        .recall(&Recall { token_budget: 150, ..Recall::new(ana.scope.clone(), "What was wrong with the certificate?") })
        .unwrap();
    assert_first(&recalled.hits, "has expired");
    assert!(recalled.hits[0].content.len() < 1500 && recalled.context.contains("has expired"), "{}", recalled.context);
}
