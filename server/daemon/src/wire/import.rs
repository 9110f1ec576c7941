//! Reads the records of an export. A file may have been edited, so each is checked like any other input.

use jiff::Timestamp;
use recalld_core::{
    id::{ItemId, MessageId, ProjectId, SessionId},
    invalid::Invalid,
    item::Item,
    limits,
    memory::{Category, Memory, Origin, Slot, Status, Version, Witness},
    message::{Message, Metadata, Passage, Role},
    scope::Place,
    settings::{Settings, time_zone},
    vector::Vector,
};
use recalld_engine::{Carried, Ground, Line, Note, Subject, Wording};
use recalld_store::Usage;

use super::{Wired, export::VERSION, read};
use crate::proto::{self, export_record::Record};

/// The most versions and witnesses that the engine keeps of a memory.
const MOST_VERSIONS: usize = 201;
const MOST_WITNESSES: usize = 64;
/// The most lines that it keeps of a summary or a profile.
const MOST_LINES: usize = 12;
/// Counts go on growing, so one that is imported must leave room.
const LARGEST_COUNT: u32 = u32::MAX / 2;

pub(crate) fn check_version(header: &proto::ExportHeader) -> Result<(), Invalid> {
    let problem = || format!("is {}, and this recalld reads version {VERSION}; use a newer recalld", header.version);
    require(header.version == VERSION, "header.version", &problem())
}

/// `None` for the header and the end, which hold nothing to place.
pub(crate) fn record(record: proto::ExportRecord) -> Result<Option<Carried>, Invalid> {
    let (field, part) = match record.record.ok_or_else(|| missing("record"))? {
        Record::Header(_) | Record::End(_) => return Ok(None),
        Record::Account(it) => ("account", account(it)),
        Record::Digests(it) => ("digests", read::each(it.digests, "digests", digest).map(Carried::Digests)),
        Record::Memory(it) => ("memory", memory(it)),
        Record::Message(it) => ("message", message(it)),
        Record::Summary(it) => ("summary", summary(it)),
        Record::Profile(it) => ("profile", profile(it)),
    };
    part.map(Some).map_err(|invalid| invalid.within(field))
}

fn missing(field: &str) -> Invalid {
    Invalid::new(field, "is missing; give the record as Export wrote it")
}

fn require(holds: bool, field: &str, problem: &str) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::new(field, problem)) }
}

fn id(text: &str, field: &str) -> Result<ItemId, Invalid> {
    ItemId::parse(text).ok_or_else(|| Invalid::new(field, "is no id of an item; give it as Export wrote it"))
}

fn link(text: &str, field: &str) -> Result<Option<ItemId>, Invalid> {
    (!text.is_empty()).then(|| id(text, field)).transpose()
}

fn time(text: &str, field: &str) -> Result<Timestamp, Invalid> {
    read::time(text, field)?.ok_or_else(|| missing(field))
}

/// When an item was said, and the offset there.
fn said(text: &str) -> Result<(Timestamp, i32), Invalid> {
    let moment = read::moment(text, "time")?.ok_or_else(|| missing("time"))?;
    Ok((moment.time, moment.offset.map_or(0, |offset| offset.seconds())))
}

fn specified<T: Wired>(number: i32, field: &str) -> Result<T, Invalid> {
    T::read(number, field)?.ok_or_else(|| missing(field))
}

fn count(count: u32, field: &str) -> Result<u32, Invalid> {
    require(count <= LARGEST_COUNT, field, "is too large; give it as Export wrote it").map(|()| count)
}

fn name(name: String, field: &str) -> Result<Option<String>, Invalid> {
    limits::NAME.check(field, name.len()).map(|()| read::text(name))
}

fn place(project: &str, session: &str) -> Result<Place, Invalid> {
    Ok(Place { project: ProjectId::optional(project)?, session: SessionId::optional(session)? })
}

fn usage(uses: u32, last: &str) -> Result<Usage, Invalid> {
    let last_second = read::time(last, "last_used_at")?.map_or(0, Timestamp::as_second);
    Ok(Usage { count: count(uses, "use_count")?, last_second })
}

fn digest(hex: String) -> Result<u128, Invalid> {
    let digest = u128::from_str_radix(&hex, 16).ok().filter(|_| hex.len() == 32);
    digest.ok_or_else(|| Invalid::new("digest", "must be 32 hex digits"))
}

