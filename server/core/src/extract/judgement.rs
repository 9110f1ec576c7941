//! Decides what one sentence of the speaker's own is worth, from its cues and the fitted weights.

use super::{
    Statement,
    answers::Answer,
    cues::{Cue, Cues, LASTING},
    reading::{Reading, Role},
    scorer::Evidence,
    voice::HANDED_OVER,
    weights::Weights,
};
use crate::{
    head::sigmoid,
    memory::{Category, Section, Tier},
    text::is_question,
};

/// The log-odds that a sentence needs to be kept, and to go on the board.
const KEEP: f32 = 0.0;
const BOARD: f32 = 0.5;
/// The log-odds above which something kept counts as minor.
const MINOR: f32 = -1.5;
/// The importance of a need of health, safety or access.
pub(super) const VITAL: u8 = 5;
/// How much more it needs for each reason to doubt it.
const DOUBT: f32 = 1.5;
/// A turn with more sentences is a brief or a paste.
const LONG_TURN: usize = 8;
/// What is left of the confidence in something said with "maybe" or "for now".
const HEDGED: f32 = 0.6;

/// What surrounds a sentence. The examples are single sentences, so the weights know nothing of it.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    /// How many sentences the turn has.
    pub sentences: usize,
    /// Whether it opens with a pronoun for something in a sentence about the speaker.
    pub continues: bool,
    /// Whether the turn has already set a task, which its orders and requirements are then taken to be for.
    pub after_task: bool,
    /// Whether the turn replies to another, so that a task may be under way.
    pub replies: bool,
}

/// The further log-odds that a sentence needs to be kept, and to go on the board.
///
/// A bare "night shifts, mostly" is about the speaker. Among many sentences, one that names nobody seldom is.
fn doubts(reading: &Reading, cues: Cues, setting: Setting) -> (f32, f32) {
    let own =
        setting.continues || cues.any(&[Cue::Kin, Cue::Standing]) || (cues.has(Cue::Speaker) && !cues.has(Cue::Group));
    let (signalled, long) = (cues.any(LASTING), setting.sentences > LONG_TURN);
    let crowd = (setting.sentences.saturating_sub(1) as f32 / 3.0).min(2.0);
    let lasting = match (own, signalled) {
        (true, true) => 0.0,
        (true, false) => crowd / 2.0,
        (false, _) if long && !cues.has(Cue::Group) => f32::INFINITY,
        (false, true) => crowd / 2.0 + f32::from(long),
        (false, false) => crowd + f32::from(reading.has_role(Role::Asking) && !cues.has(Cue::Group)) / 2.0,
    };
    let plain = cues.any(&[Cue::Todo, Cue::Rejection, Cue::Choice, Cue::Requirement, Cue::Temporary]);
    let board = if cues.has(Cue::Task) {
        -2.0
    } else if reading.cues.has(Cue::Limit) && !long {
        // "Must" and its like are both, and leave little room for doubt.
        crowd / 3.0 - if cues.has(Cue::Requirement) { 3.0 } else { 1.5 }
    } else if setting.after_task {
        crowd / 6.0
    } else if plain {
        crowd / 3.0
    } else {
        0.5 + crowd
    };
    // The board ends with the session, so in the course of one a needless entry costs less than a lost constraint.
    let under_way = if setting.replies && !long { 1.25 } else { 0.0 };
    (lasting * DOUBT, (board - under_way) * DOUBT)
}

