//! Scores the candidates, in two rounds.
//!
//! An answer is often spread over an episode, of which only one turn has the query's words. So the second round adds
//! the turns around the leaders of the first, and measures every candidate against those leaders.

use recalld_core::rank::{Backdrop, Kinship, Observation, Signals};
use rustc_hash::FxHashMap;

use super::{observe::Candidate, survey::Survey};
use crate::index::Doc;

/// The best few candidates stand for the query's answer.
const LEADERS: usize = 4;
/// So many turns on each side of a leader join the candidates.
const EPISODE: usize = 4;

/// One of the best few candidates of the first round.
struct Leader {
    candidate: Candidate,
    /// Its chance of being the best answer.
    weight: f32,
}

impl Survey<'_> {
    /// The scored candidates, best first.
    pub fn candidates(&self, limit: usize) -> (Vec<Candidate>, Backdrop) {
        let held = self.sight.held;
        let mut docs = self.shortlist(limit);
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
            seen.session_words = session(candidate).map_or(seen.own.words, |thread| self.matches.thread_words(thread));
            seen.date_rarity = date_rarity;
            self.score(candidate, seen);
        };
        candidates.iter_mut().zip(&mut seen).for_each(|(candidate, seen)| score_in_session(candidate, seen));

        let leaders = self.leaders(&candidates);
        for (thread, position) in
            leaders.iter().filter(|leader| leader.weight > 0.1).filter_map(|leader| leader.candidate.turn)
        {
            for &doc in held.threads[thread].turns[position.saturating_sub(EPISODE)..].iter().take(2 * EPISODE + 1) {
                if self.sight.sees(doc) && !docs.contains(&doc) {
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
        (order.into_iter().map(|n| candidates[n]).collect(), Backdrop::new(self.inquiry, &best, self.sight.count()))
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
        let (turn, time) = (candidate.turn, held.entry(candidate.doc).card.time);
        for leader in leaders {
            let cosine = held.index.vectors.between(leader.candidate.row, candidate.row);
            kinship.logged += leader.weight * f32::from(leader.candidate.in_log);
            kinship.meaning += leader.weight * self.calibration.closeness(cosine).min(1.5);
            let hours = time.duration_since(held.entry(leader.candidate.doc).card.time).as_secs().abs() as f32 / 3600.0;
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
        let near = self.sight.sample_entries().map(|entry| self.inquiry.said_then(&entry.indexed.traits, 1.0));
        ((self.sight.count() as f32 + 20.0) / (near.sum::<f32>() * self.sight.stride + 1.0)).ln().min(5.0)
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
