//! The GPU's path against the CPU's. All of it but candle's kernels also runs with the CPU in the GPU's place.

use std::sync::LazyLock;

use candle_core::DType;
use recalld_core::model::{Models, Side};

use super::MINI_LM;
use super::numbers::{locate, texts};
use crate::encoder::{Backend, Gpu};
use crate::{DEFAULT_EMBEDDER, DEFAULT_RERANKER, Device, Options, Precision};

static STAND_IN: LazyLock<Gpu> = LazyLock::new(|| Gpu::open(|| Ok(candle_core::Device::Cpu)).unwrap());

const QUERY: &str = "What do I drink in the morning?";

fn options(embedder: &str, reranker: &str, device: Device, precision: Option<Precision>) -> Options {
    Options { embedder: locate(embedder), reranker: locate(reranker), device, precision, threads: None }
}

fn on_stand_in(embedder: &str, reranker: &str, dtype: DType) -> Models {
    crate::load_on_gpu(&options(embedder, reranker, Device::Cuda, None), Backend::Gpu(&STAND_IN, dtype)).unwrap()
}

fn on_cpu(embedder: &str, reranker: &str, precision: Precision) -> Models {
    crate::load(&options(embedder, reranker, Device::Cpu, Some(precision))).unwrap()
}

/// Texts of these numbers of words.
fn of_lengths(lengths: impl IntoIterator<Item = usize>) -> Vec<String> {
    let words: Vec<&str> = "I have tea with my sister on most days and 咖啡 at work".split(' ').collect();
    let mut random = fastrand::Rng::with_seed(5);
    let text = |length| (0..length).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ");
    lengths.into_iter().map(text).collect()
}

fn assert_cosines(vectors: &[Vec<f32>], expected: &[Vec<f32>], least: f32) {
    assert_eq!(vectors.len(), expected.len());
    let cosines = vectors.iter().zip(expected).map(|(a, b)| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>());
    let (index, worst) = cosines.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
    println!("the least cosine is {worst}");
    assert!(worst >= least, "text {index}");
}

fn assert_same_vectors(models: &Models, expected: &Models, texts: &[&str], least: f32) {
    // Data directories record the identity, so this is what lets both use one store.
    assert_eq!(models.embedder.identity(), expected.embedder.identity());
    let [vectors, expected] = [models, expected].map(|models| models.embedder.embed(Side::Passage, texts).unwrap());
    assert_cosines(&vectors, &expected, least);
}

fn assert_same_scores(models: &Models, expected: &Models, texts: &[&str], tolerance: f32) {
    let [scores, expected] = [models, expected].map(|models| models.reranker.score(QUERY, texts).unwrap());
    assert_eq!(scores.len(), expected.len());
    let worst = scores.iter().zip(&expected).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
    println!("scores differ by at most {worst}");
    assert!(worst < tolerance, "{scores:?} for {expected:?}");
}

#[test]
fn padding_changes_no_vector() {
    // Several groups, in no order, and two texts of more than one block of queries.
    let texts = of_lengths([40, 0, 3, 270, 29, 6, 30, 31, 70, 300, 1, 14]);
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    for name in [DEFAULT_EMBEDDER, "tiny-embedder"] {
        let embedder = on_stand_in(name, "tiny-reranker", DType::F32).embedder;
        let alone = texts.iter().flat_map(|text| embedder.embed(Side::Passage, &[text]).unwrap());
        assert_cosines(&embedder.embed(Side::Passage, &texts).unwrap(), &alone.collect::<Vec<_>>(), 0.99999);
    }
}

#[test]
fn f16_agrees_with_f32_and_with_int8() {
    for (embedder, reranker) in [(DEFAULT_EMBEDDER, DEFAULT_RERANKER), ("tiny-embedder", "tiny-reranker")] {
        let (half, full) = (on_stand_in(embedder, reranker, DType::F16), on_cpu(embedder, reranker, Precision::F32));
        assert_same_vectors(&half, &full, &texts(), 0.9999);
        assert_same_scores(&half, &full, &texts(), 0.05);
        assert_same_vectors(&half, &on_cpu(embedder, reranker, Precision::Int8), &texts(), 0.998);
    }
    let [half, full] = [Precision::F16, Precision::F32].map(|precision| on_cpu(MINI_LM, "tiny-reranker", precision));
    assert_same_vectors(&half, &full, &texts(), 0.9999);
}

#[test]
fn int8_is_refused_on_a_gpu_and_keeps_auto_on_the_cpu() {
    let load = |device| crate::load(&options("tiny-embedder", "tiny-reranker", device, Some(Precision::Int8)));
    assert!(load(Device::Cuda).err().unwrap().0.contains("int8 runs only on the CPU"));
    let [auto, cpu] = [Device::Auto, Device::Cpu].map(|it| load(it).unwrap().embedder.embed(Side::Query, &[QUERY]));
    assert_eq!(auto.unwrap(), cpu.unwrap());
}

#[test]
#[cfg_attr(feature = "cuda", ignore = "needs an NVIDIA GPU")]
#[cfg_attr(not(feature = "cuda"), ignore = "needs the cuda feature and an NVIDIA GPU")]
fn a_gpu_agrees_with_the_cpu() {
    // Enough for several full batches, from several threads.
    let many = of_lengths((0..600).map(|index| index % 70));
    let many: Vec<&str> = many.iter().map(String::as_str).collect();
    let pairs = [(DEFAULT_EMBEDDER, DEFAULT_RERANKER), (MINI_LM, "tiny-reranker"), ("tiny-embedder", "tiny-reranker")];
    for (embedder, reranker) in pairs {
        let cpu = on_cpu(embedder, reranker, Precision::F32);
        for (precision, least, tolerance) in [(None, 0.9999, 0.05), (Some(Precision::F32), 0.99999, 0.002)] {
            let gpu = crate::load(&options(embedder, reranker, Device::Cuda, precision)).unwrap();
            for texts in [&texts()[..], &many, &[QUERY]] {
                assert_same_vectors(&gpu, &cpu, texts, least);
            }
            assert_same_scores(&gpu, &cpu, &texts(), tolerance);
        }
    }
}
