//! Which of an LLM's proposals are taken, and that each is taken back with its source.

use recalld_core::{
    memory::{Action, Category, Status},
    settings::Strength,
};
use recalld_engine::{Edit, Level, NewMemory, Outcome, Paging, Refine, Target, Work};
use serde_json::json;

use crate::{llm::*, user::*, world::*};

/// Local judgement finds nothing in it.
const TERSE: &str = "Any snack ideas? So sleepy right now, I just started my night shifts.";
const SISTER: [&str; 2] = ["My sister Zelda is a nurse.", "She lives in Oslo."];
const JOINED: &str = "My sister Zelda lives in Oslo.";

fn tell_of_sister(ana: &User) {
    ana.send([with_id("name", said(SISTER[0])), with_id("home", said(SISTER[1]))]);
    assert_eq!(ana.extract(&SISTER, JOINED), TAKEN);
    assert_eq!(ana.active(), [SISTER[0], JOINED]);
}

#[test]
fn a_mined_memory_is_reworded_and_not_doubled() {
    let world = World::new().with_llm();
    let ana = world.ana();
    ana.say("well i'm allergic to peanuts btw");
    let mined = ana.memory("peanuts");
    assert_eq!(ana.extract(&["allergic to peanuts"], "I'm allergic to peanuts."), TAKEN);
    let refined = ana.memory("peanuts");
    assert_eq!(ana.active(), ["I'm allergic to peanuts."]);
    assert_eq!((refined.id, refined.importance, &refined.history[0]), (mined.id, mined.importance, &mined.current));

    let ming = world.user("ming");
    ming.say("其实我对花生过敏啊");
    assert_eq!(ming.extract(&["对花生过敏"], "我对花生过敏。"), TAKEN);
    assert_eq!(ming.active(), ["我对花生过敏。"]);
}

#[test]
fn a_slot_keeps_no_word_of_another_turn() {
    let world = World::new().with_llm();
    let (ana, walks) = (world.ana(), "I take her to agility class every week.");
    ana.send([with_id("name", said("My dog is called Quixote.")), said(walks)]);
    let job = ana.job_for(Work::Extract).unwrap();
    let mut memory = proposal(&job, &[walks], walks);
    memory["slot"] = json!({"subject": "Quixote", "attribute": "hobby", "many": true});
    assert_eq!(ana.answer(&job, json!({"memories": [memory]})), TAKEN);
    ana.forget_message("name");
    assert!(!world.stores(&ana, "Quixote"));
}

#[test]
fn a_missed_memory_is_added_under_the_users_settings_and_goes_with_its_turn() {
    let world = World::new().with_llm();
    let [ana, ben] = ["ana", "ben"].map(|name| world.user(name).session("s1"));
    ben.set(|settings| settings.confirm_categories = vec![Category::Fact]);
    for (user, status) in [(&ana, Status::Active), (&ben, Status::Pending)] {
        user.send([with_id("m", said(TERSE))]);
        assert_eq!(user.memories(&ANY_STATUS), []);
        assert_eq!(user.extract(&["my night shifts"], "I started night shifts."), TAKEN);
        assert_eq!(user.contents(status), ["I started night shifts."]);
        user.forget_message("m");
        assert!(!world.stores(user, "night"));
    }
}

#[test]
fn what_is_invented_trivial_doubted_or_not_the_users_own_is_dropped() {
    let world = World::new().with_llm();
    let ana = world.ana();
    ana.send([
        said("I'm allergic to peanuts and I live in Porto."),
        replied("You own a yacht."),
        said("Translate this:\n\nI am a secret agent."),
    ]);
    let (before, job) = (ana.memories(&ANY_STATUS), ana.job_for(Work::Extract).unwrap());
    let sound = proposal(&job, &["I live in Porto"], "I live in Porto.");
    let spoilt = |field: &str, value| {
        let mut proposal = sound.clone();
        proposal[field] = value;
        proposal
    };
    let memories = [
        spoilt("importance", json!(1)),
        spoilt("confidence", json!(0.3)),
        spoilt("sources", json!([])),
        spoilt("sources", json!([{"id": 99, "quote": "I live in Porto"}])),
        spoilt("sources", json!([{"id": 2, "quote": "I reside in Porto"}])),
        spoilt("content", json!("I live in Lisbon.")),
        spoilt("content", json!("I don't live in Porto.")),
        spoilt("content", json!("我住在波尔图。")),
        proposal(&job, &["own a yacht"], "I own a yacht."),
        proposal(&job, &["a secret agent"], "I am a secret agent."),
    ];
    assert_eq!(ana.answer(&job, json!({"memories": memories})), Outcome::Applied { taken: 0, dropped: 10 });
    assert_eq!(ana.memories(&ANY_STATUS), before);
}

