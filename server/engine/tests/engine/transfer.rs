//! Export and Import, and memories that are given under an id.

use fastrand::Rng;
use recalld_core::{
    id::MessageId,
    item::{Item, Kind},
    memory::{Action, Memory, Status},
    settings::Strength,
};
use recalld_engine::{Carried, Error, Level, NewMemory, Paging, Placed, Refine, Target, Work};
use serde_json::json;

use crate::{
    llm::{TAKEN, id_of},
    sequences::{check_links, everything, step},
    user::*,
    world::*,
};

fn whole<'a>(world: &'a World, name: &str) -> User<'a> {
    world.user(name).session("")
}

fn pages(user: &User, mut between: impl FnMut()) -> Result<Vec<Carried>, Error> {
    let (mut parts, mut paging) = (Vec::new(), Paging { size: 3, token: String::new() });
    loop {
        let page = user.engine.export(&user.scope, &paging, true)?;
        parts.extend(page.entries);
        if page.next_token.is_empty() {
            return Ok(parts);
        }
        paging.token = page.next_token;
        between();
    }
}

/// Without what an import makes anew.
fn export(user: &User) -> Vec<Carried> {
    let mut parts = pages(user, || {}).unwrap();
    for part in &mut parts {
        match part {
            Carried::Item { item: Item::Memory(memory), .. } => memory.passages.clear(),
            Carried::Item { item: Item::Message(message), .. } => message.digest = 0,
            _ => {}
        }
    }
    parts
}

fn import(user: &User, parts: &[Carried]) -> Vec<Placed> {
    let placed = parts.chunks(4).flat_map(|parts| user.engine.import(&user.scope, parts.to_vec(), false).unwrap());
    placed.map(Result::unwrap).filter(|placed| *placed != Placed::Noted).collect()
}

fn memories(parts: &mut [Carried]) -> Vec<&mut Memory> {
    let memory = |part| {
        if let &mut Carried::Item { item: Item::Memory(ref mut it), .. } = part { Some(&mut **it) } else { None }
    };
    parts.iter_mut().filter_map(memory).collect()
}

#[test]
fn whatever_was_done_to_a_user_their_export_imports_as_it_was_and_only_once() {
    for seed in 0..3 {
        fastrand::seed(seed);
        let (world, mut random) = (World::new(), Rng::with_seed(seed));
        let (ana, follower) = (whole(&world, "ana"), whole(&world, "follower"));
        for n in 1..=60 {
            step(&world, &mut random, &everything(&ana), &n.to_string());
            if n % 20 != 0 {
                continue;
            }
            ana.ask("Where do I live?");
            let (parts, copy) = (export(&ana), whole(&world, &format!("copy-{n}")));
            assert!(import(&copy, &parts).iter().all(|placed| matches!(placed, Placed::Added(_))));
            assert!(export(&User { engine: &world.cold_engine(), ..copy.clone() }) == parts, "seed {seed}, step {n}");
            for user in [&ana, &copy] {
                assert!(import(user, &parts).iter().all(|placed| *placed == Placed::Known));
                assert!(export(user) == parts);
            }
            import(&follower, &parts);
            check_links(&everything(&follower));
            everything(&copy).iter().take(1).for_each(|first| drop(copy.forget(item(first.id()))));
            check_links(&everything(&copy));
        }
    }
}

#[test]
fn an_import_brings_back_nothing_that_was_forgotten_and_nor_does_a_replay_after_it() {
    let world = World::new();
    let (ana, copy) = (whole(&world, "ana"), whole(&world, "copy"));
    let history = || [with_id("1", said("I live in Graz. What time is it?")), with_id("2", said("I love Biscuit."))];
    ana.send(history());
    let before = export(&ana);
    ana.forget(item(ana.memory("Graz").id));
    ana.forget_message("2");
    // It has a key of its own by now.
    copy.say("Hello there.");
    import(&copy, &export(&ana));
    for user in [&ana, &copy] {
        assert!(import(user, &before).iter().all(|placed| matches!(placed, Placed::Known | Placed::Forgotten)));
        assert_eq!(actions(&user.send(history()).changes), [Action::Skipped; 2]);
        assert_eq!(["graz", "biscuit", "what time"].map(|words| world.stores(user, words)), [false, false, true]);
    }
}

