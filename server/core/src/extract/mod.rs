//! Decides which of a turn's sentences are worth keeping, with no LLM, in English and Chinese.
//!
//! Rules settle what is certain: whose words they are (`voice`, `foreign`), orders to remember or forget (`orders`),
//! and short answers (`answers`). The rest is scored (`judgement`) by a small classifier over the sentence's vector
//! and its words, with weights fitted on built-in examples. A sentence that lists several facts gives a
//! statement for each (`facts`). The engine calls it on every user turn that it ingests.

mod answers;
mod cues;
mod facts;
mod features;
mod foreign;
mod judgement;
mod orders;
mod reading;
mod scorer;
#[cfg(test)]
mod tests;
mod tokens;
mod voice;
mod weights;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use self::{
    answers::answer,
    cues::Cue,
    features::features,
    judgement::{Setting, promoted},
    orders::{Order, order},
    reading::{Reading, Role},
    scorer::Evidence,
    weights::Weights,
};
use crate::{
    memory::{Category, Section, Tier},
    model::{Embedder, ModelError},
};

/// The confidence in what is said in place of something retracted.
const CORRECTION: f32 = 0.8;
/// Sentences are not joined into more bytes than this.
const LONGEST_JOINED: usize = 300;

/// The judge of what to keep. Its weights belong to one embedding model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Extractor(Weights);

/// One of a turn's passages, as cut by [`crate::text::passages`] at the grain of sentences.
#[derive(Debug, Clone)]
pub struct Sentence<'a> {
    /// Where it is in the turn.
    pub span: Range<usize>,
    /// Its unit vector.
    pub vector: &'a [f32],
}

/// Something that a user said.
#[derive(Debug, Clone, Copy)]
pub struct Turn<'a> {
    /// All of it.
    pub text: &'a str,
    /// Its passages, in order.
    pub sentences: &'a [Sentence<'a>],
    /// The turn just before, from the assistant or another speaker.
    pub previous: Option<&'a str>,
}

/// What was made of a sentence.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    /// The whole sentence that it came from, or the run of whole sentences that were joined into one statement.
    pub span: Range<usize>,
    /// What to do about it.
    pub verdict: Verdict,
}

/// What to do about a sentence.
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    /// Store it.
    Keep(Statement),
    /// The user wants something forgotten.
    Retract {
        /// What, in their words. Empty means what they last said.
        about: String,
    },
    /// The user reports something finished, which may be a to-do. It may accompany a `Keep` on the same span.
    Done {
        /// The report.
        about: String,
    },
    /// Store nothing, for this reason.
    Skip(&'static str),
}

/// A memory to be.
#[derive(Debug, Clone, PartialEq)]
pub struct Statement {
    /// The user's words, standing alone. It is the sentence itself wherever that will do.
    pub content: String,
    /// What kind of thing it says.
    pub category: Category,
    /// From 1 to 5. Needs of health, safety and access are 5; instructions, constraints and identity are 4; small
    /// plans, anecdotes and what is hedged are 2.
    pub importance: u8,
    /// From 0 to 1.
    pub confidence: f32,
    /// Why it was kept.
    pub reason: &'static str,
    /// Long-term when asked for, working when for this task only, and otherwise provisional.
    pub tier: Tier,
    /// Its place on the board, if it is working memory.
    pub section: Option<Section>,
}

impl Extractor {
    /// Fits the built-in examples under `embedder`. The same model always gives the same weights.
    pub fn fit(embedder: &dyn Embedder) -> Result<Self, ModelError> {
        Weights::fit(embedder).map(Self)
    }

    /// The category and importance of a memory that a caller gave outright.
    pub fn classify(&self, text: &str, vector: &[f32]) -> (Category, u8) {
        let reading = Reading::new(text, 0..text.len(), &[]);
        self.0.classify(reading.cues, Evidence { vector, features: &features(&reading) })
    }

