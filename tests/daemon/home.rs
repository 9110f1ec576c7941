//! A scratch home folder, for the commands that an editor runs. Dropping it ends any daemon that they started.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::harness::{files, recalld, wait_for};

pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, inside: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(inside)
    }

    /// Has `command` take this for the home folder. Only the model's cache is still the real one.
    pub fn host(&self, mut command: Command) -> Command {
        let cache = env::var_os("XDG_CACHE_HOME").map_or_else(|| dirs::home_dir().unwrap().join(".cache"), Into::into);
        command.env("HF_HOME", env::var_os("HF_HOME").map_or(cache.join("huggingface"), Into::into));
        for name in ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR"] {
            command.env_remove(name);
        }
        command.env("HOME", self.0.path()).current_dir(self.0.path());
        command
    }

    pub fn recalld(&self, arguments: &[&str]) -> Command {
        let mut command = self.host(recalld());
        command.args(arguments);
        command
    }

    /// An address that nothing answers at, and that no other test can take.
    pub fn socket(&self) -> String {
        format!("unix:{}", self.path("socket").display())
    }

    /// The text of the one file of this name, wherever the system puts it.
    pub fn read(&self, name: &str) -> Option<String> {
        let (_, bytes) = files(self.0.path()).into_iter().find(|(path, _)| path.ends_with(name))?;
        String::from_utf8(bytes).ok()
    }

    pub fn write(&self, inside: &str, text: &str) -> PathBuf {
        let path = self.path(inside);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text)).unwrap();
        path
    }

    /// The process id of the daemon that was last started on demand, while it runs.
    pub fn daemon(&self) -> Option<String> {
        let id = self.read("daemon.pid")?.trim().to_owned();
        process(&id, "stat").filter(|state| !state.starts_with('Z')).map(|_| id)
    }

    pub fn kill_daemon(&self) {
        if let Some(id) = self.daemon() {
            Command::new("sh").args(["-c", "kill -9 $0", &id]).stderr(Stdio::null()).status().unwrap();
            wait_for("the daemon to die", || self.daemon().is_none().then_some(()));
        }
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.kill_daemon();
    }
}

/// One of `ps`'s fields for a process, if there is such a process.
pub fn process(id: &str, field: &str) -> Option<String> {
    let output = Command::new("ps").args(["-o", &format!("{field}="), "-p", id]).output().unwrap();
    Some(String::from_utf8(output.stdout).unwrap().trim().to_owned()).filter(|value| !value.is_empty())
}
