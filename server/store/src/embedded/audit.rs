//! Checks every record of a stopped store, and on request drops those that are damaged.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use recalld_core::id::Owner;

use super::{
    DataDir, OpenError, SledStore,
    compactor::rebuild,
    disk::{check_belonging, contain},
    files::{self, JOURNAL, KEYS, SLED},
    keys::KeyFile,
    layout::{self, TenantHash, UserHash},
    reading::{self, Head},
    records,
    scan::Cursor,
    spares::Spares,
    swap,
    tree::Tree,
    writer::Plan,
};
use crate::{Holder, RecordKey, StoreError};

/// Says whether a record's bytes, which the store found intact, mean anything.
pub type Decodes<'a> = &'a dyn Fn(&[u8]) -> bool;

/// What a check of a whole store found.
#[derive(Debug, Default)]
pub struct Audit {
    /// The users who have any record.
    pub users: usize,
    /// The records that are sound.
    pub records: usize,
    /// The users who have damage.
    pub harmed: Vec<Harm>,
    /// The users' ids that cannot be read. Such a user is served, but not listed until their next write.
    pub damaged_ids: usize,
    /// The runs of pages that sled cannot read. What they held is among the lost records.
    pub unreadable_pages: usize,
    /// The folders in which the store has kept pages that it could not read.
    pub set_aside: Vec<PathBuf>,
    bad_listings: Vec<Vec<u8>>,
}

/// One user's damage.
#[derive(Debug)]
pub struct Harm {
    /// `None` if the user's id is erased or damaged.
    pub owner: Option<Owner>,
    /// As in a [`Snapshot`](crate::Snapshot).
    pub damaged: Vec<RecordKey>,
    /// As in a [`Snapshot`](crate::Snapshot).
    pub lost: u64,
    user: UserHash,
}

impl Harm {
    /// The damage of a user of whom nothing is lost.
    pub(crate) fn of(holder: Holder, damaged: Vec<RecordKey>) -> Self {
        Self { owner: holder.owner, damaged, lost: 0, user: UserHash(holder.pseudonym.0) }
    }
}

impl Audit {
    /// Checks a store, and changes nothing in it. sled writes as it opens, so it is given a temporary copy of its file.
    ///
    /// The keys are read where they are, so the copy holds nothing that a later Forget would have to reach.
    pub fn check(path: &Path, decodes: Decodes) -> Result<Self, OpenError> {
        let (dir, manifest) = DataDir::lock_existing(path)?;
        let scratch = copy_of_sled(dir.path()).map_err(|error| OpenError::NoScratch { problem: error.to_string() })?;
        let checked = contain(|| {
            let keys = KeyFile::open(&swap::holder(dir.path(), KEYS), manifest.secret.store_id())?;
            let tree = Tree::open(scratch.path())?;
            let whole = check_belonging(&tree, &keys).and_then(|()| tree.recover());
            whole
                .and_then(|()| Spares::check(&tree, &keys))
                .or_else(|error| tree.is_torn().then_some(()).ok_or(error))?;
            Self::of(dir.path(), &tree, &keys, decodes)
        });
        checked.map_err(|error| OpenError::of_store(dir.path(), error))
    }

    /// Erases all that is damaged or set aside in a store, and says what that was.
    pub fn drop_damaged(path: &Path, decodes: Decodes) -> Result<Self, OpenError> {
        let (dir, manifest) = DataDir::lock_existing(path)?;
        let store = SledStore::open(dir, &manifest.model)?;
        let mount = &store.mount;
        let dropped = || {
            // It also gives each record a slot of its own, so that a damaged slot number cannot cost another's key.
            rebuild(mount, &|| true)?;
            let _commit = mount.commits.read();
            let (audit, plan) = mount.with(|disk| {
                let audit = Self::of(mount.path(), &disk.tree, &disk.keys, decodes)?;
                let plan = audit.plan(&disk.tree, &disk.keys)?;
                Ok((audit, plan))
            })?;
            store.writer.write(plan)?;
            swap::destroy_set_aside(mount.path())?;
            Ok(audit)
        };
        dropped().map_err(|error| OpenError::of_store(mount.path(), error))
    }

