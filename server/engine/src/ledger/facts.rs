//! Tells a memory of several facts from one of a single fact, so that replacing one fact does not retire the rest.

use std::sync::LazyLock;

use recalld_core::text::{sentences, terms};

use crate::phrases::{Phrases, spaced};

static LISTS: LazyLock<[Phrases; 7]> = LazyLock::new(|| {
    let files = [include_str!("../../data/clause-words.en.txt"), include_str!("../../data/clause-words.zh.txt")];
    ["joins", "pauses", "opens", "whole", "range", "scene", "aside"].map(|name| Phrases::named(name, files))
});

/// Whether `text` is plainly several facts: sentences, coordinated clauses, or coordinated objects.
pub(super) fn is_several(text: &str) -> bool {
    let [joins, pauses, opens, whole, range, scene, aside] = &*LISTS;
    let mut facts = 0;
    for sentence in sentences(text) {
        // Once spaced, the text has no tabs or line ends of its own.
        let mut marked = pauses.replace(whole.replace(spaced(&text[sentence]), " whole "), " \t ");
        if !range.is_in(&marked) {
            marked = joins.replace(marked, " \n ");
        }
        for joined in marked.split('\n') {
            let is_one_part = joined.split('\t').filter(|part| !part.trim().is_empty()).count() == 1;
            let says = |part: &&str| !terms(part).is_empty() && !aside.is_in(part);
            let mut parts = joined.split('\t').filter(says).peekable();
            // Before a pause, a word or two such as "actually" only leads in.
            let stands = |part: &&str| {
                is_one_part || opens.opens(part) || (!scene.opens(part) && part.split_whitespace().count() > 4)
            };
            let is_said = parts.peek().is_some();
            let first = usize::from(parts.next().filter(stands).is_some());
            facts += (first + parts.filter(|part| opens.opens(part)).count()).max(usize::from(is_said));
        }
    }
    facts > 1
}

#[cfg(test)]
mod tests {
    use super::is_several;

    #[test]
    fn coordinated_clauses_and_objects_are_several_facts() {
        for text in [
            "My name is Ana, I live in Porto and I'm allergic to nuts.",
            "I live in Porto, I'm vegan",
            "I love olives and anchovies.",
            "Lives in Porto. Allergic to nuts.",
            "我叫王磊，住在北京，对花生过敏。",
            "我喜欢香菜和榴莲。",
        ] {
            assert!(is_several(text), "{text}");
        }
    }

    #[test]
    fn a_comma_or_an_aside_makes_no_second_fact() {
        for text in [
            "I prefer long, detailed answers.",
            "I work at Northwind as an accountant.",
            "rent is 900, bills included",
            "My daily step goal is 8,000.",
            "Actually, I live in Porto, Portugal, I think.",
            "When I write code at work, I prefer tabs.",
            "My wife and I live in Porto.",
            "I work between 9 and 5.",
            "I used to live in Graz, but I moved to Linz.",
            "其实，我住在呼和浩特。",
            "我和妻子住在北京。",
            "房租三千，包水电。",
        ] {
            assert!(!is_several(text), "{text}");
        }
    }
}
