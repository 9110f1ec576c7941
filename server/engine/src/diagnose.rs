//! Answers "why did I get nothing?".

use recalld_core::{
    calibration::Probes, hit::Hit, memory::Status, rank::default_cut, scope::Scope, settings::Strength,
};

use crate::{Engine, error::Result, recall::Recall};

const RAW_HITS: usize = 20;
/// A sound multilingual model is above this. An English-only one falls short on the Chinese pairs.
const SOUND_SEPARATION: f32 = 0.95;

/// What is stored, what a query finds, and whether the model works.
#[derive(Debug, Default)]
pub struct Diagnosis {
    /// Likely causes of an empty or poor recall.
    pub findings: Vec<String>,
    /// The messages that the scope sees.
    pub messages: usize,
    /// The active memories that it sees.
    pub active_memories: usize,
    /// The other memories that it sees.
    pub inactive_memories: usize,
    /// The items that it does not see.
    pub elsewhere: usize,
    /// The user's records that cannot be read, in any project.
    pub damaged_records: usize,
    /// The best hits with the cut off.
    pub hits: Vec<Hit>,
    /// The user's default cut.
    pub cut: f32,
    /// The embedding model's name.
    pub model: String,
    /// See [`Probes::separation`].
    pub separation: f32,
}

impl Engine {
    /// Looks for what stands between `query`, which may be empty, and a good recall.
    pub fn diagnose(&self, scope: &Scope, query: &str) -> Result<Diagnosis> {
        let embedder = self.models.embedder.as_ref();
        let mut found = Diagnosis {
            model: embedder.identity().name.clone(),
            separation: Probes::embed(embedder)?.separation(),
            ..Diagnosis::default()
        };
        let strength = self.read(&scope.owner, |held| {
            for (_, entry) in held.entries() {
                *match entry.item.memory() {
                    _ if !scope.place.sees(entry.item.place()) => &mut found.elsewhere,
                    Some(memory) if memory.status(self.clock.now()) == Status::Active => &mut found.active_memories,
                    Some(_) => &mut found.inactive_memories,
                    None => &mut found.messages,
                } += 1;
            }
            found.damaged_records = held.damage.count();
            Ok(held.account.settings.strength)
        })?;
        found.cut = default_cut(strength);

        let (mut elsewhere, mut archived) = (None, false);
        if !query.trim().is_empty() {
            let mut recall = Recall {
                limit: RAW_HITS,
                min_relevance: Some(0.0),
                explain: true,
                ..Recall::new(scope.clone(), query)
            };
            found.hits = self.search(&recall)?.hits;
            (recall.filter.all_projects, recall.include_archived, recall.min_relevance, recall.limit) =
                (true, true, None, 1);
            if let Some(best) = self.search(&recall)?.hits.pop() {
                elsewhere = best.item.place().project.clone().filter(|_| !scope.place.sees(best.item.place()));
                archived = best.status == Status::Archived;
            }
        }

        let seen = found.messages + found.active_memories + found.inactive_memories;
        let best = found.hits.first().map(|hit| hit.relevance).filter(|&relevance| relevance < found.cut);
        found.findings = [
            (found.damaged_records > 0).then(|| {
                format!(
                    "Damage hides {} of this user's records. Restore a backup, or stop the daemon and run \
                     `recalld doctor --data-dir DIR`.",
                    found.damaged_records
                )
            }),
            (strength == Strength::Off)
                .then(|| "The user's memory strength is off, so nothing is stored or recalled.".into()),
            (seen + found.elsewhere + found.damaged_records == 0)
                .then(|| "Nothing is stored for this user. Ids are matched exactly, case included.".into()),
            (seen == 0 && found.elsewhere > 0)
                .then(|| "All of this user's items are in projects that this scope does not name.".into()),
            elsewhere.map(|project| {
                format!("The best match is in the project {:?}. Name it, or ask for all projects.", project.as_str())
            }),
            archived.then(|| "The best match is archived. Ask for the archive, or restore it with Update.".into()),
            best.map(|best| {
                format!(
                    "The best hit here has relevance {best:.2}, below the cut of {:.2}. Lower min_relevance to get it.",
                    found.cut
                )
            }),
            (found.separation < SOUND_SEPARATION)
                .then(|| "The model tells related from unrelated text poorly. It may not know Chinese.".into()),
        ]
        .into_iter()
        .flatten()
        .collect();
        Ok(found)
    }
}
