//! Decodes chosen frames of a video, and as few others as possible.

use std::path::Path;

use tempfile::TempDir;

use super::{Ffmpeg, Invocation, demuxer, file_url};
use crate::error::Result;
use crate::plan::{ChosenFrame, FramePlan};
use crate::threads::blocking;
use crate::{Format, Source};

/// Added to the clock while frames are copied, since a container cannot hold negative times.
const CLOCK_SHIFT_SECS: f64 = 1000.0;
/// Times are rounded to milliseconds on the way.
const TOLERANCE_SECS: f64 = 0.0015;

/// Raw RGBA frames on disk, each with its time on the file's clock.
pub(crate) struct RawFrames {
    pub(crate) frames: Vec<(f64, Source)>,
    _folder: TempDir,
}

impl Ffmpeg {
    /// Frames that cannot be decoded are absent from the result.
    pub(crate) async fn frames(
        &self,
        format: Format,
        source: &Source,
        plan: &FramePlan,
    ) -> Result<RawFrames> {
        let source = source.on_disk().await?;
        let folder = blocking(|| Ok(damda_core::folder::temporary_folder()?)).await?;
        let mut failure = self.decode_together(format, &source, plan, folder.path()).await.err();
        let path = folder.path().to_owned();
        let written = blocking(move || written_frames(&path)).await?;
        let mut frames = Vec::new();
        for pick in &plan.picks {
            let found = written.iter().find(|(time, _)| (time - pick.time).abs() <= TOLERANCE_SECS);
            // Some streams do not survive having frames removed; seeking is slower, but always
            // works.
            let frame = match found {
                Some((_, frame)) => Ok(frame.clone()),
                None => self.decode_by_seeking(format, &source, plan, pick).await,
            };
            match frame {
                Ok(frame) if frame.size() == plan.size.pixels() * 4 => {
                    frames.push((pick.time, frame))
                }
                Ok(_) => {}
                Err(error @ crate::MediaError::Decoder(_)) => return Err(error),
                Err(error) => failure = Some(error),
            }
        }
        if frames.is_empty() {
            return Err(failure.unwrap_or_else(|| {
                crate::MediaError::damaged(format, "none of its frames can be decoded")
            }));
        }
        Ok(RawFrames { frames, _folder: folder })
    }

    /// Copies only the needed packets to a small file, then decodes that in one run.
    async fn decode_together(
        &self,
        format: Format,
        source: &Source,
        plan: &FramePlan,
        folder: &Path,
    ) -> Result<()> {
        let any_of = |term: &dyn Fn(&ChosenFrame) -> String| {
            plan.picks.iter().map(term).collect::<Vec<_>>().join("+")
        };
        let needed =
            any_of(&|pick| format!("between(n\\,{}\\,{})", pick.needs.start(), pick.needs.end()));
        let copy = self
            .open("ffmpeg", format, demuxer(format), source, &["-copyts"])
            .await?
            .with([
                "-map",
                "0:V:0",
                "-c",
                "copy",
                "-copyinkf",
                "-output_ts_offset",
                &CLOCK_SHIFT_SECS.to_string(),
            ])
            .with(["-bsf:v", &format!("noise=amount=0:drop=not({needed})")]);
        let thinned = self.finish_into(copy, "nut").await?;

        let wanted =
            any_of(&|pick| format!("lt(abs(t-{}),{TOLERANCE_SECS})", pick.time + CLOCK_SHIFT_SECS));
        let decode = self
            .open(
                "ffmpeg",
                format,
                "nut",
                &thinned,
                &["-copyts", "-noautorotate", "-skip_frame", "noref"],
            )
            .await?;
        let decode = as_rgba(decode, &format!("select='{wanted}',"), plan)
            .with(["-enc_time_base", "1/1000", "-frame_pts", "1", "-f", "image2"])
            .with([file_url(&folder.join("%d"))]);
        self.finish(decode.writing(folder)).await.map(drop)
    }

    async fn decode_by_seeking(
        &self,
        format: Format,
        source: &Source,
        plan: &FramePlan,
        pick: &ChosenFrame,
    ) -> Result<Source> {
        let time = format!("{:.4}", (pick.time - TOLERANCE_SECS).max(0.0));
        let run = self
            .open(
                "ffmpeg",
                format,
                demuxer(format),
                source,
                &["-noautorotate", "-seek_timestamp", "1", "-ss", &time],
            )
            .await?;
        self.finish_into(as_rgba(run, "", plan).with(["-frames:v", "1"]), "rawvideo").await
    }
}

fn as_rgba(run: Invocation, select: &str, plan: &FramePlan) -> Invocation {
    let filters =
        format!("{select}scale={}:{}:flags=bicubic,format=rgba", plan.size.width, plan.size.height);
    run.with(["-map", "0:V:0", "-vf", &filters, "-fps_mode", "passthrough", "-c:v", "rawvideo"])
}

/// Each file is named after its time in milliseconds.
fn written_frames(folder: &Path) -> Result<Vec<(f64, Source)>> {
    let mut frames = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        if let Ok(millis) = entry.file_name().to_string_lossy().parse::<f64>() {
            frames.push((millis / 1000.0 - CLOCK_SHIFT_SECS, Source::from_file(&entry.path())?));
        }
    }
    Ok(frames)
}
