//! Turns candidates into hits: a memory and its message become one, and what says the same is set aside.

use std::{cmp::Reverse, collections::VecDeque, mem::discriminant, ops::Range, sync::Arc};

use recalld_core::{
    hit::Hit,
    id::ItemId,
    item::Item,
    memory::{Memory, Status},
    text::{Term, fold, sentences, terms},
};
use rustc_hash::FxHashSet;

use super::{observe::Candidate, sight::Standing, survey::Survey};
use crate::index::{Doc, RowId};

/// A hit shows about this many bytes of a message, around the passage that matched.
const SHOWN_BYTES: usize = 1200;
/// A message is shown as its memory when the memory's sentences are this much of it.
const MOSTLY: f32 = 0.7;
/// A longer match is narrowed, so that a tight budget cuts around the right words.
const FOCUS_BYTES: usize = 200;
const MOST_SOURCES: usize = 8;
/// The cosine from which two passages say nearly the same.
const NEARLY_SAME: f32 = 0.9;

/// A hit that is not yet ordered or cut.
pub(super) struct Ranked {
    pub hit: Hit,
    /// The memory that it must rank below.
    pub yields_to: Option<ItemId>,
    /// Whether a better hit says the very same.
    pub is_copy: bool,
    /// The other person's turn that it replies to, which a reranker needs to make sense of it.
    pub prompt: Option<Arc<Item>>,
    row: RowId,
}

pub(super) struct Presenter<'a> {
    pub survey: &'a Survey<'a>,
    waiting: VecDeque<Candidate>,
}

impl<'a> Presenter<'a> {
    pub fn new(survey: &'a Survey<'a>, candidates: Vec<Candidate>) -> Self {
        Self { survey, waiting: candidates.into() }
    }

    pub fn all(self) -> Vec<Ranked> {
        self.waiting.iter().map(|candidate| self.present(candidate)).collect()
    }

    /// At least the `wanted` best distinct hits, and the replacement of each that is outdated.
    pub fn best(mut self, wanted: usize) -> Vec<Ranked> {
        let held = self.survey.sight.held;
        let mut chosen: Vec<Ranked> = Vec::new();
        let mut unhindered = 0;
        while let Some(candidate) = self.waiting.pop_front().filter(|_| unhindered < wanted) {
            let mut ranked = self.present(&candidate);
            if chosen.iter().any(|better| is_shown_by(&ranked.hit, &better.hit)) {
                continue;
            }
            let alike: Vec<_> = chosen
                .iter()
                .filter(|better| {
                    held.index.vectors.between(better.row, ranked.row) > NEARLY_SAME
                        && better.hit.status == ranked.hit.status
                })
                .collect();
            ranked.is_copy = alike.iter().any(|better| self.is_copy(&ranked.hit, &better.hit));
            ranked.hit.signals.crowd(alike.iter().filter(|better| !better.is_copy).count());
            unhindered += usize::from(alike.is_empty());
            chosen.push(ranked);
        }
        for newer in chosen.iter().filter_map(|ranked| ranked.yields_to).collect::<Vec<_>>() {
            let doc = held.doc(newer).filter(|&doc| self.survey.sight.sees(doc));
            if let Some(doc) = doc.filter(|_| !chosen.iter().any(|ranked| ranked.stands_for(newer))) {
                chosen.push(self.present(&self.survey.candidate(doc)));
            }
        }
        chosen
    }

    /// The same words from the same speaker are one fact, unless they tell of different days.
    fn is_copy(&self, hit: &Hit, better: &Hit) -> bool {
        let tells_when = self.survey.sight.held.get(hit.item.id()).is_some_and(|entry| entry.indexed.traits.tells_when);
        let words = |hit: &Hit| fold(&hit.content).matches(char::is_alphanumeric).collect::<String>();
        let dated = tells_when || self.survey.inquiry.is_dated();
        hit.item.speaker() == better.item.speaker()
            && (!dated || hit.item.day() == better.item.day())
            && words(hit) == words(better)
    }

