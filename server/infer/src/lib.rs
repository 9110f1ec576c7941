//! recalld's models: download, tokenizer, encoder and batching.