#[test]
fn a_later_export_carries_on_from_an_earlier_and_changes_no_settings() {
    let world = World::new();
    let (ana, copy) = (whole(&world, "ana"), whole(&world, "copy"));
    ana.give(slotted("home", "I live in Graz."));
    let earlier = export(&ana);
    import(&copy, &earlier);
    world.wait(1);
    ana.give(slotted("home", "I live in Lisbon."));
    ana.set(|settings| settings.message_retention_days = 1);
    assert_eq!(import(&copy, &export(&ana)), [Placed::Updated, Placed::Added(Kind::Memory)]);
    assert_eq!(import(&copy, &earlier), [Placed::Known]);
    assert_eq!(export(&copy)[1..], export(&ana)[1..]);
    assert_eq!(world.engine.settings(&copy.scope.owner).unwrap().message_retention_days, 0);
}

#[test]
fn a_message_that_both_users_had_is_kept_once_and_is_the_source_of_both_memories() {
    let world = World::new();
    let (ana, copy) = (whole(&world, "ana"), whole(&world, "copy"));
    for user in [&ana, &copy] {
        user.send([with_id("1", said("I live in Graz."))]);
    }
    assert_eq!(import(&copy, &export(&ana)), [Placed::Added(Kind::Memory), Placed::Known]);
    copy.forget_message("1");
    assert!(!world.stores(&copy, "graz"));
}

#[test]
fn a_forgotten_memory_stays_out_though_the_export_has_it_under_another_id() {
    let world = World::new();
    let (ana, twin, copy) = (whole(&world, "ana"), whole(&world, "twin"), whole(&world, "copy"));
    for user in [&ana, &twin] {
        user.send([with_id("1", said("I live in Graz."))]);
    }
    twin.forget(Target::Entire(Level::User));
    assert_eq!(import(&twin, &export(&ana)), [Placed::Forgotten; 2]);
    twin.send([with_id("2", said("I live in Graz."))]);
    import(&copy, &export(&twin));
    assert_eq!(copy.active(), ["I live in Graz."]);
}

#[test]
fn an_export_shows_one_moment_unless_a_forget_ends_it() {
    let world = World::new();
    let ana = whole(&world, "ana");
    (0..9).for_each(|n| drop(ana.give_all([slotted(&format!("meter {n}"), &format!("Meter {n} reads 0."))])));
    let before = pages(&ana, || {}).unwrap();
    let during = pages(&ana, || drop(ana.give_all([slotted("meter 8", "Meter 8 reads 5.")])));
    assert!(during.unwrap() == before);
    let ended = pages(&ana, || drop(ana.forget(Target::Entire(Level::User))));
    assert!(matches!(ended, Err(Error::Stale(_))));
}

#[test]
fn an_llms_words_go_with_their_source_after_a_move_too() {
    let world = World::new().with_llm();
    let (ana, copy) = (whole(&world, "ana"), whole(&world, "copy"));
    let sister = ["My sister is called Zelda.", "She lives in Oslo."];
    ana.send([with_id("name", said(sister[0])), said(sister[1])]);
    assert_eq!(ana.extract(&sister, "My sister Zelda lives in Oslo."), TAKEN);
    import(&copy, &export(&ana));
    assert_eq!(copy.active(), ana.active());
    copy.forget_message("name");
    assert!(!world.stores(&copy, "Zelda"));
}

