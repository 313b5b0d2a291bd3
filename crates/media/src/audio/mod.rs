//! Sound: decoding without FFmpeg, and preparing it for a speech model.

mod decoded;
mod mono;
mod native;
pub(crate) mod pauses;
mod resample;

pub(crate) use decoded::{DecodedAudio, Pieces};
pub(crate) use native::{decode, probe};
