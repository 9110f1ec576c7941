//! An item as a recall gives it.

use std::{ops::Range, sync::Arc};

use crate::{
    id::{ItemId, MessageId},
    item::Item,
    memory::Status,
    rank::Signals,
};

/// A memory, or the part of a message that matched.
#[derive(Debug, Clone)]
pub struct Hit {
    /// What it shows.
    pub item: Arc<Item>,
    /// The status of the text that it shows.
    pub status: Status,
    /// That text.
    pub content: String,
    /// The bytes of `content` to keep when it has to be cut.
    pub focus: Range<usize>,
    /// The caller's ids of the messages that the text came from.
    pub message_ids: Vec<MessageId>,
    /// The memories that the text holds.
    pub memory_ids: Vec<ItemId>,
    /// For an outdated hit, the memory that holds instead, and its words at the time asked about.
    pub replacement: Option<(ItemId, String)>,
    /// From 0 to 1.
    pub relevance: f32,
    /// What the ranker saw.
    pub signals: Signals,
}

impl Hit {
    /// The whole of an item that is given without a search.
    pub fn whole(item: Arc<Item>) -> Self {
        Self {
            status: Status::Active,
            content: item.content().to_owned(),
            focus: 0..0,
            message_ids: item.message().map(|message| message.message_id.clone()).into_iter().collect(),
            memory_ids: item.memory().map(|memory| memory.id).into_iter().collect(),
            replacement: None,
            relevance: 1.0,
            signals: Signals::default(),
            item,
        }
    }
}
