//! Memories and sentences that hold several facts.

use crate::{user::*, world::*};

#[test]
fn replacing_one_fact_does_not_retire_a_memory_of_several() {
    let mut asked = 0;
    for [several, one] in [
        ["My name is Ana, I live in Porto and I'm allergic to nuts.", "I moved to Faro."],
        ["我叫王磊，住在北京，对花生过敏。", "我搬到深圳了。"],
        ["I love olives and anchovies.", "I can't stand olives any more."],
    ] {
        let world = World::new();
        let ana = world.ana();
        ana.give(given(several));
        asked += ana.give_all([given(one)]).questions.len();
        assert_eq!(ana.active(), [several, one]);
    }
    assert!(asked > 0);
}

#[test]
fn a_callers_slots_still_replace_it() {
    let world = World::new();
    let ana = world.ana();
    ana.give(slotted("snack", "I love olives and anchovies."));
    ana.give(slotted("snack", "I love crisps."));
    assert_eq!(ana.active(), ["I love crisps."]);
}

#[test]
fn withdrawing_or_erasing_one_fact_of_a_sentence_keeps_the_other() {
    for erases in [false, true] {
        let world = World::new();
        let ana = world.ana();
        ana.say("I live in Graz and I'm allergic to nuts.");
        let allergy = ana.memory("nuts").content().to_owned();
        assert_eq!(ana.active().len(), 2);
        if erases {
            ana.forget(item(ana.memory("Graz").id));
            assert!(!world.stores(&ana, "Graz"));
        } else {
            ana.say("Forget that I live in Graz.");
        }
        assert_eq!(ana.active(), [allergy]);
        assert!(ana.is_told("nuts") && !ana.is_told("Graz"));
    }
}

#[test]
fn a_bare_request_withdraws_every_fact_of_the_last_sentence() {
    let world = World::new();
    let ana = world.ana();
    ana.say("I play the oboe. I live in Graz and I'm allergic to nuts.");
    ana.say("Forget what I just said.");
    assert_eq!(ana.active(), ["I play the oboe."]);
}
