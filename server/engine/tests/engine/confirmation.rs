//! Memories that wait for the user's yes.

use recalld_core::memory::{Category, Status, Tier};

use crate::{user::*, world::*};

fn careful(world: &World) -> User<'_> {
    let ana = world.ana();
    ana.set(|settings| settings.confirm_categories = vec![Category::Fact, Category::Constraint]);
    ana
}

#[test]
fn a_pending_memory_is_not_told_until_it_has_its_yes() {
    for (words, word, asks) in
        [("I'm allergic to peanuts.", "peanuts", "Shall I"), ("我对花生过敏。", "花生", "要我记住")]
    {
        let world = World::new();
        let ana = careful(&world);
        let question = ana.say(words).questions.remove(0);
        assert!(question.text.starts_with(asks) && question.earlier.is_none());
        assert_eq!(ana.contents(Status::Pending), [words]);
        assert!(!ana.is_told(word));
        ana.confirm(question.id, true);
        assert!(ana.is_told(word) && ana.memory(word).tier == Tier::LongTerm);
    }
}

#[test]
fn a_no_hides_the_memory_and_its_echo() {
    let world = World::new();
    let ana = careful(&world);
    let asked = ana.send([said("I'm allergic to peanuts."), replied("Noted, no peanuts for you.")]).questions;
    ana.confirm(asked[0].id, false);
    assert!(ana.contents(Status::Archived).len() == 1 && !ana.is_told("peanuts"));
}

#[test]
fn other_categories_and_what_is_given_outright_do_not_wait() {
    let world = World::new();
    let ana = careful(&world);
    ana.send([said("I love jazz."), said("I live in Berlin.")]);
    assert_eq!(ana.active(), ["I love jazz."]);
    ana.give(given("I live in Berlin."));
    assert_eq!((ana.active().len(), ana.memories(&ANY_STATUS).len()), (2, 2));
}

#[test]
fn a_pending_memory_replaces_and_revises_nothing_until_its_yes() {
    for [known, new] in
        [["I live in Berlin.", "I live in Lisbon."], ["I work as a nurse.", "I work as a nurse at Mercy Hospital."]]
    {
        let world = World::new();
        let ana = careful(&world);
        ana.give(given(known));
        let asked = ana.say(new).questions;
        assert_eq!(ana.active(), [known]);
        ana.confirm(asked[0].id, true);
        assert_eq!(ana.active(), [new]);
    }
}
