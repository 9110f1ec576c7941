//! A daemon, and the LLM that it calls.

use std::{
    io::BufReader,
    net::TcpListener,
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    gateway::rig::{Call, Wire},
    harness::{Daemon, serve},
    shorthand::{column, new_scope},
};

pub const KEY: &str = "llm-key-for-tests";
pub const SAID: &str = "well i'm allergic to peanuts btw";
pub const REFINED: &str = "I'm allergic to peanuts.";
pub const OK: &str = "200 OK\r\nconnection: close";

#[derive(Clone, Copy, PartialEq)]
pub enum Api {
    Anthropic,
    Openai,
}

pub struct Rig {
    pub daemon: Daemon,
    pub calls: Receiver<Call>,
    api: Api,
    flags: Vec<String>,
}

fn start(flags: &[String]) -> Daemon {
    let daemon = Daemon::spawn(|data_dir| {
        let mut command = serve(data_dir);
        command.args(flags).env("RECALLD_LLM_KEY", KEY);
        command
    });
    daemon.ready()
}

impl Rig {
    pub fn new(api: Api, flags: &[&str]) -> Self {
        let (listener, (sender, calls)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
        let (name, base) = if api == Api::Openai { ("openai", "/v1") } else { ("anthropic", "") };
        let url = format!("http://{}{base}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let request = Wire::read(&mut BufReader::new(&connection));
                request.into_iter().for_each(|request| {
                    drop(sender.send(Call { request, connection: connection.try_clone().unwrap() }))
                });
            }
        });
        let own = ["--llm-api", name, "--llm-url", &url, "--llm-model", "mock", "--log-level", "debug"];
        let flags = Vec::from_iter(own.iter().chain(flags).map(ToString::to_string));
        Self { daemon: start(&flags), calls, api, flags }
    }

    /// One more with the same flags.
    #[cfg(unix)]
    pub fn another_daemon(&self) -> Daemon {
        start(&self.flags)
    }

    #[track_caller]
    pub fn next(&self) -> Call {
        self.calls.recv_timeout(Duration::from_secs(120)).expect("the LLM was not called")
    }

    /// A new user says [`SAID`], and asks for it to be refined.
    pub fn begin(&self) -> Value {
        let scope = new_scope();
        self.daemon.say(&scope, json!([{"id": "m1", "role": "user", "content": SAID}]));
        self.daemon.call("refine", json!({"scope": scope}));
        scope
    }

    /// The user's work, once it is done or cannot go on.
    pub fn settled(&self, scope: &Value) -> Value {
        self.daemon.call("get_pending", json!({"scope": scope, "wait_ms": 120_000}))["pending"].take()
    }

    pub fn memories(&self, scope: &Value) -> Vec<String> {
        column(&self.daemon.memories(scope), "content")
    }

    pub fn metrics(&self) -> String {
        self.daemon.http("GET", "/metrics", &[], b"").unwrap().1.as_str().unwrap().to_owned()
    }

    /// A response that ends for the first of `stops` under OpenAI's API, and the second under Anthropic's.
    pub fn response(&self, text: &str, stops: [&str; 2]) -> String {
        let response = match self.api {
            Api::Openai => {
                let words = if stops[0] == "refusal" { "refusal" } else { "content" };
                let stop = stops[0].replace("refusal", "stop");
                json!({
                    "id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "mock",
                    "choices": [{"index": 0, "finish_reason": stop, "message": {"role": "assistant", words: text}}],
                    "usage": {"prompt_tokens": 700, "completion_tokens": 50, "total_tokens": 750},
                })
            }
            Api::Anthropic => json!({
                "id": "msg_1", "type": "message", "role": "assistant", "model": "mock", "stop_reason": stops[1],
                "content": [{"type": "thinking", "thinking": "{", "signature": ""}, {"type": "text", "text": text}],
                "usage": {"input_tokens": 200, "cache_read_input_tokens": 500, "output_tokens": 50},
            }),
        };
        response.to_string()
    }

    pub fn whole(&self, text: &str) -> String {
        self.response(text, ["stop", "end_turn"])
    }
}

/// The answer that turns [`SAID`] into [`REFINED`].
pub fn refinement() -> String {
    let sources = json!([{"id": 2, "quote": "allergic to peanuts"}]);
    let memory = json!({"sources": sources, "content": REFINED, "category": "constraint", "importance": 5, "confidence": 1, "slot": null});
    json!({"memories": [memory]}).to_string()
}
