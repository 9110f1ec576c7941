//! `recalld serve`: starts the daemon, and stops it. One port serves every door.

pub(crate) mod body;
mod doors;
pub(crate) mod heartbeat;
pub(crate) mod json;
pub(crate) mod listen;
pub(crate) mod options;
mod page;
mod schedule;
pub(crate) mod shutdown;

use std::{sync::Arc, time::Duration};

use anyhow::bail;
use recalld_store::{Database, StoreError};
use tokio::sync::SetOnce;
use tonic_health::{ServingStatus, server::HealthReporter};

use crate::{
    access::{keys::Keys, shared_keys},
    background,
    calls::{Daemon, load::Load},
    proto::memory_service_server::SERVICE_NAME,
    startup,
    storage::Storage,
};
use listen::Addresses;
use options::{FileFlags, ServeFlags};
use shutdown::Shutdown;

/// Calls that are under way at shutdown get this long to finish.
const GRACE: Duration = Duration::from_secs(10);

pub(crate) fn serve(flags: ServeFlags) -> anyhow::Result<()> {
    let addresses = flags.listen.check()?;
    flags.log.start();
    let database = flags.files.store.database()?;
    let daemon = Arc::new(Daemon {
        engine: SetOnce::new(),
        keys: keys(&flags.files, database.as_ref(), &addresses)?,
        llm: flags.llm.llm()?.map(Arc::new),
        load: Load::new(flags.max_calls.get()),
        activity: Default::default(),
        outage: Default::default(),
        shutdown: Shutdown::default(),
        stream_idle: Duration::from_secs(flags.stream_idle_seconds.get().into()),
    });
    let gateway = flags.gateway.door(&daemon)?;
    let storage = Storage::claim(&flags.files, database)?;
    let place = storage.to_string();

    // It listens before the model loads, so that a taken port fails at once, probes answer, and early callers wait.
    let runtime = tokio::runtime::Runtime::new()?;
    let ((health, health_door), connections) = (tonic_health::server::health_reporter(), Shutdown::default());
    let address = runtime.block_on(async {
        report(&health, ServingStatus::NotServing).await;
        addresses.serve(doors::all(&daemon, health_door)?.merge(gateway), &connections).await
    })?;
    let models = flags.models.load(storage.model()?.as_ref())?;
    let backup_dir = flags.backups.folder(storage.folder())?;
    let engine = startup::daemons_engine(storage, models, flags.cache_mib.saturating_mul(1 << 20), backup_dir)?;
    let engine = Arc::new(engine.with_llm(daemon.llm.is_some()));
    let schedule = schedule::start(Arc::clone(&engine), flags.upkeep_hours, flags.backups)?;
    let replaced = heartbeat::start(Arc::clone(&daemon), Arc::clone(&engine))?;

    let served = runtime.block_on(async {
        let stop = shutdown::signal()?;
        let term = Duration::from_secs(flags.lease_seconds.get().into());
        background::start(Arc::clone(&engine), daemon.llm.clone(), term)?;
        report(&health, ServingStatus::Serving).await;
        drop(daemon.engine.set(Arc::clone(&engine)));
        tracing::info!(%address, store = %place, "ready");
        let outcome = tokio::select! {
            () = stop => Ok(()),
            () = shutdown::idle(&daemon.load, flags.idle_exit_seconds) => Ok(()),
            () = report_outages(&health, &daemon) => Ok(()),
            // Its cache would keep what is forgotten from now on.
            () = replaced.notified() => Err(StoreError::Replaced),
        };
        tracing::info!("stopping");
        report(&health, ServingStatus::NotServing).await;
        let drained = async {
            tokio::select! {
                () = daemon.shutdown.drain() => {}
                () = async { connections.finish().await; daemon.shutdown.finish().await } => {}
            }
        };
        if tokio::time::timeout(GRACE, drained).await.is_err() {
            tracing::warn!("some calls did not finish in time, and were cut off");
        }
        anyhow::Ok(outcome?)
    });
    runtime.shutdown_timeout(Duration::from_secs(1));
    schedule.stop();
    engine.save_usage();
    served
}

fn keys(files: &FileFlags, database: Option<&Database>, addresses: &Addresses) -> anyhow::Result<Keys> {
    let path = files.key_file()?;
    if files.keys.is_some() && !path.exists() {
        bail!("--keys {} does not exist; make it with `recalld key create --keys {0}`", path.display());
    }
    let keys = Keys::open(path.clone(), files.keys.is_some() || addresses.public().is_some())?;
    let mut home = path.display().to_string();
    if let Some(database) = database {
        keys.set_shared(database.value(shared_keys::NAME)?);
        home = database.to_string();
    }
    if let Some(public) = addresses.public().filter(|_| !keys.any_valid()) {
        bail!(
            "--listen {public} is not a loopback address, so callers need API keys, and {home} has none; \
             make one with `recalld key create`"
        );
    }
    Ok(keys)
}

/// It never returns.
async fn report_outages(health: &HealthReporter, daemon: &Daemon) {
    let mut outage = daemon.outage.subscribe();
    for (is_away, status) in [(true, ServingStatus::NotServing), (false, ServingStatus::Serving)].into_iter().cycle() {
        drop(outage.wait_for(|cause| cause.is_some() == is_away).await);
        report(health, status).await;
    }
}

async fn report(health: &HealthReporter, status: ServingStatus) {
    for service in ["", SERVICE_NAME] {
        health.set_service_status(service, status).await;
    }
}
