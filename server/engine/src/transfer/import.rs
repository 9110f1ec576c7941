//! Import: places exported items under their own ids, and judges none of them again.
//!
//! It never erases, and never brings back what the user has forgotten. The records may have been edited or may come in
//! part, so it keeps what the rest of the engine relies on: a message points only to memories that are held, and no
//! line of replacements is a circle.

use std::collections::HashSet;

use jiff::SignedDuration;
use recalld_core::{
    credentials,
    id::{ItemId, MessageId},
    invalid::Invalid,
    item::{Item, Kind},
    memory::Memory,
    message::Message,
    scope::{Place, Scope},
    settings::Settings,
};
use recalld_store::{Revision, Usage};

use super::{Carried, Wording, require_whole_user, wording::mask_and_cut};
use crate::{
    Engine,
    agenda::{Line, Note, Paper, Subject},
    cache::Mode,
    draft::Draft,
    error::Result,
    forget::Erasure,
    holdings::Holdings,
    replay,
};

/// Each key costs a hash of every message that is sent.
const MOST_KEYS: usize = 64;
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(24);

/// What came of one record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placed {
    /// The item was stored.
    Added(Kind),
    /// The memory was held, and took the record's later versions.
    Updated,
    /// The item was held, and is left as it is.
    Known,
    /// The user has forgotten the item.
    Forgotten,
    /// The record is no item.
    Noted,
}

impl Engine {
    /// Places the records in one commit, and says what came of each.
    pub fn import(
        &self,
        scope: &Scope,
        mut parts: Vec<Carried>,
        dry_run: bool,
    ) -> Result<Vec<Result<Placed, Invalid>>> {
        require_whole_user(scope)?;
        let mut items = Vec::from_iter(parts.iter_mut().filter_map(|part| match part {
            Carried::Item { item, .. } => Some(item),
            _ => None,
        }));
        items.iter_mut().for_each(|item| mask_and_cut(item));
        // A second run costs no embedding.
        self.read(&scope.owner, |held| {
            items.retain(|item| !dry_run && matches!(fate(held, item), Placed::Added(_) | Placed::Updated));
            Ok(())
        })?;
        self.embed_items(items)?;

        let (mut used, mut new_digests) = (Vec::new(), Vec::new());
        let outcomes = self.write(&scope.owner, Mode::new(dry_run), |draft| {
            used.clear();
            let (message_ids, successors, subjects) = Default::default();
            let mut placing = Placing { draft, dry_run, message_ids, successors, subjects };
            let place = |part| match part {
                Carried::Account { settings, keys } => placing.account(settings, &keys),
                Carried::Digests(digests) => {
                    let held = placing.draft.held;
                    placing.draft.forgotten.extend(digests.into_iter().filter(|it| !held.forgotten.contains(it)));
                    Ok(Placed::Noted)
                }
                Carried::Note(note) => placing.note(note),
                Carried::Item { item, usage, redacted, wordings } => {
                    let (id, placed) = (item.id(), placing.item(item, redacted)?);
                    if matches!(placed, Placed::Added(_) | Placed::Updated) {
                        wordings.into_iter().for_each(|wording| placing.tie(id, wording));
                    }
                    used.extend((matches!(placed, Placed::Added(_)) && usage.count > 0).then_some((id, usage)));
                    Ok(placed)
                }
            };
            let outcomes = self.for_one_try(&mut parts).into_iter().map(place).collect();
            new_digests.clone_from(&placing.draft.forgotten);
            Ok(outcomes)
        })?;
        // Logged only now, so that imports which a full disk refuses leave the log's reserve to Forget.
        if !dry_run && !new_digests.is_empty() {
            self.write(&scope.owner, Mode::Commit, |draft| {
                draft.erasure = Some(Erasure::of_import(&draft.held.account, new_digests.clone()));
                Ok(())
            })?;
        }
        if !dry_run && !used.is_empty() {
            self.read(&scope.owner, |held| self.restore_uses(scope, held, &used))?;
        }
        Ok(outcomes)
    }

    fn restore_uses(&self, scope: &Scope, held: &Holdings, used: &[(ItemId, Usage)]) -> Result<()> {
        let counts = Vec::from_iter(used.iter().filter_map(|&(id, usage)| Some((held.get(id)?.key, usage))));
        held.uses.lock().counts.extend(counts.iter().copied());
        Ok(self.store.add_usage(&scope.owner, counts)?)
    }
}

