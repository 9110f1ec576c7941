//! Scores RecallStream on `tests/data/streams.*.jsonl`, and CheckReply on `tests/data/claims.*.jsonl`.
//!
//! Usage: `score_replies [--joined] [--misses | --signals] FILE...`. `--joined` streams three replies as one, so that
//! the subject changes on the way. `--signals` writes what `data/trigger/fit_trigger.py` reads.
//! In a file, a line with `user` starts a user, and the lines after it are replies to that user.

use std::{
    collections::{BTreeMap, HashMap},
    error::Error,
    sync::Arc,
};

use recalld_core::{
    fitted::{Fitted, SHIPPED},
    id::{ItemId, Owner, SessionId, TenantId, UserId},
    memory::Slot,
    message::Role,
    scope::{Place, Scope},
    text::mostly_chinese,
};
use recalld_engine::{Engine, Event, Fault, Ingest, Listening, NewMemory, NewMessage, SIGNALS, SystemClock, Window};
use recalld_store::{DataDir, SledStore};
use serde::Deserialize;
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
#[serde(untagged)]
enum Line {
    User(History),
    /// A `relevant` memory should be pushed, a `related` one may be, and any other is a false push.
    Streamed {
        reply: String,
        relevant: Vec<String>,
        related: Vec<String>,
    },
    Checked {
        reply: String,
        fault: String,
    },
}

#[derive(Deserialize)]
struct History {
    user: String,
    /// By label.
    #[serde(default)]
    memories: BTreeMap<String, String>,
    /// Turns, as a role and a text.
    #[serde(default)]
    sessions: Vec<Vec<(String, String)>>,
    /// An attribute, what was said of it, and what replaced that.
    #[serde(default)]
    replaced: Vec<(String, String, String)>,
}

struct User {
    scope: Scope,
    labels: HashMap<ItemId, String>,
}

/// What should have been found, what was found of that, and what was found wrongly.
#[derive(Default)]
struct Tally {
    replies: usize,
    wanted: usize,
    right: usize,
    wrong: usize,
}

fn main() -> Result<()> {
    let (flags, files): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with("--"));
    let [joined, misses, signals] =
        ["--joined", "--misses", "--signals"].map(|flag| flags.iter().any(|given| given == flag));
    let (folder, models) = (tempfile::tempdir()?, recalld_infer::load(&Default::default())?);
    let fitted = Fitted::read(SHIPPED, models.embedder.identity()).ok_or("the shipped weights are stale")?;
    let store = SledStore::open(DataDir::lock(folder.path())?, models.embedder.identity())?;
    let engine = Engine::new(Arc::new(store), models, Arc::new(fitted), Arc::new(SystemClock), usize::MAX);

    for file in files {
        let (mut user, mut tallies) = (None, BTreeMap::<_, Tally>::new());
        let lines =
            std::fs::read_to_string(&file)?.lines().map(serde_json::from_str).collect::<serde_json::Result<_>>()?;
        for line in in_runs(lines, if joined { 3 } else { 1 }) {
            let (reply, wanted, allowed, found) = match (line, &user) {
                (Line::User(history), _) => {
                    user = Some(load(&engine, history)?);
                    continue;
                }
                (_, None) => return Err("a reply comes before any user".into()),
                (Line::Streamed { reply, relevant, related }, Some(user)) if signals => {
                    let (user_id, windows) = (user.scope.owner.user.as_str(), measured(&engine, user, &reply)?);
                    println!(
                        "{}",
                        json!({"user": user_id, "relevant": relevant, "related": related, "windows": windows})
                    );
                    continue;
                }
                (Line::Streamed { reply, relevant, related }, Some(user)) => {
                    let found = pushed(&engine, user, &reply)?;
                    (reply, relevant, related, found)
                }
                (Line::Checked { reply, fault }, Some(user)) => {
                    let name = |fault| if fault == Fault::OutdatedClaim { "outdated" } else { "unsupported" };
                    let flags = engine.check_reply(&user.scope, &reply)?;
                    let found = flags.iter().map(|flag| name(flag.fault).to_owned()).collect();
                    (reply, Vec::from_iter((fault != "none").then_some(fault)), Vec::new(), found)
                }
            };
            let right = wanted.iter().filter(|label| found.contains(label)).count();
            let wrong = found.iter().filter(|label| !wanted.contains(label) && !allowed.contains(label)).count();
            if misses && (right < wanted.len() || wrong > 0) {
                println!("wanted {wanted:?}, found {found:?}: {reply}");
            }
            for language in [if mostly_chinese(&reply) { "Chinese" } else { "English" }, "both"] {
                let tally = tallies.entry(language).or_default();
                (tally.replies, tally.wanted) = (tally.replies + 1, tally.wanted + wanted.len());
                (tally.right, tally.wrong) = (tally.right + right, tally.wrong + wrong);
            }
        }
        for (language, Tally { replies, wanted, right, wrong }) in tallies {
            let [recall, precision, each] =
                [(right, wanted), (right, right + wrong), (wrong, replies)].map(|(a, b)| a as f32 / b as f32);
            println!(
                "{file}, {language}: found {right} of {wanted} ({recall:.2}); {wrong} false in {replies} replies \
                 ({each:.2} each); precision {precision:.2}"
            );
        }
    }
    Ok(())
}

