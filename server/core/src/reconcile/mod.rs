//! Decides how a new statement stands to a known one: the same, fuller, its replacement, or neither.
//!
//! The engine reads each memory once into a [`Claim`]: its grammar (`statement`) and what its vector and words
//! suggest (`reading`). For a pair, `contrast` lines up their words, `features` turns that into numbers, and a
//! small classifier (`network`) weighs them. Unless the two plainly coexist, a language model reads them as well
//! (`opinion`). The rules here then have the last word, and lean towards keeping both, since a wrong duplicate or
//! replacement hides a true fact.

mod atoms;
mod attributes;
mod axes;
mod contrast;
mod correction;
mod examples;
mod features;
mod fit;
mod lexicon;
mod network;
mod opinion;
mod question;
mod reading;
mod request;
mod statement;
mod subject;
mod tagger;
mod tokens;

use attributes::Arity;
use contrast::{Contrast, Tally};
use correction::corrects;
use lexicon::{Cue, Role};
use network::Network;
use opinion::Odds;
pub use opinion::SecondOpinion;
pub use question::question;
use reading::{Centres, Reader, Reading};
use serde::{Deserialize, Serialize};
use statement::Statement;

use crate::memory::Slot;

/// The probabilities from which a pair is a duplicate, a replacement, or worth a question.
const SAME: f32 = 0.45;
const REPLACES: f32 = 0.5;
const UNSURE: f32 = 0.25;
/// Each word past this many that only one of the two has raises the bar by `CAUTION`, since more would be lost.
const BRIEF: f32 = 3.0;
const CAUTION: f32 = 0.08;
/// How much mere talk, or a single event, raises the bar.
const PASSING: f32 = 0.5;
/// No bar is raised past this.
const CERTAIN: f32 = 0.92;
/// How much it raises the bar for a duplicate that the words seem to disagree, where the comparer has read them.
const DISCORD: f32 = 0.15;
/// The probability from which a restatement adds a detail: if it has more words of its own, and if it has not.
const FULLER: (f32, f32) = (0.1, 0.5);

/// How a later statement stands to an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// It says the same, or less.
    Duplicate,
    /// It says all that the earlier did, and more.
    Refines,
    /// The earlier is no longer true.
    Replaces,
    /// They may conflict: both are kept, and the agent asks.
    Unsure,
    /// Both hold.
    Coexists,
}

/// The weights that judge statements, fitted to one embedding model.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reconciler {
    centres: Centres,
    reader: Reader,
    network: Network,
}

/// One statement, parsed once. It belongs to the [`Reconciler`] that read it.
#[derive(Debug, Clone)]
pub struct Claim {
    text: String,
    statement: Statement,
    reading: Reading,
    slot: Option<Slot>,
    slot_is_given: bool,
}

impl Claim {
    /// The caller's slot, or else a guess, when whose attribute it is and which are both clear.
    pub fn slot(&self) -> Option<&Slot> {
        self.slot.as_ref()
    }
}

impl Reconciler {
    /// Parses `text`, whose passage embedding is `vector`, at any scale.
    ///
    /// `slot` is for one that a caller set, and is obeyed without question. Never pass a guessed one back in.
    pub fn read(&self, text: &str, vector: &[f32], slot: Option<&Slot>) -> Claim {
        let statement = Statement::parse(text);
        let reading = self.reader.read(self.centres.direction(vector, statement.chinese), &statement);
        let guess = || {
            let (attribute, arity) =
                reading.attribute().filter(|(_, arity)| matches!(arity, Arity::One | Arity::Many))?;
            Some(Slot { subject: statement.subject()?, attribute: attribute.to_owned(), many: arity == Arity::Many })
        };
        let (slot_is_given, slot) = (slot.is_some(), slot.cloned().or_else(guess));
        Claim { text: text.to_owned(), slot, slot_is_given, statement, reading }
    }

    /// How `later` stands to `earlier`, by the times when they were said.
    pub fn relate(&self, earlier: &Claim, later: &Claim, opinion: &mut SecondOpinion) -> Relation {
        let slots = earlier.slot().zip(later.slot());
        let same_slot = slots.is_some_and(|(a, b)| a.subject == b.subject && a.attribute == b.attribute);
        if earlier.slot_is_given && later.slot_is_given && !same_slot {
            return Relation::Coexists;
        }
        if earlier.statement.fingerprint == later.statement.fingerprint {
            return Relation::Duplicate;
        }
        let contrast = Contrast::between(&earlier.statement, &later.statement);
        let given = [later, earlier].into_iter().find(|claim| claim.slot_is_given).and_then(Claim::slot);
        let nothing_swapped = contrast.earlier.total.min(contrast.later.total) == 0.0;
        let given = given.filter(|_| same_slot);
        if given.is_some_and(|slot| !slot.many) && !nothing_swapped {
            return Relation::Replaces;
        }
        let judged = self.judge(earlier, later, &contrast, opinion);
        match (given, judged) {
            (_, Relation::Duplicate | Relation::Refines) => judged,
            (Some(slot), _) if !slot.many => Relation::Replaces,
            // One of many values ends only by being denied.
            (Some(_), Relation::Replaces | Relation::Unsure) if !contrast.reverses() => Relation::Coexists,
            _ => judged,
        }
    }

