//! The call to the upstream: where it goes, and which headers cross in each direction.

use anyhow::{Context, bail};
use axum::http::{HeaderMap, HeaderName, Uri, header, request::Parts};
use reqwest::{Client, Url};

use super::{api::Failure, body::Read};
use crate::outbound;

/// These concern one connection, as RFC 9110 and RFC 2616 list them.
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub(super) struct Upstream {
    /// What stands in for the `/v1` of a request's path.
    base: Url,
    client: Client,
}

impl Upstream {
    pub fn new(url: &str) -> anyhow::Result<Self> {
        let base = base(url)?;
        Ok(Self { client: outbound::client(&base).context("cannot set up the client for --upstream")?, base })
    }

    /// Dropping the future, or the response, ends the call. It has no time limit, as a model may think for long.
    pub async fn send(&self, request: &Parts, body: Read) -> Result<reqwest::Response, Failure> {
        let mut call = reqwest::Request::new(request.method.clone(), target(&self.base, &request.uri)?);
        let is_ours = |name: &HeaderName| {
            name.as_str().starts_with("x-recalld-") || [header::HOST, header::EXPECT].contains(name)
        };
        *call.headers_mut() = end_to_end(&request.headers).filter(|(name, _)| !is_ours(name)).collect();
        *call.body_mut() = match body {
            Read::Whole(bytes) if bytes.is_empty() => None,
            Read::Whole(bytes) => {
                call.headers_mut().insert(header::CONTENT_LENGTH, bytes.len().into());
                Some(bytes.into())
            }
            Read::Flowing(body) => Some(reqwest::Body::wrap_stream(body.into_data_stream())),
        };
        self.client.execute(call).await.map_err(|error| Failure::Unreachable(outbound::cause(error)))
    }
}

pub(super) fn end_to_end(headers: &HeaderMap) -> impl Iterator<Item = (HeaderName, header::HeaderValue)> {
    let listed =
        headers.get_all(header::CONNECTION).iter().flat_map(|names| names.to_str().unwrap_or_default().split(','));
    let hops: Vec<&str> = listed.map(str::trim).chain(HOP_BY_HOP).collect();
    let crossing =
        headers.iter().filter(move |(name, _)| !hops.iter().any(|hop| hop.eq_ignore_ascii_case(name.as_str())));
    crossing.map(|(name, value)| (name.clone(), value.clone()))
}

/// OpenAI's SDK takes a base URL that ends in the version, and Anthropic's one that does not. Both are read here.
fn base(url: &str) -> anyhow::Result<Url> {
    let url = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = url.context("--upstream is no http or https URL, such as https://api.openai.com/v1")?;
    if !url.username().is_empty() || url.password().is_some() {
        bail!("--upstream must hold no name or password; each caller sends its own key for the provider");
    }
    let path = url.path().trim_end_matches('/').to_owned();
    if ["/chat/completions", "/v1/responses", "/v1/messages"].iter().any(|call| path.ends_with(call)) {
        bail!("--upstream names one call; give the base URL, such as https://api.openai.com/v1");
    }
    let is_version =
        |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    url.set_path(&if path.split('/').any(is_version) { path } else { path + "/v1" });
    Ok(url)
}

fn target(base: &Url, asked: &Uri) -> Result<Url, Failure> {
    let path = asked.path().strip_prefix("/v1").unwrap_or(asked.path());
    // The URL parser, or the upstream, would resolve these, and lead out of the paths that are passed on.
    let plain = path.to_ascii_lowercase().replace("%2e", ".").replace("%2f", "/").replace("%5c", "/");
    if plain.split(['/', '\\']).any(|part| part == "..") {
        return Err(Failure::BadRequest("the path must not have `..` in it".into()));
    }
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path()));
    let query = [base.query(), asked.query()].into_iter().flatten().collect::<Vec<_>>().join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_is_read_as_either_sdk_would() {
        for (given, expected) in [
            ("http://llm.test:4000", "http://llm.test:4000/v1/messages?beta=true"),
            ("https://llm.test/v1/", "https://llm.test/v1/messages?beta=true"),
            ("https://llm.test/team/vip", "https://llm.test/team/vip/v1/messages?beta=true"),
            ("https://llm.test/team/v1", "https://llm.test/team/v1/messages?beta=true"),
            ("https://llm.test/v1beta/openai/", "https://llm.test/v1beta/openai/messages?beta=true"),
            ("https://llm.test/v1?api-version=2", "https://llm.test/v1/messages?api-version=2&beta=true"),
        ] {
            let url = target(&base(given).unwrap(), &Uri::from_static("/v1/messages?beta=true")).unwrap();
            assert_eq!(url.as_str(), expected);
        }
    }

    #[test]
    fn a_bad_base_url_is_refused_without_being_quoted() {
        for bad in ["llm.test:4000", "ftp://llm.test", "https://me:pw@llm.test", "https://llm.test/v1/chat/completions"]
        {
            let refusal = base(bad).unwrap_err().to_string();
            assert!(refusal.starts_with("--upstream") && !refusal.contains("llm.test"), "{refusal}");
        }
    }

    #[test]
    fn a_path_cannot_climb_out() {
        for path in ["/v1/models/../../key/list", "/v1/models/%2E%2e/x", "/v1/models/..%2Fx"] {
            assert!(target(&base("http://llm.test").unwrap(), &Uri::from_static(path)).is_err(), "{path}");
        }
    }
}
