//! Extraction: the LLM's memories refine those that were mined from the same sentences, and add what was missed.

use recalld_core::{
    credentials,
    extract::Statement,
    id::ItemId,
    memory::{Action, Category, Memory, Slot, Status, Tier},
    message::{Message, Passage, Role},
    scope::Place,
    text::{list_entries, mostly_chinese},
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    LONGEST, Outcome, Shown,
    grounding::{Reading, has_quote},
    named, parse,
    turns::{self, Turn},
    withdraw,
};
use crate::{
    Engine,
    agenda::{Ground, Standing, Subject},
    draft::Draft,
    error::Result,
    ingest::dated,
    ledger::Ledger,
};

const LEAST_CONFIDENCE: f32 = 0.6;
const MOST_PROPOSALS: usize = 40;
const MOST_SOURCES: usize = 4;
const LONGEST_SLOT: usize = 40;
/// So many turns of the batch before are sent again, for what "she" or "there" means.
const TURNS_BEFORE: usize = 2;
/// The id of the turn of small talk that opens each request. A model that finds a memory in it is not believed.
const CONTROL: i64 = 1;

#[derive(Deserialize)]
struct Answer {
    memories: Vec<Proposal>,
}

#[derive(Deserialize)]
struct Proposal {
    sources: Vec<Source>,
    content: String,
    category: Category,
    importance: i64,
    confidence: f32,
    slot: Option<Slot>,
}

#[derive(Deserialize)]
struct Source {
    id: i64,
    quote: String,
}

/// A sentence that a proposal quotes.
#[derive(Clone, Copy)]
struct Cited<'a> {
    message: &'a Message,
    passage: &'a Passage,
}

impl<'a> Cited<'a> {
    fn text(self) -> &'a str {
        &self.message.content[self.passage.span.clone()]
    }
}

pub(super) fn request(draft: &Draft, place: &Place, batch: &[ItemId]) -> Option<(Value, Shown)> {
    let seen = draft.held.agenda.note_on(&Subject::Session(place.clone())).map_or(&[][..], |(_, note)| &note.turns);
    let first = batch.iter().find_map(|&id| draft.held.doc(id));
    let before = seen[seen.len().saturating_sub(TURNS_BEFORE)..].iter().filter(|&&id| draft.held.doc(id) < first);
    let mut shown = turns::shown(draft, &Vec::from_iter(before.chain(batch).copied()));
    let said = shown.iter().find(|turn| turn.role == Role::User && batch.contains(&turn.sentences[0].id))?;
    let mut controls = list_entries(include_str!("../../data/prompts/control-turn.txt"));
    let text = controls.find(|text| mostly_chinese(text) == mostly_chinese(&said.text))?.to_owned();
    shown.insert(0, Turn { role: Role::User, speaker: said.speaker.clone(), text, sentences: Vec::new() });
    Some((turns::input(&shown), Shown::Turns(shown)))
}

impl Proposal {
    fn is_worth_keeping(&self) -> bool {
        (2..=5).contains(&self.importance)
            && (LEAST_CONFIDENCE..=1.0).contains(&self.confidence)
            && self.content.len() <= LONGEST
    }

    /// The sentences that it quotes, in the order they were said, if all are one user's and still hold.
    fn cited<'a>(&self, draft: &Draft<'a>, turns: &[Turn]) -> Option<Vec<Cited<'a>>> {
        let mut cited = Vec::new();
        for Source { id, quote } in self.sources.iter().take(MOST_SOURCES) {
            let turn = named(turns, *id).filter(|turn| turn.role == Role::User && has_quote(&turn.text, quote))?;
            for ground in &turn.sentences {
                let message = draft.held.get(ground.id)?.item.message()?;
                let sentence = Cited { message, passage: ground.passage(message)? };
                if has_quote(sentence.text(), quote) || has_quote(quote, sentence.text()) {
                    cited.push((ground.standing(draft) == Standing::Holds).then_some(sentence)?);
                }
            }
        }
        cited.sort_by_key(|it| (draft.held.doc(it.message.id), it.passage.span.start));
        cited.dedup_by_key(|it| (it.message.id, it.passage.span.start));
        cited.iter().all(|it| it.message.speaker == cited[0].message.speaker).then_some(cited)
    }

    /// Nothing ties a slot to a source, so it may have no word of `turns` that is not among the memory's own `words`.
    fn slot(&self, words: &str, turns: &[Turn]) -> Option<Slot> {
        let Slot { subject, attribute, many } = self.slot.as_ref()?;
        let borrows = |name: &str| {
            let (reading, said) = (Reading::of(&name.replace('_', " ")), turns.iter().map(|turn| turn.text.as_str()));
            reading.share_in(said.chain([words])) > reading.share_in([words])
        };
        let is_name = |name: &str| name.len() <= LONGEST_SLOT && credentials::mask(name) == name && !borrows(name);
        Slot::given(subject, attribute, *many).ok().filter(|_| is_name(subject) && is_name(attribute))
    }
}

