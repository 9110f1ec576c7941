//! Ingest, in two stages.
//!
//! `prepare` checks, cleans and embeds, which is most of the work and holds no lock. `store` then takes the user's
//! turn to write: it files the messages, mines the user's own (`mine`), and settles each statement against what is
//! known (`settle`). A bulk import runs the first stage of one request during the second stage of the one before.

mod adopt;
mod attribute;
mod defer;
mod foresee;
mod mine;
mod prepare;
mod project;
mod retract;
mod settle;

use std::collections::HashMap;

use jiff::{Timestamp, tz::TimeZone};
use recalld_core::{
    id::{MessageId, ProjectId},
    invalid::Invalid,
    item::Kind,
    memory::{Category, Origin, Section, Slot, Tier},
    message::{Message, Metadata, Role},
    scope::{Place, Scope},
    settings::Strength,
};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

pub(crate) use adopt::is_vouched_for;
pub(crate) use defer::Deferred;
pub(crate) use mine::dated;
pub use prepare::Prepared;
use prepare::{Contents, Given, Turn};
use settle::Heard;

use crate::{
    Engine, agenda, board,
    cache::Mode,
    change::{Change, Question},
    clock::Moment,
    draft::Draft,
    echoes::link_outdated,
    error::{Error, Result},
    ledger::Ledger,
    replay,
};

/// A memory that is given under ever new ids stops growing at so many.
const MOST_GIVEN_AS: usize = 64;

/// A turn as a caller sends it, with its content blocks already flattened.
#[derive(Debug, Clone)]
pub struct NewMessage {
    /// The caller's id.
    pub id: Option<MessageId>,
    /// Who produced it.
    pub role: Role,
    /// The speaker's name.
    pub speaker: Option<String>,
    /// What they said.
    pub content: String,
    /// The tool results that the turn carried. They become a message of their own.
    pub tool_results: String,
    /// When. The default is now.
    pub time: Option<Moment>,
    /// The caller's labels.
    pub metadata: Metadata,
}

/// A memory that a caller states outright. What is left out is guessed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct NewMemory {
    /// The caller's id. The same words are taken only once under it.
    pub id: Option<MessageId>,
    /// The statement.
    pub content: String,
    /// Who said it.
    pub speaker: Option<String>,
    /// When. The default is now.
    pub time: Option<Moment>,
    /// What kind of thing it says.
    pub category: Option<Category>,
    /// From 1 to 5.
    pub importance: Option<u8>,
    /// What it is about.
    pub slot: Option<Slot>,
    /// The caller's labels.
    pub metadata: Metadata,
    /// Whether it is exempt from ageing.
    pub pinned: bool,
    /// When it is to be archived.
    pub expires_at: Option<Timestamp>,
    /// Its part of the session's board, which makes it a working memory.
    pub section: Option<Section>,
}

impl NewMemory {
    /// By which it is known when it is sent again, if it has an id.
    fn hash(&self, place: &Place) -> Option<blake3::Hash> {
        Some(replay::of_sent(place, self.id.as_ref()?, "memory", &self.content))
    }
}

/// Turns and memories to store, all or none.
#[derive(Debug, Clone)]
pub struct Ingest {
    /// Where they belong.
    pub scope: Scope,
    /// In the order they were said.
    pub messages: Vec<NewMessage>,
    /// Stored word for word.
    pub memories: Vec<NewMemory>,
    /// The zone of times that have no offset.
    pub zone: Option<TimeZone>,
    /// Report, and store nothing.
    pub dry_run: bool,
}

/// What an ingest did.
#[derive(Debug, Default)]
pub struct Ingested {
    /// In the order they were made.
    pub changes: Vec<Change>,
    /// For the agent to ask.
    pub questions: Vec<Question>,
    /// A known project that the turns seem to belong to.
    pub suggested_project: Option<ProjectId>,
    /// The number of the user's sentences that were not worth keeping. Only a dry run lists them.
    pub passed_over: usize,
    /// Whether it is only durable so far. The changes are then just what was skipped.
    pub deferred: bool,
}

impl Engine {
    /// Both stages at once.
    pub fn ingest(&self, request: Ingest) -> Result<Ingested> {
        self.store(self.prepare(request)?)
    }

    /// The second stage. On success the request is durable, and unless it is deferred, searchable.
    pub fn store(&self, mut prepared: Prepared) -> Result<Ingested> {
        if prepared.background {
            match self.defer(&mut prepared)? {
                Some(deferred) => return Ok(deferred),
                None => self.embed(&mut prepared.contents)?,
            }
        }
        let Prepared { scope, mut contents, .. } = prepared;
        self.write(&scope.owner, Mode::new(contents.dry_run), |draft| {
            self.file(draft, &scope.place, self.for_one_try(&mut contents), self.has_llm)
        })
    }

