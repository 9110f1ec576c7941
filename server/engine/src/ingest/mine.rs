//! Files a request's messages, and acts on what the extractor finds in the user's own.

use recalld_core::{
    dates,
    extract::{Finding, Sentence, Statement, Turn, Verdict},
    id::ItemId,
    item::{Item, Kind, offset},
    memory::{Action, Tier, Witness},
    message::{Message, Passage, Role},
    settings::Strength,
    vector::Vector,
};

use super::{NewMemory, retract::Retractions, settle::Heard};
use crate::{Engine, change::Change, draft::Draft, echoes::Wording, error::Result, ledger::Ledger};

/// At light strength, only what was asked for or is at least this important is kept.
const LIGHT_IMPORTANCE: u8 = 4;

impl Engine {
    /// Stores the messages and what they state, and gives the number of sentences that were passed over.
    pub(super) fn mine(
        &self,
        draft: &mut Draft,
        ledger: &mut Ledger,
        messages: Vec<Message>,
        explain: bool,
    ) -> Result<usize> {
        let (held, settings) = (draft.held, &draft.held.account.settings);
        let stored = held.turns(ledger.place).next_back().and_then(|entry| entry.item.message());
        let before = [stored].into_iter().chain(messages.iter().map(Some));
        let findings: Vec<_> =
            messages.iter().zip(before).map(|(message, before)| self.findings(message, before)).collect();

        // Most memories are a sentence as it was said, which is embedded already. The rest go in one batch.
        let found = messages
            .iter()
            .zip(&findings)
            .flat_map(|(message, found)| found.iter().map(move |finding| (message, finding)));
        let reworded: Vec<&str> = found
            .filter_map(|(message, finding)| words(finding).filter(|words| said(message, finding, words).is_none()))
            .collect();
        let mut vectors = self.vectors(&reworded)?.into_iter();

        let (mut retractions, mut passed_over) = (Retractions::new(held, ledger.place), 0);
        for (mut message, findings) in messages.into_iter().zip(findings) {
            let filed_at = draft.changes.len();
            ledger.begin_turn();
            retractions.hide_acknowledgement(draft, &mut message);
            for finding in findings {
                let vector = words(&finding)
                    .and_then(|words| said(&message, &finding, words).cloned().or_else(|| vectors.next()));
                let mut skip = |reason| {
                    passed_over += 1;
                    let sentence = &message.content[finding.span.clone()];
                    explain.then(|| Change::skipped(Kind::Memory, Some(message.message_id.clone()), sentence, reason))
                };
                match (&finding.verdict, vector) {
                    (Verdict::Keep(statement), _) if !is_wanted(statement, settings.strength) => {
                        draft.changes.extend(skip("the user's memory strength is light"));
                    }
                    (Verdict::Keep(statement), Some(vector)) => {
                        let heard = heard(statement, vector, &message, draft);
                        let memory = ledger.settle(draft, heard);
                        message.link(&finding.span, memory, |passage| &mut passage.states);
                    }
                    (Verdict::Retract { about }, vector) => {
                        for memory in retractions.retract(draft, ledger, &message, about, vector.as_ref()) {
                            message.link(&finding.span, memory, |passage| &mut passage.mentions);
                        }
                    }
                    (Verdict::Done { about }, Some(vector)) => ledger.finish_todo(draft, about, &vector, &message),
                    (Verdict::Skip(reason), _) => draft.changes.extend(skip(reason)),
                    (Verdict::Keep(_) | Verdict::Done { .. }, None) => {}
                }
            }
            retractions.end_turn(&message);
            if settings.keep_messages {
                let id = message.id;
                draft.add(Item::Message(Box::new(message)));
                draft.report(Action::Added, id, "");
            } else {
                draft.forgotten.push(message.digest);
                draft.changes.push(Change::skipped(
                    Kind::Message,
                    Some(message.message_id),
                    "",
                    "the user's messages are not kept",
                ));
            }
            // A message is reported before what came of it.
            draft.changes[filed_at..].rotate_right(1);
        }
        Ok(passed_over)
    }

