//! The way to a running daemon, for every command that is a client of one.

use std::{env, path::PathBuf, time::Duration};

use anyhow::{Context, anyhow, bail};
use clap::Args;
use tonic::{
    Request, Status,
    metadata::AsciiMetadataValue,
    service::{Interceptor, interceptor::InterceptedService},
    transport::{Certificate, Channel, ClientTlsConfig, Endpoint},
};

use crate::{proto::memory_service_client::MemoryServiceClient, serve::listen::DEFAULT_ADDRESS};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The key is no flag, since other users can read a command line.
const KEY_VARIABLE: &str = "RECALLD_API_KEY";

pub(crate) type Stub = MemoryServiceClient<InterceptedService<Channel, SendKey>>;

#[derive(Debug, Clone, Args)]
pub(crate) struct Remote {
    /// The daemon: HOST:PORT, https://HOST:PORT or unix:PATH. Its API key is read from RECALLD_API_KEY
    #[arg(long, env = "RECALLD_SERVER", value_name = "ADDRESS", default_value = DEFAULT_ADDRESS)]
    pub server: String,
    /// The authority that signed the daemon's certificate, in PEM [default: the system's]
    #[arg(long, env = "RECALLD_TLS_CA", value_name = "FILE")]
    pub tls_ca: Option<PathBuf>,
}

#[derive(Clone)]
pub(crate) struct SendKey(Option<AsciiMetadataValue>);

impl Interceptor for SendKey {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(key) = &self.0 {
            request.metadata_mut().insert("authorization", key.clone());
        }
        Ok(request)
    }
}

impl Remote {
    pub fn endpoint(&self) -> anyhow::Result<Endpoint> {
        let server = &self.server;
        let malformed = || format!("--server {server} is no HOST:PORT, https://HOST:PORT or unix:PATH");
        let is_socket = server.starts_with("unix:");
        let url = if is_socket || server.contains("://") { server.clone() } else { format!("http://{server}") };
        let endpoint = Endpoint::from_shared(url).with_context(malformed)?.connect_timeout(CONNECT_TIMEOUT);
        match endpoint.uri().scheme_str() {
            _ if is_socket => Ok(endpoint),
            Some("http") if endpoint.uri().port().is_some() => Ok(endpoint),
            Some("https") => {
                let tls = match &self.tls_ca {
                    Some(path) => {
                        let pem = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
                        ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem))
                    }
                    None => ClientTlsConfig::new().with_native_roots(),
                };
                Ok(endpoint.tls_config(tls)?)
            }
            _ => bail!(malformed()),
        }
    }

    /// Connects now. The channel connects again by itself if the daemon restarts.
    pub async fn channel(&self) -> anyhow::Result<Channel> {
        self.endpoint()?.connect().await.map_err(|error| {
            let (server, cause) = (&self.server, anyhow!(error).root_cause().to_string());
            anyhow!(
                "no daemon answers at {server}: {cause}\nStart one with `recalld serve`, or name another with --server."
            )
        })
    }

    pub async fn connect(&self) -> anyhow::Result<Stub> {
        stub(self.channel().await?)
    }
}

/// The user whom a command names, or else the one who runs it.
pub(crate) fn user(named: Option<String>) -> anyhow::Result<String> {
    named.map_or_else(whoami::username, Ok).context("cannot tell your login name; give --user")
}

/// Makes calls over `channel` with the key in the environment, if there is one.
pub(crate) fn stub(channel: Channel) -> anyhow::Result<Stub> {
    let key = env::var(KEY_VARIABLE).ok().filter(|key| !key.trim().is_empty());
    let header = key.map(|key| format!("Bearer {}", key.trim()).parse()).transpose();
    let header = header.with_context(|| format!("{KEY_VARIABLE} is no API key"))?;
    // One stored message may be as large as the whole of the default limit.
    Ok(MemoryServiceClient::with_interceptor(channel, SendKey(header)).max_decoding_message_size(usize::MAX))
}
