//! What a cache that servers share does. Nothing depends on it: any answer may be "unknown".

use std::num::NonZeroU32;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::ConversationId;

use crate::{Result, Window};

/// Active conversations and rate limits.
#[async_trait]
pub trait SharedCache: Send + Sync {
    /// A window as some server last saw it, which the database must still confirm.
    async fn window(&self, conversation: &ConversationId) -> Option<Window>;

    /// Keeps a window for a while; `None` erases it.
    async fn put_window(&self, conversation: &ConversationId, window: Option<&Window>);

    /// Counts a request, unless it is one too many. Gives how long until there is room, which is zero
    /// if it was counted.
    async fn count_request(&self, spender: &str, a_minute: NonZeroU32) -> Option<Duration>;

    /// Says what and where the cache is, if it answers.
    async fn check(&self) -> Result<String>;
}
