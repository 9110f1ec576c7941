//! The gateway's use of memory: a context within a time limit, and storing in the background.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use prometheus::IntCounterVec;
use recalld_core::id::Owner;
use recalld_engine::NewMessage;
use tokio::time::timeout;
use tonic::{Code, Status};

use super::{
    body::Share,
    pending::Pending,
    reply::Reply,
    request::{self, Prompt},
    tool_loops::ToolLoops,
};
use crate::{
    access::Right,
    calls::{
        Admitted, Daemon,
        exchange::{Context, Conversation},
    },
    telemetry::metrics,
};

static INGESTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    metrics::counter(
        "recalld_gateway_ingests_total",
        "Exchanges that had a user, by whether they were stored.",
        &["outcome"],
    )
});

pub(super) struct Memory {
    daemon: Arc<Daemon>,
    patience: Duration,
    tokens: usize,
    pending: Arc<Pending>,
    tool_loops: ToolLoops,
}

/// The new turns of a request, which are stored if a reply comes. Its outcome is counted when it is dropped.
pub(super) struct Unstored {
    admitted: Admitted,
    conversation: Arc<Conversation>,
    new: Vec<NewMessage>,
    before: usize,
    pending: Arc<Pending>,
    daemon: Arc<Daemon>,
    share: Share,
    outcome: &'static str,
}

fn owner(admitted: &Admitted, conversation: &Conversation) -> Owner {
    Owner { tenant: admitted.caller.tenant.clone(), user: conversation.user.clone() }
}

fn failure(status: &Status) -> &'static str {
    if status.code() == Code::ResourceExhausted { "overloaded" } else { "failed" }
}

impl Memory {
    pub fn new(daemon: Arc<Daemon>, patience: Duration, tokens: usize) -> Self {
        Self { daemon, patience, tokens, pending: Arc::new(Pending::new()), tool_loops: ToolLoops::new() }
    }

    /// The context for `prompt`, or why there is none.
    pub async fn context(&self, admitted: &Admitted, prompt: &Prompt) -> Result<Arc<Context>, &'static str> {
        let owner = owner(admitted, &prompt.conversation);
        let turn =
            (prompt.has_tools || prompt.is_in_tool_loop).then(|| self.tool_loops.turn(&owner, &prompt.conversation));
        let earlier = turn.as_ref().filter(|_| prompt.is_in_tool_loop).and_then(|turn| self.tool_loops.get(turn));
        let find = async {
            if !self.daemon.engine.initialized() {
                return Err("starting");
            }
            if earlier.is_none() {
                // Context that lacks the very last exchange is better than none.
                drop(timeout(self.patience / 2, self.pending.settled(&owner)).await);
            }
            let service = admitted.clone().service().await;
            service
                .context_for(Arc::clone(&prompt.conversation), self.tokens, earlier.clone())
                .await
                .map_err(|status| failure(&status))
        };
        let found = timeout(self.patience, find).await.unwrap_or(Err("timed_out"));
        if let Some(turn) = turn {
            self.tool_loops.put(turn, found.clone().ok().or(earlier).unwrap_or_default());
        }
        found
    }

    /// `None` for a caller who may not write.
    pub fn unstored(&self, admitted: Admitted, prompt: Prompt, mut share: Share) -> Option<Unstored> {
        if admitted.caller.right < Right::Write {
            INGESTS.with_label_values(&["read_only"]).inc();
            return None;
        }
        let Prompt { conversation, new, before, .. } = prompt;
        let texts =
            conversation.transcript.turns.iter().map(|(_, text)| text).chain(new.iter().map(|turn| &turn.content));
        share.shrink_to(texts.map(String::len).sum());
        let (pending, daemon) = (Arc::clone(&self.pending), Arc::clone(&self.daemon));
        Some(Unstored { admitted, conversation, new, before, pending, daemon, share, outcome: "no_reply" })
    }
}

impl Unstored {
    /// Returns at once, and from then on the user's next request waits for it, and so does a shutdown.
    pub fn store(mut self, reply: Reply) {
        self.outcome = "overloaded";
        if !self.share.grow(reply.turns.iter().map(|(_, text)| text.len()).sum()) {
            return;
        }
        let Some(mut in_line) = self.pending.join(owner(&self.admitted, &self.conversation)) else { return };
        metrics::queued("gateway_ingests", self.pending.count());
        let mut turns = std::mem::take(&mut self.new);
        turns.extend(reply.turns.into_iter().map(|(role, text)| request::message(role, text, None)));
        if let Some((last, id)) = turns.last_mut().zip(reply.id) {
            last.metadata = request::response_label(&id);
        }
        let under_way = self.daemon.shutdown.hold();
        tokio::spawn(async move {
            in_line.turn().await;
            let service = self.admitted.clone().service().await;
            let kept = service.keep(Arc::clone(&self.conversation), turns, self.before).await;
            self.outcome = kept.map_or_else(|status| failure(&status), |()| "stored");
            let pending = Arc::clone(&self.pending);
            drop((self, in_line));
            metrics::queued("gateway_ingests", pending.count());
            drop(under_way);
        });
    }
}

impl Drop for Unstored {
    fn drop(&mut self) {
        INGESTS.with_label_values(&[self.outcome]).inc();
    }
}
