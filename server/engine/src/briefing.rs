//! What an agent is told without asking: the board, standing instructions, the profile, and all of it in one block.
//!
//! Each is read from the memories as they stand, so none can be stale.

use std::sync::Arc;

use jiff::{Timestamp, civil::Date};
use recalld_core::{
    context::{Block, Heading, Language},
    hit::Hit,
    id::ItemId,
    memory::{Memory, Status, Tier},
    message::Role,
    scope::{Place, Scope},
    settings::Strength,
    text::excerpt,
};
use rustc_hash::FxHashSet;

use crate::{
    Engine, board,
    browse::Described,
    draft::Draft,
    error::Result,
    holdings::{Entry, Holdings, Shelf},
    recall::Recall,
    refine::{Trait, portrait},
    transcript::{Shown, Transcript},
};

/// Six recent turns are given, or down to three when together they are longer than this.
const TURNS: std::ops::RangeInclusive<usize> = 3..=6;
const TURNS_BYTES: usize = 2400;
/// More memories than this fit no sensible budget, so no more are tried.
const MOST_LINES: usize = 200;
const PROFILE_TOKENS: usize = 500;
/// The board may take this many tokens even when that is more than its share of a small budget.
const BOARD_TOKENS: usize = 150;

/// The long-term memories that matter most.
#[derive(Debug, Default)]
pub struct Profile {
    /// A block for a prompt.
    pub text: String,
    /// Those in the block, the most important first.
    pub memories: Vec<Described>,
    /// What still holds of the profile that an LLM wrote.
    pub traits: Vec<Trait>,
}

/// Asks for all that a turn needs.
#[derive(Debug, Clone)]
pub struct BriefingRequest {
    /// Its budget is for the whole block. With no query, the session's last user turn is the query.
    pub recall: Recall,
    /// Whether to give the session's last turns.
    pub recent_turns: bool,
}

impl BriefingRequest {
    /// The budget for a caller who names none.
    pub const DEFAULT_TOKENS: usize = 3000;
}

/// One block, and the items in it.
#[derive(Debug, Default)]
pub struct Briefing {
    /// For a prompt.
    pub context: String,
    /// Oldest first.
    pub recent_turns: Vec<Hit>,
    /// The session's working memory.
    pub board: Vec<Hit>,
    /// How the user asked to be answered.
    pub instructions: Vec<Hit>,
    /// Who the user is.
    pub profile: Vec<Hit>,
    /// The LLM's lines on the memories that `profile` had no room for.
    pub traits: Vec<Hit>,
    /// What bears on the query.
    pub hits: Vec<Hit>,
}

impl Engine {
    /// The user's profile, as the scope's project sees it.
    pub fn profile(&self, scope: &Scope, token_budget: Option<usize>) -> Result<Profile> {
        let budget = token_budget.unwrap_or(PROFILE_TOKENS);
        self.read(&scope.owner, |held| {
            if held.account.settings.strength == Strength::Off {
                return Ok(Profile::default());
            }
            let mut hits = long_term(held, &scope.place, self.clock.now(), |_| true);
            let mut block = Block::new(language_of(&hits), Date::ZERO, budget);
            let traits = portrait(&Draft::new(held, self.clock.now()), &scope.place);
            fill_profile(&mut block, &mut hits, &mut hits_of(&traits), budget);
            let memories =
                hits.iter().filter_map(|hit| hit.item.memory()).map(|memory| self.describe(held, memory)).collect();
            Ok(Profile { text: block.finish(), memories, traits })
        })
    }

    /// All that a turn needs, within one budget.
    pub fn briefing(&self, request: BriefingRequest) -> Result<Briefing> {
        self.briefing_beside(request, &Transcript::default())
    }

