//! Duplicates, refinements, replacements, doubts and tiers.

use recalld_core::memory::{Action, Slot, Status, Tier};
use recalld_engine::{Edit, Error, NewMemory, NewMessage, Recall};

use crate::{user::*, world::*};

const MOVES: [[&str; 3]; 2] =
    [["I live in Berlin.", "I live in Lisbon.", "Where do I live?"], ["我住在北京。", "我住在杭州。", "我住在哪里？"]];

#[test]
fn a_duplicate_reinforces_and_a_second_session_makes_it_long_term() {
    for words in ["I prefer window seats.", "我喜欢靠窗的座位。"] {
        let world = World::new();
        let ana = world.ana();
        ana.say(words);
        let first = ana.memory(words);
        assert_eq!(actions(&ana.say(words).changes), [Action::Added, Action::Reinforced]);
        assert_eq!(ana.memory(words).tier, Tier::Provisional);
        ana.session("s2").say(words);
        let [again] = &ana.memories(&ANY_STATUS)[..] else { panic!("there should be one memory") };
        assert_eq!((again.id, again.tier), (first.id, Tier::LongTerm));
        assert_eq!(world.engine.get(&ana.scope, &first.id.to_string()).unwrap().1.unwrap().quotes.len(), 3);
    }
}

#[test]
fn what_is_asked_for_or_given_outright_is_long_term_at_once() {
    let world = World::new();
    let ana = world.ana();
    ana.send([said("Remember that my locker is number 41."), said("请记住我的工号是7731。")]);
    ana.give(given("The office plant is a fern."));
    assert_eq!(ana.memories(&[]).iter().map(|memory| memory.tier).collect::<Vec<_>>(), [Tier::LongTerm; 3]);
}

#[test]
fn a_refinement_revises_and_keeps_the_earlier_wording() {
    for [plain, fuller] in
        [["I work as a nurse.", "I work as a nurse at Mercy Hospital."], ["我养了一只猫。", "我养了一只猫，叫团子。"]]
    {
        let world = World::new();
        let ana = world.ana();
        let id = ana.give(given(plain));
        assert_eq!(ana.give(given(fuller)), id, "{fuller}");
        assert_eq!(ana.give(given(plain)), id, "{plain}");
        let memory = ana.memory(fuller);
        let versions: Vec<_> = memory.versions().map(|version| (version.action, version.content.as_str())).collect();
        assert_eq!(versions, [(Action::Added, plain), (Action::Revised, fuller)]);
    }
}

#[test]
fn a_replacement_supersedes_and_both_stay_in_history() {
    for [old, new, question] in MOVES {
        let world = World::new();
        let ana = world.ana();
        ana.send([on_day(-200, said(old))]);
        ana.session("s2").send([on_day(-3, said(new))]);
        let (earlier, later) = (ana.memory(old), ana.memory(new));
        assert_eq!(ana.active(), [new]);
        assert_eq!((earlier.superseded_by, earlier.valid_until), (Some(later.id), Some(day(-3))));
        for id in [earlier.id, later.id] {
            let timeline = world.engine.history(&ana.scope, &id.to_string()).unwrap().timeline;
            assert_eq!(timeline.iter().map(|entry| entry.memory.content()).collect::<Vec<_>>(), [old, new]);
        }
        let hits: Vec<_> = ana.ask(question).into_iter().map(|hit| (hit.content, hit.status)).collect();
        assert_eq!(hits, [(new.into(), Status::Active), (old.into(), Status::Superseded)]);
        ana.set_status(earlier.id, Status::Active);
        assert_eq!(ana.active(), [old, new]);
    }
}

#[test]
fn a_restatement_that_brings_another_fact_loses_nothing() {
    let world = World::new();
    for (known, fuller, news) in [
        ("I live in Porto.", "I live in Porto and I'm allergic to nuts.", "nuts"),
        ("I'm a vegetarian.", "im vegetarian, also coeliac", "coeliac"),
        ("我住在北京。", "我住在北京，对花生过敏。", "花生"),
    ] {
        let user = world.user(news);
        user.give(given(known));
        user.give(given(fuller));
        assert!(user.active().iter().any(|memory| memory.contains(news)), "{fuller}");
    }
}

