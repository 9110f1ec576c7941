//! Recall that follows text while it is written.
//!
//! `window` cuts the text at phrase boundaries, `trigger` scores the user's memories against each window, and `told`
//! knows what the prompt has. A [`Listener`] ties them together. The daemon feeds it, and sends its events.

mod told;
mod trigger;
mod window;

use std::{collections::VecDeque, sync::Arc};

use jiff::{Timestamp, tz::TimeZone};
use recalld_core::{
    context::{Block, Language, tokens},
    hit::Hit,
    id::ItemId,
    invalid::Invalid,
    item::{Filter, Kind},
    limits,
    memory::{Memory, Status},
    model::Side,
    scope::Scope,
    settings::Strength,
};
use recalld_store::Revision;
use told::Told;
pub use trigger::SIGNALS;
use trigger::{Candidate, Phrase};
pub use window::Window;

use crate::{
    Engine, Moment,
    error::Result,
    holdings::{Entry, Holdings},
    keywords::Keywords,
};

/// Only a window's best few memories can be pushed, so that dwelling on a subject does not bring up all that is near it.
const BEST_FEW: usize = 3;
/// No line of a block fits in fewer tokens.
const SHORTEST_LINE: usize = 24;
const MOST_SOURCES: usize = 8;

/// What a stream searches, and how much it may push.
#[derive(Debug, Clone)]
pub struct Listening {
    /// Whose memory, and from where.
    pub scope: Scope,
    /// The default follows the user's memory strength.
    pub min_relevance: Option<f32>,
    /// Bounds the sum of all pushes' blocks.
    pub token_budget: usize,
    /// The items that the prompt has already.
    pub known: Vec<ItemId>,
    /// Narrows the search.
    pub filter: Filter,
    /// Says which day it is.
    pub zone: Option<TimeZone>,
    /// The default is each window's.
    pub language: Option<Language>,
}

impl Listening {
    /// A stream with every default.
    pub fn new(scope: Scope) -> Self {
        let (known, filter) = Default::default();
        Self { scope, min_relevance: None, token_budget: 1500, known, filter, zone: None, language: None }
    }

    /// Refuses options that break a rule.
    pub fn check(&self) -> Result<(), Invalid> {
        if self.min_relevance.is_some_and(|cut| !(0.0..=1.0).contains(&cut)) {
            return Err(Invalid::new("min_relevance", "must be from 0 to 1"));
        }
        if self.filter.kind == Some(Kind::Message) {
            return Err(Invalid::new("filter.kind", "a stream pushes memories only; use Recall for messages"));
        }
        limits::BATCH.check("known_ids", self.known.len())
    }

    /// What `memory` stands for here: itself, or what has replaced it. Text about an old fact wants the new one.
    fn current<'a>(&self, held: &'a Holdings, memory: &'a Memory, now: Timestamp) -> Option<&'a Entry> {
        held.standing_for(memory, now).filter(|entry| self.filter.passes(&self.scope.place, &entry.item))
    }
}

/// What a stream has to say.
#[derive(Debug)]
pub enum Event {
    /// A memory has become relevant.
    Push {
        /// The memory.
        hit: Box<Hit>,
        /// The hit, for a prompt.
        context: String,
    },
    /// An item that the prompt has no longer holds.
    Withdrawal(ItemId),
}

/// One stream's state.
pub struct Listener {
    options: Listening,
    told: Told,
    tokens_left: usize,
    unsent: VecDeque<Event>,
    /// The revision that `told` and `unsent` were last checked against.
    revision: Revision,
    /// Searched again after a write, which may have come a moment too late for it.
    latest: Option<Phrase>,
}

impl Listener {
    /// Whether [`next_event`](Self::next_event) has any.
    pub fn has_events(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// The oldest event that has not been taken. It held at the last [`Engine::hear`].
    pub fn next_event(&mut self) -> Option<Event> {
        self.unsent.pop_front()
    }

    /// Withdraws what no longer holds. A push that is still here is dropped instead.
    fn review(&mut self, held: &Holdings, now: Timestamp) {
        for id in self.told.review(held, now) {
            let is_its_push = |event: &Event| matches!(event, Event::Push { hit, .. } if hit.item.id() == id);
            match self.unsent.iter().position(is_its_push).and_then(|at| self.unsent.remove(at)) {
                Some(Event::Push { context, .. }) => {
                    self.tokens_left += tokens(&context);
                    self.told.untell(id);
                }
                _ => self.unsent.push_back(Event::Withdrawal(id)),
            }
        }
    }
}

impl Engine {
    /// Opens a stream. A known item that no longer holds is withdrawn at once.
    pub fn listen(&self, mut options: Listening) -> Result<Listener> {
        options.check()?;
        let mut known = std::mem::take(&mut options.known);
        known.sort_unstable();
        known.dedup();
        let (mut told, now) = (Told::default(), self.clock.now());
        let revision = self.read(&options.scope.owner, |held| {
            let entry = |id: ItemId| held.named(&options.scope.place, &id.to_string(), "known_ids").ok();
            known.retain(|&id| !entry(id).is_some_and(|entry| told.add(held, &entry.item, now)));
            Ok(held.revision)
        })?;
        let (unsent, tokens_left) = (known.into_iter().map(Event::Withdrawal).collect(), options.token_budget);
        Ok(Listener { options, told, tokens_left, unsent, revision, latest: None })
    }