    /// As [`briefing`](Self::briefing), less what would only repeat a turn of `transcript`.
    pub fn briefing_beside(&self, request: BriefingRequest, transcript: &Transcript) -> Result<Briefing> {
        let (BriefingRequest { mut recall, recent_turns }, shown) = (request, Shown::new(transcript));
        let (place, now) = (&recall.scope.place, self.clock.now());
        let (mut brief, last_said) = self.read(&recall.scope.owner, |held| {
            if held.account.settings.strength == Strength::Off {
                return Ok((Briefing::default(), None));
            }
            let board: Vec<_> = board::by_worth(held, place, now).into_iter().take(MOST_LINES).map(whole).collect();
            let on_board: FxHashSet<ItemId> = board.iter().map(|hit| hit.item.id()).collect();
            let elsewhere = |memory: &Memory| !on_board.contains(&memory.id);
            let [instructions, profile] =
                [Shelf::Instructions, Shelf::Profile].map(|shelf| lasting(held, place, now, &[shelf], elsewhere));
            let turns = latest_turns(held, place, now);
            let last_said =
                turns.iter().find(|hit| hit.item.role() == Role::User).map(|hit| (hit.item.id(), hit.content.clone()));
            let recent_turns = if recent_turns { turns } else { Vec::new() };
            let (mut lists, known) = ([recent_turns, board, instructions, profile], shown.in_session(held, place));
            for list in &mut lists {
                list.retain(|hit| !known.contains(&hit.item.id()) && !shown.repeats(held, &hit.item));
            }
            recall.exclude.extend(known);
            let [recent_turns, board, instructions, profile] = lists;
            let traits = hits_of(&portrait(&Draft::new(held, now), place));
            Ok((Briefing { recent_turns, board, instructions, profile, traits, ..Briefing::default() }, last_said))
        })?;
        if let Some((id, said)) = last_said.filter(|_| recall.query.trim().is_empty()) {
            recall.query = said;
            recall.exclude.push(id);
        }

        let language = recall.language.unwrap_or_else(|| {
            if recall.query.is_empty() { language_of(&brief.profile) } else { Language::of(&recall.query) }
        });
        let today = self.read(&recall.scope.owner, |held| Ok(self.today(held, &recall)))?;
        let mut block = Block::new(language, today, recall.token_budget);
        let share = |percent: usize, block: &Block| block.left().saturating_mul(percent) / 100;
        let heading = |hit: &Hit| hit.item.memory().and_then(board::section).map_or(Heading::Task, Heading::from);
        block.fill(&mut brief.board, share(45, &block).max(BOARD_TOKENS), heading);
        block.fill(&mut brief.instructions, share(25, &block), |_| Heading::Instructions);
        block.fill(&mut brief.recent_turns, share(45, &block), |_| Heading::RecentTurns);
        brief.recent_turns.reverse();

        if !recall.query.trim().is_empty() {
            let given = [&brief.board, &brief.instructions, &brief.recent_turns].into_iter().flatten();
            let given: Vec<ItemId> =
                given.flat_map(|hit| hit.memory_ids.iter().copied().chain([hit.item.id()])).collect();
            recall.exclude.extend(&given);
            brief.hits = self.search(&recall)?.hits;
            self.read(&recall.scope.owner, |held| {
                brief.hits.retain(|hit| !shown.repeats(held, &hit.item));
                Ok(())
            })?;
            brief.hits.retain(|hit| hit.memory_ids.is_empty() || !hit.memory_ids.iter().all(|id| given.contains(id)));
            block.fill(&mut brief.hits, share(if brief.profile.is_empty() { 100 } else { 70 }, &block), Block::band);
        }
        brief.profile.retain(|entry| {
            brief.hits.iter().all(|hit| hit.status != Status::Active || !hit.memory_ids.contains(&entry.item.id()))
        });
        fill_profile(&mut block, &mut brief.profile, &mut brief.traits, PROFILE_TOKENS);
        brief.context = block.finish();
        Ok(brief)
    }
}

fn hits_of(traits: &[Trait]) -> Vec<Hit> {
    traits.iter().map(|line| line.hit.clone()).collect()
}

/// The user's own words come first. If they do not all fit, the LLM's lines on the rest get a third of the room.
fn fill_profile(block: &mut Block, memories: &mut Vec<Hit>, traits: &mut Vec<Hit>, budget: usize) {
    if traits.is_empty() {
        return block.fill(memories, budget, |_| Heading::Profile);
    }
    let (room, floor) = (budget.min(block.left()), block.left().saturating_sub(budget));
    let mut rest = memories.clone();
    block.fill(memories, room - room / 3, |_| Heading::Profile);
    rest.retain(|hit| memories.iter().all(|shown| shown.item.id() != hit.item.id()));
    traits.retain(|line| line.memory_ids.len() > 1 && rest.iter().any(|hit| line.memory_ids.contains(&hit.item.id())));
    block.fill(traits, block.left() - floor, |_| Heading::Profile);
    rest.retain(|hit| traits.iter().all(|line| !line.memory_ids.contains(&hit.item.id())));
    block.fill(&mut rest, block.left() - floor, |_| Heading::Profile);
    memories.extend(rest);
}

fn whole(entry: &Entry) -> Hit {
    Hit::whole(Arc::clone(&entry.item))
}

fn language_of(hits: &[Hit]) -> Language {
    Language::of(&hits.iter().take(10).map(|hit| hit.content.as_str()).collect::<String>())
}

/// The active memories on `shelves` that are `wanted`, the most important first.
fn lasting(
    held: &Holdings,
    place: &Place,
    now: Timestamp,
    shelves: &[Shelf],
    wanted: impl Fn(&Memory) -> bool,
) -> Vec<Hit> {
    let is_open = |memory: &Memory| !memory.has_expired(now) && wanted(memory);
    held.shelved(place, shelves, MOST_LINES, is_open).into_iter().map(whole).collect()
}

/// The same among all long-term memories.
pub(crate) fn long_term(held: &Holdings, place: &Place, now: Timestamp, wanted: impl Fn(&Memory) -> bool) -> Vec<Hit> {
    let shelves = [Shelf::Instructions, Shelf::Profile];
    lasting(held, place, now, &shelves, |memory| memory.tier == Tier::LongTerm && wanted(memory))
}

/// Newest first, without the sentences that were withdrawn or await a yes.
fn latest_turns(held: &Holdings, place: &Place, now: Timestamp) -> Vec<Hit> {
    let spoken = held
        .turns(place)
        .rev()
        .filter(|entry| place.session.is_some() && matches!(entry.item.role(), Role::User | Role::Assistant));
    let shown = spoken.take(4 * TURNS.end()).filter_map(|entry| {
        let item = &entry.item;
        let open: Vec<_> = item.passages().iter().filter(|passage| !held.hides(passage, now)).collect();
        let sentences: Vec<_> = open.iter().map(|passage| &item.content()[passage.span.clone()]).collect();
        let text = if open.len() == item.passages().len() { item.content().into() } else { sentences.join(" ") };
        let memory_ids = open.iter().flat_map(|passage| &passage.states).copied().collect();
        (!text.is_empty()).then(|| Hit {
            content: excerpt(&text, 0..0, TURNS_BYTES).into_owned(),
            memory_ids,
            ..whole(entry)
        })
    });
    let mut bytes = 0;
    let fits = |(n, hit): &(usize, Hit)| {
        bytes += hit.content.len();
        n < TURNS.start() || (n < TURNS.end() && bytes <= TURNS_BYTES)
    };
    shown.enumerate().take_while(fits).map(|(_, hit)| hit).collect()
}
