//! A recording's words, with the times at which they are spoken.

use crate::Note;

/// What is said in a recording.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Transcript {
    /// The stretches that hold speech, in order.
    pub segments: Vec<Segment>,
    /// The recording's length.
    pub secs: f64,
    /// What was done, or left out.
    pub notes: Vec<Note>,
}

/// One stretch of speech between two pauses.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Segment {
    /// When its sound begins.
    pub start_secs: f64,
    /// When its sound ends.
    pub end_secs: f64,
    /// The words.
    pub text: String,
}

/// How long a segment may be. Each one is a call to the speech model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Timing {
    /// Up to a minute, which gives the model the most context.
    Minutes,
    /// Up to eight seconds, which is about two lines on a screen.
    Subtitles,
}

impl Timing {
    pub(crate) fn max_secs(self) -> u32 {
        match self {
            Self::Minutes => 60,
            Self::Subtitles => 8,
        }
    }
}
