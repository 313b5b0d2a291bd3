//! Chooses a video's frames: spread over its whole length, and cheap to decode.

use std::ops::RangeInclusive;

use damda_core::Limits;

use super::{Encoding, PlanContext, picture};
use crate::Resolution;
use crate::error::Result;
use crate::facts::{Frame, VideoFacts};

/// This is enough to read a screen recording, and keeps twenty frames affordable.
const MAX_SIDE: u32 = 1280;

#[derive(Debug, PartialEq)]
pub(crate) struct FramePlan {
    pub(crate) picks: Vec<ChosenFrame>,
    /// What frames are scaled to, before turning.
    pub(crate) size: Resolution,
    pub(crate) encoding: Encoding,
}

#[derive(Debug, PartialEq)]
pub(crate) struct ChosenFrame {
    /// The frame's timestamp in the file.
    pub(crate) time: f64,
    /// The stored frames that must be decoded to show it, from their keyframe on.
    pub(crate) needs: RangeInclusive<usize>,
}

pub(super) fn plan(
    context: &PlanContext<'_>,
    limits: &Limits,
    video: &VideoFacts,
) -> Result<FramePlan> {
    let settings = &context.settings.video;
    let most = settings.max_keyframes.clamp(1, picture::max_pictures(context, limits));
    let picks = choose(video, settings.keyframe_interval_secs, most);
    let mut encoding = Encoding::new(context, limits, picks.len() as u32, false)?;
    encoding.bounds =
        Resolution::new(encoding.bounds.width.min(MAX_SIDE), encoding.bounds.height.min(MAX_SIDE));
    let sideways = video.turns % 2 == 1;
    Ok(FramePlan {
        picks,
        size: encoding.fit(video.size.transposed_if(sideways)).transposed_if(sideways),
        encoding,
    })
}

/// Divides the video into slots and takes one frame from each: a keyframe if the slot has one,
/// since that decodes alone, or else the frame that follows its keyframe soonest.
pub(super) fn choose(video: &VideoFacts, interval: f64, most: u32) -> Vec<ChosenFrame> {
    let start = video.start();
    let count = ((video.secs / interval - 0.1).ceil() as usize)
        .clamp(1, (most as usize).min(video.frames.len()).max(1));
    let step = interval.max(video.secs / count as f64);
    let mut slots: Vec<Option<(f64, ChosenFrame)>> = (0..count).map(|_| None).collect();
    let mut key = (0, f64::MIN);
    for (index, &Frame { time, is_key, shown }) in video.frames.iter().enumerate() {
        if is_key {
            key = (index, time);
        }
        // A frame shown before its keyframe also depends on the group before.
        if !shown || time < key.1 {
            continue;
        }
        let slot = (((time - start) / step) as usize).min(count - 1);
        // The first slot prefers a frame near its start, and the last slot one near its end.
        let ideal = if count == 1 { 0.5 } else { slot as f64 / (count - 1) as f64 };
        let cost = if is_key {
            ((time - start) / step - slot as f64 - ideal).abs()
        } else {
            1e6 + (index - key.0) as f64
        };
        if slots[slot].as_ref().is_none_or(|(best, _)| cost < *best) {
            slots[slot] = Some((cost, ChosenFrame { time, needs: key.0..=index }));
        }
    }
    slots.into_iter().flatten().map(|(_, pick)| pick).collect()
}
