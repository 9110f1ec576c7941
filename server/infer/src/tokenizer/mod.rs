//! Text to token ids, as the model's tokenizer.json describes.
//!
//! The `tokenizers` library normalises and splits into words. It also splits words into pieces, except for Unigram
//! vocabularies, which it holds in thirty times the memory that `unigram` does. Special tokens are only ever put in by
//! the template: "</s>" in a user's text is text.

mod template;
mod unigram;

use recalld_core::model::ModelError;
use serde::Deserialize;
use tokenizers::models::wordlevel::WordLevel;
use tokenizers::{
    AddedToken, AddedVocabulary, Model, ModelWrapper, NormalizerWrapper, OffsetReferential, OffsetType,
    PostProcessorWrapper, PreTokenizer, PreTokenizerWrapper,
};

use self::template::Template;
use self::unigram::{Pieces, Unigram};
use crate::error::LoadError;
use crate::recipe::Transformer;

/// Bytes read for each token of the window: the second figure only if the first does not fill it. Whatever lies
/// beyond is ignored, so that a long text costs no more than a short one.
const READ_AHEAD: [usize; 2] = [8, 64];
/// Cutting a text can change how its last few tokens split, so these many must lie beyond the window.
const CUT_MARGIN: usize = 32;

/// One input of the encoder, special tokens included. It is never empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Tokens {
    pub ids: Vec<u32>,
    /// For each id, which text of a pair it belongs to.
    pub segments: Vec<u32>,
    /// How many leading tokens pooling leaves out.
    pub unpooled: usize,
}

pub(crate) struct Tokenizer {
    window: usize,
    lower_case: bool,
    added: AddedVocabulary,
    normalizer: Option<NormalizerWrapper>,
    pre_tokenizer: Option<PreTokenizerWrapper>,
    vocabulary: Vocabulary,
    single: Template,
    pair: Template,
}

enum Vocabulary {
    Unigram(Unigram),
    Other(Box<ModelWrapper>),
}

#[derive(Deserialize)]
struct TokenizerFile {
    #[serde(default)]
    added_tokens: Vec<Added>,
    normalizer: Option<NormalizerWrapper>,
    pre_tokenizer: Option<PreTokenizerWrapper>,
    post_processor: PostProcessorWrapper,
    model: ModelSection,
}

#[derive(Deserialize)]
struct Added {
    id: u32,
    #[serde(flatten)]
    token: AddedToken,
}

#[derive(Deserialize)]
struct ModelSection {
    /// Only Unigram has this.
    unk_id: Option<u32>,
    #[serde(default)]
    byte_fallback: bool,
    vocab: Pieces,
}

#[derive(Deserialize)]
struct OtherModel {
    model: ModelWrapper,
}

impl Tokenizer {
    pub fn load(transformer: &Transformer) -> Result<Self, LoadError> {
        Self::read(transformer).map_err(|error| LoadError::unreadable(&transformer.tokenizer, error))
    }

    fn read(transformer: &Transformer) -> tokenizers::Result<Self> {
        let json = std::fs::read_to_string(&transformer.tokenizer)?;
        let file: TokenizerFile = serde_json::from_str(&json)?;
        let (special, plain): (Vec<_>, Vec<_>) = file.added_tokens.into_iter().partition(|added| added.token.special);
        let vocabulary = match file.model.unk_id.filter(|_| !file.model.byte_fallback) {
            Some(unknown) => {
                let special: Vec<u32> = special.iter().map(|added| added.id).collect();
                Vocabulary::Unigram(Unigram::new(file.model.vocab, unknown, &special))
            }
            None => Vocabulary::Other(Box::new(serde_json::from_str::<OtherModel>(&json)?.model)),
        };

        // The library asks a model for the ids of added tokens.
        let ids = plain.iter().map(|added| (added.token.content.clone(), added.id)).collect();
        let ids = WordLevel::builder().vocab(ids).build()?;
        let mut added = AddedVocabulary::new();
        added.add_tokens(plain.into_iter().map(|added| added.token), &ids, file.normalizer.as_ref())?;

        Ok(Self {
            window: transformer.window,
            lower_case: transformer.lower_case,
            added,
            normalizer: file.normalizer,
            pre_tokenizer: file.pre_tokenizer,
            vocabulary,
            single: Template::of(&file.post_processor, false, transformer.window)?,
            pair: Template::of(&file.post_processor, true, transformer.window)?,
        })
    }

    /// Roughly how many tokens a text of this many bytes has, for planning.
    pub fn estimate(&self, bytes: usize) -> usize {
        (bytes / 4 + 2).min(self.window)
    }

    /// The encoder's input for one text.
    pub fn single(&self, prompt: &str, text: &str) -> Result<Tokens, ModelError> {
        Ok(self.single.fill(&self.words(prompt, text)?, &[]))
    }

    /// The encoder's input for two results of [`Self::words`].
    pub fn pair(&self, first: &[u32], second: &[u32]) -> Tokens {
        self.pair.fill(first, second)
    }

    /// The ids of the prompt and the text, without special tokens. Far past the window they stop.
    pub fn words(&self, prompt: &str, text: &str) -> Result<Vec<u32>, ModelError> {
        let text = if prompt.is_empty() { text.trim_start() } else { text };
        let enough = self.window + CUT_MARGIN;
        let mut ids = Vec::new();
        for bytes_per_token in READ_AHEAD {
            let head = &text[..text.floor_char_boundary(enough * bytes_per_token)];
            let joined = [prompt, head].concat();
            let joined = if self.lower_case { joined.to_lowercase() } else { joined };
            // The library's errors may quote the text.
            ids = self.split(joined.trim(), enough).map_err(|_| ModelError("the tokenizer refused a text".into()))?;
            if head.len() == text.len() || ids.len() >= enough {
                break;
            }
        }
        Ok(ids)
    }

    fn split(&self, text: &str, enough: usize) -> tokenizers::Result<Vec<u32>> {
        let mut words = self.added.extract_and_normalize(self.normalizer.as_ref(), text);
        if let Some(pre_tokenizer) = &self.pre_tokenizer {
            pre_tokenizer.pre_tokenize(&mut words)?;
        }
        let mut ids = Vec::new();
        for (word, _, added) in words.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            match (added, &self.vocabulary) {
                (Some(tokens), _) => ids.extend(tokens.iter().map(|token| token.id)),
                (None, Vocabulary::Unigram(unigram)) => unigram.split(word, &mut ids),
                (None, Vocabulary::Other(model)) => ids.extend(model.tokenize(word)?.iter().map(|token| token.id)),
            }
            if ids.len() >= enough {
                ids.truncate(enough);
                break;
            }
        }
        Ok(ids)
    }
}
