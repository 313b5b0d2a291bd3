//! Conversions by FFmpeg. No metadata is ever carried over.

use damda_core::{SPEECH_SAMPLE_RATE, units};

use super::{Ffmpeg, Invocation, demuxer};
use crate::audio::DecodedAudio;
use crate::error::Result;
use crate::image::heif::Av1Layer;
use crate::plan::{AudioTarget, VideoTarget};
use crate::{Format, MediaError, Source};

/// Encoders may overshoot, so each further try aims lower.
const BIT_RATE_FACTORS: [f64; 3] = [1.0, 0.8, 0.55];

impl Ffmpeg {
    async fn without_metadata(&self, format: Format, source: &Source) -> Result<Invocation> {
        Ok(self.open("ffmpeg", format, demuxer(format), source, &[]).await?.with([
            "-map_metadata",
            "-1",
            "-map_chapters",
            "-1",
        ]))
    }

    /// Drops all other tracks, because action cameras and drones keep GPS positions in them.
    async fn picture_and_sound(&self, format: Format, source: &Source) -> Result<Invocation> {
        Ok(self.without_metadata(format, source).await?.with(["-map", "0:V:0", "-map", "0:a:0?"]))
    }

    pub(crate) async fn sound(
        &self,
        format: Format,
        source: &Source,
        max_secs: u32,
    ) -> Result<DecodedAudio> {
        let rate = SPEECH_SAMPLE_RATE.to_string();
        let length = (u64::from(max_secs) + 1).to_string();
        let run = self.without_metadata(format, source).await?.with([
            "-map",
            "0:a:0",
            "-ac",
            "2",
            "-rematrix_maxval",
            "1",
            "-ar",
            &rate,
            "-t",
            &length,
        ]);
        // FFmpeg's own mix to mono would cancel channels in opposite phase.
        Ok(DecodedAudio { raw: self.finish_into(run, "s16le").await?, channels: 2, damaged: false })
    }

    pub(crate) async fn convert_audio(
        &self,
        format: Format,
        source: &Source,
        target: &AudioTarget,
    ) -> Result<Source> {
        let (codec, muxer) = match target.format {
            Format::Ogg => ("libopus", "ogg"),
            Format::Mp3 => ("libmp3lame", "mp3"),
            Format::Aac => ("aac", "adts"),
            Format::Flac => ("flac", "flac"),
            _ => ("aac", "ipod"),
        };
        for factor in BIT_RATE_FACTORS {
            let bits = (target.bits_per_sec as f64 * factor) as u64;
            // A low bit rate sounds better at a lower sample rate, and MP3 allows it only there.
            let rate =
                if bits < 48_000 && target.format != Format::Ogg { "16000" } else { "48000" };
            let run = self.without_metadata(format, source).await?.with([
                "-map",
                "0:a:0",
                "-c:a",
                codec,
                "-b:a",
                &bits.to_string(),
                "-ar",
                rate,
                "-ac",
                &target.channels.to_string(),
            ]);
            let converted = self.finish_into(run, muxer).await?;
            if converted.size() <= target.max_bytes {
                return Ok(converted);
            }
        }
        Err(still_too_large(target.max_bytes))
    }

    /// Gives the file, and whether its streams were copied as they were.
    pub(crate) async fn convert_video(
        &self,
        format: Format,
        source: &Source,
        target: &VideoTarget,
    ) -> Result<(Source, bool)> {
        let is_mp4 = target.format == Format::Mp4;
        let (muxer, layout): (_, &[&str]) =
            if is_mp4 { ("mp4", &["-movflags", "+faststart"]) } else { ("webm", &[]) };
        if target.may_copy {
            // H.264's supplemental messages are free-form, and dash cameras put GPS there.
            let filter: &[&str] =
                if is_mp4 { &["-bsf:v", "filter_units=remove_types=6"] } else { &[] };
            let run = self.picture_and_sound(format, source).await?.with(layout);
            let copy = self.finish_into(run.with(["-c", "copy"]).with(filter), muxer).await;
            if let Some(copy) = copy.ok().filter(|copy| copy.size() <= target.max_bytes) {
                return Ok((copy, true));
            }
        }
        for factor in BIT_RATE_FACTORS {
            let bits = (target.bits_per_sec as f64 * factor) as u64;
            let sound_bits = (bits / 6).clamp(16_000, 96_000);
            let picture_bits = bits.saturating_sub(sound_bits).max(20_000).to_string();
            let side = match bits {
                ..200_000 => 426,
                200_000..600_000 => 640,
                600_000..1_200_000 => 854,
                _ => 1280,
            }
            .min(target.max_side);
            let scale = format!(
                "scale=w='min(iw,{side})':h='min(ih,{side})':force_original_aspect_ratio=decrease:\
                 force_divisible_by=2,format=yuv420p"
            );
            let codecs: &[&str] = if is_mp4 {
                &[
                    "-c:v", "libx264", "-preset", "veryfast", "-crf", "24", "-a53cc", "0", "-c:a",
                    "aac",
                ]
            } else {
                &[
                    "-c:v",
                    "libvpx",
                    "-deadline",
                    "realtime",
                    "-b:v",
                    &picture_bits,
                    "-c:a",
                    "libopus",
                ]
            };
            let run = self.picture_and_sound(format, source).await?.with(layout).with([
                "-vf",
                &scale,
                "-fpsmax",
                "30",
                "-maxrate:v",
                &picture_bits,
                "-bufsize:v",
                &picture_bits,
            ]);
            let run = run.with(codecs).with([
                "-b:a",
                &sound_bits.to_string(),
                "-ac",
                if sound_bits < 64_000 { "1" } else { "2" },
            ]);
            let converted = self.finish_into(run, muxer).await?;
            if converted.size() <= target.max_bytes {
                return Ok((converted, false));
            }
        }
        Err(still_too_large(target.max_bytes))
    }

    /// Decodes one layer of an AVIF to raw RGBA.
    pub(crate) async fn av1_layer(&self, layer: Av1Layer) -> Result<Source> {
        let colours = layer.matrix.map_or_else(String::new, |(matrix, full)| {
            let matrix = match matrix {
                1 => "bt709",
                9 | 10 => "bt2020",
                _ => "bt601",
            };
            format!(":in_color_matrix={matrix}:in_range={}", if full { "pc" } else { "tv" })
        });
        let filters = format!(
            "scale=flags=bicubic+full_chroma_int+accurate_rnd{colours},format=rgba,tile={}x{},\
             crop={}:{}:0:0",
            layer.columns, layer.rows, layer.size.width, layer.size.height
        );
        let run = self.open("ffmpeg", Format::Avif, "obu", &layer.stream.into(), &[]).await?;
        self.finish_into(run.with(["-vf", &filters, "-frames:v", "1"]), "rawvideo").await
    }

    /// Three seconds of changing picture and a tone, for checking the installation.
    pub(crate) async fn sample_video(&self) -> Result<Source> {
        let run = Invocation::without_input(self.program("ffmpeg")).with([
            "-v",
            "error",
            "-f",
            "lavfi",
            "-i",
            "testsrc=d=3:s=160x120:r=5",
            "-f",
            "lavfi",
            "-i",
            "sine=d=3",
            "-c:v",
            "mpeg4",
        ]);
        self.finish_into(run, "mp4").await
    }
}

fn still_too_large(max_bytes: u64) -> MediaError {
    MediaError::does_not_fit(format!("even compressed, it is over its {}", units::bytes(max_bytes)))
}
