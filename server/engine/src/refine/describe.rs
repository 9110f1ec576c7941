//! A session's summary and the weekly profile. Each line is shown only for as long as all that it cites holds.

use std::sync::Arc;

use jiff::SignedDuration;
use recalld_core::{context, credentials, hit::Hit, id::ItemId, memory::Memory, scope::Place};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    LONGEST, Outcome, Shown,
    grounding::Reading,
    named, parse,
    turns::{self, Turn},
};
use crate::{
    agenda::{Aspect, Ground, Line, Note, Paper, Subject, Work},
    briefing::long_term,
    draft::Draft,
};

const SUMMARISED_TURNS: usize = 40;
const PROFILED_MEMORIES: std::ops::RangeInclusive<usize> = 3..=80;
const PROFILE_AGE: SignedDuration = SignedDuration::from_hours(7 * 24);
const MOST_LINES: usize = 12;

/// A line of the profile that an LLM wrote.
#[derive(Debug, Clone)]
pub struct Trait {
    /// Its part of the profile.
    pub aspect: Aspect,
    /// Its words and the memories that it cites, as a hit on the first of those.
    pub hit: Hit,
}

#[derive(Deserialize)]
struct Answer {
    lines: Vec<Proposal>,
}

#[derive(Deserialize)]
struct Proposal {
    sources: Vec<i64>,
    text: String,
    aspect: Option<Aspect>,
}

fn profile_of(place: &Place) -> Subject {
    Subject::Profile(place.project.clone())
}

/// Changes the note on `subject`, which is made if there is none.
fn amend(draft: &mut Draft, subject: Subject, change: impl FnOnce(&mut Note)) {
    let known = draft.held.agenda.note_on(&subject);
    let mut note = known.map_or_else(|| Note::new(subject, Vec::new(), draft.now), |(_, note)| note.clone());
    note.written_at = Some(draft.now);
    change(&mut note);
    draft.file(known.map(|(key, _)| key), Paper::Note(note));
}

/// Writes the lines of `answer` to which `check` gives grounds.
fn write(
    draft: &mut Draft,
    subject: Subject,
    answer: &str,
    check: impl Fn(&Proposal) -> Option<Vec<Ground>>,
) -> Outcome {
    let Some(Answer { lines: proposals }) = parse(answer) else { return Outcome::Malformed };
    let proposed = proposals.len();
    let checked = |mut proposal: Proposal| {
        proposal.text = credentials::mask(proposal.text.trim()).into_owned();
        let grounds = (proposal.text.len() <= LONGEST).then(|| check(&proposal))??;
        Some(Line { text: proposal.text, aspect: proposal.aspect, grounds })
    };
    let lines: Vec<_> = proposals.into_iter().take(MOST_LINES).filter_map(checked).collect();
    let outcome = Outcome::of(lines.len(), proposed);
    amend(draft, subject, |note| note.lines = lines);
    outcome
}

/// Records that the LLM has been given these turns.
pub(super) fn note_turns(draft: &mut Draft, place: &Place, turns: &[ItemId]) {
    let held = draft.held;
    amend(draft, Subject::Session(place.clone()), |note| {
        note.turns.extend(turns);
        note.turns.sort_by_key(|&id| held.doc(id));
        note.turns.dedup();
        note.turns.drain(..note.turns.len().saturating_sub(SUMMARISED_TURNS));
        note.written_at = None;
    });
}

pub(super) fn summary_request(draft: &Draft, place: &Place) -> Option<(Value, Shown)> {
    let (_, note) = draft.held.agenda.note_on(&Subject::Session(place.clone()))?;
    let shown = turns::shown(draft, &note.turns);
    (note.written_at.is_none() && !shown.is_empty()).then(|| (turns::input(&shown), Shown::Turns(shown)))
}

pub(super) fn summarise(draft: &mut Draft, place: &Place, turns: &[Turn], answer: &str) -> Outcome {
    write(draft, Subject::Session(place.clone()), answer, |line| {
        let cited: Vec<_> = line.sources.iter().map(|&id| named(turns, id)).collect::<Option<_>>()?;
        let is_sound = Reading::of(&line.text).reports(cited.iter().map(|turn| turn.text.as_str()));
        is_sound.then(|| cited.iter().flat_map(|turn| turn.sentences.clone()).collect())
    })
}

