//! Describes a pair of claims as the numbers that the pair classifier reads. Most are zero, and none is above 3.

use super::{
    Claim,
    attributes::Arity,
    contrast::{Contrast, Tally},
    lexicon::{Cue, Role},
    statement::Statement,
};
use crate::head::dot;

/// Rises quickly over the first few words, and never passes 1.
fn amount(words: f32) -> f32 {
    words / (words + 1.5)
}

pub(super) fn features(earlier: &Claim, later: &Claim, contrast: &Contrast) -> Vec<f32> {
    let mut row = Vec::with_capacity(320);
    meaning(earlier, later, &mut row);
    wording(contrast, &mut row);
    patterns(&earlier.statement, &later.statement, contrast, &mut row);
    for claim in [earlier, later] {
        let statement = &claim.statement;
        row.extend(statement.cues.flags().map(f32::from));
        row.extend([amount(statement.weight()), f32::from(statement.chinese)]);
    }
    let (old, new) = (&earlier.statement, &later.statement);
    let both = |cues: &[Cue]| old.cues.any(cues) && new.cues.any(cues);
    let (old_owned, new_owned) = (!old.owners.is_empty(), !new.owners.is_empty());
    row.extend(
        [
            old.chinese != new.chinese,
            old_owned && old.owners == new.owners,
            old_owned && new_owned && old.owners != new.owners,
            old_owned && !new_owned,
            !old_owned && new_owned,
            old.is_negative() != new.is_negative(),
            old.domains & new.domains != 0,
            old.domains != 0 && new.domains != 0 && old.domains & new.domains == 0,
            old.cues.has(Cue::Speaker) != new.cues.has(Cue::Speaker),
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
    let (a, b) = (&earlier.reading, &later.reading);
    let cosine = dot(&a.direction, &b.direction);
    let across = f32::from(earlier.statement.chinese != later.statement.chinese);
    row.extend([cosine * 2.0, cosine * across * 2.0]);
    row.extend([0.2, 0.4, 0.6, 0.8].map(|knee| (cosine - knee).max(0.0) * 3.0));
    row.extend(a.views(b, cosine).map(|value| (value * 0.5).clamp(-2.0, 2.0)));
    row.extend(a.manners.iter().chain(&b.manners));
    for arity in Arity::ALL {
        let (a, b) = (a.attributes(arity), b.attributes(arity));
        row.extend([dot(a, b), dot(a, a), dot(b, b)]);
    }
    // Which attribute they agree on. Slight agreement is left at zero, which the classifier skips.
    row.extend(a.attributes.iter().zip(&b.attributes).map(|(a, b)| if a * b > 0.1 { a * b } else { 0.0 }));
}

/// Combinations that a reader would settle on at a glance, and that are too rare to be learnt from their parts.
fn patterns(old: &Statement, new: &Statement, contrast: &Contrast, row: &mut Vec<f32>) {
    let Contrast { shared, earlier, later, .. } = contrast;
    let both = |cue| old.cues.has(cue) && new.cues.has(cue);
    let own_topics = earlier.zones[0].min(later.zones[0]) > 0.4;
    let no_new_topic = later.zones[0] < 0.4;
    let other_value = no_new_topic && earlier.zones[1].min(later.zones[1]) > 0.4 && !new.cues.has(Cue::Addition);
    let tastes = both(Cue::Like) && !both(Cue::Only);
    let same_frame = other_value && !tastes && earlier.zones[0] < 0.4 && earlier.zones[2].min(later.zones[2]) == 0.0;
    let only =
        |tally: &Tally, role| tally.role(role) > 0.0 && tally.total - tally.role(role) - tally.role(Role::Light) < 0.6;
    let changes = new.cues.any(&[Cue::Change, Cue::Now, Cue::Correction]);
    let patterns = [
        own_topics,
        // Each gives its own figure for its own occasion: "nine on weekdays", "eleven on Sundays".
        contrast.rivals.settings.contains(&1.0) && contrast.rivals.numbers > 0.0 && !changes,
        // All that the later says of the matter is that it is over.
        new.cues.has(Cue::Cease) && contrast.withdrawn.total > 0.4 && contrast.withdrawn.total >= shared.total - 0.4,
        later.role(Role::Quality) > 0.0 && earlier.role(Role::Quality) == 0.0 && !changes,
        contrast.exchanged && no_new_topic && !tastes && earlier.leads == later.leads && shared.zones[0] > 0.9,
        tastes && !contrast.reverses(),
        // What is denied of a known thing is often news about it: "the lift isn't cleaned".
        later.denied > 0.4 && shared.total > 0.4 && earlier.total > 0.4,
        earlier.roles.iter().zip(later.roles).take(Role::Light as usize).any(|(a, b)| a.min(b) > 0.0),
        [Role::Holds, Role::Gathers, Role::Attribute].iter().any(|&role| later.role(role) > 0.0) && shared.total > 0.4,
        shared.role(Role::Happens) > 0.0 && both(Cue::Past),
        own_topics && shared.zones[0] > 0.0,
        same_frame && shared.zones[0] > 0.9,
        same_frame && shared.zones[0] > 0.9 && both(Cue::Copula),
        same_frame && shared.total > 0.9 && both(Cue::Only),
        same_frame && shared.role(Role::Holds) > 0.0,
        same_frame && shared.role(Role::Attribute) > 0.0,
        same_frame && contrast.rivals.values[1] > 0.0 && shared.role(Role::Gathers) == 0.0 && !both(Cue::Like),
        same_frame && only(earlier, Role::Number) && only(later, Role::Number),
        other_value && changes && shared.total > 0.9,
        other_value && changes && old.domains & new.domains != 0,
        no_new_topic && contrast.reverses() && earlier.total.min(later.total) < 0.6,
        no_new_topic && contrast.reverses() && changes,
        !contrast.reverses() && earlier.total + later.total < 0.9,
        contrast.reverses() && old.is_negative() != new.is_negative() && earlier.total + later.total < 1.4,
        only(earlier, Role::Number) && only(later, Role::Number),
        old.cues.has(Cue::Like) != new.cues.has(Cue::Like) && !old.cues.has(Cue::Only) && !new.cues.has(Cue::Only),
        (earlier.role(Role::Number) > 0.0) != (later.role(Role::Number) > 0.0) && shared.role(Role::Number) == 0.0,
        contrast.withdrawn.total > 0.0 && contrast.admitted > 0.0,
    ];
    row.extend(patterns.map(|holds| f32::from(holds) * 2.0));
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
    // A value is replaced by one of its own kind, and the words before it tell the kind: "is in", "is a", "uses".
    for cue in [Cue::Place, Cue::Copula, Cue::Article, Cue::Determiner, Cue::Purpose, Cue::Goal, Cue::Pivot] {
        let (old, new) = (earlier.leads.has(cue), later.leads.has(cue));
        row.extend([old && new, old && !new, !old && new].map(f32::from));
    }
    row.extend([share(shared.total, earlier.total), share(shared.total, later.total)]);
    row.extend([share(shared.zones[0], earlier.zones[0]), share(shared.zones[0], later.zones[0])]);
    row.extend(earlier.zones.iter().zip(later.zones).map(|(a, b)| a.min(b).min(1.0)));
    let roles = [Role::Attribute, Role::Value, Role::Number, Role::Name, Role::Plain];
    row.extend(roles.map(|role| earlier.role(role).min(later.role(role)).min(1.0)));
    row.extend(rivals.values.into_iter().chain(rivals.settings).chain([
        rivals.people,
        rivals.dates,
        rivals.numbers * 2.0,
    ]));
    let whole = (shared.total + earlier.total).max(0.1);
    row.extend([withdrawn.total / whole, contrast.admitted / whole]);
    row.extend([withdrawn.total, withdrawn.particulars(), contrast.admitted].map(|words| words.min(1.0)));
    let flags = [contrast.same_opening, contrast.same_ending, contrast.same_measure, contrast.differs_in_particulars()];
    row.extend(flags.map(f32::from));
    let (swapped, rival_domain) = (contrast.swapped, earlier.domains & later.domains != 0);
    row.extend([swapped, swapped && later.zones[0] == 0.0, rival_domain, contrast.exchanged].map(f32::from));
}
