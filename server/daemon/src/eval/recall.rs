//! Scores recall cases: what is found with the cut off, and what the default cut does to it.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    time::Instant,
};

use anyhow::Context;
use recalld_core::{context::tokens, hit::Hit, limits};
use recalld_engine::Recall;

use super::{
    case::{Case, Loaded, Question},
    report::{Table, mean, percentile, rate, ratio},
    scratch::Scratch,
};

/// The depth of the figures that do not follow `--k`. It is also a recall's default limit.
const FEW: usize = 5;

/// How one question that has evidence fared.
struct Outcome {
    at_k: f64,
    at_few: f64,
    reciprocal_rank: f64,
    /// `None` if none of its evidence is in a session.
    has_sessions: Option<bool>,
    at_few_with_cut: f64,
    tokens: usize,
    milliseconds: f64,
}

/// The outcomes so far, each with its question's kind.
pub(super) struct Tally {
    k: usize,
    rerank: bool,
    answerable: Vec<(String, Outcome)>,
    /// The hits and the context tokens that each question with no evidence got.
    unanswerable: Vec<(String, (usize, usize))>,
}

impl Tally {
    pub fn new(k: usize, rerank: bool) -> Self {
        Self { k, rerank, answerable: Vec::new(), unanswerable: Vec::new() }
    }

    /// Runs a case, and describes its misses.
    pub fn score(&mut self, scratch: &Scratch, case: Case) -> anyhow::Result<Vec<String>> {
        let case = Case { user_id: scratch.fresh_user_id(), ..case };
        let loaded = case.load(&scratch.engine)?;
        let sessions: HashMap<_, _> = case.messages.iter().map(|turn| (&*turn.id, &*turn.session_id)).collect();
        // With a `limit` the cut is off; without one, every default holds.
        let ask = |question: &Question, limit: Option<usize>| {
            scratch.proceed()?;
            let defaults = loaded.recall(question).with_context(|| format!("question {:?}", question.query))?;
            let (min_relevance, limit) = (limit.map(|_| 0.0), limit.unwrap_or(defaults.limit));
            let recalled = scratch.engine.recall(&Recall { limit, min_relevance, rerank: self.rerank, ..defaults });
            recalled.with_context(|| format!("question {:?}", question.query))
        };
        let (answerable, unanswerable): (Vec<_>, Vec<_>) =
            case.questions.iter().partition(|question| !question.evidence.is_empty());

        // A recall counts as a use of its hits, so the headline ones are all made before any other can sway them.
        let limit = self.k.max(FEW);
        let timed = answerable.iter().map(|question| {
            let start = Instant::now();
            anyhow::Ok((ask(question, Some(limit))?.hits, start.elapsed()))
        });
        let timed = timed.collect::<Result<Vec<_>, _>>()?;

        let mut misses = Vec::new();
        for (question, (mut hits, elapsed)) in answerable.into_iter().zip(timed) {
            let evidence: BTreeSet<&str> = question.evidence.iter().map(String::as_str).collect();
            let share = |ids: &[String]| {
                ids.iter().filter(|id| evidence.contains(id.as_str())).count() as f64 / evidence.len() as f64
            };
            let (found, few) = (first_ids(&loaded, &hits, self.k), first_ids(&loaded, &hits, FEW));
            let wanted: Vec<_> =
                evidence.iter().filter_map(|id| sessions.get(id)).filter(|id| !id.is_empty()).collect();
            let has_sessions = |hits: &[Hit]| wanted.iter().all(|session| first_sessions(hits).contains(session));
            if !has_sessions(&hits) && first_sessions(&hits).len() < FEW && hits.len() == limit {
                hits = ask(question, Some(limits::HITS.max))?.hits;
            }
            let by_default = ask(question, None)?;
            let rank = found.iter().position(|id| evidence.contains(id.as_str()));
            let outcome = Outcome {
                at_k: share(&found),
                at_few: share(&few),
                reciprocal_rank: rank.map_or(0.0, |rank| 1.0 / (rank + 1) as f64),
                has_sessions: (!wanted.is_empty()).then(|| has_sessions(&hits)),
                at_few_with_cut: share(&first_ids(&loaded, &by_default.hits, FEW)),
                tokens: tokens(&by_default.context),
                milliseconds: elapsed.as_secs_f64() * 1e3,
            };
            if outcome.at_k < 1.0 {
                let lost: Vec<_> = evidence.iter().copied().filter(|id| !found.iter().any(|got| got == id)).collect();
                misses.push(format!("not found ({}): {}", lost.join(", "), question.query));
            }
            if outcome.at_few_with_cut < outcome.at_few {
                misses.push(format!("found, but cut: {}", question.query));
            }
            self.answerable.push((question.kind.clone(), outcome));
        }
        for question in unanswerable {
            let recalled = ask(question, None)?;
            misses.extend(recalled.hits.first().map(|hit| format!("not silent: {} | {}", question.query, hit.content)));
            self.unanswerable.push((question.kind.clone(), (recalled.hits.len(), tokens(&recalled.context))));
        }
        Ok(misses)
    }

