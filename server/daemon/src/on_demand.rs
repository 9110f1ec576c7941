//! The way to the daemon for commands that an editor runs. They start it if it is local and nothing answers.
//!
//! It belongs to none of them. They take turns at a lock file to start it, and it stops by itself once it is idle.

use std::{
    env,
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    net::IpAddr,
    path::{self, Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, bail};
use clap::{Args, builder::BoolishValueParser};
use recalld_core::id::{ProjectId, UserId};
use tokio::{process::Command, time::sleep};
use tonic::{Code, Response, Status};
use tonic_types::StatusExt;

use crate::{
    proto::Scope,
    remote::{self, Remote, Stub},
    serve::listen::DEFAULT_ADDRESS,
};

const IDLE_VARIABLE: &str = "RECALLD_IDLE_EXIT_SECONDS";
const IDLE_SECONDS: &str = "1800";
const POLL: Duration = Duration::from_millis(10);
/// A start fails while the last daemon, which has closed its port already, still holds the data directory.
const PAUSES_BEFORE_STARTS: [Duration; 3] = [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(2)];
/// A longer log is begun anew.
const LONGEST_LOG: u64 = 1 << 20;

/// The flags of `mcp` and `hook`, which `setup` passes on to them.
#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Daemon and scope")]
pub(crate) struct OnDemand {
    #[command(flatten)]
    remote: Remote,
    /// Whose memory [default: your login name]
    #[arg(long, env = "RECALLD_USER", value_name = "ID")]
    user: Option<String>,
    /// The project. It sees its own items and those with no project
    #[arg(long, env = "RECALLD_PROJECT", value_name = "NAME")]
    project: Option<String>,
    /// Where a daemon that is started on demand keeps the memories [default: as for serve]
    #[arg(long, env = "RECALLD_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Never start a daemon
    #[arg(long, env = "RECALLD_NO_START", value_parser = BoolishValueParser::new())]
    no_start: bool,
}

impl OnDemand {
    /// The scope that the flags name, with `project` if they name none. It checks the address too.
    pub fn scope(&self, project: impl FnOnce() -> Option<String>) -> anyhow::Result<Scope> {
        self.remote.endpoint()?;
        let user_id = remote::user(self.user.clone())?;
        let project = self.project.clone().or_else(project).unwrap_or_default();
        UserId::new(&user_id).context("--user is refused")?;
        ProjectId::optional(&project).context("--project is refused")?;
        Ok(Scope { user_id, project, session_id: String::new() })
    }

    pub fn server(&self) -> &str {
        &self.remote.server
    }

    /// The flags as they were given, for a command that runs in another folder.
    pub fn arguments(&self) -> anyhow::Result<Vec<String>> {
        let path = |path: &Path| anyhow::Ok(path::absolute(path)?.to_str().context("a path is not UTF-8")?.to_owned());
        let server = match self.server().strip_prefix("unix:") {
            Some(socket) => format!("unix:{}", path(socket.strip_prefix("//").unwrap_or(socket).as_ref())?),
            None => self.server().to_owned(),
        };
        let values = [
            ("server", Some(server).filter(|server| server != DEFAULT_ADDRESS)),
            ("tls-ca", self.remote.tls_ca.as_deref().map(path).transpose()?),
            ("user", self.user.clone()),
            ("project", self.project.clone()),
            ("data-dir", self.data_dir.as_deref().map(path).transpose()?),
        ];
        let given = values.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)));
        Ok(given.chain(self.no_start.then(|| "--no-start".into())).collect())
    }

    /// Makes a call, and once more if the daemon went away meanwhile. So `call` must be safe to repeat.
    pub async fn call<T, Answer>(&self, call: impl Fn(Stub) -> Answer) -> Result<T, Status>
    where
        Answer: Future<Output = Result<Response<T>, Status>>,
    {
        let attempt = async || {
            let stub = self.connect().await.map_err(|error| Status::failed_precondition(format!("{error:#}")))?;
            call(stub).await.map(Response::into_inner)
        };
        let is_cut_off = |status: &Status| {
            matches!(status.code(), Code::Unavailable | Code::Unknown | Code::Cancelled | Code::Internal)
                && status.get_details_error_info().is_none()
        };
        match attempt().await {
            Err(status) if is_cut_off(&status) => {}
            answer => return answer,
        }
        attempt().await.map_err(|status| {
            if !is_cut_off(&status) {
                return status;
            }
            let log = self.listen_flag().and_then(|_| log_path().ok()).map(|log| last_words(&log)).unwrap_or_default();
            Status::unavailable(format!("the call to {} failed: {}{log}", self.server(), status.message()))
        })
    }

    /// Returns once a daemon listens, which is before it has loaded its model.
    pub async fn connect(&self) -> anyhow::Result<Stub> {
        match (self.remote.channel().await, self.listen_flag()) {
            (Err(_), Some(listen)) => self.start(&listen).await?,
            (channel, _) => return remote::stub(channel?),
        }
        self.remote.connect().await
    }

    /// What makes `serve` answer at the address, if it may be started there.
    fn listen_flag(&self) -> Option<String> {
        let endpoint = self.remote.endpoint().ok().filter(|_| !self.no_start)?;
        if let Some(socket) = self.server().strip_prefix("unix:") {
            let socket = path::absolute(socket.strip_prefix("//").unwrap_or(socket)).ok()?;
            return Some(format!("--socket={}", socket.display()));
        }
        let (uri, host) = (endpoint.uri(), endpoint.uri().host()?);
        let is_loopback = host.eq_ignore_ascii_case("localhost")
            || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback());
        let port = uri.port_u16().filter(|&port| port != 0)?;
        (is_loopback && uri.scheme_str() == Some("http")).then(|| format!("--listen={host}:{port}"))
    }

    async fn start(&self, listen: &str) -> anyhow::Result<()> {
        let _turn = locked(&state_dir()?.join("start.lock")).await?;
        for pause in PAUSES_BEFORE_STARTS {
            sleep(pause).await;
            if self.remote.channel().await.is_ok() {
                return Ok(());
            }
            let mut serve = detached()?;
            serve.args(["serve", listen]).current_dir(state_dir()?).stdin(Stdio::null()).stdout(Stdio::null());
            serve.env(IDLE_VARIABLE, env::var_os(IDLE_VARIABLE).unwrap_or(IDLE_SECONDS.into()));
            if let Some(data_dir) = &self.data_dir {
                serve.arg("--data-dir").arg(path::absolute(data_dir)?);
            }
            // Tokio reaps it after it is dropped.
            let mut daemon = serve.spawn().context("cannot start the daemon")?;
            if let Some(id) = daemon.id() {
                fs::write(state_dir()?.join("daemon.pid"), format!("{id}\n"))?;
            }
            while daemon.try_wait()?.is_none() {
                if self.remote.channel().await.is_ok() {
                    return Ok(());
                }
                sleep(POLL).await;
            }
        }
        bail!("no daemon answers at {}, and none could be started{}", self.server(), last_words(&log_path()?))
    }
}

