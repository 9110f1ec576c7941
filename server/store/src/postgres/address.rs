//! Reads a `postgres://` URL as libpq does. No message quotes it, since a mistyped one has its password anywhere.

use std::{env, error::Error, fmt, net::IpAddr, time::Duration};

use percent_encoding::percent_decode_str;
use tokio_postgres::{
    Config,
    config::{Host, SslMode, TargetSessionAttrs},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{DatabaseError, tls::Tls};

/// Keeps an idle connection open in firewalls and NATs.
const KEEPALIVE: Duration = Duration::from_secs(60);

/// How to reach a database. It is displayed without the password.
#[derive(Clone)]
pub struct Address {
    pub config: Config,
    /// What to try, in order.
    pub ssl_modes: &'static [SslMode],
    pub tls: MakeRustlsConnect,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self, DatabaseError> {
        Self::read(url.trim()).map_err(DatabaseError::Address)
    }

    fn read(url: &str) -> Result<Self, String> {
        let Some(rest) = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://")) else {
            return Err("is no PostgreSQL URL; write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE".into());
        };
        if rest.rsplit_once('@').is_some_and(|(credentials, _)| credentials.contains(['@', '/', '?'])) {
            return Err("has an @, / or ? within a name or the password; write those as %40, %2F and %3F".into());
        }
        let (place, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut tls, mut others) = (Tls::default(), Vec::new());
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=').and_then(|(name, value)| Some((tls.parameter(name)?, value))) {
                Some((field, value)) => *field = Some(percent_decode_str(value).decode_utf8_lossy().into()),
                None => others.push(parameter),
            }
        }
        let mut config: Config = format!("{place}?{}", others.join("&")).parse().map_err(|error| {
            // The reason names a parameter, which may be the end of a password that has an & in it.
            match Error::source(&error).filter(|_| !query.contains("password=")) {
                Some(reason) => format!("cannot be read: {reason}"),
                None => "cannot be read; check its port and its parameters, and write an & within one as %26".into(),
            }
        })?;
        if config.get_hosts().is_empty() {
            return Err("names no host; write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE".into());
        }
        if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("recalld");
        }
        config.keepalives_idle(config.get_keepalives_idle().min(KEEPALIVE));
        // A standby lags, and would serve what has been forgotten.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);

        let is_local = names(&config).all(|name| name == "localhost" || name.parse().is_ok_and(is_loopback))
            && config.get_hostaddrs().iter().copied().all(is_loopback);
        let (ssl_modes, tls) = tls.settle(is_local)?;
        let is_socket = names(&config).next().is_none() && config.get_hostaddrs().is_empty();
        let ssl_modes = if is_socket { &[SslMode::Disable] } else { ssl_modes };
        Ok(Self { config, ssl_modes, tls })
    }
}

fn is_loopback(address: IpAddr) -> bool {
    address.is_loopback()
}

/// The hosts that are no Unix sockets.
fn names(config: &Config) -> impl Iterator<Item = &str> {
    config.get_hosts().iter().filter_map(|host| match host {
        Host::Tcp(name) => Some(name.as_str()),
        #[cfg(unix)]
        Host::Unix(_) => None,
    })
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (config, host) = (&self.config, names(&self.config).next().unwrap_or_default());
        let (port, name) = (config.get_ports().first().unwrap_or(&5432), config.get_dbname().or(config.get_user()));
        write!(f, "postgres://{host}:{port}/{}", name.unwrap_or_default())
    }
}
