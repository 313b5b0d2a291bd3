//! Fits images, audio, video and documents to any language model or chat channel.
//!
//! One [`Accepts`] value says what the receiver takes, and [`Media::fit`] returns parts that meet
//! it: upright pictures without location, transcripts, video frames, document text, or a
//! compressed copy. Whatever was changed or left out is in the notes.
//!
//! ```no_run
//! use damda_media::{Input, Media, Settings, targets};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let media = Media::new(Settings::default());
//! let accepts = targets::provider("anthropic").ok_or("unknown provider")?;
//! let fitted = media.fit(&Input::from_path("photo.heic")?, &accepts).await?;
//! for note in &fitted.notes {
//!     println!("{note}");
//! }
//! # Ok(())
//! # }
//! ```
//!
//! The feature `whisper` adds an embedded speech model, and `ocr` an embedded text recognizer.

mod audio;
mod cache;
mod check;
mod decode;
mod detect;
mod document;
mod download_budget;
mod error;
mod facts;
mod fetch;
mod ffmpeg;
mod fitted;
mod format;
mod image;
mod input;
mod layout;
mod media;
mod nesting;
mod plan;
mod resources;
mod run;
mod sandbox;
mod settings;
mod source;
pub mod targets;
mod threads;
mod transcript;
mod watcher;

pub use async_trait::async_trait;
pub use bytes::Bytes;
pub use cache::{Cache, Readings};
pub use check::Check;
pub use damda_core::{
    Accepts, Audience, Bounds, ContentHash, Describer, Kind, Limits, ModelError, ModelErrorKind,
    OwnerId, PageText, SPEECH_SAMPLE_RATE, TextLine, TextRecognizer, Transcriber,
};
#[cfg(feature = "whisper")]
pub use damda_local::Whisper;
#[cfg(any(feature = "ocr", feature = "whisper"))]
pub use damda_local::{Hub, Progress};
#[cfg(feature = "ocr")]
pub use damda_local::{Ocr, Tesseract};
pub use decode::{Workers, serve_decoder};
#[doc(hidden)]
pub use document::Passage;
pub use error::MediaError;
pub use fetch::Fetcher;
pub use ffmpeg::Ffmpeg;
pub use fitted::{FileText, Fitted, FittedPart, Note, TextRole};
pub use format::Format;
pub use input::{Input, Selection};
pub use media::Media;
pub use settings::{
    AudioSettings, DocumentSettings, ImageSettings, OcrSettings, Resolution, Settings,
    VideoSettings,
};
pub use source::Source;
pub use transcript::{Segment, Timing, Transcript};
pub use watcher::ReadSoFar;
