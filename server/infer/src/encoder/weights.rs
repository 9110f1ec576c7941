//! Reads tensors by name from safetensors or PyTorch weights, through candle, and digests each as it is read.
//!
//! Both backends build on [`LayerWeights`], one layer at a time, so int8 never holds the whole model in f32.

use std::collections::HashMap;
use std::error::Error;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use candle_core::pickle::PthTensors;
use candle_core::{DType, Device, Tensor};
use candle_nn::Linear;
use safetensors::tensor::Metadata;

use super::Architecture;
use super::table::{Table, read_at};
use super::tuning::Tuning;
use crate::error::LoadError;

const TOKEN_TABLE: &str = "embeddings.word_embeddings.weight";
/// How many of a table's rows, evenly spaced, stand for it in the digest.
const SAMPLED_ROWS: usize = 64;

pub(super) struct Weights<'a> {
    path: &'a Path,
    file: File,
    /// Present for PyTorch weights.
    pickled: Option<PthTensors>,
    places: HashMap<String, Place>,
    /// What the encoder's names start with: "bert." or "roberta." in a model with a head, and else nothing.
    prefix: String,
    digest: &'a mut blake3::Hasher,
    tuning: Option<&'a Tuning>,
}

/// Where a tensor lies in the file.
pub(super) struct Place {
    pub dtype: Option<DType>,
    pub shape: Vec<usize>,
    /// `None` unless it is stored plainly, row after row.
    pub offset: Option<usize>,
}

/// The gain and bias of a layer normalisation.
pub(super) struct Norm {
    pub gain: Tensor,
    pub bias: Tensor,
}

pub(super) struct LayerWeights {
    pub query: Linear,
    pub key: Linear,
    pub value: Linear,
    pub merge: Linear,
    pub attention_norm: Norm,
    pub expand: Linear,
    pub contract: Linear,
    pub output_norm: Norm,
}

impl<'a> Weights<'a> {
    pub fn open(path: &'a Path, digest: &'a mut blake3::Hasher) -> Result<Self, LoadError> {
        Self::index(path, digest).map_err(|error| LoadError::unreadable(path, error))
    }

    fn index(path: &'a Path, digest: &'a mut blake3::Hasher) -> Result<Self, Box<dyn Error>> {
        let file = File::open(path)?;
        let mut places = HashMap::new();
        let mut pickled = None;
        if path.extension().is_some_and(|extension| extension == "safetensors") {
            let (start, metadata) = read_header(&file)?;
            for (name, info) in metadata.tensors() {
                let offset = Some(start + info.data_offsets.0);
                places.insert(name, Place { dtype: info.dtype.try_into().ok(), shape: info.shape.clone(), offset });
            }
        } else {
            let mut archive = zip::ZipArchive::new(BufReader::new(&file))
                .map_err(|error| format!("{error} (it is damaged, or was saved by PyTorch before 1.6)"))?;
            for (name, info) in pickled.insert(PthTensors::new(path, None)?).tensor_infos() {
                let start = archive.by_name(&info.path)?.data_start().filter(|_| info.layout.is_contiguous());
                // candle gives this offset in bytes.
                let offset = start.map(|start| start as usize + info.layout.start_offset());
                places
                    .insert(name.clone(), Place { dtype: Some(info.dtype), shape: info.layout.dims().into(), offset });
            }
        }
        let prefix = places.keys().filter_map(|name| name.strip_suffix(TOKEN_TABLE)).min().unwrap_or("").to_owned();
        Ok(Self { path, file, pickled, places, prefix, digest, tuning: None })
    }

    /// Adds the differences in `tuning` to every tensor that is read, but for the embedding tables.
    pub fn tuned(self, tuning: &'a Tuning) -> Self {
        Self { tuning: Some(tuning), ..self }
    }

