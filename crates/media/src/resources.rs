//! The settings, decoders, models and cache with which a plan is carried out.

use std::sync::Arc;

use damda_core::{Kind, TextRecognizer, Transcriber};

use crate::decode::Decoders;
use crate::error::Result;
use crate::{Cache, Ffmpeg, Format, MediaError, Settings};

/// What all files share. The describer is not among them, because a caller may choose one per file.
#[derive(Clone)]
pub(crate) struct Resources {
    pub(crate) settings: Settings,
    pub(crate) ffmpeg: Option<Ffmpeg>,
    pub(crate) transcriber: Option<Arc<dyn Transcriber>>,
    pub(crate) recognizer: Option<Arc<dyn TextRecognizer>>,
    pub(crate) cache: Cache,
    pub(crate) decoders: Decoders,
    pub(crate) on_progress: Option<Arc<dyn Fn(u64, u64) + Send + Sync>>,
}

impl Resources {
    /// The OCR model, or an error that says why there is none.
    pub(crate) fn recognizer(&self) -> Result<&dyn TextRecognizer> {
        if !self.settings.ocr.enabled {
            return Err(MediaError::Model("OCR is turned off (multimodal.ocr.enabled)".into()));
        }
        self.recognizer.as_deref().ok_or_else(|| MediaError::Model("there is no OCR model".into()))
    }

    /// FFmpeg, or an error that says that `format` needs it.
    pub(crate) fn ffmpeg(&self, format: Format) -> Result<&Ffmpeg> {
        let what =
            || if format.kind() == Kind::Video { "video".to_owned() } else { format.to_string() };
        self.ffmpeg.as_ref().ok_or_else(|| MediaError::NeedsFfmpeg(what()))
    }
}
