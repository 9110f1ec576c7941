//! Forget on a memory, a project or a user.

use recalld_core::{
    id::TenantId,
    memory::{Action, Status},
};
use recalld_engine::{Error, Level, Paging, Target};

use crate::{user::*, world::*};

#[test]
fn a_memory_takes_its_sentence_and_echoes_and_nothing_else_also_after_a_restart_and_a_replay() {
    let english = [
        ("I'm allergic to latex. I keep bees as a hobby.", "I keep bees as a hobby."),
        ("Noted, you have a latex allergy. Bees are fascinating.", "Bees are fascinating."),
        ("What is latex paint made of?", "What is latex paint made of?"),
        ("Mostly acrylic resin. Since you are allergic to latex, check the label.", "Mostly acrylic resin."),
    ];
    let chinese = [
        ("我对乳胶过敏。我喜欢养蜜蜂。", "我喜欢养蜜蜂。"),
        ("记下了，你对乳胶过敏。蜜蜂很有意思。", "蜜蜂很有意思。"),
        ("乳胶漆是什么做的？", "乳胶漆是什么做的？"),
        ("主要是丙烯酸树脂。既然你对乳胶过敏，请看清标签。", "主要是丙烯酸树脂。"),
    ];
    for (talk, word) in [(english, "allerg"), (chinese, "过敏")] {
        let turn = |n: usize| with_id(&n.to_string(), [said, replied][n % 2](talk[n].0));
        let world = World::new();
        let ana = world.ana();
        ana.send([0, 1, 2, 3].map(turn));
        let changes = ana.forget(item(ana.memory(word).id));
        assert_eq!(changes.iter().filter(|change| change.action == Action::Redacted).count(), 3);
        assert!(!ana.is_told(word));

        let world = world.restart();
        let ana = world.ana();
        assert_eq!(actions(&ana.send([0, 1, 2, 3].map(turn)).changes), [Action::Skipped; 4]);
        assert_eq!(ana.transcript(), talk.map(|(_, left)| left));
        assert_eq!(ana.active(), [talk[0].1]);
        assert!(!world.stores(&ana, word));
    }
}

#[test]
fn sentences_that_share_only_a_common_word_are_not_echoes() {
    for [fact, reply, later] in [
        ["I like jazz.", "Would you like a playlist?", "You may like this book."],
        ["I live in Graz.", "Do you live alone?", "You can watch it live."],
        ["我喜欢爵士乐。", "你喜欢看电影吗？", "你可能会喜欢这本书。"],
    ] {
        let world = World::new();
        let ana = world.ana();
        ana.send([said(fact), replied(reply), said("OK?"), replied(later)]);
        ana.forget(item(ana.memory(fact).id));
        assert_eq!(ana.transcript(), [reply, "OK?", later]);
    }
}

#[test]
fn every_earlier_wording_goes_with_its_sources() {
    let world = World::new();
    let ana = world.ana();
    ana.send([said("I live in Graz."), replied("Graz is lovely.")]);
    let id = ana.memory("Graz").id;
    ana.reword(id, "I live in Linz.");
    ana.session("s2").send([said("Any tips?"), replied("As you live in Linz, try the river path.")]);
    ana.reword(id, "I live in Wels.");
    ana.forget(item(id));
    assert_eq!(["Graz", "Linz", "Wels", "tips"].map(|word| world.stores(&ana, word)), [false, false, false, true]);
}

#[test]
fn what_was_merged_into_a_memory_goes_with_it_at_any_depth() {
    let world = World::new();
    let ana = world.ana();
    let mut id = ana.give(given("I keep bees."));
    for other in ["I play the oboe.", "I drive a Volvo."] {
        ana.say(other);
        ana.reword(id, other);
        id = ana.upkeep()[0].other.unwrap();
    }
    assert_eq!(ana.contents(Status::Archived).len(), 2);
    ana.forget(item(id));
    assert_eq!(["bees", "oboe", "Volvo"].map(|word| world.stores(&ana, word)), [false; 3]);
}

