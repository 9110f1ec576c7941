//! `recalld reembed`. A lone daemon does the same when it starts, but none of several may decide it for the others.

use std::{io::Write, sync::Arc};

use anyhow::Context;
use clap::Args;

use super::terminal::line;
use crate::{
    serve::options::{FileFlags, ModelFlags},
    startup,
    storage::Storage,
    telemetry::log::LogFlags,
};

#[derive(Args)]
#[command(mut_arg("model", |model| model.help("The new embedding model: a Hugging Face name or a folder")))]
pub(super) struct Reembed {
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    models: ModelFlags,
    #[command(flatten)]
    log: LogFlags,
}

impl Reembed {
    pub fn run(mut self, out: &mut impl Write) -> anyhow::Result<()> {
        // With none, it would call off a run that is under way.
        anyhow::ensure!(self.models.is_named(), "name the model as --model");
        self.log.start();
        self.files.store.allow_for_a_long_job();
        let storage = Storage::claim(&self.files, self.files.store.database()?)?;
        let stored = storage.model()?.with_context(|| format!("there is no store in {storage}"))?;
        let models = self.models.load(None)?;
        let model = models.embedder.identity();
        match storage {
            Storage::Folder(dir) => drop(startup::under_model(dir, &models)?),
            Storage::Database(database) => {
                if let Some([old, new]) = database.begin_reembedding(model)? {
                    startup::reembed(&old, &stored, Arc::new(new.clone()), &models)
                        .and_then(|()| Ok(database.finish_reembedding(&new)?))
                        .with_context(|| startup::stopped_reembedding(&stored))?;
                }
            }
        }
        Ok(writeln!(out, "The store has the vectors of {}. Start its daemons again.", line(&model.name))?)
    }
}
