//! Notices when turns sent with no project clearly belong to a known one.

use std::collections::HashMap;

use recalld_core::{fitted::Fitted, id::ProjectId, message::Role, scope::Place, text::find_word};

use super::prepare::Turn;
use crate::{holdings::Holdings, index::Direction};

/// A project's items must be at least as close as an answer is to its question.
const CLOSE: f32 = 1.0;
/// And closer by this much than anything elsewhere.
const MARGIN: f32 = 0.3;
/// Each place is judged by its latest items, so that the cost does not grow with its history.
const LATEST_ITEMS: usize = 16;
const LATEST_PLACES: usize = 64;
const LOOKED_AT: usize = 2000;

/// The project that the request's last user turn names, or else is plainly nearest to.
pub(super) fn suggest(held: &Holdings, place: &Place, turns: &[Turn], fitted: &Fitted) -> Option<ProjectId> {
    let turn = turns.iter().rfind(|turn| turn.role == Role::User).filter(|_| place.project.is_none())?;
    let in_use = held.threads.iter().rev().filter(|thread| thread.place != *place && !thread.is_empty());
    let threads: Vec<_> = in_use.take(LATEST_PLACES).collect();
    let mut closeness: HashMap<Option<&ProjectId>, f32> =
        threads.iter().map(|thread| (thread.place.project.as_ref(), 0.0)).collect();
    closeness.keys().flatten().next()?;

    let sentence = turn.passages.iter().max_by_key(|passage| passage.span.len())?;
    let direction = Direction::new(&fitted.calibration.centre(&sentence.vector.unit()));
    for thread in threads {
        let docs = [&thread.turns, &thread.memories].into_iter().flat_map(|docs| docs.iter().rev().take(LATEST_ITEMS));
        let rows = docs.flat_map(|&doc| held.entry(doc).indexed.rows.clone().take(LATEST_ITEMS));
        let best = closeness.entry(thread.place.project.as_ref()).or_default();
        *best = rows
            .map(|row| fitted.calibration.closeness(held.index.vectors.cosine(&direction, row)))
            .fold(*best, f32::max);
    }
    let text = &turn.content[..turn.content.floor_char_boundary(LOOKED_AT)];
    let named =
        |project: Option<&ProjectId>| project.is_some_and(|project| find_word(text, project.as_str()).is_some());
    let mut ranked: Vec<_> = closeness
        .into_iter()
        .map(|(project, close)| (project, close + if named(project) { 0.8 } else { 0.0 }))
        .collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (project, best) = ranked[0];
    project.filter(|_| best >= CLOSE && ranked.get(1).is_none_or(|(_, next)| best - next >= MARGIN)).cloned()
}
