//! Transcribes a recording piece by piece.

use damda_core::{Kind, SPEECH_SAMPLE_RATE, Transcriber, units};

use super::Runner;
use super::sound::damage_note;
use crate::audio::{Pieces, pauses};
use crate::document::{self, Content};
use crate::error::Result;
use crate::threads::blocking;
use crate::{MediaError, Note, Segment, TextRole, Timing, Transcript};

const NO_SPEECH: &str = "no speech found";

impl<'a> Runner<'a> {
    pub(super) async fn transcribe(&mut self) -> Result<()> {
        let content = self.spoken_content().await?;
        if content.passages.is_empty() {
            self.label(format!("[{NO_SPEECH}]"));
        }
        self.push_content(content, TextRole::Transcript, None).await
    }

    /// If there are several pieces, each is a line that opens with its time.
    pub(super) async fn spoken_content(&self) -> Result<Content> {
        let make = async {
            let Transcript { segments, notes, .. } = self.segments(Timing::Minutes).await?;
            let lines = segments.iter().map(|segment| match segments.len() {
                1 => segment.text.clone(),
                _ => format!("[{}] {}", units::clock(segment.start_secs.floor()), segment.text),
            });
            Ok((lines.collect::<Vec<_>>().join("\n"), notes))
        };
        let variant = ("transcript", self.transcriber()?.name(), self.language());
        let (text, notes) = self.derived_text(&variant, make).await?;
        Ok(Content { notes, ..document::of_text(text) })
    }

    pub(crate) async fn segments(&self, timing: Timing) -> Result<Transcript> {
        let transcriber = self.transcriber()?;
        let sound = self.sound().await?;
        let secs = sound.secs();
        let max_secs = transcriber.max_secs().min(timing.max_secs());
        let is_long = secs > f64::from(max_secs);
        let to_secs = |sample: usize| sample as f64 / f64::from(SPEECH_SAMPLE_RATE);
        let mut pieces = sound.pieces(max_secs)?;
        let mut segments = Vec::new();
        while let (rest, Some((start, samples))) = next_piece(pieces).await? {
            pieces = rest;
            let end = start + samples.len();
            if is_long {
                self.input.watcher.tell("seconds", to_secs(start) as u64, secs as u64);
            }
            if let Some(speech) = pauses::speech_in(&samples) {
                let hear = async {
                    Ok((transcriber.transcribe(samples, self.language()).await?, Vec::new()))
                };
                // After a failure in the third hour, the first two need not be paid for again.
                let variant =
                    ("piece of transcript", transcriber.name(), self.language(), start, end);
                let (heard, _) =
                    if is_long { self.derived_text(&variant, hear).await? } else { hear.await? };
                segments.extend(heard.contains(char::is_alphanumeric).then(|| Segment {
                    start_secs: to_secs(start + speech.start),
                    end_secs: to_secs(start + speech.end),
                    text: heard.trim().to_owned(),
                }));
            }
            if let Some(on_progress) = self.resources.on_progress.as_ref().filter(|_| is_long) {
                on_progress(to_secs(end) as u64, secs as u64);
            }
        }
        if is_long {
            self.input.watcher.tell("seconds", secs as u64, secs as u64);
        }
        let mut notes = Vec::from_iter(damage_note(&sound));
        notes.push(match segments.is_empty() {
            // A silent film has lost nothing, but a silent voice note has.
            true => Note { is_loss: self.format.kind() == Kind::Audio, ..Note::change(NO_SPEECH) },
            false => Note::change(format!(
                "transcribed {} of sound with {}",
                units::clock(secs),
                transcriber.name()
            )),
        });
        Ok(Transcript { segments, secs, notes })
    }

    fn transcriber(&self) -> Result<&'a dyn Transcriber> {
        let missing = || MediaError::Model("there is no speech model to transcribe it".into());
        self.resources.transcriber.as_deref().ok_or_else(missing)
    }

    fn language(&self) -> Option<&'a str> {
        Some(self.resources.settings.audio.stt_language.as_str()).filter(|&code| code != "auto")
    }
}

async fn next_piece(mut pieces: Pieces) -> Result<(Pieces, Option<(usize, Vec<f32>)>)> {
    blocking(move || pieces.read().map(|piece| (pieces, piece))).await
}
