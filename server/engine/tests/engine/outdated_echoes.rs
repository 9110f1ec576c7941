//! The assistant's echo of a memory that is replaced or corrected.

use crate::{user::*, world::*};

/// The messages that are tied to the memory with these words as its echoes.
fn echoes(user: &User, words: &str) -> Vec<String> {
    let (id, mut messages) = (user.memory(words).id, user.messages());
    messages.retain(|message| message.passages().iter().any(|passage| passage.mentions.contains(&id)));
    messages.iter().map(|message| message.content().to_owned()).collect()
}

#[test]
fn an_acknowledgement_is_tied_to_the_memory_that_is_replaced_and_is_erased_with_it() {
    for [fact, echo, change, noted] in [
        ["I live in Oslo.", "Got it, you live in Oslo.", "I moved to Bergen.", "So you now live in Bergen."],
        ["我住在苏州。", "好的，你住在苏州。", "我搬到深圳了。", "好的，你现在住在深圳。"],
    ] {
        for at_once in [1, 3, 4] {
            let world = World::new();
            let ana = world.ana();
            let talk = [said(fact), replied(echo), said(change), replied(noted)];
            talk.chunks(at_once).for_each(|turns| drop(ana.send(turns)));
            assert_eq!(echoes(&ana, fact), [echo]);
            ana.forget(item(ana.memory(fact).id));
            assert_eq!(ana.transcript(), [change, noted]);
        }
    }
}

#[test]
fn a_correction_ties_an_acknowledgement_but_not_a_remark_or_a_long_answer() {
    let long = format!("Since you live in Oslo, here goes. {}", "Rinse the rice and simmer it gently. ".repeat(6));
    for (reply, tied) in [("Got it, you live in Oslo.", 1), ("Oslo has a fine harbour.", 0), (&long, 0)] {
        let world = World::new();
        let ana = world.ana();
        ana.send([said("I live in Oslo."), replied(reply)]);
        ana.reword(ana.memory("Oslo").id, "I live in Bergen.");
        assert_eq!(echoes(&ana, "Bergen").len(), tied, "{reply}");
    }
}