    fn present(&self, candidate: &Candidate) -> Ranked {
        let (sight, held) = (self.survey.sight, self.survey.sight.held);
        let own_memory = held.entry(candidate.doc).item.memory();
        let mut ranked = match (own_memory, candidate.said_at) {
            (Some(memory), None) => self.as_memory(memory, candidate.row, None),
            (_, said_at) => {
                let (doc, row) = said_at.unwrap_or((candidate.doc, candidate.row));
                self.as_turn(doc, row, own_memory)
            }
        };
        ranked.hit.signals = candidate.signals;
        let before = candidate.turn.and_then(|(thread, position)| held.threads[thread].turns[..position].last());
        ranked.prompt = before
            .filter(|&&doc| sight.sees(doc) && held.entry(doc).card.voice != held.entry(candidate.doc).card.voice)
            .map(|&doc| Arc::clone(&held.entry(doc).item));
        let doubted = ranked.hit.memory_ids.iter().flat_map(|&id| held.doubters(id).rev());
        let newer = doubted.filter(|&doc| sight.sees(doc)).map(|doc| held.entry(doc).item.id()).next();
        ranked.yields_to = ranked.hit.replacement.as_ref().map(|(id, _)| *id).or(newer);
        ranked
    }

    /// `found_in` is the source message that matched, if one did.
    fn as_memory(&self, memory: &'a Memory, row: RowId, found_in: Option<Doc>) -> Ranked {
        let (sight, held) = (self.survey.sight, self.survey.sight.held);
        let entry = held.get(memory.id).expect("the memory is held");
        let others = sight.sources(memory).map(|(doc, _)| doc).filter(|&doc| Some(doc) != found_in);
        let sources =
            found_in.into_iter().chain(others).take(MOST_SOURCES).filter_map(|doc| held.entry(doc).item.message());
        let mut hit = Hit { status: sight.status(memory), ..Hit::whole(Arc::clone(&entry.item)) };
        hit.message_ids = sources.map(|message| message.message_id.clone()).collect();
        if sight.words(memory) != memory.content() {
            hit.content = sight.words(memory).to_owned();
        } else if entry.indexed.rows.contains(&row) {
            let span = &sight.passage(row).span;
            let focus = self.focus(&memory.content()[span.clone()], row);
            hit.focus = span.start + focus.start..span.start + focus.end;
        }
        hit.replacement = (hit.status == Status::Superseded).then(|| self.replacement(memory)).flatten();
        Ranked { hit, yields_to: None, is_copy: false, prompt: None, row }
    }

    fn replacement(&self, memory: &'a Memory) -> Option<(ItemId, String)> {
        let sight = self.survey.sight;
        sight.replacement(memory).map(|newer| (newer.id, sight.words(newer).to_owned()))
    }

