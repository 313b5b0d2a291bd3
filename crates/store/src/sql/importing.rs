//! Adds messages from outside.

use std::collections::HashMap;

use damda_core::{Conversation, Message, OwnerId, Role, Status};

use super::conversations::find_or_insert;
use super::facts::{self, NewFact};
use super::history::count_summarized;
use super::rows;
use crate::connection::Db;
use crate::store::Store;
use crate::{Result, StoreError};

/// A message from outside.
#[derive(Debug, Clone)]
pub struct Imported {
    /// Its conversation's name or id.
    pub conversation: String,
    /// The title for a conversation that is new.
    pub title: Option<String>,
    /// The message.
    pub message: Message,
    /// Its facts, if they are known. Otherwise it is read for them later.
    pub facts: Option<Vec<NewFact>>,
}

impl Store {
    /// Adds all the messages or none, and counts the new ones. One that is already there is
    /// skipped.
    pub async fn import(&self, owner: &OwnerId, messages: Vec<Imported>) -> Result<u64> {
        let owner = owner.clone();
        self.write(move |db| import(db, &owner, messages)).await
    }

    /// Fails as [`import`](Self::import) would for an id that is stored with other content.
    pub async fn check_import(&self, owner: &OwnerId, messages: Vec<Imported>) -> Result<()> {
        let owner = owner.clone();
        let check = move |db: &Db<'_>| {
            let mut index = 0;
            for run in messages.chunk_by(|a, b| a.conversation == b.conversation) {
                let sql =
                    "SELECT id FROM conversations WHERE owner_id = ?1 AND (name = ?2 OR id = ?2)";
                let id = db.first(sql, [owner.as_str(), &run[0].conversation], |row| {
                    Ok(row.get::<String>(0)?.into())
                })?;
                for Imported { message, .. } in run {
                    let known =
                        id.as_ref().map(|id| rows::find_message(db, id, message.id.as_str()));
                    if known.transpose()?.flatten().is_some_and(|known| !is_same(&known, message)) {
                        return Err(StoreError::Conflict { index });
                    }
                    index += 1;
                }
            }
            Ok(())
        };
        self.read(check).await
    }
}

fn is_same(known: &Message, message: &Message) -> bool {
    known.role == message.role && known.parts == message.parts
}

fn import(db: &Db<'_>, owner: &OwnerId, messages: Vec<Imported>) -> Result<u64> {
    let mut ids = HashMap::new();
    let mut added = 0;
    for (index, imported) in messages.into_iter().enumerate() {
        let Imported { conversation: label, title, message, facts } = imported;
        if !ids.contains_key(&label) {
            let mut fresh = Conversation::new(owner.clone(), Some(label.clone()));
            fresh.title = title.unwrap_or_default();
            fresh.created_at = message.created_at;
            fresh.updated_at = message.created_at;
            let id = find_or_insert(db, fresh)?.id;
            rows::lock_conversation(db, &id)?;
            ids.insert(label.clone(), id);
        }
        let id = &ids[&label];
        match rows::find_message(db, id, message.id.as_str())? {
            Some(known) if is_same(&known, &message) => continue,
            Some(_) => return Err(StoreError::Conflict { index }),
            None => rows::append(db, id, &message)?,
        }
        if let Some(facts) = facts {
            facts::put_for(db, id, &message.id, &facts)?;
        }
        if message.status == Status::Summarized && message.role != Role::Summary {
            count_summarized(db, id, 1, message.estimated_tokens().into())?;
        }
        added += 1;
    }
    Ok(added)
}
