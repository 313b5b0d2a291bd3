//! Runs a PP-OCR network, as its makers export it to ONNX.

use std::path::Path;
use std::sync::Arc;

use image::RgbImage;
use rten::{Model, ModelOptions, RunOptions, ThreadPool};
use rten_tensor::NdTensor;

use crate::error::{Result, rejected, unreadable};

pub(super) const WEIGHTS: &str = "inference.onnx";

pub(super) struct Network {
    model: Model,
    pub(super) threads: Arc<ThreadPool>,
}

impl Network {
    pub(super) fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(WEIGHTS);
        let model = ModelOptions::with_all_ops().prepack_weights(true).load_file(&path);
        Ok(Self {
            model: model.map_err(|cause| unreadable(&path, cause))?,
            threads: Arc::new(ThreadPool::with_num_threads(rayon::current_num_threads())),
        })
    }

    /// `normalize` is given a channel, in the order blue, green, red, and a level from 0 to 1.
    pub(super) fn run<const N: usize>(
        &self,
        picture: &RgbImage,
        normalize: impl Fn(usize, f32) -> f32,
    ) -> Result<NdTensor<f32, N>> {
        let mut planes = Vec::with_capacity(picture.len());
        for channel in 0..3 {
            let levels = picture.pixels().map(|pixel| f32::from(pixel[2 - channel]) / 255.0);
            planes.extend(levels.map(|level| normalize(channel, level)));
        }
        let shape = [1, 3, picture.height() as usize, picture.width() as usize];
        let mut options = RunOptions::default();
        options.thread_pool = Some(self.threads.clone());
        let output = self.model.run_one(NdTensor::from_data(shape, planes).into(), Some(options));
        let wrong = |cause: &dyn std::fmt::Display| {
            rejected(format!("a model in [multimodal.ocr] is not of the kind needed ({cause})"))
        };
        output.map_err(|cause| wrong(&cause))?.try_into().map_err(|cause| wrong(&cause))
    }
}
