//! Decodes and converts sound.

use damda_core::{Kind, units, wav};

use super::Runner;
use crate::audio::DecodedAudio;
use crate::error::Result;
use crate::plan::AudioTarget;
use crate::threads::blocking;
use crate::{FittedPart, Format, MediaError, Note};

impl Runner<'_> {
    pub(super) async fn convert_audio(&mut self, target: &AudioTarget) -> Result<()> {
        let converted = if target.format == Format::Wav {
            let sound = self.sound().await?;
            self.notes.extend(damage_note(&sound));
            let encoding = move || {
                let whole = sound.pieces(sound.secs() as u32 + 1)?.read()?;
                Ok(wav::from_speech(&whole.unwrap_or_default().1))
            };
            blocking(encoding).await?.into()
        } else {
            self.resources
                .ffmpeg(self.format)?
                .convert_audio(self.format, &self.input.source, target)
                .await?
        };
        if converted.size() > target.max_bytes {
            return Err(MediaError::does_not_fit(format!(
                "as WAV it is over its {}",
                units::bytes(target.max_bytes)
            )));
        }
        self.notes.push(Note::change(format!(
            "converted from {} to {} of {}",
            self.format,
            target.format,
            units::bytes(converted.size())
        )));
        self.parts.push(FittedPart::file(target.format, converted));
        Ok(())
    }

    /// Decodes in Rust where that works, and otherwise with FFmpeg.
    pub(super) async fn sound(&self) -> Result<DecodedAudio> {
        let format = self.format;
        let source = &self.input.source;
        let settings = &self.resources.settings;
        let is_video = format.kind() == Kind::Video;
        let max_secs = if is_video {
            settings.video.max_duration_secs
        } else {
            settings.audio.max_duration_secs
        };
        let by_ffmpeg =
            async || self.resources.ffmpeg(format)?.sound(format, source, max_secs).await;
        if is_video || matches!(format, Format::Amr | Format::AmrWb) {
            return by_ffmpeg().await;
        }
        match self.resources.decoders.sound(format, source, max_secs).await {
            Ok(native) if native.damaged => {
                // The fault may be the built-in decoder's, so FFmpeg's result is used if it is
                // clearly longer.
                let fuller =
                    by_ffmpeg().await.ok().filter(|other| other.secs() > native.secs() * 1.05);
                Ok(fuller.unwrap_or(native))
            }
            Err(error)
                if self.resources.ffmpeg.is_some()
                    && !matches!(error, MediaError::OverLimit { .. }) =>
            {
                by_ffmpeg().await
            }
            native => native,
        }
    }
}

pub(super) fn damage_note(sound: &DecodedAudio) -> Option<Note> {
    sound.damaged.then(|| {
        Note::damage("the recording is cut off or damaged; only its readable part is used")
    })
}
