//! Every path that the daemon serves. Only the probes and the page's files need no key.

use std::sync::Arc;

use axum::{
    Extension, Router,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use recalld_core::limits;
use tonic::service::Routes;
use tonic_health::pb::health_server::{Health, HealthServer};

use super::{json, page};
use crate::{
    access::{
        Right,
        gate::{Bearer, guard, guard_origin},
    },
    calls::{self, Daemon, Grpc, Service},
    proto::{DESCRIPTORS, memory_service_server::MemoryServiceServer},
    telemetry::metrics,
};

pub(super) fn all(daemon: &Arc<Daemon>, health: HealthServer<impl Health>) -> anyhow::Result<Router> {
    let mcp = guard(crate::mcp::http::routes(), daemon, Bearer::OursAtOnce);
    let guarded = grpc()?.merge(calls::json_routes()).merge(metrics(daemon)).fallback(json::unknown_path);
    let page = guard_origin(page::routes(), daemon);
    Ok(guard(guarded, daemon, Bearer::Ours).merge(mcp).merge(page).merge(probes(daemon, health)))
}

fn grpc() -> anyhow::Result<Router> {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            // By this, grpcurl and the like can read an error's details.
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    let routes = Routes::new(MemoryServiceServer::new(Grpc).max_decoding_message_size(limits::REQUEST.max));
    Ok(routes.add_service(reflection().build_v1()?).add_service(reflection().build_v1alpha()?).into_axum_router())
}

fn metrics(daemon: &Arc<Daemon>) -> Router {
    let daemon = Arc::clone(daemon);
    let scrape = async move |Extension(service): Extension<Service>| -> Response {
        match service.authorise(Right::Admin).and_then(|()| metrics::render(&daemon.load)) {
            Ok(text) => ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response(),
            Err(status) => json::error(&status),
        }
    };
    Router::new().route("/metrics", get(scrape))
}

/// They answer from the start, while the model loads, and under any load.
fn probes(daemon: &Arc<Daemon>, health: HealthServer<impl Health>) -> Router {
    let daemon = Arc::clone(daemon);
    let ready = async move || match (daemon.engine.initialized(), daemon.shutdown.has_begun()) {
        (false, _) => (StatusCode::SERVICE_UNAVAILABLE, "starting\n"),
        (_, true) => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
        _ if daemon.outage.borrow().is_some() => (StatusCode::SERVICE_UNAVAILABLE, "the store is away\n"),
        _ => (StatusCode::OK, "ready\n"),
    };
    let grpc_health = format!("/{}/{{*call}}", tonic_health::pb::health_server::SERVICE_NAME);
    Router::new()
        .route("/livez", get(async || "alive\n"))
        .route("/readyz", get(ready))
        .route_service(&grpc_health, health)
}
