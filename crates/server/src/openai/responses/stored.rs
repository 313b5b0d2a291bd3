//! Reads and deletes stored responses, and begins conversations for them.

use axum::extract::State;
use damda_core::{Conversation, ConversationId};
use damda_engine::Report;
use damda_store::StoredTurn;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::id::ResponseId;
use super::output::{Echo, ResponseObject};
use crate::body::Received;
use crate::caller::{Caller, EndUser};
use crate::error::{ApiError, Result};
use crate::extract::Path;
use crate::json::Json;
use crate::state::{App, Server};

#[derive(Serialize, ToSchema)]
pub(crate) struct DeletedResponse {
    id: String,
    object: &'static str,
    deleted: bool,
}

#[derive(Deserialize, ToSchema)]
pub(crate) struct NewConversation {
    /// It must be empty. Send the first items as a response's `input`.
    #[schema(max_items = 0)]
    items: Option<Vec<Value>>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ConversationObject {
    /// Its name, on Damda's own routes.
    id: String,
    object: &'static str,
    created_at: i64,
}

impl Server {
    /// A key reaches all its end users' responses, unless the request names one of them.
    pub(super) async fn stored_turn(
        &self,
        caller: &Caller,
        id: &str,
    ) -> Result<(StoredTurn, Report)> {
        let missing =
            || ApiError::not_found("response for this key and user; it may not have been stored");
        let ResponseId { conversation, question } = ResponseId::parse(id).ok_or_else(missing)?;
        let key = caller.owner.key.as_deref();
        let found = self.engine.conversations().turn_of_key(key, &conversation, &question).await?;
        found
            .filter(|(turn, _)| caller.owner.user.is_none() || turn.owner == caller.owner)
            .ok_or_else(missing)
    }
}

/// Read a stored response's output and usage
#[utoipa::path(get, path = "/v1/responses/{id}", tag = "OpenAI", params(("id" = String, Path), EndUser), responses(
    (status = 200, description = "The response", body = ResponseObject),
))]
pub(crate) async fn read_response(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<ResponseObject>> {
    let (turn, report) = app.stored_turn(&caller, &id).await?;
    let id = ResponseId::parse(&id).unwrap_or_else(ResponseId::generate);
    Ok(Json(ResponseObject::finished(&id, Echo::default(), &turn.reply, report)))
}

/// Erase a stored response, with the input that came with it
#[utoipa::path(delete, path = "/v1/responses/{id}", tag = "OpenAI", params(("id" = String, Path), EndUser), responses(
    (status = 200, description = "It is erased", body = DeletedResponse),
))]
pub(crate) async fn delete_response(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<DeletedResponse>> {
    let (turn, _) = app.stored_turn(&caller, &id).await?;
    app.engine.conversations().delete_turn(&turn).await?;
    Ok(Json(DeletedResponse { id, object: "response", deleted: true }))
}

/// Begin a conversation, for a response's `conversation`
#[utoipa::path(post, path = "/v1/conversations", tag = "OpenAI", params(EndUser), request_body = Option<NewConversation>, responses(
    (status = 200, description = "The conversation", body = ConversationObject),
))]
pub(crate) async fn begin_conversation(
    State(app): State<App>,
    caller: Caller,
    Received { value: request, .. }: Received<Option<NewConversation>>,
) -> Result<Json<ConversationObject>> {
    if request.and_then(|request| request.items).is_some_and(|items| !items.is_empty()) {
        return Err(ApiError::invalid("items", "send them as the first response's `input`"));
    }
    let name = format!("conv_{}", ConversationId::generate());
    let Conversation { created_at, .. } =
        app.engine.conversations().ensure(&caller.owner, Some(&name)).await?;
    Ok(Json(ConversationObject {
        id: name,
        object: "conversation",
        created_at: created_at.as_second(),
    }))
}
