//! The flags that every client command shares, and the connection that they describe.

use std::{pin::pin, time::Duration};

use anyhow::anyhow;
use clap::Args;
use tokio::runtime::Runtime;
use tonic::{Response, Status};
use tonic_types::StatusExt;

use super::terminal;
use crate::{
    proto::Scope,
    remote::{self, Remote, Stub},
};

/// A call that takes longer is remarked on. It is not given up, as the daemon may be downloading a model.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Args)]
#[command(next_help_heading = "Daemon and scope")]
pub(super) struct ClientFlags {
    #[command(flatten)]
    remote: Remote,
    /// Whose memory [default: your login name]
    #[arg(long, env = "RECALLD_USER")]
    user: Option<String>,
    /// The project. It sees its own items and those with no project
    #[arg(long)]
    project: Option<String>,
    /// The conversation within the project
    #[arg(long)]
    session: Option<String>,
    /// Print the daemon's response as proto3 JSON
    #[arg(long)]
    pub json: bool,
}

/// A connection to the daemon, on behalf of one scope.
pub(super) struct Client {
    pub scope: Scope,
    server: String,
    stub: Stub,
    runtime: Runtime,
}

impl ClientFlags {
    pub fn scope(&self) -> anyhow::Result<Scope> {
        Ok(Scope {
            user_id: remote::user(self.user.clone())?,
            project: self.project.clone().unwrap_or_default(),
            session_id: self.session.clone().unwrap_or_default(),
        })
    }

    pub fn connect(&self) -> anyhow::Result<Client> {
        let (server, scope) = (self.remote.server.clone(), self.scope()?);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let stub = runtime.block_on(self.remote.connect())?;
        Ok(Client { scope, server, stub, runtime })
    }
}

impl Client {
    /// Makes one call, which is given the stub and the request's `scope` field.
    pub fn call<T>(
        &self,
        call: impl AsyncFnOnce(&mut Stub, Option<Scope>) -> Result<Response<T>, Status>,
    ) -> anyhow::Result<T> {
        let answer = self.wait(async |stub| {
            let mut answer = pin!(call(stub, Some(self.scope.clone())));
            if let Ok(answer) = tokio::time::timeout(PATIENCE, &mut answer).await {
                return answer;
            }
            terminal::note(format_args!("still waiting for {}, which may be loading a model", self.server));
            answer.await
        });
        answer.map(Response::into_inner).map_err(|status| self.failure(&status))
    }

    /// Waits without a remark, for work that is expected to take long.
    pub fn wait<T>(&self, work: impl AsyncFnOnce(&mut Stub) -> T) -> T {
        self.runtime.block_on(work(&mut self.stub.clone()))
    }

    pub fn failure(&self, status: &Status) -> anyhow::Error {
        match status.get_details_error_info() {
            Some(_) => anyhow!("{}", status.message()),
            None => anyhow!("the call to {} failed: {}", self.server, status.message()),
        }
    }
}
