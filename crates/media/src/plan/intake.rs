//! The limits on what is taken in. They are checked from headers, before anything is decoded.

use crate::error::{Result, exact_size};
use crate::facts::Facts;
use crate::{Format, MediaError, Resolution, Settings};

/// Phones write JPEG and HEIC files of 200 megapixels. In other formats, a far smaller picture is
/// already likely to be a decompression bomb.
const MAX_PHOTO_PIXELS: u64 = 210_000_000;
const MAX_PIXELS: u64 = 80_000_000;
/// 8K video has 33 million.
const MAX_VIDEO_PIXELS: u64 = 36_000_000;
/// The limit on all of a TIFF's pages together. It allows 300 pages of A4 at 300 dpi.
const MAX_TOTAL_PIXELS: u64 = 3_000_000_000;

pub(crate) fn check_size(settings: &Settings, format: Format, bytes: u64) -> Result<()> {
    let (limit, table) = settings.size_limit(format.kind());
    if bytes > limit {
        let allowed = format!("{} set by multimodal.{table}.max_size_bytes", exact_size(limit));
        return Err(MediaError::over(exact_size(bytes), allowed));
    }
    Ok(())
}

pub(crate) fn check_pixels(format: Format, size: Resolution) -> Result<()> {
    let limit = match format {
        Format::Jpeg | Format::Heic => MAX_PHOTO_PIXELS,
        _ if format.kind() == damda_core::Kind::Video => MAX_VIDEO_PIXELS,
        _ => MAX_PIXELS,
    };
    match size.pixels() {
        0 => Err(MediaError::damaged(format, "it has no pixels")),
        pixels if pixels > limit => Err(MediaError::over(
            format!("{size} ({} megapixels)", pixels.div_ceil(1_000_000)),
            format!("{} megapixels for {format}", limit / 1_000_000),
        )),
        _ => Ok(()),
    }
}

pub(crate) fn check_facts(settings: &Settings, format: Format, facts: &Facts) -> Result<()> {
    match facts {
        Facts::Image(image) => {
            check_pages(settings.documents.max_pages, image.pages)?;
            if format == Format::Svg {
                // A drawing has no pixels until it is drawn, and is drawn at the size wanted.
                return Ok(());
            }
            check_pixels(format, image.size)?;
            let total = image.size.pixels() * u64::from(image.pages);
            let limit = settings.images.max_resolution;
            if total > MAX_TOTAL_PIXELS {
                let allowed = format!("{} megapixels in one file", MAX_TOTAL_PIXELS / 1_000_000);
                return Err(MediaError::over(
                    format!("{} pages of {}", image.pages, image.size),
                    allowed,
                ));
            }
            if !settings.images.auto_resize
                && (image.size.width > limit.width || image.size.height > limit.height)
            {
                let allowed = format!(
                    "{limit} set by multimodal.images.max_resolution, and auto_resize is off"
                );
                return Err(MediaError::over(image.size.to_string(), allowed));
            }
            Ok(())
        }
        Facts::Audio(audio) => check_length(audio.secs, settings.audio.max_duration_secs, "audio"),
        Facts::Video(video) => {
            check_pixels(format, video.size)?;
            check_length(video.secs, settings.video.max_duration_secs, "video")
        }
        Facts::Pdf { pages, .. } => check_pages(settings.documents.max_pages, *pages),
        Facts::Document => Ok(()),
    }
}

pub(crate) fn check_pages(limit: u32, pages: u32) -> Result<()> {
    if pages > limit {
        return Err(MediaError::over(
            format!("{pages} pages"),
            format!("{limit} set by multimodal.documents.max_pages"),
        ));
    }
    Ok(())
}

fn check_length(secs: f64, limit: u32, table: &str) -> Result<()> {
    // Encoders pad a recording by a few frames, which should not push it over.
    if secs > f64::from(limit) + 0.2 {
        let allowed = format!("{limit} s set by multimodal.{table}.max_duration_secs");
        return Err(MediaError::over(
            format!("a length of {} s", (secs * 10.0).round() / 10.0),
            allowed,
        ));
    }
    Ok(())
}