    /// Whether something that the stream has told has reached its expiry date.
    pub fn has_expired(&self, listener: &Listener) -> bool {
        listener.told.expiry.is_some_and(|expiry| expiry <= self.clock.now())
    }

    /// Catches up with the user's writes, and searches `windows`. What comes of it is left in the listener's events.
    pub fn hear(&self, listener: &mut Listener, windows: &[String]) -> Result<()> {
        let is_spent = Block::new(Language::English, Default::default(), listener.tokens_left).left() < SHORTEST_LINE;
        let mut phrases = self.phrases(if is_spent { &[] } else { windows })?;
        let pushed = self.read(&listener.options.scope.owner.clone(), |held| {
            let was_written = std::mem::replace(&mut listener.revision, held.revision) != held.revision;
            if was_written || self.has_expired(listener) {
                listener.review(held, self.clock.now());
                phrases.splice(..0, listener.latest.take());
            }
            Ok(phrases.iter().flat_map(|phrase| self.push_for(phrase, listener, held)).collect::<Vec<_>>())
        })?;
        listener.latest = phrases.pop().or(listener.latest.take());
        self.count_uses(&listener.options.scope, &pushed)
    }

    /// The trigger's [`SIGNALS`] for each candidate of a window, for fitting its weights. It pushes nothing.
    pub fn trigger_signals(&self, options: &Listening, window: &str) -> Result<Vec<(ItemId, Vec<f32>)>> {
        let phrases = self.phrases(&[window.to_owned()])?;
        self.read(&options.scope.owner, |held| {
            let candidates = phrases.iter().flat_map(|phrase| self.candidates_for(phrase, options, held));
            Ok(candidates.map(|candidate| (candidate.memory.id, candidate.signals.into())).collect())
        })
    }

    /// Embeds the windows that say anything, with no lock held.
    fn phrases(&self, windows: &[String]) -> Result<Vec<Phrase>> {
        let read = windows.iter().map(|text| (text.as_str(), Keywords::of(text)));
        let (texts, keywords): (Vec<_>, Vec<_>) = read.filter(|(_, keywords)| !keywords.telling.is_empty()).unzip();
        let vectors = if texts.is_empty() { Vec::new() } else { self.models.embedder.embed(Side::Query, &texts)? };
        let read = texts.into_iter().zip(keywords).zip(vectors);
        Ok(read.map(|((text, keywords), vector)| Phrase::new(text, keywords, &vector, &self.fitted)).collect())
    }

    fn candidates_for<'a>(&self, phrase: &Phrase, options: &Listening, held: &'a Holdings) -> Vec<Candidate<'a>> {
        let now = self.clock.now();
        phrase.candidates(held, &self.fitted, |entry, memory| match memory.status(now) {
            Status::Active => options.filter.passes(&options.scope.place, &entry.item),
            _ => options.current(held, memory, now).is_some(),
        })
    }

    /// Pushes what `phrase` calls for and the budget allows, and gives those hits.
    fn push_for(&self, phrase: &Phrase, listener: &mut Listener, held: &Holdings) -> Vec<Hit> {
        let (options, settings, now) = (&listener.options, &held.account.settings, self.clock.now());
        let cut = match settings.strength {
            Strength::Off => return Vec::new(),
            Strength::Light => 0.6,
            Strength::Normal => 0.4,
            Strength::Strong => 0.25,
        };
        let mut candidates = self.candidates_for(phrase, options, held);
        candidates.retain(|candidate| candidate.relevance() >= options.min_relevance.unwrap_or(cut));
        candidates.sort_by(|a, b| b.relevance().total_cmp(&a.relevance()).then(b.row.cmp(&a.row)));

        let mut pushed = Vec::new();
        for candidate in candidates.iter().take(BEST_FEW) {
            let Some(entry) = options.current(held, candidate.memory, now) else { continue };
            let Some(memory) = entry.item.memory().filter(|memory| !listener.told.has(memory)) else { continue };
            let today = Moment::from(now).day_in(&self.zone(options.zone.as_ref(), settings));
            let mut block = Block::new(options.language.unwrap_or(phrase.language), today, listener.tokens_left);
            let mut hits = vec![hit(held, options, entry, memory, candidate)];
            block.fill(&mut hits, listener.tokens_left, Block::band);
            let Some(hit) = hits.pop() else { continue };
            let context = block.finish();
            listener.tokens_left = listener.tokens_left.saturating_sub(tokens(&context));
            listener.told.add(held, &entry.item, now);
            listener.unsent.push_back(Event::Push { hit: Box::new(hit.clone()), context });
            pushed.push(hit);
        }
        pushed
    }
}

/// `memory` is that of `entry`, and is the candidate or has replaced it.
fn hit(held: &Holdings, options: &Listening, entry: &Entry, memory: &Memory, candidate: &Candidate) -> Hit {
    let sources = held.linked(memory.id).rev().filter_map(|doc| held.entry(doc).item.message()).filter(|message| {
        (options.filter.all_projects || options.scope.place.sees(&message.place))
            && memory.edited_at.is_none_or(|edit| edit < message.recorded_at)
            && message.stating(memory.id).next().is_some()
    });
    let matched = entry.indexed.rows.clone().zip(&memory.passages).find(|(row, _)| *row == candidate.row);
    Hit {
        focus: matched.map_or(0..0, |(_, passage)| passage.span.clone()),
        message_ids: sources.take(MOST_SOURCES).map(|message| message.message_id.clone()).collect(),
        relevance: candidate.relevance(),
        ..Hit::whole(Arc::clone(&entry.item))
    }
}
