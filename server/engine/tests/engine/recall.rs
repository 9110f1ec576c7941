//! The options of a recall, and the shape of its hits.

use recalld_core::{item::Kind, memory::Status, message::Role};
use recalld_engine::{Cut, NewMemory, Recall};

use crate::{user::*, world::*};

fn two_subjects<'a>(world: &'a World) -> User<'a> {
    let ana = world.ana();
    ana.say("My dentist is Dr Okafor, on Elm Street.");
    ana.session("s2").say("The boiler was serviced by Hotpoint and is due again in autumn.");
    ana.session("now")
}

#[test]
fn a_follow_up_leans_on_the_turns_given_or_else_on_the_sessions_own() {
    let world = World::new();
    let ana = two_subjects(&world);
    let turns = [(Role::User, "Who looks after my teeth?"), (Role::Assistant, "Let me see."), (Role::User, "那个呢")];
    let given = Recall { turns: turns.map(|(role, text)| (role, text.to_owned())).into(), ..ana.query("") };
    assert!(world.engine.recall(&given).unwrap().hits[0].content.contains("Okafor"));

    ana.send([said("Is the boiler all right?"), replied("Let me see."), said("what about that one?")]);
    let hits = ana.ask("what about that one?");
    assert!(hits[0].content.contains("Hotpoint"), "{}", hits[0].content);
    assert!(hits.iter().all(|hit| !hit.content.contains("that one")));
    assert!(ana.ask("Who is my dentist?")[0].content.contains("Okafor"));
}

#[test]
fn a_memory_and_its_message_are_one_hit() {
    let world = World::new();
    let ana = world.ana();
    ana.send([with_id("m1", said("I'm allergic to peanuts."))]);
    let hits = ana.ask("peanuts");
    assert_eq!((hits.len(), hits[0].item.kind(), hits[0].message_ids[0].as_str()), (1, Kind::Memory, "m1"));
}

#[test]
fn an_outdated_sentence_ranks_below_its_replacement_and_spares_the_rest_of_its_message() {
    let world = World::new();
    let ana = world.ana();
    ana.send([on_day(-90, said("I live in Berlin. I have a cat called Miso."))]);
    ana.session("s2").say("I moved to Lisbon.");
    let recalled = world.engine.recall(&ana.query("Berlin")).unwrap();
    let [first, second, ..] = &recalled.hits[..] else { panic!("too few hits") };
    assert!(first.content.contains("Lisbon") && first.status == Status::Active);
    assert!(second.content.contains("Berlin") && second.status == Status::Superseded);
    assert!(recalled.context.contains("Outdated:") && recalled.context.contains("replaced by"));
    let cat = ana.ask("What is my cat called?").remove(0);
    assert_eq!((cat.content.as_str(), cat.status), ("I have a cat called Miso.", Status::Active));
}

#[test]
fn explain_gives_parts_that_add_up_and_why_the_rest_was_cut() {
    let world = World::new();
    let ana = two_subjects(&world);
    let recalled =
        world.engine.recall(&Recall { explain: true, ..Recall::new(ana.scope.clone(), "Who is my dentist?") }).unwrap();
    let signals = recalled.hits[0].signals;
    assert!((signals.parts().map(|(.., share)| share).sum::<f32>() - signals.score()).abs() < 1e-3);
    let (missed, cut) = &recalled.near_misses[0];
    assert!(
        missed.content.contains("boiler") && *cut == Cut::Relevance && missed.relevance < recalled.hits[0].relevance
    );
}

#[test]
fn the_reranker_is_heard_only_when_asked_for_and_favours_the_answer() {
    let world = World::new();
    let ana = two_subjects(&world);
    let opinions = |rerank| {
        let hits = world.engine.recall(&Recall { rerank, ..ana.query("谁是我的牙医？") }).unwrap().hits;
        assert!(hits[0].content.contains("Okafor"));
        hits.iter().map(|hit| hit.signals.parts().last().unwrap().2).collect::<Vec<_>>()
    };
    assert_eq!(opinions(false), [0.0, 0.0]);
    assert!(matches!(opinions(true)[..], [best, other] if best == 0.0 && other < 0.0));
}

#[test]
fn the_doctor_names_the_project_that_holds_the_answer() {
    let world = World::new();
    let ana = world.ana();
    ana.project("billing").give(given("The invoices are stored in Redshift."));
    ana.give(given("I play the oboe."));
    let found = world.engine.diagnose(&ana.scope, "Where are the invoices stored?").unwrap();
    assert!(found.findings.iter().any(|finding| finding.contains("\"billing\"")), "{:?}", found.findings);
    assert_eq!((found.active_memories, found.elsewhere, found.hits.len()), (1, 1, 1));
    assert!(found.separation > 0.95);
}

#[test]
fn the_past_is_given_in_the_words_of_that_time() {
    let world = World::new();
    let ana = world.ana();
    ana.give(NewMemory { time: Some(day(-300).into()), ..slotted("employer", "I work at Acme.") });
    let later = ana.give(NewMemory { time: Some(day(-200).into()), ..slotted("employer", "I work at Globex.") });
    ana.reword(later, "I work at Initech.");
    let context =
        world.engine.recall(&Recall { as_of: Some(day(-100)), ..ana.query("Where do I work?") }).unwrap().context;
    assert!(context.contains("Globex") && !context.contains("Initech"), "{context}");
}

#[test]
fn a_tight_budget_keeps_the_sentence_or_clause_that_matched() {
    let world = World::new();
    let ana = world.ana();
    let (english, chinese) = ("The review covered hiring and plants. ".repeat(40), "大家讨论了招聘和绿植，".repeat(40));
    ana.give(given(&format!("{english}The boat is moored at pier nine. {english}")));
    ana.send([replied(&format!("{chinese}备用钥匙在蓝色花盆下面，{chinese}"))]);
    for (query, words) in [("Where is the boat moored?", "pier nine"), ("备用钥匙在哪？", "蓝色花盆")] {
        let context = world.engine.recall(&Recall { token_budget: 220, limit: 1, ..ana.query(query) }).unwrap().context;
        assert!(context.contains(words), "{context}");
    }
}

#[test]
fn the_assistants_echo_is_outdated_with_the_fact() {
    let world = World::new();
    let ana = world.ana();
    ana.send([on_day(-90, said("I live in Oslo.")), on_day(-90, replied("Got it, you live in Oslo."))]);
    ana.session("s2").say("I moved to Bergen.");
    let hits = ana.ask("Where do I live?");
    let of_oslo: Vec<_> = hits.iter().filter(|hit| hit.content.contains("Oslo")).map(|hit| hit.status).collect();
    assert_eq!(of_oslo, [Status::Superseded; 2]);
    assert!(hits[0].content.contains("Bergen"));
}

#[test]
fn replacing_one_fact_of_a_sentence_leaves_the_other_active() {
    let world = World::new();
    let ana = world.ana();
    ana.send([on_day(-90, said("I live in Porto and I'm allergic to nuts."))]);
    ana.session("s2").say("I moved to Faro.");
    let hits = ana.ask("Suggest a snack");
    assert_eq!((hits[0].content.contains("nuts"), hits[0].status), (true, Status::Active));
    assert!(hits.iter().all(|hit| hit.status == Status::Superseded || !hit.content.contains("Porto")));
}
