//! Plays `tests/data/scenarios.toml`, whose header describes the steps.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::harness::{Daemon, Reply, new_user};

const FILLER: &str = "The quarterly review covered hiring, office plants and the new coffee machine. ";

/// Dumps the daemon's database, if it has one.
type Tables<'a> = &'a dyn Fn() -> String;

#[derive(Deserialize)]
struct Script {
    scenario: Vec<Scenario>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    group: String,
    name: String,
    steps: Vec<Step>,
}

/// Unknown keys are refused, so that a misspelt check cannot pass unnoticed.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    say: Option<String>,
    remember: Option<String>,
    ask: Option<String>,
    list: bool,
    update: Option<String>,
    forget_memory: Option<String>,
    forget: Option<Map<String, Value>>,
    not_on_disk: Option<String>,
    crash: bool,

    id: String,
    role: Option<String>,
    padding: usize,
    to: String,
    options: Map<String, Value>,
    user: String,
    user_id: Option<String>,
    /// The suffix of the user whose memory is looked up for an update.
    owner: Option<String>,
    project: String,
    session: Option<String>,
    days_ago: i64,
    as_of_days_ago: Option<i64>,
    time: Option<String>,

    count: Option<usize>,
    first: Option<String>,
    has: Vec<String>,
    outdated: Vec<String>,
    absent: Vec<String>,
    context: Vec<String>,
    tier: Option<String>,
    refused: Option<u16>,
}

fn days_ago(days: i64) -> String {
    (Timestamp::now() - SignedDuration::from_hours(24 * days)).to_string()
}

fn holds(value: &Value, word: &str) -> bool {
    value.as_str().is_some_and(|text| text.contains(word))
}

impl Step {
    fn perform(&self, daemon: &mut Daemon, tables: Tables, user: &str) -> Result<Reply, String> {
        let user_id = self.user_id.clone().unwrap_or(format!("{user}{}", self.user));
        let session = self.session.as_deref().or(self.say.as_ref().and(Some("s1")));
        let scope = json!({"user_id": user_id, "project": self.project, "session_id": session});
        let time = self.time.clone().unwrap_or(days_ago(self.days_ago));
        let ids_holding = |word: &str| {
            let mut scope = scope.clone();
            scope["user_id"] = format!("{user}{}", self.owner.as_ref().unwrap_or(&self.user)).into();
            let memories = daemon.all("list", "memories", json!({"scope": scope})).into_iter();
            let ids: Vec<_> = memories.filter(|it| holds(&it["content"], word)).map(|it| it["id"].clone()).collect();
            if ids.is_empty() { Err(format!("no memory holds {word:?}")) } else { Ok(ids) }
        };
        let (call, mut request) = if let Some(text) = &self.say {
            let (role, content) = (self.role.as_deref().unwrap_or("user"), FILLER.repeat(self.padding) + text);
            ("ingest", json!({"messages": [{"id": self.id, "role": role, "content": content, "time": time}]}))
        } else if let Some(text) = &self.remember {
            ("ingest", json!({"memories": [{"content": text, "time": time}]}))
        } else if let Some(query) = &self.ask {
            ("recall", json!({"query": query, "as_of": self.as_of_days_ago.map(days_ago)}))
        } else if self.list {
            ("list", json!({}))
        } else if let Some(word) = &self.update {
            ("update", json!({"id": ids_holding(word)?[0], "content": self.to}))
        } else if let Some(word) = &self.forget_memory {
            ("forget", json!({"ids": ids_holding(word)?}))
        } else if let Some(target) = &self.forget {
            ("forget", json!(target))
        } else if let Some(text) = &self.not_on_disk {
            let in_hex = String::from_iter(text.bytes().map(|byte| format!("{byte:02x}")));
            let is_held = daemon.shows(text) || tables().contains(&in_hex);
            return if is_held { Err(format!("{text:?} is on disk")) } else { Ok((200, Value::Null)) };
        } else {
            assert!(self.crash, "a step does nothing");
            daemon.restart();
            return Ok((200, Value::Null));
        };
        request.as_object_mut().unwrap().extend(self.options.clone());
        request["scope"] = scope;
        Ok(daemon.post(call, request))
    }

    fn check(&self, (status, reply): Reply) -> Result<(), String> {
        let items = reply["hits"].as_array().or(reply["memories"].as_array()).map_or(&[][..], Vec::as_slice);
        let is_active =
            |word: &String| items.iter().any(|item| item["status"] == "STATUS_ACTIVE" && holds(&item["content"], word));
        let checks = [
            ("refused", status == self.refused.unwrap_or(200)),
            ("count", self.count.is_none_or(|count| count == items.len())),
            ("first", self.first.iter().all(|word| items.first().is_some_and(|item| holds(&item["content"], word)))),
            ("has", self.has.iter().all(is_active)),
            ("outdated", !self.outdated.iter().any(is_active)),
            ("absent", !self.absent.iter().any(|word| reply.to_string().contains(word))),
            ("context", self.context.iter().all(|word| holds(&reply["context"], word))),
            ("tier", self.tier.iter().all(|tier| !items.is_empty() && items.iter().all(|item| item["tier"] == *tier))),
        ];
        let failed = checks.iter().find(|(_, passed)| !passed);
        failed.map_or(Ok(()), |(check, _)| Err(format!("`{check}` fails on {status} {reply}")))
    }
}

fn play(mut daemon: Daemon, tables: Tables, group: &str) {
    let script: Script = toml::from_str(include_str!("../data/scenarios.toml")).unwrap();
    let scenarios: Vec<_> = script.scenario.iter().filter(|scenario| scenario.group == group).collect();
    assert!(!scenarios.is_empty());
    let failure = |scenario: &Scenario| {
        let user = new_user();
        scenario.steps.iter().zip(1..).find_map(|(step, n)| {
            let problem = step.perform(&mut daemon, tables, &user).and_then(|reply| step.check(reply)).err()?;
            Some(format!("{}, step {n}: {problem}", scenario.name))
        })
    };
    let failures: Vec<_> = scenarios.into_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn the_core_scenarios_hold() {
    play(Daemon::start(), &String::new, "core");
}

#[test]
fn the_recall_scenarios_hold() {
    play(Daemon::start(), &String::new, "recall");
}

#[test]
fn the_judge_scenarios_hold() {
    play(Daemon::start(), &String::new, "judge");
}

#[cfg(unix)]
#[test]
fn all_scenarios_hold_on_postgres() {
    let cluster = crate::cluster::Cluster::shared();
    for group in ["core", "recall", "judge"] {
        let url = cluster.database();
        play(Daemon::with_flags(&["--store", &url]), &|| cluster.dump(&url), group);
    }
}
