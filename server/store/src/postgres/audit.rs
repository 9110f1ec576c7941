//! Checks every record of a store while its daemons go on, and on request drops those that mean nothing.

use super::{PostgresStore, reading, writing};
use crate::{Audit, Commit, Decodes, Harm, StoreError, everyone};

impl PostgresStore {
    /// Reads each user once. Damage to PostgreSQL's own pages is PostgreSQL's to find, and ends this with its message.
    pub fn audit(&self, decodes: Decodes, drop_damaged: bool) -> Result<Audit, StoreError> {
        let mut audit = Audit::default();
        for holder in everyone(self) {
            let (holder, mut damaged) = (holder?, Vec::new());
            let snapshot = reading::load(self, holder.pseudonym)?;
            damaged.extend(snapshot.records.iter().filter(|(_, bytes)| !decodes(bytes)).map(|(key, _)| *key));
            let sound = snapshot.records.len() - damaged.len();
            audit.users += usize::from(holder.owner.is_some() || sound > 0);
            audit.records += sound;
            if damaged.is_empty() {
                continue;
            }
            if drop_damaged {
                // Read after the snapshot, so that the commit's revision vouches for it too.
                let owner = reading::holders(self, holder.pseudonym, 1)?.pop().and_then(|holder| holder.owner);
                // A user who is marked as busy and has no work costs the next daemon that starts one load.
                let commit =
                    Commit { expected: snapshot.revision, erase: damaged.clone(), busy: true, ..Commit::default() };
                writing::commit(self, holder.pseudonym, owner.as_ref(), commit)?;
            }
            audit.harmed.push(Harm::of(holder, damaged));
        }
        Ok(audit)
    }
}
