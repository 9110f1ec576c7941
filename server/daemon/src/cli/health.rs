//! `recalld health`: the probe for a container that has no other program in it.

use std::{io::Write, time::Duration};

use anyhow::{Context, anyhow, ensure};
use clap::Args;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use crate::remote::Remote;

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Args)]
pub(super) struct Health {
    /// Succeed as well while the daemon is starting or stopping
    #[arg(long)]
    live: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Health {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        let server = &self.remote.server;
        let check = async {
            let reply = HealthClient::new(self.remote.channel().await?).check(HealthCheckRequest::default()).await;
            Ok::<_, anyhow::Error>(reply.map_err(|status| anyhow!("{server}: {}", status.message()))?.into_inner())
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let reply = runtime.block_on(async { tokio::time::timeout(PATIENCE, check).await });
        let ready = reply.with_context(|| format!("{server} does not answer"))??.status() == ServingStatus::Serving;
        ensure!(ready || self.live, "{server} is not ready: it is starting or stopping");
        Ok(writeln!(out, "{}", if ready { "ready" } else { "alive" })?)
    }
}
