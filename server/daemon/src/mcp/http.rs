//! Streamable HTTP at `/mcp`. It has no sessions: each request is served for the caller whom the gate admitted.

use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::Request,
    response::{IntoResponse, Response},
    routing::any,
};
use reqwest::Url;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use tonic::Status;

use super::{link::Link, tools::Tools};
use crate::{
    calls::Admitted,
    proto::Scope,
    serve::{body, json},
    wire,
};

pub(crate) fn routes() -> Router {
    Router::new().route("/mcp", any(serve)).route("/mcp/", any(serve))
}

async fn serve(Extension(admitted): Extension<Admitted>, request: Request) -> Response {
    let scope = scope(&request);
    let request = match within_limits(request).await {
        Ok(request) => request,
        Err(refusal) => return json::error(&refusal),
    };
    let tools = move || Ok(Tools(Link::within(admitted.clone(), scope.clone())));
    // Host and Origin are the gate's to judge.
    let config = StreamableHttpServerConfig::default().disable_allowed_hosts().disable_allowed_origins();
    let config = config.with_legacy_session_mode(false).with_json_response(true);
    let transport = StreamableHttpService::new(tools, Arc::new(NeverSessionManager::default()), config);
    transport.handle(request).await.into_response()
}

async fn within_limits(request: Request) -> Result<Request, Status> {
    let (head, unread) = request.into_parts();
    let bytes = body::bytes(Request::from_parts(head.clone(), unread)).await?;
    wire::json::check_values(&bytes, "body").map_err(wire::status::invalid)?;
    Ok(Request::from_parts(head, bytes.into()))
}

/// A header wins over the query, so that a proxy in front can settle who is calling.
fn scope(request: &Request) -> Result<Scope, String> {
    let mut url = Url::parse("http://localhost").expect("it is a URL");
    url.set_query(request.uri().query());
    // Passed over, a misspelt `project` would put that project's memories in sight of all others.
    if url.query_pairs().any(|(name, _)| name != "user" && name != "project") {
        return Err("this MCP server's URL takes only `user` and `project`; correct it in the client's settings".into());
    }
    let setting = |name: &str| {
        let headers = request.headers().get_all(format!("x-recalld-{name}"));
        let values = headers.iter().map(|value| str::from_utf8(value.as_bytes()).map(str::to_owned));
        let mut values: Vec<_> =
            values.collect::<Result<_, _>>().map_err(|_| format!("the header x-recalld-{name} is not in UTF-8"))?;
        if values.is_empty() {
            values.extend(url.query_pairs().filter(|(key, _)| key == name).map(|(_, value)| value.into_owned()));
        }
        values.dedup();
        match values.as_slice() {
            [_, _, ..] => Err(format!("the client's settings name more than one {name}; leave one")),
            [value] if value.contains('\u{FFFD}') => Err(format!("the URL's `{name}` is not in UTF-8")),
            _ => Ok(values.pop().unwrap_or_default()),
        }
    };
    let scope = Scope { user_id: setting("user")?, project: setting("project")?, session_id: String::new() };
    if scope.user_id.is_empty() {
        let fix = "add ?user=NAME to this MCP server's URL in the client's settings, or the header x-recalld-user";
        return Err(format!("no user is configured; {fix}"));
    }
    Ok(scope)
}
