//! Makes up a history of any length from some thousands of real sentences, with vectors that need no model.
//!
//! A session follows a real one's turns, roles and speakers. Each of its sentences starts as the real sentence did,
//! and ends as another one does, drawn at random. Its vector is the mixture of the two real embeddings. Some of the
//! sentences in which the user says "I" or "my" become memories.

use std::{collections::HashSet, ops::Range};

use jiff::Timestamp;
use recalld::eval::case::{Case, Turn};
use recalld_core::{
    fitted::Fitted,
    head::{add_scaled, dot},
    id::{ItemId, MessageId},
    item::Item,
    memory::{Action, Memory, Status, Tier, Version},
    message::{Message, Passage, Role},
    model::{Embedder, ModelError, Side},
    scope::Place,
    text::{Grain, find_word, is_han, is_question, passages, sentences},
    vector::{Vector, normalised},
};

/// No more sessions are taken once they have so many sentences.
const MOST_SENTENCES: usize = 24_000;
/// A longer turn or sentence is cut short.
const TURN_SENTENCES: usize = 5;
const SENTENCE_BYTES: usize = 200;
/// One sentence in so many gets a made-up name, so that the vocabulary grows with the history.
const NAMED: usize = 8;
/// One statement in the first person in so many is a memory, and one memory in so many is long-term.
const KEPT: usize = 3;
const LONG_TERM: usize = 4;

/// The real sessions, and what is particular to each of their sentences.
pub struct Sources<'a> {
    /// Each turn comes with its sentences' numbers.
    sessions: Vec<Vec<(&'a Turn, Range<usize>)>>,
    sentences: Vec<&'a str>,
    mean: Vec<f32>,
    /// By sentence: its vector, less the mean.
    offsets: Vec<Vec<f32>>,
    fitted: Fitted,
    random: fastrand::Rng,
}

impl<'a> Sources<'a> {
    pub fn embed(cases: &'a [Case], embedder: &dyn Embedder) -> Result<Self, ModelError> {
        let (mut sessions, mut texts, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for session in cases.iter().flat_map(|case| case.messages.chunk_by(|a, b| a.session_id == b.session_id)) {
            if texts.len() < MOST_SENTENCES && seen.insert(&session[0].content) {
                let read = |turn: &'a Turn| {
                    let first = texts.len();
                    let spans = sentences(&turn.content).into_iter().take(TURN_SENTENCES);
                    let whole = spans.map(|span| &turn.content[span]);
                    texts.extend(whole.map(|text| &text[..text.floor_char_boundary(SENTENCE_BYTES)]));
                    (turn, first..texts.len())
                };
                sessions.push(session.iter().map(read).filter(|(_, own)| !own.is_empty()).collect());
            }
        }
        let mut offsets = embedder.embed(Side::Passage, &texts)?;
        let mut mean = vec![0.0; embedder.identity().dimensions];
        offsets.iter().for_each(|vector| add_scaled(&mut mean, vector, 1.0 / texts.len() as f32));
        offsets.iter_mut().for_each(|vector| add_scaled(vector, &mean, -1.0));
        let (fitted, random) = (recalld::startup::fitted(embedder)?, fastrand::Rng::with_seed(1));
        Ok(Self { sessions, sentences: texts, mean, offsets, fitted, random })
    }

    /// A new session's messages, each after the memories that it states.
    pub fn session(&mut self, place: &Place, time: Timestamp) -> anyhow::Result<Vec<Item>> {
        let mut items = Vec::new();
        for (turn, own) in self.sessions[self.random.usize(..self.sessions.len())].clone() {
            let role = Role::parse(&turn.role)?;
            let (content, parts) = self.spliced(own);
            let spans = passages(&content, if role == Role::User { Grain::Sentence } else { Grain::Chunk });
            let mut message = Message {
                id: ItemId::from_bits(self.random.u64(..)),
                message_id: MessageId::new(&items.len().to_string())?,
                place: place.clone(),
                role,
                speaker: turn.name.clone(),
                content,
                time,
                utc_offset: 0,
                recorded_at: time,
                metadata: Default::default(),
                digest: self.random.u128(..),
                passages: spans.iter().map(|span| Passage::new(span.clone(), self.mixture(&parts, span))).collect(),
            };
            for (n, span) in spans.into_iter().enumerate().filter(|_| role == Role::User) {
                let text = &message.content[span];
                let is_own = || ["I", "my", "我"].iter().any(|word| find_word(text, word).is_some());
                if self.random.usize(..KEPT) == 0 && !is_question(text) && is_own() {
                    let memory = self.memory(&message, &message.passages[n]);
                    message.passages[n].states.push(memory.id);
                    items.push(Item::Memory(memory.into()));
                }
            }
            items.push(Item::Message(message.into()));
        }
        Ok(items)
    }