    /// The full name of one of the encoder's own tensors.
    pub fn in_encoder(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// Opens one of the encoder's embedding tables.
    pub fn table(&mut self, name: &str, width: usize) -> Result<Table, LoadError> {
        let name = self.in_encoder(&format!("embeddings.{name}_embeddings.weight"));
        let file = self.file.try_clone().map_err(|error| LoadError::unreadable(self.path, error))?;
        let table = Table::new(file, self.place(&name)?, width).ok_or_else(|| {
            LoadError::unreadable(self.path, format!("{name} is not a table of floats, {width} to a row"))
        })?;
        let sample = (0..table.rows()).step_by(table.rows().div_ceil(SAMPLED_ROWS));
        let rows = table.read(sample).map_err(|error| LoadError::unreadable(self.path, error))?;
        self.digest.update(bytemuck::cast_slice(&rows));
        Ok(table)
    }

    pub fn linear(&mut self, name: &str, inputs: usize, outputs: usize) -> Result<Linear, LoadError> {
        let weight = self.tensor(&format!("{name}.weight"), &[outputs, inputs])?;
        let bias = format!("{name}.bias");
        let bias = if self.places.contains_key(&bias) { Some(self.tensor(&bias, &[outputs])?) } else { None };
        Ok(Linear::new(weight, bias))
    }

    /// The normalisation of one of the encoder's parts.
    pub fn norm(&mut self, part: &str, width: usize) -> Result<Norm, LoadError> {
        let name = self.in_encoder(&format!("{part}.LayerNorm"));
        // Checkpoints converted from TensorFlow keep its names.
        let is_converted = self.places.contains_key(&format!("{name}.gamma"));
        let (gain, bias) = if is_converted { ("gamma", "beta") } else { ("weight", "bias") };
        Ok(Norm {
            gain: self.tensor(&format!("{name}.{gain}"), &[width])?,
            bias: self.tensor(&format!("{name}.{bias}"), &[width])?,
        })
    }

    pub fn layer(&mut self, architecture: &Architecture, index: usize) -> Result<LayerWeights, LoadError> {
        let &Architecture { width, inner_width, .. } = architecture;
        let layer = format!("encoder.layer.{index}");
        let name = self.in_encoder(&layer);
        Ok(LayerWeights {
            query: self.linear(&format!("{name}.attention.self.query"), width, width)?,
            key: self.linear(&format!("{name}.attention.self.key"), width, width)?,
            value: self.linear(&format!("{name}.attention.self.value"), width, width)?,
            merge: self.linear(&format!("{name}.attention.output.dense"), width, width)?,
            attention_norm: self.norm(&format!("{layer}.attention.output"), width)?,
            expand: self.linear(&format!("{name}.intermediate.dense"), width, inner_width)?,
            contract: self.linear(&format!("{name}.output.dense"), inner_width, width)?,
            output_norm: self.norm(&format!("{layer}.output"), width)?,
        })
    }

    fn place(&self, name: &str) -> Result<&Place, LoadError> {
        self.places.get(name).ok_or_else(|| LoadError::unreadable(self.path, format!("it has no tensor {name}")))
    }

    fn tensor(&mut self, name: &str, shape: &[usize]) -> Result<Tensor, LoadError> {
        let unfit = |why: String| LoadError::unreadable(self.path, format!("{name} {why}"));
        let place = self.place(name)?;
        if place.shape != shape {
            return Err(unfit(format!("has the shape {:?}, where the config implies {shape:?}", place.shape)));
        }
        let stored = match (&self.pickled, place.dtype, place.offset) {
            (Some(pickled), ..) => pickled.get(name)?,
            (None, Some(dtype), Some(offset)) => {
                let mut bytes = vec![0; shape.iter().product::<usize>() * dtype.size_in_bytes()];
                read_at(&self.file, offset, &mut bytes).map_err(|error| LoadError::unreadable(self.path, error))?;
                Some(Tensor::from_raw_buffer(&bytes, dtype, shape, &Device::Cpu)?)
            }
            _ => None,
        };
        let stored = stored.filter(|tensor| tensor.dtype().is_float()).ok_or_else(|| unfit("is not floats".into()))?;
        let values: Vec<f32> = stored.to_dtype(DType::F32)?.flatten_all()?.to_vec1()?;
        if !values.iter().fold(true, |finite, x| finite & x.is_finite()) {
            return Err(unfit("has a number that is not finite".into()));
        }
        self.digest.update(bytemuck::cast_slice(&values));
        let tensor = Tensor::from_vec(values, shape, &Device::Cpu)?;
        Ok(match self.tuning {
            Some(tuning) => (tensor + tuning.tensor(&name[self.prefix.len()..])?)?,
            None => tensor,
        })
    }
}

/// The layer's bias, or zeros if it has none.
pub(super) fn bias_of(linear: &Linear) -> candle_core::Result<Vec<f32>> {
    linear.bias().map_or(Ok(vec![0.0; linear.weight().dim(0)?]), Tensor::to_vec1)
}

/// A safetensors file's index, and the offset at which its data starts.
fn read_header(file: &File) -> io::Result<(usize, Metadata)> {
    let damaged = || io::Error::other("it is cut short, or is not in the safetensors format");
    let size = file.metadata()?.len();
    let mut length = [0; size_of::<u64>()];
    read_at(file, 0, &mut length).map_err(|_| damaged())?;
    let header = Some(u64::from_le_bytes(length)).filter(|&header| header < size).ok_or_else(damaged)?;
    let mut header = vec![0; header as usize];
    read_at(file, length.len(), &mut header)?;
    let (start, metadata): (_, Metadata) = (length.len() + header.len(), serde_json::from_slice(&header)?);
    if start.saturating_add(metadata.data_len()) as u64 != size {
        return Err(damaged());
    }
    Ok((start, metadata))
}
