//! `recalld mcp`: the tools on stdin and stdout, as a client of the daemon.

use std::path::Path;

use anyhow::bail;
use clap::Args;
use rmcp::{ServiceExt, service::ServerInitializeError};

use super::{link::Link, tools::Tools};
use crate::{cli::terminal, on_demand::OnDemand, repository};

#[derive(Args)]
pub(crate) struct Mcp {
    /// Without --project, take the project from the working directory's repository, as `hook` does
    #[arg(long)]
    repository: bool,
    #[command(flatten)]
    daemon: OnDemand,
}

impl Mcp {
    pub fn run(self) -> anyhow::Result<()> {
        let Self { repository, daemon } = self;
        let scope = daemon.scope(|| repository.then(|| repository::of_session(Path::new("."))).flatten())?;
        let tools = Tools(Link::client(daemon.clone(), scope));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        // The model loads while the client shakes hands, which needs no daemon.
        runtime.spawn(async move { daemon.connect().await.map_err(|error| terminal::note(format_args!("{error:#}"))) });
        let served = runtime.block_on(async {
            match tools.serve(rmcp::transport::stdio()).await {
                Ok(running) => Ok(running.waiting().await.map(drop)?),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                // The error's own text would quote the request.
                Err(ServerInitializeError::ExpectedInitializeRequest(_)) => bail!("the client sent no `initialize`"),
                Err(error) => Err(error.into()),
            }
        });
        // A read of stdin cannot be cancelled.
        runtime.shutdown_background();
        served
    }
}
