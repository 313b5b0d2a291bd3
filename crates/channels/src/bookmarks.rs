//! How far each chat has been read, for a network that drops events but keeps a history.

use std::sync::Arc;

use damda_core::channel::{Change, Storage};

use crate::error::Result;

const PREFIX: &str = "read/";

/// A chat is forgotten once it has been quiet for as long as the inbox knows its messages' ids, so
/// reading it again from its bookmark answers nothing twice.
pub(crate) struct Bookmarks(pub(crate) Arc<dyn Storage>);

impl Bookmarks {
    /// `place` must sort by time.
    pub(crate) async fn set(&self, chat: &str, place: String) -> Result<()> {
        self.0.write(vec![Change::PutBriefly(format!("{PREFIX}{chat}"), place)]).await
    }

    /// The chats that were written in last, each with its place.
    pub(crate) async fn latest(&self, most: usize) -> Result<Vec<(String, String)>> {
        let mut all = self.0.list(PREFIX).await?;
        all.sort_by(|(_, a), (_, b)| b.cmp(a));
        let latest = all.into_iter().take(most);
        Ok(latest.map(|(key, place)| (key[PREFIX.len()..].to_owned(), place)).collect())
    }
}
