//! Keeps web pages away from a daemon that has no keys.
//!
//! A page can post to a loopback port, and by pointing its own name at 127.0.0.1 it can read the answer too. Browsers
//! then send a foreign `Origin` or `Host`, which no local program does.

use std::net::IpAddr;

use axum::{
    extract::Request,
    http::{header, uri::Authority},
    middleware::Next,
    response::Response,
};
use tonic::Status;

use super::json;

pub(super) async fn local_callers_only(request: Request, next: Next) -> Response {
    if is_from_a_local_program(&request) {
        return next.run(request).await;
    }
    json::refusal(
        request.headers(),
        Status::permission_denied("the Host or Origin header is foreign; call localhost or 127.0.0.1"),
    )
}

fn is_from_a_local_program(request: &Request) -> bool {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = request.uri().authority().map(Authority::as_str).or(header(header::HOST));
    let same_origin =
        header(header::ORIGIN).is_none_or(|origin| host.is_some() && origin.strip_prefix("http://") == host);
    same_origin && host.is_none_or(is_local)
}

/// Nobody else's DNS decides where an address or `localhost` leads.
fn is_local(authority: &str) -> bool {
    authority.parse::<Authority>().is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok()
    })
}
