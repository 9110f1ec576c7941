//! What CheckReply flags.

use recalld_core::{id::ItemId, memory::Status};
use recalld_engine::Fault::{self, OutdatedClaim, OutdatedId, UnknownId, UnsupportedClaim};

use crate::{
    user::{User, given, item, replied, said, slotted},
    world::World,
};

fn faults(user: &User, reply: &str) -> Vec<Fault> {
    user.engine.check_reply(&user.scope, reply).unwrap().iter().map(|flag| flag.fault).collect()
}

#[test]
fn an_id_is_flagged_once_if_it_is_forgotten_outdated_or_out_of_reach() {
    let world = World::new();
    let ana = world.ana().project("home");
    let [old, new] = ["I live in Berlin.", "I live in Lisbon."].map(|words| ana.give(slotted("city", words)));
    let [gone, archived] = ["I keep bees.", "I play the oboe."].map(|words| ana.give(given(words)));
    let (foreign, elsewhere) = (world.user("ben").give(given("I ski.")), ana.project("work").give(given("I row.")));
    ana.forget(item(gone));
    ana.set_status(archived, Status::Archived);

    let reply =
        format!("Yes [{new}, {old}]. 是的【{archived}】。See {old}, [{gone}][{foreign}] and [id: {elsewhere}].");
    let flags = world.engine.check_reply(&ana.scope, &reply).unwrap();
    let found = flags.iter().map(|it| (it.fault, it.id.clone().unwrap(), it.current.as_ref().map(|hit| hit.item.id())));
    let expected = [
        (OutdatedId, old, Some(new)),
        (OutdatedId, archived, None),
        (UnknownId, gone, None),
        (UnknownId, foreign, None),
        (UnknownId, elsewhere, None),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected.map(|(fault, id, current)| (fault, id.to_string(), current)));
}

#[test]
fn a_message_is_outdated_once_what_it_states_is_corrected() {
    let world = World::new();
    let ana = world.ana();
    ana.say("I am allergic to peanuts.");
    let reply = format!("No satay [{}].", ana.messages()[0].id());
    assert_eq!(faults(&ana, &reply), []);
    ana.reword(ana.memory("peanuts").id, "I am allergic to cashews.");
    let flags = world.engine.check_reply(&ana.scope, &reply).unwrap();
    assert_eq!(flags[0].current.as_ref().unwrap().content, "I am allergic to cashews.");
}

#[test]
fn invented_ids_are_told_from_other_things_in_brackets() {
    let world = World::new();
    let ana = world.ana();
    for cited in
        ["[7K2M9XQ4TA]", "[^7k2m9xq4ta]", "(memory 7k2m9xq4ta)", "[a1b2c3d4]", "[mem_42]", "[记忆 3]", "`[7k2m9xq4ta]`"]
    {
        assert_eq!(faults(&ana, &format!("You like tea {cited}.")), [UnknownId], "{cited}");
    }
    for other in [
        "[references] [parameters] [1] [2024010112] [Smith2020] [RFC 7231] [x86_64] [see chapter 12]",
        "Commit 3f2a9c81de is [3f2a9c81de](https://example.com), and `rows[a1b2c3d4e5]` is code.",
        "```\nkeys = [7k2m9xq4ta]\n```",
    ] {
        assert_eq!(faults(&ana, other), [], "{other}");
    }
    let mut random = fastrand::Rng::with_seed(9);
    let ids: String = (0..1000).map(|_| format!("[{}]\n", ItemId::from_bits(random.u64(..)))).collect();
    assert!(faults(&ana, &ids).len() >= 985);
}

#[test]
fn a_claim_is_flagged_unless_something_stored_bears_it_out() {
    let world = World::new();
    let ana = world.ana();
    assert_eq!(faults(&ana, "Here is the plan, as we agreed."), [UnsupportedClaim]);
    ana.send([said("We will use PostgreSQL for the orders."), replied("You could cache sessions in Redis.")]);
    ana.say("I'm allergic to peanuts.");
    ana.say("项目预算是五十万。");
    ana.give_all([slotted("city", "I live in Berlin."), slotted("city", "I live in Lisbon.")]);
    for (reply, expected) in [
        ("Here is the plan, as we agreed.", None),
        ("As we **agreed**, the orders go in PostgreSQL.", None),
        ("As we agreed, the orders go in MongoDB.", Some(UnsupportedClaim)),
        ("You said you're allergic to peanuts, so I left out the satay.", None),
        ("You said you're allergic to sesame.", Some(UnsupportedClaim)),
        ("You said you love peanuts.", Some(UnsupportedClaim)),
        ("We discussed caching sessions in Redis.", None),
        ("You told me to cache sessions in Redis.", Some(UnsupportedClaim)),
        ("You said you live in Berlin.", Some(OutdatedClaim)),
        ("根据之前的约定，预算是50万。", None),
        ("根据之前的约定，预算是八十万。", Some(UnsupportedClaim)),
        ("Have we agreed on MongoDB? You never mentioned skiing. 我们之前讨论过滑雪吗？", None),
        ("Try this:\n> As we agreed, the invoice is due.\nOr “as we discussed, the rent is late”.", None),
    ] {
        assert_eq!(faults(&ana, reply), Vec::from_iter(expected), "{reply}");
    }
    assert_eq!(faults(&world.user("ben"), "As we agreed, the orders go in PostgreSQL."), [UnsupportedClaim]);
}

#[test]
fn any_reply_is_checked_or_refused_by_name() {
    let world = World::new();
    let (ana, mut random) = (world.ana(), fastrand::Rng::with_seed(10));
    ana.give(given("I keep bees."));
    let pieces = [
        "[",
        "]",
        "【",
        "`",
        "```\n",
        "7k2m9xq4ta",
        "as we agreed",
        "你说过",
        " ",
        "，",
        "。",
        "\n",
        "😀",
        "İ",
        "\"",
        "9",
        "十",
    ];
    for _ in 0..100 {
        let reply: String = (0..random.usize(..40)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let flags = world.engine.check_reply(&ana.scope, &format!("x{reply}")).unwrap();
        assert!(flags.iter().all(|flag| format!("x{reply}").contains(&flag.quote)));
    }
    let long = format!("As we agreed, {} [7k2m9xq4ta]", "[[ 9 llamas ".repeat(20_000));
    let flags = world.engine.check_reply(&ana.scope, &long).unwrap();
    assert!(flags.len() == 2 && flags.iter().all(|flag| flag.quote.len() < 700) && flags[0].quote.contains("7k2m"));

    let ids: String = (0..1001).map(|n| format!("[k{n:09}]")).collect();
    for reply in ["\n".into(), "x".repeat(4_000_001), "You said so. ".repeat(201), ids] {
        assert!(world.engine.check_reply(&ana.scope, &reply).unwrap_err().to_string().starts_with("reply: "));
    }
}
