//! Tests of the crate as a whole. They live in the library, so that they can force a kernel and link only once.
//!
//! The real models are downloaded on the first run. `fixtures/make.py` makes the tiny ones and the expected numbers.

mod devices;
mod folders;
mod hub;
mod mock_hub;
mod numbers;
mod tokens;

use std::fs;
use std::path::{Path, PathBuf};

use recalld_core::model::{ModelError, Models};
use tempfile::TempDir;

use crate::Options;

const MINI_LM: &str = "sentence-transformers/all-MiniLM-L6-v2";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

fn copy_of(name: &str) -> TempDir {
    let copy = TempDir::new().unwrap();
    copy_folder(&fixture(name), copy.path());
    copy
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

fn load_folder(folder: &Path) -> Result<Models, ModelError> {
    let name = folder.display().to_string();
    crate::load(&Options { embedder: name.clone(), reranker: name, ..Options::default() })
}

fn fingerprint(folder: &Path) -> String {
    load_folder(folder).unwrap().embedder.identity().fingerprint.clone()
}

/// Downloads the real models once, so that tests do not race to.
fn download_real_models() {
    static DONE: std::sync::Once = std::sync::Once::new();
    DONE.call_once(|| {
        for name in [crate::DEFAULT_EMBEDDER, MINI_LM] {
            crate::files::gather(name, crate::recipe::EmbedderRecipe::read).unwrap();
        }
        crate::files::gather(crate::DEFAULT_RERANKER, crate::recipe::Transformer::read_reranker).unwrap();
    });
}
