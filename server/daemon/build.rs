//! Generates the gRPC service and its JSON mapping from `proto/`, with no system protoc.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

/// Their maps are written in order of key, so that two exports of the same user are the same bytes.
const SORTED: [&str; 2] = [".recalld.v1.ExportedMemory", ".recalld.v1.ExportedMessage"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let files = protox::compile(["recalld/v1/service.proto"], ["proto"])?;
    let descriptors = files.encode_to_vec();
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), &descriptors)?;
    SORTED
        .iter()
        .fold(tonic_prost_build::configure(), |builder, path| builder.btree_map(path))
        .codec_path("crate::wire::codec::Bounded")
        .compile_well_known_types(true)
        .extern_path(".google.protobuf", "::pbjson_types")
        .extern_path(".google.protobuf.FieldMask", "crate::proto::FieldMask")
        .compile_fds(files)?;
    pbjson_build::Builder::new()
        .register_descriptors(&descriptors)?
        .preserve_proto_field_names()
        .emit_fields()
        .btree_map(SORTED)
        .build(&[".recalld"])?;
    Ok(())
}
