//! A conversation as an agent's prompt has it: which stored session it goes on with, and what it need not be told.

use std::slice;

use jiff::Timestamp;
use recalld_core::{
    credentials,
    id::{ItemId, MessageId, SessionId},
    item::Item,
    message::{Message, Metadata, Role},
    scope::{Place, Scope},
};
use rustc_hash::FxHashSet;

use crate::{
    Engine, NewMessage,
    error::Result,
    holdings::{Holdings, Thread},
    replay,
};

/// A session is known by this many of the user's latest turns.
const COMPARED: usize = 12;
/// A session may lack this many of them: the new ones, and any that were never stored.
const MOST_UNSTORED: usize = 4;
/// A reply of this many bytes is seldom given in two conversations.
const TELLING_REPLY: usize = 80;

/// The turns of a prompt.
#[derive(Debug, Default)]
pub struct Transcript {
    /// Oldest first, each as it would be ingested.
    pub turns: Vec<(Role, String)>,
    /// The labels of the stored turn that these come after.
    pub follows: Option<Metadata>,
    /// Whether the prompt also has all that the session said before, because the model's provider keeps it.
    pub has_whole_session: bool,
}

/// A transcript, ready to be compared with what is stored.
pub(crate) struct Shown<'a> {
    transcript: &'a Transcript,
    /// The user's latest turns as they are stored, with credentials masked. Oldest first.
    latest: Vec<String>,
    texts: FxHashSet<&'a str>,
}

impl Engine {
    /// `scope`, and if it names no session, with the one that `transcript` goes on with or else a new one.
    ///
    /// A retry finds the session of the first try. Conversations that begin alike share one only until they differ.
    pub fn with_session(&self, mut scope: Scope, transcript: &Transcript) -> Result<Scope> {
        if scope.place.session.is_none() {
            let (shown, place, now) = (Shown::new(transcript), &scope.place, self.clock.now());
            let find =
                |held: &Holdings| Ok(shown.continued(held, place).unwrap_or_else(|| shown.begun(held, place, now)));
            scope.place.session = Some(self.read(&scope.owner, find)?);
        }
        Ok(scope)
    }

    /// Gives ids to the `new` turns, which come after the first `after` of `transcript`. A retry gets the same ids, and
    /// so is a replay, while the same words said again later get others.
    ///
    /// It drops those that were erased, whichever session they were in, and the replies to them.
    pub fn name_turns(
        &self,
        scope: &Scope,
        transcript: &Transcript,
        after: usize,
        new: &mut Vec<NewMessage>,
    ) -> Result<()> {
        let said = new.iter().filter(|turn| turn.role == Role::User);
        let said: Vec<_> = said.map(|turn| credentials::mask(&turn.content).into_owned()).collect();
        let history = &transcript.turns[..after];
        let last_exchange =
            history.iter().rposition(|(role, _)| *role == Role::User).map_or(&[][..], |at| &history[at..]);
        self.read(&scope.owner, |held| {
            let mut so_far = blake3::Hasher::new();
            so_far.update(format!("{after} {:?}", transcript.follows).as_bytes());
            // What is stored may be erased, so it tells how far the conversation has come only if the prompt does not.
            if last_exchange.is_empty() && transcript.follows.is_none() {
                let mut stored = held.turns(&scope.place).rev().filter_map(|entry| entry.item.message());
                let before = stored.find(|message| message.role == Role::User && !was_sent_as(held, message, &said));
                let session = scope.place.session.as_ref().map_or("", |id| id.as_str());
                let project = scope.place.project.as_ref().map_or("", |id| id.as_str());
                let before = before.map(|message| message.id.to_string()).unwrap_or_default();
                so_far.update(replay::hash([project, session, &before, "", ""]).as_bytes());
            }
            let mut name = |role: Role, text: &str| {
                so_far.update(role.as_str().as_bytes()).update(blake3::hash(text.as_bytes()).as_bytes());
                held.account.name(&so_far.finalize())
            };
            last_exchange.iter().for_each(|(role, text)| _ = name(*role, text));
            let mut is_erased = false;
            new.retain_mut(|turn| {
                let id = format!("{}{:016x}", replay::NAMED_TURN, name(turn.role, &turn.content));
                let id = turn.id.insert(MessageId::new(&id).expect("it is short and not blank"));
                let answers_the_erased = is_erased && turn.role == Role::Assistant;
                is_erased = answers_the_erased || replay::of_named_turn(id).is_some_and(|hash| held.is_spent(&hash));
                !is_erased
            });
            Ok(())
        })
    }

    /// Whether none of the items has been erased.
    pub fn still_holds(&self, scope: &Scope, ids: &[ItemId]) -> Result<bool> {
        self.read(&scope.owner, |held| Ok(ids.iter().all(|&id| held.get(id).is_some())))
    }
}

impl<'a> Shown<'a> {
    pub fn new(transcript: &'a Transcript) -> Self {
        let said: Vec<_> = transcript.turns.iter().filter(|(role, _)| *role == Role::User).collect();
        let latest = said[said.len().saturating_sub(COMPARED)..].iter();
        Self {
            transcript,
            latest: latest.map(|(_, text)| credentials::mask(text).into_owned()).collect(),
            texts: transcript.turns.iter().map(|(_, text)| text.as_str()).collect(),
        }
    }

    fn has(&self, held: &Holdings, message: &Message) -> bool {
        self.texts.contains(message.content.as_str()) || was_sent_as(held, message, &self.latest)
    }

