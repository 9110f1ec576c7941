//! Judges whether anything stored bears out a claim.

use recalld_core::{hit::Hit, memory::Status, message::Role, model::Side, scope::Scope};

use super::claims::Claim;
use crate::{Engine, Recall, error::Result, index::Direction, keywords::Keywords};

/// So many of the best hits are read.
const READ: usize = 10;

/// How a claim stands.
pub(super) enum Support {
    Holds,
    /// This hit bears it out, and has been replaced.
    Outdated(Box<Hit>),
    None,
}

impl Engine {
    pub(super) fn support(&self, scope: &Scope, claim: &Claim) -> Result<Support> {
        let claimed = Keywords::of(&claim.text);
        if claimed.telling.is_empty() {
            let sees_any = |held: &crate::holdings::Holdings| {
                Ok(held.threads.iter().any(|thread| !thread.is_empty() && scope.place.sees(&thread.place)))
            };
            return Ok(if self.read(&scope.owner, sees_any)? { Support::Holds } else { Support::None });
        }
        let search = Recall::new(scope.clone(), &claim.text);
        let mut hits = self.search(&Recall { limit: READ, min_relevance: Some(0.0), explain: true, ..search })?.hits;
        hits.retain(|hit| !claim.by_user || hit.item.role() == Role::User);
        let calibration = &self.fitted.calibration;
        let direction =
            Direction::new(&calibration.centre(&self.models.embedder.embed(Side::Query, &[&claim.text])?[0]));
        let strength = |hit: &Hit| {
            let stored = Keywords::of(&hit.content);
            let share = claimed.telling.intersection(&stored.telling).count() as f32 / claimed.telling.len() as f32;
            let passages = hit.item.passages().iter().map(|it| Direction::new(&calibration.centre(&it.vector.unit())));
            share + passages.map(|it| calibration.closeness(direction.cosine(&it))).fold(0.0, f32::max) / 2.0
        };
        let best = hits.into_iter().map(|hit| (strength(&hit), hit)).max_by(|a, b| a.0.total_cmp(&b.0));
        Ok(match best.filter(|(strength, _)| *strength >= 1.0) {
            Some((_, hit)) if hit.status == Status::Superseded => Support::Outdated(Box::new(hit)),
            Some(_) => Support::Holds,
            None => Support::None,
        })
    }
}
