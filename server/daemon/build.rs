//! Generates the gRPC service and its JSON mapping from `proto/`, with no system protoc, and lists the page's files.

use std::{
    env,
    error::Error,
    fs, io,
    path::{Path, PathBuf},
};

use prost::Message;

/// Their maps are written in order of key, so that two exports of the same user are the same bytes.
const SORTED: [&str; 2] = [".recalld.v1.ExportedMemory", ".recalld.v1.ExportedMessage"];
const PAGE: &str = "server/page/src";
const SERVED: [&str; 5] = ["html", "js", "css", "json", "svg"];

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
    println!("cargo::rerun-if-changed={PAGE}");
    let files = embedded(Path::new(PAGE), "")?;
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("page.rs"), format!("&[{files}]"))?)
}

/// Rust for a name and the bytes of each file under `folder`. Type declarations and editors' droppings are left out.
fn embedded(folder: &Path, prefix: &str) -> io::Result<String> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) = (entry.path(), format!("{prefix}{}", entry.file_name().display()));
        if path.is_dir() {
            entries.push(embedded(&path, &format!("{name}/"))?);
        } else if path.extension().is_some_and(|kind| SERVED.iter().any(|served| kind == *served)) {
            entries.push(format!(
                "({name:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{PAGE}/\", {name:?}))),"
            ));
        }
    }
    entries.sort();
    Ok(entries.concat())
}