/// The log-odds that a sentence gains or loses by the plainest signs. The weights alone can be swayed by an unusual topic.
fn benefit(told: Cues, setting: Setting) -> f32 {
    let weakened = [Cue::Musing, Cue::Reported, Cue::Conversation, Cue::Others, Cue::Hypothetical, Cue::Passing];
    let earnest = [Cue::Dated, Cue::Change, Cue::Kin, Cue::Vital, Cue::Biography, Cue::Taste];
    match setting.continues || told.any(&[Cue::Speaker, Cue::Kin]) {
        _ if told.has(Cue::Mulling) && !told.any(&earnest) => -DOUBT,
        false if told.any(&[Cue::Others, Cue::Reported, Cue::Lookup]) && !told.has(Cue::Standing) => -1.5 * DOUBT,
        true if told.has(Cue::Others) && told.has(Cue::Reported) && !told.has(Cue::Kin) => -DOUBT,
        _ if told.has(Cue::Milestone) && !told.any(&[Cue::Others, Cue::Reported]) => 2.0 * DOUBT,
        _ if told.any(&weakened) => 0.0,
        true if told.has(Cue::Vital) => 2.0 * DOUBT,
        true if setting.continues && told.any(LASTING) => 2.0 * DOUBT,
        true if told.has(Cue::Kin) && told.any(&[Cue::Biography, Cue::Identity]) => DOUBT,
        true if told.any(&[Cue::Taste, Cue::Promise]) && !told.has(Cue::Addressee) => DOUBT,
        true if told.any(&[Cue::Identity, Cue::Biography, Cue::Change, Cue::Choice, Cue::Habit]) => DOUBT / 2.0,
        _ if told.has(Cue::Standing) => DOUBT,
        false if told.any(&[Cue::Vital, Cue::Identity]) => DOUBT / 2.0,
        _ => 0.0,
    }
}

impl Weights {
    /// Judges a sentence that gives no order.
    pub(super) fn judge(
        &self,
        reading: &Reading,
        evidence: Evidence,
        setting: Setting,
    ) -> Result<Statement, &'static str> {
        let tells = reading.has_role(Role::Telling);
        let asks_only = !tells && (reading.cues.has(Cue::Question) || is_question(reading.sentence()));
        let detailed = reading.details().next().is_some();
        let limits = reading.cues.any(&[Cue::Limit, Cue::Requirement]) && (detailed || reading.cues.has(Cue::Request));
        let confides = reading.cues.has(Cue::Speaker) && reading.cues.any(&[Cue::Kin, Cue::Vital]);
        if asks_only && !(detailed || limits || confides) {
            return Err("a question");
        }
        if !tells && reading.cues.has(Cue::Edit) && !reading.cues.has(Cue::Standing) && !detailed {
            return Err(HANDED_OVER);
        }
        if reading.told.has(Cue::Hypothetical) && !reading.told.any(&[Cue::Standing, Cue::Vital]) {
            return Err("a hypothetical");
        }
        let cues = if tells { reading.told } else { reading.cues };
        let (doubt, board_doubt) = doubts(reading, cues, setting);
        let alone = self.lasting.logit(evidence);
        let lasting = alone - doubt + benefit(reading.told, setting);
        let part_of_task = setting.after_task && !cues.any(&[Cue::Speaker, Cue::Kin, Cue::Vital]);
        let for_task = (part_of_task || cues.has(Cue::Temporary)) && !cues.has(Cue::Standing);
        if lasting > KEEP {
            let mut statement = self.statement(reading.content(), cues, evidence, sigmoid(lasting + 0.5));
            let unbound = matches!(statement.category, Category::Fact | Category::Preference | Category::Commitment);
            if unbound && self.is_bound(reading, evidence, setting) {
                // Only as a constraint does it stay in view for the rest of the task.
                statement = Statement { category: Category::Constraint, reason: "a constraint", ..statement };
            } else if statement.category != Category::Instruction
                && statement.importance < VITAL
                && self.is_minor(cues, evidence, setting)
            {
                statement.importance = 2;
            }
            // "I live with my parents for now" outlasts the session, and "use SQLite for now" does not.
            return Ok(match statement.category {
                Category::Decision | Category::Preference if for_task => on_board(statement, Section::Decision),
                Category::Instruction if for_task => on_board(statement, Section::Constraint),
                Category::Constraint if for_task && part_of_task => on_board(statement, Section::Constraint),
                _ => statement,
            });
        }
        // A requirement that only its surroundings kept from lasting still bears on the task.
        let demoted = if cues.has(Cue::Requirement) && !cues.has(Cue::Others) { alone } else { f32::MIN };
        let board = self.board.logit(evidence).max(demoted) - board_doubt;
        if board > BOARD && (limits || !asks_only) {
            let section = if cues.has(Cue::Task) { Section::Task } else { self.section(evidence) };
            // A request that sets the task or limits it is needed whole.
            let statement = self.statement(reading.sentence().into(), cues, evidence, sigmoid(board));
            return Ok(on_board(statement, section));
        }
        Err(match () {
            () if asks_only => "a question",
            () if !tells && reading.has_role(Role::Asking) => "a request",
            () if !tells => "small talk",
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
            importance: if cues.has(Cue::Vital) { VITAL } else { importance(category, cues) },
            confidence: confidence(0.8, cues),
            reason: "an answer to a question",
            tier: Tier::Provisional,
            section: None,
        };
        if for_task { on_board(statement, Section::Decision) } else { statement }
    }

