//! Models that turn sound and pictures into words.

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Limits, ModelError, PageText};

/// Samples a second in the mono sound that a [`Transcriber`] is given.
pub const SPEECH_SAMPLE_RATE: u32 = 16_000;

/// Speech to text.
#[async_trait]
pub trait Transcriber: Send + Sync {
    /// Names the model. Kept transcripts are reused only under the same name.
    fn name(&self) -> &str;

    /// The longest sound that one call takes; longer recordings are split at pauses.
    fn max_secs(&self) -> u32;

    /// The words spoken in `samples`, or an empty string when there are none.
    ///
    /// `language` is an ISO 639-1 code, or `None` to detect it.
    async fn transcribe(
        &self,
        samples: Vec<f32>,
        language: Option<&str>,
    ) -> Result<String, ModelError>;
}

/// Picture to text, for models that cannot see.
#[async_trait]
pub trait Describer: Send + Sync {
    /// Names the model. Kept descriptions are reused only under the same name.
    fn name(&self) -> &str;

    /// The pictures that [`describe`](Self::describe) takes.
    fn limits(&self) -> Limits;

    /// Whether it reads small print. One that does not is spared a picture that is mostly text,
    /// once a [`TextRecognizer`] has read that.
    fn reads_print(&self) -> bool {
        true
    }

    /// What the picture shows.
    async fn describe(&self, mime: &str, image: Bytes) -> Result<String, ModelError>;
}

/// Optical character recognition (OCR).
#[async_trait]
pub trait TextRecognizer: Send + Sync {
    /// Names the models that would read a picture now. Kept text is reused only under the same
    /// name.
    async fn name(&self) -> String;

    /// The lines of text in a JPEG, in any order; the caller sorts them into rows.
    async fn recognize(&self, jpeg: Bytes) -> Result<PageText, ModelError>;
}
