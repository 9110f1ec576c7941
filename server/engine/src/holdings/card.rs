//! The few facts about an item that a recall needs of every item, kept beside its entry so that reading them
//! follows no pointer.

use std::hash::BuildHasher;

use jiff::Timestamp;
use recalld_core::{
    item::Item,
    memory::{Status, Tier},
    message::Role,
};
use rustc_hash::FxBuildHasher;

/// Stands for a speaker's name in ranking, where two names that collide cost only a little order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Voice(u64);

impl Voice {
    pub fn of(name: Option<&str>) -> Self {
        Self(FxBuildHasher.hash_one(name))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Card {
    pub time: Timestamp,
    pub role: Role,
    pub voice: Voice,
    /// Whether it is a memory that advice should respect.
    pub guides: bool,
    /// Whether its project and its time alone decide who sees it: a message, or a lasting, active memory.
    pub is_plain: bool,
}

impl Card {
    pub(super) fn new(item: &Item) -> Self {
        let memory = item.memory();
        Self {
            time: item.time(),
            role: item.role(),
            voice: Voice::of(item.speaker()),
            guides: memory.is_some_and(|memory| memory.category.guides()),
            is_plain: memory.is_none_or(|memory| {
                memory.current.status == Status::Active && memory.tier != Tier::Working && memory.expires_at.is_none()
            }),
        }
    }
}
