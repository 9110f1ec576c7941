//! Downloads and the cache. The settings are environment variables, so each load runs in a process of its own.

use std::process::Command;

use tempfile::TempDir;

use super::mock_hub::{Fault, MODEL, MockHub};
use super::{fingerprint, fixture};
use crate::Options;

const OFFLINE: (&str, &str) = ("HF_HUB_OFFLINE", "1");

#[test]
#[ignore = "the other tests of this module run it"]
fn child() {
    let Ok(embedder) = std::env::var("MODEL_TO_LOAD") else { return };
    let loaded = crate::load(&Options { embedder, ..Options::default() });
    let outcome = loaded.map(|models| models.embedder.identity().fingerprint.clone()).map_err(|error| error.0);
    println!("\n{}", serde_json::json!(outcome));
}

/// The fingerprint, or the error.
fn load(hub: &MockHub, home: &TempDir, name: &str, variables: &[(&str, &str)]) -> Result<String, String> {
    let mut command = Command::new(std::env::current_exe().unwrap());
    for (inherited, _) in std::env::vars().filter(|(name, _)| name.starts_with("HF_") || name.starts_with("HUGGING")) {
        command.env_remove(inherited);
    }
    let output = command
        .args(["tests::hub::child", "--exact", "--ignored", "--nocapture"])
        .envs([("MODEL_TO_LOAD", name), ("HF_ENDPOINT", &hub.endpoint), ("NO_PROXY", "127.0.0.1")])
        .env("HF_HOME", home.path())
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let outcome = String::from_utf8_lossy(&output.stdout).lines().find_map(|line| serde_json::from_str(line).ok());
    outcome.unwrap_or_else(|| panic!("{output:?}"))
}

fn whole_model() -> Result<String, String> {
    Ok(fingerprint(&fixture("tiny-embedder")))
}

#[test]
fn a_model_is_downloaded_once_and_then_needs_no_network() {
    let (hub, home) = (MockHub::start(), TempDir::new().unwrap());
    assert_eq!(load(&hub, &home, MODEL, &[]), whole_model());
    assert!(home.path().join("hub/models--acme--tiny").is_dir());
    hub.state.lock().requests = 0;
    assert_eq!(load(&hub, &home, MODEL, &[]), whole_model());
    assert_eq!(load(&hub, &home, MODEL, &[OFFLINE]), whole_model());
    assert_eq!(hub.state.lock().requests, 0);
}

#[test]
fn offline_with_no_cache_says_so_and_asks_nothing() {
    let (hub, home) = (MockHub::start(), TempDir::new().unwrap());
    assert!(load(&hub, &home, MODEL, &[OFFLINE]).unwrap_err().contains("HF_HUB_OFFLINE is set"));
    assert_eq!(hub.state.lock().requests, 0);
}

#[test]
fn an_unknown_model_is_named() {
    let error = load(&MockHub::start(), &TempDir::new().unwrap(), "acme/absent", &[]).unwrap_err();
    assert!(error.contains("acme/absent") && error.contains("no such model"), "{error}");
}

#[test]
fn a_private_model_needs_its_token() {
    let (hub, home) = (MockHub::start(), TempDir::new().unwrap());
    hub.state.lock().required_token = Some("open-sesame");
    assert!(load(&hub, &home, MODEL, &[]).unwrap_err().contains("HF_TOKEN"));
    assert_eq!(load(&hub, &home, MODEL, &[("HF_TOKEN", "open-sesame")]), whole_model());
}

#[test]
fn a_download_that_fails_at_any_file_never_loads_and_is_completed_later() {
    let hub = MockHub::start();
    load(&hub, &TempDir::new().unwrap(), MODEL, &[]).unwrap();
    let files = hub.state.lock().downloads.clone();
    assert_eq!(files.len(), 10);
    // One cache throughout, so each try also resumes from the one before.
    let home = TempDir::new().unwrap();
    for file in files {
        for fault in [Fault::Cut, Fault::ErrorPage] {
            hub.state.lock().fault = Some((file.clone(), fault));
            assert!(load(&hub, &home, MODEL, &[]).unwrap_err().contains("try again"), "{file}, {fault:?}");
            assert!(
                load(&hub, &home, MODEL, &[OFFLINE]).unwrap_err().contains("no complete copy"),
                "{file}, {fault:?}"
            );
        }
    }
    hub.state.lock().fault = None;
    assert_eq!(load(&hub, &home, MODEL, &[]), whole_model());
}

#[test]
fn a_download_that_stalls_fails_and_is_completed_later() {
    let (hub, home) = (MockHub::start(), TempDir::new().unwrap());
    for fault in [Fault::Silence, Fault::Stall] {
        hub.state.lock().fault = Some(("config.json".into(), fault));
        let error = load(&hub, &home, MODEL, &[("HF_HUB_DOWNLOAD_TIMEOUT", "1")]).unwrap_err();
        assert!(error.contains("the download failed"), "{fault:?}: {error}");
    }
    hub.state.lock().fault = None;
    assert_eq!(load(&hub, &home, MODEL, &[]), whole_model());
}
