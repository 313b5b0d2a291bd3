//! Owners, their conversations, and pages of messages.

use damda_core::{Conversation, ConversationId, Message, MessageId, OwnerId, Status};
use jiff::Timestamp;

use super::rows::{self, CONVERSATION, MESSAGE};
use crate::connection::{Db, params};
use crate::store::Store;
use crate::{OwnerName, Result, StoreError};

/// A conversation in a list.
#[derive(Debug, Clone)]
pub struct Listed {
    /// The conversation.
    pub conversation: Conversation,
    /// How many messages it has.
    pub messages: u64,
}

/// Which of a conversation's messages to read.
#[derive(Debug, Clone, Default)]
pub struct Page {
    /// Where the page before ended, in the direction of reading.
    pub after_seq: Option<u64>,
    /// The most messages.
    pub limit: u32,
    /// Whether to read backwards.
    pub newest_first: bool,
    /// Only those with one of these; empty for all.
    pub statuses: Vec<Status>,
}

impl Page {
    /// Messages of any status, oldest first.
    pub fn after(seq: u64, limit: u32) -> Self {
        Self { after_seq: Some(seq), limit, ..Self::default() }
    }
}

impl Store {
    /// The owner of that name, if it has ever stored anything.
    pub async fn find_owner(&self, name: &OwnerName) -> Result<Option<OwnerId>> {
        let name = name.clone();
        self.read(move |db| find_owner(db, &name)).await
    }

    /// The owner of that name, created if need be.
    pub async fn ensure_owner(&self, name: &OwnerName) -> Result<OwnerId> {
        if let Some(owner) = self.find_owner(name).await? {
            return Ok(owner);
        }
        let name = name.clone();
        self.write(move |db| find_or_add_owner(db, &name)).await
    }

    /// The owner's conversation with that name or id.
    pub async fn find_conversation(
        &self,
        owner: &OwnerId,
        label: &str,
    ) -> Result<Option<Conversation>> {
        let owner = owner.clone();
        let label = label.to_owned();
        self.read(move |db| find(db, &owner, &label)).await
    }

    /// The owner's conversation with that name or id, created if need be. `None` always creates.
    pub async fn ensure_conversation(
        &self,
        owner: &OwnerId,
        label: Option<&str>,
    ) -> Result<Conversation> {
        let fresh = Conversation::new(owner.clone(), label.map(str::to_owned));
        self.write(move |db| find_or_insert(db, fresh)).await
    }

    /// Stores a new conversation, unless its name is taken.
    pub async fn create_conversation(&self, conversation: &Conversation) -> Result<()> {
        let fresh = conversation.clone();
        let create = move |db: &Db<'_>| {
            check_name(db, &fresh)?;
            find_or_insert(db, fresh).map(drop)
        };
        self.write(create).await
    }

    /// Stores a conversation's name and title, unless the name is another's.
    pub async fn rename_conversation(&self, conversation: &Conversation) -> Result<()> {
        let renamed = conversation.clone();
        let rename = move |db: &Db<'_>| {
            check_name(db, &renamed)?;
            let sql = "UPDATE conversations SET name = ?, title = ? WHERE id = ?";
            db.execute(sql, (&renamed.name, &renamed.title, renamed.id.as_str())).map(drop)
        };
        self.write(rename).await
    }

    /// Chooses the model for a conversation.
    pub async fn set_model(&self, conversation: &ConversationId, model: &str) -> Result<()> {
        let values = (model.to_owned(), conversation.to_string());
        self.write(|db| {
            db.execute("UPDATE conversations SET model = ? WHERE id = ?", values).map(drop)
        })
        .await
    }

    /// Keeps a conversation out of the recall of those with another audience, or with none.
    pub async fn set_audience(
        &self,
        conversation: &ConversationId,
        audience: Option<&str>,
    ) -> Result<()> {
        let values = (audience.map(str::to_owned), conversation.to_string());
        let sql =
            "UPDATE conversations SET audience = ?1 WHERE id = ?2 AND audience IS DISTINCT FROM ?1";
        self.write(|db| db.execute(sql, values).map(drop)).await
    }

    /// The owner's conversations, the most recently used first. `after` is the time and the id of
    /// the last one on the page before.
    pub async fn list_conversations(
        &self,
        owner: &OwnerId,
        after: Option<(Timestamp, ConversationId)>,
        limit: u32,
    ) -> Result<Vec<Listed>> {
        let (time, id) =
            after.map_or((i64::MAX, "".into()), |(time, id)| (time.as_microsecond(), id));
        let values = (owner.to_string(), time, id.to_string(), limit);
        let sql = format!(
            "SELECT {CONVERSATION},
                    (SELECT coalesce(max(seq), 0) FROM messages WHERE conversation_id = c.id)
             FROM conversations c WHERE owner_id = ? AND (updated_at, id) < (?, ?)
             ORDER BY updated_at DESC, id DESC LIMIT ?"
        );
        self.read(move |db| {
            db.all(&sql, values, |row| {
                Ok(Listed {
                    conversation: rows::conversation(row, 0)?,
                    messages: row.get::<i64>(7)? as u64,
                })
            })
        })
        .await
    }

    /// A page of a conversation's messages.
    pub async fn messages(
        &self,
        conversation: &ConversationId,
        page: Page,
    ) -> Result<Vec<Message>> {
        let (beyond, order, start) =
            if page.newest_first { ("<", "DESC", i64::MAX) } else { (">", "ASC", 0) };
        let statuses: Vec<_> = page.statuses.iter().map(|status| status.as_str()).collect();
        let after = page.after_seq.map_or(start, |seq| seq as i64);
        let values = (conversation.to_string(), after, statuses.join(" "), page.limit);
        let sql = format!(
            "SELECT {MESSAGE} FROM messages m
             WHERE conversation_id = ?1 AND seq {beyond} ?2 AND (?3 = '' OR ?3 LIKE '%' || status || '%')
             ORDER BY seq {order} LIMIT ?4"
        );
        self.read(move |db| db.all(&sql, values, rows::message)).await
    }

    /// One of a conversation's messages.
    pub async fn message(
        &self,
        conversation: &ConversationId,
        id: &MessageId,
    ) -> Result<Option<Message>> {
        let conversation = conversation.clone();
        let id = id.clone();
        self.read(move |db| rows::find_message(db, &conversation, id.as_str())).await
    }
}

