//! The vectors of recent queries, so that one that is asked again skips the encoder.
//!
//! Tenants share no entry, so one cannot tell from the time of a call what another has asked. No text is kept, but a
//! vector gives much of it away, so any Forget empties its tenant's entries, and none outlives two sweeps unasked.

use std::collections::HashMap;

use parking_lot::Mutex;
use recalld_core::{id::TenantId, model::Side};

use crate::{Engine, error::Result};

/// The entries in each of the two generations, for all tenants together.
const MOST: usize = 1024;

type Key = (TenantId, blake3::Hash);

/// The newer generation comes first. An entry that is used is copied to it, and the older is dropped whole.
#[derive(Default)]
pub(crate) struct Queries(Mutex<[HashMap<Key, Vec<f32>>; 2]>);

impl Queries {
    fn get(&self, key: &Key) -> Option<Vec<f32>> {
        self.0.lock().iter().find_map(|generation| generation.get(key).cloned())
    }

    fn keep(&self, key: Key, vector: Vec<f32>) {
        let [newer, older] = &mut *self.0.lock();
        if newer.len() >= MOST {
            *older = std::mem::take(newer);
        }
        newer.insert(key, vector);
    }

    pub fn forget(&self, tenant: &TenantId) {
        self.0.lock().iter_mut().for_each(|generation| generation.retain(|(asker, _), _| asker != tenant));
    }
}

impl Engine {
    pub(crate) fn query_vector(&self, tenant: &TenantId, query: &str) -> Result<Vec<f32>> {
        let key = (tenant.clone(), blake3::hash(query.as_bytes()));
        let vector = match self.queries.get(&key) {
            Some(vector) => vector,
            None => self.models.embedder.embed(Side::Query, &[query])?.remove(0),
        };
        self.queries.keep(key, vector.clone());
        Ok(vector)
    }

    /// Drops the vectors of the queries that have not been asked since the last call.
    pub fn sweep_queries(&self) {
        let [newer, older] = &mut *self.queries.0.lock();
        *older = std::mem::take(newer);
    }
}
