//! Decides what one sentence of the speaker's own is worth, from its cues and the fitted weights.

use super::{
    Statement,
    answers::Answer,
    cues::{Cue, Cues},
    reading::{Reading, Role},
    scorer::Evidence,
    weights::Weights,
};
use crate::{
    head::sigmoid,
    memory::{Category, Section, Tier},
    text::is_question,
};

/// The log-odds that a sentence needs to be kept, and to go on the board.
const LASTING: f32 = 0.0;
const BOARD: f32 = 0.5;
/// How much more a sentence needs when nothing in it plainly tells, or when it is likely someone else's.
pub(super) const DOUBT: f32 = 1.5;
/// What is left of the confidence in something said with "maybe" or "for now".
const HEDGED: f32 = 0.6;

impl Weights {
    /// Judges a sentence that gives no order. `doubt` is added to the log-odds that it needs.
    pub(super) fn judge(&self, reading: &Reading, evidence: Evidence, doubt: f32) -> Result<Statement, &'static str> {
        let tells = reading.has_role(Role::Telling);
        let asks_only = !tells && (reading.cues.has(Cue::Question) || is_question(reading.sentence()));
        if asks_only && !reading.cues.any(&[Cue::Kin, Cue::Vital]) {
            return Err("a question");
        }
        if reading.told.has(Cue::Hypothetical) && !reading.told.any(&[Cue::Standing, Cue::Vital]) {
            return Err("a hypothetical");
        }
        let cues = if tells { reading.told } else { reading.cues };
        let doubt = doubt + if asks_only { DOUBT } else { 0.0 };
        let lasting = self.lasting.logit(evidence) - doubt;
        let for_task = cues.has(Cue::Temporary) && !cues.has(Cue::Standing);
        if lasting > LASTING {
            let statement = self.statement(reading.content(), cues, evidence, sigmoid(lasting + 0.5));
            // "I live with my parents for now" outlasts the session, and "use SQLite for now" does not.
            return Ok(match statement.category {
                Category::Decision | Category::Preference if for_task => on_board(statement, Section::Decision),
                Category::Instruction if for_task => on_board(statement, Section::Constraint),
                _ => statement,
            });
        }
        let board = self.board.logit(evidence) - doubt;
        if board > BOARD && !asks_only {
            let section = self.section(evidence);
            // A request that sets the task or limits it is needed whole.
            let statement = self.statement(reading.sentence().into(), cues, evidence, sigmoid(board));
            return Ok(on_board(statement, section));
        }
        Err(match () {
            () if !tells => "a request",
            () if cues.has(Cue::Passing) => "a passing state",
            () if cues.any(&[Cue::Conversation, Cue::Addressee]) => "a remark on the conversation",
            () => "nothing lasting",
        })
    }

    /// What the user asked to have remembered.
    pub(super) fn requested(&self, content: String, cues: Cues, evidence: Evidence) -> Statement {
        promoted(self.statement(content, cues, evidence, 1.0))
    }

    /// A short answer. Its vector is of the answer alone, so the question's cues give the category.
    pub(super) fn answered(answer: Answer) -> Statement {
        let Answer { content, cues, for_task } = answer;
        let category = match () {
            () if cues.any(&[Cue::Vital, Cue::Requirement]) => Category::Constraint,
            () if cues.any(&[Cue::Taste, Cue::Habit]) => Category::Preference,
            () => Category::Fact,
        };
        let statement = Statement {
            content,
            category,
            importance: importance(category, cues, cues.has(Cue::Vital)),
            confidence: confidence(0.8, cues),
            reason: "an answer to a question",
            tier: Tier::Provisional,
            section: None,
        };
        if for_task { on_board(statement, Section::Decision) } else { statement }
    }

    pub(super) fn classify(&self, cues: Cues, evidence: Evidence) -> (Category, u8) {
        // A missed allergy costs more than a needless 5, so a word of health lowers the bar.
        let vital = self.vital.logit(evidence) > if cues.has(Cue::Vital) { -2.0 } else { 0.5 };
        let category = if vital { Category::Constraint } else { self.category(evidence) };
        (category, importance(category, cues, vital))
    }

    fn statement(&self, content: String, cues: Cues, evidence: Evidence, chance: f32) -> Statement {
        let (category, importance) = self.classify(cues, evidence);
        let reason = match category {
            _ if importance == 5 => "a need of health, safety or access",
            Category::Preference => "a stated preference",
            Category::Fact => "a personal fact",
            Category::Constraint => "a constraint",
            Category::Decision => "a decision",
            Category::Commitment => "a plan or promise",
            Category::Instruction => "a standing instruction",
        };
        let confidence = confidence(chance, cues);
        Statement { content, category, importance, confidence, reason, tier: Tier::Provisional, section: None }
    }
}

fn importance(category: Category, cues: Cues, vital: bool) -> u8 {
    match category {
        _ if vital => 5,
        Category::Instruction | Category::Constraint => 4,
        Category::Fact | Category::Preference if cues.has(Cue::Identity) => 4,
        _ if cues.has(Cue::Hedge) => 2,
        Category::Fact if !cues.any(&[Cue::Kin, Cue::Biography, Cue::Project, Cue::Change, Cue::Habit]) => 2,
        _ => 3,
    }
}

fn confidence(chance: f32, cues: Cues) -> f32 {
    chance.min(0.95) * if cues.any(&[Cue::Hedge, Cue::Temporary]) { HEDGED } else { 1.0 }
}

/// The statement, once the user has asked to have it remembered.
pub(super) fn promoted(statement: Statement) -> Statement {
    let importance = statement.importance.max(4);
    Statement { importance, reason: "asked to be remembered", tier: Tier::LongTerm, section: None, ..statement }
}

fn on_board(statement: Statement, section: Section) -> Statement {
    let (category, reason) = match section {
        Section::Task => (Category::Commitment, "the task in hand"),
        Section::Constraint => (Category::Constraint, "a constraint on this task"),
        Section::Decision => (Category::Decision, "a choice for this task"),
        Section::Todo => (Category::Commitment, "a to-do"),
        Section::Rejected => (Category::Decision, "an option turned down"),
    };
    Statement { category, importance: 2, reason, tier: Tier::Working, section: Some(section), ..statement }
}
