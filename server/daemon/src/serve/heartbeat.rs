//! Reads the API keys in a shared store again and again, which also tells whether that store is there.

use std::{io, sync::Arc, thread, time::Duration};

use recalld_engine::Engine;

use crate::{access::shared_keys, calls::Daemon};

pub(crate) const EVERY: Duration = Duration::from_millis(500);

/// Beats once, since the keys may have changed while the model loaded, and goes on until the process ends.
pub(super) fn start(daemon: Arc<Daemon>, engine: Arc<Engine>) -> io::Result<()> {
    if engine.is_shared() {
        beat(&daemon, &engine);
        thread::Builder::new().name("heartbeat".into()).spawn(move || {
            loop {
                thread::sleep(EVERY);
                beat(&daemon, &engine);
            }
        })?;
    }
    Ok(())
}

/// The keys are taken in first, so that no call is served on those from before an outage.
fn beat(daemon: &Daemon, engine: &Engine) {
    let outage = engine.shared_value(shared_keys::NAME).map(|json| daemon.keys.set_shared(json)).err();
    match (&outage, daemon.outage.send_replace(outage.as_ref().map(ToString::to_string))) {
        (Some(error), None) => tracing::error!(%error, "calls are refused until the store is back"),
        (None, Some(_)) => tracing::info!("the store is back"),
        _ => {}
    }
}
