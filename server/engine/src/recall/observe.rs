//! Measures each shortlisted document, and the conversation around it, for the ranker.

use recalld_core::rank::{Backdrop, Match, Observation, Signals};
use rustc_hash::FxHashMap;

use super::survey::{Survey, Terms};
use crate::index::{Doc, RowId};

/// The documents that are measured, or three times the limit if that is more.
const SHORTLIST: usize = 96;
/// The best few candidates stand for the query's answer.
const LEADERS: usize = 4;
/// The turns around a candidate whose words count towards its window.
const WINDOW: [isize; 5] = [-3, -2, -1, 1, 2];

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub doc: Doc,
    /// Its best passage.
    pub row: RowId,
    /// The turn where it was said, and the passage of that: itself for a message, and a source for a memory.
    pub said_at: Option<(Doc, RowId)>,
    pub signals: Signals,
    pub score: f32,
}

impl<'a> Survey<'a> {
    /// The scored candidates, best first.
    pub fn candidates(&self, limit: usize) -> (Vec<Candidate>, Backdrop) {
        let held = self.sight.held;
        let (mut candidates, mut seen): (Vec<_>, Vec<_>) =
            self.shortlist(SHORTLIST.max(3 * limit)).into_iter().map(|doc| self.observe(doc)).unzip();

        let thread = |candidate: &Candidate| {
            Some(held.entry(candidate.said_at?.0).thread).filter(|&thread| held.threads[thread].place.session.is_some())
        };
        let mut session_best: FxHashMap<usize, (f32, f32)> = FxHashMap::default();
        for (thread, seen) in
            candidates.iter().zip(&seen).filter_map(|(candidate, seen)| Some((thread(candidate)?, seen)))
        {
            let (words, meaning) = session_best.entry(thread).or_insert((0.0, f32::MIN));
            (*words, *meaning) = (words.max(seen.own.words), meaning.max(seen.own.meaning));
        }
        let best_coverage = seen.iter().fold(0.0, |best: f32, seen| best.max(seen.own.coverage));
        let date_rarity = self.date_rarity();
        for (candidate, seen) in candidates.iter_mut().zip(&mut seen) {
            if let Some(thread) = thread(candidate) {
                (seen.session_best_words, seen.session_best_meaning) = session_best[&thread];
                seen.session_words = self.thread_words[thread];
            }
            (seen.best_coverage, seen.date_rarity) = (best_coverage, date_rarity);
            self.score(candidate, seen);
        }

        let leaders: Vec<Candidate> =
            best_first(&candidates).into_iter().take(LEADERS).map(|n| candidates[n]).collect();
        for (candidate, seen) in candidates.iter_mut().zip(&mut seen) {
            seen.likeness_to_best = self.likeness(candidate, &leaders);
            self.score(candidate, seen);
        }
        let order = best_first(&candidates);
        let backdrop = Backdrop::new(
            self.inquiry,
            &order.iter().take(LEADERS).map(|&n| &seen[n]).collect::<Vec<_>>(),
            self.sight.docs.len(),
        );
        (order.into_iter().map(|n| candidates[n]).collect(), backdrop)
    }

    /// A document that was not shortlisted, scored as if it were alone in its session.
    pub fn candidate(&self, doc: Doc) -> Candidate {
        let (mut candidate, seen) = self.observe(doc);
        self.score(&mut candidate, &seen);
        candidate
    }

    fn score(&self, candidate: &mut Candidate, seen: &Observation) {
        candidate.signals = Signals::new(self.inquiry, seen);
        candidate.score = candidate.signals.score();
    }

    /// The mean closeness to the leaders, leaving out those from the candidate's own turn.
    fn likeness(&self, candidate: &Candidate, leaders: &[Candidate]) -> f32 {
        let turn = |candidate: &Candidate| candidate.said_at.map_or(candidate.doc, |(doc, _)| doc);
        let others = leaders.iter().filter(|leader| turn(leader) != turn(candidate));
        let closeness = others
            .map(|leader| self.calibration.closeness(self.sight.held.index.vectors.between(leader.row, candidate.row)));
        let (sum, count) =
            closeness.fold((0.0, 0.0), |(sum, count), closeness| (sum + closeness.min(2.0), count + 1.0));
        sum / f32::max(count, 1.0)
    }

