//! The kinds of plan, and what each costs in tokens.

use damda_core::Kind;

use super::{Encoding, FramePlan, ImagePlan};
use crate::Format;
use crate::facts::Facts;

/// What a page costs a model that is given the PDF itself, picture and text together.
const TOKENS_PER_PDF_PAGE: u32 = 2000;
/// These are Gemini's rates. The other providers publish no formula.
const AUDIO_TOKENS_PER_SEC: f64 = 32.0;
const VIDEO_TOKENS_PER_SEC: f64 = 102.0;

#[derive(Debug, PartialEq)]
pub(crate) enum Plan {
    /// Send the original's bytes as this kind.
    Original(Kind),
    Image(ImagePlan),
    /// Send only a picture's OCR text, because no model can see it.
    Ocr,
    Transcribe,
    ConvertAudio(AudioTarget),
    /// Frames, if they can be seen or described, and the sound's transcript.
    SampleVideo {
        frames: Option<FramePlan>,
        transcribe: bool,
    },
    ConvertVideo(VideoTarget),
    /// A document's text, and its figures if they can be seen or described.
    ReadDocument(Option<FigurePlan>),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct FigurePlan {
    pub(crate) encoding: Encoding,
    pub(crate) max_count: u32,
    /// The limit on all of them together.
    pub(crate) max_bytes: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct AudioTarget {
    pub(crate) format: Format,
    pub(crate) bits_per_sec: u64,
    pub(crate) channels: u32,
    pub(crate) max_bytes: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct VideoTarget {
    pub(crate) format: Format,
    /// Try copying the streams first, which loses nothing but the metadata.
    pub(crate) may_copy: bool,
    pub(crate) bits_per_sec: u64,
    pub(crate) max_side: u32,
    pub(crate) max_bytes: u64,
}

impl Plan {
    pub(crate) fn file_tokens(&self, facts: &Facts) -> u32 {
        match self {
            Self::Original(_) | Self::ConvertAudio(_) | Self::ConvertVideo(_) => {
                native_tokens(facts)
            }
            _ => 0,
        }
    }
}

pub(super) fn native_tokens(facts: &Facts) -> u32 {
    match facts {
        Facts::Audio(audio) => (audio.secs * AUDIO_TOKENS_PER_SEC).ceil() as u32,
        Facts::Video(video) => (video.secs * VIDEO_TOKENS_PER_SEC).ceil() as u32,
        Facts::Pdf { pages, .. } => pages.saturating_mul(TOKENS_PER_PDF_PAGE),
        Facts::Image(_) | Facts::Document => 0,
    }
}
