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
    /// It, that one: the meaning is in an earlier turn.
    Pointer,
    /// There, else: it may be, unless the speaker is the subject.
    WeakPointer,
    /// Said, recommended. It counts only just after a `Listener`: "you said", and not "I told you".
    Told,
    /// Discussed, conversation.
    Chat,
    /// Now, latest.
    Present,
}

const CLASSES: [&str; 7] = ["speaker", "listener", "pointer", "weak pointer", "told", "chat", "present"];

/// In bytes: two English words, or six Chinese characters.
const JUST_AFTER: usize = 18;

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
        let lower = text.to_ascii_lowercase();
        let words = lower.split(|c: char| !c.is_ascii_alphanumeric());
        let at = |word: &str| word.as_ptr().addr() - lower.as_ptr().addr();
        let mut found: Vec<_> = words.filter_map(|word| Some((at(word), *ENGLISH.get(word)?))).collect();
        if text.contains(is_han) {
            found.extend(
                CHINESE.iter().flat_map(|&(word, class)| text.match_indices(word).map(move |(at, _)| (at, class))),
            );
            found.sort_unstable();
        }
        let (mut cues, mut listener) = (Self::default(), None);
        for (at, class) in found {
            listener = if class == Cue::Listener as usize { Some(at) } else { listener };
            cues.0[class] +=
                u32::from(class != Cue::Told as usize || listener.is_some_and(|listener| at - listener <= JUST_AFTER));
        }
        // After "did", the verb is the bare one that a request has too: "did you suggest", "can you suggest".
        cues.0[Cue::Told as usize] += u32::from(lower.contains("did you "));
        cues
    }

    pub(super) fn count(&self, cue: Cue) -> u32 {
        self.0[cue as usize]
    }

    pub(super) fn has(&self, cue: Cue) -> bool {
        self.count(cue) > 0
    }
}
