//! The first stage of Ingest: check, clean, split and embed.

use std::{borrow::Cow, collections::HashMap};

use jiff::tz::TimeZone;
use recalld_core::{
    context, credentials,
    id::MessageId,
    invalid::Invalid,
    item::Kind,
    limits,
    memory::Memory,
    message::{Metadata, Passage, Role},
    model::Side,
    scope::{Place, Scope},
    settings::Strength,
    text::{Grain, passages},
    vector::Vector,
};
use serde::{Deserialize, Serialize};

use super::{Ingest, NewMemory, NewMessage};
use crate::{Engine, change::Change, clock::Moment, error::Result, holdings::Holdings, replay};

pub(super) const REPLAY: &str = "it was sent before";
/// The model's f32 output is four times the size of what is kept, so it is asked for this many at a time.
const EMBEDDED_AT_ONCE: usize = 4096;

/// A request that is checked and embedded, and not yet stored.
pub struct Prepared {
    pub(super) scope: Scope,
    pub(super) contents: Contents,
    /// Whether it is to be deferred, and so is not embedded yet.
    pub(super) background: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub(super) turns: Vec<Turn>,
    pub(super) memories: Vec<Given>,
    pub(super) skipped: Vec<Change>,
    pub(super) zone: Option<TimeZone>,
    pub(super) dry_run: bool,
}

impl Prepared {
    /// Whether storing it will only report what would happen.
    pub fn is_dry_run(&self) -> bool {
        self.contents.dry_run
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Turn {
    /// Its index in the request.
    pub position: usize,
    pub id: MessageId,
    /// Of its place, id, role and content.
    pub hash: [u8; 32],
    pub role: Role,
    pub speaker: Option<String>,
    pub content: String,
    pub time: Option<Moment>,
    pub metadata: Metadata,
    pub passages: Vec<Passage>,
}

#[derive(Clone)]
pub(super) struct Given {
    pub memory: NewMemory,
    pub passages: Vec<Passage>,
}

impl Turn {
    pub fn digest(&self, held: &Holdings) -> u128 {
        held.account.digest(&self.hash.into())
    }
}

impl Given {
    pub fn new(memory: NewMemory) -> Self {
        Self { memory, passages: Vec::new() }
    }
}

impl Engine {
    /// The first stage of [`ingest`](Self::ingest). It writes nothing.
    pub fn prepare(&self, request: Ingest) -> Result<Prepared> {
        let mut prepared = self.check(request)?;
        self.embed(&mut prepared.contents)?;
        Ok(prepared)
    }

    /// As [`prepare`](Self::prepare), for a request that is only to be made durable, and is mined later.
    pub fn prepare_for_later(&self, request: Ingest) -> Result<Prepared> {
        if request.dry_run { self.prepare(request) } else { Ok(Prepared { background: true, ..self.check(request)? }) }
    }

    fn check(&self, request: Ingest) -> Result<Prepared> {
        let Ingest { scope, messages, mut memories, zone, dry_run } = request;
        limits::BATCH.check("messages", messages.len())?;
        limits::BATCH.check("memories", memories.len())?;
        for (n, memory) in memories.iter_mut().enumerate() {
            check_memory(memory, &scope.place).map_err(|invalid| invalid.within(format_args!("memories[{n}]")))?;
            memory.content = credentials::mask(&memory.content).into_owned();
        }
        let (mut turns, mut skipped) = split_turns(&scope.place, messages)?;

        // Hooks and gateways send whole histories again, so replays are dropped before they cost any embedding.
        self.read(&scope.owner, |held| {
            if held.account.settings.strength == Strength::Off {
                skipped.extend(turned_away(std::mem::take(&mut turns), std::mem::take(&mut memories).len()));
            }
            let repeats =
                memories.extract_if(.., |memory| memory.hash(&scope.place).is_some_and(|it| held.is_spent(&it)));
            skipped.extend(repeats.map(|memory| Change::skipped(Kind::Memory, memory.id, "", REPLAY)));
            let replays = turns.extract_if(.., |turn| held.is_replay(&scope.place, &turn.id, &turn.hash.into()));
            skipped.extend(replays.map(|turn| Change::skipped(Kind::Message, Some(turn.id), "", REPLAY)));
            Ok(())
        })?;
        let memories = memories.into_iter().map(Given::new).collect();
        Ok(Prepared { scope, contents: Contents { turns, memories, skipped, zone, dry_run }, background: false })
    }

    pub(super) fn embed(&self, Contents { turns, memories, .. }: &mut Contents) -> Result<()> {
        let grain = |role| if role == Role::User { Grain::Sentence } else { Grain::Chunk };
        let texts = turns.iter().map(|turn| (turn.content.as_str(), grain(turn.role)));
        let given = memories.iter().map(|given| (given.memory.content.as_str(), Grain::Chunk));
        let mut embedded = self.passages(texts.chain(given))?.into_iter();
        turns.iter_mut().zip(&mut embedded).for_each(|(turn, passages)| turn.passages = passages);
        memories.iter_mut().zip(embedded).for_each(|(given, passages)| given.passages = passages);
        Ok(())
    }

    /// Cuts each text into passages, and embeds them all together.
    pub(crate) fn passages<'a>(&self, texts: impl Iterator<Item = (&'a str, Grain)>) -> Result<Vec<Vec<Passage>>> {
        let cut: Vec<_> = texts.map(|(text, grain)| (text, passages(text, grain))).collect();
        let pieces: Vec<&str> =
            cut.iter().flat_map(|(text, spans)| spans.iter().map(|span| &text[span.clone()])).collect();
        let mut vectors = self.vectors(&pieces)?.into_iter();
        let embed = |(_, spans): (_, Vec<_>)| {
            spans.into_iter().zip(&mut vectors).map(|(span, vector)| Passage::new(span, vector)).collect()
        };
        Ok(cut.into_iter().map(embed).collect())
    }

