//! Reads how a model is put together from its configuration files, as sentence-transformers does.
//!
//! Both readers run under `files::gather`. They ask for optional files first, as it requires, and for the large files
//! last, so that an unsupported model is refused before they are downloaded.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::encoder::{Architecture, Pooling};
use crate::error::LoadError;
use crate::files::Files;

/// What embedders and rerankers have in common.
#[derive(Clone)]
pub(crate) struct Transformer {
    pub architecture: Architecture,
    /// The most tokens read, special ones included.
    pub window: usize,
    pub lower_case: bool,
    pub tokenizer: PathBuf,
    pub weights: PathBuf,
}

/// A sentence-transformers model.
pub(crate) struct EmbedderRecipe {
    pub transformer: Transformer,
    pub pooling: Pooling,
    pub dense: Vec<DenseRecipe>,
    pub query_prompt: String,
    pub passage_prompt: String,
}

/// A linear layer after pooling.
pub(crate) struct DenseRecipe {
    pub outputs: usize,
    pub tanh: bool,
    pub weights: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TextSettings {
    max_seq_length: Option<f64>,
    do_lower_case: bool,
}

#[derive(Default, Deserialize)]
struct TokenizerSettings {
    /// A float, since "no limit" is written as 1e30.
    model_max_length: Option<f64>,
}

#[derive(Default, Deserialize)]
struct PromptSettings {
    prompts: Option<HashMap<String, Option<String>>>,
    default_prompt_name: Option<String>,
}

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

#[derive(Deserialize)]
struct DenseSettings {
    out_features: usize,
    activation_function: String,
}

impl Transformer {
    /// Reads a cross-encoder with one output.
    pub fn read_reranker(files: &Files) -> Result<Self, LoadError> {
        let settings = read_text_settings(files)?;
        let architecture = Architecture::read(files)?;
        if !architecture.gives_one_score() {
            return Err(LoadError::Unsupported("a reranker must be a sequence classifier with one label".into()));
        }
        Self::complete(files, architecture, &settings)
    }

    fn complete(files: &Files, architecture: Architecture, settings: &TextSettings) -> Result<Self, LoadError> {
        Ok(Self {
            window: settings.max_seq_length.map_or(usize::MAX, |length| length as usize).min(architecture.window()),
            architecture,
            lower_case: settings.do_lower_case,
            tokenizer: files.required("tokenizer.json")?,
            weights: files.weights("")?,
        })
    }
}

impl EmbedderRecipe {
    pub fn read(files: &Files) -> Result<Self, LoadError> {
        let settings = read_text_settings(files)?;
        let prompts: PromptSettings = files.json_or_default("config_sentence_transformers.json")?;
        let architecture = Architecture::read(files)?;
        let modules: Vec<Module> = files.json("modules.json")?;

        // Vectors are always normalised in the end.
        let needed = match modules.split_last() {
            Some((last, rest)) if last.is("Normalize") => rest,
            _ => &modules,
        };
        match needed {
            [first, pooling, dense @ ..]
                if first.is("Transformer")
                    && first.path.is_empty()
                    && pooling.is("Pooling")
                    && dense.iter().all(|module| module.is("Dense")) =>
            {
                Ok(Self {
                    pooling: files.json(&format!("{}/config.json", pooling.path))?,
                    dense: dense.iter().map(|module| module.read_dense(files)).collect::<Result<_, _>>()?,
                    query_prompt: prompts.first_of(&["query"]),
                    passage_prompt: prompts.first_of(&["document", "passage", "corpus"]),
                    transformer: Transformer::complete(files, architecture, &settings)?,
                })
            }
            _ => Err(LoadError::Unsupported(format!(
                "its modules are {:?}; supported are a Transformer in the top folder, then Pooling, any Dense, and Normalize",
                modules.iter().map(|module| &module.class).collect::<Vec<_>>()
            ))),
        }
    }
}

fn read_text_settings(files: &Files) -> Result<TextSettings, LoadError> {
    let text: TextSettings = files.json_or_default("sentence_bert_config.json")?;
    let tokenizer: TokenizerSettings = files.json_or_default("tokenizer_config.json")?;
    Ok(TextSettings { max_seq_length: text.max_seq_length.or(tokenizer.model_max_length), ..text })
}

impl PromptSettings {
    /// Empty prompts are passed over: sentence-transformers saves one for "query" and "document" where none was set.
    fn first_of(&self, names: &[&str]) -> String {
        let names = names.iter().copied().chain(self.default_prompt_name.as_deref());
        let mut prompts = names.filter_map(|name| self.prompts.as_ref()?.get(name)?.clone());
        prompts.find(|prompt| !prompt.is_empty()).unwrap_or_default()
    }
}

impl Module {
    /// The classes have moved between packages of the library, and kept their names.
    fn is(&self, class: &str) -> bool {
        self.class.starts_with("sentence_transformers.") && self.class.rsplit('.').next() == Some(class)
    }

    fn read_dense(&self, files: &Files) -> Result<DenseRecipe, LoadError> {
        let settings: DenseSettings = files.json(&format!("{}/config.json", self.path))?;
        let tanh = match settings.activation_function.rsplit('.').next() {
            Some("Tanh") => true,
            Some("Identity") => false,
            _ => {
                let found = settings.activation_function;
                return Err(LoadError::Unsupported(format!("a Dense module uses {found}, not Tanh or Identity")));
            }
        };
        Ok(DenseRecipe { outputs: settings.out_features, tanh, weights: files.weights(&format!("{}/", self.path))? })
    }
}
