//! Turns candidates into hits: a memory and its message become one, and what says the same is set aside.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use recalld_core::{
    hit::Hit,
    id::ItemId,
    item::Item,
    memory::{Memory, Status},
    text::{Term, fold, sentences, terms},
};
use rustc_hash::FxHashSet;

use super::{observe::Candidate, survey::Survey};
use crate::index::{Doc, RowId};

/// A hit shows about this many bytes of a message, around the passage that matched.
const SHOWN_BYTES: usize = 1200;
/// A message is shown as its memory when the memory's sentences are this much of it.
const MOSTLY: f32 = 0.7;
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
    survey: &'a Survey<'a>,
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
            let doc = held.doc(newer).filter(|&doc| self.survey.sight.sees[doc as usize]);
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
            .filter(|&&doc| {
                sight.sees[doc as usize] && held.entry(doc).card.voice != held.entry(candidate.doc).card.voice
            })
            .map(|&doc| Arc::clone(&held.entry(doc).item));
        let doubted = ranked.hit.memory_ids.iter().flat_map(|&id| held.doubters(id).rev());
        let newer = doubted.filter(|&doc| sight.sees[doc as usize]).map(|doc| held.entry(doc).item.id()).next();
        ranked.yields_to = ranked.hit.replacement.as_ref().map(|item| item.id()).or(newer);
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
        match sight.as_of.map(|then| memory.content_as_of(then)).filter(|&then| then != memory.content()) {
            Some(then) => hit.content = then.to_owned(),
            None if entry.indexed.rows.contains(&row) => hit.focus = sight.passage(row).span.clone(),
            None => {}
        }
        hit.replacement = (hit.status == Status::Superseded).then(|| self.replacement(memory)).flatten();
        Ranked { hit, yields_to: None, is_copy: false, prompt: None, row }
    }

    fn replacement(&self, memory: &'a Memory) -> Option<Arc<Item>> {
        let sight = self.survey.sight;
        Some(Arc::clone(&sight.held.get(sight.replacement(memory)?.id)?.item))
    }

    /// Shows the passages around `row` that stand as it does, or the memory that they amount to.
    fn as_turn(&self, doc: Doc, row: RowId, matched: Option<&'a Memory>) -> Ranked {
        let (sight, held) = (self.survey.sight, self.survey.sight.held);
        let entry = held.entry(doc);
        let message = entry.item.message().expect("a turn is a message");
        let best = sight.passage(row);
        let outdated_by = sight.outdated_by(message, best);
        let margin =
            SHOWN_BYTES.saturating_sub(best.span.len()) / if message.content.len() > SHOWN_BYTES { 2 } else { 1 };
        let shown: Vec<_> = (sight.rows_of(doc).map(|row| (row, sight.passage(row))))
            .filter(|(_, passage)| {
                passage.span.start + margin >= best.span.start && passage.span.end <= best.span.end + margin
            })
            .filter(|(_, passage)| sight.outdated_by(message, passage).is_some() == outdated_by.is_some())
            .collect();

        let is_open = |memory: &&Memory| {
            let same_standing = (sight.status(memory) == Status::Superseded) == outdated_by.is_some();
            same_standing && held.doc(memory.id).is_some_and(|doc| sight.sees[doc as usize])
        };
        let stated = || best.states.iter().filter_map(|&id| held.memory(id));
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
                let sentence = self.best_sentence(text, row);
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

    /// The sentence of a passage that has the most of the query's terms.
    fn best_sentence(&self, passage: &str, row: RowId) -> Range<usize> {
        let sentences = sentences(passage);
        if sentences.len() < 2 || self.survey.row_terms[row as usize] == 0 {
            return 0..passage.len();
        }
        let wanted: FxHashSet<Term> = self.survey.inquiry.wording.terms.iter().map(|&(term, _)| term).collect();
        let matches =
            |span: &Range<usize>| FxHashSet::from_iter(terms(&passage[span.clone()])).intersection(&wanted).count();
        sentences.into_iter().rev().max_by_key(matches).unwrap_or(0..passage.len())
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
