//! Reads the API keys in a shared store again and again, which also tells whether that store is there.

use std::{io, sync::Arc, thread, time::Duration};

use recalld_engine::{Engine, Error};
use recalld_store::StoreError;
use tokio::sync::Notify;

use crate::{access::shared_keys, calls::Daemon};

pub(crate) const EVERY: Duration = Duration::from_millis(500);

/// Beats once, since the keys may have changed while the model loaded, and goes on until the store is replaced. Gives
/// what is notified then.
pub(super) fn start(daemon: Arc<Daemon>, engine: Arc<Engine>) -> io::Result<Arc<Notify>> {
    let replaced = Arc::new(Notify::new());
    if engine.is_shared() {
        let (mut fault, replaced) = (beat(&daemon, &engine), Arc::clone(&replaced));
        thread::Builder::new().name("heartbeat".into()).spawn(move || {
            while !matches!(fault, Some(Error::Store(StoreError::Replaced))) {
                thread::sleep(EVERY);
                fault = beat(&daemon, &engine);
            }
            replaced.notify_one();
        })?;
    }
    Ok(replaced)
}

/// The keys are taken in first, so that no call is served on those from before an outage.
fn beat(daemon: &Daemon, engine: &Engine) -> Option<Error> {
    let fault = engine.shared_value(shared_keys::NAME).map(|json| daemon.keys.set_shared(json)).err();
    match (&fault, daemon.outage.send_replace(fault.as_ref().map(ToString::to_string))) {
        (Some(error), None) => tracing::error!(%error, "calls are refused until the store is back"),
        (None, Some(_)) => tracing::info!("the store is back"),
        _ => {}
    }
    fault
}
