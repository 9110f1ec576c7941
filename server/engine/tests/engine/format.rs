//! A data directory of format 1 must open for as long as recalld reads that format.
//!
//! Never write `tests/data/format-1` again. For a new format, change [`WRITTEN`], add a test beside the one here, and
//! run `cargo test -p recalld-engine --test engine -- --ignored write_a_data_directory`.

use std::{fs, path::Path};

use recalld_core::{
    memory::{Action, Category, Section, Status},
    settings::Strength,
};
use recalld_engine::{NewMemory, NewMessage};
use tempfile::TempDir;

use crate::{user::*, world::*};

const WRITTEN: &str = "tests/data/format-1";

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.file_type().unwrap().is_dir() {
            copy(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

fn turns() -> [NewMessage; 2] {
    let labelled =
        NewMessage {
            speaker: Some("Ana".into()), metadata: labels(&[("app", "notes")]), ..said("我对花生过敏。")
        };
    [with_id("kept", labelled), with_id("forgotten", said("Hello?"))]
}

#[test]
#[ignore = "writes into the repository"]
fn write_a_data_directory() {
    assert!(!Path::new(WRITTEN).exists(), "a format's directory is written once");
    let world = World::new();
    let ana = world.ana().project("atlas");
    ana.set(|settings| (settings.strength, settings.confirm_categories) = (Strength::Strong, vec![Category::Decision]));
    ana.send(turns());
    ana.forget_message("forgotten");
    ana.give_all([
        slotted("home", "I live in Graz."),
        slotted("home", "I live in Oslo."),
        NewMemory { section: Some(Section::Todo), pinned: true, expires_at: Some(day(9)), ..given("Call the vet.") },
    ]);
    ana.ask("我对什么过敏？");
    copy(world.close().path(), Path::new(WRITTEN));
}

#[test]
fn format_1_opens_whole_and_takes_writes() {
    let folder = TempDir::new().unwrap();
    copy(Path::new("tests/data/format-1"), folder.path());
    let world = World::open(folder, MODELS.clone(), usize::MAX);
    let ana = world.ana().project("atlas");

    let settings = world.engine.settings(&ana.scope.owner).unwrap();
    assert_eq!((settings.strength, settings.confirm_categories), (Strength::Strong, vec![Category::Decision]));
    assert_eq!(ana.active(), ["我对花生过敏。", "I live in Oslo.", "Call the vet."]);
    let allergy = world.engine.get(&ana.scope, &ana.memory("花生").id.to_string()).unwrap().1.unwrap();
    assert_eq!((allergy.quotes[0].message_id.as_str(), allergy.usage.count), ("kept", 1));
    assert_eq!(
        (allergy.memory.speaker.as_deref(), allergy.memory.metadata),
        (Some("Ana"), labels(&[("app", "notes")]))
    );
    let (graz, todo) = (ana.memory("Graz"), ana.memory("vet"));
    assert_eq!((graz.history[0].status, graz.superseded_by), (Status::Active, Some(ana.memory("Oslo").id)));
    assert_eq!((todo.section, todo.pinned, todo.expires_at), (Some(Section::Todo), true, Some(day(9))));
    assert_eq!(ana.ask("Where do I live?")[0].content, "I live in Oslo.");
    assert_eq!(actions(&ana.send(turns()).changes), [Action::Skipped; 2]);

    assert_eq!(actions(&ana.forget_session()), [Action::Erased; 5]);
}