/// This program, out of reach of the signals that an editor sends to its own processes, with the log as its stderr.
pub(crate) fn detached() -> anyhow::Result<Command> {
    let path = log_path()?;
    if path.metadata().is_ok_and(|log| log.len() > LONGEST_LOG) {
        File::create(&path)?;
    }
    let mut command = Command::new(program()?);
    command.stderr(File::options().create(true).append(true).open(&path)?);
    #[cfg(unix)]
    command.process_group(0);
    // DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP
    #[cfg(windows)]
    command.creation_flags(0x8 | 0x200);
    Ok(command)
}

/// Linux marks the path of a program that was replaced while it ran, as by an upgrade.
fn program() -> anyhow::Result<PathBuf> {
    let path = env::current_exe()?;
    Ok(path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map(PathBuf::from).unwrap_or(path))
}

/// The private folder of the log, and of what these commands keep between runs.
pub(crate) fn state_dir() -> anyhow::Result<PathBuf> {
    let base = dirs::state_dir().or_else(dirs::data_local_dir).context("this user has no home folder")?;
    let (path, mut builder) = (base.join("recalld"), fs::DirBuilder::new());
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(&path).with_context(|| format!("cannot make {}", path.display()))?;
    Ok(path)
}

/// Opens a file once no other process has it locked. The wait can be cancelled.
pub(crate) async fn locked(path: &Path) -> anyhow::Result<File> {
    let file = File::options().create(true).truncate(false).read(true).write(true).open(path)?;
    loop {
        match file.try_lock() {
            Err(fs::TryLockError::WouldBlock) => sleep(POLL).await,
            outcome => return outcome.map(|()| file).with_context(|| format!("cannot lock {}", path.display())),
        }
    }
}

fn log_path() -> anyhow::Result<PathBuf> {
    Ok(state_dir()?.join("daemon.log"))
}

/// The log's last error, as the end of a message.
fn last_words(log: &Path) -> String {
    let mut tail = Vec::new();
    let _ = File::open(log).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(2048)))?;
        file.read_to_end(&mut tail)
    });
    let tail = String::from_utf8_lossy(&tail);
    let last = tail.rsplit_once("recalld: ").map(|(_, error)| error.trim()).or(tail.lines().last());
    last.map(|last| format!(". {} ends: {last}", log.display())).unwrap_or_default()
}
