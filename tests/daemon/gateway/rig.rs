//! A daemon in front of a loopback upstream, which shows what it was sent and answers as it is told.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::Command,
    sync::{
        Arc, Mutex, PoisonError, Weak,
        mpsc::{self, Receiver, Sender},
    },
    thread,
};

use serde_json::{Value, json};

use crate::{
    harness::{Daemon, new_user, serve},
    shorthand::column,
};

pub const CHAT: &str = "/v1/chat/completions";
pub type Headers<'a> = &'a [(&'a str, &'a str)];

/// An HTTP/1.1 request or response.
#[derive(Debug, Default)]
pub struct Wire {
    pub first_line: String,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

/// A request that the upstream has, and has not answered.
pub struct Call {
    pub request: Wire,
    pub connection: TcpStream,
}

pub struct Rig {
    pub daemon: Daemon,
    /// By the header `x-test`.
    expected: Arc<Mutex<HashMap<String, Sender<Call>>>>,
}

/// One request to the daemon, and the calls that it causes upstream.
pub struct Caller {
    pub connection: BufReader<TcpStream>,
    pub calls: Receiver<Call>,
}

impl Wire {
    pub fn head(from: &mut impl BufRead) -> Option<Self> {
        let mut lines = from.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first_line = lines.next()?;
        let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        Some(Self { first_line, headers: lines.filter_map(header).collect(), body: Vec::new() })
    }

    pub fn read(from: &mut impl BufRead) -> Option<Self> {
        let mut wire = Self::head(from)?;
        if wire.headers.contains_key("transfer-encoding") {
            wire.body = std::iter::from_fn(|| next_chunk(from)).flatten().collect();
        } else {
            let length = wire.headers.get("content-length").map_or(0, |length| length.parse().unwrap());
            from.take(length).read_to_end(&mut wire.body).ok()?;
        }
        Some(wire)
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn status(&self) -> u16 {
        self.first_line.split(' ').nth(1).unwrap().parse().unwrap()
    }

    /// The context block that it holds, if any.
    pub fn context(&self) -> String {
        let body = String::from_utf8_lossy(&self.body);
        body.split_once("<past_memory>")
            .and_then(|(_, rest)| rest.split_once("</past_memory>"))
            .unwrap_or_default()
            .0
            .into()
    }
}

pub fn next_chunk(from: &mut impl BufRead) -> Option<Vec<u8>> {
    let size = usize::from_str_radix(&from.lines().next()?.ok()?, 16).unwrap();
    let mut chunk = vec![0; size + 2];
    from.read_exact(&mut chunk).ok()?;
    chunk.truncate(size);
    Some(chunk).filter(|_| size > 0)
}

impl Call {
    /// `head` is a status, and any header lines.
    pub fn answer(mut self, head: &str, body: &str) -> Wire {
        let answer = format!("HTTP/1.1 {head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        self.connection.write_all(answer.as_bytes()).unwrap();
        self.request
    }

    pub fn begin_stream(&mut self) {
        let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";
        self.connection.write_all(head.as_bytes()).unwrap();
    }

    /// Streams a piece of a chat completion, and gives the bytes of its event.
    pub fn stream(&mut self, text: &str, finish_reason: Option<&str>) -> Vec<u8> {
        let chunk = json!({"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish_reason}]});
        let event = format!("data: {chunk}\n\n");
        self.connection.write_all(format!("{:x}\r\n{event}\r\n", event.len()).as_bytes()).unwrap();
        event.into()
    }
}

impl Caller {
    pub fn call(&self) -> Call {
        self.calls.recv_timeout(std::time::Duration::from_secs(120)).expect("the upstream is called")
    }

    pub fn response(&mut self) -> Wire {
        Wire::read(&mut self.connection).unwrap()
    }
}

impl Rig {
    /// The rig that tests share, each as a new user.
    pub fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<Rig>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        shared.upgrade().unwrap_or_else(|| {
            let rig = Arc::new(Self::start(|_| {}));
            *shared = Arc::downgrade(&rig);
            rig
        })
    }

    pub fn start(adjust: impl FnOnce(&mut Command)) -> Self {
        let mut rig = Self::spawn(adjust);
        rig.daemon.wait_until_ready();
        rig
    }

    pub fn spawn(adjust: impl FnOnce(&mut Command)) -> Self {
        let (listener, expected) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<HashMap<_, Sender<_>>>>::default());
        let daemon = Daemon::spawn(|data_dir| {
            let mut command = serve(data_dir);
            command.env("RECALLD_UPSTREAM", format!("http://{}/team", listener.local_addr().unwrap()));
            adjust(command.env("RECALLD_CONTEXT_TIMEOUT_MS", "600000").env("RECALLD_LOG_LEVEL", "debug"));
            command
        });
        let rig = Self { daemon, expected: Arc::clone(&expected) };
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let (mut connection, expected) = (BufReader::new(connection), Arc::clone(&expected));
                thread::spawn(move || {
                    while let Some(request) = Wire::read(&mut connection) {
                        let test = expected.lock().unwrap()[&request.headers["x-test"]].clone();
                        drop(test.send(Call { request, connection: connection.get_ref().try_clone().unwrap() }));
                    }
                });
            }
        });
        rig
    }

