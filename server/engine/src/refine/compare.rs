//! Comparison: the LLM says how each new memory stands to the earlier ones that are close to it.
//!
//! A verdict cannot be checked against a source, so pairs with known answers are mixed in, and all must come out right.

use std::{collections::BTreeMap, sync::LazyLock};

use recalld_core::{
    context, credentials,
    id::ItemId,
    memory::{Action, Memory, Status, Tier},
    reconcile::Relation,
    scope::Place,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{LONGEST, Outcome, Shown, grounding::Reading, parse, withdraw};
use crate::{
    Engine,
    agenda::Ground,
    draft::Draft,
    error::Result,
    holdings::Pool,
    ingest::is_vouched_for,
    ledger::{Ledger, replaces_a_part},
};

/// From this closeness up a pair is judged, and each new memory against at most so many.
const CLOSE: f32 = 0.5;
const NEIGHBOURS: usize = 3;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Supplement,
    Correct,
    Replace,
    Unrelated,
}

#[derive(Deserialize)]
pub(super) struct Control {
    earlier: String,
    later: String,
    right: Vec<Verdict>,
}

static CONTROLS: LazyLock<Vec<Control>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../data/prompts/control-pairs.json")).expect("the built-in pairs are valid")
});

pub(super) enum Pair {
    Control(&'static Control),
    /// The earlier and the later, as they were when they were shown.
    Stored(Box<[Memory; 2]>),
}

#[derive(Deserialize)]
struct Answer {
    verdicts: Vec<Judged>,
}

#[derive(Deserialize)]
struct Judged {
    id: i64,
    verdict: Verdict,
    merged: Option<String>,
}

impl Pair {
    pub fn grounds(&self) -> impl Iterator<Item = Ground> {
        let stored = if let Self::Stored(memories) = self { &memories[..] } else { &[] };
        stored.iter().map(Ground::on_memory)
    }
}

/// Whether local judgement had `later` replace `earlier` as it was stored, and nobody has touched `earlier` since.
fn was_replaced_by_a_guess(earlier: &Memory, later: &Memory) -> bool {
    earlier.current.action == Action::Superseded
        && earlier.superseded_by == Some(later.id)
        && earlier.current.recorded_at == later.recorded_at
        && !(earlier.slot_given || later.slot_given)
}

impl Engine {
    pub(super) fn pairs(&self, draft: &Draft, place: &Place, new: &[ItemId]) -> Option<(Value, Shown)> {
        let (held, ledger) = (draft.held, Ledger::new(self, draft.held, place));
        let is_statement = |memory: &Memory| memory.tier != Tier::Working && memory.content().len() <= LONGEST;
        let is_open = |memory: &Memory| memory.status(draft.now) == Status::Active && is_statement(memory);
        let mut found = BTreeMap::new();
        for new in new.iter().filter_map(|&id| held.memory(id)).filter(|memory| is_open(memory)) {
            let is_known = |known: &Memory| is_open(known) && held.doc(known.id) < held.doc(new.id);
            let near = ledger.nearest(draft, &Pool::around(new), &new.passages[0].vector, is_known);
            let near = near.into_iter().filter(|&(_, closeness)| closeness >= CLOSE).map(|(known, _)| known);
            let tied = new.doubts.into_iter().chain(new.slot.iter().flat_map(|slot| held.in_slot(slot)));
            let tied = tied
                .filter_map(|id| held.memory(id))
                .filter(|known| is_known(known) && Pool::around(known) == Pool::around(new));
            let replaced = held.predecessors(new.id).filter(|it| is_statement(it) && was_replaced_by_a_guess(it, new));
            for known in replaced.chain(tied).take(NEIGHBOURS).chain(near.take(NEIGHBOURS)) {
                let [earlier, later] = if known.time <= new.time { [known, new] } else { [new, known] };
                // Otherwise the earlier has been said or confirmed since the later, and so both hold.
                let is_in_order = earlier.confirmed_at <= later.confirmed_at;
                let is_one_breath = earlier.current.origin == later.current.origin;
                if is_in_order && !is_one_breath && !(earlier.slot_given && later.slot_given) {
                    found.insert((earlier.id, later.id), Pair::Stored(Box::new([earlier.clone(), later.clone()])));
                }
            }
        }
        found.first_key_value()?;
        let mut pairs: Vec<_> = found.into_values().chain(CONTROLS.iter().map(Pair::Control)).collect();
        fastrand::shuffle(&mut pairs);
        let entry = |(id, pair): (u32, &Pair)| {
            let [earlier, later] = match pair {
                Pair::Control(control) => [&control.earlier, &control.later].map(|text| text.as_str().into()),
                Pair::Stored(memories) => memories.each_ref().map(|memory| context::without_blocks(memory.content())),
            };
            json!({"id": id, "earlier": earlier, "later": later})
        };
        Some((json!({"pairs": Vec::from_iter((1..).zip(&pairs).map(entry))}), Shown::Pairs(pairs)))
    }

