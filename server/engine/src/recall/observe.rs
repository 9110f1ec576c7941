//! Measures each shortlisted document, and the conversation around it, for the ranker.

use recalld_core::rank::{Backdrop, Kinship, Match, Observation, Signals};
use rustc_hash::FxHashMap;

use super::survey::{Survey, Terms};
use crate::index::{Doc, RowId};

/// The documents that are measured, or three times the limit if that is more.
const SHORTLIST: usize = 96;
/// The best few candidates stand for the query's answer.
const LEADERS: usize = 4;
/// So many turns on each side of a leader join the candidates.
const EPISODE: usize = 4;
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
    in_log: bool,
    pub signals: Signals,
    pub score: f32,
}

/// One of the best few candidates of the first round.
struct Leader {
    candidate: Candidate,
    /// Its chance of being the best answer.
    weight: f32,
}

impl<'a> Survey<'a> {
    /// The scored candidates, best first.
    ///
    /// There are two rounds. An answer is often spread over an episode, of which only one turn has the query's words,
    /// so the second round adds the turns around the leaders of the first, and measures all against those leaders.
    pub fn candidates(&self, limit: usize) -> (Vec<Candidate>, Backdrop) {
        let held = self.sight.held;
        let mut docs = self.shortlist(SHORTLIST.max(3 * limit));
        let (mut candidates, mut seen): (Vec<_>, Vec<_>) = docs.iter().map(|&doc| self.observe(doc)).unzip();

        let session = |candidate: &Candidate| {
            Some(candidate.turn?.0).filter(|&thread| held.threads[thread].place.session.is_some())
        };
        let mut session_meaning: FxHashMap<usize, f32> = FxHashMap::default();
        for (thread, seen) in
            candidates.iter().zip(&seen).filter_map(|(candidate, seen)| Some((session(candidate)?, seen)))
        {
            let best = session_meaning.entry(thread).or_insert(f32::MIN);
            *best = best.max(seen.own.meaning);
        }
        let date_rarity = self.date_rarity();
        let score_in_session = |candidate: &mut Candidate, seen: &mut Observation| {
            seen.session_meaning = session(candidate).map_or(seen.own.meaning, |thread| session_meaning[&thread]);
            seen.session_words = session(candidate).map_or(seen.own.words, |thread| self.thread_words[thread]);
            seen.date_rarity = date_rarity;
            self.score(candidate, seen);
        };
        candidates.iter_mut().zip(&mut seen).for_each(|(candidate, seen)| score_in_session(candidate, seen));

        let leaders = self.leaders(&candidates);
        for (thread, position) in
            leaders.iter().filter(|leader| leader.weight > 0.1).filter_map(|leader| leader.candidate.turn)
        {
            for &doc in held.threads[thread].turns[position.saturating_sub(EPISODE)..].iter().take(2 * EPISODE + 1) {
                if self.sight.sees[doc as usize] && !docs.contains(&doc) {
                    docs.push(doc);
                    let (mut candidate, mut observation) = self.observe(doc);
                    score_in_session(&mut candidate, &mut observation);
                    candidates.push(candidate);
                    seen.push(observation);
                }
            }
        }
        for (candidate, seen) in candidates.iter_mut().zip(&mut seen) {
            seen.kinship = self.kinship(candidate, &leaders);
            score_in_session(candidate, seen);
        }
        let order = best_first(&candidates);
        let best: Vec<_> = order.iter().take(LEADERS).map(|&n| &seen[n]).collect();
        (order.into_iter().map(|n| candidates[n]).collect(), Backdrop::new(self.inquiry, &best, self.sight.docs.len()))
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

    fn leaders(&self, candidates: &[Candidate]) -> Vec<Leader> {
        let mut leaders: Vec<Leader> = Vec::new();
        for candidate in best_first(candidates).into_iter().map(|n| candidates[n]) {
            let turn = candidate.turn;
            if leaders.len() == LEADERS {
                break;
            } else if turn.is_none() || leaders.iter().all(|leader| leader.candidate.turn != turn) {
                let weight = leaders.first().map_or(1.0, |best| odds(&candidate, &best.candidate));
                leaders.push(Leader { candidate, weight });
            }
        }
        let total: f32 = leaders.iter().map(|leader| leader.weight).sum();
        leaders.iter_mut().for_each(|leader| leader.weight /= total);
        leaders
    }

    fn kinship(&self, candidate: &Candidate, leaders: &[Leader]) -> Kinship {
        let mut kinship = Kinship::default();
        let held = self.sight.held;
        let (turn, time) = (candidate.turn, held.entry(candidate.doc).item.time());
        for leader in leaders {
            let cosine = held.index.vectors.between(leader.candidate.row, candidate.row);
            kinship.logged += leader.weight * f32::from(leader.candidate.in_log);
            kinship.meaning += leader.weight * self.calibration.closeness(cosine).min(1.5);
            let hours =
                time.duration_since(held.entry(leader.candidate.doc).item.time()).as_secs().abs() as f32 / 3600.0;
            kinship.days += leader.weight / (1.0 + hours / 72.0);
            if let Some(((_, here), (_, there))) =
                turn.zip(leader.candidate.turn).filter(|(here, there)| here.0 == there.0)
            {
                kinship.turns += leader.weight / (1.0 + here.abs_diff(there).max(1) as f32 / 3.0);
            }
        }
        // A candidate that scored nearly as well as the best needs no company, so that a lone old answer is not buried.
        let standing = leaders.first().map_or(0.0, |best| odds(candidate, &best.candidate).min(1.0));
        [&mut kinship.turns, &mut kinship.days].into_iter().for_each(|near| *near = near.max(standing));
        kinship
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
        let terms = |turn: Option<Doc>| turn.map_or(0, |turn| self.doc_terms[turn as usize]);
        let exchange: Terms = terms(Some(doc)) | terms(prompt);
        let window = WINDOW
            .into_iter()
            .chain([0])
            .filter(|_| in_dialogue)
            .fold(exchange, |all, offset| all | terms(turn(offset)));

        let seen = Observation {
            own,
            prompt: prompt.map_or_else(Match::default, |turn| self.matched(turn).0),
            earlier_words: prompt.and(turn(-2)).map_or(0.0, |turn| self.doc_words[turn as usize]),
            exchange_coverage: self.coverage(exchange),
            window_coverage: self.coverage(window),
            session_meaning: own.meaning,
            kinship: Kinship::default(),
            session_words: own.words,
            date_rarity: 0.0,
            by_named_speaker: self.by_named_speaker(doc),
            role: entry.item.role(),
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
            asked_meaning: meaning(cosines[1]),
            whole_meaning: meaning(whole),
            closeness: self.calibration.closeness(nearest),
            words: self.doc_words[doc as usize],
            coverage: self.coverage(self.doc_terms[doc as usize]),
            asked_coverage: coverages[1],
        };
        (matched, best.1)
    }
}

/// How likely `candidate` is to be the answer, against `best`. Scores are log-odds, softened here.
fn odds(candidate: &Candidate, best: &Candidate) -> f32 {
    ((candidate.score - best.score) * 0.7).exp()
}

/// Positions in `candidates`. Of two that tie, the later stored comes first.
fn best_first(candidates: &[Candidate]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..candidates.len()).collect();
    order.sort_unstable_by(|&a, &b| {
        candidates[b].score.total_cmp(&candidates[a].score).then(candidates[b].doc.cmp(&candidates[a].doc))
    });
    order
}