/// Absent names are stored as empty text, since NULLs would not be unique.
pub(super) fn columns(name: &OwnerName) -> (&str, &str) {
    (name.key.as_deref().unwrap_or_default(), name.user.as_deref().unwrap_or_default())
}

fn find_owner(db: &Db<'_>, name: &OwnerName) -> Result<Option<OwnerId>> {
    let sql = "SELECT id FROM owners WHERE key_name = ? AND end_user = ?";
    db.first(sql, columns(name), |row| Ok(row.get::<String>(0)?.into()))
}

pub(super) fn find_or_add_owner(db: &Db<'_>, name: &OwnerName) -> Result<OwnerId> {
    let owner = OwnerId::generate();
    let (key, user) = columns(name);
    let sql = "INSERT INTO owners (id, key_name, end_user, created_at) VALUES (?, ?, ?, ?)
               ON CONFLICT DO NOTHING";
    db.queue(sql, params![owner.as_str(), key, user, rows::now()])?;
    Ok(find_owner(db, name)?.unwrap_or(owner))
}

fn find(db: &Db<'_>, owner: &OwnerId, label: &str) -> Result<Option<Conversation>> {
    let sql = format!(
        "SELECT {CONVERSATION} FROM conversations c WHERE owner_id = ?1 AND name = ?2
         UNION ALL SELECT {CONVERSATION} FROM conversations c WHERE id = ?2 AND owner_id = ?1"
    );
    db.first(&sql, [owner.as_str(), label], |row| rows::conversation(row, 0))
}

fn check_name(db: &Db<'_>, conversation: &Conversation) -> Result<()> {
    rows::lock_owner(db, &conversation.owner)?;
    match find(db, &conversation.owner, conversation.label())? {
        Some(other) if other.id != conversation.id => Err(StoreError::NameTaken),
        _ => Ok(()),
    }
}

pub(super) fn find_or_insert(db: &Db<'_>, fresh: Conversation) -> Result<Conversation> {
    if let Some(known) = find(db, &fresh.owner, fresh.label())? {
        return Ok(known);
    }
    rows::lock_owner(db, &fresh.owner)?;
    // Another server may have been first.
    if let Some(known) = find(db, &fresh.owner, fresh.label())? {
        return Ok(known);
    }
    db.execute(
        "INSERT INTO conversations (id, owner_id, name, title, created_at, updated_at) VALUES (?, \
         ?, ?, ?, ?, ?)",
        params![
            fresh.id.as_str(),
            fresh.owner.as_str(),
            fresh.name,
            fresh.title,
            fresh.created_at.as_microsecond(),
            fresh.updated_at.as_microsecond(),
        ],
    )?;
    Ok(fresh)
}
