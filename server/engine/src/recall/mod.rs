//! Recall: from a query to hits and a context block.
//!
//! `question` settles what is asked, `sight` what the request may see, and `survey` measures that by meaning and by
//! `matches` of words. Where it is large, `scout` first finds the parts worth reading. `shortlist` picks a hundred or so
//! documents, `observe` measures them and `rounds` scores them. `present` turns the best into hits, and `select`
//! reranks, orders and cuts those. Both models run while no lock is held.

mod matches;
mod observe;
mod present;
mod question;
mod rounds;
mod scout;
mod select;
mod shortlist;
mod sight;
mod survey;
mod tally;

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use recalld_core::{
    context::{Block, Language},
    hit::Hit,
    id::ItemId,
    invalid::Invalid,
    item::Filter,
    limits,
    message::Role,
    rank::{Backdrop, default_cut},
    scope::Scope,
    settings::Strength,
};
use recalld_store::Usage;
pub use select::Cut;

use crate::{Engine, clock::Moment, error::Result, holdings::Holdings};
use present::{Presenter, Ranked};
use question::Question;
use sight::Sight;
use survey::Survey;

/// So many candidates that were left out are explained.
const NEAR_MISSES: usize = 20;

/// A search.
#[derive(Debug, Clone)]
pub struct Recall {
    /// Whose memory, and from where.
    pub scope: Scope,
    /// If empty, the last user turn of `turns`.
    pub query: String,
    /// The latest turns, oldest first.
    pub turns: Vec<(Role, String)>,
    /// The most hits to give.
    pub limit: usize,
    /// The default follows the user's memory strength.
    pub min_relevance: Option<f32>,
    /// Bounds the context block.
    pub token_budget: usize,
    /// The question's "now".
    pub asked_at: Option<Moment>,
    /// Asks what was true then.
    pub as_of: Option<Timestamp>,
    /// Whether to blend in the cross-encoder.
    pub rerank: bool,
    /// Narrows the search.
    pub filter: Filter,
    /// Whether to give near misses. Such a recall is no use of its hits.
    pub explain: bool,
    /// Whether to search archived memories too.
    pub include_archived: bool,
    /// The zone of `asked_at`, if it has no offset.
    pub zone: Option<TimeZone>,
    /// The default is the query's.
    pub language: Option<Language>,
    /// Items that the caller has already.
    pub exclude: Vec<ItemId>,
}

impl Recall {
    /// A search with every default.
    pub fn new(scope: Scope, query: impl Into<String>) -> Self {
        Self {
            scope,
            query: query.into(),
            turns: Vec::new(),
            limit: 5,
            min_relevance: None,
            token_budget: 1500,
            asked_at: None,
            as_of: None,
            rerank: false,
            filter: Filter::default(),
            explain: false,
            include_archived: false,
            zone: None,
            language: None,
            exclude: Vec::new(),
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        limits::QUERY.check("query", self.query.len())?;
        limits::BATCH.check("messages", self.turns.len())?;
        if self.min_relevance.is_some_and(|cut| !(0.0..=1.0).contains(&cut)) {
            return Err(Invalid::new("min_relevance", "must be from 0 to 1"));
        }
        limits::HITS.check("limit", self.limit)
    }
}

/// What a search found.
#[derive(Debug, Default)]
pub struct Recalled {
    /// Best first.
    pub hits: Vec<Hit>,
    /// The hits, for a prompt.
    pub context: String,
    /// With `explain`, the best of what was left out.
    pub near_misses: Vec<(Hit, Cut)>,
}

/// All that the ranker saw of one query, for fitting its weights.
#[derive(Debug, Default)]
pub struct Candidates {
    /// Every candidate, best first. A memory and its message both appear, as the same hit.
    pub hits: Vec<Hit>,
    /// The terms of their relevance.
    pub backdrop: Backdrop,
    /// The number of items that they were drawn from.
    pub read: usize,
}

impl Engine {
    /// Finds what bears on a query.
    pub fn recall(&self, request: &Recall) -> Result<Recalled> {
        let question = self.question(request)?;
        let mut recalled = self.answer(request, &question)?;
        let language = request.language.unwrap_or_else(|| Language::of(&question.inquiry.wording.text));
        let mut block = Block::new(language, question.today, request.token_budget);
        block.fill(&mut recalled.hits.clone(), request.token_budget, Block::band);
        recalled.context = block.finish();
        Ok(recalled)
    }

