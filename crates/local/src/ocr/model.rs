//! One of the OCR models. A turn can go on without it, so a failed download is not retried at once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use damda_core::ModelError;
use image::RgbImage;
use tokio::sync::Mutex;

use super::recognize::{Glyph, Recognizer};
use super::region::Region;
use crate::Hub;
use crate::error::Result;
use crate::resident::{Load, Resident};

/// Without this pause, each picture would wait anew for a hub that is out of reach.
const RETRY_AFTER: Duration = Duration::from_secs(300);

pub(super) struct Model<M> {
    pub(super) resident: Resident<M>,
    last_failure: Mutex<Option<(Instant, ModelError)>>,
}

impl<M: Load> Model<M> {
    pub(super) fn new(hub: &Hub, repo: &str) -> Self {
        Self { resident: Resident::new(hub.clone(), repo), last_failure: Mutex::default() }
    }

    pub(super) async fn download(&self) -> Result<()> {
        if self.resident.check_downloaded().await {
            return Ok(());
        }
        let mut last_failure = self.last_failure.lock().await;
        if let Some((when, error)) = &*last_failure
            && when.elapsed() < RETRY_AFTER
        {
            return Err(error.clone());
        }
        let outcome = self.resident.download().await.map(drop);
        *last_failure = outcome.clone().err().map(|error| (Instant::now(), error));
        outcome
    }
}

impl Model<Recognizer> {
    pub(super) async fn read(
        &self,
        picture: &Arc<RgbImage>,
        lines: Vec<Region>,
    ) -> Result<Vec<Vec<Glyph>>> {
        let picture = picture.clone();
        self.resident
            .run(move |model, cancellation| model.read(&picture, &lines, cancellation))
            .await
    }
}