#[test]
fn forgetting_a_replacement_leaves_the_old_fact_superseded() {
    let world = World::new();
    let ana = world.ana();
    let [berlin, oslo, faro] =
        ["Berlin", "Oslo", "Faro"].map(|it| ana.give(slotted("home", &format!("I live in {it}."))));
    ana.forget(item(oslo));
    assert_eq!(ana.memory("Berlin").superseded_by, Some(faro));
    ana.forget(item(faro));
    assert_eq!(ana.memories(&[Status::Superseded])[0].id, berlin);
    assert!(ana.active().is_empty());
}

#[test]
fn forgetting_a_past_value_spares_the_sentence_that_states_it_anew() {
    let world = World::new();
    let ana = world.ana();
    ana.send(["I live in Berlin.", "I live in Lisbon.", "I live in Berlin."].map(said));
    ana.forget(item(ana.memory("Berlin").id));
    assert_eq!(ana.transcript(), ["I live in Lisbon.", "I live in Berlin."]);
}

#[test]
fn a_project_or_a_user_goes_whole_and_takes_nothing_else() {
    let world = World::new();
    let (ana, bo) = (world.user("ana"), world.user("bo"));
    let turn = || [with_id("m", said("I keep bees."))];
    for user in [&ana, &ana.project("a"), &ana.project("b"), &bo] {
        user.session("s1").send(turn());
    }
    assert_eq!(actions(&ana.project("a").forget(Target::Entire(Level::Project))), [Action::Erased; 2]);
    assert_eq!((ana.transcript().len(), ana.project("b").active().len()), (2, 2));

    ana.forget(Target::Entire(Level::User));
    ana.project("b").session("s1").send(turn());
    assert!(!world.stores(&ana, "bees") && world.stores(&bo, "bees"));
    assert_eq!(
        world.engine.list_users(&TenantId::default(), &Paging::default()).unwrap().entries,
        [bo.scope.owner.user]
    );
}

#[test]
fn a_target_that_is_unclear_or_unknown_erases_nothing() {
    let world = World::new();
    let ana = world.ana().project("a");
    let id = ana.give(given("I keep bees."));
    let refusal = |user: &User, target| world.engine.forget(&user.scope, &target, false).unwrap_err();
    let items = |ids| Target::Items { ids, message_ids: Vec::new() };
    for target in [items(Vec::new()), Target::Entire(Level::User), Target::Entire(Level::Project)] {
        assert!(matches!(refusal(&ana, target), Error::Invalid(_)));
    }
    assert!(matches!(refusal(&ana, items(vec![id.to_string(), "0000000000".into()])), Error::NotFound(_)));
    assert!(matches!(refusal(&ana.project("b"), item(id)), Error::NotFound(_)));
    assert!(matches!(refusal(&ana.project(""), Target::Entire(Level::Session)), Error::NotFound(_)));
    assert_eq!(ana.active().len(), 1);
}

#[test]
fn one_rare_word_is_an_echo_in_the_direct_reply_alone() {
    for [fact, reply, word] in [
        ["I was diagnosed with type 2 diabetes last year.", "Sorry to hear about the diabetes.", "diabetes"],
        ["I work as an engineer at Fabrikam in the Berlin office.", "Fabrikam is a great company.", "Fabrikam"],
        ["我女儿叫朵朵，在实验小学上三年级。", "朵朵这个名字真可爱！", "朵朵"],
    ] {
        let world = World::new();
        let ana = world.ana();
        ana.send([said(fact), replied(&format!("{reply} What a year.")), said("OK?"), replied(word)]);
        ana.forget(item(ana.memory(word).id));
        assert_eq!(ana.transcript(), ["What a year.", "OK?", word]);
    }
}

#[test]
fn a_word_that_the_rest_of_the_message_has_too_is_no_echo() {
    let world = World::new();
    let ana = world.ana();
    let [fact, question, answer] =
        ["I work as an engineer at Fabrikam in the Berlin office.", "How big is Berlin?", "Berlin is huge."];
    ana.send([said(&format!("{fact} {question}")), replied(answer)]);
    ana.forget(item(ana.memory("Fabrikam").id));
    assert_eq!(ana.transcript(), [question, answer]);
}
