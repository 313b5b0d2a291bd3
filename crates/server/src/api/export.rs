//! A conversation as `damda conversations export` writes it.

use std::collections::VecDeque;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use damda_core::Conversation;
use damda_store::{Page, StoreError};
use futures_util::{Stream, StreamExt, stream};

use super::conversations::Which;
use crate::caller::{Caller, EndUser};
use crate::error::Result;
use crate::extract::Path;
use crate::state::App;

const PAGE: u32 = 200;

/// Export a conversation with its files, one message a line
#[utoipa::path(get, path = "/api/conversations/{id}/export", tag = "Conversations", params(Which, EndUser), responses(
    (status = 200, description = "JSON Lines", content(("application/x-ndjson"))),
))]
pub(crate) async fn export(
    State(app): State<App>,
    caller: Caller,
    Path(label): Path<String>,
) -> Result<impl IntoResponse> {
    let conversation = app.conversation(&caller, &label).await?;
    Ok(as_lines(app, vec![conversation]))
}

/// One message's files are in memory at a time. A failure breaks the response off.
pub(super) fn as_lines(app: App, conversations: Vec<Conversation>) -> impl IntoResponse {
    let lines = stream::iter(conversations).flat_map(move |it| lines_of(app.clone(), it));
    ([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines))
}

fn lines_of(
    app: App,
    conversation: Conversation,
) -> impl Stream<Item = Result<String, StoreError>> {
    stream::try_unfold(
        (app, conversation, VecDeque::new(), 0),
        async |(app, conversation, mut waiting, after)| {
            if waiting.is_empty() {
                waiting = app
                    .engine
                    .conversations()
                    .messages(&conversation, Page::after(after, PAGE))
                    .await?
                    .into();
            }
            let Some(message) = waiting.pop_front() else { return Ok::<_, StoreError>(None) };
            let seq = message.seq;
            let line = app.engine.conversations().export(&conversation, message).await?;
            Ok(Some((serde_json::to_string(&line)? + "\n", (app, conversation, waiting, seq))))
        },
    )
}
