//! Keeps web pages away from a daemon that has no keys.
//!
//! A page can post to a loopback port, and by pointing its own name at 127.0.0.1 it can read the answer too. Browsers
//! then send a foreign `Origin` or `Host`, which no local program does.

use std::net::IpAddr;

use axum::{
    extract::Request,
    http::{header, uri::Authority},
};

use crate::serve::listen::OverUnixSocket;

/// What Docker's and Podman's containers call the machine that they run on. `.internal` is on no public DNS.
const CONTAINERS_HOST: [&str; 2] = ["host.docker.internal", "host.containers.internal"];

pub(super) fn is_a_local_program(request: &Request) -> bool {
    if request.extensions().get::<OverUnixSocket>().is_some() {
        return true;
    }
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let authority = request.uri().authority().map(Authority::as_str).or(header(header::HOST));
    let host = authority.map(|authority| authority.parse::<Authority>().map(|it| it.host().to_owned()).ok());
    match (header(header::ORIGIN), host) {
        (None, None) => true,
        // A name with no dot, such as a Compose service's, is on no public DNS. A page that took one over on the local
        // network would still send an `Origin` with each POST.
        (None, Some(Some(host))) => is_local(&host) || !host.contains('.') || CONTAINERS_HOST.contains(&&*host),
        (Some(origin), Some(Some(host))) => is_local(&host) && origin.split_once("://").map(|it| it.1) == authority,
        _ => false,
    }
}

/// Nobody else's DNS decides where an address or `localhost` leads.
fn is_local(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
}
