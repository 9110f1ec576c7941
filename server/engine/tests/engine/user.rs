//! One user's calls from one place, in few words.

use std::sync::Arc;

use recalld_core::{
    hit::Hit,
    id::{ItemId, MessageId, ProjectId, SessionId},
    item::{Filter, Item},
    memory::{Action, Memory, Slot, Status},
    message::{Metadata, Role},
    scope::Scope,
    settings::Settings,
};
use recalld_engine::{
    Briefing, BriefingRequest, Change, Edit, Engine, Ingest, Ingested, Level, NewMemory, NewMessage, Paging, Recall,
    Target,
};

use crate::world::day;

pub const ANY_STATUS: [Status; 4] = [Status::Active, Status::Pending, Status::Superseded, Status::Archived];

pub fn said(content: &str) -> NewMessage {
    let (tool_results, metadata) = Default::default();
    NewMessage {
        id: None,
        role: Role::User,
        speaker: None,
        content: content.into(),
        tool_results,
        time: None,
        metadata,
    }
}

pub fn replied(content: &str) -> NewMessage {
    NewMessage { role: Role::Assistant, ..said(content) }
}

pub fn with_id(id: &str, message: NewMessage) -> NewMessage {
    NewMessage { id: Some(MessageId::new(id).unwrap()), ..message }
}

pub fn on_day(days: i64, message: NewMessage) -> NewMessage {
    NewMessage { time: Some(day(days).into()), ..message }
}

pub fn given(content: &str) -> NewMemory {
    NewMemory { content: content.into(), ..NewMemory::default() }
}

/// A memory in a slot that holds one value.
pub fn slotted(attribute: &str, content: &str) -> NewMemory {
    NewMemory { slot: Some(Slot::given("", attribute, false).unwrap()), ..given(content) }
}

pub fn labels(entries: &[(&str, &str)]) -> Metadata {
    Metadata::new(entries.iter().map(|&(key, value)| (key.into(), value.into()))).unwrap()
}

pub fn actions(changes: &[Change]) -> Vec<Action> {
    changes.iter().map(|change| change.action).collect()
}

pub fn item(id: ItemId) -> Target {
    Target::Items { ids: vec![id.to_string()], message_ids: Vec::new() }
}

#[derive(Clone)]
pub struct User<'a> {
    pub engine: &'a Engine,
    pub scope: Scope,
}

impl User<'_> {
    /// An empty id is no session.
    pub fn session(&self, id: &str) -> Self {
        let mut moved = self.clone();
        moved.scope.place.session = SessionId::optional(id).unwrap();
        moved
    }

    /// An empty name is no project.
    pub fn project(&self, name: &str) -> Self {
        let mut moved = self.clone();
        moved.scope.place.project = ProjectId::optional(name).unwrap();
        moved
    }

    pub fn request(&self, messages: impl Into<Vec<NewMessage>>, memories: impl Into<Vec<NewMemory>>) -> Ingest {
        let (messages, memories) = (messages.into(), memories.into());
        Ingest { scope: self.scope.clone(), messages, memories, zone: None, dry_run: false }
    }

    pub fn send(&self, messages: impl Into<Vec<NewMessage>>) -> Ingested {
        self.engine.ingest(self.request(messages, [])).unwrap()
    }

    pub fn say(&self, content: &str) -> Ingested {
        self.send([said(content)])
    }

    pub fn give_all(&self, memories: impl Into<Vec<NewMemory>>) -> Ingested {
        self.engine.ingest(self.request([], memories)).unwrap()
    }

    /// Gives the id of the memory that stands for it.
    pub fn give(&self, memory: NewMemory) -> ItemId {
        self.give_all([memory]).changes[0].id.unwrap()
    }

    pub fn update(&self, id: ItemId, edit: Edit) -> Memory {
        self.engine.update(&self.scope, &id.to_string(), edit, None).unwrap().memory
    }

    pub fn reword(&self, id: ItemId, content: &str) -> Memory {
        self.update(id, Edit { content: Some(content.into()), ..Edit::default() })
    }

    pub fn set_status(&self, id: ItemId, status: Status) -> Memory {
        self.update(id, Edit { status: Some(status), ..Edit::default() })
    }

    pub fn confirm(&self, id: ItemId, yes: bool) -> Vec<Change> {
        self.engine.confirm(&self.scope, &id.to_string(), yes).unwrap()
    }

    pub fn set(&self, change: impl FnMut(&mut Settings)) {
        self.engine.update_settings(&self.scope.owner, change).unwrap();
    }

    pub fn upkeep(&self) -> Vec<Change> {
        self.engine.upkeep(&self.scope.owner, false).unwrap()
    }

    /// Forgets, and checks that a dry run foretold it and that the real report quotes nothing.
    pub fn forget(&self, target: Target) -> Vec<Change> {
        let mut foretold = self.engine.forget(&self.scope, &target, true).unwrap();
        foretold.iter_mut().for_each(|change| change.content.clear());
        assert_eq!(self.engine.forget(&self.scope, &target, false).unwrap(), foretold);
        foretold
    }

    pub fn forget_message(&self, id: &str) -> Vec<Change> {
        self.forget(Target::Items { ids: Vec::new(), message_ids: vec![MessageId::new(id).unwrap()] })
    }

    pub fn forget_session(&self) -> Vec<Change> {
        self.forget(Target::Entire(Level::Session))
    }

    pub fn memories(&self, statuses: &[Status]) -> Vec<Memory> {
        let page = self.engine.list(&self.scope, &Filter::default(), statuses, &whole_page()).unwrap();
        page.entries.into_iter().map(|described| described.memory).collect()
    }

    pub fn contents(&self, status: Status) -> Vec<String> {
        self.memories(&[status]).iter().map(|memory| memory.content().to_owned()).collect()
    }

    pub fn active(&self) -> Vec<String> {
        self.contents(Status::Active)
    }

    /// The first memory of any status that has these words.
    #[track_caller]
    pub fn memory(&self, words: &str) -> Memory {
        self.memories(&ANY_STATUS).into_iter().find(|memory| memory.content().contains(words)).expect(words)
    }

    /// The messages of every session and project.
    pub fn messages(&self) -> Vec<Arc<Item>> {
        let filter = Filter { all_projects: true, ..Filter::default() };
        self.engine
            .list_messages(&self.session("").scope, &filter, &Default::default(), &whole_page())
            .unwrap()
            .0
            .entries
    }

    pub fn transcript(&self) -> Vec<String> {
        self.messages().iter().map(|message| message.content().to_owned()).collect()
    }

    /// A recall with the relevance cut off.
    pub fn query(&self, query: &str) -> Recall {
        Recall { min_relevance: Some(0.0), limit: 50, ..Recall::new(self.scope.clone(), query) }
    }

    pub fn ask(&self, query: &str) -> Vec<Hit> {
        self.engine.recall(&self.query(query)).unwrap().hits
    }

    pub fn briefing(&self, query: &str, token_budget: usize) -> Briefing {
        let recall = Recall { token_budget, ..Recall::new(self.scope.clone(), query) };
        self.engine.briefing(BriefingRequest { recall, recent_turns: true }).unwrap()
    }

    pub fn profile(&self) -> String {
        self.engine.profile(&self.scope, None).unwrap().text
    }

    /// Whether any prompt that an agent can be given here has `words`.
    pub fn is_told(&self, words: &str) -> bool {
        self.ask(words).iter().any(|hit| hit.content.contains(words))
            || self.briefing("", 3000).context.contains(words)
            || self.profile().contains(words)
    }
}

fn whole_page() -> Paging {
    Paging { size: 1000, ..Paging::default() }
}
