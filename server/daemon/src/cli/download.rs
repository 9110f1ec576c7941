//! `recalld download`: does now what a first start would, for an image or a machine that will have no network.

use clap::Args;

use crate::{serve::options::ModelFlags, startup};

#[derive(Args)]
pub(super) struct Download {
    /// Fetch the reranker too, which the daemon otherwise does when a recall first asks for it
    #[arg(long)]
    rerank: bool,
    #[command(flatten)]
    models: ModelFlags,
}

impl Download {
    pub fn run(self) -> anyhow::Result<()> {
        let models = recalld_infer::load(&self.models.options())?;
        startup::fitted(models.embedder.as_ref())?;
        if self.rerank {
            models.reranker.score("query", &["passage"])?;
        }
        Ok(())
    }
}
