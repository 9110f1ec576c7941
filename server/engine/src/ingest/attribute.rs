//! Reads which of the speaker's attributes a request names when it gives no value: "my address", "我住在哪里".

use std::sync::LazyLock;

use recalld_core::{
    memory::Memory,
    text::{Term, mostly_chinese, terms},
};
use rustc_hash::FxHashSet;

use crate::phrases::{Phrases, lines, spaced};

const FILES: [&str; 2] =
    [include_str!("../../data/attribute-names.en.txt"), include_str!("../../data/attribute-names.zh.txt")];
const PRONOUNS: [&str; 2] = ["speaker", "others"];

static WHOSE: LazyLock<[Phrases; 2]> = LazyLock::new(|| PRONOUNS.map(|name| Phrases::named(name, FILES)));
static NAMES: LazyLock<Vec<(&str, FxHashSet<Term>)>> = LazyLock::new(|| {
    let named = lines(FILES).filter(|(list, _)| !PRONOUNS.contains(list));
    named.map(|(attributes, names)| (attributes, terms(names).into_iter().collect())).collect()
});

/// The slots' attributes that `about` names, if it says nothing else.
pub(super) fn named(about: &str) -> Vec<&'static str> {
    let ([speaker, others], text) = (&*WHOSE, spaced(about));
    let words: Vec<_> = terms(about).into_iter().filter(|term| !term.is_pair()).collect();
    if words.is_empty() || !speaker.is_in(&text) || others.is_in(&text) {
        return Vec::new();
    }
    let line = NAMES.iter().find(|(_, names)| words.iter().all(|word| names.contains(word)));
    line.into_iter().flat_map(|(attributes, _)| attributes.split(' ')).collect()
}

/// Whether `about`, which shares no word with the memory, is of another attribute, person or value than its slot.
///
/// Other words in the same language are another value: "my dog" is not a cat, however close the two are.
pub(super) fn rules_out(about: &str, memory: &Memory) -> bool {
    let ([_, others], attributes) = (&*WHOSE, named(about));
    memory.slot.as_ref().is_some_and(|slot| {
        let is_own = slot.subject == "self";
        if attributes.is_empty() {
            mostly_chinese(about) == mostly_chinese(memory.content()) || (is_own && others.is_in(&spaced(about)))
        } else {
            !(is_own && attributes.contains(&slot.attribute.as_str()))
        }
    })
}
