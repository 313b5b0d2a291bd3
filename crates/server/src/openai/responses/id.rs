//! The ids of a response and of its items. Each says where its turn is stored, so no table is needed.

use damda_core::{ConversationId, MessageId};

#[derive(Debug, Clone, PartialEq)]
pub(super) struct ResponseId {
    pub(super) conversation: ConversationId,
    pub(super) question: MessageId,
}

impl ResponseId {
    /// For a response that is not stored.
    pub(super) fn generate() -> Self {
        Self { conversation: ConversationId::generate(), question: MessageId::generate() }
    }

    /// From the id of a response, or of one of its items.
    pub(super) fn parse(id: &str) -> Option<Self> {
        let mut pieces = id.split('_').skip(1);
        Some(Self { conversation: pieces.next()?.into(), question: pieces.next()?.into() })
    }

    pub(super) fn with_prefix(&self, prefix: &str) -> String {
        format!("{prefix}_{}_{}", self.conversation, self.question)
    }

    pub(super) fn of_reasoning(&self) -> String {
        self.with_prefix("rs")
    }

    pub(super) fn of_message(&self) -> String {
        self.with_prefix("msg")
    }

    /// `index` counts the response's calls.
    pub(super) fn of_call(&self, index: usize) -> String {
        format!("{}_{index}", self.with_prefix("fc"))
    }
}
