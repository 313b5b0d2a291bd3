//! The APIs that Deepgram offers.

use super::transcription;
use crate::protocols::shared::{Protocol, TranscriptionApi};

pub(crate) struct Deepgram;

impl Protocol for Deepgram {
    fn transcription(&self) -> Option<TranscriptionApi> {
        Some(transcription::API)
    }
}
