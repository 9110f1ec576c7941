//! A throwaway PostgreSQL on loopback, with PgBouncer before it on request. The store's and the daemon's tests share
//! this file. Each test that uses it has `postgres` in its path, by which `tests/run` skips it for a missing program.
#![allow(dead_code, reason = "each suite uses a part")]

use std::{
    env, fs,
    net::{TcpListener, TcpStream},
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{
        LazyLock, Mutex, OnceLock,
        atomic::{AtomicU32, Ordering},
    },
    thread,
    time::Duration,
};

/// The password of the role `recalld`, which owns the databases and has no other privilege.
pub const PASSWORD: &str = "open-sesame";
/// PostgreSQL and PgBouncer refuse to run as root.
const NOBODY: u32 = 65534;

/// With `synchronous_commit` off and the WAL writer asleep, a crash loses each commit that did not insist on the disk.
/// A crash of PostgreSQL alone loses nothing for want of `fsync`.
const SETTINGS: &str = "listen_addresses = '127.0.0.1'\nshared_buffers = 32MB\nmax_connections = 200\n\
     fsync = off\nsynchronous_commit = off\nwal_writer_delay = 10s\n";
/// It waits for its input to close, which happens however the tests end.
const JANITOR: &str = r#"trap '' INT; read _; "$0" stop -D data -m immediate
     [ -e bouncer.pid ] && kill -KILL "$(cat bouncer.pid)"; rm -r "$PWD""#;

pub struct Cluster {
    folder: PathBuf,
    is_root: bool,
    port: u16,
    bouncer: OnceLock<(u16, Mutex<Child>)>,
    janitor: Child,
}

impl Cluster {
    /// The one that tests share, each with a database of its own. None may stop it.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Cluster> = LazyLock::new(Cluster::start);
        &SHARED
    }

    /// One of the test's own. Dropping it stops and removes it.
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap().keep();
        let is_root = folder.metadata().unwrap().uid() == 0;
        let mut janitor = Command::new("sh");
        janitor.args(["-c", JANITOR]).arg(program("pg_ctl")).stdin(Stdio::piped());
        if is_root {
            chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
            janitor.uid(NOBODY).gid(NOBODY);
        }
        let janitor = janitor.current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let cluster = Self { folder, is_root, port: free_port(), bouncer: OnceLock::new(), janitor };
        let access = ["--username=postgres", "--auth-local=trust", "--auth-host=scram-sha-256"];
        run(cluster.command("initdb").args(["-D", "data", "--no-sync", "--no-locale", "--encoding=UTF8"]).args(access));
        let place = format!("port = {}\nunix_socket_directories = '{}'\n", cluster.port, cluster.folder.display());
        cluster.write("data/postgresql.conf", &(place + SETTINGS));
        cluster.resume();
        cluster.sql("postgres", &format!("CREATE ROLE recalld LOGIN PASSWORD '{PASSWORD}'"));
        cluster
    }

    /// The URL of a new, empty database.
    pub fn database(&self) -> String {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        self.sql("postgres", &format!("CREATE DATABASE {name} OWNER recalld"));
        format!("postgres://recalld:{PASSWORD}@127.0.0.1:{}/{name}", self.port)
    }

    /// The URL of the same database through PgBouncer in transaction mode, which passes its few sessions around.
    pub fn through_pgbouncer(&self, url: &str) -> String {
        let (port, _) = self.bouncer.get_or_init(|| {
            let (port, server) = (free_port(), self.port);
            self.write("bouncer.users", &format!("\"recalld\" \"{PASSWORD}\"\n"));
            let settings = format!(
                "[databases]\n* = host=127.0.0.1 port={server}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
                 listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = bouncer.users\n\
                 pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\nmax_client_conn = 500\n\
                 server_login_retry = 0.2\npidfile = bouncer.pid\n"
            );
            self.write("bouncer.ini", &settings);
            let mut bouncer = self.command("pgbouncer").args(["--quiet", "bouncer.ini"]).spawn().unwrap();
            while TcpStream::connect(("127.0.0.1", port)).is_err() {
                assert_eq!(bouncer.try_wait().unwrap(), None, "PgBouncer exited");
                thread::sleep(Duration::from_millis(5));
            }
            (port, bouncer.into())
        });
        url.replace(&format!(":{}/", self.port), &format!(":{port}/"))
    }

    /// Sends PgBouncer a signal. After `STOP`, connections are accepted and nothing is answered, until `CONT`.
    pub fn signal_pgbouncer(&self, signal: &str) {
        let id = self.bouncer.get().expect("it runs").1.lock().unwrap().id();
        run(Command::new("sh").args(["-c", &format!("kill -{signal} {id}")]));
    }

    /// Stops PostgreSQL as a crash would.
    pub fn stop(&self) {
        run(self.command("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]));
    }

    /// Starts PostgreSQL on its port, and waits until it serves.
    pub fn resume(&self) {
        run(self.command("pg_ctl").args(["start", "-D", "data", "-l", "log", "--timeout=600"]));
    }

    pub fn restart(&self) {
        self.stop();
        self.resume();
    }

    /// What the superuser's statements print, in the database that has this URL or name.
    pub fn sql(&self, database: &str, sql: &str) -> String {
        run(self.client("psql", database).args(["-XAtq", "-v", "ON_ERROR_STOP=1", "-c", sql])).trim().into()
    }

    /// All that the database holds, with bytes in hexadecimal.
    pub fn dump(&self, database: &str) -> String {
        run(&mut self.client("pg_dump", database))
    }

    /// Writes a file for the servers alone. Those under `data/` are PostgreSQL's.
    pub fn write(&self, name: &str, content: &str) {
        let path = self.folder.join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        if self.is_root {
            chown(&path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }

    fn client(&self, name: &str, database: &str) -> Command {
        let (mut client, database) = (self.command(name), database.rsplit('/').next().unwrap());
        client.arg("-h").arg(&self.folder).args(["-p", &self.port.to_string(), "-U", "postgres", "-d", database]);
        client
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(program(name));
        command.env_clear().current_dir(&self.folder).stdin(Stdio::null());
        if self.is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes its input.
        drop(self.janitor.wait());
        drop(self.bouncer.take().and_then(|(_, bouncer)| bouncer.into_inner().ok()).map(|mut it| it.wait()));
    }
}

/// Debian keeps PostgreSQL's programs, and PgBouncer, off an ordinary user's path.
fn program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let debians = versions.map(|version| version.path().join("bin")).filter(|it| it.join("initdb").exists()).max();
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = debians.into_iter().chain(env::split_paths(&path)).chain([Path::new("/usr/sbin").into()]);
    folders.map(|folder| folder.join(name)).find(|program| program.exists()).unwrap_or_else(|| {
        panic!("{name} is missing; install postgresql and pgbouncer, or leave these tests out with `--skip postgres`")
    })
}

/// Below the ports that the system hands out, so that no connection takes it while the server is stopped.
fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(20_000..32_000));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}
