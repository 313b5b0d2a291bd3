//! Chooses what to do with a file. Pure: it sees facts and limits, never bytes.

mod delivery;
mod frames;
mod intake;
mod picture;

use damda_core::{Accepts, Audience, Kind, Limits};

pub(crate) use delivery::{AudioTarget, VideoTarget};
pub(crate) use frames::{FramePlan, Pick};
pub(crate) use intake::{check_facts, check_pixels, check_size};
pub(crate) use picture::{ImagePlan, Recipe};

use crate::error::Result;
use crate::facts::Facts;
use crate::{Format, MediaError, Settings};

/// What a page costs a model that is given the PDF itself, picture and text together.
const TOKENS_A_PDF_PAGE: u32 = 2000;
/// As Gemini counts; the others publish no formula.
const TOKENS_A_SEC_OF_SOUND: f64 = 32.0;
const TOKENS_A_SEC_OF_VIDEO: f64 = 102.0;
/// Each description is a call to a model, so a long scan or video gets only some.
const MAX_DESCRIBED: u32 = 8;

#[derive(Debug, PartialEq)]
pub(crate) enum Plan {
    /// Send the original's bytes as this kind.
    Original(Kind),
    Image(ImagePlan),
    /// Only a picture's print, since nobody can look at it.
    ReadPrint,
    Transcribe,
    ConvertAudio(AudioTarget),
    /// Frames, if they can be seen or described, and the sound's transcript.
    Watch {
        frames: Option<FramePlan>,
        transcribe: bool,
    },
    ConvertVideo(VideoTarget),
    /// A PDF's text, and up to `max_images` of the pages that have none.
    ReadPdf {
        pages: Option<Recipe>,
        max_images: u32,
    },
    ReadText,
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

fn native_tokens(facts: &Facts) -> u32 {
    match facts {
        Facts::Audio(audio) => (audio.secs * TOKENS_A_SEC_OF_SOUND).ceil() as u32,
        Facts::Video(video) => (video.secs * TOKENS_A_SEC_OF_VIDEO).ceil() as u32,
        Facts::Pdf { pages, .. } => pages.saturating_mul(TOKENS_A_PDF_PAGE),
        Facts::Image(_) | Facts::Document => 0,
    }
}

/// Everything that a plan depends on, besides the file's facts.
pub(crate) struct Situation<'a> {
    pub(crate) format: Format,
    pub(crate) bytes: u64,
    pub(crate) accepts: &'a Accepts,
    pub(crate) settings: &'a Settings,
    /// What the describer takes, if there is one.
    pub(crate) describer: Option<Limits>,
    pub(crate) has_ffmpeg: bool,
    pub(crate) has_ocr: bool,
}

impl Situation<'_> {
    fn for_channel(&self) -> bool {
        self.accepts.audience == Audience::Channel
    }

    /// Whether pictures reach the receiver only as descriptions.
    pub(crate) fn describes(&self) -> bool {
        !self.for_channel() && self.limits(Kind::Image).is_none()
    }

    /// Whether the receiver is given the print in this file, by OCR.
    pub(crate) fn reads_print(&self) -> bool {
        self.has_ocr
            && !self.for_channel()
            && (self.format.kind() == Kind::Image || self.format == Format::Pdf)
            && self.accepts.ocr.unwrap_or_else(|| self.describes())
    }

    /// The receiver's limits on one kind, tightened by its limit on a whole request.
    fn limits(&self, kind: Kind) -> Option<Limits> {
        let mut limits =
            self.accepts.limits(kind).filter(|limits| limits.max_count != Some(0))?.clone();
        limits.max_bytes =
            Some(limits.byte_limit().min(self.accepts.max_request_bytes.unwrap_or(u64::MAX)));
        Some(limits)
    }

    /// The limits of whoever will look at pictures.
    fn viewer(&self) -> Option<Limits> {
        if self.describes() {
            let mut limits = self.describer.clone()?;
            limits.max_count = Some(MAX_DESCRIBED);
            return Some(limits);
        }
        self.limits(Kind::Image)
    }
}

pub(crate) fn nobody_sees() -> MediaError {
    MediaError::Model(
        "the model cannot see, and there is no vision model to describe the picture".into(),
    )
}

pub(crate) fn plan(situation: &Situation<'_>, facts: &Facts) -> Result<Plan> {
    let (settings, channel) = (situation.settings, situation.for_channel());
    let is_affordable =
        situation.accepts.max_text_tokens.is_none_or(|most| native_tokens(facts) <= most);
    match facts {
        Facts::Image(image) => match situation.viewer() {
            Some(limits) => picture::plan(situation, &limits, image).map(Plan::Image),
            None if channel => Err(MediaError::does_not_fit("it takes no pictures")),
            None if situation.reads_print() => Ok(Plan::ReadPrint),
            None => Err(nobody_sees()),
        },
        Facts::Audio(audio) if channel => delivery::audio(situation, audio)
            .or_else(|refusal| delivery::document(situation).map_err(|_| refusal)),
        Facts::Audio(audio) => {
            let native = (settings.audio.native_input && is_affordable)
                .then(|| delivery::audio(situation, audio).ok());
            Ok(native.flatten().unwrap_or(Plan::Transcribe))
        }
        Facts::Video(video) if channel => delivery::video(situation, video),
        Facts::Video(video) => {
            if let Some(native) = (settings.video.native_input && is_affordable)
                .then(|| delivery::video(situation, video).ok())
                .flatten()
            {
                return Ok(native);
            }
            let frames = situation
                .viewer()
                .map(|limits| frames::plan(situation, &limits, video))
                .transpose()?;
            Ok(Plan::Watch {
                frames,
                transcribe: settings.video.extract_audio && video.audio_codec.is_some(),
            })
        }
        _ if channel => delivery::document(situation),
        &Facts::Pdf { pages, encrypted } => {
            let max_pages = situation
                .limits(Kind::Document)
                .and_then(|limits| limits.max_pages)
                .unwrap_or(u32::MAX);

            if !encrypted
                && is_affordable
                && pages <= max_pages
                && delivery::document(situation).is_ok()
            {
                return Ok(Plan::Original(Kind::Document));
            }
            let viewer = situation.viewer();
            let max_images = viewer
                .as_ref()
                .map_or(0, |limits| picture::most_pictures(situation, limits).min(pages));
            let recipe = viewer
                .map(|limits| Recipe::new(situation, &limits, max_images, false))
                .transpose()?;
            Ok(Plan::ReadPdf { pages: recipe, max_images })
        }
        Facts::Document => match situation.format {
            format if format.is_text() || matches!(format, Format::Docx | Format::Xlsx) => {
                Ok(Plan::ReadText)
            }
            Format::Unknown => {
                Err(MediaError::Unsupported("it is neither a known format nor UTF-8 text".into()))
            }
            Format::Zip => Err(MediaError::Unsupported(
                "ZIP archives are not opened; send the files in it".into(),
            )),
            format => Err(MediaError::Unsupported(format!(
                "{format} files are not read; save it as PDF, DOCX or XLSX"
            ))),
        },
    }
}

#[cfg(test)]
mod tests;
