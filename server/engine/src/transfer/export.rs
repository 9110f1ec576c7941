//! Export: pages that all show one revision of a user, while writes go on.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use recalld_core::{id::ItemId, invalid::Invalid, item::Item, scope::Scope};
use recalld_store::{Revision, StoreError};

use super::{Carried, Wording, require_whole_user};
use crate::{
    Engine,
    agenda::{Note, Subject},
    browse::{Page, Paging},
    error::{Error, Result},
    holdings::Holdings,
    record::Account,
};

const DIGESTS_A_RECORD: usize = 1000;
/// The revisions of one user that are kept for exports under way. Past that, the oldest goes.
const MOST_FROZEN: usize = 4;

/// A user at one revision. It shares its items with the holdings.
struct Frozen {
    revision: Revision,
    account: Account,
    digests: Vec<u128>,
    /// Memories come first, so that an import has them when the messages that point to them arrive.
    items: Vec<Arc<Item>>,
    wordings: HashMap<ItemId, Vec<Wording>>,
    /// The summaries and the profiles. They come last, after all that they rest on.
    notes: Vec<Note>,
}

/// The exports of one user that are under way.
#[derive(Default)]
pub(crate) struct Exports(Mutex<Vec<Arc<Frozen>>>);

impl Exports {
    /// Ends them all, so that no later page holds what has been erased.
    pub fn abort(&mut self) {
        self.0.get_mut().clear();
    }

    /// It is frozen now if `source` is at that revision.
    fn at(&self, revision: Revision, source: Option<&Holdings>) -> Option<Arc<Frozen>> {
        let all = &mut *self.0.lock();
        if let Some(held) = source.filter(|held| held.revision == revision)
            && all.iter().all(|frozen| frozen.revision != revision)
        {
            all.drain(..all.len().saturating_sub(MOST_FROZEN - 1));
            all.push(Arc::new(Frozen::of(held)));
        }
        all.iter().find(|frozen| frozen.revision == revision).cloned()
    }
}

impl Frozen {
    fn of(held: &Holdings) -> Self {
        // What was forgotten and then said again must not keep itself out of an import.
        let mut standing = rustc_hash::FxHashSet::<u128>::default();
        for (_, memory) in held.memories() {
            standing.extend(held.account.digests(&crate::replay::of_statement(memory)));
        }
        let mut digests = Vec::from_iter(held.forgotten.iter().copied().filter(|digest| !standing.contains(digest)));
        digests.sort_unstable();
        let mut items = Vec::from_iter(held.entries().map(|(_, entry)| Arc::clone(&entry.item)));
        items.sort_by_key(|item| item.message().is_some());
        let (mut wordings, mut notes) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for note in held.agenda.notes.values() {
            if let (Subject::Wording(id), [line]) = (&note.subject, &note.lines[..]) {
                // The hash of a sentence that retention has erased would confirm a guess at it.
                let grounds = line.grounds.iter().copied().filter(|ground| held.get(ground.id).is_some()).collect();
                wordings.entry(*id).or_default().push(Wording { text: line.text.clone(), grounds });
            } else {
                let turns = Vec::from_iter(note.turns.iter().copied().filter(|&id| held.get(id).is_some()));
                notes.extend((!note.lines.is_empty() || !turns.is_empty()).then(|| Note { turns, ..note.clone() }));
            }
        }
        Self { revision: held.revision, account: held.account.clone(), digests, items, wordings, notes }
    }

    /// The part at `position`, if there is one, and about the bytes that it takes in a response.
    fn part(&self, position: usize, digests: &[u128], held: &Holdings) -> Option<(usize, Carried)> {
        let Some(position) = position.checked_sub(1) else {
            let keys = self.account.keys().copied().filter(|_| !digests.is_empty()).collect();
            return Some((0, Carried::Account { settings: self.account.settings.clone(), keys }));
        };
        let mut chunks = digests.chunks(DIGESTS_A_RECORD);
        let Some(position) = position.checked_sub(chunks.len()) else {
            return chunks.nth(position).map(|chunk| (chunk.len() * 34, Carried::Digests(chunk.to_vec())));
        };
        let Some(item) = self.items.get(position) else {
            return self.notes.get(position - self.items.len()).map(|note| (note.bytes(), Carried::Note(note.clone())));
        };
        let usage = held.get(item.id()).map(|entry| held.usage(entry)).unwrap_or_default();
        let redacted = item.message().is_some_and(|message| self.account.has_redacted(message));
        let wordings = self.wordings.get(&item.id()).cloned().unwrap_or_default();
        let bytes = weight(item) + wordings.iter().map(|it| it.text.len() + 64 * it.grounds.len()).sum::<usize>();
        Some((bytes, Carried::Item { item: Item::clone(item), usage, redacted, wordings }))
    }
}

impl Engine {
    /// A page of all that is held on a user. `with_digests` must be the same for every page.
    pub fn export(&self, scope: &Scope, paging: &Paging, with_digests: bool) -> Result<Page<Carried>> {
        require_whole_user(scope)?;
        let (size, after) = paging.read::<Token>()?;
        // An export must have all that was acknowledged.
        let foreseen = loop {
            match after.as_ref().map_or_else(|| self.catch_up(&scope.owner), |_| Ok(false)) {
                Ok(true) => {}
                Ok(false) => break None,
                Err(Error::Store(StoreError::Full)) => break Some(self.foresee(&scope.owner)?.held),
                Err(error) => return Err(error),
            }
        };
        self.read(&scope.owner, |held| {
            let (revision, start) = after.map_or((held.revision, 0), |Token(revision, next)| (revision, next));
            // While requests wait, an earlier page may have shown more than is held at the same revision.
            let source = foreseen.as_ref().or((start == 0 || held.agenda.deferred.is_empty()).then_some(held));
            let frozen = held.exports.at(revision, source).ok_or_else(|| {
                let problem = "the user has changed since the export began, as by a Forget; start it again";
                Error::Stale(Invalid::new("page_token", problem))
            })?;
            let digests = if with_digests { &frozen.digests[..] } else { &[] };
            let parts = (start..usize::MAX).map_while(|position| {
                let (bytes, part) = frozen.part(position, digests, held)?;
                Some((format!("{}.{}.{}", revision.epoch, revision.number, position + 1), bytes, part))
            });
            Ok(Page::fill(size, parts))
        })
    }
}

/// The revision that an export shows, and the position of its next part.
struct Token(Revision, usize);

impl std::str::FromStr for Token {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let numbers: Vec<u64> = text.splitn(3, '.').map(str::parse).collect::<Result<_, _>>().map_err(drop)?;
        let [epoch, number, next] = numbers[..] else { return Err(()) };
        Ok(Self(Revision { epoch, number }, next as usize))
    }
}

fn weight(item: &Item) -> usize {
    let passages = item.passages().iter().map(|passage| 12 + 12 * passage.links().count());
    let wordings = item.memory().into_iter().flat_map(|memory| {
        let history = memory.history.iter().map(|version| &version.content);
        history.chain(memory.witnesses.iter().map(|witness| &witness.content)).chain(memory.labelled_by.keys())
    });
    let parts = passages.chain(wordings.map(|words| 256 + words.len()));
    1024 + item.content().len() + item.metadata().bytes() + parts.sum::<usize>()
}
