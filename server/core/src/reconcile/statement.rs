//! The grammar of one statement, with no model: whose it is, what it is about, what it affirms and what it denies.
//!
//! One pass over the tokens cuts them into clauses. A clause that is negated, ended or put in the past denies its
//! words, so "I sold the Civic and drive a Tesla" denies `civic` and affirms `tesla`.

use super::{
    atoms::{Shape, atoms, key},
    lexicon::{Cue, Cues, Role},
    tokens::{Token, Word, tokens},
};
use crate::text::mostly_chinese;

/// Text with more atoms than this says many things, and is compared only as a whole.
const MOST_ATOMS: usize = 120;

/// Where a word stands: "my *desk* (topic) is *oak* (value) in the *office* (setting)".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Zone {
    Topic,
    Value,
    Setting,
}

/// A word as one statement uses it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Mention {
    pub word: Word,
    pub zone: Zone,
    pub denied: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Statement {
    /// In order, each word once. Empty for long text.
    pub mentions: Vec<Mention>,
    pub cues: Cues,
    /// The people or animals that it is about, as in "my sister's dog". Empty for the speaker and for things.
    pub owners: Vec<&'static str>,
    /// The same for texts that differ only in case, spacing and punctuation.
    pub fingerprint: u64,
    pub chinese: bool,
}

impl Statement {
    pub fn parse(text: &str) -> Self {
        let atoms: Vec<_> = atoms(text).collect();
        let spoken = atoms.iter().filter(|atom| atom.shape != Shape::Pause);
        let fingerprint = spoken.map(|atom| atom.key).reduce(|all, next| key((all, next))).unwrap_or_else(|| key(text));
        let mut statement = Self { fingerprint, chinese: mostly_chinese(text), ..Self::default() };
        if atoms.len() <= MOST_ATOMS {
            let tokens = tokens(&atoms);
            statement.cues = tokens.iter().fold(Cues::default(), |cues, token| cues.union(token.cues));
            statement.read(&tokens);
        }
        statement
    }

    fn read(&mut self, tokens: &[Token]) {
        let moves = self.cues.any(&[Cue::Change, Cue::Cease]);
        let mut clause = Clause::default();
        let (mut zone, mut previous) = (Zone::Topic, &Token::default());
        for token in tokens {
            let cues = token.cues;
            let after_value = previous.word.is_some_and(|word| !is_verb(word)) && zone != Zone::Topic;
            let left_behind = moves && cues.has(Cue::Source);
            if cues.any(&[Cue::Conjunction, Cue::Contrast])
                || left_behind
                || (cues.has(Cue::Not) && after_value && !self.chinese)
                || (cues.any(&[Cue::Goal, Cue::Purpose]) && clause.left_behind)
                || (cues.has(Cue::Now) && clause.former)
            {
                self.close(std::mem::take(&mut clause));
                zone = if self.mentions.is_empty() || zone == Zone::Topic { Zone::Topic } else { Zone::Value };
            }
            clause.negative ^= cues.any(&[Cue::Not, Cue::Dislike, Cue::Contrast]);
            clause.ended |= cues.has(Cue::Cease);
            clause.former |= cues.has(Cue::Former);
            clause.left_behind |= left_behind || cues.has(Cue::Cease);

            let verb = token.word.is_some_and(is_verb) && !previous.cues.has(Cue::Determiner);
            let opens_value = verb
                || cues.any(&[Cue::Copula, Cue::Pivot, Cue::Like, Cue::Dislike, Cue::Change, Cue::Must])
                || (cues.has(Cue::Place) && !self.cues.has(Cue::Copula))
                || token.word.is_some_and(|word| word.role == Role::Number && !self.cues.has(Cue::Copula));
            zone = match zone {
                Zone::Topic if opens_value => Zone::Value,
                Zone::Value if after_value && cues.any(&[Cue::Purpose, Cue::Place]) => Zone::Setting,
                zone => zone,
            };
            if let Some(word) = token.word {
                if word.role == Role::Person && zone == Zone::Topic {
                    self.owners.push(token.concept);
                }
                clause.mentions.push(Mention { word, zone, denied: false });
            }
            previous = token;
        }
        self.close(clause);
        if zone == Zone::Topic {
            // With no verb there is no telling topic from value.
            self.mentions.iter_mut().for_each(|mention| mention.zone = Zone::Value);
        }
    }

    fn close(&mut self, clause: Clause) {
        let denied = clause.former || (clause.negative != (clause.ended || clause.left_behind));
        for mention in clause.mentions {
            let denied = denied && !(mention.word.role == Role::Person && mention.zone == Zone::Topic);
            match self.mentions.iter_mut().find(|known| known.word.id == mention.word.id) {
                Some(known) => known.denied &= denied,
                None => self.mentions.push(Mention { denied, ..mention }),
            }
        }
    }

    /// How much it says, in words.
    pub fn weight(&self) -> f32 {
        self.mentions.iter().map(|mention| mention.word.weight).sum()
    }

    /// Whose attribute it gives, if that is plain: `self`, `sister`, `sister.dog`.
    pub fn subject(&self) -> Option<String> {
        let about_a_thing = self
            .mentions
            .iter()
            .any(|mention| mention.zone == Zone::Topic && matches!(mention.word.role, Role::Plain | Role::Name));
        if about_a_thing || !self.owners.iter().all(|owner| owner.is_ascii()) {
            None
        } else if self.owners.is_empty() {
            (!self.cues.has(Cue::Pronoun) && self.cues.has(Cue::Speaker)).then(|| "self".to_owned())
        } else {
            Some(self.owners.join("."))
        }
    }
}

#[derive(Default)]
struct Clause {
    mentions: Vec<Mention>,
    negative: bool,
    ended: bool,
    former: bool,
    /// It names what a change led away from, and ends where the new value starts.
    left_behind: bool,
}

fn is_verb(word: Word) -> bool {
    matches!(word.role, Role::Holds | Role::Gathers | Role::Happens)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn denies(text: &str, word: &str) -> bool {
        let id = Statement::parse(word).mentions[0].word.id;
        Statement::parse(text).mentions.iter().find(|mention| mention.word.id == id).unwrap().denied
    }

    #[test]
    fn what_was_left_is_denied_and_what_took_its_place_is_not() {
        for (text, old, new) in [
            ("I sold the Civic and drive a Tesla now.", "civic", "tesla"),
            ("we switched from mysql to postgres", "mysql", "postgres"),
            ("Use tabs, not spaces.", "spaces", "tabs"),
            ("I used to live in Paris but now Rome is home", "paris", "rome"),
            ("我从北京搬到上海了", "北京", "上海"),
            ("不喝咖啡了，改喝茶", "coffee", "tea"),
        ] {
            assert!(denies(text, old) && !denies(text, new), "{text}");
        }
    }

    #[test]
    fn two_negatives_affirm() {
        assert!(denies("I hate olives", "olives"));
        assert!(!denies("I don't hate olives", "olives"));
    }

    #[test]
    fn the_subject_is_whoever_stands_before_the_verb() {
        for (text, subject) in [
            ("I live with my sister.", Some("self")),
            ("My sister lives in Porto.", Some("sister")),
            ("我妈妈住在武汉", Some("mother")),
            ("Tom lives near me.", None),
        ] {
            assert_eq!(Statement::parse(text).subject().as_deref(), subject, "{text}");
        }
    }
}
