//! How the page's files are served. `server/page/test` drives the page itself.

use crate::harness::Daemon;

#[test]
fn the_page_needs_no_key_and_without_keys_is_kept_from_foreign_hosts() {
    let daemon = Daemon::start();
    let page = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build())
        .get(format!("http://{}/", daemon.address))
        .call()
        .unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.contains("frame-ancestors 'none'") && !policy.contains("unsafe"), "{policy}");

    let status = |path, header| daemon.http("GET", path, &[header], b"").unwrap().0;
    let own = format!("http://{}", daemon.address);
    let headers = [("origin", own.as_str()), ("origin", "https://pages.invalid"), ("host", "pages.invalid")];
    assert_eq!(headers.map(|header| status("/", header)), [200, 403, 403]);
    assert_eq!(status("/page/wire.d.ts", headers[0]), 404);

    daemon.new_key("acme", "read");
    assert_eq!([status("/", headers[2]), status("/page/absent.js", headers[2])], [200, 401]);
}
