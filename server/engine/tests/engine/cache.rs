//! The cache never says what the store does not.

use recalld_engine::Error;
use tempfile::TempDir;

use crate::{user::*, world::*};

#[test]
fn a_failed_commit_leaves_the_cache_agreeing_with_the_store_and_can_be_sent_again() {
    for (fault, landed) in [(Fault::BeforeWriting, false), (Fault::AfterWriting, true)] {
        let world = World::new();
        let ana = world.ana();
        ana.say("I live in Berlin.");
        let turn = || [with_id("m", said("I live in Lisbon."))];
        world.fail_next_commit(fault);
        assert!(matches!(world.engine.ingest(ana.request(turn(), [])), Err(Error::Store(_))));
        assert_eq!(ana.is_told("Lisbon"), landed);
        ana.send(turn());
        assert_eq!((ana.active(), ana.transcript().len()), (vec!["I live in Lisbon.".into()], 2));

        world.fail_next_commit(fault);
        assert!(world.engine.forget(&ana.scope, &item(ana.memory("Lisbon").id), false).is_err());
        assert_eq!(ana.is_told("Lisbon"), !landed);
    }
}

#[test]
fn concurrent_callers_lose_nothing_while_users_are_evicted() {
    let world = World::open(TempDir::new().unwrap(), MODELS.clone(), 1);
    let users = ["ana", "bo", "cy"].map(|name| world.user(name));
    std::thread::scope(|threads| {
        for caller in 0..4 {
            let users = &users;
            threads.spawn(move || {
                for round in 0..12 {
                    let user = &users[(caller + round) % 3];
                    let words = format!("{} has box {caller}-{round}", user.scope.owner.user);
                    let id = user.give(slotted(&words, &words));
                    assert!(user.ask(&words).iter().any(|hit| hit.item.id() == id));
                    if round >= 9 {
                        user.forget(item(id));
                    }
                }
            });
        }
    });
    for user in users {
        assert_eq!(user.active().len(), 12);
        assert!(user.active().iter().all(|words| words.starts_with(user.scope.owner.user.as_str())));
    }
}
