//! What a chat's task keeps between its steps.

use damda_core::ConversationId;
use damda_store::ChatKey;
use tokio::sync::watch;
use tokio::time::Instant;

pub(crate) struct ChatState {
    pub(crate) chat: ChatKey,
    /// Changes when a message arrives.
    pub(crate) arrivals: watch::Receiver<()>,
    /// When the chat may be written to again.
    pub(crate) quiet_until: Instant,
    /// An unfinished answer on show, which the next reply replaces.
    pub(crate) preview: Option<String>,
    /// That of the message in hand, once its writer is known.
    pub(crate) conversation: Option<ConversationId>,
}
