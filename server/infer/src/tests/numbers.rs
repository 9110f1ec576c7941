//! Vectors and logits, against sentence-transformers and against each other.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use candle_core::DType;
use recalld_core::model::{Comparer, Embedder, Reranker, Side};
use serde::Deserialize;

use super::{MINI_LM, download_real_models, fixture};
use crate::batching::Batcher;
use crate::comparer::TunedComparer;
use crate::embedder::SentenceEmbedder;
use crate::encoder::{Backend, Kernel};
use crate::reranker::LazyReranker;
use crate::{DEFAULT_EMBEDDER, DEFAULT_RERANKER};

const F32: Backend = Backend::Reference(DType::F32);

#[derive(Deserialize)]
struct Golden {
    texts: Vec<String>,
    query: String,
    vectors: HashMap<String, Vectors>,
    logits: HashMap<String, Vec<f32>>,
}

#[derive(Deserialize)]
struct Vectors {
    queries: Vec<Vec<f32>>,
    passages: Vec<Vec<f32>>,
}

static GOLDEN: LazyLock<Golden> =
    LazyLock::new(|| serde_json::from_slice(&std::fs::read(fixture("golden.json")).unwrap()).unwrap());

pub(super) fn texts() -> Vec<&'static str> {
    GOLDEN.texts.iter().map(String::as_str).collect()
}

pub(super) fn locate(name: &str) -> String {
    if name.starts_with("tiny") {
        return fixture(name).display().to_string();
    }
    download_real_models();
    name.to_owned()
}

fn embedder(name: &str, backend: Backend) -> SentenceEmbedder {
    SentenceEmbedder::load(&locate(name), backend, Arc::new(Batcher::new(3))).unwrap()
}

fn int8_backends() -> [Backend; 3] {
    [Kernel::fastest(), Kernel::portable(), Kernel::Portable { saturates: true }].map(Backend::Int8)
}

fn assert_cosines(name: &str, backend: Backend, least: impl Fn(&str) -> f32) {
    let (embedder, golden) = (embedder(name, backend), &GOLDEN.vectors[name]);
    for (side, expected) in [(Side::Query, &golden.queries), (Side::Passage, &golden.passages)] {
        let vectors = embedder.embed(side, &texts()[..expected.len()]).unwrap();
        assert_eq!(vectors.len(), expected.len());
        for (index, (vector, expected)) in vectors.iter().zip(expected).enumerate() {
            assert_eq!([vector.len(), embedder.identity().dimensions], [expected.len(); 2]);
            let cosine: f32 = vector.iter().zip(expected).map(|(a, b)| a * b).sum();
            assert!(
                (least(&GOLDEN.texts[index])..1.0001).contains(&cosine),
                "{name}, {backend:?}, {side:?} {index}: {cosine}"
            );
        }
    }
}

fn assert_logits(name: &str, backend: Backend, tolerance: f32) {
    let reranker = LazyReranker::new(&locate(name), backend, Arc::new(Batcher::new(3)));
    let logits = reranker.score(&GOLDEN.query, &texts()).unwrap();
    assert_eq!(logits.len(), GOLDEN.logits[name].len());
    for (index, (logit, expected)) in logits.iter().zip(&GOLDEN.logits[name]).enumerate() {
        assert!((logit - expected).abs() < tolerance, "{name}, {backend:?}, {index}: {logit} for {expected}");
    }
}

#[test]
fn f32_vectors_match_sentence_transformers() {
    for name in GOLDEN.vectors.keys() {
        assert_cosines(name, F32, |_| 0.99998);
    }
}

#[test]
fn int8_vectors_are_close_to_f32_on_every_kernel() {
    for name in GOLDEN.vectors.keys() {
        for backend in int8_backends() {
            // MiniLM knows only English, and rounds worse on other text and on none.
            let is_english = |text: &str| text.is_ascii() && !text.is_empty();
            assert_cosines(name, backend, |text| if name == MINI_LM && !is_english(text) { 0.995 } else { 0.998 });
        }
    }
}

#[test]
fn f32_logits_match_sentence_transformers() {
    for name in GOLDEN.logits.keys() {
        assert_logits(name, F32, 0.001);
    }
}

#[test]
fn int8_logits_are_close_to_f32() {
    // Its logits span about twenty.
    assert_logits(DEFAULT_RERANKER, Backend::Int8(Kernel::fastest()), 0.5);
    for backend in int8_backends() {
        assert_logits("tiny-reranker", backend, 0.03);
    }
}

#[test]
fn the_comparer_tells_the_four_relations_apart_in_either_precision() {
    let pairs = [
        ("I don't drink alcohol.", "teetotal here, what should i order at a bar", 0),
        ("我养了一只猫。", "我养了一只猫，叫团子。", 1),
        ("I keep chickens.", "rehomed the last of the hens", 2),
        ("Our logo is green.", "We changed our brand font.", 3),
    ];
    let [reference, int8] = [F32, Backend::Int8(Kernel::fastest())]
        .map(|backend| TunedComparer::over(&embedder(DEFAULT_EMBEDDER, backend), backend).unwrap());
    for (earlier, later, relation) in pairs {
        let [expected, logits] = [&reference, &int8].map(|comparer| comparer.compare(earlier, later).unwrap());
        assert!(expected.iter().all(|&logit| logit <= expected[relation]), "{later}: {expected:?}");
        assert!(logits.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.5), "{later}: {logits:?} for {expected:?}");
    }
    let long = "字".repeat(5000);
    assert!(int8.compare("", "").is_some() && int8.compare(&long, &long).is_some());
}

#[test]
fn another_embedder_has_no_comparer() {
    assert!(TunedComparer::over(&embedder("tiny-embedder", F32), F32).is_none());
}

#[test]
fn batched_equals_single_to_the_last_bit() {
    let mut random = fastrand::Rng::with_seed(3);
    let words: Vec<&str> =
        texts().iter().flat_map(|text| text.split(' ').take(30)).filter(|word| word.len() < 60).collect();
    let mut text =
        |most| (0..random.usize(..most)).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ");
    let texts: Vec<String> = (0..40).map(|index| text(if index % 10 == 0 { 90 } else { 12 })).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    for name in [DEFAULT_EMBEDDER, MINI_LM, "tiny-embedder"] {
        let embedder = embedder(name, Backend::Int8(Kernel::fastest()));
        let batched = embedder.embed(Side::Query, &texts).unwrap();
        // From many threads, these also land in each other's batches.
        std::thread::scope(|scope| {
            for (text, expected) in texts.iter().zip(&batched) {
                let embedder = &embedder;
                scope.spawn(move || assert_eq!(&embedder.embed(Side::Query, &[text]).unwrap()[0], expected));
            }
        });
        assert!(embedder.embed(Side::Passage, &[]).unwrap().is_empty());
    }
}

/// Data directories record it, and refuse to open under another.
#[test]
fn the_fingerprint_is_stable_and_ignores_precision() {
    for backend in [F32, Backend::Int8(Kernel::fastest())] {
        assert_eq!(embedder(DEFAULT_EMBEDDER, backend).identity().fingerprint, "7bb7615e93dac09e533d7ec24420e2be");
    }
}
