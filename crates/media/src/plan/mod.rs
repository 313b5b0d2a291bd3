//! Chooses what to do with a file. Pure: it sees facts and limits, never bytes.

mod context;
mod delivery;
mod frames;
mod intake;
mod kinds;
mod picture;

use damda_core::Kind;

pub(crate) use context::PlanContext;
pub(crate) use frames::{ChosenFrame, FramePlan};
pub(crate) use intake::{check_facts, check_pages, check_pixels, check_size};
pub(crate) use kinds::{AudioTarget, FigurePlan, Plan, VideoTarget};
pub(crate) use picture::{Encoding, ImagePlan};

use crate::MediaError;
use crate::error::Result;
use crate::facts::Facts;
use kinds::native_tokens;

pub(crate) fn no_vision_model() -> MediaError {
    MediaError::Model(
        "the model cannot see, and there is no vision model to describe the picture".into(),
    )
}

pub(crate) fn plan(context: &PlanContext<'_>, facts: &Facts) -> Result<Plan> {
    let settings = context.settings;
    let channel = context.for_channel();
    let is_affordable =
        context.accepts.max_text_tokens.is_none_or(|most| native_tokens(facts) <= most);
    match facts {
        Facts::Image(image) => match context.image_limits() {
            Some(limits) => picture::plan(context, &limits, image).map(Plan::Image),
            None if channel => Err(MediaError::does_not_fit("it takes no pictures")),
            None if context.uses_ocr() => Ok(Plan::Ocr),
            None => Err(no_vision_model()),
        },
        Facts::Audio(audio) if channel => delivery::audio(context, audio)
            .or_else(|refusal| delivery::document(context).map_err(|_| refusal)),
        Facts::Audio(audio) => {
            let native = (settings.audio.native_input && is_affordable)
                .then(|| delivery::audio(context, audio).ok());
            Ok(native.flatten().unwrap_or(Plan::Transcribe))
        }
        Facts::Video(video) if channel => delivery::video(context, video),
        Facts::Video(video) => {
            if let Some(native) = (settings.video.native_input && is_affordable)
                .then(|| delivery::video(context, video).ok())
                .flatten()
            {
                return Ok(native);
            }
            let frames = context
                .image_limits()
                .map(|limits| frames::plan(context, &limits, video))
                .transpose()?;
            Ok(Plan::SampleVideo {
                frames,
                transcribe: settings.video.extract_audio && video.audio_codec.is_some(),
            })
        }
        _ if channel => delivery::document(context),
        &Facts::Pdf { pages, needs_reading } => {
            let max_pages = context.limits(Kind::Document).and_then(|limits| limits.max_pages);
            let is_native = !needs_reading
                && is_affordable
                && max_pages.is_none_or(|most| pages <= most)
                && delivery::document(context).is_ok();
            if is_native { Ok(Plan::Original(Kind::Document)) } else { read_document(context) }
        }
        Facts::Document => read_document(context),
    }
}

pub(crate) fn read_document(context: &PlanContext<'_>) -> Result<Plan> {
    let figures = context.image_limits().map(|limits| {
        Ok::<_, MediaError>(FigurePlan {
            encoding: Encoding::new(context, &limits, 1, false)?,
            max_count: picture::max_pictures(context, &limits),
            max_bytes: context.accepts.max_request_bytes.unwrap_or(u64::MAX),
        })
    });
    Ok(Plan::ReadDocument(figures.transpose()?))
}

#[cfg(test)]
mod tests;