#[test]
fn an_answer_that_fails_the_built_in_examples_changes_nothing() {
    let world = World::new().with_llm();
    let ana = world.ana();
    ana.say("I love green tea.");
    ana.say("I love jasmine tea.");
    let job = ana.job_for(Work::Extract).unwrap();
    assert_eq!(ana.answer(&job, json!({"memories": [proposal(&job, &["sneezed"], "I sneezed.")]})), Outcome::Unsound);
    assert_eq!(ana.answer(&job, json!({"memories": "none"})), Outcome::Malformed);
    let job = ana.job_for(Work::Compare).unwrap();
    let all = Vec::from_iter((1..=5).map(|id| json!({"id": id, "verdict": "replace", "merged": null})));
    assert_eq!(ana.answer(&job, json!({"verdicts": all})), Outcome::Unsound);
    assert_eq!(ana.active().len(), 2);
}

#[test]
fn an_edit_or_a_pin_wins_also_in_flight() {
    let world = World::new().with_llm();
    let edits = [
        Edit { content: Some("I keep wasps.".into()), ..Edit::default() },
        Edit { pinned: Some(true), ..Edit::default() },
    ];
    for (name, edit) in ["ana", "ben"].into_iter().zip(edits) {
        let user = world.user(name);
        user.say("well i keep bees");
        let job = user.job_for(Work::Extract).unwrap();
        let edited = user.update(user.memory("bees").id, edit);
        assert_eq!(user.answer(&job, json!({"memories": [proposal(&job, &["keep bees"], "I keep bees.")]})), DROPPED);
        assert_eq!(user.memories(&ANY_STATUS), [edited]);
    }
}

#[test]
fn a_missed_memory_is_not_added_over_a_pinned_one_or_once_it_is_taken_back() {
    let world = World::new().with_llm();
    let [ana, ben] = ["ana", "ben"].map(|name| world.user(name).session("s1"));
    ana.give(NewMemory { pinned: true, ..given("I started night shifts.") });
    ana.say(TERSE);
    ben.send([said(TERSE), replied("Try nuts."), said("Forget that I started night shifts.")]);
    for user in [ana, ben] {
        let before = user.memories(&ANY_STATUS);
        assert_eq!(user.extract(&["my night shifts"], "I started night shifts."), DROPPED);
        assert_eq!(user.memories(&ANY_STATUS), before);
    }
}

#[test]
fn a_wording_is_taken_back_when_any_of_its_sources_is_forgotten_or_corrected() {
    let world = World::new().with_llm();
    let [ana, ben, cy, dee] = ["ana", "ben", "cy", "dee"].map(|name| world.user(name).session("s1"));
    [&ana, &ben, &cy, &dee].into_iter().for_each(tell_of_sister);
    ana.forget_message("name");
    ben.forget(item(ben.memory("nurse").id));
    for user in [&ana, &ben] {
        assert!(!world.stores(user, "Zelda") && user.active() == [SISTER[1]], "{:?}", user.active());
    }
    cy.reword(cy.memory("nurse").id, "My sister Yara is a nurse.");
    assert_eq!(cy.active(), ["My sister Yara is a nurse.", SISTER[1]]);

    dee.set(|settings| settings.message_retention_days = 1);
    world.wait(2);
    dee.upkeep();
    assert_eq!((dee.transcript().len(), dee.active()), (0, vec![SISTER[0].into(), JOINED.into()]));
    dee.forget(item(dee.memory("nurse").id));
    assert!(!world.stores(&dee, "Zelda"));
}

#[test]
fn a_verdict_supersedes_or_corrects_and_only_asks_about_what_is_pinned() {
    let world = World::new().with_llm();
    for (name, verdict, pinned) in [("ana", "replace", false), ("ben", "correct", false), ("cy", "replace", true)] {
        let user = world.user(name);
        user.send([on_day(-9, said("I love green tea."))]);
        let earlier = user.memory("green").id;
        user.update(earlier, Edit { pinned: Some(pinned), ..Edit::default() });
        user.say("I love jasmine tea.");
        assert_eq!(user.judge(verdict, None), TAKEN);
        let (earlier, later) = (user.memory("green"), user.memory("jasmine"));
        assert_eq!(earlier.superseded_by, Some(later.id).filter(|_| !pinned));
        assert_eq!(later.doubts, Some(earlier.id).filter(|_| pinned));
        assert_eq!(earlier.status_as_of(day(-5)) == Status::Active, verdict == "replace");
    }
}

#[test]
fn a_verdict_undoes_a_wrong_local_replacement() {
    let world = World::new().with_llm();
    let ana = world.ana();
    ana.say("I live in Berlin.");
    ana.say("I moved to Lisbon.");
    assert_eq!((ana.active().len(), ana.judge("unrelated", None), ana.active().len()), (1, TAKEN, 2));
}

