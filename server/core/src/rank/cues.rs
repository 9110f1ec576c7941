//! Small closed classes of words, from `data/rank/cues.*.txt`.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::text::{is_han, list_entries};

#[derive(Clone, Copy)]
pub(super) enum Cue {
    /// I, my, we.
    Speaker,
    /// You, your.
    Listener,
    /// That one, it: the meaning is in an earlier turn.
    Pointer,
    /// Said, recommended: with `Listener`, the query is about the assistant's own words.
    Told,
    /// Now, latest.
    Present,
}

const CLASSES: [&str; 5] = ["speaker", "listener", "pointer", "told", "present"];

/// How many words of each class a text has.
#[derive(Default)]
pub(super) struct Cues([u32; CLASSES.len()]);

fn entries(file: &'static str) -> impl Iterator<Item = (&'static str, usize)> {
    list_entries(file).filter_map(|line| line.split_once(':')).flat_map(|(class, words)| {
        let class = CLASSES.iter().position(|&known| known == class).expect("the built-in classes are known");
        words.split_whitespace().map(move |word| (word, class))
    })
}

static ENGLISH: LazyLock<FxHashMap<&str, usize>> =
    LazyLock::new(|| entries(include_str!("../../data/rank/cues.en.txt")).collect());
static CHINESE: LazyLock<Vec<(&str, usize)>> =
    LazyLock::new(|| entries(include_str!("../../data/rank/cues.zh.txt")).collect());

impl Cues {
    pub(super) fn of(text: &str) -> Self {
        let mut cues = Self::default();
        let lower = text.to_ascii_lowercase();
        lower
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter_map(|word| ENGLISH.get(word))
            .for_each(|&class| cues.0[class] += 1);
        if text.contains(is_han) {
            CHINESE.iter().for_each(|&(word, class)| cues.0[class] += text.matches(word).count() as u32);
        }
        cues
    }

    pub(super) fn count(&self, cue: Cue) -> u32 {
        self.0[cue as usize]
    }

    pub(super) fn has(&self, cue: Cue) -> bool {
        self.count(cue) > 0
    }
}
