//! Judges whether anything stored bears out a claim.
//!
//! A search gives the nearest items. One bears the claim out if it is close in meaning, accounts for the claim's words,
//! and does not differ from it in a particular. An agreement is spread over a proposal and a yes, so the turns around a
//! message count towards its words.

use recalld_core::{
    hit::Hit,
    memory::Status,
    message::Role,
    model::Side,
    reconcile::{Relation, SecondOpinion},
    scope::Scope,
    text::excerpt,
};

use super::{claims::Claim, comparison::Comparison};
use crate::{Engine, Recall, error::Result, holdings::Holdings, index::Direction};

/// So many of the best hits are read, and so many bytes of each, and of each turn around one.
const READ: usize = 10;
const READ_BYTES: usize = 1500;
/// From this strength up, a hit bears a claim out. Strength is the share of words, plus half the closeness.
const BORNE_OUT: f32 = 1.0;
/// What it adds that the two would be stored as one memory.
const DUPLICATE: f32 = 0.5;

/// How a claim stands.
pub(super) enum Support {
    Holds,
    /// This hit bears it out, and has been replaced.
    Outdated(Box<Hit>),
    None,
}

impl Engine {
    pub(super) fn support(&self, scope: &Scope, claim: &Claim) -> Result<Support> {
        if claim.text.is_empty() {
            // "As we agreed" alone is wrong only if nothing was ever said.
            let sees_any =
                |held: &Holdings| held.threads.iter().any(|it| !it.is_empty() && scope.place.sees(&it.place));
            return self.read(&scope.owner, |held| Ok(if sees_any(held) { Support::Holds } else { Support::None }));
        }
        // A search that is explained counts as no use of its hits.
        let search = Recall::new(scope.clone(), &claim.as_the_user);
        let mut hits = self.search(&Recall { limit: READ, min_relevance: Some(0.0), explain: true, ..search })?.hits;
        hits.retain(|hit| !claim.by_user || hit.item.role() == Role::User);

        let (calibration, reconciler) = (&self.fitted.calibration, &self.fitted.reconciler);
        let vector = self.models.embedder.embed(Side::Passage, &[&claim.as_the_user])?.remove(0);
        let direction = Direction::new(&calibration.centre(&vector));
        let restated = reconciler.read(&claim.as_the_user, &vector, None);
        let weigh = |held: &Holdings, hit: Hit| {
            let entry = held.get(hit.item.id())?;
            let cosines = entry.indexed.rows.clone().map(|row| held.index.vectors.cosine(&direction, row));
            let (cosine, nearest) = cosines.zip(entry.item.passages()).max_by(|a, b| a.0.total_cmp(&b.0))?;
            let stored = reconciler.read(&entry.item.content()[nearest.span.clone()], &nearest.vector.unit(), None);
            let is_duplicate =
                reconciler.relate(&stored, &restated, &mut SecondOpinion::default()) == Relation::Duplicate;

            let said = excerpt(&hit.content, hit.focus.clone(), READ_BYTES);
            let exchange = turns_around(held, &hit, claim.by_user) + &said;
            let words = Comparison::new(claim, &said, &exchange);
            let strength = words.share() + calibration.closeness(cosine) / 2.0 + DUPLICATE * f32::from(is_duplicate);
            let agrees = || words.has_particulars() && !words.is_opposed() && (is_duplicate || !words.is_swapped());
            (strength >= BORNE_OUT && agrees()).then_some((strength, hit))
        };
        let best = self.read(&scope.owner, |held| {
            Ok(hits.into_iter().filter_map(|hit| weigh(held, hit)).max_by(|a, b| a.0.total_cmp(&b.0)))
        })?;
        Ok(match best {
            Some((_, hit)) if hit.status == Status::Superseded => Support::Outdated(Box::new(hit)),
            Some(_) => Support::Holds,
            None => Support::None,
        })
    }
}

/// The text of the turns around the one that said `hit`. For the user's own words, only what they were answering.
fn turns_around(held: &Holdings, hit: &Hit, by_user: bool) -> String {
    let id = hit.item.id();
    let said_in = if hit.item.message().is_some() { held.doc(id) } else { held.linked(id).next_back() };
    let (before, after) = said_in.map_or((&[][..], &[][..]), |doc| held.around(doc));
    let (back, on) = if by_user { (1, 0) } else { (2, 1) };
    let turns = before.iter().rev().take(back).chain(after.iter().take(on)).map(|&doc| &held.entry(doc).item);
    let turns = turns.filter(|turn| !by_user || turn.role() == Role::Assistant);
    turns.map(|turn| excerpt(turn.content(), 0..0, READ_BYTES) + "\n").collect()
}
