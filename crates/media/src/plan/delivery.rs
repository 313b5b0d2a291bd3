//! Plans that send sound, video or a document as a file, and not as text or frames.

use damda_core::{Kind, Limits, SPEECH_SAMPLE_RATE, units};

use super::{AudioTarget, Plan, PlanContext, VideoTarget};
use crate::error::Result;
use crate::facts::{AudioFacts, VideoFacts};
use crate::{Format, MediaError, Resolution};

/// The lowest rate at which a small video is still worth watching, sound included.
const MIN_VIDEO_BITS_PER_SEC: u64 = 80_000;

pub(super) fn document(context: &PlanContext<'_>) -> Result<Plan> {
    let format = context.format;
    let takes = |limits: &Limits| limits.takes(format.mime());
    let limits = context.limits(Kind::Document).filter(takes);
    let limits =
        limits.ok_or_else(|| MediaError::does_not_fit(format!("it takes no {format} files")))?;
    if context.bytes > limits.byte_limit() {
        return Err(too_large(context, &limits));
    }
    Ok(Plan::Original(Kind::Document))
}

pub(super) fn audio(context: &PlanContext<'_>, audio: &AudioFacts) -> Result<Plan> {
    let limits = timed_limits(context, Kind::Audio, audio.secs)?;
    let channels = audio.channels.clamp(1, limits.max_channels.unwrap_or(u32::MAX).max(1));
    if limits.takes(context.format.mime())
        && audio.usual_codec
        && channels == audio.channels
        && context.bytes <= limits.byte_limit()
    {
        return Ok(Plan::Original(Kind::Audio));
    }
    let affordable = affordable_rate(&limits, audio.secs);
    let wav = u64::from(SPEECH_SAMPLE_RATE) * 16;
    // The lowest rate at which speech is clear, and the highest worth spending.
    let codings = [
        (Format::Ogg, 8_000, 64_000),
        (Format::Mp3, 16_000, 128_000),
        (Format::M4a, 16_000, 96_000),
        (Format::Wav, wav, wav),
        (Format::Aac, 16_000, 96_000),
        (Format::Flac, 3 * wav, 3 * wav),
    ];
    let mut possible = codings
        .into_iter()
        .filter(|&(format, lowest, _)| limits.takes(format.mime()) && lowest <= affordable)
        .peekable();
    if possible.peek().is_none() {
        return Err(too_large(context, &limits));
    }
    let (format, _, highest) = possible
        .find(|&(format, ..)| context.has_ffmpeg || format == Format::Wav)
        .ok_or_else(|| MediaError::NeedsFfmpeg("converting this sound".into()))?;
    let channels = if affordable < 48_000 { 1 } else { channels.min(2) };
    Ok(Plan::ConvertAudio(AudioTarget {
        format,
        bits_per_sec: affordable.min(highest),
        channels,
        max_bytes: limits.byte_limit(),
    }))
}

/// The original's bytes are never sent, since they may hold a location.
pub(super) fn video(context: &PlanContext<'_>, video: &VideoFacts) -> Result<Plan> {
    let limits = timed_limits(context, Kind::Video, video.secs)?;
    let sound_is =
        |codecs: &[&str]| video.audio_codec.as_deref().is_none_or(|codec| codecs.contains(&codec));
    let native = match video.codec.as_str() {
        "h264" if sound_is(&["aac"]) => Some(Format::Mp4),
        "vp8" | "vp9" if sound_is(&["opus", "vorbis"]) => Some(Format::Webm),
        _ => None,
    };
    let format = native
        .into_iter()
        .chain([Format::Mp4, Format::Webm])
        .find(|format| limits.takes(format.mime()));
    let format =
        format.ok_or_else(|| MediaError::does_not_fit("it takes neither MP4 nor WebM video"))?;
    let Resolution { width, height } = video.size;
    let by_area = limits
        .max_pixels
        .map_or(1.0, |pixels| (pixels as f64 / video.size.pixels() as f64).sqrt().min(1.0));
    let max_side =
        ((f64::from(width.max(height)) * by_area) as u32).min(limits.max_side.unwrap_or(u32::MAX));
    let fits_now = context.bytes <= limits.byte_limit();
    let affordable = affordable_rate(&limits, video.secs);
    if affordable < MIN_VIDEO_BITS_PER_SEC && !fits_now {
        return Err(too_large(context, &limits));
    }
    let may_copy = native == Some(format) && fits_now && max_side == width.max(height);
    Ok(Plan::ConvertVideo(VideoTarget {
        format,
        may_copy,
        bits_per_sec: affordable.min(5_000_000),
        max_side,
        max_bytes: limits.byte_limit(),
    }))
}

fn timed_limits(context: &PlanContext<'_>, kind: Kind, secs: f64) -> Result<Limits> {
    let limits = context
        .limits(kind)
        .ok_or_else(|| MediaError::does_not_fit(format!("it takes no {}", kind.as_str())))?;
    match limits.max_duration_secs {
        Some(max) if secs > f64::from(max) => {
            Err(MediaError::does_not_fit(format!("{secs:.1} s is longer than its {max} s")))
        }
        _ => Ok(limits),
    }
}

/// Leaves a tenth for the container and for the encoder's overshoot.
fn affordable_rate(limits: &Limits, secs: f64) -> u64 {
    (limits.byte_limit() as f64 * 8.0 * 0.9 / secs.max(0.1)) as u64
}

fn too_large(context: &PlanContext<'_>, limits: &Limits) -> MediaError {
    let actual = units::bytes(context.bytes);
    let allowed = units::bytes(limits.byte_limit());
    MediaError::does_not_fit(format!(
        "{actual} cannot be brought under its {allowed} in a format that it takes"
    ))
}
