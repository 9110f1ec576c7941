//! The command line.
//!
//! `serve` runs the daemon, and `key`, `restore`, `reembed`, `download`, `eval` and `convert` need none. The rest are
//! gRPC clients: they reach it through `client`, and write what they are told through `lines` and `terminal`.

mod audit;
mod change;
mod client;
mod config_file;
mod download;
mod export;
mod forget;
mod health;
mod import;
mod keys;
pub(crate) mod lines;
mod list;
mod markdown;
mod recall;
mod reembed;
mod review;
pub(crate) mod terminal;

use std::{
    io::{self, BufWriter, Write},
    process::ExitCode,
};

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::{
    backup::{command::BackUp, restore::Restore},
    eval::{self, convert},
    hook::{self, Hook},
    mcp::stdio::Mcp,
    serve::{options::ServeFlags, serve},
    setup::Setup,
};

/// Memory for LLM agents across conversations
#[derive(Parser)]
#[command(name = "recalld", version)]
enum Command {
    /// Run the daemon
    Serve(Box<ServeFlags>),
    /// Make, list and revoke API keys
    #[command(subcommand)]
    Key(keys::Key),
    /// Fetch the models, so that the daemon starts with no network
    Download(download::Download),
    /// Succeed if a daemon is ready
    Health(health::Health),
    /// Store a memory, word for word
    Remember(change::Remember),
    /// Find what bears on a query
    Recall(recall::Recall),
    /// Show the stored memories or messages
    List(list::List),
    /// Reword, pin, archive or restore a memory
    Update(change::Update),
    /// Go through the memories that are pending, in doubt or long unconfirmed
    Review(review::Review),
    /// Erase memories, messages or a whole scope, for good
    Forget(forget::Forget),
    /// Bring in conversations and memories from files
    Import(import::Import),
    /// Write out all that is held on a user
    Export(export::Export),
    /// Say why a recall finds what it does, or check a stopped store
    Doctor(recall::Doctor),
    /// Serve memory tools to an MCP client, on stdin and stdout
    Mcp(Mcp),
    /// Give Claude Code memory, as its hook
    Hook(Hook),
    /// Configure Claude Desktop or Claude Code
    Setup(Setup),
    /// Write all that a daemon holds to one file, while it serves
    Backup(BackUp),
    /// Fill a store from a backup, less what has been forgotten since
    Restore(Restore),
    /// Give a store the vectors of another embedding model
    Reembed(reembed::Reembed),
    /// Score files of cases on a scratch store
    Eval(eval::Eval),
    /// Turn a public benchmark into cases for eval
    Convert(convert::Convert),
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|command| command == "hook") {
        hook::main();
        return ExitCode::SUCCESS;
    }
    let out = &mut BufWriter::new(anstream::stdout());
    match run(out).and_then(|()| Ok(out.flush()?)) {
        Err(error) if !reader_left(&error) => {
            terminal::note(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn run(out: &mut impl Write) -> anyhow::Result<()> {
    match Command::from_arg_matches(&config_file::matches(Command::command())?)? {
        Command::Serve(flags) => serve(*flags),
        Command::Key(command) => command.run(out),
        Command::Download(command) => command.run(),
        Command::Health(command) => command.run(out),
        Command::Remember(command) => command.run(out),
        Command::Recall(command) => command.run(out),
        Command::List(command) => command.run(out),
        Command::Update(command) => command.run(out),
        Command::Review(command) => command.run(out),
        Command::Forget(command) => command.run(out),
        Command::Import(command) => command.run(out),
        Command::Export(command) => command.run(out),
        Command::Doctor(command) => command.run(out),
        Command::Mcp(command) => command.run(),
        Command::Hook(_) => unreachable!("it parses its own flags"),
        Command::Setup(command) => command.run(out),
        Command::Backup(command) => command.run(out),
        Command::Restore(command) => command.run(out),
        Command::Reembed(command) => command.run(out),
        Command::Eval(command) => command.run(out),
        Command::Convert(command) => command.run(out),
    }
}

/// As in `recalld list | head`, which is no failure.
fn reader_left(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