fn account(account: proto::ExportedAccount) -> Result<Carried, Invalid> {
    let (given, default) = (account.settings.unwrap_or_default(), Settings::default());
    time_zone(&given.time_zone).map_err(|invalid| invalid.within("settings"))?;
    let mut confirm_categories = Category::read_all(&given.confirm_categories, "settings.confirm_categories")?;
    confirm_categories.sort_unstable();
    confirm_categories.dedup();
    let settings = Settings {
        strength: Wired::read(given.strength, "settings.strength")?.unwrap_or(default.strength),
        keep_messages: given.keep_messages.unwrap_or(default.keep_messages),
        message_retention_days: given.message_retention_days.unwrap_or(default.message_retention_days),
        confirm_categories,
        max_memories: given.max_memories.unwrap_or(default.max_memories),
        time_zone: given.time_zone,
    };
    let key =
        |hex| blake3::Hash::from_hex(hex).map(Into::into).map_err(|_| Invalid::new("key", "must be 64 hex digits"));
    Ok(Carried::Account { settings, keys: read::each(account.digest_keys, "digest_keys", key)? })
}

fn origin(origin: proto::ExportedOrigin) -> Result<Origin, Invalid> {
    Ok(Origin {
        session: SessionId::optional(&origin.session_id)?,
        message: link(&origin.message, "origin.message")?,
        time: time(&origin.time, "origin.time")?,
    })
}

fn witness(content: String, from: Option<proto::ExportedOrigin>) -> Result<Witness, Invalid> {
    Memory::check_content(&content)?;
    Ok(Witness { content, origin: origin(from.ok_or_else(|| missing("origin"))?)? })
}

fn version(version: proto::ExportedVersion) -> Result<Version, Invalid> {
    let Witness { content, origin } = witness(version.content, version.origin)?;
    Ok(Version {
        content,
        origin,
        status: specified(version.status, "status")?,
        action: specified(version.action, "action")?,
        revision: count(version.revision, "revision")?,
        recorded_at: time(&version.recorded_at, "recorded_at")?,
    })
}

/// A guessed slot keeps its case, which a caller's does not.
fn slot(proto::Slot { subject, attribute, many }: proto::Slot) -> Result<Slot, Invalid> {
    limits::MEMORY.check("slot", subject.len() + attribute.len()).map(|()| Slot { subject, attribute, many })
}

fn ground(it: proto::ExportedGround) -> Result<Ground, Invalid> {
    let hash = u64::from_str_radix(&it.hash, 16).map_err(|_| Invalid::new("hash", "must be 16 hex digits"))?;
    Ok(Ground { id: id(&it.id, "id")?, hash, is_own: it.own })
}

fn line(it: proto::ExportedLine) -> Result<Line, Invalid> {
    Memory::check_content(&it.content)?;
    // No Forget would reach a line that rests on nothing.
    require(!it.grounds.is_empty(), "grounds", "is missing; give the record as Export wrote it")?;
    let (aspect, grounds) = (Wired::read(it.aspect, "aspect")?, read::each(it.grounds, "grounds", ground)?);
    Ok(Line { text: it.content, aspect, grounds })
}

fn note(
    subject: Subject,
    lines: Vec<proto::ExportedLine>,
    written_at: &str,
    turns: Vec<String>,
) -> Result<Carried, Invalid> {
    require(lines.len() <= MOST_LINES, "lines", &format!("must be at most {MOST_LINES}"))?;
    let (lines, turns) = (read::each(lines, "lines", line)?, read::each(turns, "turns", |text| id(&text, "id"))?);
    Ok(Carried::Note(Note { subject, lines, written_at: read::time(written_at, "written_at")?, turns }))
}

fn summary(it: proto::ExportedSummary) -> Result<Carried, Invalid> {
    note(Subject::Session(place(&it.project, &it.session_id)?), it.lines, &it.written_at, it.turns)
}

fn profile(it: proto::ExportedProfile) -> Result<Carried, Invalid> {
    note(Subject::Profile(ProjectId::optional(&it.project)?), it.lines, &it.written_at, Vec::new())
}

fn wording(it: proto::ExportedWording) -> Result<Wording, Invalid> {
    Ok(Wording { text: it.content, grounds: read::each(it.grounds, "grounds", ground)? })
}

