//! The sets of memories that a statement is compared with, kept ready so that a search passes over nothing else.

use std::collections::HashMap;

use recalld_core::{
    id::ProjectId,
    memory::{Memory, Section, Status},
    scope::Place,
};

use super::Holdings;
use crate::index::RowId;

/// A set of one user's memories.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Pool {
    All,
    /// The active and pending ones of one project and speaker.
    Open(Option<ProjectId>, Option<String>),
    /// The to-dos on one board.
    Todos(Place),
}

impl Pool {
    /// The pool that `memory` is reconciled with.
    pub fn around(memory: &Memory) -> Self {
        Self::Open(memory.place.project.clone(), memory.speaker.clone())
    }

    /// The pools that `memory` is in, besides `All`.
    pub fn of(memory: &Memory) -> impl Iterator<Item = Self> + use<> {
        let is_open = matches!(memory.current.status, Status::Active | Status::Pending);
        let todos = (is_open && memory.section == Some(Section::Todo)).then(|| Self::Todos(memory.place.clone()));
        is_open.then(|| Self::around(memory)).into_iter().chain(todos)
    }
}

/// The first row of each memory in each pool but `All`, in order.
#[derive(Default)]
pub(super) struct Pools(HashMap<Pool, Vec<RowId>>);

impl Pools {
    /// Puts a memory's row in its pools, or takes it out.
    pub fn set(&mut self, row: RowId, memory: &Memory, listed: bool) {
        for pool in Pool::of(memory) {
            let rows = self.0.entry(pool.clone()).or_default();
            let at = rows.partition_point(|&earlier| earlier < row);
            if listed {
                rows.insert(at, row);
            } else if rows.len() > 1 {
                rows.remove(at);
            } else {
                self.0.remove(&pool);
            }
        }
    }
}

impl Holdings {
    /// The first rows of the pool's memories, in order. Those of `All` include dead ones.
    pub fn pool(&self, pool: &Pool) -> &[RowId] {
        if *pool == Pool::All { &self.memory_rows } else { self.pools.0.get(pool).map_or(&[], Vec::as_slice) }
    }
}
