//! Committed changes on their way into a user's holdings, be they this daemon's or another's.

use std::sync::Arc;

use recalld_core::{fitted::Fitted, id::ItemId, item::Item};
use recalld_store::{Changes, RecordKey, Revision};
use rustc_hash::FxHashSet;

use crate::{
    agenda::Paper,
    damage::Damage,
    holdings::Holdings,
    index::Analysis,
    record::{Account, Record},
};

/// Changes that are ready to apply quickly while readers wait.
#[derive(Default)]
pub(crate) struct Landing {
    pub account: Option<(RecordKey, Account)>,
    pub purged: bool,
    /// Whether a Forget is among them. It may erase only from deferred requests, and an export shows those too.
    pub forgets: bool,
    items: Vec<(RecordKey, Arc<Item>, Option<Analysis>)>,
    pub erased: Vec<ItemId>,
    pub forgotten: Vec<u128>,
    pub papers: Vec<(RecordKey, Option<Paper>)>,
    next_key: RecordKey,
}

impl Landing {
    pub fn on(held: &Holdings) -> Self {
        Self { next_key: held.next_key, ..Self::default() }
    }

    /// Other daemons' commits since the revision of `held`. `None` if there is damage, which only a load takes stock of.
    pub fn of_changes(held: &Holdings, Changes { put, erased, .. }: Changes, fitted: &Fitted) -> Option<Self> {
        if held.damage.count() > 0 {
            return None;
        }
        let mut landing = Self::on(held);
        // A paper's key may have been used again. All that go are struck first, since a note may have changed keys.
        let (papers, items): (Vec<_>, Vec<_>) = erased.into_iter().partition(|&key| held.agenda.has(key));
        let replaced = put.iter().map(|(key, _)| *key).filter(|&key| held.agenda.has(key));
        landing.papers.extend(papers.into_iter().chain(replaced).map(|key| (key, None)));

        let items = FxHashSet::from_iter(items.into_iter().filter(|&key| key < held.next_key));
        let entries = items.iter().min().into_iter().flat_map(|first| held.entries_after(first.saturating_sub(1)));
        landing.erased.extend(entries.filter(|entry| items.contains(&entry.key)).map(|entry| entry.item.id()));

        for (key, bytes) in put {
            landing.next_key = landing.next_key.max(key + 1);
            match Record::decode(key, &bytes).ok()? {
                Record::Account(account) => {
                    // Each Forget leaves its time there.
                    landing.forgets = account.forgot_at != held.account.forgot_at;
                    landing.account = Some((key, account));
                }
                Record::Item(item) => landing.put(held, key, item, fitted),
                Record::Forgotten(digests) => landing.forgotten.extend(digests),
                Record::Paper(paper) => landing.papers.push((key, Some(paper))),
                Record::Tokens(..) => {}
            }
        }
        Some(landing)
    }

    pub fn take_key(&mut self) -> RecordKey {
        self.next_key += 1;
        self.next_key - 1
    }

    /// Adds or replaces an item. New ones come in the order of their keys.
    pub fn put(&mut self, held: &Holdings, key: RecordKey, item: Arc<Item>, fitted: &Fitted) {
        let old = held.get(item.id()).filter(|old| old.key == key);
        let as_before = old.is_some_and(|old| old.item.content() == item.content() && old.item.day() == item.day());
        let analysis = (!as_before).then(|| Analysis::new(&item, fitted));
        self.items.push((key, item, analysis));
    }

    pub fn apply(self, held: &mut Holdings, revision: Revision) {
        held.erase(&self.erased);
        if self.forgets {
            held.exports.abort();
        }
        self.items.into_iter().for_each(|(key, item, analysis)| held.put(key, item, analysis));
        held.forgotten.extend(self.forgotten);
        self.papers.into_iter().for_each(|(key, paper)| held.agenda.set(key, paper));
        if let Some((key, account)) = self.account {
            (held.account, held.account_key) = (account, Some(key));
        }
        if self.purged {
            held.damage = Damage::default();
        }
        (held.revision, held.next_key) = (revision, self.next_key);
    }
}