    /// Whether giving `item` would only repeat a turn.
    pub fn repeats(&self, held: &Holdings, item: &Item) -> bool {
        match item {
            Item::Message(message) => self.has(held, message),
            Item::Memory(memory) => {
                let mut sources = held.linked(memory.id).filter_map(|doc| held.entry(doc).item.message());
                memory.edited_at.is_none()
                    && sources.any(|message| message.stating(memory.id).next().is_some() && self.has(held, message))
            }
        }
    }

    /// The session's turns that are shown, and their memories. A user's turn takes along all that answered it, since a
    /// reply that the prompt lacks is one that the user had written again.
    pub fn in_session(&self, held: &Holdings, place: &Place) -> FxHashSet<ItemId> {
        let (mut ids, mut is_shown) = (FxHashSet::default(), false);
        let is_whole = self.transcript.has_whole_session;
        if self.texts.is_empty() && !is_whole {
            return ids;
        }
        for message in held.turns(place).filter_map(|entry| entry.item.message()) {
            if message.role == Role::User {
                is_shown = self.has(held, message);
            }
            if is_shown || is_whole {
                let stated = message.passages.iter().flat_map(|passage| &passage.states);
                ids.extend(stated.filter(|&&id| held.memory(id).is_some_and(|memory| memory.edited_at.is_none())));
                ids.insert(message.id);
            }
        }
        ids
    }

    fn continued(&self, held: &Holdings, place: &Place) -> Option<SessionId> {
        let Transcript { turns, follows, .. } = self.transcript;
        let mut threads = held
            .threads
            .iter()
            .filter(|thread| thread.place.project == place.project && thread.place.session.is_some());
        if let Some(labels) = follows {
            // Past a turn of the user's that the transcript lacks, the session has gone another way.
            let has_it = |thread: &&Thread| {
                let mut end =
                    newest_first(held, thread).take_while(|turn| turn.role != Role::User || self.has(held, turn));
                end.any(|turn| turn.metadata.includes(labels))
            };
            return threads.rfind(has_it)?.place.session.clone();
        }
        if turns.iter().all(|(role, _)| *role == Role::User) {
            return None;
        }
        let fitting = threads.filter_map(|thread| {
            let reply =
                newest_first(held, thread).next().filter(|last| last.role != Role::User && self.has(held, last));
            let agreed = self.agreed(held, thread);
            // An app may dress up the user's latest turn, with documents for one, and send it plain afterwards.
            let fits = agreed > 0 || reply.is_some_and(|reply| reply.content.len() >= TELLING_REPLY);
            fits.then_some(((agreed, reply.is_some(), thread.turns.last()), thread))
        });
        fitting.max_by_key(|(fit, _)| *fit)?.1.place.session.clone()
    }

    /// On how many of the user's turns the end of `thread` agrees with the transcript, or 0 if it differs on any.
    fn agreed(&self, held: &Holdings, thread: &Thread) -> usize {
        let agreed_up_to = |end: usize| {
            let stored = newest_first(held, thread).filter(|message| message.role == Role::User);
            let mut pairs = self.latest[..end].iter().rev().zip(stored);
            pairs.try_fold(0, |count, (said, stored)| {
                was_sent_as(held, stored, slice::from_ref(said)).then_some(count + 1)
            })
        };
        (self.latest.len().saturating_sub(MOST_UNSTORED)..=self.latest.len())
            .filter_map(agreed_up_to)
            .max()
            .unwrap_or(0)
    }

    /// The name follows from the day and the first turn, so it is also found again where no messages are kept.
    fn begun(&self, held: &Holdings, place: &Place, now: Timestamp) -> SessionId {
        let mut opening = blake3::Hasher::new();
        opening.update(&(now.as_second() / 86_400).to_le_bytes());
        let first = self.transcript.turns.iter().find(|(role, _)| *role == Role::User);
        opening.update(first.map_or("", |(_, text)| text).as_bytes());
        for (_, label) in self.transcript.follows.iter().flat_map(Metadata::entries) {
            opening.update(label.as_bytes());
        }
        // Keyed, so that a session's name does not confirm a guess at words that were forgotten.
        let mut names = std::iter::repeat_with(|| {
            let name = held.account.name(&opening.update(b"+").finalize());
            SessionId::new(&format!("chat-{name:016x}")).expect("it is short and not blank")
        });
        let is_free = |name: &SessionId| {
            let thread = held.thread(&Place { project: place.project.clone(), session: Some(name.clone()) });
            thread.is_none_or(|thread| {
                self.agreed(held, thread) > 0 || newest_first(held, thread).all(|message| message.role != Role::User)
            })
        };
        names.find(is_free).expect("the names never end")
    }
}

/// Whether `message` was sent as one of `texts`. If Forget has cut sentences out of it since, its digest tells.
fn was_sent_as(held: &Holdings, message: &Message, texts: &[String]) -> bool {
    let Message { place, message_id, role, content, passages, .. } = message;
    let opening = passages.first().map_or("", |passage| &content[passage.span.clone()]);
    let fits = |text| {
        let hashes =
            [replay::of_sent(place, message_id, role.as_str(), text), replay::of_any_wording(place, message_id)];
        hashes.iter().any(|hash| held.account.digest(hash) == message.digest)
    };
    texts.iter().any(|text| text == content || (text.len() > content.len() && text.contains(opening) && fits(text)))
}

fn newest_first<'a>(held: &'a Holdings, thread: &'a Thread) -> impl Iterator<Item = &'a Message> {
    thread.turns.iter().rev().filter_map(|&doc| held.entry(doc).item.message())
}