    pub(super) fn classify(&self, cues: Cues, evidence: Evidence) -> (Category, u8) {
        // A missed allergy costs more than a needless 5, so a word of health lowers the bar.
        let vital = self.vital.logit(evidence) > if cues.has(Cue::Vital) { -2.5 } else { -1.0 };
        if vital {
            return (Category::Constraint, VITAL);
        }
        let category = self.category(evidence, |category| match category {
            Category::Instruction if cues.has(Cue::Standing) => DOUBT,
            Category::Constraint if cues.has(Cue::Limit) && !cues.has(Cue::Standing) => 2.0 * DOUBT,
            _ => 0.0,
        });
        (category, importance(category, cues))
    }

    /// Whether something lasting also limits the task in hand.
    fn is_bound(&self, reading: &Reading, evidence: Evidence, setting: Setting) -> bool {
        let signs = 2.0 * f32::from(reading.cues.has(Cue::Limit)) + f32::from(setting.replies || setting.after_task);
        self.board.logit(evidence) + signs * DOUBT > BOARD && self.section(evidence) != Section::Task
    }

    /// Whether it is a small plan or an anecdote, which may age out.
    fn is_minor(&self, cues: Cues, evidence: Evidence, setting: Setting) -> bool {
        let slight = cues.any(&[Cue::Episode, Cue::Mulling, Cue::Musing, Cue::Conversation, Cue::Passing]);
        let weighty = cues.any(&[
            Cue::Identity,
            Cue::Taste,
            Cue::Habit,
            Cue::Standing,
            Cue::Milestone,
            Cue::Biography,
            Cue::Limit,
        ]);
        let chatty = setting.sentences > 1 && !weighty;
        self.minor.logit(evidence) + DOUBT * (f32::from(slight) + f32::from(chatty) - 1.5 * f32::from(weighty)) > MINOR
    }

    /// A provisional memory, with `chance` that it is worth keeping.
    pub(super) fn statement(&self, content: String, cues: Cues, evidence: Evidence, chance: f32) -> Statement {
        let (category, importance) = self.classify(cues, evidence);
        let reason = reason(category, importance);
        let confidence = confidence(chance, cues);
        Statement { content, category, importance, confidence, reason, tier: Tier::Provisional, section: None }
    }
}

/// One of the facts in `whole`. The vector is of them all, so the fact's own cues give its category.
pub(super) fn part(whole: &Statement, content: String, cues: Cues) -> Statement {
    let binds = whole.category == Category::Constraint && whole.importance < VITAL && !cues.has(Cue::Biography);
    let category = match () {
        () if binds || cues.any(&[Cue::Vital, Cue::Requirement]) => Category::Constraint,
        () if cues.has(Cue::Taste) => Category::Preference,
        () => Category::Fact,
    };
    let importance = if cues.has(Cue::Vital) { VITAL } else { importance(category, cues) };
    let part = Statement { content, category, importance, reason: reason(category, importance), ..*whole };
    if whole.tier == Tier::LongTerm { promoted(part) } else { part }
}

fn reason(category: Category, importance: u8) -> &'static str {
    match category {
        _ if importance == VITAL => "a need of health, safety or access",
        Category::Preference => "a stated preference",
        Category::Fact => "a personal fact",
        Category::Constraint => "a constraint",
        Category::Decision => "a decision",
        Category::Commitment => "a plan or promise",
        Category::Instruction => "a standing instruction",
    }
}

fn importance(category: Category, cues: Cues) -> u8 {
    match category {
        Category::Instruction | Category::Constraint => 4,
        Category::Fact | Category::Preference if cues.has(Cue::Identity) => 4,
        _ if cues.has(Cue::Hedge) => 2,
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
