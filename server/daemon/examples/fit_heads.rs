//! Fits the calibration and the classifiers to the default model, and writes the file that ships with the daemon.
//!
//! Run it after changing an example file, a word list or a feature: `cargo run --release --example fit_heads`.

use recalld_core::fitted::Fitted;

fn main() -> anyhow::Result<()> {
    let models = recalld_infer::load(&recalld_infer::Options::default())?;
    let fitted = serde_json::to_string(&Fitted::fit(models.embedder.as_ref())?)?;
    Ok(std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/server/core/data/default-model.json"), fitted + "\n")?)
}