/// What is to become of `item`, by what is stored.
fn fate(held: &Holdings, item: &Item) -> Placed {
    let is_erased = |id| held.doc(id).is_none() && held.is_spent(&replay::of_item(id));
    match (item, held.get(item.id())) {
        (Item::Memory(memory), Some(known)) if known.item.memory().is_some_and(|it| goes_on_from(memory, it)) => {
            Placed::Updated
        }
        (_, Some(_)) => Placed::Known,
        _ if is_erased(item.id()) => Placed::Forgotten,
        (Item::Memory(it), _) if held.is_spent(&replay::of_statement(it)) => Placed::Forgotten,
        (Item::Message(it), _) if held.message(&it.place, &it.message_id).is_some() => Placed::Known,
        (Item::Message(it), _)
            if held.is_replay(&it.place, &it.message_id, &replay::of_message(it))
                || it.passages.iter().flat_map(|passage| &passage.states).any(|&id| is_erased(id)) =>
        {
            Placed::Forgotten
        }
        _ => Placed::Added(item.kind()),
    }
}

/// Whether `later` is `known` after more changes, of which none was made here.
fn goes_on_from(later: &Memory, known: &Memory) -> bool {
    later.current.revision > known.current.revision && later.history.contains(&known.current)
}

struct Placing<'a, 'held> {
    draft: &'a mut Draft<'held>,
    dry_run: bool,
    /// Of the messages that this request has added.
    message_ids: HashSet<(Place, MessageId)>,
    /// The memories that this request has named as replacements.
    successors: HashSet<ItemId>,
    /// Of the notes that this request has filed.
    subjects: HashSet<Subject>,
}

impl Placing<'_, '_> {
    fn account(&mut self, settings: Settings, keys: &[[u8; 32]]) -> Result<Placed, Invalid> {
        let held = self.draft.held;
        let mut account = self.draft.account.clone().unwrap_or_else(|| held.account.clone());
        let is_blank = held.count() == 0 && self.draft.added.is_empty();
        // Another user's retention period or cap must not cost this one what they hold.
        if is_blank && account.settings == Settings::default() {
            account.settings = settings;
        }
        let is_unwritten = is_blank && held.revision == Revision::default() && self.draft.account.is_none();
        account.secret = keys.first().copied().filter(|_| is_unwritten).unwrap_or(account.secret);
        for key in keys {
            account.add_key(key);
            if account.keys().count() > MOST_KEYS {
                let problem = format!("a user has at most {MOST_KEYS}; import this one under a user id of its own");
                return Err(Invalid::new("account.digest_keys", problem));
            }
        }
        if account != held.account {
            self.draft.account = Some(account);
        }
        Ok(Placed::Noted)
    }

    fn item(&mut self, item: Item, redacted: bool) -> Result<Placed, Invalid> {
        let held = self.draft.held;
        let recorded_at = match &item {
            Item::Memory(memory) => memory.current.recorded_at,
            Item::Message(message) => message.recorded_at,
        };
        // Retention and the log of Forgets count from it.
        if recorded_at.duration_since(self.draft.now) > CLOCK_SKEW {
            return Err(Invalid::new("recorded_at", "is in the future; check the clocks of both daemons"));
        }
        let lacks_vectors = !self.dry_run && item.passages().iter().any(|it| it.vector.components().len() == 0);
        let placed = match fate(held, &item) {
            Placed::Added(_) if self.draft.get(item.id()).is_some() => return Ok(Placed::Known),
            // Another writer has changed its fate since the embedding, and has the last word.
            Placed::Added(_) | Placed::Updated if lacks_vectors => return Ok(Placed::Known),
            placed => placed,
        };
        match (item, placed) {
            (Item::Memory(memory), Placed::Added(_)) => {
                self.check_line(&memory)?;
                self.draft.add(Item::Memory(memory));
            }
            (Item::Memory(memory), Placed::Updated) => {
                self.check_line(&memory)?;
                catch_up(self.draft.edit_memory(memory.id), *memory);
            }
            (Item::Message(message), Placed::Added(_)) => self.add_message(message, redacted)?,
            (Item::Message(message), Placed::Known) if held.doc(message.id).is_none() => {
                self.join(&message, redacted)?
            }
            _ => {}
        }
        Ok(placed)
    }

    /// Ties an LLM's words to their sources again, so that a Forget of one takes them back.
    fn tie(&mut self, id: ItemId, Wording { text, grounds }: Wording) {
        let (agenda, subject) = (&self.draft.held.agenda, Subject::Wording(id));
        let is_tied = agenda
            .citing(id)
            .map(|key| &agenda.notes[&key])
            .any(|it| it.subject == subject && it.lines[0].text == text);
        let has_it = self.draft.memory(id).is_some_and(|memory| {
            memory.versions().any(|it| it.content == text) || memory.witnesses.iter().any(|it| it.content == text)
        });
        if has_it && !is_tied {
            let note = Note::new(subject, vec![Line { text, aspect: None, grounds }], self.draft.now);
            self.draft.file(None, Paper::Note(note));
        }
    }

