//! A record that cannot be read costs only itself.

use recalld_core::memory::{Action, Status};
use recalld_engine::{Level, Target};

use crate::{
    sequences::{everything, step},
    user::*,
    world::*,
};

fn damaged(user: &User) -> usize {
    user.engine.diagnose(&user.scope, "").unwrap().damaged_records
}

#[test]
fn whichever_record_is_damaged_the_rest_is_served_and_forget_erases_it() {
    let turns = || [with_id("m1", said("I live in Graz, and I have a dog named Biscuit.")), with_id("m2", said("Hi."))];
    for victim in 0.. {
        let world = World::new();
        world.ana().send(turns());
        world.ana().say("I moved to Oslo.");
        let (before, records) = (everything(&world.ana()), world.records(&world.ana()));
        let Some(record) = records.get(victim) else { break };
        let world = world.garble("ana", record);
        let ana = world.ana();

        let after = everything(&ana);
        assert!(after.len() + 1 >= before.len() && after.iter().all(|item| before.contains(item)), "{victim}");
        assert!(!ana.ask("Where do I live?").is_empty());
        let again = ana.send(turns());
        assert!(actions(&again.changes).contains(&Action::Skipped));
        ana.say("I play the oboe.");
        ana.memories(&[Status::Active]).into_iter().for_each(|memory| drop(ana.forget(item(memory.id))));
        let world = world.restart();
        let ana = world.user("ana");
        assert_eq!(damaged(&ana), 1);
        assert!(world.records(&ana).contains(&(record.0, record.1[1..].to_vec())), "{victim} was destroyed");

        ana.forget(Target::Entire(Level::User));
        assert_eq!(damaged(&ana), 0);
        assert!(!["Graz", "Biscuit", "Oslo"].iter().any(|word| world.stores(&ana, word)));
        assert_eq!(damaged(&world.restart().user("ana")), 0);
    }
}

#[test]
fn no_write_or_read_trips_over_a_link_to_a_damaged_record() {
    for seed in 0..4 {
        let (mut world, mut random) = (World::new(), fastrand::Rng::with_seed(seed));
        for round in 0..60 {
            let ana = world.ana();
            step(&world, &mut random, &everything(&ana), "label");
            ana.ask("Where do I live, and what is my dog called?");
            ana.briefing("我住在哪里？", 3000);
            for memory in ana.memories(&ANY_STATUS) {
                world.engine.history(&ana.scope, &memory.id.to_string()).unwrap();
            }
            if let Some(record) = random.choice(world.records(&ana)).filter(|_| round % 3 == 2) {
                world = world.garble("ana", &record);
            }
        }
    }
}
