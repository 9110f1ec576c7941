//! `recalld serve`: one port for gRPC, its health and reflection services, and JSON.

mod body;
mod chat;
pub(crate) mod config;
mod guard;
pub(crate) mod json;
mod schedule;
pub(crate) mod shutdown;

use std::{io::IsTerminal, sync::Arc, time::Duration};

use anyhow::Context;
use axum::{Router, routing::get, serve::ListenerExt};
use recalld_core::limits;
use recalld_engine::Engine;
use recalld_store::DataDir;
use tonic::service::Routes;
use tonic_health::{ServingStatus, server::HealthReporter};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::{
    calls::Service,
    proto::{DESCRIPTORS, memory_service_server},
    startup,
};
use config::{LogLevel, ServeFlags};
use shutdown::Shutdown;

/// Calls that are under way at shutdown get this long to finish.
const GRACE: Duration = Duration::from_secs(10);

pub(crate) fn serve(flags: ServeFlags) -> anyhow::Result<()> {
    let config = flags.resolve()?;
    start_log(config.log_level);
    let dir = DataDir::lock(&config.data_dir)?;
    // Bound before the model loads, so that a taken port fails at once, and early callers wait instead of failing.
    let listener = std::net::TcpListener::bind(config.listen)
        .with_context(|| format!("cannot listen on {}; choose another --listen", config.listen))?;
    listener.set_nonblocking(true)?;
    let engine = Arc::new(startup::engine(dir, recalld_infer::load(&config.models)?, config.cache_bytes)?);

    let schedule = schedule::start(Arc::clone(&engine), config.upkeep_hours)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(async {
        let (stop, shutdown) = (shutdown::signal()?, Shutdown::default());
        let (router, health) = router(Arc::clone(&engine), shutdown.clone()).await?;
        let listener = tokio::net::TcpListener::from_std(listener)?;
        tracing::info!(address = %listener.local_addr()?, data_dir = %config.data_dir.display(), "ready");
        let (stopping, stopped) = tokio::sync::oneshot::channel();
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let server = tokio::spawn(
            axum::serve(listener, router).with_graceful_shutdown(async { drop(stopped.await) }).into_future(),
        );
        stop.await;
        tracing::info!("stopping");
        for service in ["", memory_service_server::SERVICE_NAME] {
            health.set_service_status(service, ServingStatus::NotServing).await;
        }
        drop::<tokio::sync::oneshot::Sender<()>>(stopping);
        let drained = async {
            tokio::select! { () = shutdown.drain() => {} _ = server => {} }
        };
        if tokio::time::timeout(GRACE, drained).await.is_err() {
            tracing::warn!("some calls did not finish in time, and were cut off");
        }
        anyhow::Ok(())
    });
    runtime.shutdown_timeout(Duration::from_secs(1));
    schedule.stop();
    engine.save_usage();
    served
}

async fn router(engine: Arc<Engine>, shutdown: Shutdown) -> anyhow::Result<(Router, HealthReporter)> {
    let service = Service::new(engine, shutdown.clone());
    let (reporter, health) = tonic_health::server::health_reporter();
    reporter.set_service_status(memory_service_server::SERVICE_NAME, ServingStatus::Serving).await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            // By this, grpcurl and the like can read an error's details.
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    let grpc = Routes::new(
        memory_service_server::MemoryServiceServer::new(service.clone()).max_decoding_message_size(limits::REQUEST.max),
    )
    .add_service(health)
    .add_service(reflection().build_v1()?)
    .add_service(reflection().build_v1alpha()?);
    let router = (grpc.into_axum_router().merge(service.json_routes()))
        .route("/readyz", get(async || "ready\n"))
        .fallback(json::unknown_path)
        .layer(axum::middleware::from_fn_with_state(shutdown, shutdown::hold_for_call))
        .layer(axum::middleware::from_fn(guard::local_callers_only));
    Ok((router, reporter))
}

/// Other crates are heard only from warnings up: the tokenizer, for one, traces the text that it reads.
fn start_log(level: LogLevel) {
    let level = match level {
        LogLevel::Error => Level::ERROR,
        LogLevel::Warn => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
    };
    let format =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_ansi(std::io::stderr().is_terminal());
    tracing_subscriber::registry()
        .with(format)
        .with(Targets::new().with_default(level.min(Level::WARN)).with_target("recalld", level))
        .init();
    // A panic's message may quote the text that it was slicing.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(at = panic.location().map(ToString::to_string), "a bug caused a panic")
    }));
}
