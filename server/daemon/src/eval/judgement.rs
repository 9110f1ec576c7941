//! Scores what becomes a memory, and what a new memory does to an old one. Both go by what List shows afterwards.

use jiff::{SignedDuration, Timestamp};
use recalld_core::message::Role;
use recalld_engine::NewMemory;
use serde::Deserialize;

use super::{
    report::{Table, rate, ratio},
    scratch::Scratch,
};

/// How long before the new statement the old one was made.
const GAP: SignedDuration = SignedDuration::from_hours(30 * 24);

/// A user's turn, and whether it should leave a memory.
#[derive(Deserialize)]
pub(super) struct Keep {
    content: String,
    keep: bool,
}

#[derive(Default)]
pub(super) struct Keeps {
    /// Whether each turn should have been kept, and whether it was.
    outcomes: Vec<(String, (bool, bool))>,
}

impl Keeps {
    /// Runs a case, and describes its miss.
    pub fn score(&mut self, scratch: &Scratch, case: &Keep) -> anyhow::Result<Vec<String>> {
        let user = scratch.fresh_user()?;
        user.say("s1", Role::User, &case.content)?;
        let kept = !user.memories()?.is_empty();
        self.outcomes.push((String::new(), (case.keep, kept)));
        let miss = format!("{}: {}", if kept { "junk" } else { "missed" }, case.content);
        Ok(Vec::from_iter((kept != case.keep).then_some(miss)))
    }

    pub fn table(&self) -> Option<Table> {
        Table::by_kind("keep", &self.outcomes, |outcomes| {
            let count = |outcome| outcomes.iter().filter(|&&&other| other == outcome).count() as f64;
            let (right, junk, missed) = (count((true, true)), count((false, true)), count((true, false)));
            vec![
                ("precision", ratio(right, right + junk)),
                ("recall", ratio(right, right + missed)),
                ("f1", ratio(2.0 * right, 2.0 * right + junk + missed)),
            ]
        })
    }
}

/// Two statements, and how the later stands to the earlier.
#[derive(Deserialize)]
pub(super) struct Conflict {
    old: String,
    new: String,
    relation: Relation,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Relation {
    Duplicate,
    Replaces,
    Coexists,
}

impl Relation {
    fn name(self) -> &'static str {
        match self {
            Self::Duplicate => "duplicate",
            Self::Replaces => "replaces",
            Self::Coexists => "coexists",
        }
    }
}

#[derive(Default)]
pub(super) struct Conflicts {
    /// Each pair's relation, and whether it was settled so.
    outcomes: Vec<(String, bool)>,
}

impl Conflicts {
    /// Runs a case, and describes its miss.
    pub fn score(&mut self, scratch: &Scratch, case: &Conflict) -> anyhow::Result<Vec<String>> {
        let user = scratch.fresh_user()?;
        let time = Some((Timestamp::now() - GAP).into());
        user.state("s1", NewMemory { content: case.old.clone(), time, ..NewMemory::default() })?;
        let before = user.memories()?;
        user.state("s2", NewMemory { content: case.new.clone(), ..NewMemory::default() })?;
        let after = user.memories()?;
        let verdict = match after.len() {
            _ if after == before => Relation::Duplicate.name(),
            1 => Relation::Replaces.name(),
            2 => Relation::Coexists.name(),
            _ => "lost",
        };
        let wanted = case.relation.name();
        self.outcomes.push((wanted.to_owned(), verdict == wanted));
        Ok(Vec::from_iter((verdict != wanted).then(|| format!("{verdict}, not {wanted}: {} | {}", case.old, case.new))))
    }

    pub fn table(&self) -> Option<Table> {
        Table::by_kind("conflict", &self.outcomes, |right| vec![("accuracy", rate(right.iter().map(|&&right| right)))])
    }
}
