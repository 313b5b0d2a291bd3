//! Damda's own routes.

pub(crate) mod admin;
pub(crate) mod charts;
pub(crate) mod conversations;
pub(crate) mod export;
pub(crate) mod facts;
pub(crate) mod following;
pub(crate) mod import;
pub(crate) mod inspect;
pub(crate) mod keys;
pub(crate) mod media;
pub(crate) mod memory;
pub(crate) mod messages;
pub(crate) mod page_picture;
pub(crate) mod session;
pub(crate) mod turn;
mod turn_events;
pub(crate) mod usage;
pub(crate) mod users;

use damda_core::Conversation;
use damda_store::Page;
use serde::Serialize;
use utoipa::ToSchema;

use crate::caller::Caller;
use crate::error::{ApiError, Result};
use crate::state::Server;

const USUAL_PAGE: u32 = 100;
const LONGEST_PAGE: u32 = 1000;

#[derive(Serialize, ToSchema)]
pub(crate) struct List<T> {
    data: Vec<T>,
    /// The `after` of the next page; null on the last.
    next: Option<String>,
}

impl<T> List<T> {
    /// `found` has one more than `limit` if there is another page.
    fn page<F>(
        mut found: Vec<F>,
        limit: u32,
        cursor: impl Fn(&F) -> String,
        row: impl FnMut(F) -> T,
    ) -> Self {
        let has_more = found.len() > limit as usize;
        found.truncate(limit as usize);
        let next = found.last().filter(|_| has_more).map(cursor);
        Self { data: found.into_iter().map(row).collect(), next }
    }
}

impl Server {
    /// Another owner's is as good as none.
    async fn conversation(&self, caller: &Caller, label: &str) -> Result<Conversation> {
        let found = self.engine.conversations().find(&caller.owner, label).await?;
        found.ok_or_else(|| ApiError::not_found("conversation; POST /api/conversations makes one"))
    }

    /// It is 0 in an empty conversation.
    async fn last_seq(&self, conversation: &Conversation) -> Result<u64> {
        let page = Page { limit: 1, newest_first: true, ..Page::default() };
        let mut last = self.engine.conversations().messages(conversation, page).await?;
        Ok(last.pop().map_or(0, |last| last.seq))
    }
}
