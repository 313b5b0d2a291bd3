//! Damda's embedded models, run in process on the CPU.
//!
//! This crate is internal. `damda-media` and `damda-memory` re-export its stable parts.

mod bert;
mod cross_encoder;
mod encoder;
mod encoder_tokenizer;
mod error;
mod hub;
mod nn;
mod ocr;
mod resident;
mod scheduler;
mod smolvlm;
mod unigram;
mod whisper;

pub use bert::SentenceModel;
pub use cross_encoder::CrossEncoder;
pub use hub::{Hub, Progress};
pub use ocr::{Ocr, Tesseract};
pub use smolvlm::LocalChat;
pub use whisper::Whisper;