    /// The hits, with no context block.
    pub(crate) fn search(&self, request: &Recall) -> Result<Recalled> {
        self.answer(request, &self.question(request)?)
    }

    /// The hits that reading all of a large user's items would give, for checking how many of them Recall finds.
    pub fn search_exhaustively(&self, request: &Recall) -> Result<Recalled> {
        self.answer(request, &Question { exhaustive: true, ..self.question(request)? })
    }

    /// The day on which the request is asked, where it is asked.
    pub(crate) fn today(&self, held: &Holdings, request: &Recall) -> Date {
        let asked_at = request.asked_at.unwrap_or(request.as_of.unwrap_or(self.clock.now()).into());
        asked_at.day_in(&self.zone(request.zone.as_ref(), &held.account.settings))
    }

    fn answer(&self, request: &Recall, question: &Question) -> Result<Recalled> {
        let mut recalled = Recalled::default();
        if question.strength != Strength::Off {
            let near_misses = if request.explain { NEAR_MISSES } else { 0 };
            let reranked = if request.rerank { select::RERANKED } else { 0 };
            let wanted = (request.limit + near_misses).max(reranked);
            let (ranked, backdrop) = self.rank(request, question, |presenter| presenter.best(wanted))?;
            let cut = request.min_relevance.unwrap_or(default_cut(question.strength));
            (recalled.hits, recalled.near_misses) = select::select(ranked, &backdrop, cut, request.limit);
            recalled.near_misses.truncate(near_misses);
            if !request.explain {
                self.count_uses(&request.scope, &recalled.hits)?;
            }
        }
        Ok(recalled)
    }

    /// Every candidate with its signals, before any is merged or cut.
    pub fn candidates(&self, request: &Recall) -> Result<Candidates> {
        let question = self.question(request)?;
        let mut read = 0;
        let (ranked, backdrop) = self.rank(request, &question, |presenter| {
            read = presenter.survey.runs.iter().map(|run| run.docs.len()).sum();
            presenter.all()
        })?;
        Ok(Candidates { hits: ranked.into_iter().map(|ranked| ranked.hit).collect(), backdrop, read })
    }

    /// The hits that `present` chooses, with the reranker's opinion if it is asked for.
    fn rank(
        &self,
        request: &Recall,
        question: &Question,
        present: impl FnOnce(Presenter) -> Vec<Ranked>,
    ) -> Result<(Vec<Ranked>, Backdrop)> {
        let (mut ranked, backdrop) = self.read(&request.scope.owner, |held: &Holdings| {
            let sight = Sight::new(held, request, &question.own_turns, self.clock.now());
            let survey = Survey::new(&sight, question, &self.fitted.calibration);
            let _timed = tracing::trace_span!("rank").entered();
            let (candidates, backdrop) = survey.candidates(request.limit);
            Ok((present(Presenter::new(&survey, candidates)), backdrop))
        })?;
        if request.rerank {
            select::rerank(&mut ranked, question, self.models.reranker.as_ref())?;
        }
        Ok((ranked, backdrop))
    }

    pub(crate) fn count_uses(&self, scope: &Scope, hits: &[Hit]) -> Result<()> {
        let used =
            hits.iter().filter(|hit| hit.relevance >= default_cut(Strength::Strong)).flat_map(|hit| &hit.memory_ids);
        self.read(&scope.owner, |held| {
            let uses = &mut *held.uses.lock();
            for entry in used.filter_map(|&id| held.get(id)) {
                uses.add(entry.key, Usage { count: 1, last_second: self.clock.now().as_second() });
            }
            Ok(())
        })
    }
}