    /// Files what of a summary or a profile rests on items that are held, unless the user has a later one.
    fn note(&mut self, mut note: Note) -> Result<Placed, Invalid> {
        let draft = &mut *self.draft;
        note.drop_erased(draft);
        note.turns.retain(|&id| draft.message(id).is_some());
        // A Forget of its session or project finds the note by what it cites.
        let belongs = |item: &Item| match &note.subject {
            Subject::Session(place) => item.place() == place,
            Subject::Profile(project) => Place { project: project.clone(), session: None }.sees(item.place()),
            Subject::Wording(_) => false,
        };
        if !note.cited().chain(note.turns.iter().copied()).all(|id| draft.get(id).is_some_and(belongs)) {
            return Err(Invalid::new("lines", "rest on items of another session or project; leave the record out"));
        }
        note.lines.iter_mut().for_each(|line| line.text = credentials::mask(&line.text).into_owned());
        let known = draft.held.agenda.note_on(&note.subject);
        let is_news = known.is_none_or(|(_, known)| {
            !note.lines.is_empty() && known.written_at.is_some_and(|time| Some(time) < note.written_at)
        });
        if is_news && !(note.lines.is_empty() && note.turns.is_empty()) && self.subjects.insert(note.subject.clone()) {
            draft.file(known.map(|(key, _)| key), Paper::Note(note));
        }
        Ok(Placed::Noted)
    }

    fn check_line(&mut self, memory: &Memory) -> Result<(), Invalid> {
        let id = memory.id;
        self.successors.extend(memory.superseded_by);
        // Only a memory that something points to can close a circle, which spares most the walk.
        let is_pointed_to = self.successors.contains(&id) || self.draft.held.predecessors(id).next().is_some();
        let mut line = memory.successors(|id| self.draft.memory(id)).map(|later| later.superseded_by);
        if memory.superseded_by == Some(id) || (is_pointed_to && line.any(|next| next == Some(id))) {
            return Err(Invalid::new("memory.superseded_by", "leads back to the memory itself; leave it out"));
        }
        Ok(())
    }

    fn add_message(&mut self, mut message: Box<Message>, redacted: bool) -> Result<(), Invalid> {
        if !self.message_ids.insert((message.place.clone(), message.message_id.clone())) {
            return Err(id_taken());
        }
        let any_wording = || replay::of_any_wording(&message.place, &message.message_id);
        let hash = if redacted { any_wording() } else { replay::of_message(&message) };
        message.digest = self.draft.account.as_ref().unwrap_or(&self.draft.held.account).digest(&hash);
        for links in message.passages.iter_mut().flat_map(|passage| [&mut passage.states, &mut passage.mentions]) {
            links.retain(|&id| self.draft.memory(id).is_some());
        }
        self.draft.add(Item::Message(message));
        Ok(())
    }

    /// The user holds this message under another id, so that one becomes the source of what it states.
    fn join(&mut self, message: &Message, redacted: bool) -> Result<(), Invalid> {
        let held = self.draft.held;
        let Some(twin) = held.message(&message.place, &message.message_id) else { return Ok(()) };
        if twin.content != message.content {
            return if redacted || held.account.has_redacted(twin) { Ok(()) } else { Err(id_taken()) };
        }
        for passage in &message.passages {
            for &id in &passage.states {
                if self.draft.memory(id).is_some() && twin.stating(id).next().is_none() {
                    self.draft.edit_message(twin.id).link(&passage.span, id, |passage| &mut passage.states);
                }
            }
        }
        Ok(())
    }
}

fn id_taken() -> Invalid {
    Invalid::new("message.message_id", "the session already has a different message with this id")
}

/// Takes the versions that came after `known`'s last. The earlier ones stay, since Forget may have cut them.
fn catch_up(known: &mut Memory, later: Memory) {
    let Some(shared) = later.history.iter().position(|version| *version == known.current) else { return };
    known.history.extend(later.history.into_iter().skip(shared));
    known.revision = later.revision.max(known.revision + 1);
    known.confirmed_at = known.confirmed_at.max(later.confirmed_at);
    (known.current, known.passages, known.edited_at) = (later.current, later.passages, later.edited_at);
    (known.superseded_by, known.valid_until, known.doubts) = (later.superseded_by, later.valid_until, later.doubts);
    if !known.slot_given && !later.slot_given {
        known.slot = later.slot;
    }
}
