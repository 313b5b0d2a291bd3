//! The keys and values that a channel's adapter keeps for itself.

use std::sync::Arc;

use async_trait::async_trait;
use damda_core::channel::{Change, ChannelError, ChannelFault, Storage};

use super::rows;
use crate::StoreError;
use crate::connection::{Db, params};
use crate::store::Store;

struct ChannelStorage {
    store: Arc<Store>,
    channel: String,
}

impl Store {
    /// The storage of the channel with this name.
    pub fn channel_storage(self: &Arc<Self>, channel: &str) -> Arc<dyn Storage> {
        Arc::new(ChannelStorage { store: self.clone(), channel: channel.into() })
    }
}

#[async_trait]
impl Storage for ChannelStorage {
    async fn get(&self, key: &str) -> Result<Option<String>, ChannelError> {
        let values = [self.channel.clone(), key.into()];
        let sql = "SELECT value FROM channel_state WHERE channel = ? AND name = ?";
        self.store.read(|db| db.first(sql, values, |row| row.get(0))).await.map_err(unavailable)
    }

    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>, ChannelError> {
        let values = [self.channel.clone(), prefix.into(), format!("{prefix}{}", char::MAX)];
        let sql = "SELECT name, value FROM channel_state
                   WHERE channel = ? AND name >= ? AND name < ? ORDER BY name";
        let listed =
            self.store.read(|db| db.all(sql, values, |row| Ok((row.get(0)?, row.get(1)?))));
        listed.await.map_err(unavailable)
    }

    async fn write(&self, changes: Vec<Change>) -> Result<(), ChannelError> {
        if changes.is_empty() {
            return Ok(());
        }
        let channel = self.channel.clone();
        let put = "INSERT INTO channel_state VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT (channel, name) DO UPDATE SET value = ?3, kept_at = ?4";
        let remove = "DELETE FROM channel_state WHERE channel = ? AND name = ?";
        let write = move |db: &Db<'_>| {
            changes.into_iter().try_for_each(|change| match change {
                Change::Put(key, value) => db.queue(put, params![channel, key, value, None::<i64>]),
                Change::PutBriefly(key, value) => {
                    db.queue(put, params![channel, key, value, rows::now()])
                }
                Change::Remove(key) => db.queue(remove, params![channel, key]),
            })
        };
        self.store.write(write).await.map_err(unavailable)
    }
}

fn unavailable(error: StoreError) -> ChannelError {
    ChannelFault::Unavailable(None).because(error)
}
