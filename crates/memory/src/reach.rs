//! The scope of recall.

/// Where recall looks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reach {
    /// In all of the owner's conversations.
    Owner,
    /// In the conversation alone, for an owner that stands for many people.
    Conversation,
}