#[test]
fn a_merge_keeps_every_word_and_comes_apart_on_a_forget() {
    let world = World::new().with_llm();
    let merged = "I love green tea and I love jasmine tea.";
    let users = ["ana", "ben", "cy", "dee"].map(|name| world.user(name).session("s1"));
    for user in &users {
        user.send([with_id("green", said("I love green tea."))]);
        user.send([with_id("jasmine", said("I love jasmine tea."))]);
    }
    assert_eq!(users[3].judge("supplement", Some("I love green tea.")), DROPPED);
    for user in &users[..3] {
        assert_eq!((user.judge("supplement", Some(merged)), user.active()), (TAKEN, vec![merged.into()]));
    }
    users[0].forget_message("green");
    users[1].forget_message("jasmine");
    let absorbed = users[2].memories(&[Status::Archived]).remove(0);
    assert_eq!(absorbed.current.action, Action::Merged);
    users[2].forget(item(absorbed.id));
    for (user, (gone, left)) in
        users.iter().zip([("green tea", "jasmine"), ("jasmine", "green"), ("jasmine tea", "green")])
    {
        assert_eq!(user.active(), [format!("I love {left} tea.")]);
        assert!(!world.stores(user, gone), "{gone}");
    }
}

#[test]
fn a_summary_loses_each_line_with_its_source_and_goes_with_its_session() {
    let world = World::new().with_llm();
    let ana = world.ana().session("tuesday");
    ana.send([with_id("ask", said("Any hotels in Lisbon?")), replied("Try the Avenida."), said("I keep bees.")]);
    world.engine.end_session(&ana.scope).unwrap();
    let job = ana.job_for(Work::Summarise).unwrap();
    let lines = [
        ("hotels", "The user asked about hotels in Lisbon."),
        ("bees", "The user keeps bees."),
        ("Avenida", "The user booked the Avenida."),
    ];
    let lines = lines.map(|(source, text)| json!({"sources": [id_of(&job, source)], "text": text}));
    assert_eq!(ana.answer(&job, json!({"lines": lines})), Outcome::Applied { taken: 2, dropped: 1 });
    let summary = || world.engine.list_sessions(&ana.scope, &Paging::default()).unwrap().entries.remove(0).text;
    assert_eq!(summary(), "The user asked about hotels in Lisbon.\nThe user keeps bees.");

    ana.set_status(ana.memory("bees").id, Status::Archived);
    ana.forget_message("ask");
    assert!(summary().is_empty() && !world.stores(&ana, "Lisbon"));
    ana.forget_session();
    assert!(!world.stores(&ana, "tuesday"));
}

#[test]
fn the_profile_is_written_weekly_and_is_never_stale() {
    let world = World::new().with_llm();
    let ana = world.ana().project("atlas");
    ana.set(|settings| settings.strength = Strength::Strong);
    ana.give_all(["I keep bees.", "I live in Graz.", "I am a nurse.", "I play the oboe."].map(given));
    let job = ana.job_for(Work::Profile).unwrap();
    let line = |sources: &[&str], text| json!({"aspect": "background", "sources": Vec::from_iter(sources.iter().map(|it| id_of(&job, it))), "text": text});
    let lines = [
        line(&["nurse", "Graz"], "I am a nurse and live in Graz."),
        line(&["bees", "oboe"], "I keep bees and play the oboe."),
        line(&["nurse"], "I am a surgeon."),
    ];
    assert_eq!(ana.answer(&job, json!({"lines": lines})), Outcome::Applied { taken: 2, dropped: 1 });
    let traits = |user: &User| world.engine.profile(&user.scope, None).unwrap().traits.len();
    assert_eq!((traits(&ana), traits(&ana.project(""))), (2, 0));
    let tight = world.engine.profile(&ana.scope, Some(112)).unwrap().text;
    assert!(tight.contains(" and "), "{tight}");

    ana.say("I moved to Linz.");
    assert_eq!(traits(&ana), 1);
    ana.forget(item(ana.memory("oboe").id));
    assert!(traits(&ana) == 0 && !world.stores(&ana, "oboe"));

    assert!(ana.job_for(Work::Profile).is_none());
    world.wait(7);
    ana.give(given("I speak Welsh."));
    let job = ana.job_for(Work::Profile).unwrap();
    assert!(job.input.contains("Welsh") && !job.input.contains("oboe"));
    ana.answer(&job, json!({"lines": []}));
    world.engine.refine(&ana.scope, Refine { profile: true, ..Refine::default() }).unwrap();
    assert_eq!(ana.due().unwrap().work, Work::Profile);
    ana.session("").forget(Target::Entire(Level::Project));
    assert!(!world.stores(&ana, "atlas"));
}
