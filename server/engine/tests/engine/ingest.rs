//! What comes in: whose turns are mined, replays, credentials and projects.

use recalld_core::{memory::Action, message::Role};
use recalld_engine::{Edit, Error, Ingest, NewMemory, NewMessage};

use crate::{user::*, world::*};

#[test]
fn only_the_users_own_turns_are_mined_and_never_a_pasted_context_block() {
    let world = World::new();
    let ana = world.ana();
    ana.send([Role::Assistant, Role::System, Role::Tool].map(|role| NewMessage { role, ..said("I live in Graz.") }));
    assert!(ana.active().is_empty());
    let bo = world.user("bo");
    bo.give(given("I keep bees."));
    ana.say(&format!("{}\nHello?", bo.profile()));
    assert!(!world.stores(&ana, "bees"));
}

#[test]
fn a_short_answer_takes_in_the_question_of_an_earlier_request() {
    for [question, answer, asked] in
        [["Which city do you live in?", "Porto", "live"], ["你住在哪个城市？", "杭州", "住"]]
    {
        let world = World::new();
        let ana = world.ana();
        ana.send([replied(question)]);
        ana.say(answer);
        assert!(ana.memory(answer).content().contains(asked));
    }
}

#[test]
fn a_replay_does_nothing_and_a_clash_or_a_dry_run_writes_nothing() {
    let world = World::new();
    let ana = world.ana();
    let first = || with_id("m", said("I keep bees."));
    ana.send([first(), first()]);
    assert_eq!(actions(&ana.send([first(), said(" ")]).changes), [Action::Skipped; 2]);
    let clash = world.engine.ingest(ana.request([said("I play the oboe."), with_id("m", said("Other."))], []));
    assert!(matches!(clash, Err(Error::IdTaken(invalid)) if invalid.field == "messages[1].id"));
    let dry_run = Ingest { dry_run: true, ..ana.request([said("I play the oboe. What time is it?")], []) };
    assert_eq!(
        actions(&world.engine.ingest(dry_run).unwrap().changes),
        [Action::Added, Action::Added, Action::Skipped]
    );
    assert_eq!([ana.transcript(), ana.active()], [["I keep bees."]; 2]);
}

#[test]
fn credentials_are_masked_on_every_way_in() {
    let world = World::new();
    let ana = world.ana();
    let secret = "q7Lm2Xw9Rt4Vb8Nc3Kd6Hs1Jf5Gy0Pz7Ua2E";
    let (text, token) = (format!("Remember that 我的令牌是 ghp_{secret}"), format!("ghp_{secret}"));
    let metadata = || labels(&[("note", &token), (&token, "key"), ("password", secret), ("app", "notes")]);
    ana.send([NewMessage { tool_results: text.clone(), metadata: metadata(), ..said(&text) }, replied(&text)]);
    let id = ana.give(NewMemory { metadata: metadata(), ..given(&format!("Deploy with {token}")) });
    assert!(!world.stores(&ana, secret));
    let memory = ana.update(id, Edit { content: Some(text), metadata: Some(metadata()), ..Edit::default() });
    assert!(!world.stores(&ana, secret) && memory.content().contains("[masked: "));
    assert!(memory.metadata.includes(&labels(&[("app", "notes")])));
}

#[test]
fn a_known_project_is_suggested_and_nothing_is_moved() {
    for [known, other, turn, unrelated] in [
        [
            "The billing service stores its invoices in Postgres.",
            "The roses need pruning in March.",
            "How does the billing service store invoices?",
            "What is the capital of Peru?",
        ],
        ["计费服务把发票存在数据库里。", "玫瑰要在三月修剪。", "计费服务的发票存在哪里？", "秘鲁的首都是哪里？"],
    ] {
        let world = World::new();
        let ana = world.ana();
        ana.project("billing").say(known);
        ana.project("garden").session("s2").say(other);
        assert_eq!(ana.session("s3").say(unrelated).suggested_project, None);
        assert_eq!(ana.session("s3").say(turn).suggested_project, ana.project("billing").scope.place.project);
        assert_eq!(ana.messages()[3].place().project, None);
        assert_eq!(ana.project("garden").say(turn).suggested_project, None);
    }
}

#[test]
fn an_interjection_neither_hides_a_fact_nor_makes_one() {
    for (words, lasts) in [
        ("ugh im allergic to peanuts lol", true),
        ("oops forgot to say i'm diabetic", true),
        ("刚才没说 我住在成都", true),
        ("ugh im so tired lol", false),
        ("oops forgot to attach the file", false),
        ("唉 好累啊 哈哈", false),
    ] {
        let world = World::new();
        let user = world.ana();
        user.say(words);
        assert_eq!(user.active().len(), usize::from(lasts), "{words}");
    }
}
