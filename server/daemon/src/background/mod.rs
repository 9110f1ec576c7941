//! Runs the work that waits in users' records: deferred ingests, and the LLM's jobs (`refiner`).
//!
//! A user has a task in each lane only while they have work. Commits wake it, and `fleet` looks for what other
//! daemons have left.

mod fleet;
mod refiner;

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::FutureExt;
use recalld_core::id::Owner;
use recalld_engine::{Engine, Error, Ingested, Overseer};
use tokio::{
    sync::{Notify, Semaphore, mpsc},
    task::JoinSet,
};

use crate::{llm::Llm, telemetry::metrics};

/// So many users' deferred requests are embedded at once.
const CATCHING_UP: usize = 4;

/// A slow LLM must not hold up deferred requests.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Lane {
    Ingests,
    Llm,
}

struct Bell(mpsc::UnboundedSender<Owner>);

impl Overseer for Bell {
    fn ring(&self, owner: &Owner) {
        drop(self.0.send(owner.clone()));
    }

    fn caught_up(&self, ingested: &Ingested) {
        metrics::ingested(ingested);
    }
}

/// One user's work in one lane.
#[derive(Clone)]
struct Errand {
    engine: Arc<Engine>,
    owner: Owner,
    /// Is notified of each of the user's commits.
    written: Arc<Notify>,
}

/// The engine failed, and the log says why.
struct Setback;

/// Takes up the work that the last run left, and all that comes, until the runtime ends. `term` is that of its leases,
/// and the wait after a failure of the daemon's own store or model.
pub(crate) fn start(engine: Arc<Engine>, llm: Option<Arc<Llm>>, term: Duration) -> anyhow::Result<()> {
    let (bell, mut rung) = mpsc::unbounded_channel();
    engine.report_to(Box::new(Bell(bell.clone())));
    let take_up = move |owner| drop(bell.send(owner));
    if engine.is_shared() {
        fleet::start(&engine, term, take_up)?;
    } else {
        engine.busy_users()?.into_iter().for_each(take_up);
    }
    tokio::spawn(async move {
        let (mut errands, mut running) = (HashMap::<_, Errand>::new(), JoinSet::new());
        let turns = Arc::new(Semaphore::new(CATCHING_UP));
        let run = |errand: Errand, lane| {
            let (llm, turns) = (llm.clone().filter(|_| lane == Lane::Llm), Arc::clone(&turns));
            async move {
                while match &llm {
                    Some(llm) => errand.refine(llm, term).await.is_err(),
                    None => errand.catch_up(&turns).await.is_err(),
                } {
                    tokio::time::sleep(term).await;
                }
                (errand.owner, lane)
            }
        };
        loop {
            tokio::select! {
                Some(owner) = rung.recv() => for lane in [Lane::Ingests].into_iter().chain(llm.as_ref().map(|_| Lane::Llm)) {
                    errands.entry((owner.clone(), lane)).and_modify(|errand| errand.written.notify_one()).or_insert_with(|| {
                        let errand = Errand { engine: Arc::clone(&engine), owner: owner.clone(), written: Arc::default() };
                        running.spawn(run(errand.clone(), lane));
                        errand
                    });
                },
                Some(Ok(key)) = running.join_next() => {
                    // It may have been rung after its last look.
                    if errands[&key].written.notified().now_or_never().is_some() {
                        running.spawn(run(errands[&key].clone(), key.1));
                    } else {
                        errands.remove(&key);
                    }
                }
            }
            metrics::queued("background", errands.len());
        }
    });
    Ok(())
}

impl Errand {
    /// Runs `work` off the async threads.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Engine, &Owner) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Setback> {
        let Self { engine, owner, .. } = self.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&engine, &owner));
        outcome.await.map_err(|_| Setback)?.map_err(|error| {
            tracing::error!(%error, "background work failed, and will be tried again");
            Setback
        })
    }

    async fn catch_up(&self, turns: &Semaphore) -> Result<(), Setback> {
        loop {
            let _turn = turns.acquire().await;
            if !self.run(Engine::catch_up).await? {
                return Ok(());
            }
        }
    }
}
