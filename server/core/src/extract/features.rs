//! The words and cues of a sentence as hashed features, which say what its vector blurs: who, when and how surely.

use super::{
    cues::{Cue, LASTING},
    reading::{Reading, Role},
    tokens::{Kind, mix},
};

/// How much a cue counts, and all of a sentence's words together. Chosen by cross-validation on the examples.
const CUE_WEIGHT: f32 = 0.5;
const WORDS_WEIGHT: f32 = 2.0;

/// A hash, and how strongly it is present.
pub(super) type Feature = (u64, f32);

/// Keeps features of different kinds apart when their hashes are mixed.
enum Family {
    Word = 1,
    Stem,
    Opening,
    Ending,
    Cue,
    CuePair,
    Shape,
}

fn members(mut set: u64) -> impl Iterator<Item = u64> + Clone {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| u64::from(set.trailing_zeros()))?;
        set &= set - 1;
        Some(lowest)
    })
}

pub(super) fn features(reading: &Reading) -> Vec<Feature> {
    let mut features = Vec::with_capacity(reading.tokens.len() * 3 + 32);
    // What is asked for says little about what is told beside it.
    let with_role = |role| reading.clauses.iter().filter(|clause| clause.role == role).collect::<Vec<_>>();
    let (tells, details) = (reading.has_role(Role::Telling), reading.details().collect::<Vec<_>>());
    let detailed = !tells && !details.is_empty();
    let role = if tells || detailed { Role::Telling } else { Role::Asking };
    for clause in if detailed { details } else { with_role(role) } {
        let seed = |family: Family| mix(family as u64, role as u64);
        let tokens = &reading.tokens[clause.tokens.clone()];
        let (mut opening, mut last, mut last_pair) = (seed(Family::Opening), 0, 0);
        for (n, token) in tokens.iter().enumerate() {
            let (single, pair) = (mix(seed(Family::Word), token.hash), mix(last, token.hash));
            let third =
                if token.kind == Kind::Han { mix(last_pair, token.hash) } else { mix(seed(Family::Stem), token.stem) };
            features.extend([(single, 1.0), (pair, 1.0), (third, 1.0)]);
            // "Is raining" and "just dropped" are of the moment, whatever the verb.
            let word = &reading.text[token.span.clone()];
            if let Some(inflection) = ["ing", "ed"].iter().position(|end| word.len() > 4 && word.ends_with(end)) {
                features.push((mix(last, inflection as u64), 2.0));
            }
            (last, last_pair) = (single, pair);
            if n < 3 {
                opening = mix(opening, token.hash);
                features.push((opening, 1.5));
            }
        }
        features.push((mix(seed(Family::Ending), last), 1.0));
    }
    let scale = WORDS_WEIGHT / (features.len() as f32 + 10.0).sqrt();
    features.iter_mut().for_each(|(_, weight)| *weight *= scale);

    let told = members(reading.told.0);
    let asked = members(reading.cues.0 & !reading.told.0).map(|cue| cue + 64);
    features.extend(told.clone().chain(asked).map(|cue| (mix(mix(0, Family::Cue as u64), cue), CUE_WEIGHT)));
    for (n, cue) in told.clone().enumerate() {
        let seed = mix(mix(0, Family::CuePair as u64), cue);
        features.extend(told.clone().take(n).map(|other| (mix(seed, other), CUE_WEIGHT / 2.0)));
    }
    let roles = u64::from(tells) + 2 * u64::from(reading.has_role(Role::Asking)) + 8 * u64::from(detailed);
    // Text unlike any example has no cues, and this lets the weights count that against it.
    let subject = 4 + u64::from(reading.told.any(&[Cue::Speaker, Cue::Kin])) + 2 * u64::from(reading.told.any(LASTING));
    features.extend([roles, subject].map(|shape| (mix(mix(0, Family::Shape as u64), shape), CUE_WEIGHT)));
    features
}
