//! Sends the daemon the turns that a transcript has gained, from a process that the editor need not wait for.

use std::{
    collections::HashSet,
    env,
    fs::File,
    io::{self, BufRead, BufReader, Seek, SeekFrom, Write},
    mem::take,
    process::Stdio,
    time::Duration,
};

use anyhow::Context;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tonic::{Code, Status};

use super::{
    Event, Moment,
    session::{self, IN_VIEW, Session, failure},
};
use crate::{
    cli::terminal,
    on_demand::{detached, locked},
    proto::{Action, EndSessionRequest, IngestRequest, NewMessage},
    transcript,
};

/// The cursor moves on after this many turns or bytes of them, so that a long backlog survives an interruption.
const BATCH_TURNS: usize = 200;
const BATCH_BYTES: usize = 1 << 20;
/// Claude Code may write the last reply only after the hook has run. A still later one waits for the next event.
const LOOKS_FOR_REPLY: u32 = 25;
const BETWEEN_LOOKS: Duration = Duration::from_millis(200);

/// Has another process [`run`] the event, and returns once that has sent what the transcript holds now.
pub(super) async fn hand_over(event: &Event) -> anyhow::Result<()> {
    let mut command = detached()?;
    command.args(env::args_os().skip(1)).arg("--background").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().context("cannot start the process that stores turns")?;
    let (mut input, mut output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
    input.write_all(&serde_json::to_vec(event)?).await?;
    drop(input);
    output.read_u8().await.context("the turns are not stored yet; daemon.log says why")?;
    Ok(())
}

pub(super) async fn run(session: &Session, event: &Event) -> anyhow::Result<()> {
    let mut last = catch_up(session, event).await?;
    if event.hook_event_name == Moment::SessionEnd {
        let ended = session.daemon.call(|mut stub| async move {
            stub.end_session(EndSessionRequest { scope: Some(session.scope.clone()) }).await
        });
        ended.await.map_err(failure)?;
        session::prune()?;
    }
    // The hook may have stopped waiting.
    let _ = writeln!(io::stdout());

    let Some(reply) = event.last_assistant_message.as_deref().map(str::trim).filter(|reply| !reply.is_empty()) else {
        return Ok(());
    };
    for _ in 0..LOOKS_FOR_REPLY {
        if last.as_ref().is_some_and(|last| last.role == "assistant" && reply.ends_with(&last.content)) {
            break;
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
        last = catch_up(session, event).await?;
    }
    Ok(())
}

/// Sends the turns past the cursor, and gives the last of them.
async fn catch_up(session: &Session, event: &Event) -> anyhow::Result<Option<NewMessage>> {
    // A session in which nothing was said has no file.
    let Some(path) = event.transcript_path.as_deref().filter(|path| path.is_file()) else { return Ok(None) };
    let _turn = locked(&session.file("lock")).await?;
    let mut file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut offset = session.offset(&mut file);
    file.seek(SeekFrom::Start(offset))?;
    // A forked session begins with a copy of another's turns. Stored again, they would undo a Forget.
    let known = if offset == 0 { session::known_turns()? } else { HashSet::new() };

    let (mut lines, mut line) = (BufReader::new(file), Vec::new());
    let (mut batch, mut marks, mut bytes, mut last) = (Vec::new(), Vec::new(), 0, None);
    while lines.read_until(b'\n', &mut line)? > 0 {
        let mut messages = match transcript::read(&line) {
            Ok(read) => read.messages,
            // It is still being written.
            Err(_) if !line.ends_with(b"\n") => break,
            Err(_) => Vec::new(),
        };
        offset += line.len() as u64;
        line.clear();
        marks.extend(messages.iter().filter(|turn| !turn.id.is_empty()).map(|turn| session.mark(&turn.id)));
        messages.retain(|turn| !known.contains(&session.mark(&turn.id)));
        bytes += messages.iter().map(|message| message.content.len()).sum::<usize>();
        batch.extend(messages);
        if batch.len() >= BATCH_TURNS || bytes >= BATCH_BYTES {
            store(session, &batch).await?;
            session.advance(path, offset, take(&mut marks))?;
            (last, bytes) = (batch.drain(..).next_back(), 0);
        }
    }
    store(session, &batch).await?;
    session.advance(path, offset, marks)?;
    Ok(batch.pop().or(last))
}

/// A turn that the daemon will never take is left out, or it would hold back all that follow it.
async fn store(session: &Session, turns: &[NewMessage]) -> anyhow::Result<()> {
    let is_for_good =
        |status: &Status| matches!(status.code(), Code::InvalidArgument | Code::AlreadyExists | Code::OutOfRange);
    match send(session, turns).await {
        Err(status) if is_for_good(&status) => {
            for turn in turns.chunks(1) {
                match send(session, turn).await {
                    Err(status) if is_for_good(&status) => {
                        terminal::note(format_args!("hook: a turn was left out: {}", status.message()));
                    }
                    sent => sent.map_err(failure)?,
                }
            }
        }
        sent => sent.map_err(failure)?,
    }
    Ok(())
}

async fn send(session: &Session, turns: &[NewMessage]) -> Result<(), Status> {
    if turns.is_empty() {
        return Ok(());
    }
    let request = || IngestRequest { scope: Some(session.scope.clone()), messages: turns.into(), ..Default::default() };
    let changes = session.daemon.call(|mut stub| async move { stub.ingest(request()).await }).await?.changes;
    let added = changes.into_iter().filter(|change| change.action() == Action::Added);
    Ok(session.note(IN_VIEW, added.map(|change| change.id))?)
}
