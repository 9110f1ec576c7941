//! What the port serves besides the calls, and whom it turns away.

use std::collections::HashSet;

use futures_util::stream;
use heck::ToSnakeCase;
use pbjson_types::{FileDescriptorProto, FileDescriptorSet};
use prost::Message;
use recalld::proto::{DESCRIPTORS, ListUsersRequest, memory_service_server::SERVICE_NAME};
use serde_json::json;
use tonic::Code;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};

use crate::{harness::Daemon, shorthand::new_scope};

#[tokio::test]
async fn readiness_is_reported_over_http_and_grpc() {
    let daemon = Daemon::shared();
    assert_eq!(daemon.http("GET", "/readyz", &[], b"").unwrap().0, 200);
    let mut health = HealthClient::new(daemon.channel().await);
    for service in ["", SERVICE_NAME] {
        let reply = health.check(HealthCheckRequest { service: service.into() }).await.unwrap();
        assert_eq!(reply.into_inner().status(), ServingStatus::Serving);
    }
}

#[tokio::test]
async fn reflection_resolves_every_service_the_error_details_and_all_that_they_import() {
    let daemon = Daemon::shared();
    let mut client = ServerReflectionClient::new(daemon.channel().await);
    let mut ask = async |question| {
        let request = ServerReflectionRequest { host: String::new(), message_request: Some(question) };
        let mut replies = client.server_reflection_info(stream::iter([request])).await.unwrap().into_inner();
        replies.message().await.unwrap().unwrap().message_response.unwrap()
    };
    let MessageResponse::ListServicesResponse(listed) = ask(MessageRequest::ListServices(String::new())).await else {
        panic!("the services were not listed");
    };
    let mut wanted: Vec<_> =
        listed.service.into_iter().map(|it| MessageRequest::FileContainingSymbol(it.name)).collect();
    wanted.push(MessageRequest::FileContainingSymbol("google.rpc.ErrorInfo".into()));
    let mut resolved = HashSet::new();
    while let Some(question) = wanted.pop() {
        let MessageResponse::FileDescriptorResponse(found) = ask(question.clone()).await else {
            panic!("{question:?} was not resolved");
        };
        let file = FileDescriptorProto::decode(&found.file_descriptor_proto[0][..]).unwrap();
        if resolved.insert(file.name().to_owned()) {
            wanted.extend(file.dependency.into_iter().map(MessageRequest::FileByFilename));
        }
    }
    for file in ["recalld/v1/types.proto", "google/protobuf/struct.proto", "health.proto"] {
        assert!(resolved.iter().any(|name| name.ends_with(file)), "{file} is not among {resolved:?}");
    }
}

#[test]
fn every_unary_call_in_the_schema_has_its_json_route_and_its_row_in_the_manual() {
    let daemon = Daemon::shared();
    let files = FileDescriptorSet::decode(DESCRIPTORS).unwrap().file;
    let methods = files.iter().flat_map(|file| &file.service).flat_map(|service| &service.method);
    let calls: Vec<_> = methods
        .filter(|it| !it.client_streaming() && !it.server_streaming())
        .map(|it| it.name().to_snake_case())
        .collect();
    assert!(calls.contains(&"list_messages".to_owned()));
    for call in calls {
        let (status, reply) = daemon.post(&call, json!({"no_such_field": 1}));
        assert_eq!((status, &reply["field"]), (400, &json!("no_such_field")), "{call}: {reply}");
        assert!(include_str!("../../docs/api.md").contains(&format!("| `{call}` |")), "{call} is not in docs/api.md");
    }
}

#[test]
fn a_wrong_path_or_method_says_how_to_call() {
    let daemon = Daemon::shared();
    for (method, path, expected) in [("POST", "/v1/remember", 404), ("GET", "/v1", 404), ("GET", "/v1/list_users", 405)]
    {
        let (status, reply) = daemon.http(method, path, &[], b"").unwrap();
        assert_eq!(status, expected);
        assert!(reply["message"].as_str().unwrap().contains("POST"), "{reply}");
    }
}

#[test]
fn json_may_have_camel_case_nulls_quoted_numbers_a_byte_order_mark_and_any_content_type() {
    let daemon = Daemon::shared();
    let body =
        "\u{FEFF}{\"scope\": {\"userId\": \"camel\", \"project\": null}, \"pageSize\": \"5\", \"statuses\": [1]}";
    let headers = [("content-type", "application/x-www-form-urlencoded")];
    let reply = daemon.http("POST", "/v1/list", &headers, body.as_bytes()).unwrap();
    assert_eq!(reply, (200, json!({"memories": [], "next_page_token": ""})));
}

#[tokio::test]
async fn a_request_from_a_web_page_is_refused_and_writes_nothing() {
    let (daemon, scope) = (Daemon::shared(), new_scope());
    let body = json!({"scope": scope, "memories": [{"content": "I keep bees."}]}).to_string();
    let status = |header| daemon.http("POST", "/v1/ingest", &[header], body.as_bytes()).unwrap().0;
    for header in [
        ("host", "pages.invalid"),
        ("host", "localhost.pages.invalid:7707"),
        ("origin", "https://pages.invalid"),
        ("origin", "http://localhost:3000"),
        ("origin", "null"),
    ] {
        assert_eq!(status(header), 403, "{header:?}");
    }
    let mut request = tonic::Request::new(ListUsersRequest::default());
    request.metadata_mut().insert("origin", "https://pages.invalid".parse().unwrap());
    assert_eq!(daemon.client().await.list_users(request).await.unwrap_err().code(), Code::PermissionDenied);
    assert_eq!(daemon.memories(&scope), json!([]));

    let own = format!("http://{}", daemon.address);
    for header in [
        ("host", "localhost:7707"),
        ("host", "[::1]:7707"),
        ("host", "recalld:7707"),
        ("host", "host.docker.internal:7707"),
        ("origin", &own),
    ] {
        assert_eq!(status(header), 200, "{header:?}");
    }
}