    pub(super) fn compare(&self, draft: &mut Draft, place: &Place, pairs: &[Pair], answer: &str) -> Result<Outcome> {
        let Some(Answer { verdicts }) = parse(answer) else { return Ok(Outcome::Malformed) };
        let mut stored = Vec::new();
        for (id, pair) in (1..).zip(pairs) {
            match (pair, verdicts.iter().find(|judged| judged.id == id)) {
                (Pair::Control(control), Some(judged)) if control.right.contains(&judged.verdict) => {}
                (Pair::Control(_), _) => return Ok(Outcome::Unsound),
                (Pair::Stored(memories), judged) => stored.extend(judged.map(|judged| (memories, judged))),
            }
        }
        // What is outdated must not be merged into anything first.
        stored.sort_by_key(|(_, judged)| judged.verdict == Verdict::Supplement);
        let (mut ledger, mut taken) = (Ledger::new(self, draft.held, place), 0);
        for (memories, judged) in &stored {
            let is_as_shown = |shown: &Memory| {
                draft.held.memory(shown.id).is_some_and(|now| now.revision == shown.revision)
                    && draft.memory(shown.id).is_some_and(|now| now.current == shown.current)
            };
            if memories.iter().all(is_as_shown) {
                taken += usize::from(self.follow(draft, &mut ledger, memories, judged)?);
            }
        }
        Ok(Outcome::of(taken, stored.len()))
    }

    /// Acts on one verdict, and says whether anything changed.
    fn follow(&self, draft: &mut Draft, ledger: &mut Ledger, pair: &[Memory; 2], judged: &Judged) -> Result<bool> {
        let ([earlier, later], now) = (pair, draft.now);
        let is_replaced = earlier.current.status == Status::Superseded;
        match judged.verdict {
            Verdict::Replace | Verdict::Correct => {
                let is_sure = !is_vouched_for(earlier) && !replaces_a_part(earlier, later);
                let relation = if is_sure { Relation::Replaces } else { Relation::Unsure };
                ledger.resolve_conflicts(draft, later.id, &[(earlier.id, relation)], true);
                if is_sure {
                    draft.edit_memory(later.id).doubts.take_if(|doubted| *doubted == earlier.id);
                }
                // What was a mistake was not true at any time.
                if is_sure && judged.verdict == Verdict::Correct {
                    draft.edit_memory(earlier.id).valid_until.iter_mut().for_each(|end| *end = earlier.time);
                }
            }
            Verdict::Supplement | Verdict::Unrelated if is_replaced => {
                let restored = draft.edit_memory(earlier.id);
                restored.restore(now);
                restored.confirmed_at = earlier.confirmed_at;
            }
            Verdict::Supplement | Verdict::Unrelated => {
                if later.doubts == Some(earlier.id) {
                    draft.edit_memory(later.id).doubts = None;
                }
                if let Some(merged) = judged.merged.as_ref().filter(|_| judged.verdict == Verdict::Supplement) {
                    self.merge(draft, pair, &credentials::mask(merged.trim()))?;
                }
            }
        }
        Ok(pair.iter().any(|shown| draft.memory(shown.id) != Some(shown)))
    }

    /// Makes one memory of two, if `words` say all that each does and nothing else.
    fn merge(&self, draft: &mut Draft, pair: &[Memory; 2], words: &str) -> Result<()> {
        let ([earlier, later], now) = (pair, draft.now);
        let may_merge = |memory: &Memory| {
            memory.current.origin.message.is_some()
                && !is_vouched_for(memory)
                && memory.expires_at.is_none()
                && memory.category == earlier.category
                && Reading::of(memory.content()).follows_from([words])
        };
        let both = pair.iter().map(Memory::content);
        if words.len() > LONGEST || !pair.iter().all(may_merge) || !Reading::of(words).follows_from(both) {
            return Ok(());
        }
        let (passages, survivor) = (self.wording(words)?, draft.edit_memory(earlier.id));
        survivor.absorb(later);
        if words != earlier.content() {
            survivor.reword(Action::Revised, (words.to_owned(), passages), later.current.origin.clone(), now);
            withdraw::note_wording(draft, earlier.id, pair.iter().map(|it| Ground::on_memory(it).own()).collect());
        }
        // Its sentences stay its own too, so that forgetting either memory erases them.
        let sources =
            draft.linked(later.id).flat_map(|turn| turn.stating(later.id).map(|it| (turn.id, it.span.clone())));
        for (turn, span) in sources.collect::<Vec<_>>() {
            draft.edit_message(turn).link(&span, earlier.id, |passage| &mut passage.states);
        }
        draft.edit_memory(later.id).superseded_by = Some(earlier.id);
        draft.archive(later.id, Action::Merged, "the LLM merged it into another memory");
        Ok(())
    }
}