    /// As [`relate`](Self::relate), when `earlier` is the latest memory of the very conversation that `later` is
    /// from. There a bare correction ("actually, go with SQLite") needs no subject of its own.
    pub fn relate_in_thread(&self, earlier: &Claim, later: &Claim, opinion: &mut SecondOpinion) -> Relation {
        match self.relate(earlier, later, opinion) {
            Relation::Coexists | Relation::Unsure
                if !(earlier.slot_is_given || later.slot_is_given)
                    && corrects(&earlier.statement, &later.statement) =>
            {
                Relation::Replaces
            }
            relation => relation,
        }
    }

    fn judge(&self, earlier: &Claim, later: &Claim, contrast: &Contrast, opinion: &mut SecondOpinion) -> Relation {
        if earlier.statement.mentions.is_empty() || later.statement.mentions.is_empty() || contrast.other_subject {
            return Relation::Coexists;
        }
        if contrast.inverted() {
            return Relation::Replaces;
        }
        let caution = |own: f32| (own - BRIEF).clamp(0.0, 6.0) * CAUTION;
        // An event often ends a state ("I got married"), so the later counts for less.
        let passing = PASSING * (earlier.reading.passing() + later.reading.passing() * 0.4);
        let network = self.network.judge(&features::features(earlier, later, contrast));
        let Odds { verdicts: [same, replaces, coexists], fuller, was_read } =
            opinion.weigh(earlier, later, network, caution(contrast.earlier.total) + passing);

        let opposed = contrast.reverses() && earlier.statement.is_negative() != later.statement.is_negative();
        let discordant = opposed || contrast.differs_in_particulars();
        // Grammar alone takes "no bullets" against "avoid bullets" for a reversal. It is right about figures.
        let distinct = contrast.swapped || if was_read { contrast.differs_in_figures() } else { discordant };
        // Statements that look the same and cannot be are rather more likely to conflict.
        let replaces = if distinct { replaces / (replaces + coexists + same * 0.25) } else { replaces };
        let replaces = if accumulates(&earlier.statement, &later.statement, contrast) { 0.0 } else { replaces };
        let clears = |probability: f32, bar: f32, own: f32| probability > (bar + caution(own) + passing).min(CERTAIN);
        // The comparer can tell a further fact from the words of a request.
        let unexplained =
            if was_read { contrast.earlier.total } else { contrast.later.total + contrast.earlier.total / 2.0 };
        if !distinct && clears(same, SAME + DISCORD * f32::from(discordant), unexplained) {
            restatement(contrast, fuller)
        } else if clears(replaces, REPLACES, contrast.earlier.total) {
            Relation::Replaces
        } else if clears(replaces, UNSURE, contrast.earlier.total) {
            Relation::Unsure
        } else {
            Relation::Coexists
        }
    }
}

/// Whether the later is one more of what adds up: a second payment whatever its amount, or another pet or language.
fn accumulates(earlier: &Statement, later: &Statement, contrast: &Contrast) -> bool {
    let shared = &contrast.shared;
    let events = shared.role(Role::Happens) > 0.0 && earlier.cues.has(Cue::Past) && later.cues.has(Cue::Past);
    let only_the_verb = shared.role(Role::Gathers) > 0.0 && shared.total - shared.role(Role::Gathers) < 0.4;
    let names_a_thing = |own: &Tally| own.total - own.role(Role::Number) - own.role(Role::Light) >= 1.0;
    let things = only_the_verb
        && names_a_thing(&contrast.earlier)
        && names_a_thing(&contrast.later)
        && !later.cues.any(&[Cue::Change, Cue::Cease, Cue::Only]);
    (events || things) && !contrast.reverses() && !later.cues.any(&[Cue::Correction, Cue::Now])
}

/// Which of two statements of one fact to keep: the fuller, or both if each has details of its own.
fn restatement(Contrast { earlier, later, .. }: &Contrast, fuller: f32) -> Relation {
    let wordier = later.total >= earlier.total + 1.0 || later.particulars() > earlier.particulars();
    let adds =
        fuller > if wordier { FULLER.0 } else { FULLER.1 } || later.role(Role::Number) > earlier.role(Role::Number);
    if !adds {
        Relation::Duplicate
    } else if earlier.particulars() == 0.0 && earlier.total <= 2.0 {
        Relation::Refines
    } else {
        Relation::Coexists
    }
}

#[cfg(test)]
mod tests;
