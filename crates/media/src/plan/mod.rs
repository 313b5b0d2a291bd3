//! Chooses what to do with a file. Pure: it sees facts and limits, never bytes.

mod context;
mod delivery;
mod frames;
mod intake;
mod kinds;
mod picture;

use damda_core::Kind;

pub(crate) use context::Situation;
pub(crate) use frames::{FramePlan, Pick};
pub(crate) use intake::{check_facts, check_pixels, check_size};
pub(crate) use kinds::{AudioTarget, Plan, VideoTarget};
pub(crate) use picture::{ImagePlan, Recipe};

use crate::error::Result;
use crate::facts::Facts;
use crate::{Format, MediaError};
use kinds::native_tokens;

pub(crate) fn nobody_sees() -> MediaError {
    MediaError::Model(
        "the model cannot see, and there is no vision model to describe the picture".into(),
    )
}

pub(crate) fn plan(situation: &Situation<'_>, facts: &Facts) -> Result<Plan> {
    let settings = situation.settings;
    let channel = situation.for_channel();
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