/// Joins up to `length` streamed replies at a time.
fn in_runs(lines: Vec<Line>, length: usize) -> Vec<Line> {
    let (mut runs, mut count) = (Vec::new(), 0);
    for line in lines {
        match (runs.last_mut(), line) {
            (
                Some(Line::Streamed { reply, relevant, related }),
                Line::Streamed { reply: more, relevant: wanted, related: allowed },
            ) if count < length => {
                *reply = format!("{reply}\n{more}");
                relevant.extend(wanted);
                relevant.sort();
                relevant.dedup();
                related.extend(allowed);
                related.retain(|label| !relevant.contains(label));
                count += 1;
            }
            (_, line) => {
                runs.push(line);
                count = 1;
            }
        }
    }
    runs
}

fn load(engine: &Engine, history: History) -> Result<User> {
    let owner = Owner { tenant: TenantId::default(), user: UserId::new(&history.user)? };
    let ingest = |session: String, messages, memories| -> Result<_> {
        let scope =
            Scope { owner: owner.clone(), place: Place { project: None, session: SessionId::optional(&session)? } };
        Ok(engine.ingest(Ingest { scope, messages, memories, zone: None, dry_run: false })?.changes)
    };
    let give =
        |content, slot| ingest(String::new(), Vec::new(), vec![NewMemory { content, slot, ..Default::default() }]);
    let mut labels = HashMap::new();
    for (label, content) in history.memories {
        labels.extend(give(content, None)?[0].id.map(|id| (id, label)));
    }
    for (n, turns) in history.sessions.into_iter().enumerate() {
        let message = |(role, content): (String, String)| -> Result<_> {
            let (id, speaker, tool_results, time, metadata) = Default::default();
            Ok(NewMessage { id, role: Role::parse(&role)?, speaker, content, tool_results, time, metadata })
        };
        ingest(format!("s{n}"), turns.into_iter().map(message).collect::<Result<_>>()?, Vec::new())?;
    }
    for (attribute, old, new) in history.replaced {
        for content in [old, new] {
            give(content, Some(Slot::given("", &attribute, false)?))?;
        }
    }
    Ok(User { scope: Scope { owner, place: Place::default() }, labels })
}

/// The windows of a stream that keeps up with its text.
fn windows(reply: &str) -> Vec<String> {
    let (mut window, mut windows) = (Window::default(), Vec::new());
    for character in reply.split_inclusive(|_| true) {
        window.append(character);
        windows.extend(window.take(false));
    }
    windows.into_iter().chain(window.take(true)).collect()
}

fn pushed(engine: &Engine, user: &User, reply: &str) -> Result<Vec<String>> {
    let mut listener = engine.listen(Listening::new(user.scope.clone()))?;
    engine.hear(&mut listener, &windows(reply))?;
    let label =
        |event| if let Event::Push { hit, .. } = event { user.labels.get(&hit.item.id()).cloned() } else { None };
    Ok(std::iter::from_fn(|| listener.next_event()).filter_map(label).collect())
}

/// For each window, each candidate's signals by its label.
fn measured(engine: &Engine, user: &User, reply: &str) -> Result<Vec<serde_json::Value>> {
    let options = Listening::new(user.scope.clone());
    let measure = |window: &String| {
        let named =
            |(id, values)| (&user.labels[&id], BTreeMap::from_iter(SIGNALS.into_iter().zip::<Vec<f32>>(values)));
        Ok(json!(BTreeMap::from_iter(engine.trigger_signals(&options, window)?.into_iter().map(named))))
    };
    windows(reply).iter().map(measure).collect()
}
