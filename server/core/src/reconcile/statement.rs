//! The grammar of one statement, with no model: whose it is, what it is about, what it affirms and what it denies.
//!
//! One pass over the tokens cuts them into clauses. A clause that is negated, ended or put in the past denies its
//! words, so "I sold the Civic and drive a Tesla" denies `civic` and affirms `tesla`.

use super::{
    atoms::{atoms, fingerprint, key},
    lexicon::{Cue, Cues, Role},
    request::without_requests,
    subject::{label, without_errands},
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
    /// The cues between it and the word before: "is in the" for the drawer in "the key is in the drawer".
    pub lead: Cues,
    /// Whether a unit follows it, as one does an amount and not a thing's number.
    pub measured: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Statement {
    /// In order, each word once. Empty for long text.
    pub mentions: Vec<Mention>,
    pub cues: Cues,
    /// The people or animals that it is about, as in "my sister's dog". Empty for the speaker and for things.
    pub owners: Vec<&'static str>,
    /// See [`fingerprint`].
    pub fingerprint: u64,
    /// The same for texts that differ only in their content words.
    pub skeleton: u64,
    /// The noun that it opens with and that thing's number, as in "invoice 17" or "server web-1".
    pub label: Option<(u64, u64)>,
    /// The parts of life that its words bring to mind, a bit each.
    pub domains: u64,
    pub chinese: bool,
}

impl Statement {
    pub fn parse(text: &str) -> Self {
        let whole: Vec<_> = atoms(text).collect();
        let fingerprint = fingerprint(&whole).unwrap_or_else(|| key(text));
        let mut statement = Self { fingerprint, chinese: mostly_chinese(text), ..Self::default() };
        if whole.len() <= MOST_ATOMS {
            let fact = without_requests(text).map_or(whole, |fact| atoms(fact).collect());
            let tokens = without_errands(tokens(&fact));
            statement.label = label(&tokens);
            statement.cues = tokens.iter().fold(Cues::default(), |cues, token| cues.union(token.cues));
            let meant = tokens.iter().filter(|token| token.cues != Cues::default().with(Cue::Filler));
            let mut shape: Vec<_> = meant.map(|token| token.word.is_none().then_some(token.cues)).collect();
            shape.dedup();
            shape.pop_if(|last| last.is_some_and(|cues| cues.has(Cue::Conjunction)));
            statement.skeleton = key(shape);
            statement.read(&tokens);
        }
        statement
    }

    fn read(&mut self, tokens: &[Token]) {
        let moves = self.cues.any(&[Cue::Change, Cue::Cease]);
        let mut clause = Clause::default();
        let (mut zone, mut previous) = (Zone::Topic, &Token::default());
        let (turn, mut lead) = (end_of_topic(tokens), Cues::default());
        for (at, token) in tokens.iter().enumerate() {
            let cues = token.cues;
            let after_value = previous.word.is_some_and(|word| !is_verb(word)) && zone != Zone::Topic;
            let left_behind = moves && cues.has(Cue::Source);
            // "I prefer tea to coffee."
            let outranked = after_value && cues.has(Cue::Goal) && clause.prefers && !moves && !self.chinese;
            if cues.any(&[Cue::Conjunction, Cue::Contrast])
                || outranked
                || left_behind
                || (cues.has(Cue::Not)
                    && after_value
                    && (!self.chinese || previous.word.is_some_and(|word| word.listed)))
                || (cues.any(&[Cue::Goal, Cue::Purpose]) && clause.left_behind)
                || (cues.has(Cue::Now) && clause.former)
            {
                self.close(std::mem::take(&mut clause));
                zone = if zone == Zone::Setting { Zone::Value } else { zone };
            }
            clause.negative ^= outranked || cues.any(&[Cue::Not, Cue::Dislike, Cue::Contrast]);
            clause.prefers |= cues.has(Cue::Like) && cues.has(Cue::Only) && zone != Zone::Topic;
            clause.ended |= cues.has(Cue::Cease);
            clause.former |= cues.has(Cue::Former);
            clause.left_behind |= left_behind || cues.has(Cue::Cease);

            zone = match zone {
                Zone::Topic if turn.is_some_and(|turn| at >= turn) => Zone::Value,
                Zone::Value if after_value && cues.any(&[Cue::Purpose, Cue::Place]) => Zone::Setting,
                zone => zone,
            };
            lead = lead.union(cues);
            if let Some(word) = token.word {
                // "跟朋友合租" is not about the friend.
                let zone = if word.role == Role::Person && lead.has(Cue::Companion) { Zone::Value } else { zone };
                if word.role == Role::Person && zone == Zone::Topic {
                    self.owners.push(token.concept);
                }
                self.domains |= word.domains;
                let is_unit = |next: &Token| {
                    next.word.map_or(self.chinese && next.cues.has(Cue::Filler), |word| word.role == Role::Light)
                };
                let measured = tokens.get(at + 1).is_some_and(is_unit);
                clause.mentions.push(Mention { word, zone, denied: false, lead: std::mem::take(&mut lead), measured });
            }
            previous = token;
        }
        self.close(clause);
        if zone == Zone::Topic {
            // With no verb, only a person at the very start can be told from the value.
            let owner =
                self.mentions.first().is_some_and(|first| first.word.role == Role::Person && first.zone == Zone::Topic);
            self.owners.truncate(usize::from(owner));
            self.mentions.iter_mut().skip(usize::from(owner)).for_each(|mention| mention.zone = Zone::Value);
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

    /// Whether it has a word of denial, dislike or ending.
    pub fn is_negative(&self) -> bool {
        self.cues.any(&[Cue::Not, Cue::Dislike, Cue::Cease, Cue::Former])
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
    prefers: bool,
    former: bool,
    /// It names what a change led away from, and ends where the new value starts.
    left_behind: bool,
}

/// The token at which the first clause to say anything turns from its topic to what is said of it.
fn end_of_topic(tokens: &[Token]) -> Option<usize> {
    let mut start = 0;
    tokens.split_inclusive(|token| token.cues.has(Cue::Conjunction)).find_map(|clause| {
        let first = |cues: &[Cue]| clause.iter().position(|token| token.cues.any(cues));
        let verb = (0..clause.len()).find(|&at| {
            let after_determiner = at > 0 && clause[at - 1].cues.has(Cue::Determiner);
            let acts = clause[at].word.is_some_and(is_verb) || clause[at].cues.any(&[Cue::Like, Cue::Dislike]);
            (acts && !after_determiner) || clause[at].cues.any(&[Cue::Pivot, Cue::Change, Cue::Cease, Cue::Must])
        });
        let hint = |token: &Token| token.cues.has(Cue::Place) || token.word.is_some_and(|w| w.role == Role::Number);
        let turn = first(&[Cue::Copula]).and(first(&[Cue::Copula, Cue::Pivot])).or(verb);
        // In "shelf 12 holds the winter stock", with its unknown verb, the number is part of the topic.
        let is_label = |at: usize| {
            let words_after = clause[at + 1..].iter().filter(|token| token.word.is_some()).count();
            at > 0 && clause[at - 1].word.is_some() && clause[at].word.is_some() && words_after >= 2
        };
        let turn = turn.or_else(|| clause.iter().position(hint).map(|at| at + usize::from(is_label(at))));
        start += clause.len();
        Some(start - clause.len() + turn?)
    })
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
            ("I prefer tea to coffee", "coffee", "tea"),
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