    /// A turn's text, and the real sentence behind each part of it.
    fn spliced(&mut self, own: Range<usize>) -> (String, Vec<(Range<usize>, usize)>) {
        let (mut content, mut parts) = (String::new(), Vec::new());
        for sentence in own {
            let (other, share) = (self.random.usize(..self.sentences.len()), 0.3 + 0.4 * self.random.f32());
            let mut start = split(self.sentences[sentence], share).0.to_owned();
            if self.random.usize(..NAMED) == 0 {
                start += &format!(" Zu{}", self.random.u32(..) >> self.random.u32(10..24));
            }
            for (text, source) in [(start.as_str(), sentence), (split(self.sentences[other], share).1, other)] {
                parts.push((content.len()..content.len() + text.len(), source));
                content += text;
            }
            content.push(' ');
        }
        (content, parts)
    }

    /// It lies as far from the mean as a real vector does, where a plain average would lie nearer.
    fn mixture(&self, parts: &[(Range<usize>, usize)], span: &Range<usize>) -> Vector {
        let mut offset = vec![0.0; self.mean.len()];
        for (part, source) in parts {
            let bytes = part.end.min(span.end).saturating_sub(part.start.max(span.start));
            if bytes > 0 {
                add_scaled(&mut offset, &self.offsets[*source], (bytes as f32).sqrt());
            }
        }
        let mut vector = self.mean.clone();
        add_scaled(&mut vector, &normalised(offset), (1.0 - dot(&self.mean, &self.mean)).sqrt());
        Vector::quantise(&vector)
    }

    fn memory(&mut self, message: &Message, Passage { span, vector, .. }: &Passage) -> Memory {
        let (content, time) = (message.content[span.clone()].to_owned(), message.time);
        let (category, importance) = self.fitted.extractor.classify(&content, &vector.unit());
        let (origin, status, action) = (message.origin(), Status::Active, Action::Added);
        Memory {
            id: ItemId::from_bits(self.random.u64(..)),
            place: message.place.clone(),
            speaker: message.speaker.clone(),
            current: Version { content, origin, status, action, revision: 1, recorded_at: time },
            history: Vec::new(),
            passages: vec![Passage::new(0..span.len(), vector.clone())],
            revision: 1,
            category,
            importance,
            confidence: 0.8,
            reason: "the user said it of themselves".into(),
            slot: None,
            slot_given: false,
            slotted_by: None,
            tier: if self.random.usize(..LONG_TERM) == 0 { Tier::LongTerm } else { Tier::Provisional },
            section: None,
            pinned: false,
            metadata: Default::default(),
            labelled_by: Default::default(),
            witnesses: Vec::new(),
            given_as: Vec::new(),
            time,
            utc_offset: 0,
            confirmed_at: time,
            edited_at: None,
            valid_until: None,
            superseded_by: None,
            doubts: None,
            expires_at: None,
            recorded_at: time,
        }
    }
}

/// Cuts a sentence between two words, about `share` of the way along.
fn split(sentence: &str, share: f32) -> (&str, &str) {
    let from = sentence.floor_char_boundary((sentence.len() as f32 * share) as usize);
    let is_gap = |c| c == ' ' || is_han(c);
    let at = sentence[from..].find(is_gap).map(|at| from + at).or_else(|| sentence.rfind(is_gap));
    sentence.split_at(at.unwrap_or(0))
}
