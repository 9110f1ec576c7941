//! Describes a pair of claims as the numbers that the pair classifier reads. Most are zero, and none is far above 1.

use super::{
    Claim,
    attributes::Arity,
    contrast::{Contrast, Tally},
    lexicon::{Cue, Role},
};
use crate::head::dot;

/// Rises quickly over the first few words, and never passes 1.
fn amount(words: f32) -> f32 {
    words / (words + 1.5)
}

pub(super) fn features(earlier: &Claim, later: &Claim, contrast: &Contrast) -> Vec<f32> {
    let mut row = Vec::with_capacity(192);
    meaning(earlier, later, &mut row);
    wording(contrast, &mut row);
    for claim in [earlier, later] {
        let statement = &claim.statement;
        row.extend(statement.cues.flags().map(f32::from));
        row.extend([amount(statement.weight()), f32::from(statement.chinese)]);
    }
    let (old, new) = (&earlier.statement, &later.statement);
    let both = |cues: &[Cue]| old.cues.any(cues) && new.cues.any(cues);
    let negative = [Cue::Not, Cue::Dislike, Cue::Cease];
    let (old_owned, new_owned) = (!old.owners.is_empty(), !new.owners.is_empty());
    row.extend(
        [
            old.chinese != new.chinese,
            old_owned && old.owners == new.owners,
            old_owned && new_owned && old.owners != new.owners,
            old_owned && !new_owned,
            !old_owned && new_owned,
            old.cues.any(&negative) != new.cues.any(&negative),
            both(&[Cue::Only]),
            both(&[Cue::Past, Cue::Dated]),
            both(&[Cue::Like]),
            both(&[Cue::Copula]),
            new.cues.any(&[Cue::Change, Cue::Now, Cue::Correction, Cue::Cease]),
        ]
        .map(f32::from),
    );
    row
}

/// What the vectors say.
fn meaning(earlier: &Claim, later: &Claim, row: &mut Vec<f32>) {
    let (a, b) = (&earlier.sense, &later.sense);
    let cosine = dot(&a.direction, &b.direction);
    let across = f32::from(earlier.statement.chinese != later.statement.chinese);
    row.extend([cosine * 2.0, cosine * across * 2.0]);
    row.extend([0.2, 0.4, 0.6, 0.8].map(|knee| (cosine - knee).max(0.0) * 3.0));
    for arity in Arity::ALL {
        let (a, b) = (a.attributes(arity), b.attributes(arity));
        row.extend([dot(a, b), dot(a, a), dot(b, b)]);
    }
}

/// What the words say.
fn wording(contrast: &Contrast, row: &mut Vec<f32>) {
    let Contrast { shared, earlier, later, rivals, withdrawn, .. } = contrast;
    let share = |part: f32, rest: f32| part / (part + rest).max(0.1);
    for tally in [shared, earlier, later] {
        let Tally { total, listed, denied, stretches, .. } = *tally;
        row.extend([total, listed, denied, (stretches - 1.0).max(0.0)].map(amount));
        row.extend(tally.zones.into_iter().chain(tally.roles).map(amount));
        row.push(f32::from(total < 0.4));
    }
    row.extend([share(shared.total, earlier.total), share(shared.total, later.total)]);
    row.extend([share(shared.zones[0], earlier.zones[0]), share(shared.zones[0], later.zones[0])]);
    row.extend(earlier.zones.iter().zip(later.zones).map(|(a, b)| a.min(b).min(1.0)));
    let roles = [Role::Attribute, Role::Value, Role::Number, Role::Name, Role::Plain];
    row.extend(roles.map(|role| earlier.role(role).min(later.role(role)).min(1.0)));
    row.extend(rivals.values.into_iter().chain(rivals.settings).chain([rivals.people, rivals.dates]));
    let whole = (shared.total + earlier.total).max(0.1);
    row.extend([withdrawn.total / whole, contrast.admitted / whole]);
    row.extend([withdrawn.total, withdrawn.particulars(), contrast.admitted].map(|words| words.min(1.0)));
    let flags = [contrast.same_opening, contrast.same_ending, contrast.same_measure, contrast.differs_in_particulars()];
    row.extend(flags.map(f32::from));
}
