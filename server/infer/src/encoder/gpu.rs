//! The `reference` layers on an NVIDIA GPU, where one thread does all that touches the device.
//!
//! candle launches on the calling thread's own CUDA stream and shares one cuBLAS handle, and cudarc frees memory
//! without making its context current. So tensors are made, used and dropped on that thread alone.

use std::sync::LazyLock;

use candle_core::{DType, Device, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::reference::ReferenceLayers;
use super::{Layers, Packed};
use crate::batching::Pace;

#[derive(Debug)]
pub(crate) struct Gpu {
    device: Device,
    worker: ThreadPool,
}

impl Gpu {
    /// The first that `CUDA_VISIBLE_DEVICES` leaves. It stays open for the life of the process.
    pub fn first() -> std::result::Result<&'static Self, &'static candle_core::Error> {
        static FIRST: LazyLock<Result<Gpu>> = LazyLock::new(|| Gpu::open(|| Device::new_cuda(0)));
        FIRST.as_ref()
    }

    pub fn open(device: fn() -> Result<Device>) -> Result<Self> {
        let worker = ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "recalld-gpu".into()).build();
        let worker = worker.map_err(candle_core::Error::wrap)?;
        Ok(Self { device: worker.install(device)?, worker })
    }
}

pub(super) struct GpuLayers {
    gpu: &'static Gpu,
    /// `None` only while it is dropped.
    layers: Option<ReferenceLayers>,
}

impl GpuLayers {
    pub fn upload(layers: &ReferenceLayers, gpu: &'static Gpu, dtype: DType) -> Result<Self> {
        Ok(Self { gpu, layers: Some(gpu.worker.install(|| layers.copy_to(&gpu.device, dtype))?) })
    }
}

impl Layers for GpuLayers {
    /// It never gives way: kernels are queued far ahead of the GPU, and cannot be taken back.
    fn run(&self, batch: &Packed, first_only: bool, Pace { cores, .. }: Pace) -> Result<Vec<f32>> {
        let layers = self.layers.as_ref().expect("it is not being dropped");
        self.gpu.worker.install(|| layers.run(batch, first_only, Pace { give_way: &|| (), cores }))
    }
}

impl Drop for GpuLayers {
    fn drop(&mut self) {
        let layers = self.layers.take();
        self.gpu.worker.install(|| drop(layers));
    }
}