    pub fn tables(&self) -> [Option<Table>; 2] {
        let at_k = format!("recall@{}", self.k);
        let recall = Table::by_kind("recall", &self.answerable, |outcomes| {
            let each = |figure: fn(&Outcome) -> f64| outcomes.iter().map(move |outcome| figure(outcome));
            vec![
                (at_k.as_str(), mean(each(|outcome| outcome.at_k))),
                ("recall@5", mean(each(|outcome| outcome.at_few))),
                ("mrr", mean(each(|outcome| outcome.reciprocal_rank))),
                ("sessions@5", rate(outcomes.iter().filter_map(|outcome| outcome.has_sessions))),
                (
                    "cut_keeps",
                    ratio(each(|outcome| outcome.at_few_with_cut).sum(), each(|outcome| outcome.at_few).sum()),
                ),
                ("tokens", mean(each(|outcome| outcome.tokens as f64))),
                ("p50_ms", percentile(each(|outcome| outcome.milliseconds), 50)),
                ("p99_ms", percentile(each(|outcome| outcome.milliseconds), 99)),
            ]
        });
        let silence = Table::by_kind("silence", &self.unanswerable, |outcomes| {
            vec![
                ("silent", rate(outcomes.iter().map(|&&(hits, _)| hits == 0))),
                ("tokens", mean(outcomes.iter().map(|&&(_, tokens)| tokens as f64))),
            ]
        });
        [recall, silence]
    }
}

fn first_ids(loaded: &Loaded, hits: &[Hit], n: usize) -> Vec<String> {
    first_distinct(hits.iter().flat_map(|hit| loaded.ids(hit)), n).into_iter().map(str::to_owned).collect()
}

fn first_sessions(hits: &[Hit]) -> Vec<&str> {
    first_distinct(hits.iter().filter_map(|hit| Some(hit.item.place().session.as_ref()?.as_str())), FEW)
}

fn first_distinct<'a>(ids: impl Iterator<Item = &'a str>, n: usize) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    ids.filter(|&id| seen.insert(id)).take(n).collect()
}

/// The evidence ids that do not name exactly one item of the case.
pub(super) fn flaws(case: &Case) -> Vec<String> {
    let mut items: HashMap<&str, usize> = HashMap::new();
    for id in case.messages.iter().map(|turn| &turn.id).chain(case.memories.iter().map(|fact| &fact.id)) {
        *items.entry(id).or_default() += 1;
    }
    let evidence: BTreeSet<_> = case.questions.iter().flat_map(|question| &question.evidence).collect();
    let flaw = |id: &String| match items.get(id.as_str()) {
        None => Some(format!("the evidence {id:?} is not in the case, and counts as missed")),
        Some(1) => None,
        Some(n) => Some(format!("the evidence {id:?} names {n} items, and any of them counts as found")),
    };
    evidence.into_iter().filter_map(flaw).collect()
}
