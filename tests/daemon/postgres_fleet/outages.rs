//! A database that stops, or stops answering.

use serde_json::json;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use super::{new_key, status};
use crate::{
    cluster::Cluster,
    gateway::rig::Rig,
    harness::{Daemon, wait_for},
};

fn wait_for_readiness(daemon: &Daemon, code: u16, serving: ServingStatus) {
    let probe = |path| daemon.http("GET", path, &[], b"").unwrap().0;
    wait_for("/readyz", || (probe("/readyz") == code).then_some(()));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let check = async || HealthClient::new(daemon.channel().await).check(HealthCheckRequest::default()).await;
    wait_for("gRPC health", || (runtime.block_on(check()).unwrap().get_ref().status() == serving).then_some(()));
    assert_eq!(probe("/livez"), 200);
}

#[test]
fn while_the_database_is_away_calls_are_unavailable_and_the_gateway_passes_requests_on() {
    let cluster = Cluster::start();
    let url = cluster.through_pgbouncer(&cluster.database());
    let rig = Rig::start(|command| _ = command.args(["--store", &url]));
    let (daemon, key) = (&rig.daemon, new_key(&rig.daemon, &url));
    wait_for("the key", || (status(daemon, "") == 401).then_some(()));
    let headers = [("x-recalld-key", key.as_str()), ("x-recalld-user", "ana")];
    let memory = json!({"scope": {"user_id": "ana"}, "memories": [{"content": "I am allergic to peanuts."}]});
    assert_eq!(daemon.http("POST", "/v1/ingest", &headers, memory.to_string().as_bytes()).unwrap().0, 200);
    let context = || rig.chat(&headers, &["What am I allergic to?", "Let me think."]).context();

    for hangs in [false, true] {
        if hangs {
            cluster.signal_pgbouncer("STOP")
        } else {
            cluster.stop()
        }
        assert_eq!(status(daemon, &key), 503);
        wait_for_readiness(daemon, 503, ServingStatus::NotServing);
        assert_eq!((status(daemon, &key), status(daemon, ""), context()), (503, 401, String::new()));
        assert_eq!(daemon.http("GET", "/metrics", &headers, b"").unwrap().0, 200);

        if hangs {
            cluster.signal_pgbouncer("CONT")
        } else {
            cluster.resume()
        }
        wait_for_readiness(daemon, 200, ServingStatus::Serving);
        wait_for("a call", || (status(daemon, &key) == 200).then_some(()));
        assert!(context().contains("peanuts"));
    }
}