fn memory(it: proto::ExportedMemory) -> Result<Carried, Invalid> {
    require(it.versions.len() <= MOST_VERSIONS, "versions", &format!("must be at most {MOST_VERSIONS}"))?;
    require(it.witnesses.len() <= MOST_WITNESSES, "witnesses", &format!("must be at most {MOST_WITNESSES}"))?;
    require((0.0..=1.0).contains(&it.confidence), "confidence", "must be from 0 to 1")?;
    require(it.doubts.is_empty() || !it.doubts.eq_ignore_ascii_case(&it.id), "doubts", "must be another memory")?;
    limits::NAME.check("reason", it.reason.len())?;
    let mut history = read::each(it.versions, "versions", version)?;
    let current = history.pop().ok_or_else(|| missing("versions"))?;
    let is_open = matches!(current.status, Status::Active | Status::Pending);
    require(!is_open || it.superseded_by.is_empty(), "superseded_by", "must be empty in an active or pending memory")?;
    let metadata = Metadata::new(it.metadata)?;
    let mut origins = it.metadata_origins;
    let labels = metadata.entries().filter_map(|(key, _)| origins.remove_entry(&key));
    let (first_said, utc_offset) = said(&it.time)?;
    let memory = Memory {
        id: id(&it.id, "id")?,
        place: place(&it.project, &it.session_id)?,
        speaker: name(it.speaker, "speaker")?,
        current,
        history,
        passages: Vec::new(),
        revision: count(it.revision, "revision")?,
        category: specified(it.category, "category")?,
        importance: Memory::importance(it.importance)?,
        confidence: it.confidence,
        reason: it.reason,
        slot_given: it.slot_given && it.slot.is_some(),
        slot: it.slot.map(slot).transpose()?,
        slotted_by: it.slot_origin.map(origin).transpose()?,
        tier: specified(it.tier, "tier")?,
        section: Wired::read(it.section, "section")?,
        pinned: it.pinned,
        labelled_by: labels.map(|(key, from)| Ok((key, origin(from)?))).collect::<Result<_, Invalid>>()?,
        metadata,
        witnesses: read::each(it.witnesses, "witnesses", |it| witness(it.content, it.origin))?,
        given_as: Vec::new(),
        time: first_said,
        utc_offset,
        confirmed_at: time(&it.confirmed_at, "confirmed_at")?,
        edited_at: read::time(&it.edited_at, "edited_at")?,
        valid_until: read::time(&it.valid_until, "valid_until")?,
        superseded_by: link(&it.superseded_by, "superseded_by")?,
        doubts: link(&it.doubts, "doubts")?,
        expires_at: read::time(&it.expires_at, "expires_at")?,
        recorded_at: time(&it.recorded_at, "recorded_at")?,
    };
    let usage = usage(it.use_count, &it.last_used_at)?;
    let wordings = read::each(it.wordings, "wordings", wording)?;
    Ok(Carried::Item { item: Item::Memory(Box::new(memory)), usage, redacted: false, wordings })
}

fn message(it: proto::ExportedMessage) -> Result<Carried, Invalid> {
    require(!it.content.trim().is_empty(), "content", "is blank; leave the record out")?;
    limits::MESSAGE.check("content", it.content.len())?;
    // The daemon's own suffix may take an id past the limit.
    let carrier = it.message_id.strip_suffix("#tool").and_then(|carrier| MessageId::new(carrier).ok());
    let message_id = carrier.map_or_else(|| MessageId::new(&it.message_id), |carrier| Ok(carrier.of_tool_results()));
    let (said_at, utc_offset) = said(&it.time)?;
    let message = Message {
        id: id(&it.id, "id")?,
        message_id: message_id.map_err(|invalid| Invalid::new("message_id", invalid.problem))?,
        place: place(&it.project, &it.session_id)?,
        role: Role::parse(&it.role)?,
        speaker: name(it.name, "name")?,
        passages: passages(&it.content, it.passages)?,
        content: it.content,
        time: said_at,
        utc_offset,
        recorded_at: time(&it.recorded_at, "recorded_at")?,
        metadata: Metadata::new(it.metadata)?,
        digest: 0,
    };
    let usage = usage(it.use_count, &it.last_used_at)?;
    Ok(Carried::Item { item: Item::Message(Box::new(message)), usage, redacted: it.redacted, wordings: Vec::new() })
}

/// Words outside every passage would escape both search and redaction, and each passage costs a vector.
fn passages(content: &str, given: Vec<proto::ExportedPassage>) -> Result<Vec<Passage>, Invalid> {
    let unfit = "do not fit the content; if that was edited, leave them out";
    require(given.len() <= 128 + content.len() / 64, "passages", unfit)?;
    let is_blank = |gap: Option<&str>| gap.is_some_and(|gap| gap.trim().is_empty());
    let links = |ids, field| read::each(ids, field, |text: String| id(&text, "id"));
    let (mut passages, mut end) = (Vec::new(), 0);
    for passage in given {
        let span = passage.start as usize..passage.end as usize;
        let is_words = content.get(span.clone()).is_some_and(|words| !words.is_empty() && words == words.trim());
        require(is_words && is_blank(content.get(end..span.start)), "passages", unfit)?;
        end = span.end;
        let (states, mentions) =
            (links(passage.states, "passages.states")?, links(passage.mentions, "passages.mentions")?);
        passages.push(Passage { states, mentions, ..Passage::new(span, Vector::default()) });
    }
    require(passages.is_empty() || is_blank(content.get(end..)), "passages", unfit).map(|()| passages)
}
