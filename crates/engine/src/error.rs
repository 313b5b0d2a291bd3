//! Why a turn gave no answer.

use damda_core::ModelError;
use damda_store::StoreError;

pub(crate) type Result<T, E = TurnError> = std::result::Result<T, E>;

/// Why a turn gave no answer. The conversation stays usable after any of these.
#[derive(Debug, thiserror::Error)]
pub enum TurnError {
    /// There is no text and no usable attachment.
    #[error("there is nothing to answer: no text, and no attachment that could be used")]
    Empty,
    /// The new message alone is more than the model reads.
    #[error(
        "the message takes about {tokens} tokens and {model} has room for {room}; shorten it, attach it as a file, or name a larger model"
    )]
    TooLong {
        /// The model's name.
        model: String,
        /// The message's size.
        tokens: u32,
        /// What the window leaves for it.
        room: u32,
    },
    /// The model wrote nothing.
    #[error("{0} gave an empty answer; ask again, or name another model")]
    NoAnswer(String),
    /// An earlier turn of the conversation did not end in time.
    #[error(
        "an earlier message in this conversation is still being answered; ask again when it is done"
    )]
    Busy,
    /// The caller stopped the turn.
    #[error("cancelled")]
    Cancelled,
    /// The model failed.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// Memory failed.
    #[error(transparent)]
    Memory(#[from] damda_memory::MemoryError),
    /// Storage failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}
