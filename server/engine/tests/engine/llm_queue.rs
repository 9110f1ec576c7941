//! What is sent to an LLM, when, and how often.

use recalld_core::{
    memory::{Category, Status},
    message::Role,
    settings::{Settings, Strength},
};
use recalld_engine::{Error, Level, NewMessage, Outcome, Refine, Target, Work};
use serde_json::json;

use crate::{llm::*, user::*, world::*};

#[test]
fn turns_are_due_at_five_after_silence_and_at_the_end_of_their_session() {
    let world = World::new().with_llm();
    let ana = world.ana();
    ana.send([said("One."), replied("Two."), said("Three."), replied("Four.")]);
    ana.session("other").say("Elsewhere.");
    assert!(ana.due().is_none());
    ana.say("Five.");
    let job = ana.due().unwrap();
    assert!(job.input.contains("One.") && job.input.contains("Five.") && !job.input.contains("Elsewhere."));
    ana.answer(&job, json!({"memories": []}));

    assert!(ana.due().is_none());
    world.wait(1);
    ana.answer(&ana.due().unwrap(), json!({"memories": []}));
    ana.say("Six.");
    assert!(ana.due().is_none());
    world.engine.end_session(&ana.scope).unwrap();
    assert!(ana.due().unwrap().input.contains("Six."));
}

#[test]
fn work_outlives_a_restart_and_is_applied_once_whichever_engine_answers() {
    let world = World::new().with_llm();
    world.ana().say("I keep bees.");
    world.user("ben").set(|_| {});
    let world = world.restart().with_llm();
    let ana = world.ana();
    assert_eq!(world.engine.busy_users().unwrap(), std::slice::from_ref(&ana.scope.owner));

    let (job, other) = (ana.job_for(Work::Extract).unwrap(), world.cold_engine());
    assert!(other.job_stands(&job).unwrap());
    let answer = json!({"memories": [proposal(&job, &["keep bees"], "I keep bees.")]});
    assert_eq!(ana.answer(&job, answer.clone()), TAKEN);
    assert!(matches!(other.apply(&job, &answer.to_string()), Err(Error::Store(_))));
    assert_eq!(other.apply(&job, &answer.to_string()).unwrap(), Outcome::Overtaken);
    assert!(ana.job_for(Work::Extract).is_none() && world.engine.busy_users().unwrap().is_empty());
}

#[test]
fn turns_stored_without_an_llm_are_sent_only_on_request() {
    let world = World::new();
    world.ana().say("Nice weather in Tromsø.");
    let asked = Refine { stored_turns: true, ..Refine::default() };
    assert!(world.engine.refine(&world.ana().scope, asked).unwrap_err().to_string().contains("--llm-api"));
    let world = world.with_llm();
    let ana = world.ana();
    ana.say("Any news?");
    world.engine.end_session(&ana.scope).unwrap();
    for work in [Work::Extract, Work::Summarise] {
        let job = ana.job_for(work).unwrap();
        assert!(!job.input.contains("Tromsø"));
        ana.answer(&job, json!({"memories": [], "lines": []}));
    }
    world.engine.refine(&ana.scope, asked).unwrap();
    assert!(ana.due().unwrap().input.contains("Tromsø"));
}

#[test]
fn settings_stop_what_is_queued_and_what_is_in_flight() {
    let world = World::new().with_llm();
    let changes: [fn(&mut Settings); 2] = [|it| it.strength = Strength::Off, |it| it.keep_messages = false];
    for (name, change) in ["ana", "ben"].into_iter().zip(changes) {
        let user = world.user(name);
        user.say("I keep bees.");
        let job = user.job_for(Work::Extract).unwrap();
        user.set(change);
        user.say("I play the oboe.");
        assert_eq!(user.answer(&job, json!({"memories": []})), Outcome::Overtaken);
        assert!(user.job_for(Work::Extract).is_none());
    }
    assert_eq!(world.engine.busy_users().unwrap(), []);
}

#[test]
fn hidden_pending_and_secret_text_is_not_sent_and_nor_are_tools_or_the_context_block() {
    let world = World::new().with_llm();
    let ana = world.ana();
    ana.session("earlier").give(given("My tortoise is called Zebedee."));
    ana.set(|settings| settings.confirm_categories = vec![Category::Constraint]);
    ana.send([
        said("I live in Graz."),
        replied("The Styrian capital is lovely."),
        said("Forget that I live in Graz."),
        said("I'm allergic to peanuts. What a \"day\"}]."),
        NewMessage { role: Role::Tool, ..said("lookup: Wombat") },
        said(&format!("{}\nMy password is hunter2!x9Q", ana.profile())),
    ]);
    assert_eq!(ana.contents(Status::Pending), ["I'm allergic to peanuts."]);
    let job = ana.job_for(Work::Extract).unwrap();
    id_of(&job, "What a \"day\"}].");
    for unsent in ["Graz", "Styrian", "peanuts", "Wombat", "Zebedee", "hunter2"] {
        assert!(!job.input.contains(unsent), "{}", job.input);
    }
}

#[test]
fn a_forget_in_flight_wins_and_the_next_try_lacks_the_text() {
    let world = World::new().with_llm();
    let ana = world.ana();
    ana.say("I keep bees. I live in Graz.");
    let job = ana.job_for(Work::Extract).unwrap();
    ana.forget(item(ana.memory("Graz").id));
    let answer = json!({"memories": [proposal(&job, &["live in Graz"], "I live in Graz.")]});
    assert_eq!(ana.answer(&job, answer), Outcome::Overtaken);
    let again = ana.due().unwrap();
    assert!(again.input.contains("bees") && !again.input.contains("Graz") && !world.stores(&ana, "Graz"));

    world.engine.give_up(&again, "it refused").unwrap();
    assert_eq!(world.engine.pending(&ana.scope.owner).unwrap().failures[0].reason, "it refused");
    ana.session("").forget(Target::Entire(Level::User));
    assert!(!world.stores(&ana, "paper") && world.engine.busy_users().unwrap().is_empty());
}

#[test]
fn the_days_tokens_outlive_a_restart_and_not_the_day() {
    let world = World::new();
    world.engine.spend_tokens(700).unwrap();
    let world = world.restart();
    assert_eq!(world.engine.spend_tokens(-200).unwrap(), (500, 12 * 3600));
    world.wait(1);
    assert_eq!(world.engine.spend_tokens(0).unwrap().0, 0);
}
