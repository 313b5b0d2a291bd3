//! Sound: decoding without FFmpeg, and preparing it for a speech model.

mod decoded;
mod native;
pub(crate) mod pauses;

pub(crate) use decoded::DecodedAudio;
pub(crate) use native::{decode, probe};
