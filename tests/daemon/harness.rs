//! A real `recalld serve` on a scratch directory and a free loopback port. Dropping it kills the process.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{
        Arc, Mutex, PoisonError, Weak,
        atomic::{AtomicU32, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::TempDir;

/// Long enough for a first run to download the model.
const PATIENCE: Duration = Duration::from_secs(600);

/// The program, deaf to any `RECALLD_*` in the environment of whoever runs the tests.
pub fn recalld() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_recalld"));
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("RECALLD_")) {
        command.env_remove(name);
    }
    command.stdin(Stdio::null());
    command
}

/// `recalld serve` on `data_dir` and a free port.
pub fn serve(data_dir: &Path) -> Command {
    let mut command = recalld();
    command.args(["serve", "--listen", "127.0.0.1:0", "--data-dir"]).arg(data_dir);
    command
}

/// A user id that no other test has.
pub fn new_user() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    format!("user-{}", COUNT.fetch_add(1, Ordering::Relaxed))
}

/// Polls until `probe` gives something.
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// An HTTP status and its body. A body that is not JSON is one string.
pub type Reply = (u16, Value);

pub struct Daemon {
    /// `HOST:PORT`. It changes with each start.
    pub address: String,
    process: Mutex<Child>,
    command: Command,
    scratch: TempDir,
    agent: ureq::Agent,
}

impl Daemon {
    /// The daemon that tests share, each as a [`new_user`]. It runs for as long as any test holds it.
    pub fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<Daemon>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        shared.upgrade().unwrap_or_else(|| {
            let daemon = Arc::new(Self::start());
            *shared = Arc::downgrade(&daemon);
            daemon
        })
    }

    /// A daemon of the test's own, ready for calls.
    pub fn start() -> Self {
        Self::spawn(serve).ready()
    }

    /// Runs the command that `command` makes for a data directory, which is in a new scratch folder.
    pub fn spawn(command: impl FnOnce(&Path) -> Command) -> Self {
        let scratch = TempDir::new().unwrap();
        let mut command = command(&scratch.path().join("data"));
        let process = run_logged(&mut command, scratch.path()).into();
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        Self { address: String::new(), process, command, scratch, agent }
    }

    /// A daemon of the test's own with these flags, ready for calls.
    pub fn with_flags(flags: &[&str]) -> Self {
        let flagged = |data_dir: &Path| {
            let mut command = serve(data_dir);
            command.args(flags);
            command
        };
        Self::spawn(flagged).ready()
    }

    /// Waits until it serves.
    pub fn ready(mut self) -> Self {
        self.wait_until_ready();
        self
    }

    pub fn wait_until_ready(&mut self) {
        self.address = wait_for("the daemon to be ready", || {
            assert!(self.exit_status().is_none(), "the daemon exited:\n{}", self.log());
            Some(self.log().split_once("ready address=")?.1.split_once(' ')?.0.to_owned())
        });
    }

    /// As `kill -9`, followed by a new start that is not waited for.
    pub fn respawn(&mut self) {
        self.kill();
        self.process = run_logged(&mut self.command, self.scratch.path()).into();
    }

    /// As `kill -9`, followed by a new start.
    pub fn restart(&mut self) {
        self.respawn();
        self.wait_until_ready();
    }

    pub fn kill(&self) {
        let mut process = self.process.lock().unwrap_or_else(PoisonError::into_inner);
        // Either fails only if the process is gone already.
        drop(process.kill());
        drop(process.wait());
    }

    /// `None` while it runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.process.lock().unwrap().try_wait().unwrap()
    }

    #[cfg(unix)]
    pub fn id(&self) -> u32 {
        self.process.lock().unwrap().id()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.scratch.path().join("data")
    }

    /// All that it has printed since its latest start.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.scratch.path().join("log")).unwrap()).into_owned()
    }

    /// Whether the log or any file in the data directory holds `text`.
    pub fn shows(&self, text: &str) -> bool {
        files(self.scratch.path()).iter().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text))
    }

    pub fn http(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Result<Reply, ureq::Error> {
        let request = ureq::http::Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let mut response = self.agent.run(request.body(body)?)?;
        let text = response.body_mut().with_config().limit(u64::MAX).read_to_string()?;
        Ok((response.status().as_u16(), serde_json::from_str(&text).unwrap_or(Value::String(text))))
    }

    /// `POST /v1/<call>`, to a daemon that may be gone.
    pub fn try_post(&self, call: &str, request: &Value) -> Result<Reply, ureq::Error> {
        let headers = [("content-type", "application/json")];
        self.http("POST", &format!("/v1/{call}"), &headers, &serde_json::to_vec(request).unwrap())
    }

    /// A call that may be refused.
    #[track_caller]
    pub fn post(&self, call: &str, request: Value) -> Reply {
        self.try_post(call, &request).unwrap()
    }

    /// A call that must succeed.
    #[track_caller]
    pub fn call(&self, call: &str, request: Value) -> Value {
        let (status, reply) = self.post(call, request);
        assert_eq!(status, 200, "{call}: {reply}");
        reply
    }

    /// The entries under `key` on every page of a listing.
    #[track_caller]
    pub fn all(&self, call: &str, key: &str, mut request: Value) -> Vec<Value> {
        let mut entries = Vec::new();
        while request["page_token"] != "" {
            let page = self.call(call, request.clone());
            entries.extend_from_slice(page[key].as_array().unwrap());
            request["page_token"] = page["next_page_token"].as_str().unwrap().into();
        }
        entries
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
    }
}

fn run_logged(command: &mut Command, scratch: &Path) -> Child {
    let log = fs::File::create(scratch.join("log")).unwrap();
    command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap()
}

/// Every file under `dir` with its bytes, by path. Empty ones are not opened, as Windows bars reading a locked file.
pub fn files(dir: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut found = Vec::new();
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        match path.metadata() {
            Ok(metadata) if metadata.is_dir() => found.extend(files(&path)),
            Ok(metadata) if metadata.len() == 0 || path.ends_with("ballast") => found.push((path, Vec::new())),
            // A running daemon may remove a file at any moment.
            _ => found.extend(fs::read(&path).ok().map(|bytes| (path, bytes))),
        }
    }
    found.sort();
    found
}
