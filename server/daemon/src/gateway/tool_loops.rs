//! The context that each recent turn was given, so that every step of a tool loop gets the same bytes.
//!
//! Other bytes would miss the provider's cache at each step, and break the signature of the model's thinking.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::{Arc, Once},
    time::Duration,
};

use parking_lot::Mutex;
use recalld_core::{id::Owner, message::Role};

use crate::calls::exchange::{Context, Conversation};

/// A context that is not used again is dropped after one to two of these.
const GENERATION: Duration = Duration::from_secs(15 * 60);
/// Or sooner, when a generation has this many.
const MOST_IN_GENERATION: usize = 2048;

/// Stands for a user's turn in its conversation.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Turn(Owner, u64);

pub(super) struct ToolLoops {
    generations: Arc<Mutex<Generations>>,
    ageing: Once,
    hasher: RandomState,
}

#[derive(Default)]
struct Generations {
    young: HashMap<Turn, Arc<Context>>,
    old: HashMap<Turn, Arc<Context>>,
}

impl ToolLoops {
    pub fn new() -> Self {
        Self { generations: Arc::default(), ageing: Once::new(), hasher: RandomState::new() }
    }

    pub fn turn(&self, owner: &Owner, Conversation { place, transcript, .. }: &Conversation) -> Turn {
        let said: Vec<_> = transcript.turns.iter().filter(|(role, _)| *role == Role::User).collect();
        Turn(owner.clone(), self.hasher.hash_one((place, said)))
    }

    pub fn get(&self, turn: &Turn) -> Option<Arc<Context>> {
        let generations = self.generations.lock();
        generations.young.get(turn).or(generations.old.get(turn)).cloned()
    }

    pub fn put(&self, turn: Turn, context: Arc<Context>) {
        self.ageing.call_once(|| {
            let generations = Arc::clone(&self.generations);
            tokio::spawn(async move {
                loop {
                    tokio::time::sleep(GENERATION).await;
                    generations.lock().age();
                }
            });
        });
        let mut generations = self.generations.lock();
        if generations.young.len() >= MOST_IN_GENERATION {
            generations.age();
        }
        generations.young.insert(turn, context);
    }
}

impl Generations {
    fn age(&mut self) {
        self.old = std::mem::take(&mut self.young);
    }
}
