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
        "the message takes about {tokens} tokens and {model} has room for {room}; shorten it, \
         attach it as a file, or name a larger model"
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
    /// No reply satisfied the schema.
    #[error(
        "{model} gave no value that satisfies the schema ({problem}); loosen the schema, or name \
         another model"
    )]
    NoValue {
        /// The model's name.
        model: String,
        /// What was wrong with the last reply.
        problem: String,
    },
    /// The reply was only a file, and that could not be used.
    #[error("the file from {model} cannot be used ({problem}); ask again, or name another model")]
    BadFile {
        /// The model's name.
        model: String,
        /// What is wrong with the file.
        problem: String,
    },
    /// An earlier turn of the conversation did not end in time.
    #[error(
        "an earlier message in this conversation is still being answered; ask again when it is \
         done"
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
