//! Stopping: the signal, and the wait for calls under way.
//!
//! The wait is for calls and not for connections. An HTTP/2 connection closes only once its client answers a ping,
//! which an idle one may never do, and a health watch never ends.

use std::{num::NonZeroU32, time::Duration};

use tokio::sync::watch;

use crate::calls::load::Load;

/// The last responses get this long to be written out.
const LINGER: Duration = Duration::from_millis(500);

/// Tells calls that the daemon is stopping, and knows whether any is under way.
#[derive(Clone, Default)]
pub(crate) struct Shutdown(watch::Sender<bool>);

/// The daemon waits for as long as this is held.
pub(crate) struct UnderWay(watch::Receiver<bool>);

impl Shutdown {
    pub fn hold(&self) -> UnderWay {
        UnderWay(self.0.subscribe())
    }

    pub fn has_begun(&self) -> bool {
        *self.0.borrow()
    }

    /// Begins the shutdown, and returns once nothing is held.
    pub(super) async fn finish(&self) {
        self.0.send_replace(true);
        self.0.closed().await;
    }

    /// Begins the shutdown, and returns once every call has been answered.
    pub(super) async fn drain(&self) {
        loop {
            self.finish().await;
            tokio::time::sleep(LINGER).await;
            if self.0.is_closed() {
                return;
            }
        }
    }
}

impl UnderWay {
    /// Returns once the shutdown has begun.
    pub async fn stopping(&mut self) {
        drop(self.0.wait_for(|&stopping| stopping).await);
    }
}

/// Returns once no request has been open for that many seconds, and never if none are given. Probes are no requests.
pub(super) async fn idle(load: &Load, seconds: Option<NonZeroU32>) {
    let Some(seconds) = seconds else { return std::future::pending().await };
    let mut quiet = 0;
    while quiet < seconds.get() {
        tokio::time::sleep(Duration::from_secs(1)).await;
        quiet = if load.was_used() { 0 } else { quiet + 1 };
    }
}

#[cfg(unix)]
pub(super) fn signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {} _ = terminate.recv() => {} }
    })
}

#[cfg(windows)]
pub(super) fn signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_c, ctrl_close};
    let (mut interrupt, mut close) = (ctrl_c()?, ctrl_close()?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {} _ = close.recv() => {} }
    })
}
