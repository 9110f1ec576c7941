//! Recognises a correction that leans on the statement just before it: "actually, go with SQLite", "还是用Go吧".
//!
//! Such a statement shares no subject with what it overturns, so the pair classifier has nothing to go on.

use super::{
    contrast::Contrast,
    lexicon::{Cue, Role},
    statement::{Statement, Zone},
};

/// A bare correction has at most this many words of its own.
const MOST_WORDS: f32 = 3.0;

/// Whether `later` is only another value, offered in place of the one in `earlier`.
pub(super) fn corrects(earlier: &Statement, later: &Statement) -> bool {
    let contrast = Contrast::between(earlier, later);
    let (old, new) = (&contrast.earlier, &contrast.later);
    let signalled = later.cues.any(&[Cue::Correction, Cue::Change]) && !later.cues.any(&[Cue::Addition, Cue::Hedge]);
    // "Actually, I play the oboe" is news: it brings a verb, a taste, a topic or a purpose of its own.
    let frames = [Role::Person, Role::Attribute, Role::Holds, Role::Gathers, Role::Happens];
    let stands_alone = frames.into_iter().any(|role| new.role(role) > 0.0)
        || [Cue::Like, Cue::Dislike, Cue::Article].into_iter().any(|cue| later.cues.has(cue) && !earlier.cues.has(cue))
        || new.zones[Zone::Topic as usize].min(new.zones[Zone::Value as usize]) > 0.9
        || new.zones[Zone::Setting as usize] > 0.9;
    let names_a_value = new.total - new.denied - new.role(Role::Light) > 0.4 && new.total <= MOST_WORDS;
    // A weekday cannot stand in for a database, nor a number for a name.
    let fits = contrast.differs_in_particulars()
        || match (new.role(Role::Number) > 0.0, new.role(Role::Value) > 0.0) {
            (true, _) => false,
            (_, true) => old.role(Role::Value) == 0.0 && old.role(Role::Name) + old.role(Role::Plain) > 0.0,
            _ => old.total > old.role(Role::Light) && (new.role(Role::Name) > 0.0 || is_a_choice(earlier, later)),
        };
    signalled && !stands_alone && names_a_value && fits
}

/// Whether either proposes something ("let's", "决定"), or both speak of using something.
fn is_a_choice(earlier: &Statement, later: &Statement) -> bool {
    let light = |statement: &Statement| statement.mentions.iter().any(|mention| mention.word.role == Role::Light);
    earlier.cues.has(Cue::Must) || (light(earlier) && light(later))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds((earlier, later): (&str, &str)) -> bool {
        corrects(&Statement::parse(earlier), &Statement::parse(later))
    }

    #[test]
    fn a_bare_value_with_a_word_of_correction_overturns_the_choice_before_it() {
        for pair in [
            ("我们决定这个项目用Python。", "还是用Go吧。"),
            ("Let's use Postgres.", "actually go with SQLite instead"),
            ("let's use pandas", "scratch that, use polars"),
            ("The review is on Tuesday.", "make it Thursday"),
            ("Book a table for 4.", "sorry, 6"),
            ("会议定在三点。", "改成四点吧"),
            ("周末去吃火锅吧", "算了，还是烧烤吧"),
        ] {
            assert!(holds(pair), "{pair:?}");
        }
    }

    #[test]
    fn news_that_merely_follows_overturns_nothing() {
        for pair in [
            ("I live in Graz.", "Actually, I play the oboe."),
            ("I work at Northwind.", "actually I love olives"),
            ("I live in Graz.", "Actually I'm a beekeeper."),
            ("I live in Graz.", "actually I'm colourblind"),
            ("I have two cats.", "I changed the curtains."),
            ("Let's use Postgres.", "make it Thursday"),
            ("Let's use Postgres.", "actually also use Redis"),
            ("Let's use Postgres.", "Actually, use Redis for the cache."),
            ("我们决定用Python。", "其实我对花生过敏"),
            ("后端用Java。", "前端还是用Vue吧"),
        ] {
            assert!(!holds(pair), "{pair:?}");
        }
    }
}
