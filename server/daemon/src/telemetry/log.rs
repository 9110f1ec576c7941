//! The log, on stderr.

use std::io::{self, IsTerminal};

use clap::{Args, ValueEnum};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Detail {
    Error,
    Warn,
    Info,
    Debug,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Log")]
pub(crate) struct LogFlags {
    /// How much to log. No level logs users' text
    #[arg(long, env = "RECALLD_LOG_LEVEL", default_value = "info")]
    log_level: Detail,
    /// Lines of text, or a JSON object on each line
    #[arg(long, env = "RECALLD_LOG_FORMAT", default_value = "text")]
    log_format: Format,
}

impl LogFlags {
    /// Other crates are heard only from warnings up: the tokenizer, for one, traces the text that it reads.
    pub fn start(&self) {
        let level = match self.log_level {
            Detail::Error => Level::ERROR,
            Detail::Warn => Level::WARN,
            Detail::Info => Level::INFO,
            Detail::Debug => Level::DEBUG,
        };
        let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr);
        let lines = match self.log_format {
            Format::Text => lines.with_ansi(io::stderr().is_terminal()).boxed(),
            Format::Json => lines.json().flatten_event(true).with_current_span(false).boxed(),
        };
        let targets = Targets::new().with_default(level.min(Level::WARN)).with_target("recalld", level);
        // Its warnings quote the requests that it refuses.
        let targets = targets.with_target("rmcp", Level::ERROR);
        tracing_subscriber::registry().with(lines).with(targets).init();
        // A panic's message may quote the text that it was slicing.
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(at = panic.location().map(ToString::to_string), "a bug caused a panic")
        }));
    }
}
