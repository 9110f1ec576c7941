//! `recalld mcp`, and the daemon that it starts.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    os::unix::net::UnixStream,
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    cli::Ran,
    harness::wait_for,
    home::{Home, process},
    mcp::outcome,
};

struct Client(Child, BufReader<ChildStdout>);

impl Client {
    fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self(child, output)
    }

    fn initialized(mut self) -> Self {
        let client = json!({"name": "test", "version": "0"});
        let reply =
            self.ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
        assert!(reply["result"]["instructions"].as_str().unwrap().contains("`recall`"));
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        self
    }

    fn send(&mut self, message: Value) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params}));
        serde_json::from_str(&self.1.by_ref().lines().next().unwrap().unwrap()).unwrap()
    }

    fn tool(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        outcome(&self.ask("tools/call", json!({"name": name, "arguments": arguments})))
    }

    /// Closes its stdin. This returns only if no daemon has kept its pipes.
    fn close(mut self) {
        drop(self.0.stdin.take());
        assert_eq!(std::io::read_to_string(self.1).unwrap(), "");
        assert!(self.0.wait_with_output().unwrap().status.success());
    }
}

#[test]
fn clients_that_start_at_once_share_one_daemon_which_outlives_them_and_comes_back() {
    let home = Home::new();
    let spawn = || Client::spawn(&mut home.recalld(&["mcp", "--server", &home.socket(), "--user", "ana"]));
    let [mut first, others @ ..] = [(); 4].map(|()| spawn()).map(Client::initialized);
    first.tool("remember", json!({"content": "I'm allergic to peanuts."})).unwrap();
    for mut client in others {
        assert!(client.tool("list", json!({})).unwrap().contains("peanuts"));
        client.close();
    }
    let (daemon, log) = (home.daemon().unwrap(), home.read("daemon.log").unwrap());
    assert!(log.matches("ready address").count() == 1 && !log.contains("recalld: "), "{log}");
    assert_eq!(process(&daemon, "pgid").unwrap(), daemon);

    home.kill_daemon();
    assert!(first.tool("recall", json!({"query": "What am I allergic to?"})).unwrap().contains("peanuts"));
    first.close();
    assert_ne!(home.daemon().unwrap(), daemon);
}

#[test]
fn an_idle_daemon_exits_and_the_next_call_starts_another() {
    let home = Home::new();
    let mut command = home.recalld(&["mcp", "--server", &home.socket()]);
    let mut client = Client::spawn(command.env("RECALLD_IDLE_EXIT_SECONDS", "1")).initialized();
    client.tool("remember", json!({"content": "I live in Porto."})).unwrap();
    wait_for("the daemon to exit", || home.daemon().is_none().then_some(()));
    assert!(home.read("daemon.log").unwrap().contains("stopping"));
    assert!(client.tool("list", json!({})).unwrap().contains("Porto"));
    client.close();
}

#[test]
fn the_tools_are_listed_on_both_transports_while_the_model_downloads() {
    let (home, silent_hub) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut command = home.recalld(&["mcp", "--server", &home.socket()]);
    command.env("HF_ENDPOINT", format!("http://{}", silent_hub.local_addr().unwrap())).env("NO_PROXY", "127.0.0.1");
    command.env("HF_HUB_CACHE", home.path("hub")).env_remove("HF_HUB_OFFLINE").env_remove("HF_TOKEN");
    let client = Client::spawn(&mut command);
    let _download = silent_hub.accept().unwrap();
    let mut client = client.initialized();
    assert_eq!(client.ask("tools/list", json!({}))["result"]["tools"].as_array().unwrap().len(), 8);

    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).to_string();
    let headers = "host: localhost\r\nconnection: close\r\ncontent-type: application/json\r\n\
                   accept: application/json, text/event-stream";
    let mut http = UnixStream::connect(home.path("socket")).unwrap();
    write!(http, "POST /mcp HTTP/1.1\r\n{headers}\r\ncontent-length: {}\r\n\r\n{request}", request.len()).unwrap();
    assert!(std::io::read_to_string(http).unwrap().contains("inputSchema"));
    client.close();
}

#[test]
fn a_daemon_that_cannot_start_is_a_tool_error_with_the_cause() {
    let home = Home::new();
    let mut command = home.recalld(&["mcp", "--server", &home.socket()]);
    let mut client = Client::spawn(command.env("RECALLD_MODEL", "no such model")).initialized();
    let error = client.tool("list", json!({})).unwrap_err();
    assert!(error.contains("daemon.log"), "{error}");
    assert!(home.read("daemon.log").unwrap().contains("no such model"));
    client.close();
}

#[test]
fn no_start_leaves_the_starting_to_the_user_and_bad_flags_fail_at_once() {
    let home = Home::new();
    let mut client = Client::spawn(&mut home.recalld(&["mcp", "--server", &home.socket(), "--no-start"])).initialized();
    assert!(client.tool("list", json!({})).unwrap_err().contains("recalld serve"));
    client.close();
    assert!(Ran::of(&mut home.recalld(&["mcp", "--server", "nowhere"]), "").error().contains("HOST:PORT"));
    assert!(
        Ran::of(&mut home.recalld(&["mcp", "--server", &home.socket(), "--user", " "]), "").error().contains("--user")
    );
    assert_eq!(home.read("daemon.pid"), None);
}
