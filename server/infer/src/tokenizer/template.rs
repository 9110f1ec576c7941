//! Puts a model's special tokens around one text or two, and cuts the texts to fit its window.

use tokenizers::{Encoding, PostProcessor, PostProcessorWrapper, Token};

use super::Tokens;

/// Ids that no vocabulary has, which mark where the texts go.
const FIRST: u32 = u32::MAX;
const SECOND: u32 = u32::MAX - 1;

pub(super) struct Template {
    /// An id and its segment.
    slots: Vec<(u32, u32)>,
    /// How many tokens of the window are left for the texts.
    room: usize,
}

impl Template {
    /// Learns the template by having the library apply it once.
    pub fn of(processor: &PostProcessorWrapper, is_pair: bool, window: usize) -> tokenizers::Result<Self> {
        let marker = |id| Encoding::from_tokens(vec![Token::new(id, String::new(), (0, 0))], 0);
        let applied = processor.process(marker(FIRST), is_pair.then(|| marker(SECOND)), true)?;
        let special = processor.added_tokens(is_pair);
        if special == 0 || special >= window {
            return Err(format!("it adds {special} special tokens, for a maximum length of {window}").into());
        }
        let slots = applied.get_ids().iter().copied().zip(applied.get_type_ids().iter().copied()).collect();
        Ok(Self { slots, room: window - special })
    }

    /// The longer text is cut first, down to half of the room.
    pub fn fill(&self, first: &[u32], second: &[u32]) -> Tokens {
        let shorter = first.len().min(second.len()).min(self.room / 2);
        let longer = first.len().max(second.len()).min(self.room - shorter);
        let (first, second) = if first.len() > second.len() {
            (&first[..longer], &second[..shorter])
        } else {
            (&first[..shorter], &second[..longer])
        };
        let mut tokens = Tokens::default();
        for &(id, segment) in &self.slots {
            match id {
                FIRST => tokens.ids.extend(first),
                SECOND => tokens.ids.extend(second),
                special => tokens.ids.push(special),
            }
            tokens.segments.resize(tokens.ids.len(), segment);
        }
        tokens
    }
}