    /// The findings, in the order of the text. Every sentence is within the span of at least one, and
    /// one that lists several facts has a `Keep` for each.
    pub fn extract(&self, turn: &Turn) -> Vec<Finding> {
        let readings = voice::own_words(turn);
        let mut findings: Vec<Finding> = Vec::with_capacity(readings.len());
        let (mut listing, mut after_task) = (false, false);
        for (n, (sentence, reading)) in turn.sentences.iter().zip(&readings).enumerate() {
            let span = sentence.span.clone();
            let reading = match reading {
                Ok(reading) => reading,
                Err(why) => {
                    findings.push(Finding { span, verdict: Verdict::Skip(why) });
                    continue;
                }
            };
            let evidence = Evidence { vector: sentence.vector, features: &features(reading) };
            let before = n.checked_sub(1).and_then(|n| readings[n].as_ref().ok());
            let verdict = match order(reading) {
                Some(Order::Forget { about, instead }) => {
                    findings.push(Finding { span: span.clone(), verdict: Verdict::Retract { about } });
                    let Some(content) = instead else { continue };
                    Verdict::Keep(self.0.statement(content, reading.told, evidence, CORRECTION))
                }
                Some(Order::Remember(content)) => Verdict::Keep(self.0.requested(content, reading.cues, evidence)),
                Some(Order::RememberNext) => {
                    listing = true;
                    Verdict::Skip("introduces what to remember")
                }
                Some(Order::RememberPrevious) => {
                    match before.zip(findings.last_mut()) {
                        Some((before, last)) => self.remember_after_all(last, before, turn.sentences[n - 1].vector),
                        None => listing = true,
                    }
                    Verdict::Skip("points at what to remember")
                }
                None if listing && reading.has_role(Role::Telling) => {
                    Verdict::Keep(self.0.requested(reading.content(), reading.told, evidence))
                }
                None => match turn.previous.filter(|_| n == 0).and_then(|previous| answer(previous, reading)) {
                    Some(answer) => Verdict::Keep(Weights::answered(answer)),
                    None => {
                        let kept = matches!(findings.last(), Some(Finding { verdict: Verdict::Keep(_), .. }));
                        let setting = Setting {
                            sentences: readings.len(),
                            continues: kept && hangs(reading),
                            after_task,
                            replies: turn.previous.is_some(),
                        };
                        self.0.judge(reading, evidence, setting).map_or_else(Verdict::Skip, Verdict::Keep)
                    }
                },
            };
            after_task |= matches!(verdict, Verdict::Keep(Statement { section: Some(Section::Task), .. }));
            if reading.told.has(Cue::Done) && !reading.told.any(&[Cue::Todo, Cue::Hypothetical]) {
                findings.push(Finding { span: span.clone(), verdict: Verdict::Done { about: reading.content() } });
            }
            match (verdict, before) {
                (Verdict::Keep(statement), Some(before)) if hangs(reading) => {
                    join(&mut findings, statement, before, reading);
                }
                (verdict, _) => findings.push(Finding { span, verdict }),
            }
        }
        findings.into_iter().flat_map(one_for_each_fact).collect()
    }

    fn remember_after_all(&self, finding: &mut Finding, reading: &Reading, vector: &[f32]) {
        let evidence = Evidence { vector, features: &features(reading) };
        finding.verdict = match &finding.verdict {
            Verdict::Keep(statement) => Verdict::Keep(promoted(statement.clone())),
            Verdict::Skip(_) if reading.has_role(Role::Telling) => {
                Verdict::Keep(self.0.requested(reading.content(), reading.told, evidence))
            }
            _ => return,
        };
    }
}

fn one_for_each_fact(finding: Finding) -> Vec<Finding> {
    if let Verdict::Keep(whole) = &finding.verdict
        && let Some(parts) = facts::separate(whole)
    {
        return parts
            .into_iter()
            .map(|part| Finding { span: finding.span.clone(), verdict: Verdict::Keep(part) })
            .collect();
    }
    vec![finding]
}

/// Whether the sentence opens with a pronoun that only the one before can explain.
fn hangs(reading: &Reading) -> bool {
    let first = reading.clauses.iter().find(|clause| clause.role != Role::Aside);
    first.is_some_and(|clause| clause.cues.has(Cue::Anaphor))
}

/// Adds a statement that hangs on the sentence `before`, as one with that sentence.
fn join(findings: &mut Vec<Finding>, mut statement: Statement, before: &Reading, reading: &Reading) {
    let gap = if reading.is_chinese() { "" } else { " " };
    let fits = |earlier: &str| earlier.len() + statement.content.len() <= LONGEST_JOINED;
    match findings.last_mut() {
        Some(Finding { span, verdict: Verdict::Keep(earlier) })
            if (earlier.tier, earlier.section) == (statement.tier, statement.section) && fits(&earlier.content) =>
        {
            earlier.content = format!("{}{gap}{}", earlier.content, statement.content);
            span.end = reading.span.end;
            if statement.importance > earlier.importance {
                *earlier = Statement { content: std::mem::take(&mut earlier.content), ..statement };
            }
        }
        _ => {
            // Thanks or praise names nobody that the pronoun could stand for.
            if before.cues.any(&[Cue::Speaker, Cue::Kin, Cue::Project]) && fits(before.sentence()) {
                statement.content = format!("{}{gap}{}", before.sentence(), statement.content);
            }
            findings.push(Finding { span: reading.span.clone(), verdict: Verdict::Keep(statement) });
        }
    }
}
