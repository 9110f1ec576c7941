//! What every call to another service has in common.

use std::{net::IpAddr, time::Duration};

use reqwest::{Client, Url, redirect::Policy};

const CONNECTING: Duration = Duration::from_secs(10);

/// A client for `base`. It follows no redirect, which could take a key or a user's text to another host.
pub(crate) fn client(base: &Url) -> reqwest::Result<Client> {
    let mut client = Client::builder().redirect(Policy::none()).no_decompression();
    client = client.tcp_nodelay(true).connect_timeout(CONNECTING);
    if base.scheme() == "http" {
        // A slim container may have no certificates to load.
        client = client.tls_certs_only([]);
    }
    let host = base.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()) {
        client = client.no_proxy();
    }
    client.build()
}

/// What happened, which the innermost error says. The URL is left out, as it may hold a key.
pub(crate) fn cause(error: reqwest::Error) -> String {
    anyhow::Error::new(error.without_url()).root_cause().to_string()
}