    /// `memory` as a stored message that states it would have worded it, had that been its only source.
    pub(crate) fn witness(&self, draft: &Draft, message: &Message, memory: ItemId) -> Option<Witness> {
        let (held, sentence) = (draft.held, &message.stating(memory).next()?.span);
        let before =
            held.around(held.doc(message.id)?).0.last().and_then(|&doc| draft.message(held.entry(doc).item.id()));
        let statements = self.findings(message, before).into_iter().filter_map(|finding| match finding.verdict {
            Verdict::Keep(statement) if finding.span.contains(&sentence.start) => Some(statement.content),
            _ => None,
        });
        // One sentence may state several memories.
        let wording = Wording::new(held, draft.memory(memory)?.content());
        let statement = statements.min_by(|a, b| wording.share_in(b).total_cmp(&wording.share_in(a)));
        let words = statement.as_deref().unwrap_or(&message.content[sentence.clone()]);
        Some(Witness { content: dated(words, message), origin: message.origin() })
    }

    pub(super) fn findings(&self, message: &Message, before: Option<&Message>) -> Vec<Finding> {
        if message.role != Role::User {
            return Vec::new();
        }
        let vectors: Vec<_> = message.passages.iter().map(|passage| passage.vector.unit()).collect();
        let sentences = message
            .passages
            .iter()
            .zip(&vectors)
            .map(|(passage, vector)| Sentence { span: passage.span.clone(), vector });
        let addressed = |before: &&Message| {
            before.role == Role::Assistant || (before.role == Role::User && before.speaker != message.speaker)
        };
        let previous = before.filter(addressed).map(|before| before.content.as_str());
        self.fitted.extractor.extract(&Turn {
            text: &message.content,
            sentences: &sentences.collect::<Vec<_>>(),
            previous,
        })
    }
}

/// The text of a finding that needs a vector.
fn words(finding: &Finding) -> Option<&str> {
    match &finding.verdict {
        Verdict::Keep(Statement { content: words, .. })
        | Verdict::Retract { about: words }
        | Verdict::Done { about: words } => Some(words.as_str()).filter(|words| !words.trim().is_empty()),
        Verdict::Skip(_) => None,
    }
}

/// The vector of the finding's sentence, if `words` are that sentence.
fn said<'a>(message: &'a Message, finding: &Finding, words: &str) -> Option<&'a Vector> {
    let at = message.passages.binary_search_by_key(&finding.span.start, |passage| passage.span.start).ok()?;
    let passage = &message.passages[at];
    (message.content[passage.span.clone()] == *words).then_some(&passage.vector)
}

pub(super) fn is_wanted(statement: &Statement, strength: Strength) -> bool {
    strength != Strength::Light || statement.tier != Tier::Provisional || statement.importance >= LIGHT_IMPORTANCE
}

/// `words` with "yesterday" and the like settled.
pub(crate) fn dated(words: &str, message: &Message) -> String {
    dates::anchor(words, offset(message.utc_offset).to_datetime(message.time).date()).into_owned()
}

pub(super) fn heard(statement: &Statement, vector: Vector, message: &Message, draft: &Draft) -> Heard {
    let settings = &draft.held.account.settings;
    let content = dated(&statement.content, message);
    Heard {
        category: statement.category,
        importance: statement.importance,
        confidence: statement.confidence,
        reason: statement.reason,
        tier: match statement.tier {
            Tier::Provisional if settings.strength == Strength::Strong => Tier::LongTerm,
            tier => tier,
        },
        origin: message.origin(),
        utc_offset: message.utc_offset,
        message_id: Some(message.message_id.clone()),
        passages: vec![Passage::new(0..content.len(), vector)],
        stated: NewMemory {
            content,
            speaker: message.speaker.clone(),
            metadata: message.metadata.clone(),
            section: statement.section,
            ..NewMemory::default()
        },
    }
}