#[test]
fn a_replacement_is_as_important_as_what_it_replaces() {
    let world = World::new();
    let ana = world.ana();
    ana.give(NewMemory { importance: Some(5), ..slotted("dose", "I take 5 mg a day.") });
    ana.give(NewMemory { importance: Some(1), ..slotted("dose", "I take 10 mg a day.") });
    assert_eq!(ana.memory("10 mg").importance, 5);
}

fn true_on(user: &User, days: i64) -> Vec<String> {
    let hits = user.engine.recall(&Recall { as_of: Some(day(days)), ..user.query("Where do I live?") }).unwrap().hits;
    hits.into_iter().filter(|hit| hit.status == Status::Active).map(|hit| hit.content).collect()
}

#[test]
fn the_time_said_decides_in_every_order_of_arrival() {
    let world = World::new();
    let homes = ["I live in Berlin.", "我住在杭州。", "I live in Oslo.", "I live in Lisbon."];
    let home = |n: usize| NewMemory { time: Some(day(100 * n as i64 - 400).into()), ..slotted("home", homes[n]) };
    let orders = (0..256).map(|n| [n % 4, n / 4 % 4, n / 16 % 4, n / 64]).filter(|it| (0..4).all(|n| it.contains(&n)));
    for order in orders {
        let (singly, at_once) = (world.user(&format!("singly {order:?}")), world.user(&format!("at once {order:?}")));
        order.into_iter().for_each(|n| drop(singly.give_all([home(n)])));
        at_once.give_all(order.map(home));
        for user in [singly, at_once] {
            assert_eq!(user.active(), [homes[3]], "{order:?}");
            for (n, pair) in (0..).zip(homes.windows(2)) {
                assert_eq!(user.memory(pair[0]).superseded_by, Some(user.memory(pair[1]).id), "{order:?}");
                assert_eq!(true_on(&user, 100 * n - 350), [pair[0]], "{order:?}");
            }
        }
    }
}

#[test]
fn history_that_is_imported_late_does_not_replace_the_present() {
    for [old, new, _] in MOVES {
        let world = World::new();
        let ana = world.ana();
        ana.send([on_day(-2, said(new))]);
        ana.session("s0").send([on_day(-700, said(old))]);
        assert_eq!((ana.active(), true_on(&ana, -100)), (vec![new.into()], vec![old.into()]));
    }
}

#[test]
fn a_value_that_comes_back_was_not_true_in_between() {
    let world = World::new();
    let stays = [(-300, "I live in Berlin."), (-200, "I live in Lisbon."), (-100, "I live in Berlin.")];
    for order in [[0, 1, 2], [1, 0, 2], [1, 2, 0], [2, 1, 0]] {
        let user = world.user(&format!("{order:?}"));
        for (days, words) in order.map(|n| stays[n]) {
            user.give(NewMemory { time: Some(day(days).into()), ..slotted("home", words) });
        }
        stays.iter().for_each(|&(days, words)| assert_eq!(true_on(&user, days + 50), [words], "{order:?}"));
    }
}

#[test]
fn a_doubt_keeps_both_ranks_the_newer_first_and_is_settled_by_the_answer() {
    for ([old, new, query], still_true) in MOVES.into_iter().flat_map(|moves| [(moves, true), (moves, false)]) {
        let world = World::new();
        let ana = world.ana();
        // A pinned memory is never replaced on a guess, so this pair is unsure under any weights.
        let earlier = ana.give(NewMemory { pinned: true, ..given(old) });
        let question = ana.say(new).questions.remove(0);
        assert_eq!((question.id, question.earlier), (ana.memory(new).id, Some(earlier)));
        assert!(question.text.contains(old.trim_end_matches(['.', '。'])));
        assert_eq!(ana.active(), [old, new]);
        assert_eq!(ana.ask(query)[0].content, new);

        ana.confirm(question.id, still_true);
        assert_eq!(ana.active(), if still_true { vec![old, new] } else { vec![new] });
        assert!(matches!(world.engine.confirm(&ana.scope, &question.id.to_string(), true), Err(Error::Invalid(_))));
        assert_eq!(ana.say(new).questions, []);
    }
}

