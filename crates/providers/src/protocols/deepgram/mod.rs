//! Deepgram's API for recorded speech.

mod protocol;
mod transcription;

pub(super) use protocol::Deepgram;
