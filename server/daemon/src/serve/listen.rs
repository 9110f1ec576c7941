//! Where the daemon listens: a TCP port, with or without TLS, and a Unix socket.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::{Path, PathBuf},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, bail};
use axum::{Router, serve::Listener};
use clap::Args;
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto,
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

use super::shutdown::{Shutdown, UnderWay};
use crate::calls::load::MOST_OPEN;

/// Where the daemon listens, and its clients look, unless told otherwise.
pub(crate) const DEFAULT_ADDRESS: &str = "127.0.0.1:7707";
const HANDSHAKE: Duration = Duration::from_secs(10);
/// Longer than load balancers keep an idle connection, so that they close first.
const SILENCE: Duration = Duration::from_secs(75);

/// In the extensions of a request that no browser can have sent.
#[derive(Clone, Copy)]
pub(crate) struct OverUnixSocket;

#[derive(Debug, Args)]
#[command(next_help_heading = "Listening")]
pub(crate) struct ListenFlags {
    /// The address to serve on. Beyond loopback it needs API keys [default: 127.0.0.1:7707, or none with --socket]
    #[arg(long, env = "RECALLD_LISTEN", value_name = "HOST:PORT")]
    listen: Option<String>,
    /// A Unix socket to serve on, which only the daemon's own user can open
    #[arg(long, env = "RECALLD_SOCKET", value_name = "PATH")]
    socket: Option<PathBuf>,
    /// The certificate chain, in PEM. With it, the port speaks only TLS
    #[arg(long, env = "RECALLD_TLS_CERT", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, env = "RECALLD_TLS_KEY", value_name = "FILE")]
    tls_key: Option<PathBuf>,
}

/// The flags, checked. Nothing is bound yet.
pub(super) struct Addresses {
    port: Option<SocketAddr>,
    tls: Option<TlsAcceptor>,
    socket: Option<PathBuf>,
}

impl ListenFlags {
    pub(super) fn check(&self) -> anyhow::Result<Addresses> {
        let resolve = |address: &str| {
            let found = address.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
            found.with_context(|| format!("--listen {address} is no HOST:PORT, such as {DEFAULT_ADDRESS}"))
        };
        let port = self.listen.as_deref().or(self.socket.is_none().then_some(DEFAULT_ADDRESS)).map(resolve);
        let tls = match (&self.tls_cert, &self.tls_key) {
            (None, None) => None,
            (Some(_), Some(_)) if port.is_none() => {
                bail!("TLS is for a port, and --socket alone opens none; give --listen")
            }
            (Some(chain), Some(key)) => Some(tls(chain, key)?),
            _ => bail!("give both --tls-cert and --tls-key, or neither"),
        };
        Ok(Addresses { port: port.transpose()?, tls, socket: self.socket.clone() })
    }
}

fn tls(chain: &Path, key: &Path) -> anyhow::Result<TlsAcceptor> {
    let certificates = CertificateDer::pem_file_iter(chain).and_then(Iterator::collect);
    let certificates = certificates.with_context(|| format!("cannot read --tls-cert {}", chain.display()))?;
    let key = PrivateKeyDer::from_pem_file(key).with_context(|| format!("cannot read --tls-key {}", key.display()))?;
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config =
        config.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(certificates, key);
    let mut config = config.context("--tls-cert is no certificate for --tls-key")?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(Arc::new(config).into())
}

impl Addresses {
    /// The port, if other machines can reach it.
    pub fn public(&self) -> Option<SocketAddr> {
        self.port.filter(|port| !port.ip().to_canonical().is_loopback())
    }

    /// Serves `doors` until `connections` is shut down, and gives the address for clients.
    pub async fn serve(self, doors: Router, connections: &Shutdown) -> anyhow::Result<String> {
        let mut address = String::new();
        if let Some(path) = self.socket {
            address = format!("unix:{}", path.display());
            let doors = doors.clone().layer(axum::Extension(OverUnixSocket));
            serve_socket(&path, doors, connections).with_context(|| format!("cannot listen on {address}"))?;
        }
        if let Some(port) = self.port {
            let listener = TcpListener::bind(port).await;
            let listener = listener.with_context(|| format!("cannot listen on {port}; choose another --listen"))?;
            address = listener.local_addr()?.to_string();
            let listener = axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
            tokio::spawn(accept(listener, self.tls, doors, connections.clone()));
        }
        Ok(address)
    }
}

#[cfg(unix)]
fn serve_socket(path: &Path, doors: Router, connections: &Shutdown) -> anyhow::Result<()> {
    use std::{
        fs, io,
        os::unix::{
            fs::{FileTypeExt, PermissionsExt},
            net::UnixStream,
        },
    };
    let is_left_over = fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket())
        && UnixStream::connect(path).is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused);
    if is_left_over {
        fs::remove_file(path)?;
    }
    // Nobody can connect until it listens, and by then it is private.
    let socket = tokio::net::UnixSocket::new_stream()?;
    socket.bind(path)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
    let (listener, file) = (socket.listen(1024)?, tempfile::TempPath::try_from_path(path)?);
    let accepting = accept(listener, None, doors, connections.clone());
    tokio::spawn(async move {
        accepting.await;
        drop(file);
    });
    Ok(())
}

#[cfg(not(unix))]
fn serve_socket(_: &Path, _: Router, _: &Shutdown) -> anyhow::Result<()> {
    bail!("this system has no Unix sockets; use --listen")
}

async fn accept(mut listener: impl Listener, tls: Option<TlsAcceptor>, doors: Router, connections: Shutdown) {
    let mut accepting = connections.hold();
    loop {
        let (stream, _) = tokio::select! { next = listener.accept() => next, () = accepting.stopping() => return };
        let (tls, doors, open) = (tls.clone(), doors.clone(), connections.hold());
        tokio::spawn(async move {
            let Some(tls) = tls else { return converse(stream, doors, open).await };
            match tokio::time::timeout(HANDSHAKE, tls.accept(stream)).await {
                Ok(Ok(stream)) => converse(stream, doors, open).await,
                Ok(Err(error)) => tracing::debug!(%error, "a TLS handshake failed"),
                Err(_) => tracing::debug!("a TLS handshake timed out"),
            }
        });
    }
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, doors: Router, mut open: UnderWay) {
    let mut http = auto::Builder::new(TokioExecutor::new());
    // At hyper's default of 200, one client's further streams would wait unseen for the first to end.
    http.http2().max_concurrent_streams(MOST_OPEN as u32).timer(TokioTimer::new()).keep_alive_interval(SILENCE);
    http.http1().timer(TokioTimer::new()).header_read_timeout(SILENCE);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(doors)));
    tokio::select! { _ = connection.as_mut() => return, () = open.stopping() => {} }
    connection.as_mut().graceful_shutdown();
    drop(connection.await);
}