    /// Whether nothing is wrong.
    pub fn is_sound(&self) -> bool {
        self.harmed.is_empty() && self.damaged_ids + self.unreadable_pages == 0 && self.set_aside.is_empty()
    }

    fn of(dir: &Path, tree: &Tree, keys: &KeyFile, decodes: Decodes) -> Result<Self, StoreError> {
        let mut audit = Self { set_aside: swap::set_aside(dir)?, ..Self::default() };
        let (mut unlisted, mut listings, mut cursor) = (BTreeSet::new(), Vec::new(), Cursor::default());
        while let Some(step) = tree.step(&mut cursor)? {
            audit.unreadable_pages += step.gaps;
            for (key, _) in step.entries {
                unlisted.extend(layout::is_users(&key).then(|| UserHash::of_entry(&key)).transpose()?);
                listings.extend(layout::is_listing(&key).then_some(key));
            }
        }
        for listing in listings {
            let (user, owner) =
                (UserHash::of_listing(&listing)?, reading::readable(reading::owner(tree, keys, &listing))?);
            unlisted.remove(&user);
            audit.read_user(
                tree,
                keys,
                (user, Some(TenantHash::of_listing(&listing)?), owner.clone().flatten()),
                decodes,
            )?;
            audit.bad_listings.extend(owner.is_none().then_some(listing));
        }
        unlisted.into_iter().try_for_each(|user| audit.read_user(tree, keys, (user, None, None), decodes))?;
        audit.damaged_ids = audit.bad_listings.len();
        Ok(audit)
    }

    fn read_user(
        &mut self,
        tree: &Tree,
        keys: &KeyFile,
        (user, tenant, owner): (UserHash, Option<TenantHash>, Option<Owner>),
        decodes: Decodes,
    ) -> Result<(), StoreError> {
        let snapshot = reading::load(tree, keys, user, tenant)?;
        let (sound, garbled): (Vec<_>, Vec<_>) = snapshot.records.iter().partition(|(_, bytes)| decodes(bytes));
        let damaged = Vec::from_iter(garbled.iter().map(|(key, _)| *key).chain(snapshot.damaged));
        self.users += usize::from(tenant.is_some() || !sound.is_empty());
        self.records += sound.len();
        if !damaged.is_empty() || snapshot.lost > 0 {
            self.harmed.push(Harm { owner, damaged, lost: snapshot.lost, user });
        }
        Ok(())
    }

    fn plan(&self, tree: &Tree, keys: &KeyFile) -> Result<Plan, StoreError> {
        let mut plan = Plan { urgent: true, ..Plan::default() };
        for listing in &self.bad_listings {
            records::clear(tree, listing, false, &mut plan)?;
        }
        for Harm { damaged, user, .. } in &self.harmed {
            let snapshot = reading::load(tree, keys, *user, None)?;
            for record in damaged {
                records::clear(tree, &user.record(*record), false, &mut plan)?;
            }
            let records = (snapshot.records.len() + snapshot.damaged.len() - damaged.len()) as u64;
            plan.changes.push(Head { revision: records::next(snapshot.revision)?, records }.change(*user));
        }
        Ok(plan)
    }
}

fn copy_of_sled(dir: &Path) -> io::Result<tempfile::TempDir> {
    let (scratch, holder) = (tempfile::tempdir()?, swap::holder(dir, SLED));
    files::create_private_dir(&scratch.path().join(SLED))?;
    for entry in fs::read_dir(holder.join(SLED))? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), scratch.path().join(SLED).join(entry.file_name()))?;
        }
    }
    files::if_present(fs::copy(holder.join(JOURNAL), scratch.path().join(JOURNAL)))?;
    Ok(scratch)
}
