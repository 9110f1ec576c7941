//! The count of the day's LLM tokens. It is in the store, so it outlives a restart and is shared by all who share that.

use recalld_core::id::{Owner, TenantId, UserId};
use recalld_store::{Commit, StoreError};

use crate::{Engine, error::Result, record::Record};

const DAY_SECONDS: i64 = 86_400;
/// Names the tenant and the user that hold the count. No command line can carry it, so no API key has it.
const NOBODY: &str = "\0llm";

impl Engine {
    /// Adds to the tokens that were spent on this day in UTC, and gives the total and the seconds left in the day.
    pub fn spend_tokens(&self, tokens: i64) -> Result<(u64, u64)> {
        let owner = Owner { tenant: TenantId::new(NOBODY)?, user: UserId::new(NOBODY)? };
        loop {
            let (stored, now) = (self.store.load(&owner)?, self.clock.now().as_second());
            let (today, left) = (now.div_euclid(DAY_SECONDS), DAY_SECONDS - now.rem_euclid(DAY_SECONDS));
            let spent = match stored.records.first().map(|(key, bytes)| Record::decode(*key, bytes)).transpose()? {
                Some(Record::Tokens(day, spent)) if day == today => spent,
                _ => 0,
            };
            let total = spent.saturating_add_signed(tokens);
            let put = vec![(1, Record::Tokens(today, total).encode())];
            let commit = Commit { expected: stored.revision, put, ..Commit::default() };
            match (total != spent).then(|| self.store.commit(&owner, commit)).transpose() {
                Err(StoreError::Conflict) => {}
                outcome => return Ok(outcome.map(|_| (total, left.unsigned_abs()))?),
            }
        }
    }
}
