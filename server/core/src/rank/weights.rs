//! The fitted weights.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

#[derive(Deserialize)]
struct File {
    score: BTreeMap<String, f32>,
    relevance: BTreeMap<String, f32>,
}

static FILE: LazyLock<File> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../data/rank/weights.json")).expect("the built-in weights are valid")
});

/// The weights of the score's signals. One that has not been fitted yet weighs nothing.
pub(super) fn of_score<const N: usize>(names: [&str; N]) -> [f32; N] {
    names.map(|name| FILE.score.get(name).copied().unwrap_or_default())
}

/// The same for the terms of the relevance.
pub(super) fn of_relevance<const N: usize>(names: [&str; N]) -> [f32; N] {
    names.map(|name| FILE.relevance.get(name).copied().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::rank::{Backdrop, Signals};

    #[test]
    fn the_file_weighs_exactly_the_signals_that_the_code_computes() {
        let names =
            |weights: &'static BTreeMap<String, f32>| weights.keys().map(String::as_str).collect::<BTreeSet<_>>();
        assert_eq!(names(&FILE.score), Signals::NAMES.into());
        let of_relevance = names(&FILE.relevance).into_iter().filter(|name| !Signals::NAMES.contains(name));
        assert_eq!(of_relevance.collect::<BTreeSet<_>>(), Backdrop::NAMES.into_iter().chain(["behind_best"]).collect());
    }
}
