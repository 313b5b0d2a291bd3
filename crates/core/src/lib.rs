//! The types and traits that Damda's crates share.
//!
//! This crate is internal. Only the items that `damda-media` and `damda-memory` re-export are
//! stable, and only through those crates.

mod accepts;
pub mod channel;
mod chat;
mod embed;
mod error;
pub mod folder;
mod hash;
mod ids;
mod message;
mod name;
mod page_text;
mod part;
mod perception;
mod profile;
pub mod quote;
pub mod scheduling;
pub mod tokens;
pub mod tool_calls;
pub mod units;
mod usage;
pub mod wav;

pub use accepts::{Accepts, Audience, Kind, Limits};
pub use chat::{
    ChatModel, ChatRequest, Citation, Content, Finish, Piece, PromptMessage, Reply, Speaker,
    TextSink, Tool, ToolChoice,
};
pub use embed::{Embedder, Reranker};
pub use error::{ModelError, ModelErrorKind, root_cause};
pub use hash::ContentHash;
pub use ids::{ConversationId, MessageId, OwnerId, TurnId};
pub use message::{Conversation, Message, Role, Status};
pub use name::name;
pub use page_text::{Bounds, PageText, TextLine, is_hangul};
pub use part::{MediaRef, Part};
pub use perception::{Describer, SPEECH_SAMPLE_RATE, TextRecognizer, Transcriber};
pub use profile::ModelProfile;
pub use usage::{LongPromptPrices, Prices, Usage};
