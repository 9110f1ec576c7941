//! Backup: the engine writes the file into the response, no faster than the client reads it.

use std::io::{self, Write};

use futures_util::{StreamExt, stream};
use recalld_store::backup::BackupError;
use tokio::{runtime::Handle, sync::mpsc};
use tonic::Status;

use super::{Responses, Service};
use crate::{
    access::Right,
    proto::{BackupRequest, BackupResponse},
};

/// The most bytes in one response, well within every client's default limit.
const PART: usize = 1 << 20;

type Response = Result<BackupResponse, Status>;

pub(super) fn backup(service: Service, _: BackupRequest) -> Responses<BackupResponse> {
    let ((responses, mut received), under_way) = (mpsc::channel(2), service.daemon.shutdown.hold());
    let parts = responses.clone();
    tokio::spawn(async move {
        let outcome = service.run("backup", Right::Operator, |service| {
            let mut parts = Parts { service, responses: parts };
            match service.engine.back_up(&mut parts) {
                Ok(0) => Ok(Ok(())),
                Ok(missing) => Ok(parts.send(BackupResponse {
                    data: Vec::new(),
                    missing_records: missing.try_into().unwrap_or(u32::MAX),
                })),
                Err(BackupError::Store(error)) => Err(error.into()),
                Err(BackupError::Io(error)) => {
                    Ok(Err(error.downcast::<Status>().unwrap_or_else(|error| Status::unavailable(error.to_string()))))
                }
                Err(other) => Ok(Err(Status::internal(other.to_string()))),
            }
        });
        let outcome = outcome.await.flatten();
        drop(under_way);
        if let Err(status) = outcome {
            drop(responses.send(Err(status)).await);
        }
    });
    stream::poll_fn(move |context| received.poll_recv(context)).boxed()
}

struct Parts<'a> {
    service: &'a Service,
    responses: mpsc::Sender<Response>,
}

impl Parts<'_> {
    fn send(&self, part: BackupResponse) -> Result<(), Status> {
        self.service.may_go_on(Right::Operator)?;
        let daemon = &self.service.daemon;
        let mut under_way = daemon.shutdown.hold();
        Handle::current().block_on(async {
            tokio::select! {
                biased;
                () = under_way.stopping() => Err(Status::unavailable("the daemon is stopping")),
                sent = self.responses.send_timeout(Ok(part), daemon.stream_idle) => {
                    sent.map_err(|_| Status::deadline_exceeded("the client has stopped reading"))
                }
            }
        })
    }
}

impl Write for Parts<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part = &bytes[..bytes.len().min(PART)];
        self.send(BackupResponse { data: part.to_vec(), missing_records: 0 }).map_err(io::Error::other)?;
        Ok(part.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
