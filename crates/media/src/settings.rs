//! What is taken in, and how it is treated. These are the `[multimodal]` tables of Damda's
//! configuration.

use std::num::{NonZeroU32, NonZeroU64};

use damda_core::Kind;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// Limits on what is taken in, and how each kind is treated.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// `false` refuses every file.
    pub enabled: bool,
    /// For pictures.
    pub images: ImageSettings,
    /// For sound.
    pub audio: AudioSettings,
    /// For video.
    pub video: VideoSettings,
    /// For documents.
    pub documents: DocumentSettings,
    /// For OCR of pictures and scanned pages.
    pub ocr: OcrSettings,
}

/// Settings for pictures.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ImageSettings {
    /// A larger file is refused.
    #[serde(deserialize_with = "size")]
    pub max_size_bytes: u64,
    /// No picture is sent at a larger size than this.
    pub max_resolution: Resolution,
    /// `false` refuses a picture over `max_resolution` instead of shrinking it.
    pub auto_resize: bool,
    /// JPEG quality, from 1 to 100.
    #[serde(deserialize_with = "quality")]
    pub resize_quality: u8,
    /// `false` keeps the EXIF data, except for location.
    pub strip_exif: bool,
}

/// Settings for sound.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AudioSettings {
    /// A larger file is refused.
    #[serde(deserialize_with = "size")]
    pub max_size_bytes: u64,
    /// A longer recording is refused.
    #[serde(deserialize_with = "count")]
    pub max_duration_secs: u32,
    /// Which speech service the application should use. This crate uses the transcriber it is
    /// given.
    pub stt_provider: String,
    /// Which of that service's models the application should use.
    pub stt_model: String,
    /// `auto`, or an ISO 639-1 code.
    #[serde(deserialize_with = "language")]
    pub stt_language: String,
    /// Whether a model that hears is given the sound instead of a transcript.
    pub native_input: bool,
}

/// Settings for video.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct VideoSettings {
    /// A larger file is refused.
    #[serde(deserialize_with = "size")]
    pub max_size_bytes: u64,
    /// A longer video is refused.
    #[serde(deserialize_with = "count")]
    pub max_duration_secs: u32,
    /// Seconds between frames; widened when `max_keyframes` would not span the video.
    #[serde(deserialize_with = "interval")]
    pub keyframe_interval_secs: f64,
    /// The most frames taken from one video.
    #[serde(deserialize_with = "count")]
    pub max_keyframes: u32,
    /// Whether the sound track is transcribed.
    pub extract_audio: bool,
    /// Whether a model that takes video is given it instead of frames.
    pub native_input: bool,
}

/// Settings for documents.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DocumentSettings {
    /// A larger file is refused.
    #[serde(deserialize_with = "size")]
    pub max_size_bytes: u64,
    /// A PDF, slide deck or TIFF with more pages is refused.
    #[serde(deserialize_with = "count")]
    pub max_pages: u32,
}

/// Settings for OCR.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OcrSettings {
    /// `false` turns OCR off.
    pub enabled: bool,
    /// The model that finds lines of text, as a Hugging Face repository or the absolute path of a
    /// folder. The three models are for the application; this crate uses the recognizer it is given.
    pub detector: String,
    /// The model that reads the lines.
    pub recognizer: String,
    /// The model that reads Korean.
    pub korean_recognizer: String,
    /// The most pages that are read in one file.
    #[serde(deserialize_with = "count")]
    pub max_pages: u32,
}

/// A width and height in pixels, written as `4096x4096`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Resolution {
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
}

impl Settings {
    /// The byte limit on one kind, and the name of its table.
    pub(crate) fn size_limit(&self, kind: Kind) -> (u64, &'static str) {
        match kind {
            Kind::Image => (self.images.max_size_bytes, "images"),
            Kind::Audio => (self.audio.max_size_bytes, "audio"),
            Kind::Video => (self.video.max_size_bytes, "video"),
            _ => (self.documents.max_size_bytes, "documents"),
        }
    }

    /// These settings with the administrator's limits on recordings, wherever `is_set` says of a
    /// table and a key that the configuration does not give one. Not part of the stable API.
    #[doc(hidden)]
    #[must_use]
    pub fn for_administrator(mut self, is_set: impl Fn(&str, &str) -> bool) -> Self {
        let Self { audio, video, .. } = &mut self;
        let limits = [
            ("audio", &mut audio.max_size_bytes, &mut audio.max_duration_secs),
            ("video", &mut video.max_size_bytes, &mut video.max_duration_secs),
        ];
        for (table, bytes, secs) in limits {
            if !is_set(table, "max_size_bytes") {
                *bytes = 2 << 30;
            }
            if !is_set(table, "max_duration_secs") {
                *secs = 4 * 3600;
            }
        }
        self
    }

