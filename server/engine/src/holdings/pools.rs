//! The sets of memories that a statement is compared with, kept ready so that a search passes over nothing else.

use std::{borrow::Cow, collections::HashMap};

use recalld_core::{
    id::ProjectId,
    item::Kind,
    memory::{Memory, Section, Status},
    scope::Place,
};

use super::Holdings;
use crate::index::{Direction, RowId};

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

/// A pool with no more memories than this is read whole.
const SMALL_POOL: usize = 4096;
/// Of a larger one, about so many are picked, by a look at this many memories' bits.
const PICKED: usize = 256;
const READ: usize = 16_384;

impl Holdings {
    /// The first rows of the pool's memories, in order. Those of `All` include dead ones.
    pub fn pool(&self, pool: &Pool) -> &[RowId] {
        if *pool == Pool::All { &self.memory_rows } else { self.pools.0.get(pool).map_or(&[], Vec::as_slice) }
    }

    /// The same, or for a large pool the few hundred that seem nearest to `query`. `All` is always read whole, since a
    /// request to forget must miss nothing.
    pub fn near_in(&self, pool: &Pool, query: &Direction) -> Cow<'_, [RowId]> {
        let rows = self.pool(pool);
        let is_large = *pool != Pool::All && rows.len() > SMALL_POOL;
        let wanted = is_large.then(|| PICKED * self.memory_rows.len() / rows.len()).filter(|it| 8 * it < rows.len());
        let near = wanted.and_then(|wanted| self.index.near(query, Kind::Memory, READ.max(8 * wanted), wanted));
        near.map_or(rows.into(), |near| {
            let mut near = Vec::from_iter(near.into_iter().map(|(_, row)| row));
            near.sort_unstable();
            near.retain(|row| rows.binary_search(row).is_ok());
            self.index.vectors.fetch(near.iter().map(|&row| row..row + 1));
            near.into()
        })
    }
}
