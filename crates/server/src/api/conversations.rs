//! Creates, lists, reads, renames and deletes conversations.

use axum::extract::State;
use axum::http::StatusCode;
use damda_core::Conversation;
use damda_store::Listed;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use utoipa::{IntoParams, ToSchema};

use super::{LONGEST_PAGE, List, USUAL_PAGE};
use crate::body::Received;
use crate::caller::{Caller, EndUser};
use crate::error::{ApiError, Result};
use crate::extract::{self, Path, Query};
use crate::json::Json;
use crate::state::{App, Server};

#[derive(Serialize, ToSchema)]
#[schema(as = Conversation)]
pub(crate) struct Row {
    id: String,
    /// It serves in place of the id, and is unique for its owner.
    name: Option<String>,
    /// Taken from the first message, unless one was given.
    title: String,
    /// Chosen with `/model` in a chat.
    model: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    updated_at: Timestamp,
    /// How many it has, of any status.
    messages: u64,
}

impl From<Listed> for Row {
    fn from(Listed { conversation, messages }: Listed) -> Self {
        let Conversation { id, name, title, model, created_at, updated_at, .. } = conversation;
        Self { id: id.to_string(), name, title, model, created_at, updated_at, messages }
    }
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Naming {
    name: Option<String>,
    title: Option<String>,
    /// As in the query.
    user: Option<String>,
}

impl Naming {
    fn apply(&self, conversation: &mut Conversation) -> Result<()> {
        if let Some(name) = &self.name {
            conversation.name = Some(extract::name("name", name)?);
        }
        if let Some(title) = &self.title {
            conversation.title = extract::name("title", title)?;
        }
        Ok(())
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Paging {
    /// 100 unless given.
    #[param(minimum = 1, maximum = 1000)]
    pub(super) limit: Option<u32>,
    /// The `next` of the page before.
    pub(super) after: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Filter {
    /// Only those whose title, or else name, has each of these words, in any case.
    q: Option<String>,
}

/// It is compared here, since SQLite knows the case of ASCII letters alone.
fn has_words(conversation: &Conversation, query: &str) -> bool {
    let folded = |text: &str| text.nfc().collect::<String>().to_lowercase();
    let shown = Some(&conversation.title).filter(|title| !title.is_empty());
    let shown = folded(shown.or(conversation.name.as_ref()).map_or("", String::as_str));
    folded(query).split_whitespace().all(|word| shown.contains(word))
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes the path")]
pub(crate) struct Which {
    /// The conversation's id or name.
    id: String,
}

async fn row(server: &Server, conversation: Conversation) -> Result<Json<Row>> {
    let messages = server.last_seq(&conversation).await?;
    Ok(Json(Listed { conversation, messages }.into()))
}

/// List conversations, the most recently used first
#[utoipa::path(get, path = "/api/conversations", tag = "Conversations", params(Paging, Filter, EndUser), responses(
    (status = 200, description = "A page", body = List<Row>),
))]
pub(crate) async fn list_conversations(
    State(app): State<App>,
    caller: Caller,
    Query(paging): Query<Paging>,
    Query(Filter { q }): Query<Filter>,
) -> Result<Json<List<Row>>> {
    let limit = extract::count("limit", paging.limit, USUAL_PAGE, LONGEST_PAGE)?;
    // The time is in the cursor, so that a conversation used meanwhile does not move the place.
    let place = |cursor: &str| {
        let (time, id) = cursor.split_once('_')?;
        Some((Timestamp::from_microsecond(time.parse().ok()?).ok()?, id.into()))
    };
    let unknown = || ApiError::invalid("after", "give the `next` of the page before");
    let mut after = paging.after.map(|cursor| place(&cursor).ok_or_else(unknown)).transpose()?;
    let step = if q.is_some() { LONGEST_PAGE } else { limit + 1 };
    let query = q.unwrap_or_default();
    let mut found = Vec::new();
    while found.len() <= limit as usize {
        let page = app.engine.conversations().list(&caller.owner, after, step).await?;
        let last = page.last().filter(|_| page.len() == step as usize);
        after = last.map(|last| (last.conversation.updated_at, last.conversation.id.clone()));
        found.extend(page.into_iter().filter(|listed| has_words(&listed.conversation, &query)));
        if after.is_none() {
            break;
        }
    }
    let cursor = |Listed { conversation: last, .. }: &Listed| {
        format!("{}_{}", last.updated_at.as_microsecond(), last.id)
    };
    Ok(Json(List::page(found, limit, cursor, Row::from)))
}

/// Start a conversation
#[utoipa::path(post, path = "/api/conversations", tag = "Conversations", params(EndUser),
    request_body = Option<Naming>,
    responses((status = 201, description = "The conversation", body = Row)),
)]
pub(crate) async fn create_conversation(
    State(app): State<App>,
    mut caller: Caller,
    Received { value: naming, .. }: Received<Option<Naming>>,
) -> Result<(StatusCode, Json<Row>)> {
    caller.name_user(naming.as_ref().and_then(|naming| naming.user.as_deref()))?;
    let mut conversation = Conversation::new(app.engine.owner(&caller.owner).await?, None);
    naming.iter().try_for_each(|naming| naming.apply(&mut conversation))?;
    app.engine.conversations().create(&conversation).await?;
    let stored = app.conversation(&caller, conversation.id.as_str()).await?;
    Ok((StatusCode::CREATED, row(&app, stored).await?))
}

/// Read a conversation
#[utoipa::path(get, path = "/api/conversations/{id}", tag = "Conversations", params(Which, EndUser), responses(
    (status = 200, description = "The conversation", body = Row),
))]
pub(crate) async fn read_conversation(
    State(app): State<App>,
    caller: Caller,
    Path(label): Path<String>,
) -> Result<Json<Row>> {
    row(&app, app.conversation(&caller, &label).await?).await
}

/// Change a conversation's name or title
#[utoipa::path(patch, path = "/api/conversations/{id}", tag = "Conversations", params(Which, EndUser),
    request_body = Naming,
    responses((status = 200, description = "The conversation", body = Row)),
)]
pub(crate) async fn rename_conversation(
    State(app): State<App>,
    mut caller: Caller,
    Path(label): Path<String>,
    Received { value: naming, .. }: Received<Naming>,
) -> Result<Json<Row>> {
    caller.name_user(naming.user.as_deref())?;
    let mut conversation = app.conversation(&caller, &label).await?;
    naming.apply(&mut conversation)?;
    app.engine.conversations().rename(&conversation).await?;
    row(&app, conversation).await
}

/// Erase a conversation, and the attachments that only it uses
#[utoipa::path(delete, path = "/api/conversations/{id}", tag = "Conversations", params(Which, EndUser), responses(
    (status = 204, description = "It is erased"),
))]
pub(crate) async fn delete_conversation(
    State(app): State<App>,
    caller: Caller,
    Path(label): Path<String>,
) -> Result<StatusCode> {
    let conversation = app.conversation(&caller, &label).await?;
    let engine = app.engine.clone();
    // In a task, so that a client that leaves cannot stop it between the rows and the files.
    let erasing =
        app.tasks.spawn(async move { engine.conversations().delete(&conversation).await });
    erasing.await.map_err(ApiError::internal)??;
    Ok(StatusCode::NO_CONTENT)
}