/// What still holds of a session's summary.
pub(crate) fn summary(draft: &Draft, place: &Place) -> String {
    let note = draft.held.agenda.note_on(&Subject::Session(place.clone()));
    Vec::from_iter(note.into_iter().flat_map(|(_, note)| note.current(draft)).map(|line| line.text.as_str())).join("\n")
}

fn profiled(draft: &Draft, place: &Place) -> Option<Vec<Hit>> {
    let wanted = |memory: &Memory| memory.content().len() <= LONGEST;
    let mut hits = long_term(draft.held, place, draft.now, wanted);
    hits.truncate(*PROFILED_MEMORIES.end());
    PROFILED_MEMORIES.contains(&hits.len()).then_some(hits)
}

pub(super) fn is_profile_due(draft: &Draft, place: &Place) -> bool {
    let agenda = &draft.held.agenda;
    let written_at = agenda.note_on(&profile_of(place)).and_then(|(_, note)| note.written_at);
    let mut queued = agenda.tasks.values().filter(|task| task.work == Work::Profile);
    written_at.is_none_or(|time| draft.now.duration_since(time) >= PROFILE_AGE)
        && !queued.any(|task| task.place(draft.held).is_some_and(|other| other.project == place.project))
        && profiled(draft, place).is_some()
}

/// Keeps a profile that could not be written from being asked for after every batch.
pub(super) fn put_off_profile(draft: &mut Draft, place: &Place) {
    amend(draft, profile_of(place), |_| {});
}

pub(super) fn profile_request(draft: &Draft, place: &Place) -> Option<(Value, Shown)> {
    let hits = profiled(draft, place)?;
    let mut memories: Vec<_> = hits.iter().filter_map(|hit| hit.item.memory()).collect();
    memories.sort_by_key(|memory| memory.confirmed_at);
    let entry = |(id, memory): (u32, &&Memory)| {
        let mut entry = json!({"id": id, "text": context::without_blocks(memory.content())});
        if memory.edited_at.is_some() || draft.held.predecessors(memory.id).any(|it| it.valid_until == Some(it.time)) {
            entry["corrected"] = true.into();
        }
        memory.speaker.iter().for_each(|name| entry["name"] = name.as_str().into());
        entry
    };
    let input = json!({"memories": Vec::from_iter((1..).zip(&memories).map(entry))});
    Some((input, Shown::Memories(memories.into_iter().map(Ground::on_memory).collect())))
}

pub(super) fn portray(draft: &mut Draft, place: &Place, memories: &[Ground], answer: &str) -> Outcome {
    let held = draft.held;
    write(draft, profile_of(place), answer, |line| {
        let grounds: Vec<_> = line.sources.iter().map(|&id| named(memories, id).copied()).collect::<Option<_>>()?;
        let cited: Vec<_> = grounds.iter().filter_map(|ground| held.memory(ground.id)).collect();
        let is_sound = line.aspect.is_some()
            && cited.iter().zip(&grounds).all(|(memory, ground)| Ground::on_memory(memory) == *ground)
            && cited.iter().all(|memory| memory.speaker == cited[0].speaker)
            && Reading::of(&line.text).follows_from(cited.iter().map(|memory| memory.content()));
        is_sound.then_some(grounds)
    })
}

/// What still holds of the profile of `place`'s project, or else of the one that all projects share.
pub(crate) fn portrait(draft: &Draft, place: &Place) -> Vec<Trait> {
    let agenda = &draft.held.agenda;
    let note = agenda.note_on(&profile_of(place)).or_else(|| agenda.note_on(&Subject::Profile(None)));
    let as_trait = |line: &Line| {
        let memory_ids: Vec<_> = line.grounds.iter().map(|ground| ground.id).collect();
        let first = Hit::whole(Arc::clone(&draft.held.get(*memory_ids.first()?)?.item));
        Some(Trait { aspect: line.aspect?, hit: Hit { content: line.text.clone(), memory_ids, ..first } })
    };
    note.into_iter().flat_map(|(_, note)| note.current(draft)).filter_map(as_trait).collect()
}