impl Engine {
    pub(super) fn extract(&self, draft: &mut Draft, place: &Place, turns: &[Turn], answer: &str) -> Result<Outcome> {
        let Some(Answer { memories }) = parse(answer) else { return Ok(Outcome::Malformed) };
        let worthy = || memories.iter().filter(|proposal| proposal.is_worth_keeping());
        if worthy().flat_map(|proposal| &proposal.sources).any(|source| source.id == CONTROL) {
            return Ok(Outcome::Unsound);
        }
        let (mut ledger, mut taken) = (Ledger::new(self, draft.held, place), 0);
        for proposal in worthy().take(MOST_PROPOSALS) {
            if let Some(cited) = proposal.cited(draft, turns) {
                taken += usize::from(self.take(draft, &mut ledger, proposal, cited, turns)?);
            }
        }
        Ok(Outcome::of(taken, memories.len()))
    }

    /// The last sentence that it draws on is the memory's source. The others only settle what that one means.
    fn take(
        &self,
        draft: &mut Draft,
        ledger: &mut Ledger,
        proposal: &Proposal,
        mut cited: Vec<Cited>,
        turns: &[Turn],
    ) -> Result<bool> {
        let content = credentials::mask(proposal.content.trim());
        let reading = Reading::of(&content);
        cited.retain(|sentence| reading.share_in([sentence.text()]) > 0.0);
        let Some(own) = cited.pop() else { return Ok(false) };
        let stated_by = |sentence: Cited| -> Vec<Memory> {
            let passage = draft
                .message(sentence.message.id)
                .and_then(|message| message.passages.iter().find(|passage| passage.span == sentence.passage.span));
            passage.iter().flat_map(|it| &it.states).filter_map(|&id| draft.memory(id).cloned()).collect()
        };
        let (local, beside) = (stated_by(own), Vec::from_iter(cited.iter().flat_map(|&it| stated_by(it))));
        if !reading.follows_from(cited.iter().chain([&own]).map(|sentence| sentence.text())) {
            return Ok(false);
        }
        let words = dated(&content, own.message);
        let mut grounds = vec![Ground::on_passage(own.message, own.passage).own()];
        grounds.extend(cited.iter().map(|it| Ground::on_passage(it.message, it.passage)));
        grounds.extend(beside.iter().map(Ground::on_memory));

        let known = local.iter().map(|memory| (memory, reading.share_in([memory.content()])));
        let (keeps_all, rest): (Vec<_>, Vec<_>) =
            known.partition(|(memory, _)| Reading::of(memory.content()).follows_from([words.as_str()]));
        let id = match keeps_all[..] {
            [(memory, _)] if is_as_mined(memory, own.message) => Some(self.tidy(draft, memory, proposal, &words)?),
            [] if rest.iter().all(|(_, share)| *share < 0.5) => {
                let names = |about: &str| reading.share_in([about]) > 0.0;
                let is_meant = |it: &Cited| self.is_in_earnest(draft, it.message, &it.passage.span, names);
                if !cited.iter().chain([&own]).all(is_meant) {
                    return Ok(false);
                }
                let vector = self.vectors(&[&content])?.remove(0);
                let statement = self.statement(proposal, &content, &vector.unit());
                let is_personal = reading.is_personal() || statement.category == Category::Instruction;
                is_personal.then(|| ledger.adopt(draft, &statement, vector, (own.message, &own.passage.span))).flatten()
            }
            _ => None,
        };
        let Some(id) = id else { return Ok(false) };
        let memory = draft.edit_memory(id);
        if memory.content() == words && memory.current.origin.message == Some(own.message.id) {
            memory.slot = memory.slot.take().or_else(|| proposal.slot(&words, turns));
            if content != own.text() && local.iter().all(|mined| mined.content() != words) {
                withdraw::note_wording(draft, id, grounds);
            }
        }
        Ok(true)
    }

    /// Gives a mined memory the LLM's words, and its view where that cannot let a true memory age out.
    fn tidy(&self, draft: &mut Draft, mined: &Memory, proposal: &Proposal, words: &str) -> Result<ItemId> {
        let view = self.statement(proposal, mined.content(), &mined.passages[0].vector.unit());
        let (now, settings, memory) = (draft.now, &draft.held.account.settings, draft.edit_memory(mined.id));
        if words != mined.content() {
            memory.reword(Action::Revised, (words.to_owned(), self.wording(words)?), mined.current.origin.clone(), now);
        }
        if mined.category == Category::Fact && !settings.confirm_categories.contains(&view.category) {
            memory.category = view.category;
        }
        memory.importance = mined.importance.max(view.importance);
        (memory.confidence, memory.revision) = (mined.confidence.max(view.confidence), mined.revision + 1);
        Ok(mined.id)
    }

    fn statement(&self, proposal: &Proposal, content: &str, vector: &[f32]) -> Statement {
        Statement {
            content: content.to_owned(),
            category: match proposal.category {
                // An instruction goes into every prompt, so local judgement has to agree that it is one.
                Category::Instruction => self.fitted.extractor.classify(content, vector).0,
                category => category,
            },
            importance: proposal.importance as u8,
            confidence: proposal.confidence,
            reason: "found by the LLM",
            tier: Tier::Provisional,
            section: None,
        }
    }
}

/// Whether nobody has touched a lasting memory since it was mined from `message`.
fn is_as_mined(memory: &Memory, message: &Message) -> bool {
    memory.revision == 1
        && memory.current.origin.message == Some(message.id)
        && memory.current.status == Status::Active
        && memory.tier != Tier::Working
}
