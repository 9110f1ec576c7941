//! Several daemons on one PostgreSQL.

mod in_step;
mod outages;
mod turmoil;
mod work;

use crate::harness::{Daemon, serve};

/// Daemons that start together on the database at `url`.
fn fleet<const N: usize>(url: &str, flags: &[&str]) -> [Daemon; N] {
    let spawn = |()| {
        Daemon::spawn(|data_dir| {
            let mut command = serve(data_dir);
            command.args(["--store", url]).args(flags);
            command
        })
    };
    [(); N].map(spawn).map(Daemon::ready)
}

/// Makes a key in the database, and gives it.
fn new_key(daemon: &Daemon, url: &str) -> String {
    daemon.key_command(&["create", "--right", "admin", "--store", url]).out().trim().to_owned()
}

/// The HTTP status of a call with a key. An empty one is none.
fn status(daemon: &Daemon, key: &str) -> u16 {
    let headers = [("x-recalld-key", key)];
    let body = br#"{"scope": {"user_id": "ana"}}"#;
    daemon.http("POST", "/v1/list", &headers[..usize::from(!key.is_empty())], body).unwrap().0
}
