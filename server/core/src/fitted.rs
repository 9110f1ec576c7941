//! Everything that is fitted to one embedding model.

use serde::{Deserialize, Serialize};

use crate::{
    calibration::{Calibration, Probes},
    extract::Extractor,
    model::{Embedder, ModelError, ModelIdentity},
    reconcile::Reconciler,
    topics::TopicHead,
};

/// The default model's [`Fitted`], as JSON. `cargo run --release --example fit_heads` writes it.
pub const SHIPPED: &str = include_str!("../data/default-model.json");

/// The calibration and the classifiers for one model's vectors.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fitted {
    fingerprint: String,
    /// The scale of its similarities.
    pub calibration: Calibration,
    /// What a text bears on.
    pub topics: TopicHead,
    /// What is worth keeping.
    pub extractor: Extractor,
    /// What replaces what.
    pub reconciler: Reconciler,
}

impl Fitted {
    /// Fits the built-in examples under `embedder`, which takes as long as embedding some 25,000 sentences.
    pub fn fit(embedder: &dyn Embedder) -> Result<Self, ModelError> {
        Ok(Self {
            fingerprint: embedder.identity().fingerprint.clone(),
            calibration: Calibration::fit(&Probes::embed(embedder)?),
            topics: TopicHead::fit(embedder)?,
            extractor: Extractor::fit(embedder)?,
            reconciler: Reconciler::fit(embedder)?,
        })
    }

    /// Reads `json`, if it was fitted to `model`.
    pub fn read(json: &str, model: &ModelIdentity) -> Option<Self> {
        serde_json::from_str(json).ok().filter(|fitted: &Self| fitted.fingerprint == model.fingerprint)
    }
}