    /// The stored form of each text's embedding. A repeated text is embedded once.
    pub(crate) fn vectors(&self, texts: &[&str]) -> Result<Vec<Vector>> {
        let (mut distinct, mut number_of) = (Vec::new(), HashMap::new());
        let mut number = |text| {
            *number_of.entry(text).or_insert_with(|| {
                distinct.push(text);
                distinct.len() - 1
            })
        };
        let numbers: Vec<usize> = texts.iter().map(|&text| number(text)).collect();
        let mut vectors = Vec::with_capacity(distinct.len());
        for batch in distinct.chunks(EMBEDDED_AT_ONCE) {
            vectors.extend(
                self.models.embedder.embed(Side::Passage, batch)?.iter().map(|vector| Vector::quantise(vector)),
            );
        }
        Ok(numbers.into_iter().map(|number| vectors[number].clone()).collect())
    }
}

/// The report on a request for a user whose memory is off.
pub(super) fn turned_away(turns: Vec<Turn>, memories: usize) -> impl Iterator<Item = Change> {
    let turns = turns.into_iter().map(|turn| (Kind::Message, Some(turn.id)));
    let all = turns.chain(std::iter::repeat_n((Kind::Memory, None), memories));
    all.map(|(kind, id)| Change::skipped(kind, id, "", "the user's memory strength is off"))
}

fn check_memory(memory: &NewMemory, place: &Place) -> Result<(), Invalid> {
    limits::NAME.check("speaker", memory.speaker.as_ref().map_or(0, String::len))?;
    if memory.section.is_some() && place.session.is_none() {
        return Err(Invalid::new("section", "a board belongs to a session; set scope.session_id"));
    }
    Memory::check_content(&memory.content)
}

/// The turns that have text, and a report of those that have none.
fn split_turns(place: &Place, messages: Vec<NewMessage>) -> Result<(Vec<Turn>, Vec<Change>), Invalid> {
    let (mut turns, mut skipped) = (Vec::new(), Vec::new());
    let mut repeats = HashMap::new();
    for (position, message) in messages.into_iter().enumerate() {
        let within = |invalid: Invalid| invalid.within(format_args!("messages[{position}]"));
        limits::MESSAGE.check("content", message.content.len() + message.tool_results.len()).map_err(within)?;
        limits::NAME.check("name", message.speaker.as_ref().map_or(0, String::len)).map_err(within)?;
        let (said, results) = (cleaned(&message.content), cleaned(&message.tool_results));
        if said.is_none() && results.is_none() {
            skipped.push(Change::skipped(Kind::Message, message.id, "", "it has no text"));
            continue;
        }
        let id = message.id.clone().unwrap_or_else(|| made_up_id(&message, [&said, &results], &mut repeats));
        let results_id = if said.is_some() { id.of_tool_results() } else { id.clone() };
        for (id, role, content) in [(results_id, Role::Tool, results), (id, message.role, said)] {
            let Some(content) = content else { continue };
            turns.push(Turn {
                position,
                hash: replay::of_sent(place, &id, role.as_str(), &content).into(),
                id,
                role,
                speaker: message.speaker.clone().filter(|_| role == message.role),
                content,
                time: message.time,
                metadata: message.metadata.clone(),
                passages: Vec::new(),
            });
        }
    }
    Ok((turns, skipped))
}

fn cleaned(text: &str) -> Option<String> {
    let text = context::without_blocks(text);
    (!text.trim().is_empty()).then(|| Cow::into_owned(credentials::mask(&text)))
}

/// A message with a time gets the same id whenever it is sent. One without may really have been said again.
fn made_up_id(
    message: &NewMessage,
    texts: [&Option<String>; 2],
    repeats: &mut HashMap<blake3::Hash, u32>,
) -> MessageId {
    let bits = message.time.map_or_else(
        || fastrand::u64(..),
        |moment| {
            let [said, results] = texts.map(|text| text.as_deref().unwrap_or_default());
            let speaker = message.speaker.as_deref().unwrap_or_default();
            let hash = replay::hash([&moment.time.to_string(), message.role.as_str(), speaker, said, results]);
            let repeat = repeats.entry(hash).and_modify(|count| *count += 1).or_default();
            u64::from_le_bytes(hash.as_bytes().as_chunks().0[0]).wrapping_add((*repeat).into())
        },
    );
    MessageId::new(&format!("{bits:016x}")).expect("sixteen digits are a valid id")
}
