//! A recall case: one user's history, and questions whose evidence is known.

use std::collections::HashMap;

use anyhow::Context;
use recalld_core::{
    hit::Hit,
    id::{ItemId, MessageId, Owner, SessionId, TenantId, UserId},
    item::Kind,
    memory::Action,
    message::{Metadata, Role},
    scope::{Place, Scope},
};
use recalld_engine::{Engine, Ingest, NewMemory, NewMessage, Recall};
use serde::{Deserialize, Serialize};

use crate::wire::read;

/// One line of a case file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Case {
    /// Whose history it is.
    pub user_id: String,
    /// In the order they were said.
    #[serde(default)]
    pub messages: Vec<Turn>,
    /// Facts given outright.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub memories: Vec<Fact>,
    /// Asked once all of the history is stored.
    pub questions: Vec<Question>,
}

/// A message of a case.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are those of the API")]
pub struct Turn {
    pub id: String,
    #[serde(default)]
    pub session_id: String,
    pub role: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub content: String,
    #[serde(default)]
    pub time: String,
}

/// A memory of a case.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are those of the API")]
pub struct Fact {
    pub id: String,
    pub content: String,
    #[serde(default)]
    pub time: String,
}

/// A question of a case.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Question {
    /// What is asked.
    pub query: String,
    /// When. The default is now.
    #[serde(default)]
    pub asked_at: String,
    /// The ids of the messages and memories that answer it. With none, the right answer is silence.
    pub evidence: Vec<String>,
    /// A label to group results by.
    #[serde(default)]
    pub kind: String,
}

/// A case whose history is in an engine.
pub struct Loaded {
    scope: Scope,
    /// The case's ids of the memories that it gave.
    facts: HashMap<ItemId, Vec<String>>,
}

impl Case {
    /// Ingests the history, a session at a time. Doing so again adds nothing.
    pub fn load(&self, engine: &Engine) -> anyhow::Result<Loaded> {
        let owner = Owner { tenant: TenantId::default(), user: UserId::new(&self.user_id)? };
        let ingest = |session: &str, messages, memories| {
            let place = Place { project: None, session: SessionId::optional(session)? };
            let scope = Scope { owner: owner.clone(), place };
            engine.ingest(Ingest { scope, messages, memories, zone: None, dry_run: false })
        };
        for session in self.messages.chunk_by(|a, b| a.session_id == b.session_id) {
            for turns in session.chunks(recalld_core::limits::BATCH.max) {
                let messages = turns.iter().map(|turn| turn.read().with_context(|| format!("message {}", turn.id)));
                ingest(&turns[0].session_id, messages.collect::<Result<_, _>>()?, Vec::new())?;
            }
        }
        let mut facts: HashMap<_, Vec<_>> = HashMap::new();
        for fact in &self.memories {
            let time = read::moment(&fact.time, "time").with_context(|| format!("memory {}", fact.id))?;
            let memory = NewMemory { content: fact.content.clone(), time, ..NewMemory::default() };
            let changes = ingest("", Vec::new(), vec![memory])?.changes;
            let stored =
                changes.iter().find(|change| change.kind == Kind::Memory && change.action != Action::Superseded);
            stored
                .and_then(|change| change.id)
                .into_iter()
                .for_each(|id| facts.entry(id).or_default().push(fact.id.clone()));
        }
        Ok(Loaded { scope: Scope { owner, place: Place::default() }, facts })
    }
}

impl Turn {
    fn read(&self) -> anyhow::Result<NewMessage> {
        Ok(NewMessage {
            id: Some(MessageId::new(&self.id)?),
            role: Role::parse(&self.role)?,
            speaker: self.name.clone().and_then(read::text),
            content: self.content.clone(),
            tool_results: String::new(),
            time: read::moment(&self.time, "time")?,
            metadata: Metadata::default(),
        })
    }
}

impl Loaded {
    /// The recall that asks `question`, with every default.
    pub fn recall(&self, question: &Question) -> anyhow::Result<Recall> {
        Ok(Recall {
            asked_at: read::moment(&question.asked_at, "asked_at")?,
            ..Recall::new(self.scope.clone(), &question.query)
        })
    }

    /// The case's ids of the messages and memories that a hit shows.
    pub fn ids<'a>(&'a self, hit: &'a Hit) -> impl Iterator<Item = &'a str> {
        let facts = hit.memory_ids.iter().filter_map(|id| self.facts.get(id)).flatten().map(String::as_str);
        hit.message_ids.iter().map(MessageId::as_str).chain(facts)
    }
}
