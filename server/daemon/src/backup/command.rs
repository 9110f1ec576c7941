//! `recalld backup`.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use recalld_store::{
    DataDir, OpenError, SledStore, Store,
    backup::{Backup, ForgetLog},
};
use tonic::Status;

use crate::{proto::BackupRequest, remote::Remote, storage::StoreUrl};

#[derive(Args)]
pub(crate) struct BackUp {
    /// Where to write it. An earlier backup there is replaced once the new one is whole
    file: PathBuf,
    /// Read the data directory of a daemon that is stopped, and call none
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Read this PostgreSQL database, whose daemons may go on, and call none
    #[arg(long, value_name = "postgres://…", conflicts_with = "data_dir")]
    store: Option<StoreUrl>,
    #[command(flatten)]
    remote: Remote,
}

impl BackUp {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        let path = &self.file;
        let is_free = |found: std::fs::Metadata| found.is_file() && (found.len() == 0 || Backup::is_one(path));
        ensure!(
            path.metadata().map_or(true, is_free),
            "{} exists, and is no backup; give a new file's name",
            path.display()
        );
        let (backup, path) = super::save(path, |file| {
            match (&self.data_dir, &self.store) {
                (Some(data_dir), _) => read(data_dir, file)?,
                (_, Some(url)) => read_database(url, file)?,
                _ => fetch(&self.remote, file)?,
            }
            Ok(false)
        })?;
        writeln!(out, "Backed up {}, to {}", super::described(&backup), path.display())?;
        out.flush()?;
        super::shortfall(&backup).map_or(Ok(()), |shortfall| Err(anyhow!(shortfall)))
    }
}

fn fetch(remote: &Remote, file: &mut File) -> anyhow::Result<()> {
    let failed = |status: Status| anyhow!("the call to {} failed: {}", remote.server, status.message());
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut parts = remote.connect().await?.backup(BackupRequest {}).await.map_err(failed)?.into_inner();
        while let Some(part) = parts.message().await.map_err(failed)? {
            file.write_all(&part.data)?;
        }
        Ok(())
    })
}

fn read(path: &Path, file: &mut File) -> anyhow::Result<()> {
    let no_store = || format!("{} holds no store", path.display());
    ensure!(path.is_dir(), no_store());
    let dir = match DataDir::lock(path) {
        Err(OpenError::InUse { .. }) => bail!("a daemon is using {}; leave out --data-dir to ask it", path.display()),
        locked => locked?,
    };
    let model = dir.model().with_context(no_store)?.clone();
    let store = SledStore::open(dir, &model)?;
    let log = ForgetLog::open(path, store.secret(), None)?;
    Ok(recalld_engine::back_up(&store, &model, Some(&log), file).map(drop)?)
}

fn read_database(url: &StoreUrl, file: &mut File) -> anyhow::Result<()> {
    let (database, store) = url.existing_store()?;
    let log = ForgetLog::shared(database, store.secret(), None)?;
    Ok(recalld_engine::back_up(&store, store.model(), Some(&log), file).map(drop)?)
}