#[test]
fn edited_records_leave_no_circle_no_loose_link_and_no_credential() {
    let world = World::new();
    let (ana, copy) = (whole(&world, "ana"), whole(&world, "copy"));
    ana.say("Here it is. I live in Graz. I have a dog named Biscuit.");
    let mut parts = export(&ana);
    let mut circle = parts.clone();
    let [first, second] = &mut memories(&mut circle)[..] else { panic!() };
    (first.superseded_by, second.superseded_by) = (Some(second.id), Some(first.id));
    let placed = world.engine.import(&copy.scope, circle, false).unwrap();
    assert_eq!(placed.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, true, false, true]);
    copy.forget(item(copy.memory("Graz").id));
    check_links(&everything(&copy));

    let (token, other) = (format!("ghp_{} ", "a1B2".repeat(9)), whole(&world, "other"));
    memories(&mut parts)[1].current.content += &format!(" {token}");
    let Some(Carried::Item { item: Item::Message(message), .. }) = parts.last_mut() else { panic!() };
    message.content.insert_str(0, &token);
    message.passages.iter_mut().for_each(|it| it.span = it.span.start + token.len()..it.span.end + token.len());
    import(&other, &parts);
    other.forget(item(other.memory("Graz").id));
    assert_eq!(["ghp_", "graz", "here it is"].map(|words| world.stores(&other, words)), [false, false, true]);
}

#[test]
fn a_memory_that_has_an_id_is_taken_once_whatever_becomes_of_it() {
    let world = World::new();
    let ana = whole(&world, "ana");
    let home = |words| NewMemory { id: MessageId::optional("m").unwrap(), ..slotted("home", words) };
    let both = || ["I live in Graz.", "I live in Lisbon."].map(home);
    assert_eq!(actions(&ana.give_all(["I live in Graz."; 2].map(home)).changes), [Action::Skipped, Action::Added]);
    world.wait(1);
    ana.give_all(both());
    ana.forget(item(ana.memory("Lisbon").id));
    let before = export(&ana);
    assert_eq!(actions(&ana.give_all(both()).changes), [Action::Skipped; 2]);
    assert!(export(&ana) == before && ana.active().is_empty());
    assert_eq!(ana.contents(Status::Superseded), ["I live in Graz."]);
}

#[test]
fn summaries_and_the_profile_move_too_and_still_go_with_their_sources() {
    let world = World::new().with_llm();
    let (ana, copy) = (world.user("ana").project("atlas").session("tuesday"), whole(&world, "copy"));
    ana.set(|settings| settings.strength = Strength::Strong);
    ana.send([with_id("ask", said("Which hotels in Lisbon are good?")), said("I keep bees.")]);
    ana.give_all(["I am a nurse.", "I live in Graz.", "I play the oboe."].map(given));
    world.engine.end_session(&ana.scope).unwrap();
    world.engine.refine(&ana.scope, Refine { profile: true, ..Refine::default() }).unwrap();
    let job = ana.job_for(Work::Summarise).unwrap();
    let line = json!({"sources": [id_of(&job, "hotels")], "text": "The user asked about hotels in Lisbon."});
    assert_eq!(ana.answer(&job, json!({"lines": [line]})), TAKEN);
    let job = ana.job_for(Work::Profile).unwrap();
    let sources = [id_of(&job, "nurse"), id_of(&job, "Graz")];
    let line = json!({"aspect": "background", "sources": sources, "text": "I am a nurse and live in Graz."});
    assert_eq!(ana.answer(&job, json!({"lines": [line]})), TAKEN);

    let parts = export(&whole(&world, "ana"));
    (0..2).for_each(|_| drop(import(&copy, &parts)));
    assert!(export(&copy) == parts);
    let there = copy.project("atlas").session("tuesday");
    let summary = world.engine.list_sessions(&there.scope, &Paging::default()).unwrap().entries.remove(0).text;
    assert_eq!(summary, "The user asked about hotels in Lisbon.");
    let traits = world.engine.profile(&there.scope, None).unwrap().traits;
    assert_eq!(traits[0].hit.content, "I am a nurse and live in Graz.");

    there.forget_message("ask");
    there.forget(item(there.memory("Graz").id));
    import(&copy, &parts);
    assert!(!world.stores(&copy, "Lisbon") && !world.stores(&copy, "Graz"));
    copy.forget(Target::Entire(Level::User));
    import(&copy, &parts);
    assert!(!world.stores(&copy, "atlas"));
}
