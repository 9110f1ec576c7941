//! What fine-tuning changed in a model, as `comparer/train.py` writes it.
//!
//! It is a safetensors file of differences from the model's own tensors, and of whole tensors where the model has none.
//! A large matrix is kept in four bits a number, two to a byte, with a scale for each row in `NAME.scale`.

use candle_core::{Device, Result, Tensor, safetensors::SliceSafetensors};
use candle_nn::Linear;

pub(super) struct Tuning(SliceSafetensors<'static>);

impl Tuning {
    pub fn new(file: &'static [u8]) -> Result<Self> {
        SliceSafetensors::new(file).map(Self)
    }

    pub fn linear(&self, name: &str) -> Result<Linear> {
        Ok(Linear::new(self.tensor(&format!("{name}.weight"))?, Some(self.tensor(&format!("{name}.bias"))?)))
    }

    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        let stored = self.0.load(name, &Device::Cpu)?;
        if stored.dtype().is_float() {
            return Ok(stored);
        }
        let scales: Vec<f32> = self.0.load(&format!("{name}.scale"), &Device::Cpu)?.to_vec1()?;
        let mut values = Vec::with_capacity(2 * stored.elem_count());
        for (row, scale) in stored.to_vec2::<u8>()?.iter().zip(&scales) {
            values
                .extend(row.iter().flat_map(|byte| [byte & 15, byte >> 4]).map(|step| (f32::from(step) - 7.5) * scale));
        }
        Tensor::from_vec(values, (scales.len(), ()), &Device::Cpu)
    }
}
