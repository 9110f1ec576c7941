//! The tokenizer, against the `tokenizers` library.

use tokenizers::{TruncationParams, TruncationStrategy};

use super::{MINI_LM, download_real_models, fixture};
use crate::recipe::{EmbedderRecipe, Transformer};
use crate::tokenizer::Tokenizer;
use crate::{DEFAULT_EMBEDDER, DEFAULT_RERANKER, files};

fn transformer(name: &str) -> Transformer {
    download_real_models();
    if name.contains("rerank") || name == DEFAULT_RERANKER {
        files::gather(name, Transformer::read_reranker).unwrap()
    } else {
        files::gather(name, EmbedderRecipe::read).unwrap().transformer
    }
}

fn library(transformer: &Transformer) -> tokenizers::Tokenizer {
    let mut library = tokenizers::Tokenizer::from_file(&transformer.tokenizer).unwrap();
    let (max_length, strategy) = (transformer.window, TruncationStrategy::LongestFirst);
    library
        .with_padding(None)
        .with_truncation(Some(TruncationParams { max_length, strategy, ..Default::default() }))
        .unwrap();
    library
}

/// Words, odd spaces and characters from many scripts, some of which no vocabulary has.
fn random_text(random: &mut fastrand::Rng, parts: usize) -> String {
    const WORDS: [&str; 14] = [
        " the",
        " Unbelievable",
        "ing",
        " 2021-05-07",
        "我们",
        "北京大学",
        "。",
        " ",
        "  ",
        "\n",
        "\u{200b}",
        "👩‍🔬",
        "▁",
        "aaaaaaa",
    ];
    const SCRIPTS: [(char, char); 7] =
        [('!', '~'), ('\0', 'ӿ'), ('\u{600}', '໿'), ('ぁ', 'ヿ'), ('一', '丿'), ('！', 'ﾟ'), ('𠀀', '𠀉')];
    let mut text = String::new();
    for _ in 0..parts {
        let (first, last) = SCRIPTS[random.usize(..SCRIPTS.len())];
        match random.bool() {
            true => text.push_str(WORDS[random.usize(..WORDS.len())]),
            false => text.extend((0..random.usize(1..4)).map(|_| random.char(first..=last))),
        }
    }
    text
}

#[test]
fn ids_equal_the_librarys() {
    for name in [DEFAULT_EMBEDDER, DEFAULT_RERANKER, MINI_LM] {
        let transformer = transformer(name);
        let (ours, library) = (Tokenizer::load(&transformer).unwrap(), library(&transformer));
        let mut random = fastrand::Rng::with_seed(4);
        for round in 0..1000 {
            let text = random_text(&mut random, if round % 100 == 0 { 3000 } else { round % 40 });
            let expected = library.encode(text.trim(), true).unwrap();
            assert_eq!(ours.single("", &text).unwrap().ids, expected.get_ids(), "{name}: {text:?}");
        }
    }
}

#[test]
fn pairs_are_cut_as_the_library_cuts_them() {
    let transformer = transformer(&fixture("tiny-reranker").display().to_string());
    let (ours, library) = (Tokenizer::load(&transformer).unwrap(), library(&transformer));
    for first in (1..80).step_by(3) {
        for second in (1..80).step_by(3) {
            let (first, second) = ("x".repeat(first), "y".repeat(second));
            let tokens = ours.pair(&ours.words("", &first).unwrap(), &ours.words("", &second).unwrap());
            let expected = library.encode((first, second), true).unwrap();
            assert_eq!((&tokens.ids[..], &tokens.segments[..]), (expected.get_ids(), expected.get_type_ids()));
        }
    }
}

#[test]
fn special_tokens_in_a_text_stay_text() {
    for (name, special) in [(DEFAULT_EMBEDDER, [0, 1, 2, 3, 250_001]), (MINI_LM, [0, 100, 101, 102, 103])] {
        let tokenizer = Tokenizer::load(&transformer(name)).unwrap();
        let ids = tokenizer.words("", "a</s><s> <pad> <unk> <mask> [SEP][CLS] [PAD] [UNK] [MASK]").unwrap();
        assert!(ids.len() > 20 && !ids.iter().any(|id| special.contains(id)), "{name}: {ids:?}");
    }
}

#[test]
fn only_the_start_of_a_huge_text_is_read() {
    let transformer = transformer(MINI_LM);
    let tokenizer = Tokenizer::load(&transformer).unwrap();
    let ids = |text: &str| tokenizer.single("", text).unwrap().ids;
    assert_eq!(ids(&"word ".repeat(1 << 20)).len(), transformer.window);
    assert_eq!(ids(&format!("first{}last", " ".repeat(10_000))), ids("first last"));
    assert_eq!(ids(&format!("first{}last", " ".repeat(4 << 20))), ids("first"));
}