    fn file(&self, draft: &mut Draft, place: &Place, contents: Contents, for_llm: bool) -> Result<Ingested> {
        let Contents { turns, memories, skipped, zone, dry_run } = contents;
        let held = draft.held;
        draft.changes = skipped;
        if held.account.settings.strength == Strength::Off {
            draft.changes.extend(prepare::turned_away(turns, memories.len()));
            return Ok(Ingested { changes: draft.take_changes(), ..Ingested::default() });
        }
        let zone = self.zone(zone.as_ref(), &held.account.settings);
        let suggested_project = project::suggest(held, place, &turns, &self.fitted);
        let messages = new_messages(draft, place, turns, &zone)?;
        if !messages.is_empty() {
            board::leave_other_projects(draft, place);
        }
        let mut ledger = Ledger::new(self, held, place);
        let passed_over = self.mine(draft, &mut ledger, messages, dry_run)?;
        for given in new_memories(draft, place, memories) {
            let digest = given.memory.hash(place).map(|hash| held.account.digest(&hash));
            let words = blake3::hash(given.memory.content.as_bytes());
            let heard = self.as_heard(given, place, &zone, draft.now);
            let id = ledger.settle(draft, heard);
            draft.given.push((words, id));
            let given_as = &mut draft.edit_memory(id).given_as;
            if given_as.len() < MOST_GIVEN_AS {
                given_as.extend(digest);
            }
        }
        link_outdated(draft);
        if for_llm {
            agenda::enqueue(draft);
        }

        let mut asked = FxHashSet::default();
        let open = draft.questioned.iter().filter(|&&id| asked.insert(id)).filter_map(|&id| draft.memory(id));
        let questions = open.filter_map(|memory| Question::about(memory, |id| draft.memory(id))).collect();
        Ok(Ingested { changes: draft.take_changes(), questions, suggested_project, passed_over, deferred: false })
    }

    fn as_heard(&self, Given { memory, passages }: Given, place: &Place, zone: &TimeZone, now: Timestamp) -> Heard {
        let (category, importance) = self.fitted.extractor.classify(&memory.content, &passages[0].vector.unit());
        let moment = memory.time.unwrap_or(now.into());
        Heard {
            category: memory.category.unwrap_or(category),
            // Somebody chose to store it, so it must not age out.
            importance: memory.importance.unwrap_or(importance.max(3)),
            confidence: 1.0,
            reason: "given outright",
            tier: if memory.section.is_some() { Tier::Working } else { Tier::LongTerm },
            origin: Origin { session: place.session.clone(), message: None, time: moment.time },
            utc_offset: moment.offset_in(zone).seconds(),
            message_id: None,
            passages,
            stated: memory,
        }
    }
}

/// The memories that are not replays. Each that has an id leaves a digest, whatever becomes of it afterwards.
fn new_memories(draft: &mut Draft, place: &Place, mut memories: Vec<Given>) -> Vec<Given> {
    let mut in_request = FxHashSet::default();
    memories.retain(|Given { memory, .. }| {
        let Some(hash) = memory.hash(place) else { return true };
        let is_new = !draft.held.is_spent(&hash) && in_request.insert(hash);
        if is_new {
            draft.forgotten.push(draft.held.account.digest(&hash));
        } else {
            draft.changes.push(Change::skipped(Kind::Memory, memory.id.clone(), "", prepare::REPLAY));
        }
        is_new
    });
    memories
}

/// The turns that are not replays, as messages.
fn new_messages(draft: &mut Draft, place: &Place, turns: Vec<Turn>, zone: &TimeZone) -> Result<Vec<Message>> {
    let turns = without_replays(draft, place, turns, HashMap::new())?;
    let message = |turn: Turn| {
        let moment = turn.time.unwrap_or(draft.now.into());
        Message {
            id: draft.fresh_id(),
            digest: turn.digest(draft.held),
            message_id: turn.id,
            place: place.clone(),
            role: turn.role,
            speaker: turn.speaker,
            content: turn.content,
            time: moment.time,
            utc_offset: moment.offset_in(zone).seconds(),
            recorded_at: draft.now,
            metadata: turn.metadata,
            passages: turn.passages,
        }
    };
    Ok(turns.into_iter().map(message).collect())
}

/// `sent` has the digests of the session's turns that are accepted and not yet stored.
fn without_replays(
    draft: &mut Draft,
    place: &Place,
    turns: Vec<Turn>,
    mut sent: HashMap<MessageId, u128>,
) -> Result<Vec<Turn>> {
    let mut new = Vec::new();
    for turn in turns {
        let digest = turn.digest(draft.held);
        let stored = draft.held.message(place, &turn.id).map(|message| message.digest);
        match sent.insert(turn.id.clone(), digest).or(stored) {
            _ if draft.held.is_replay(place, &turn.id, &turn.hash.into()) => {}
            Some(known) if known == digest => {}
            Some(_) => {
                let problem = "the session already has a different message with this id; use a new id";
                return Err(Error::IdTaken(Invalid::new(format!("messages[{}].id", turn.position), problem)));
            }
            None => {
                new.push(turn);
                continue;
            }
        }
        draft.changes.push(Change::skipped(Kind::Message, Some(turn.id), "", prepare::REPLAY));
    }
    Ok(new)
}
