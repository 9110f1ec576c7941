//! Models in folders: formats, fingerprints, and what is refused.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use candle_core::Tensor;
use recalld_core::model::Side;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{copy_folder, copy_of, fingerprint, fixture, load_folder};
use crate::Options;

/// The tiny embedder, with one value of one of its JSON files replaced.
fn edited(file: &str, pointer: &str, value: Value) -> TempDir {
    let model = copy_of("tiny-embedder");
    let mut json: Value = serde_json::from_slice(&fs::read(model.path().join(file)).unwrap()).unwrap();
    *json.pointer_mut(pointer).unwrap() = value;
    fs::write(model.path().join(file), json.to_string()).unwrap();
    model
}

/// The tiny embedder in safetensors, with each tensor passed through `change`.
fn converted(change: impl Fn(String, Tensor) -> (String, Tensor)) -> TempDir {
    let model = copy_of("tiny-embedder");
    let pickled = model.path().join("pytorch_model.bin");
    let tensors = candle_core::pickle::read_all(&pickled).unwrap();
    let tensors: HashMap<_, _> = tensors.into_iter().map(|(name, tensor)| change(name, tensor)).collect();
    candle_core::safetensors::save(&tensors, model.path().join("model.safetensors")).unwrap();
    fs::remove_file(pickled).unwrap();
    model
}

fn scaled(part: &'static str, factor: f64) -> TempDir {
    converted(|name, tensor| if name.contains(part) { (name, (tensor * factor).unwrap()) } else { (name, tensor) })
}

fn assert_refused(folder: &Path, reason: &str) {
    let error = load_folder(folder).err().unwrap_or_else(|| panic!("it loaded, despite {reason}")).0;
    assert!(error.contains(reason) && error.starts_with("cannot load the model"), "{error}");
}

#[test]
fn the_format_and_naming_of_weights_change_neither_vectors_nor_fingerprint() {
    let original = fixture("tiny-embedder");
    let renamed = converted(|name, tensor| {
        (format!("roberta.{name}").replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"), tensor)
    });
    let embed = |folder| load_folder(folder).unwrap().embedder.embed(Side::Query, &["the same"]).unwrap();
    assert_eq!(embed(renamed.path()), embed(&original));
    assert_eq!(fingerprint(renamed.path()), fingerprint(&original));
}

#[test]
fn whatever_changes_the_vectors_changes_the_fingerprint() {
    let models = [
        copy_of("tiny-embedder"),
        scaled("word_embeddings", 1.01),
        scaled("layer.1.output.dense.weight", 1.01),
        edited("1_Pooling/config.json", "/include_prompt", json!(true)),
        edited("config_sentence_transformers.json", "/prompts/query", json!("Q: ")),
        edited("config_sentence_transformers.json", "/prompts/document", json!("Q: ")),
        edited("sentence_bert_config.json", "/do_lower_case", json!(false)),
        edited("sentence_bert_config.json", "/max_seq_length", json!(32)),
    ];
    let distinct: std::collections::HashSet<_> = models.iter().map(|model| fingerprint(model.path())).collect();
    assert_eq!(distinct.len(), models.len());
}

#[test]
fn pooling_may_be_named_or_flagged() {
    let with = |pooling: Value| {
        let model = copy_of("tiny-embedder");
        let modules = json!([
            {"path": "", "type": "sentence_transformers.models.Transformer"},
            {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
        ]);
        fs::write(model.path().join("modules.json"), modules.to_string()).unwrap();
        fs::write(model.path().join("1_Pooling/config.json"), pooling.to_string()).unwrap();
        fingerprint(model.path())
    };
    assert_eq!(with(json!({"pooling_mode": "cls"})), with(json!({"pooling_mode_cls_token": true})));
    assert_ne!(with(json!({"pooling_mode": "cls"})), with(json!({"pooling_mode": "mean"})));
}

#[test]
fn an_unsupported_model_is_refused_with_the_reason() {
    for (file, pointer, value, reason) in [
        ("config.json", "/model_type", json!("mpnet"), "model_type is \"mpnet\""),
        ("config.json", "/hidden_act", json!("silu"), "silu"),
        ("config.json", "/position_embedding_type", json!("relative_key"), "relative_key"),
        ("config.json", "/num_attention_heads", json!(0), "a size is zero"),
        ("config.json", "/intermediate_size", json!(40), "has the shape"),
        ("config.json", "/num_hidden_layers", json!(3), "no tensor encoder.layer.2"),
        ("config.json", "/max_position_embeddings", json!(1u64 << 40), "too few rows"),
        ("modules.json", "/1/type", json!("sentence_transformers.models.LSTM"), "models.LSTM"),
        ("modules.json", "/1/path", json!("../elsewhere"), "outside its folder"),
        ("1_Pooling/config.json", "", json!({}), "no pooling mode"),
        ("2_Dense/config.json", "/activation_function", json!("torch.nn.ReLU"), "ReLU"),
        ("sentence_bert_config.json", "/max_seq_length", json!(1), "maximum length of 1"),
    ] {
        assert_refused(edited(file, pointer, value).path(), reason);
    }
}

#[test]
fn a_missing_or_damaged_file_is_named() {
    for file in [
        "config.json",
        "modules.json",
        "1_Pooling/config.json",
        "tokenizer.json",
        "pytorch_model.bin",
        "model.safetensors",
    ] {
        let model = if file.ends_with("safetensors") { scaled("", 1.0) } else { copy_of("tiny-embedder") };
        let bytes = fs::read(model.path().join(file)).unwrap();
        for length in [bytes.len() / 2, 0] {
            fs::write(model.path().join(file), &bytes[..length]).unwrap();
            assert_refused(model.path(), file);
        }
        fs::remove_file(model.path().join(file)).unwrap();
        assert_refused(model.path(), file);
    }
    assert_refused(scaled("layer.0.intermediate", f64::NAN).path(), "not finite");
    assert_refused(&fixture("absent"), "neither a folder nor a hub name");
}

#[test]
fn an_embedder_is_no_reranker() {
    let error = load_folder(&fixture("tiny-embedder")).unwrap().reranker.score("a", &["b"]).unwrap_err();
    assert!(error.0.contains("one label"), "{error}");
}

#[test]
fn the_reranker_loads_on_first_use_and_again_after_a_failure() {
    let folder = TempDir::new().unwrap();
    let embedder = fixture("tiny-embedder").display().to_string();
    let options = Options { embedder, reranker: folder.path().display().to_string(), ..Options::default() };
    let reranker = crate::load(&options).unwrap().reranker;
    assert!(reranker.score("a", &["b"]).unwrap_err().0.contains("no config.json"));
    copy_folder(&fixture("tiny-reranker"), folder.path());
    assert_eq!(reranker.score("a", &["b", "c"]).unwrap().len(), 2);
}
