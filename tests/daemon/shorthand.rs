//! Short ways to write requests and read replies, over either door.

use futures_util::{TryStreamExt, stream};
use recalld::proto::memory_service_client::MemoryServiceClient;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tonic::{Request, Status, metadata::MetadataMap, transport::Channel};

use crate::{
    cli::Ran,
    harness::{Daemon, new_user, recalld},
};

/// The scope of a new user, in the session `s1`.
pub fn new_scope() -> Value {
    json!({"user_id": new_user(), "session_id": "s1"})
}

/// `object` with `fields` written over it.
pub fn with(object: &Value, fields: Value) -> Value {
    let mut object = object.clone();
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

/// One text field of each entry.
#[track_caller]
pub fn column(entries: &Value, field: &str) -> Vec<String> {
    entries.as_array().unwrap().iter().map(|entry| entry[field].as_str().unwrap().to_owned()).collect()
}

/// A proto message from its JSON.
#[track_caller]
pub fn proto<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

impl Daemon {
    /// Stores one memory, and gives its id.
    #[track_caller]
    pub fn remember(&self, scope: &Value, memory: Value) -> Value {
        let reply = self.call("ingest", json!({"scope": scope, "memories": [memory]}));
        let added = reply["changes"].as_array().unwrap().iter().find(|change| change["action"] == "ACTION_ADDED");
        added.unwrap_or_else(|| panic!("nothing was added: {reply}"))["id"].clone()
    }

    #[track_caller]
    pub fn say(&self, scope: &Value, messages: Value) -> Value {
        self.call("ingest", json!({"scope": scope, "messages": messages}))
    }

    #[track_caller]
    pub fn memories(&self, scope: &Value) -> Value {
        self.all("list", "memories", json!({"scope": scope})).into()
    }

    #[track_caller]
    pub fn messages(&self, scope: &Value) -> Value {
        self.all("list_messages", "messages", json!({"scope": scope, "page_size": 1000})).into()
    }

    pub async fn channel(&self) -> Channel {
        Channel::from_shared(format!("http://{}", self.address)).unwrap().connect().await.unwrap()
    }

    /// The generated client, with its default limit of 4 MiB on a response.
    pub async fn client(&self) -> MemoryServiceClient<Channel> {
        MemoryServiceClient::new(self.channel().await)
    }

    /// Makes over gRPC the call that `request` would be in JSON. Not for use in async tests.
    pub fn grpc(&self, call: &str, request: Value) -> Result<Value, Status> {
        self.grpc_with(&[], call, request)
    }

    /// The same, with headers. A stream takes the list of its requests, and gives that of its responses.
    pub fn grpc_with(&self, headers: &[(&str, &str)], call: &str, request: Value) -> Result<Value, Status> {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let mut client = self.client().await;
            macro_rules! by_name {
                (streams: $($stream:ident),*; $($call:ident),* $(,)?) => {
                    match call {
                        $(stringify!($stream) => {
                            let requests = headed(headers, stream::iter(proto::<Vec<_>>(request)));
                            Ok(json!(client.$stream(requests).await?.into_inner().try_collect::<Vec<_>>().await?))
                        })*
                        $(stringify!($call) => {
                            Ok(json!(client.$call(headed(headers, proto(request))).await?.into_inner()))
                        })*
                        "backup" => {
                            let parts = client.backup(headed(headers, proto(request[0].clone()))).await?.into_inner();
                            let file = parts.map_ok(|part| part.data).try_concat().await?;
                            Ok(json!(String::from_utf8_lossy(&file)))
                        }
                        _ => panic!("{call} is not among the calls that the tests make over gRPC"),
                    }
                };
            }
            by_name! {
                streams: bulk_ingest, recall_stream;
                ingest, recall, get_context, check_reply, mask, diagnose,
                update, confirm, forget, end_session, upkeep, refine, get_pending,
                get, history, list, list_messages, list_sessions, list_projects, list_users, get_board, get_profile,
                review, answer_review, get_overview, get_access,
                get_settings, update_settings, export, import,
            }
        })
    }

    /// Runs `recalld key …` on its data directory.
    pub fn key_command(&self, arguments: &[&str]) -> Ran {
        Ran::of(recalld().arg("key").args(arguments).arg("--data-dir").arg(self.data_dir()), "")
    }

    pub fn new_key(&self, tenant: &str, right: &str) -> String {
        self.key_command(&["create", "--tenant", tenant, "--right", right]).out().trim().to_owned()
    }
}

/// A gRPC request with these headers.
pub fn headed<T>(headers: &[(&str, &str)], message: T) -> Request<T> {
    let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
    Request::from_parts(MetadataMap::from_headers(headers.collect()), Default::default(), message)
}