    fn date_rarity(&self) -> f32 {
        if !self.inquiry.is_dated() {
            return 0.0;
        }
        let docs = &self.sight.docs;
        let near: f32 =
            docs.iter().map(|&doc| self.inquiry.said_then(&self.sight.held.entry(doc).indexed.traits, 1.0)).sum();
        ((docs.len() as f32 + 20.0) / (near + 1.0)).ln().min(5.0)
    }

    fn observe(&self, doc: Doc) -> (Candidate, Observation<'a>) {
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
        let turn = |offset: isize| {
            turns.get(position.checked_add_signed(offset)?).copied().filter(|&turn| sight.sees[turn as usize])
        };
        let hand = |doc: Doc| (held.entry(doc).item.role(), held.entry(doc).item.speaker());
        let other_hand = |offset| turn(offset).filter(|&turn| hand(turn) != hand(doc));
        let (prompt, reply) = (other_hand(-1), other_hand(1));
        let in_dialogue = prompt.or(reply).is_some();
        let matched = |turn: Option<Doc>| turn.map_or_else(Match::default, |turn| self.matched(turn).0);
        let terms = |turn: Option<Doc>| turn.map_or(0, |turn| self.doc_terms[turn as usize]);
        let exchange: Terms = terms(Some(doc)) | terms(prompt);
        let window = WINDOW
            .into_iter()
            .chain([0])
            .filter(|_| in_dialogue)
            .fold(exchange, |all, offset| all | terms(turn(offset)));

        let seen = Observation {
            own,
            prompt: matched(prompt),
            reply: matched(reply),
            earlier_words: prompt.and(turn(-2)).map_or(0.0, |turn| self.doc_words[turn as usize]),
            exchange_coverage: self.coverage(exchange),
            window_coverage: self.coverage(window),
            session_words: own.words,
            session_best_words: own.words,
            session_best_meaning: own.meaning,
            likeness_to_best: 0.0,
            best_coverage: own.coverage,
            date_rarity: 0.0,
            by_named_speaker: self.by_named_speaker(doc),
            role: entry.item.role(),
            turns_before: in_dialogue.then_some(position),
            traits: &entry.indexed.traits,
            memory: memory_entry.and_then(|entry| entry.item.memory()),
            is_memory: is_memory.is_some(),
            uses: memory_entry.map_or(0, |entry| held.usage(entry).count),
        };
        (Candidate { doc, row, said_at, signals: Signals::default(), score: 0.0 }, seen)
    }

    /// How a document's own text matches, and the passage that matches best.
    fn matched(&self, doc: Doc) -> (Match, RowId) {
        let rows = &self.sight.held.index.rows;
        // By whether the passage is a question.
        let (mut cosines, mut coverages) = ([f32::MIN; 2], [0.0_f32; 2]);
        let (mut whole, mut best) = (0.0, (f32::MIN, 0));
        for row in self.sight.rows_of(doc) {
            let (cosine, coverage) = (self.cosine(row), self.coverage(self.row_terms[row as usize]));
            let (kind, share) = (usize::from(rows[row as usize].is_question), rows[row as usize].share);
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
            stated_meaning: meaning(cosines[0]),
            asked_meaning: meaning(cosines[1]),
            whole_meaning: meaning(whole),
            closeness: self.calibration.closeness(nearest),
            words: self.doc_words[doc as usize],
            coverage: self.coverage(self.doc_terms[doc as usize]),
            stated_coverage: coverages[0],
            asked_coverage: coverages[1],
        };
        (matched, best.1)
    }
}

/// Positions in `candidates`. Of two that tie, the later stored comes first.
fn best_first(candidates: &[Candidate]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..candidates.len()).collect();
    order.sort_unstable_by(|&a, &b| {
        candidates[b].score.total_cmp(&candidates[a].score).then(candidates[b].doc.cmp(&candidates[a].doc))
    });
    order
}
