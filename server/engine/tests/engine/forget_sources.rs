//! Forget on a message or a session, and what that leaves of the memories that it stated.

use recalld_core::memory::Section;
use recalld_engine::{NewMemory, NewMessage};

use crate::{user::*, world::*};

/// A statement, a fuller one, and the word that only the fuller has.
const REFINEMENTS: [[&str; 3]; 2] = [
    ["I work as a nurse", "I work as a nurse at Mercy Hospital", "Mercy"],
    ["我养了一只猫", "我养了一只猫，叫团子", "团子"],
];

/// A turn that is mined under any weights.
fn told(words: &str) -> NewMessage {
    said(&format!("{}{words}", if words.is_ascii() { "Remember that " } else { "请记住" }))
}

#[test]
fn a_message_takes_the_memories_that_have_no_other_source() {
    let world = World::new();
    let ana = world.ana();
    ana.send([
        with_id("m", said("I live in Graz. 我对花生过敏。")),
        replied("Graz is lovely."),
        said("我对花生过敏。"),
    ]);
    ana.forget_message("m");
    assert_eq!([ana.active(), ana.transcript()], [["我对花生过敏。"]; 2]);
    assert!(!world.stores(&ana, "Graz"));
}

#[test]
fn a_memory_with_another_source_stays_with_none_of_the_erased_words_or_labels() {
    let world = World::new();
    for (n, [plain, fuller, word]) in REFINEMENTS.into_iter().cycle().take(16).enumerate() {
        let (fuller_first, plain_given, fuller_given) = (n & 2 > 0, n & 4 > 0, n & 8 > 0);
        let (kept, erased) = (world.user(&format!("{n}")).session("kept"), world.user(&format!("{n}")).session("gone"));
        let mut sources = [
            (&kept, plain, plain_given, labels(&[("app", "notes")])),
            (&erased, fuller, fuller_given, labels(&[("app", "zebra"), ("topic", "quagga")])),
        ];
        sources.rotate_left(fuller_first.into());
        for (user, words, outright, metadata) in sources {
            match outright {
                true => user.give_all([NewMemory { metadata, ..given(words) }]),
                false => user.send([NewMessage { metadata, ..told(words) }]),
            };
        }
        let id = kept.memory(word).id;
        erased.forget_session();
        assert_eq!((kept.active(), kept.memory(plain).id), (vec![plain.into()], id), "{n}");
        assert_eq!([word, "zebra", "quagga", "gone"].map(|word| world.stores(&kept, word)), [false; 4], "{n}");
        assert!(plain_given || kept.memory(plain).metadata == labels(&[("app", "notes")]));
        kept.forget_session();
        assert!(kept.memories(&ANY_STATUS).is_empty(), "{n}");
    }
}

#[test]
fn a_slot_goes_with_the_session_that_gave_it() {
    let world = World::new();
    let ana = world.ana();
    ana.session("s0").give(given("I live in Graz."));
    ana.give(slotted("hideout", "I live in Graz."));
    assert!(world.stores(&ana, "hideout"));
    ana.forget_session();
    assert!(!world.stores(&ana, "hideout") && !ana.memory("Graz").slot_given);
}

#[test]
fn the_words_that_take_over_stand_alone() {
    let world = World::new();
    let ana = world.ana();
    ana.send([
        with_id("m", said("I work as a nurse at Mercy Hospital.")),
        said("Please remember that I work as a nurse."),
    ]);
    ana.forget_message("m");
    let [left] = &ana.active()[..] else { panic!("there should be one memory") };
    assert!(left.contains("as a nurse") && !left.contains("remember") && !world.stores(&ana, "Mercy"));
}

#[test]
fn a_session_takes_its_board_its_edits_and_what_it_gave_outright() {
    let world = World::new();
    let ana = world.ana();
    let todo = ana.give(NewMemory { section: Some(Section::Todo), ..given("Call the vet.") });
    ana.session("").reword(todo, "Call the vet today.");
    ana.reword(ana.give(given("I live in Graz.")), "I live in Graz, Austria.");
    ana.reword(ana.session("s0").give(given("I keep bees.")), "I keep bees in Tyrol.");
    ana.project("other").give(given("I play the oboe."));
    ana.forget_session();
    assert_eq!(ana.project("other").active(), ["I keep bees.", "I play the oboe."]);
    assert_eq!(["vet ", "Graz", "Tyrol"].map(|word| world.stores(&ana, word)), [false; 3]);
}

#[test]
fn a_session_is_forgotten_even_when_its_messages_were_not_kept_or_have_lapsed() {
    let world = World::new();
    for (name, keep_messages) in [("unkept", false), ("lapsed", true)] {
        let (user, [plain, fuller, word]) = (world.user(name), REFINEMENTS[0]);
        user.set(|settings| (settings.keep_messages, settings.message_retention_days) = (keep_messages, 1));
        user.session("s1").send([told(fuller), said("I live in Graz.")]);
        user.session("s2").send([told(plain)]);
        world.wait(2);
        user.upkeep();
        user.session("s1").forget_session();
        assert_eq!(user.active(), [plain]);
        assert!(!world.stores(&user, word) && !world.stores(&user, "Graz"));
    }
}

#[test]
fn a_memory_that_many_sessions_gave_goes_with_the_last_of_them() {
    let world = World::new();
    let sessions: Vec<_> = (0..70).map(|n| world.ana().session(&n.to_string())).collect();
    sessions.iter().for_each(|session| drop(session.give_all([given("I keep bees.")])));
    for session in &sessions {
        assert_eq!(session.active().len(), 1);
        session.forget_session();
    }
    assert!(!world.stores(&sessions[0], "bees"));
}
