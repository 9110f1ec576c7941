//! What libpq's `sslmode`, `sslrootcert`, `sslcert` and `sslkey` ask for, in rustls.

use std::{env, path::PathBuf, sync::Arc};

use rustls::{
    ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

/// A URL's parameters.
#[derive(Default)]
pub struct Tls {
    mode: Option<String>,
    roots: Option<String>,
    certificate: Option<String>,
    key: Option<String>,
}

impl Tls {
    pub fn parameter(&mut self, name: &str) -> Option<&mut Option<String>> {
        match name {
            "sslmode" => Some(&mut self.mode),
            "sslrootcert" => Some(&mut self.roots),
            "sslcert" => Some(&mut self.certificate),
            "sslkey" => Some(&mut self.key),
            _ => None,
        }
    }

    /// Gives the kinds of connection to try, in order. Unlike libpq, it verifies by default what leaves the machine.
    pub fn settle(self, is_local: bool) -> Result<(&'static [SslMode], MakeRustlsConnect), String> {
        let default = if is_local && self.roots.is_none() { "prefer" } else { "verify-full" };
        let mode = self.mode.as_deref().unwrap_or(default);
        let attempts: &[_] = match mode {
            "disable" => &[SslMode::Disable],
            "allow" => &[SslMode::Disable, SslMode::Require],
            "prefer" => &[SslMode::Prefer, SslMode::Disable],
            "require" | "verify-ca" | "verify-full" => &[SslMode::Require],
            _ => {
                return Err(
                    "has an sslmode other than disable, allow, prefer, require, verify-ca or verify-full".into()
                );
            }
        };
        let provider = aws_lc_rs::default_provider();
        let verifier = Verifier {
            trust: self.roots(mode)?.map(Trust::new),
            checks_name: mode == "verify-full",
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .expect("the provider has the default versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match (self.certificate, self.key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(key)) => {
                let unusable =
                    |error: &dyn ToString| format!("has an sslkey that cannot be used: {}", error.to_string());
                let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unusable(&error))?;
                let chain = certificates("sslcert", certificate.into())?;
                builder.with_client_auth_cert(chain, key).map_err(|error| unusable(&error))?
            }
            _ => return Err("has only one of sslcert and sslkey; give both".into()),
        };
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok((attempts, MakeRustlsConnect::new(config)))
    }

    /// As in libpq, roots that are there are checked in every mode.
    fn roots(&self, mode: &str) -> Result<Option<Vec<CertificateDer<'static>>>, String> {
        let at_home = env::home_dir().map(|home| home.join(".postgresql/root.crt")).filter(|path| path.exists());
        match (self.roots.as_deref(), at_home, mode) {
            (Some("system"), _, "verify-full") | (None, None, "verify-full") => {
                Ok(Some(rustls_native_certs::load_native_certs().certs))
            }
            // Anyone can get a public authority to sign some name.
            (Some("system"), ..) => Err("has sslrootcert=system, which needs sslmode=verify-full".into()),
            (None, None, "verify-ca") => Err("has sslmode=verify-ca, which needs sslrootcert=FILE".into()),
            (.., "disable") => Ok(None),
            (named, at_home, _) => {
                named.map(PathBuf::from).or(at_home).map(|path| certificates("sslrootcert", path)).transpose()
            }
        }
    }
}

fn certificates(parameter: &str, path: PathBuf) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(&path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(format!("has {parameter} {}, with no certificate in PEM", path.display())),
        found => found.map_err(|error| format!("has {parameter} {}, which cannot be read: {error}", path.display())),
    }
}

#[derive(Debug)]
struct Trust {
    roots: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
}

impl Trust {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Self { roots, certificates }
    }
}

#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do.
    trust: Option<Trust>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(Trust { roots, certificates }) = &self.trust {
            let parsed = ParsedCertificate::try_from(certificate)?;
            // A self-signed certificate is often its own root. rustls refuses that, and libpq does not.
            if !certificates.contains(certificate) {
                verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, self.algorithms.all)?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
