//! Decides how a new statement stands to a known one: the same, fuller, its replacement, or neither.
//!
//! The engine reads each memory once into a [`Claim`]: its grammar (`statement`) and the attribute that its vector
//! suggests (`attributes`). For a pair, `contrast` lines up their words, `features` turns that into numbers, and a
//! small classifier (`network`) weighs them. The rules here then have the last word, and lean towards keeping both,
//! since a wrong duplicate or replacement hides a true fact.

mod atoms;
mod attributes;
mod contrast;
mod examples;
mod features;
mod fit;
mod lexicon;
mod network;
mod question;
mod statement;
mod tokens;

use attributes::{Arity, Reading, VectorReader};
use contrast::Contrast;
use lexicon::{Cue, Role};
use network::Network;
pub use question::question;
use serde::{Deserialize, Serialize};
use statement::{Statement, Zone};

use crate::memory::Slot;

/// The probabilities from which a pair is a duplicate, a replacement, or worth a question.
const SAME: f32 = 0.55;
const REPLACES: f32 = 0.55;
const UNSURE: f32 = 0.35;
/// A correction that leans on the statement before it has at most this many words of its own.
const ELLIPSIS: f32 = 3.0;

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
    reader: VectorReader,
    network: Network,
}

/// One statement, parsed once. It belongs to the [`Reconciler`] that read it.
#[derive(Debug, Clone)]
pub struct Claim {
    statement: Statement,
    sense: Reading,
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
        let sense = self.reader.read(vector, statement.chinese);
        let guess = || {
            let (attribute, arity) =
                sense.attribute().filter(|(_, arity)| matches!(arity, Arity::One | Arity::Many))?;
            Some(Slot { subject: statement.subject()?, attribute: attribute.to_owned(), many: arity == Arity::Many })
        };
        Claim { slot: slot.cloned().or_else(guess), slot_is_given: slot.is_some(), statement, sense }
    }

    /// How `later` stands to `earlier`, by the times when they were said.
    pub fn relate(&self, earlier: &Claim, later: &Claim) -> Relation {
        let slots = earlier.slot().zip(later.slot());
        let same_slot = slots.is_some_and(|(a, b)| a.subject == b.subject && a.attribute == b.attribute);
        if earlier.slot_is_given && later.slot_is_given && !same_slot {
            return Relation::Coexists;
        }
        if earlier.statement.fingerprint == later.statement.fingerprint {
            return Relation::Duplicate;
        }
        let contrast = Contrast::between(&earlier.statement, &later.statement);
        let judged = self.judge(earlier, later, &contrast);
        let given = [later, earlier].into_iter().find(|claim| claim.slot_is_given).and_then(Claim::slot);
        let nothing_swapped = contrast.earlier.total.min(contrast.later.total) == 0.0;
        match (given.filter(|_| same_slot), judged) {
            (Some(_), Relation::Duplicate | Relation::Refines) if nothing_swapped => judged,
            (Some(slot), _) if !slot.many => Relation::Replaces,
            // One of many values ends only by being denied.
            (Some(_), Relation::Replaces | Relation::Unsure) if !contrast.reverses() => Relation::Coexists,
            _ => judged,
        }
    }

    /// As [`relate`](Self::relate), when `earlier` is the latest memory of the very conversation that `later` is
    /// from. There a bare correction ("actually, go with SQLite") needs no subject of its own.
    pub fn relate_in_thread(&self, earlier: &Claim, later: &Claim) -> Relation {
        match self.relate(earlier, later) {
            Relation::Coexists | Relation::Unsure
                if !(earlier.slot_is_given || later.slot_is_given)
                    && corrects(&earlier.statement, &later.statement) =>
            {
                Relation::Replaces
            }
            relation => relation,
        }
    }

    fn judge(&self, earlier: &Claim, later: &Claim, contrast: &Contrast) -> Relation {
        if earlier.statement.mentions.is_empty() || later.statement.mentions.is_empty() {
            return Relation::Coexists;
        }
        let [same, replaces, _] = self.network.judge(&features::features(earlier, later, contrast));
        if same > SAME && !contrast.differs_in_particulars() {
            restatement(contrast)
        } else if replaces > REPLACES {
            Relation::Replaces
        } else if replaces > UNSURE {
            Relation::Unsure
        } else {
            Relation::Coexists
        }
    }
}

/// Which of two statements of one fact to keep: the fuller, or both if each has details of its own.
fn restatement(Contrast { earlier, later, .. }: &Contrast) -> Relation {
    let adds = later.total >= earlier.total + 1.0 || later.particulars() > earlier.particulars();
    if !adds {
        Relation::Duplicate
    } else if earlier.particulars() == 0.0 && earlier.total <= 2.0 {
        Relation::Refines
    } else {
        Relation::Coexists
    }
}

/// Whether `later` is only another value, offered in place of the one in `earlier`.
fn corrects(earlier: &Statement, later: &Statement) -> bool {
    let contrast = Contrast::between(earlier, later);
    let (old, new) = (&contrast.earlier, &contrast.later);
    let rivals = contrast.differs_in_particulars();
    // "Actually, I play the oboe" is news, not a correction: it brings a verb or a topic of its own.
    let own_frame =
        [Role::Person, Role::Attribute, Role::Holds, Role::Gathers, Role::Happens].map(|role| new.role(role));
    let stands_alone =
        own_frame.iter().sum::<f32>() > 0.0 || (new.zones[Zone::Topic as usize] > 0.0 && later.cues.has(Cue::Copula));
    let other_kind = !rivals
        && new.role(Role::Value) + new.role(Role::Number) > 0.0
        && old.role(Role::Name) + old.role(Role::Plain) == 0.0;
    later.cues.any(&[Cue::Correction, Cue::Change])
        && !later.cues.any(&[Cue::Addition, Cue::Hedge])
        && (0.5..=ELLIPSIS).contains(&new.total)
        && !stands_alone
        && !other_kind
}
