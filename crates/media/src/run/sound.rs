//! Runs the plans for sound.

use damda_core::{Kind, SPEECH_SAMPLE_RATE, units, wav};

use super::Runner;
use crate::audio::{DecodedAudio, pauses};
use crate::decode::Job;
use crate::error::Result;
use crate::plan::AudioTarget;
use crate::threads::blocking;
use crate::{FittedPart, Format, MediaError, Note, TextRole};

const NO_SPEECH: &str = "no speech found";

impl Runner<'_> {
    pub(super) async fn transcribe(&mut self, max_secs: u32) -> Result<()> {
        let missing = || MediaError::Model("there is no speech model to transcribe it".into());
        let transcriber = self.resources.transcriber.as_deref().ok_or_else(missing)?;
        let language = Some(self.resources.settings.audio.stt_language.as_str())
            .filter(|&language| language != "auto");
        let make = async {
            let sound = self.sound(max_secs).await?;
            let mut notes = Vec::from_iter(damage_note(&sound));
            let piece_secs = transcriber.max_secs();
            let (samples, pieces) = blocking(move || {
                let samples = sound.samples();
                let pieces = pauses::split(&samples, piece_secs);
                Ok((samples, pieces))
            })
            .await?;
            let mut words = Vec::new();
            for piece in pieces {
                let heard = transcriber.transcribe(samples[piece].to_vec(), language).await?;
                words
                    .extend(heard.contains(char::is_alphanumeric).then(|| heard.trim().to_owned()));
            }
            let length = units::clock(samples.len() as f64 / f64::from(SPEECH_SAMPLE_RATE));
            notes.push(match words.is_empty() {
                // A silent film has lost nothing, but a silent voice note has.
                true => {
                    Note { is_loss: self.format.kind() == Kind::Audio, ..Note::change(NO_SPEECH) }
                }
                false => Note::change(format!(
                    "transcribed {length} of sound with {}",
                    transcriber.name()
                )),
            });
            Ok((words.join(" "), notes))
        };
        let (transcript, notes) =
            self.derived_text(&("transcript", transcriber.name(), language), make).await?;
        self.notes.extend(notes);
        if transcript.is_empty() {
            self.label(format!("[{NO_SPEECH}]"));
        } else {
            self.parts.push(FittedPart::text(TextRole::Transcript, transcript));
        }
        Ok(())
    }

    pub(super) async fn convert_audio(&mut self, target: &AudioTarget) -> Result<()> {
        let converted = if target.format == Format::Wav {
            let sound = self.sound(self.resources.settings.audio.max_duration_secs).await?;
            self.notes.extend(damage_note(&sound));
            blocking(move || Ok(wav::from_speech(&sound.samples()))).await?.into()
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
    async fn sound(&self, max_secs: u32) -> Result<DecodedAudio> {
        let format = self.format;
        let source = &self.input.source;
        let by_ffmpeg =
            async || self.resources.ffmpeg(format)?.sound(format, source, max_secs).await;
        if format.kind() == Kind::Video || matches!(format, Format::Amr | Format::AmrWb) {
            return by_ffmpeg().await;
        }
        match self
            .resources
            .decoders
            .run::<DecodedAudio>(Job::Sound { format, source: source.clone(), max_secs })
            .await
        {
            Ok(native) if native.damaged => {
                // The fault may be the built-in decoder's, so FFmpeg's result is used if it is
                // clearly longer.
                let fuller = by_ffmpeg()
                    .await
                    .ok()
                    .filter(|other| other.raw.len() > native.raw.len() * 21 / 20);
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

fn damage_note(sound: &DecodedAudio) -> Option<Note> {
    sound.damaged.then(|| {
        Note::damage("the recording is cut off or damaged; only its readable part is used")
    })
}