    /// Shows the passages around `row` that stand as it does, or the memory that they amount to.
    fn as_turn(&self, doc: Doc, row: RowId, matched: Option<&'a Memory>) -> Ranked {
        let (sight, held) = (self.survey.sight, self.survey.sight.held);
        let entry = held.entry(doc);
        let message = entry.item.message().expect("a turn is a message");
        let best = sight.passage(row);
        let stated = || best.states.iter().filter_map(|&id| held.memory(id));
        let standing = sight.standing(message, best);
        let outdated_by = match standing {
            Standing::Current => None,
            Standing::Outdated(memory) => Some(memory),
            Standing::Mixed => match matched.or_else(|| self.nearest(stated())) {
                Some(memory) => return self.as_memory(memory, row, Some(doc)),
                None => stated().find(|memory| sight.outdates(memory, message)),
            },
        };
        let margin =
            SHOWN_BYTES.saturating_sub(best.span.len()) / if message.content.len() > SHOWN_BYTES { 2 } else { 1 };
        let shown: Vec<_> = (sight.rows_of(doc).map(|row| (row, sight.passage(row))))
            .filter(|(_, passage)| {
                passage.span.start + margin >= best.span.start && passage.span.end <= best.span.end + margin
            })
            .filter(|(_, passage)| discriminant(&sight.standing(message, passage)) == discriminant(&standing))
            .collect();

        let is_open = |memory: &&Memory| {
            let same_standing = (sight.status(memory) == Status::Superseded) == outdated_by.is_some();
            same_standing && held.doc(memory.id).is_some_and(|doc| sight.sees(doc))
        };
        if let Some(memory) = matched.or_else(|| stated().next()).filter(is_open) {
            let bytes = |of_memory: bool| {
                shown
                    .iter()
                    .filter(|(_, p)| !of_memory || p.states == [memory.id])
                    .map(|(_, p)| p.span.len())
                    .sum::<usize>() as f32
            };
            if bytes(true) >= MOSTLY * bytes(false) {
                return self.as_memory(memory, row, Some(doc));
            }
        }

        let (mut content, mut focus, mut last) = (String::new(), 0..0, None);
        for &(shown_row, passage) in &shown {
            content.push_str(match last {
                Some((before, end)) if before + 1 == shown_row => &message.content[end..passage.span.start],
                Some(_) => " … ",
                None => "",
            });
            let text = &message.content[passage.span.clone()];
            if shown_row == row {
                let sentence = self.focus(text, row);
                focus = content.len() + sentence.start..content.len() + sentence.end;
            }
            content.push_str(text);
            last = Some((shown_row, passage.span.end));
        }
        let mut memory_ids: Vec<_> = shown.iter().flat_map(|(_, passage)| &passage.states).copied().collect();
        memory_ids.dedup();
        let hit = Hit {
            item: Arc::clone(&entry.item),
            status: if outdated_by.is_some() { Status::Superseded } else { Status::Active },
            content,
            focus,
            message_ids: vec![message.message_id.clone()],
            memory_ids,
            replacement: outdated_by.and_then(|memory| self.replacement(memory)),
            relevance: 0.0,
            signals: Default::default(),
        };
        Ranked { hit, yields_to: None, is_copy: false, prompt: None, row }
    }

    /// Of the `memories` that are seen, the one nearest to the query.
    fn nearest(&self, memories: impl Iterator<Item = &'a Memory>) -> Option<&'a Memory> {
        let sight = self.survey.sight;
        let cosine = |memory: &Memory| Some(self.survey.cosine(sight.rows_of(sight.held.doc(memory.id)?).next()?));
        let seen = memories.filter_map(|memory| Some((memory, cosine(memory)?)));
        seen.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(memory, _)| memory)
    }

    /// The sentence of a long passage, or the clause of a long sentence, that has the most of the query's terms.
    fn focus(&self, passage: &str, row: RowId) -> Range<usize> {
        if passage.len() <= FOCUS_BYTES || self.survey.matches.row_terms(row) == 0 {
            return 0..passage.len();
        }
        let parts = sentences(passage).into_iter().flat_map(|sentence| {
            let is_long = sentence.len() > FOCUS_BYTES;
            let clauses = passage[sentence.clone()].split_inclusive(move |c| is_long && matches!(c, ',' | '，' | ';'));
            clauses.scan(sentence.start, |at, clause| Some(std::mem::replace(at, *at + clause.len())..*at))
        });
        let wanted: FxHashSet<Term> = self.survey.inquiry.wording.terms.iter().map(|&(term, _)| term).collect();
        let matches =
            |span: &Range<usize>| FxHashSet::from_iter(terms(&passage[span.clone()])).intersection(&wanted).count();
        parts.min_by_key(|span| Reverse(matches(span))).unwrap_or(0..passage.len())
    }
}

impl Ranked {
    /// Whether it shows `memory` as it now stands.
    pub fn stands_for(&self, memory: ItemId) -> bool {
        self.hit.status == Status::Active && self.hit.memory_ids.contains(&memory)
    }
}

/// Whether `better` already shows the item of `hit`, or the sentence that `hit` is the memory of.
fn is_shown_by(hit: &Hit, better: &Hit) -> bool {
    hit.status == better.status && (hit.item.id() == better.item.id() || better.memory_ids.contains(&hit.item.id()))
}
