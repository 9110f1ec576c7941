//! Plays the LLM: takes a user's jobs, and answers them.

use std::time::Duration;

use recalld_engine::{Job, Next, Outcome, Refine, Work};
use serde_json::{Value, json};

use crate::user::User;

pub const IDLE: Duration = Duration::from_hours(1);
pub const TAKEN: Outcome = Outcome::Applied { taken: 1, dropped: 0 };
pub const DROPPED: Outcome = Outcome::Applied { taken: 0, dropped: 1 };

fn entries(job: &Job) -> Vec<Value> {
    let input: Value = serde_json::from_str(&job.input).unwrap();
    input.as_object().unwrap().values().next().unwrap().as_array().unwrap().clone()
}

/// The id of the last turn or memory in the request that has `words`.
#[track_caller]
pub fn id_of(job: &Job, words: &str) -> Value {
    let found = entries(job).into_iter().rfind(|entry| entry["text"].as_str().unwrap().contains(words));
    found.unwrap_or_else(|| panic!("{words} is not in {}", job.input))["id"].clone()
}

#[track_caller]
pub fn proposal(job: &Job, quotes: &[&str], content: &str) -> Value {
    let mut sources = Vec::new();
    for quote in quotes {
        sources.push(json!({"id": id_of(job, quote), "quote": quote}));
    }
    json!({"sources": sources, "content": content, "category": "fact", "importance": 4, "confidence": 0.9, "slot": null})
}

/// Right on the built-in pairs, and `verdict` on the rest.
pub fn verdicts(job: &Job, verdict: &str, merged: Option<&str>) -> Value {
    let controls: Vec<Value> = serde_json::from_str(include_str!("../../data/prompts/control-pairs.json")).unwrap();
    let judge = |pair: Value| {
        let control = controls.iter().find(|control| control["later"] == pair["later"]);
        json!({"id": pair["id"], "verdict": control.map_or(verdict.into(), |it| it["right"][0].clone()), "merged": merged})
    };
    json!({"verdicts": Vec::from_iter(entries(job).into_iter().map(judge))})
}

impl User<'_> {
    pub fn due(&self) -> Option<Job> {
        match self.engine.next_job(&self.scope.owner, IDLE).unwrap() {
            Next::Job(job) => Some(*job),
            Next::Wait(_) | Next::Idle => None,
        }
    }

    /// Hurries the queue, and answers its jobs with nothing until one is for `work`.
    pub fn job_for(&self, work: Work) -> Option<Job> {
        self.engine.refine(&self.scope, Refine::default()).unwrap();
        std::iter::from_fn(|| self.due()).find(|job| {
            if job.work != work {
                let mut nothing = verdicts(job, "unrelated", None);
                (nothing["memories"], nothing["lines"]) = (json!([]), json!([]));
                self.answer(job, nothing);
            }
            job.work == work
        })
    }

    pub fn answer(&self, job: &Job, answer: Value) -> Outcome {
        self.engine.apply(job, &answer.to_string()).unwrap()
    }

    /// Answers the next extraction with one memory.
    #[track_caller]
    pub fn extract(&self, quotes: &[&str], content: &str) -> Outcome {
        let job = self.job_for(Work::Extract).unwrap();
        self.answer(&job, json!({"memories": [proposal(&job, quotes, content)]}))
    }

    #[track_caller]
    pub fn judge(&self, verdict: &str, merged: Option<&str>) -> Outcome {
        let job = self.job_for(Work::Compare).expect("no pair is close");
        self.answer(&job, verdicts(&job, verdict, merged))
    }
}
