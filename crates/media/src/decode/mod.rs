//! Runs decoders off the async threads: in process, or in child processes that can be stopped.

mod child;
mod job;
mod workers;

use std::sync::Arc;

use damda_core::folder::temporary_file;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

pub use child::serve_decoder;
pub(crate) use job::{Job, encode};
pub use workers::Workers;

use crate::audio::DecodedAudio;
use crate::error::Result;
use crate::threads::{blocking, cores};
use crate::{Format, MediaError, Source};

/// A bounded pool of decoders.
#[derive(Clone)]
pub(crate) struct Decoders {
    slots: Arc<Semaphore>,
    pub(crate) workers: Option<Arc<Workers>>,
}

impl Decoders {
    pub(crate) fn new() -> Self {
        Self { slots: Arc::new(Semaphore::new(cores())), workers: None }
    }

    /// `T` is the type that the job's variant documents.
    pub(crate) async fn run<T: DeserializeOwned>(&self, job: Job) -> Result<T> {
        let _slot = self.slots.acquire().await;
        let answer = match &self.workers {
            Some(workers) => workers.run(&encode(&job), job.deadline_factor()).await?,
            None => blocking(move || Ok(job.answer())).await?,
        };
        rmp_serde::from_slice(&answer).map_err(MediaError::decoder_failed)?
    }

    /// The decoder writes to a file, since hours of sound would not fit in its answer.
    pub(crate) async fn sound(
        &self,
        format: Format,
        source: &Source,
        max_secs: u32,
    ) -> Result<DecodedAudio> {
        let path = blocking(|| Ok(temporary_file()?.into_temp_path())).await?;
        let into = Source::from_file(&path)?;
        let damaged =
            self.run(Job::Sound { format, source: source.clone(), max_secs, into }).await?;
        Ok(DecodedAudio { raw: Source::from_temporary(path)?, channels: 1, damaged })
    }
}
