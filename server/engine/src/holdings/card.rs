//! The few facts about an item that a recall needs of every item, kept beside its entry so that reading them
//! follows no pointer.

use std::hash::BuildHasher;

use jiff::Timestamp;
use recalld_core::{item::Item, message::Role};
use rustc_hash::FxBuildHasher;

/// Stands for a speaker's name in ranking, where two names that collide cost only a little order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Voice(u16);

impl Voice {
    pub fn of(name: Option<&str>) -> Self {
        Self(FxBuildHasher.hash_one(name) as u16)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Card {
    pub time: Timestamp,
    pub role: Role,
    pub voice: Voice,
    /// Whether it is a memory that advice should respect.
    pub guides: bool,
}

/// The part of a card that is small enough to keep in each row.
#[derive(Clone, Copy)]
pub(crate) struct Hand {
    pub role: Role,
    pub voice: Voice,
    pub guides: bool,
}

impl Card {
    pub fn hand(&self) -> Hand {
        Hand { role: self.role, voice: self.voice, guides: self.guides }
    }

    pub(super) fn new(item: &Item) -> Self {
        Self {
            time: item.time(),
            role: item.role(),
            voice: Voice::of(item.speaker()),
            guides: item.memory().is_some_and(|memory| memory.category.guides()),
        }
    }
}
