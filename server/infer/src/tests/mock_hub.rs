//! A hub on loopback that has one model, the tiny embedder, and can be told to fail.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;

use super::fixture;

pub const MODEL: &str = "acme/tiny";
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// The connection closes half way through the body.
    Cut,
    /// The headers were fine, but the body is refused.
    ErrorPage,
    /// The connection stays open, with half of the body sent.
    Stall,
    /// The connection stays open, and not even the headers are sent.
    Silence,
}

#[derive(Default)]
pub struct State {
    pub requests: usize,
    /// The files whose bodies were asked for, in order.
    pub downloads: Vec<String>,
    pub fault: Option<(String, Fault)>,
    pub required_token: Option<&'static str>,
    held_open: Vec<TcpStream>,
}

pub struct MockHub {
    pub endpoint: String,
    pub state: Arc<Mutex<State>>,
}

impl MockHub {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let hub = Self { endpoint: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = hub.state.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| answer(stream, &mut state.lock())));
        hub
    }
}

fn answer(mut stream: TcpStream, state: &mut State) {
    let lines: Vec<String> =
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(&[method, path, _]) = lines.first().map(|line| line.split(' ').collect::<Vec<_>>()).as_deref() else {
        return;
    };
    state.requests += 1;
    let file =
        path.strip_prefix(&format!("/{MODEL}/resolve/")).and_then(|rest| rest.split_once('/')).map(|(_, file)| file);
    let allowed =
        state.required_token.is_none_or(|token| lines.iter().any(|line| line.ends_with(&format!("Bearer {token}"))));
    let fault = state
        .fault
        .as_ref()
        .filter(|(name, fault)| (method == "GET" || *fault == Fault::Silence) && Some(name.as_str()) == file)
        .map(|(_, fault)| *fault);
    if fault == Some(Fault::Silence) {
        return state.held_open.push(stream);
    }

    let (status, body) = match file.filter(|_| allowed).map(|file| std::fs::read(fixture("tiny-embedder").join(file))) {
        // The real hub answers for an unknown model as for a private one.
        None => (401, Vec::new()),
        Some(Err(_)) => (404, Vec::new()),
        Some(Ok(_)) if fault == Some(Fault::ErrorPage) => (403, b"{}".to_vec()),
        Some(Ok(body)) => (200, body),
    };
    let (length, tag) = (body.len(), blake3::hash(&body));
    let headers =
        format!("Content-Length: {length}\r\nETag: \"{tag}\"\r\nX-Repo-Commit: {COMMIT}\r\nConnection: close");
    let mut response = format!("HTTP/1.1 {status} Status\r\n{headers}\r\n\r\n").into_bytes();
    if method == "GET" {
        state.downloads.extend(file.map(str::to_owned));
        response.extend(&body[..if matches!(fault, Some(Fault::Cut | Fault::Stall)) { length / 2 } else { length }]);
    }
    let _ = stream.write_all(&response);
    if fault == Some(Fault::Stall) {
        state.held_open.push(stream);
    }
}
