//! The command line.

use std::process::ExitCode;

use clap::Parser;

use crate::serve::{config::ServeFlags, serve};

/// Memory for LLM agents across conversations
#[derive(Parser)]
#[command(name = "recalld", version)]
enum Command {
    /// Run the daemon
    Serve(ServeFlags),
}

/// Runs the command that the process was started with.
#[expect(clippy::print_stderr, reason = "this is where a command's error is shown")]
pub fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Serve(flags) => serve(flags),
    };
    outcome.inspect_err(|error| eprintln!("recalld: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
