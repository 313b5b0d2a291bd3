//! Conversation memory for language models: nothing is forgotten, and the prompt stays one size.
//!
//! Every message is kept. For each turn, [`Memory::context`] gives a profile, a summary, the recent
//! messages and what recall finds in the owner's other messages. [`Memory::fold`] keeps the summary
//! up, and [`Memory::update_profile`] the profile.
//!
//! ```no_run
//! use damda_memory::{Memory, Message, Part, Role, Settings};
//!
//! # async fn example() -> Result<(), damda_memory::MemoryError> {
//! let memory = Memory::open("memory.db", Settings::default())?;
//! let owner = memory.owner("customer-17").await?;
//! let trip = memory.conversation(&owner, "trip").await?;
//! memory.append(&trip, vec![Message::new(Role::User, vec![Part::text("My code is QX7-4419")])]).await?;
//!
//! let later = memory.conversation(&owner, "later").await?;
//! let question = Message::new(Role::User, vec![Part::text("What was my code?")]);
//! let context = memory.context(&later, &question, 8_000.into()).await?;
//! println!("{}", context.recall_text().unwrap_or_default());
//! # Ok(())
//! # }
//! ```
//!
//! The feature `embedding` adds an embedded model for search by meaning.

mod budget;
mod compute;
mod context;
mod error;
mod fold;
pub mod import;
mod index;
mod index_cache;
mod indexing;
mod memory;
mod passages;
mod profile;
mod reach;
mod recall;
mod search;
mod settings;
mod window;
mod wording;

pub use async_trait::async_trait;
pub use budget::Budget;
pub use context::Context;
pub use damda_core::{
    ContentHash, Conversation, ConversationId, Embedder, MediaRef, Message, MessageId, ModelError,
    ModelErrorKind, OwnerId, Part, Reranker, Role, Status, Usage,
};
#[cfg(feature = "embedding")]
pub use damda_local::{CrossEncoder, Hub, Progress, SentenceModel};
pub use error::MemoryError;
pub use fold::Summarizer;
pub use memory::Memory;
#[doc(hidden)]
pub use passages::PassageMatch;
pub use profile::{Fact, FactState};
pub use reach::Reach;
pub use search::Found;
pub use settings::Settings;
