//! Measures each shortlisted document, and the conversation around it, for the ranker.

use recalld_core::rank::{Kinship, Match, Observation, Signals};

use super::{matches::Terms, survey::Survey};
use crate::index::{Doc, RowId};

/// Fewer turns than this from one hand are a remark or two, and no log.
const SHORTEST_LOG: usize = 4;
/// The turns around a candidate whose words count towards its window.
const WINDOW: [isize; 5] = [-3, -2, -1, 1, 2];

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub doc: Doc,
    /// Its best passage.
    pub row: RowId,
    /// The turn where it was said, and the passage of that: itself for a message, and a source for a memory.
    pub said_at: Option<(Doc, RowId)>,
    /// That turn's thread, and its position there.
    pub turn: Option<(usize, usize)>,
    /// Whether that is one of a run of turns from one hand.
    pub in_log: bool,
    pub signals: Signals,
    pub score: f32,
}

impl<'a> Survey<'a> {
    /// A candidate that is not yet scored, and what it is to be scored on.
    pub fn observe(&self, doc: Doc) -> (Candidate, Observation<'a>) {
        let (sight, held) = (self.sight, self.sight.held);
        let entry = held.entry(doc);
        let (own, row) = self.matched(doc);
        let is_memory = entry.item.memory();
        let said_at = is_memory.map_or(Some((doc, row)), |memory| sight.sources(memory).next());
        let memory_entry = if is_memory.is_some() {
            Some(entry)
        } else {
            sight.passage(row).states.first().and_then(|&id| held.get(id))
        };

        // Notes and records from one hand are neighbours only by chance. Turns that change hands answer each other.
        let turns = said_at.map_or(&[][..], |(turn, _)| &held.threads[held.entry(turn).thread].turns);
        let position = said_at.and_then(|(turn, _)| turns.binary_search(&turn).ok()).unwrap_or_default();
        let turn =
            |offset: isize| turns.get(position.checked_add_signed(offset)?).copied().filter(|&turn| sight.sees(turn));
        let hand = |doc: Doc| (held.entry(doc).card.role, held.entry(doc).card.voice);
        let other_hand = |offset| turn(offset).filter(|&turn| hand(turn) != hand(doc));
        let (prompt, reply) = (other_hand(-1), other_hand(1));
        let in_dialogue = prompt.or(reply).is_some();
        let terms = |turn: Option<Doc>| turn.map_or(0, |turn| self.matches.terms(turn));
        let exchange: Terms = terms(Some(doc)) | terms(prompt);
        let window = WINDOW
            .into_iter()
            .chain([0])
            .filter(|_| in_dialogue)
            .fold(exchange, |all, offset| all | terms(turn(offset)));

        let seen = Observation {
            own,
            prompt: prompt.map_or_else(Match::default, |turn| self.matched(turn).0),
            earlier_words: prompt.and(turn(-2)).map_or(0.0, |turn| self.matches.words(turn)),
            exchange_coverage: self.matches.coverage(exchange),
            window_coverage: self.matches.coverage(window),
            session_meaning: own.meaning,
            kinship: Kinship::default(),
            session_words: own.words,
            date_rarity: 0.0,
            by_named_speaker: self.by_named_speaker(entry.card.voice),
            role: entry.card.role,
            turns_before: in_dialogue.then_some(position),
            traits: &entry.indexed.traits,
            memory: memory_entry.and_then(|entry| entry.item.memory()),
            is_memory: is_memory.is_some(),
            uses: memory_entry.map_or(0, |entry| held.usage(entry).count),
        };
        let turn = said_at.map(|(turn, _)| (held.entry(turn).thread, position));
        (
            Candidate {
                doc,
                row,
                said_at,
                turn,
                in_log: !in_dialogue && turns.len() >= SHORTEST_LOG,
                signals: Signals::default(),
                score: 0.0,
            },
            seen,
        )
    }

    /// How a document's own text matches, and the passage that matches best.
    fn matched(&self, doc: Doc) -> (Match, RowId) {
        let rows = &self.sight.held.index.rows;
        // By whether the passage is a question.
        let (mut cosines, mut coverages) = ([f32::MIN; 2], [0.0_f32; 2]);
        let (mut whole, mut best) = (0.0, (f32::MIN, 0));
        for row in self.sight.rows_of(doc) {
            let (cosine, coverage) = (self.cosine(row), self.matches.coverage(self.matches.row_terms(row)));
            let (kind, share) =
                (usize::from(rows[row as usize].is_question), self.sight.held.index.shares[row as usize]);
            (cosines[kind], coverages[kind]) = (cosines[kind].max(cosine), coverages[kind].max(coverage));
            whole += cosine * share;
            let merit = self.meaning(cosine) + 4.0 * coverage - kind as f32;
            if merit > best.0 {
                best = (merit, row);
            }
        }
        let meaning = |cosine: f32| if cosine == f32::MIN { 0.0 } else { self.meaning(cosine) };
        let nearest = cosines[0].max(cosines[1]);
        let matched = Match {
            meaning: meaning(nearest),
            asked_meaning: meaning(cosines[1]),
            whole_meaning: meaning(whole),
            closeness: self.calibration.closeness(nearest),
            words: self.matches.words(doc),
            coverage: self.matches.coverage(self.matches.terms(doc)),
            asked_coverage: coverages[1],
        };
        (matched, best.1)
    }
}
