//! The daemon's options. A flag wins over its environment variable, and that over the TOML file.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    num::NonZeroUsize,
    path::PathBuf,
};

use anyhow::{Context, bail};
use clap::{Args, ValueEnum};
use serde::Deserialize;

/// Where the daemon listens, and its clients look, unless told otherwise.
pub(crate) const DEFAULT_ADDRESS: &str = "127.0.0.1:7707";
pub(crate) const DEFAULT_CACHE_MIB: usize = 512;

#[derive(Debug, Clone, Copy, ValueEnum, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Precision {
    Int8,
    F32,
}

#[derive(Debug, Clone, Copy, ValueEnum, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
}

/// Which models to run, and how.
#[derive(Debug, Clone, Default, Args)]
pub(crate) struct ModelFlags {
    /// The embedding model: a Hugging Face name or a folder [default: ibm-granite/granite-embedding-107m-multilingual]
    #[arg(long, env = "RECALLD_MODEL")]
    model: Option<String>,
    /// The cross-encoder for recalls that ask for one [default: cross-encoder/mmarco-mMiniLMv2-L12-H384-v1]
    #[arg(long, env = "RECALLD_RERANK_MODEL")]
    rerank_model: Option<String>,
    /// The encoder's arithmetic [default: int8]
    #[arg(long, env = "RECALLD_PRECISION")]
    precision: Option<Precision>,
    /// The most threads that run the models at once [default: one a core]
    #[arg(long, env = "RECALLD_THREADS")]
    threads: Option<NonZeroUsize>,
}

impl ModelFlags {
    pub fn options(&self) -> recalld_infer::Options {
        let defaults = recalld_infer::Options::default();
        recalld_infer::Options {
            embedder: self.model.clone().unwrap_or(defaults.embedder),
            reranker: self.rerank_model.clone().unwrap_or(defaults.reranker),
            precision: match self.precision {
                Some(Precision::F32) => recalld_infer::Precision::F32,
                Some(Precision::Int8) | None => recalld_infer::Precision::Int8,
            },
            threads: self.threads,
        }
    }
}

/// The flags of `recalld serve`.
#[derive(Debug, Clone, Args)]
pub(crate) struct ServeFlags {
    /// A TOML file of these options, such as `data_dir = "/var/lib/recalld"`
    #[arg(long, env = "RECALLD_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the memories are kept [default: recalld in the user's local data folder]
    #[arg(long, env = "RECALLD_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The loopback address to serve gRPC and JSON on [default: 127.0.0.1:7707]
    #[arg(long, env = "RECALLD_LISTEN", value_name = "HOST:PORT")]
    listen: Option<String>,
    /// The memory for users' indexes, past which the longest idle are unloaded [default: 512]
    #[arg(long, env = "RECALLD_CACHE_MIB", value_name = "MIB")]
    cache_mib: Option<usize>,
    /// The hours between runs of upkeep over all users; 0 turns them off [default: 24]
    #[arg(long, env = "RECALLD_UPKEEP_HOURS", value_name = "HOURS")]
    upkeep_hours: Option<u32>,
    /// How much to log. No level logs users' text [default: info]
    #[arg(long, env = "RECALLD_LOG_LEVEL")]
    log_level: Option<LogLevel>,
    #[command(flatten)]
    models: ModelFlags,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(alias = "data-dir")]
    data_dir: Option<PathBuf>,
    listen: Option<String>,
    #[serde(alias = "cache-mib")]
    cache_mib: Option<usize>,
    #[serde(alias = "upkeep-hours")]
    upkeep_hours: Option<u32>,
    #[serde(alias = "log-level")]
    log_level: Option<LogLevel>,
    model: Option<String>,
    #[serde(alias = "rerank-model")]
    rerank_model: Option<String>,
    precision: Option<Precision>,
    threads: Option<NonZeroUsize>,
}

pub(super) struct Config {
    pub data_dir: PathBuf,
    pub listen: SocketAddr,
    pub cache_bytes: usize,
    pub upkeep_hours: u32,
    pub log_level: LogLevel,
    pub models: recalld_infer::Options,
}

impl ServeFlags {
    pub(super) fn resolve(self) -> anyhow::Result<Config> {
        let read = |path: &PathBuf| -> anyhow::Result<File> {
            let mut file: File = toml::from_str(&std::fs::read_to_string(path)?)?;
            // Relative to the file, so that the daemon finds the same memories from any working directory.
            file.data_dir = file.data_dir.map(|dir| path.with_file_name("").join(dir));
            Ok(file)
        };
        let file =
            self.config.as_ref().map(|path| read(path).with_context(|| format!("cannot read {}", path.display())));
        let file = file.transpose()?.unwrap_or_default();
        let models = ModelFlags {
            model: self.models.model.or(file.model),
            rerank_model: self.models.rerank_model.or(file.rerank_model),
            precision: self.models.precision.or(file.precision),
            threads: self.models.threads.or(file.threads),
        };
        let data_dir = self.data_dir.or(file.data_dir).or_else(|| Some(dirs::data_local_dir()?.join("recalld")));
        Ok(Config {
            data_dir: data_dir.context("this user has no home folder; give --data-dir")?,
            listen: loopback(self.listen.or(file.listen).as_deref().unwrap_or(DEFAULT_ADDRESS))?,
            cache_bytes: self.cache_mib.or(file.cache_mib).unwrap_or(DEFAULT_CACHE_MIB).saturating_mul(1 << 20),
            upkeep_hours: self.upkeep_hours.or(file.upkeep_hours).unwrap_or(24),
            log_level: self.log_level.or(file.log_level).unwrap_or(LogLevel::Info),
            models: models.options(),
        })
    }
}

fn loopback(address: &str) -> anyhow::Result<SocketAddr> {
    let found = address
        .to_socket_addrs()
        .with_context(|| format!("--listen {address} is no HOST:PORT, such as {DEFAULT_ADDRESS}"))?;
    match found.min_by_key(SocketAddr::is_ipv6) {
        Some(found) if found.ip().is_loopback() => Ok(found),
        _ => bail!(
            "--listen {address} is not a loopback address, and recalld has no API keys to guard another; use {DEFAULT_ADDRESS}"
        ),
    }
}
