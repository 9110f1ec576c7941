//! The daemon's options. Each is declared once, as a flag; `config_file` makes it a key of the TOML file too.

use std::{
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
};

use anyhow::Context;
use clap::{Args, ValueEnum};
use recalld_core::model::{ModelIdentity, Models};

use super::listen::ListenFlags;
use crate::{
    access::key_file, backup::scheduled::BackupFlags, gateway::GatewayFlags, llm::LlmFlags, storage::StoreFlags,
    telemetry::log::LogFlags,
};

pub(crate) const DEFAULT_CACHE_MIB: usize = 512;

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Precision {
    Int8,
    F16,
    F32,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Device {
    Auto,
    Cpu,
    Cuda,
}

/// Which models to run, and how.
#[derive(Debug, Args)]
#[command(next_help_heading = "Models")]
pub(crate) struct ModelFlags {
    #[arg(long, env = "RECALLD_MODEL", help = format!(
        "The embedding model: a Hugging Face name or a folder [default: the one that the data has, or {}]",
        recalld_infer::DEFAULT_EMBEDDER,
    ))]
    model: Option<String>,
    /// The cross-encoder for recalls that ask for one
    #[arg(long, env = "RECALLD_RERANK_MODEL", default_value = recalld_infer::DEFAULT_RERANKER)]
    rerank_model: String,
    /// Where the models run. `auto` takes a GPU if this build has CUDA and one works
    #[arg(long, env = "RECALLD_DEVICE", default_value = "auto")]
    device: Device,
    /// The encoder's arithmetic [default: int8 on the CPU, f16 on a GPU]
    #[arg(long, env = "RECALLD_PRECISION")]
    precision: Option<Precision>,
    /// The most threads that run the models at once [default: one a core]
    #[arg(long, env = "RECALLD_THREADS")]
    threads: Option<NonZeroUsize>,
}

impl ModelFlags {
    /// Loads the models for data that has the vectors of `stored`. Only a flag changes that, so none can be forgotten.
    pub fn load(&self, stored: Option<&ModelIdentity>) -> anyhow::Result<Models> {
        self.options().check_device()?;
        let Some(ModelIdentity { name, .. }) = stored.filter(|_| self.model.is_none()) else {
            return Ok(recalld_infer::load(&self.options())?);
        };
        recalld_infer::load(&recalld_infer::Options { embedder: name.clone(), ..self.options() }).with_context(|| {
            format!(
                "the data has the vectors of {name}, which cannot be loaded; name its place, or another, as --model"
            )
        })
    }

    pub fn is_named(&self) -> bool {
        self.model.is_some()
    }

    pub fn options(&self) -> recalld_infer::Options {
        recalld_infer::Options {
            embedder: self.model.as_deref().unwrap_or(recalld_infer::DEFAULT_EMBEDDER).into(),
            reranker: self.rerank_model.clone(),
            device: match self.device {
                Device::Auto => recalld_infer::Device::Auto,
                Device::Cpu => recalld_infer::Device::Cpu,
                Device::Cuda => recalld_infer::Device::Cuda,
            },
            precision: self.precision.map(|precision| match precision {
                Precision::F16 => recalld_infer::Precision::F16,
                Precision::F32 => recalld_infer::Precision::F32,
                Precision::Int8 => recalld_infer::Precision::Int8,
            }),
            threads: self.threads,
        }
    }
}

/// Where a daemon's files are, for the daemon and for the commands that work on those files.
#[derive(Debug, Args)]
pub(crate) struct FileFlags {
    /// A TOML file of the daemon's options, such as `data_dir = "/var/lib/recalld"`
    #[arg(long, env = "RECALLD_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the memories are kept [default: recalld in the user's local data folder]
    #[arg(long, env = "RECALLD_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The API keys. Once this file exists, every caller needs one [default: api-keys.json in the data directory]
    #[arg(long, env = "RECALLD_KEYS", value_name = "FILE")]
    pub keys: Option<PathBuf>,
    #[command(flatten)]
    pub store: StoreFlags,
}

impl FileFlags {
    pub fn data_dir(&self) -> anyhow::Result<PathBuf> {
        let default = || Some(dirs::data_local_dir()?.join("recalld"));
        self.data_dir.clone().or_else(default).context("this user has no home folder; give --data-dir")
    }

    pub fn key_file(&self) -> anyhow::Result<PathBuf> {
        self.keys.clone().map_or_else(|| Ok(key_file::default_path(&self.data_dir()?)), Ok)
    }
}

/// The flags of `recalld serve`.
#[derive(Debug, Args)]
pub(crate) struct ServeFlags {
    #[command(flatten)]
    pub files: FileFlags,
    /// The memory for users' indexes, past which the longest idle are unloaded
    #[arg(long, env = "RECALLD_CACHE_MIB", value_name = "MIB", default_value_t = DEFAULT_CACHE_MIB)]
    pub cache_mib: usize,
    /// The hours between runs of upkeep over all users; 0 turns them off
    #[arg(long, env = "RECALLD_UPKEEP_HOURS", value_name = "HOURS", default_value_t = 24)]
    pub upkeep_hours: u32,
    /// With --store, the seconds for which a daemon that has died keeps its background work from the others
    #[arg(long, env = "RECALLD_LEASE_SECONDS", value_name = "SECONDS", default_value = "30")]
    pub lease_seconds: NonZeroU32,
    /// The most reads, and the most writes, that may be under way or waiting. More are refused
    #[arg(long, env = "RECALLD_MAX_CALLS", value_name = "N", default_value = "1024")]
    pub max_calls: NonZeroU32,
    /// The seconds after which a RecallStream is ended if its client sends nothing, or reads nothing
    #[arg(long, env = "RECALLD_STREAM_IDLE_SECONDS", value_name = "SECONDS", default_value = "300")]
    pub stream_idle_seconds: NonZeroU32,
    /// Stop after this many seconds with no request [default: never]
    #[arg(long, env = "RECALLD_IDLE_EXIT_SECONDS", value_name = "SECONDS")]
    pub idle_exit_seconds: Option<NonZeroU32>,
    #[command(flatten)]
    pub listen: ListenFlags,
    #[command(flatten)]
    pub backups: BackupFlags,
    #[command(flatten)]
    pub gateway: GatewayFlags,
    #[command(flatten)]
    pub llm: LlmFlags,
    #[command(flatten)]
    pub models: ModelFlags,
    #[command(flatten)]
    pub log: LogFlags,
}
