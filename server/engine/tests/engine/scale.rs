//! Large and repetitive requests, with a stand-in for the model so that the engine's own work is all there is.

use std::sync::Arc;

use recalld_core::{
    memory::Status,
    model::{Embedder, ModelError, ModelIdentity, Models, Side},
    vector::normalised,
};
use recalld_engine::{Level, NewMemory, Target};
use tempfile::TempDir;

use crate::{user::*, world::*};

const MANY: i64 = 500;

/// Gives each text a random direction of its own.
struct Scatter;

impl Embedder for Scatter {
    fn identity(&self) -> &ModelIdentity {
        MODELS.embedder.identity()
    }

    fn embed(&self, _: Side, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let direction = |text: &&str| {
            let seed = blake3::hash(text.as_bytes()).as_bytes().as_chunks().0[0];
            let mut random = fastrand::Rng::with_seed(u64::from_le_bytes(seed));
            normalised((0..self.identity().dimensions).map(|_| random.f32() - 0.5).collect())
        };
        Ok(texts.iter().map(direction).collect())
    }
}

fn world() -> World {
    World::open(
        TempDir::new().unwrap(),
        Models { embedder: Arc::new(Scatter), comparer: None, ..MODELS.clone() },
        usize::MAX,
    )
}

#[test]
fn one_sentence_said_many_times_is_one_memory_and_is_forgotten_everywhere() {
    let world = world();
    let ana = world.ana();
    let turns = [said("Remember that I keep bees."), replied("Noted, you keep bees.")];
    ana.send(turns.into_iter().cycle().take(MANY as usize).collect::<Vec<_>>());
    assert_eq!(ana.active().len(), 1);
    ana.forget(item(ana.memory("bees").id));
    assert!(!world.stores(&ana, "bees"));
}

#[test]
fn a_slot_that_is_replaced_many_times_in_any_order_holds_the_latest() {
    let world = world();
    let (forwards, mut shuffled): (Vec<_>, Vec<_>) = (-MANY..0).map(|n| (n, n)).unzip();
    fastrand::Rng::with_seed(1).shuffle(&mut shuffled);
    let backwards = forwards.iter().rev().copied().collect();
    for (name, order) in [("forwards", forwards), ("backwards", backwards), ("shuffled", shuffled)] {
        let user = world.user(name);
        let reading =
            |n| NewMemory { time: Some(day(n).into()), ..slotted("meter", &format!("The meter reads {}", -n)) };
        user.give_all(order.into_iter().map(reading).collect::<Vec<_>>());
        assert_eq!(user.active(), ["The meter reads 1"]);
        assert!(
            user.memories(&[Status::Superseded]).iter().all(|it| it.valid_until == Some(it.time + (day(1) - day(0))))
        );
        let timeline = world.engine.history(&user.scope, &user.memories(&[])[0].id.to_string()).unwrap().timeline;
        assert_eq!(timeline[0].memory.content(), "The meter reads 101");
        user.upkeep();
    }
}

#[test]
fn a_large_session_or_project_is_forgotten_beside_others_like_it() {
    let world = world();
    let ana = world.ana();
    for (n, place) in (0..).zip([&ana, &ana.session("s2"), &ana.project("atlas")]) {
        let turns = |crate_number| {
            let fact = format!("my crate {crate_number} is on shelf {crate_number}");
            [said(&format!("Remember that {fact}.")), replied(&format!("Noted, {fact}."))]
        };
        place.send((n * MANY..n * MANY + MANY / 2).flat_map(turns).collect::<Vec<_>>());
    }
    let count = |user: &User| user.engine.diagnose(&user.scope, "").unwrap().messages as i64;
    ana.session("s2").forget_session();
    assert_eq!(count(&ana.project("atlas")), 2 * MANY);
    ana.project("atlas").session("").forget(Target::Entire(Level::Project));
    assert_eq!(count(&ana.project("atlas")), MANY);
}

#[test]
fn a_user_too_large_to_scan_finds_each_sentence_and_never_what_was_forgotten() {
    let world = world();
    let ana = world.ana();
    let sentence = |n: usize| format!("Zq{n}.");
    let turn = |turn: usize| said(&(60 * turn..60 * (turn + 1)).map(sentence).collect::<Vec<_>>().join(" "));
    ana.send((0..560).map(|n| with_id(&n.to_string(), turn(n))).collect::<Vec<_>>());
    ana.forget_message("0");
    for n in (0..33_600).step_by(97) {
        let first = ana.ask(&sentence(n)).remove(0);
        assert_eq!(first.content.contains(&sentence(n)), n >= 60, "{n}");
    }
}
