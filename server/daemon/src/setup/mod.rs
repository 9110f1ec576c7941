//! `recalld setup`: the configuration that gives Claude Desktop or Claude Code memory.

mod document;

use std::{env, io::Write, path::PathBuf};

use anyhow::{Context, ensure};
use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use crate::{cli::terminal, hook::EVENTS, on_demand::OnDemand};
use document::Document;

/// The hook keeps a shorter deadline of its own.
const HOOK_TIMEOUT_SECONDS: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum App {
    ClaudeDesktop,
    ClaudeCode,
}

#[derive(Args)]
pub(crate) struct Setup {
    app: App,
    /// Merge the configuration into the app's own files, instead of printing it
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    daemon: OnDemand,
}

/// What goes in one file.
enum Part {
    /// The MCP server's entry.
    Server(Value),
    /// The hooks' shell command.
    Hooks(String),
}

impl Setup {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        self.daemon.scope(|| None)?;
        let parts = self.parts()?;
        if !self.write {
            writeln!(out, "{:#}", Value::from_iter(parts.iter().map(|(_, part)| (part.key(), part.alone()))))?;
            out.flush()?;
            for (path, part) in &parts {
                terminal::note(format_args!("`{}` belongs in {}; --write merges it in", part.key(), path.display()));
            }
            return Ok(());
        }
        // Every file is checked before any is written.
        let merged = parts.iter().map(|(path, part)| {
            let merged = Document::open(path).and_then(|mut document| part.merge(&mut document).map(|()| document));
            merged.with_context(|| format!("nothing was written, because of {}", path.display()))
        });
        for (document, (path, _)) in merged.collect::<Result<Vec<_>, _>>()?.iter().zip(&parts) {
            let changed = document.save().with_context(|| format!("cannot write {}", path.display()))?;
            writeln!(out, "{} {}", if changed { "updated" } else { "already set up:" }, path.display())?;
        }
        Ok(writeln!(out, "It takes effect when the app is next started.")?)
    }

    fn parts(&self) -> anyhow::Result<Vec<(PathBuf, Part)>> {
        // An app that is started from the desktop does not have the shell's PATH.
        let program = env::current_exe()?.to_str().context("this program's path is not UTF-8")?.to_owned();
        let flags = self.daemon.arguments()?;
        let with_flags = |words: &[&str]| words.iter().map(|&word| word.to_owned()).chain(flags.clone()).collect();
        let no_home = "this user has no home folder";
        if self.app == App::ClaudeDesktop {
            let path = dirs::config_dir().context(no_home)?.join("Claude").join("claude_desktop_config.json");
            let arguments: Vec<_> = with_flags(&["mcp"]);
            return Ok(vec![(path, Part::Server(json!({"command": program, "args": arguments})))]);
        }
        let (servers, settings) = match env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty()) {
            Some(folder) => (PathBuf::from(&folder), PathBuf::from(folder)),
            None => dirs::home_dir().map(|home| (home.clone(), home.join(".claude"))).context(no_home)?,
        };
        let server = json!({"type": "stdio", "command": program, "args": with_flags(&["mcp", "--repository"])});
        let hook: Vec<_> = with_flags(&[&program, "hook"]).iter().map(|word| quoted(word)).collect();
        Ok(vec![
            (settings.join("settings.json"), Part::Hooks(hook.join(" "))),
            (servers.join(".claude.json"), Part::Server(server)),
        ])
    }
}

impl Part {
    fn key(&self) -> &'static str {
        match self {
            Self::Server(_) => "mcpServers",
            Self::Hooks(_) => "hooks",
        }
    }

    /// What is under its key in a file that has nothing else.
    fn alone(&self) -> Value {
        match self {
            Self::Server(server) => json!({"recalld": server}),
            Self::Hooks(command) => Value::from_iter(EVENTS.map(|event| (event, json!([group(command)])))),
        }
    }

    fn merge(&self, document: &mut Document) -> anyhow::Result<()> {
        match self {
            // Field by field, so that an `env` with the API key stays.
            Self::Server(server) => {
                let is_remote = !document.get(&[self.key(), "recalld", "url"]).is_null();
                ensure!(!is_remote, "it has a server `recalld` that is reached by URL; remove or rename that first");
                let mut fields = server.as_object().into_iter().flatten();
                fields.try_for_each(|(field, value)| document.set(&[self.key(), "recalld", field], value))
            }
            Self::Hooks(command) => EVENTS.iter().try_for_each(|event| merge_hook(document, event, command)),
        }
    }
}

fn group(command: &str) -> Value {
    json!({"hooks": [{"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}]})
}

/// Renews the hook that an earlier setup wrote, leaves one that the user built around it, and otherwise adds one.
fn merge_hook(document: &mut Document, event: &str, command: &str) -> anyhow::Result<()> {
    let groups = document.get(&["hooks", event]);
    let groups = groups.as_array().map(Vec::as_slice).unwrap_or_default();
    for (g, group) in groups.iter().enumerate() {
        for (h, hook) in group["hooks"].as_array().into_iter().flatten().enumerate() {
            let known = hook["command"].as_str().unwrap_or_default();
            let Some((program, flags)) = call_of_hook(known) else { continue };
            let is_one_word = !program.contains(' ') || program.starts_with(['\'', '"']);
            if is_one_word && !flags.contains(['|', '&', ';', '>']) {
                let (g, h) = (g.to_string(), h.to_string());
                document.set(&["hooks", event, &g, "hooks", &h, "command"], &command.into())?;
            }
            return Ok(());
        }
        if *group == self::group(command) {
            return Ok(());
        }
    }
    document.set(&["hooks", event, &groups.len().to_string()], &group(command))
}

/// What comes before and after `hook`, in a command that runs `recalld hook`.
fn call_of_hook(command: &str) -> Option<(&str, &str)> {
    command.match_indices(" hook").find_map(|(at, word)| {
        let (program, flags) = (&command[..at], &command[at + word.len()..]);
        let name = program.trim_end_matches(['\'', '"']).rsplit(['/', '\\', ' ', '\'', '"']).next()?;
        let is_ours = name.trim_end_matches(".exe") == "recalld" && (flags.is_empty() || flags.starts_with(' '));
        is_ours.then_some((program, flags))
    })
}

/// One word for a POSIX shell, which runs hooks on Windows too.
fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-=:@".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
