//! The web page: the files of `server/page/src`, built into the binary. They hold no data, and call the JSON door.

use axum::{Router, http::header, routing::get};

/// Each file's path within the folder, and its bytes.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/page.rs"));

/// Only the daemon's own files run, no string can become markup, and no other site can frame the page.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

pub(super) fn routes() -> Router {
    FILES.iter().fold(Router::new(), |routes, &(name, bytes)| {
        let headers = [
            (header::CONTENT_TYPE, media_type(name)),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            // With `no-referrer`, a browser may send `Origin: null`, which the gate refuses.
            (header::REFERRER_POLICY, "same-origin"),
            // The files of two versions must not be mixed after an upgrade.
            (header::CACHE_CONTROL, "no-cache"),
        ];
        let path = if name == "index.html" { "/".into() } else { format!("/page/{name}") };
        routes.route(&path, get((headers, bytes)))
    })
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("json") => "application/json",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    }
}