    /// The most bytes that a file of any kind may have.
    pub fn largest_file(&self) -> u64 {
        let limits = [Kind::Image, Kind::Audio, Kind::Video, Kind::Document]
            .map(|kind| self.size_limit(kind).0);
        limits.into_iter().max().unwrap_or_default()
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            images: ImageSettings::default(),
            audio: AudioSettings::default(),
            video: VideoSettings::default(),
            documents: DocumentSettings::default(),
            ocr: OcrSettings::default(),
        }
    }
}

impl Default for ImageSettings {
    fn default() -> Self {
        Self {
            max_size_bytes: 20 << 20,
            max_resolution: Resolution { width: 4096, height: 4096 },
            auto_resize: true,
            resize_quality: 85,
            strip_exif: true,
        }
    }
}

impl Default for AudioSettings {
    fn default() -> Self {
        Self {
            max_size_bytes: 25 << 20,
            max_duration_secs: 300,
            stt_provider: "whisper".into(),
            stt_model: "whisper-1".into(),
            stt_language: "auto".into(),
            native_input: false,
        }
    }
}

impl Default for VideoSettings {
    fn default() -> Self {
        Self {
            max_size_bytes: 100 << 20,
            max_duration_secs: 120,
            keyframe_interval_secs: 5.0,
            max_keyframes: 20,
            extract_audio: true,
            native_input: false,
        }
    }
}

impl Default for DocumentSettings {
    fn default() -> Self {
        Self { max_size_bytes: 50 << 20, max_pages: 5000 }
    }
}

impl Default for OcrSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            detector: "PaddlePaddle/PP-OCRv6_small_det_onnx".into(),
            recognizer: "PaddlePaddle/PP-OCRv6_small_rec_onnx".into(),
            korean_recognizer: "PaddlePaddle/korean_PP-OCRv5_mobile_rec_onnx".into(),
            max_pages: 30,
        }
    }
}

impl Resolution {
    pub(crate) fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    pub(crate) fn pixels(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    pub(crate) fn transposed_if(self, quarter_turn: bool) -> Self {
        if quarter_turn { Self::new(self.height, self.width) } else { self }
    }
}

impl std::fmt::Display for Resolution {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

impl From<Resolution> for String {
    fn from(resolution: Resolution) -> Self {
        resolution.to_string()
    }
}

impl TryFrom<String> for Resolution {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let side = |side: &str| side.trim().parse::<NonZeroU32>().ok().map(NonZeroU32::get);
        let sides = text
            .split_once(['x', 'X', '×'])
            .and_then(|(width, height)| side(width).zip(side(height)));
        let (width, height) =
            sides.ok_or_else(|| format!("`{text}` is not a resolution such as \"4096x4096\""))?;
        Ok(Self { width, height })
    }
}

fn size<'de, D: Deserializer<'de>>(value: D) -> Result<u64, D::Error> {
    NonZeroU64::deserialize(value).map(NonZeroU64::get)
}

fn count<'de, D: Deserializer<'de>>(value: D) -> Result<u32, D::Error> {
    NonZeroU32::deserialize(value).map(NonZeroU32::get)
}

fn quality<'de, D: Deserializer<'de>>(value: D) -> Result<u8, D::Error> {
    match i64::deserialize(value)? {
        quality @ 1..=100 => Ok(quality as u8),
        other => Err(D::Error::custom(format!("the quality {other} is not between 1 and 100"))),
    }
}

fn interval<'de, D: Deserializer<'de>>(value: D) -> Result<f64, D::Error> {
    let secs = f64::deserialize(value)?;
    if secs > 0.0 && secs.is_finite() {
        Ok(secs)
    } else {
        Err(D::Error::custom("the interval must be above 0"))
    }
}

fn language<'de, D: Deserializer<'de>>(value: D) -> Result<String, D::Error> {
    let code = String::deserialize(value)?.trim().to_ascii_lowercase();
    if code == "auto" || (code.len() == 2 && code.bytes().all(|letter| letter.is_ascii_lowercase()))
    {
        return Ok(code);
    }
    Err(D::Error::custom(format!(
        "`{code}` is neither \"auto\" nor a two-letter language code such as \"ko\""
    )))
}
