//! The shape of an encoder, from its config.json.

use serde::Deserialize;
use serde_json::Value;

use crate::error::LoadError;
use crate::files::Files;

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Activation {
    Gelu,
    #[serde(rename = "gelu_new", alias = "gelu_pytorch_tanh", alias = "gelu_fast")]
    GeluTanh,
    Relu,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Architecture {
    model_type: String,
    #[serde(rename = "hidden_size")]
    pub(super) width: usize,
    #[serde(rename = "intermediate_size")]
    pub(super) inner_width: usize,
    #[serde(rename = "num_hidden_layers")]
    pub(super) layers: usize,
    #[serde(rename = "num_attention_heads")]
    pub heads: usize,
    #[serde(rename = "max_position_embeddings")]
    pub(super) positions: usize,
    #[serde(rename = "hidden_act")]
    pub(super) activation: Activation,
    layer_norm_eps: Option<f64>,
    pad_token_id: Option<usize>,
    position_embedding_type: Option<String>,
    architectures: Option<Vec<String>>,
    id2label: Option<serde_json::Map<String, Value>>,
}

impl Architecture {
    pub fn read(files: &Files) -> Result<Self, LoadError> {
        let unsupported = |what: String| LoadError::Unsupported(format!("its config.json is not supported: {what}"));
        // Other families name their sizes differently, so the family is checked first.
        let config: Value = files.json("config.json")?;
        let family = &config["model_type"];
        if family != "bert" && family != "xlm-roberta" {
            return Err(unsupported(format!(
                "model_type is {family}, and only \"bert\" and \"xlm-roberta\" can be run"
            )));
        }
        let read = Self::deserialize(config).map_err(|error| unsupported(error.to_string()))?;
        if let Some(kind) = read.position_embedding_type.as_ref().filter(|kind| *kind != "absolute") {
            return Err(unsupported(format!("position_embedding_type is {kind:?}, not \"absolute\"")));
        }
        let sizes = [read.width, read.inner_width, read.layers, read.heads, read.window()];
        if sizes.contains(&0) || !read.width.is_multiple_of(read.heads) {
            return Err(unsupported("a size is zero, or the heads do not divide hidden_size".into()));
        }
        Ok(read)
    }

    /// The most tokens that it has positions for.
    pub fn window(&self) -> usize {
        self.positions.saturating_sub(self.first_position())
    }

    pub fn gives_one_score(&self) -> bool {
        self.architectures.iter().flatten().any(|class| class.ends_with("ForSequenceClassification"))
            && self.id2label.as_ref().is_some_and(|labels| labels.len() == 1)
    }

    pub(super) fn is_roberta(&self) -> bool {
        self.model_type == "xlm-roberta"
    }

    /// RoBERTa counts positions from just past its padding id.
    pub(super) fn first_position(&self) -> usize {
        if self.is_roberta() { self.pad_token_id.unwrap_or(1).saturating_add(1) } else { 0 }
    }

    pub(super) fn head_width(&self) -> usize {
        self.width / self.heads
    }

    pub(super) fn epsilon(&self) -> f64 {
        self.layer_norm_eps.unwrap_or(1e-12)
    }
}
