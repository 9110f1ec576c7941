//! What a daemon has to look for by itself when others share its store, since no commit of theirs rings a bell here.

use std::{collections::HashMap, io, sync::Arc, thread, time::Duration};

use recalld_core::id::Owner;
use recalld_engine::{Engine, Error};

use super::refiner::DUTY;

/// Open streams, and whatever else watches a user, hear of other daemons' writes within this time.
const POLL_WATCHED: Duration = Duration::from_millis(200);
/// What was forgotten elsewhere leaves the cache within this time.
const REFRESH_CACHE: Duration = Duration::from_secs(10);

/// Goes on until the process ends. `take_up` is given the users whose work no daemon seems to be doing.
pub(super) fn start(engine: &Arc<Engine>, term: Duration, take_up: impl Fn(Owner) + Send + 'static) -> io::Result<()> {
    every("watches", POLL_WATCHED, engine, Engine::poll_watched)?;
    every("cache", REFRESH_CACHE, engine, Engine::refresh_cache)?;

    // One daemon looks for the whole fleet. Each looks once at its start, for it may be the only one.
    let (lookout, mut is_first, mut idle_rounds) = (engine.lease("lookout", None), true, HashMap::new());
    every("lookout", term / 3, engine, move |engine| {
        let before = std::mem::take(&mut idle_rounds);
        if !lookout.hold(term)? && !is_first {
            return Ok(());
        }
        for user in engine.revisions(engine.busy_users()?)? {
            // Work that moves on changes the revision, and work that waits for the LLM is under a lease.
            let rounds = match before.get(&user).or(is_first.then_some(&0_u32)) {
                Some(rounds) if engine.lease(DUTY, Some(&user.0)).is_free()? => rounds + 1,
                _ => 0,
            };
            // Ever less often, since tasks that were left for an LLM stay for as long as there is none.
            if rounds.is_power_of_two() {
                take_up(user.0.clone());
            }
            idle_rounds.insert(user, rounds);
        }
        is_first = false;
        Ok(())
    })
}

fn every(
    name: &'static str,
    pause: Duration,
    engine: &Arc<Engine>,
    mut look: impl FnMut(&Engine) -> Result<(), Error> + Send + 'static,
) -> io::Result<()> {
    let engine = Arc::clone(engine);
    let looking = thread::Builder::new().name(name.into()).spawn(move || {
        loop {
            // The heartbeat reports an outage.
            look(&engine).unwrap_or_else(|error| tracing::debug!(%error, name, "a look at the store failed"));
            thread::sleep(pause);
        }
    });
    looking.map(drop)
}
