//! Runs the plans for video.

use damda_core::units;

use super::Runner;
use crate::decode::Job;
use crate::error::Result;
use crate::facts::VideoFacts;
use crate::image::Picture;
use crate::plan::{FramePlan, VideoTarget};
use crate::{FittedPart, Note};

impl Runner<'_> {
    pub(super) async fn sample_video(
        &mut self,
        frames: Option<FramePlan>,
        transcribe: bool,
        video: &VideoFacts,
    ) -> Result<()> {
        self.note_cut_off(video);
        self.label(format!("[video, {} long]", units::clock(video.secs)));
        match frames {
            Some(plan) => self.frames(plan, video).await?,
            None => self.notes.push(Note::loss(
                "its pictures were left out: the model cannot see, and there is no vision model",
            )),
        }
        if video.audio_codec.is_none() {
            self.notes.push(Note::change("it has no sound track"));
        } else if !transcribe {
            self.notes
                .push(Note::change("its sound was left out (multimodal.video.extract_audio)"));
        } else if let Err(error) = self.transcribe().await {
            self.notes.push(Note::loss(format!("its sound was left out: {error}")));
            self.is_cacheable = self.resources.transcriber.is_none();
        }
        Ok(())
    }

    async fn frames(&mut self, plan: FramePlan, video: &VideoFacts) -> Result<()> {
        let raw = self
            .resources
            .ffmpeg(self.format)?
            .frames(self.format, &self.input.source, &plan)
            .await?;
        let (times, frames): (Vec<f64>, Vec<_>) = raw.frames.iter().cloned().unzip();
        let job = Job::Frames {
            frames,
            size: plan.size,
            turns: video.turns,
            hdr: video.hdr,
            encoding: plan.encoding,
        };
        let pictures: Vec<Option<Picture>> = self.resources.decoders.run(job).await?;

        let planned = plan.picks.len();
        let decoded = times.len();
        let kept = pictures.iter().flatten().count();
        let frames = |count: usize| {
            if count == 1 { "1 frame".to_owned() } else { format!("{count} frames") }
        };
        self.notes.push(Note::change(format!(
            "{} taken from {} of video",
            frames(kept),
            units::clock(video.secs)
        )));
        if kept < decoded {
            self.notes.push(Note::change(format!(
                "{} dropped as near-duplicates",
                frames(decoded - kept)
            )));
        }
        if decoded < planned {
            self.notes
                .push(Note::loss(format!("{} could not be decoded", frames(planned - decoded))));
        }
        let start = video.start();
        for (time, picture) in times.into_iter().zip(pictures) {
            if let Some(picture) = picture {
                self.label(format!("[frame at {}]", units::clock((time - start + 0.01).floor())));
                self.push_picture(picture).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn convert_video(
        &mut self,
        target: &VideoTarget,
        video: &VideoFacts,
    ) -> Result<()> {
        let (converted, copied) = self
            .resources
            .ffmpeg(self.format)?
            .convert_video(self.format, &self.input.source, target)
            .await?;
        self.note_cut_off(video);
        if !copied || target.format != self.format {
            let verb = if copied { "repackaged" } else { "re-encoded" };
            self.notes.push(Note::change(format!(
                "{verb} as {} of {}",
                target.format,
                units::bytes(converted.size())
            )));
        }
        self.notes.push(Note::change("any metadata removed"));
        self.parts.push(FittedPart::file(target.format, converted));
        Ok(())
    }

    fn note_cut_off(&mut self, video: &VideoFacts) {
        if video.cut_off {
            self.notes.push(Note::damage(format!(
                "the file is cut off; only its first {} is used",
                units::clock(video.secs)
            )));
        }
    }
}
