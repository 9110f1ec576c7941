//! The two calls around a model's reply, for a door that sees whole prompts: what to add, and what to keep.

use std::{sync::Arc, time::Instant};

use recalld_core::{
    id::{ItemId, Owner, UserId},
    message::Role,
    scope::{Place, Scope},
};
use recalld_engine::{BriefingRequest, Ingest, NewMessage, Recall, Transcript};
use tonic::Status;

use super::{Service, ingest};
use crate::access::Right;

/// This many turns before a follow-up can fill it out.
const TURNS_BEFORE: usize = 6;

/// A prompt, and whose it is. With no session, it is that of the stored turns that the prompt goes on from.
pub(crate) struct Conversation {
    pub user: UserId,
    pub place: Place,
    pub transcript: Transcript,
}

/// A context block, and the items that it quotes.
#[derive(Default)]
pub(crate) struct Context {
    pub text: String,
    items: Vec<ItemId>,
}

impl Service {
    /// The context for the user's last turn. That is `earlier`, unless something in it has been erased since.
    pub async fn context_for(
        &self,
        conversation: Arc<Conversation>,
        token_budget: usize,
        earlier: Option<Arc<Context>>,
    ) -> Result<Arc<Context>, Status> {
        self.run("gateway_context", Right::Read, move |service| {
            let (engine, scope, transcript) =
                (&service.engine, service.scope_of(&conversation), &conversation.transcript);
            if let Some(earlier) = earlier
                && engine.still_holds(&scope, &earlier.items)?
            {
                return Ok(earlier);
            }
            let turns = &transcript.turns;
            let asked = turns.iter().rposition(|(role, _)| *role == Role::User);
            let recall = Recall {
                turns: asked.map(|at| turns[at.saturating_sub(TURNS_BEFORE)..at].to_vec()).unwrap_or_default(),
                token_budget,
                ..Recall::new(engine.with_session(scope, transcript)?, asked.map_or("", |at| &turns[at].1))
            };
            // Only an app that names its session and sends no history needs the last turns.
            let recent_turns = conversation.place.session.is_some() && asked == Some(0);
            let (owner, started) = (recall.scope.owner.clone(), Instant::now());
            let brief = engine.briefing_beside(BriefingRequest { recall, recent_turns }, transcript)?;
            service.count_recall(&owner, started, brief.hits.len());
            let hits = [brief.recent_turns, brief.board, brief.instructions, brief.profile, brief.traits, brief.hits]
                .into_iter();
            let items = hits.flatten().flat_map(|hit| {
                [hit.item.id()].into_iter().chain(hit.memory_ids).chain(hit.replacement.map(|(id, _)| id))
            });
            Ok(Arc::new(Context { text: brief.context, items: items.collect() }))
        })
        .await
    }

    /// Stores the turns that end the conversation, once however often they are sent.
    pub async fn keep(
        &self,
        conversation: Arc<Conversation>,
        mut messages: Vec<NewMessage>,
        after: usize,
    ) -> Result<(), Status> {
        self.run("gateway_ingest", Right::Write, move |service| {
            let (engine, transcript) = (&service.engine, &conversation.transcript);
            let scope = engine.with_session(service.scope_of(&conversation), transcript)?;
            engine.name_turns(&scope, transcript, after, &mut messages)?;
            let request = Ingest { scope, messages, memories: Vec::new(), zone: None, dry_run: false };
            ingest::store(service, engine.prepare(request)?).map(drop)
        })
        .await
    }

    fn scope_of(&self, Conversation { user, place, .. }: &Conversation) -> Scope {
        Scope { owner: Owner { tenant: self.caller.tenant.clone(), user: user.clone() }, place: place.clone() }
    }
}
