//! TLS, the Unix socket, and who may read the files.

use std::{fs, process::Command};

use tempfile::TempDir;

use crate::{
    cli::Ran,
    harness::{Daemon, recalld},
};

fn client(server: &str, arguments: &[&str]) -> Command {
    let mut command = recalld();
    command.args(arguments).args(["--server", server]);
    command
}

#[test]
fn with_a_certificate_the_port_speaks_only_tls() {
    let scratch = TempDir::new().unwrap();
    let pem = |name: &str, text: String| {
        let path = scratch.path().join(name);
        fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    };
    let [ours, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let (certificate, key) = (pem("cert", ours.cert.pem()), pem("key", ours.signing_key.serialize_pem()));
    let daemon = Daemon::with_flags(&["--tls-cert", &certificate, "--tls-key", &key]);
    let (url, other) = (format!("https://{}", daemon.address), pem("other", other.cert.pem()));
    let run = |arguments: &[&str], authority| Ran::of(client(&url, arguments).env("RECALLD_TLS_CA", authority), "");

    run(&["remember", "I keep bees."], &certificate).out();
    assert!(run(&["list"], &certificate).out().contains("bees"));
    assert!(run(&["list"], &other).error().contains("certificate"));
    assert!(daemon.http("GET", "/readyz", &[], b"").is_err());

    let mut mismatched = crate::harness::serve(&scratch.path().join("data"));
    assert!(Ran::of(mismatched.args(["--tls-cert", &other, "--tls-key", &key]), "").error().contains("--tls-key"));
}

#[cfg(unix)]
#[test]
fn the_socket_and_the_data_are_their_owners_alone_and_a_crash_leaves_nothing_in_the_way() {
    use std::os::unix::fs::PermissionsExt;

    let mut daemon = Daemon::spawn(|data_dir| {
        fs::create_dir(data_dir).unwrap();
        let mut command = recalld();
        command.args(["serve", "--data-dir"]).arg(data_dir).arg("--socket").arg(data_dir.with_file_name("socket"));
        command
    })
    .ready();
    Ran::of(&mut client(&daemon.address, &["remember", "I keep bees."]), "").out();
    daemon.restart();
    assert!(Ran::of(&mut client(&daemon.address, &["list"]), "").out().contains("bees"));
    assert_eq!(Ran::of(&mut client(&daemon.address, &["health"]), "").out(), "ready\n");

    daemon.new_key("acme", "read");
    assert!(Ran::of(&mut client(&daemon.address, &["list"]), "").error().contains("API key"));
    let dir = daemon.data_dir();
    for path in [dir.with_file_name("socket"), dir.join("api-keys.json"), dir.join("keys"), dir] {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
    daemon.kill();
    assert!(Ran::of(&mut client(&daemon.address, &["health", "--live"]), "").error().contains(&daemon.address));
}
