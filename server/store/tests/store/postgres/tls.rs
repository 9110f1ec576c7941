use std::fs;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::{connect, refusal};
use crate::cluster::Cluster;

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::new([name.into()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, format!("{name} authority"));
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// A certificate and its key.
fn issued(name: &str, by: &CertifiedIssuer<KeyPair>) -> (String, String) {
    let (mut params, key) = (CertificateParams::new([name.into()]).unwrap(), KeyPair::generate().unwrap());
    params.distinguished_name.push(DnType::CommonName, name);
    (params.signed_by(&key, by).unwrap().pem(), key.serialize_pem())
}

#[test]
fn each_sslmode_checks_what_it_does_in_libpq() {
    let (cluster, folder) = (Cluster::start(), tempfile::tempdir().unwrap());
    let (ours, url) = (authority("localhost"), cluster.database());
    let file = |name: &str, content: &str| {
        fs::write(folder.path().join(name), content).unwrap();
        folder.path().join(name).display().to_string()
    };
    let (root, foreign) = (file("root", &ours.pem()), file("foreign", &authority("foreign").pem()));
    let (by_address, by_name) = (
        |query: &str| format!("{url}?{query}"),
        |query: &str| format!("{}?hostaddr=127.0.0.1&{query}", url.replace("127.0.0.1", "localhost")),
    );
    let serve = |(certificate, key): (String, String), rule: &str| {
        cluster.write("data/server.crt", &certificate);
        cluster.write("data/server.key", &key);
        cluster.write("data/root.crt", &ours.pem());
        cluster.write("data/pg_hba.conf", &format!("local all all trust\nhostssl all all 127.0.0.1/32 {rule}\n"));
        cluster.write("data/postgresql.auto.conf", "ssl = on\nssl_ca_file = 'root.crt'\n");
        cluster.restart();
    };

    assert!(refusal(&by_address("sslmode=require")).contains("does not support TLS"));
    // By its name, this server is on another machine.
    let remote = format!("{}?hostaddr=127.0.0.1", url.replace("127.0.0.1", "db.example"));
    assert!(refusal(&remote).contains("does not support TLS"));

    serve(issued("localhost", &ours), "scram-sha-256");
    for url in [
        url.clone(),
        by_address("sslmode=allow"),
        by_address("sslmode=require&channel_binding=require"),
        by_address(&format!("sslmode=verify-ca&sslrootcert={root}")),
        by_name(&format!("sslmode=verify-full&sslrootcert={root}")),
    ] {
        assert_eq!(connect(&url).err().map(|error| error.to_string()), None, "{url}");
    }
    for (url, cause) in [
        (remote, "UnknownIssuer"),
        (by_address("sslmode=disable"), "no encryption"),
        (by_address(&format!("sslrootcert={root}")), "not valid for name"),
        (by_address(&format!("sslmode=require&sslrootcert={foreign}")), "UnknownIssuer"),
        (by_name("sslrootcert=system"), "UnknownIssuer"),
        (by_name("sslrootcert=system&sslmode=require"), "needs sslmode=verify-full"),
        (by_name(&format!("sslrootcert={}", file("empty", ""))), "no certificate"),
        (by_name(&format!("sslmode=require&sslrootcert={root}.missing")), "cannot be read"),
    ] {
        assert!(refusal(&url).contains(cause), "{url}: {}", refusal(&url));
    }

    serve((ours.pem(), ours.key().serialize_pem()), "cert");
    let (certificate, key) = issued("recalld", &ours);
    let identity = format!("sslcert={}&sslkey={}", file("certificate", &certificate), file("key", &key));
    connect(&by_name(&format!("sslrootcert={root}&{identity}"))).unwrap();
    assert!(refusal(&by_name(&format!("sslrootcert={root}"))).contains("client certificate"));
}