    /// `line` is a method and a path. A body with a `transfer-encoding` is sent as it is.
    pub fn send(&self, line: &str, headers: Headers, body: &[u8]) -> Caller {
        let (id, (sender, calls)) = (new_user(), mpsc::channel());
        self.expected.lock().unwrap().insert(id.clone(), sender);
        let mut head = format!("{line} HTTP/1.1\r\nhost: localhost\r\nx-test: {id}\r\n");
        head.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        if !head.contains("transfer-encoding") {
            head += &format!("content-length: {}\r\n", body.len());
        }
        let mut connection = TcpStream::connect(&self.daemon.address).unwrap();
        connection.write_all(&[head.as_bytes(), b"\r\n", body].concat()).unwrap();
        Caller { connection: BufReader::new(connection), calls }
    }

    /// Posts `request`, has `answer` come back, and gives what the upstream was sent.
    pub fn exchange(&self, path: &str, headers: Headers, request: &Value, answer: &Value) -> Wire {
        let mut caller = self.send(&format!("POST {path}"), headers, request.to_string().as_bytes());
        let passed = caller.call().answer("200 OK", &answer.to_string());
        assert_eq!(&caller.response().json(), answer);
        passed
    }

    /// A chat completion. The turns are the user's and the model's by turns, and the last is the reply.
    pub fn chat(&self, headers: Headers, turns: &[&str]) -> Wire {
        let (reply, earlier) = turns.split_last().unwrap();
        self.exchange(CHAT, headers, &chat(earlier), &completion(reply))
    }

    /// The texts of each of the user's sessions, in order, once nothing is pending.
    pub fn sessions(&self, user: &str) -> Vec<Vec<String>> {
        // A request waits for the user's earlier exchanges, and one with no reply adds none.
        self.exchange(CHAT, &[("x-recalld-user", user)], &chat(&["Hm."]), &json!({}));
        let sessions = self.daemon.all("list_sessions", "sessions", json!({"scope": {"user_id": user}}));
        let texts = |session: &Value| {
            column(&self.daemon.messages(&json!({"user_id": user, "session_id": session["id"]})), "content")
        };
        let mut sessions: Vec<_> = sessions.iter().map(texts).collect();
        sessions.sort();
        sessions
    }
}

pub fn chat(turns: &[&str]) -> Value {
    let roles = ["user", "assistant"].into_iter().cycle();
    json!({"model": "m", "messages": Vec::from_iter(roles.zip(turns).map(|(role, said)| json!({"role": role, "content": said})))})
}

pub fn completion(reply: &str) -> Value {
    json!({"choices": [{"message": {"role": "assistant", "content": reply}}]})
}