#[test]
fn a_late_arrival_raises_its_question_and_saying_it_again_answers_it() {
    let world = World::new();
    let (ana, [old, new, _]) = (world.ana(), MOVES[0]);
    let later = ana.give(given(new));
    let asked = ana.give_all([NewMemory { pinned: true, time: Some(day(-9).into()), ..given(old) }]).questions;
    assert_eq!(asked.iter().map(|question| question.id).collect::<Vec<_>>(), [later]);
    ana.say(old);
    assert_eq!((ana.active(), ana.memory(old).doubts), (vec![old.into()], None));
}

#[test]
fn slots_that_a_caller_sets_overrule_the_guess() {
    let world = World::new();
    let ana = world.ana();
    let many = |words| NewMemory { slot: Some(Slot::given("", "city", true).unwrap()), ..given(words) };
    ana.give_all([slotted("motto", "Slow and steady."), slotted(" Motto ", "知行合一。")]);
    for memory in [slotted("summer", "I live in Oslo."), slotted("winter", "I live in Faro.")] {
        ana.give(memory);
    }
    assert_eq!(ana.active(), ["知行合一。", "I live in Oslo.", "I live in Faro."]);
    let bo = world.user("bo");
    MOVES[0][..2].iter().for_each(|words| drop(bo.give_all([many(words)])));
    assert_eq!(bo.active(), MOVES[0][..2]);
}

#[test]
fn speakers_projects_and_users_are_kept_apart() {
    for [old, new, _] in MOVES {
        let world = World::new();
        let ana = world.ana();
        let by = |name: &str, words| NewMessage { speaker: Some(name.into()), ..said(words) };
        ana.send([by("Kim", old), by("Lee", new), by("Max", old)]);
        assert_eq!(ana.active(), [old, new, old]);

        let bo = world.user("bo");
        bo.project("a").say(old);
        bo.project("b").say(new);
        assert_eq!([bo.project("a").active(), bo.project("b").active()], [[old], [new]]);
        assert!(bo.active().is_empty());
        let foreign = ana.memory(old).id.to_string();
        assert!(matches!(world.engine.get(&bo.scope, &foreign), Err(Error::NotFound(_))));
    }
}

#[test]
fn an_edit_outdates_its_source_and_a_stale_edit_is_refused() {
    let world = World::new();
    let ana = world.ana();
    ana.say("I live in Berlin.");
    let before = ana.memory("Berlin");
    ana.reword(before.id, "I live in Bern.");
    let hits = ana.ask("Where do I live?");
    assert_eq!(hits[0].content, "I live in Bern.");
    assert!(hits.iter().all(|hit| !hit.content.contains("Berlin") || hit.status == Status::Superseded));
    let pin = Edit { pinned: Some(true), ..Edit::default() };
    let stale = world.engine.update(&ana.scope, &before.id.to_string(), pin, Some(before.revision));
    assert!(matches!(stale, Err(Error::Stale(_))) && !ana.memory("Bern.").pinned);
}

#[test]
fn a_fact_that_only_shares_a_name_or_a_thing_is_no_duplicate() {
    let world = World::new();
    for pair in [
        ["Water the ferns.", "I collect ferns."],
        ["Call Marek.", "Marek is my accountant."],
        ["我喜欢成都。", "我出生在成都。"],
    ] {
        let user = world.user(pair[0]);
        for (day, words) in [-9, 0].into_iter().zip(pair) {
            user.give(NewMemory { time: on_day(day, said(words)).time, ..given(words) });
        }
        assert_eq!(user.active(), pair);
    }
}
