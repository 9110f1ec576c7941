//! A user's figures, day by day.

use recalld_core::{memory::Status, settings::time_zone};
use recalld_engine::NewMemory;

use crate::{user::*, world::*};

#[test]
fn growth_and_corrections_fall_on_their_days_and_go_with_what_is_forgotten() {
    let world = World::new();
    let ana = world.ana();
    ana.project("hive").give(NewMemory { time: Some(day(-50).into()), ..given("I keep bees.") });
    ana.send([on_day(-1, replied("Hello.")), on_day(400, replied("Goodbye."))]);
    let car = ana.give(given("My car is a Volvo."));
    ana.reword(car, "My car is a Saab.");
    ana.set_status(car, Status::Archived);
    world.wait(1);
    ana.set_status(car, Status::Active);
    let days = |zone| {
        let overview = world.engine.overview(&ana.scope.owner, 3, time_zone(zone).unwrap().as_ref()).unwrap();
        let figures = overview.days.iter().map(|it| [it.memories, it.messages, it.edited, it.withdrawn, it.restored]);
        (overview.days[2].date.to_string(), figures.collect::<Vec<_>>())
    };
    assert_eq!(days("UTC"), ("2026-06-02".into(), vec![[1, 1, 0, 0, 0], [2, 1, 1, 1, 0], [2, 2, 0, 0, 1]]));
    assert_eq!(days("+13:00").0, "2026-06-03");
    ana.forget(item(car));
    assert_eq!(days("UTC").1, [[1, 1, 0, 0, 0], [1, 1, 0, 0, 0], [1, 2, 0, 0, 0]]);
}
