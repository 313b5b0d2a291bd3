//! The name by which an owner is looked up.

/// How a caller is known, before it is mapped to an owner.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct OwnerName {
    /// The API key's name; `None` for the administrator.
    pub key: Option<String>,
    /// An end user of that key; `None` for the key's own memory.
    pub user: Option<String>,
}

impl OwnerName {
    /// Stands where an API key's name would, for everyone in chat apps.
    pub const CHAT: &str = "@chat";

    /// The owner of an [`Account::person`](crate::Account::person).
    pub fn of_person(person: &str) -> Self {
        Self { key: Some(Self::CHAT.into()), user: Some(person.into()) }
    }
}
