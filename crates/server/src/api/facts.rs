//! An owner's standing facts, and forgetting one fact or message.

use std::collections::HashMap;

use axum::extract::State;
use axum::http::StatusCode;
use damda_engine::{FACTS_CONVERSATION, TurnError};
use damda_memory::MemoryError;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::conversations::Which;
use crate::body::Received;
use crate::caller::{Caller, EndUser};
use crate::error::{ApiError, Result};
use crate::extract::Path;
use crate::json::Json;
use crate::state::App;

#[derive(Serialize, ToSchema)]
pub(crate) struct Facts {
    data: Vec<Fact>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Fact {
    id: String,
    /// The person's own words.
    text: String,
    /// `current` if prompts have it, `spare` if there is no room for it, or `replaced`.
    state: &'static str,
    speaker: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    created_at: Timestamp,
    /// The name or id of its conversation.
    conversation: String,
    /// That conversation's title.
    title: String,
    /// The id of its message.
    message: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewFact {
    /// A sentence or two.
    #[schema(min_length = 1)]
    text: String,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct FactId {
    id: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes the path")]
struct WhichFact {
    /// The id of a fact, or of a message.
    id: String,
}

/// List the standing facts and preferences, oldest first
#[utoipa::path(get, path = "/api/memory/facts", tag = "Memory", params(EndUser), responses(
    (status = 200, description = "The facts, the replaced ones too", body = Facts),
))]
pub(crate) async fn list_facts(State(app): State<App>, caller: Caller) -> Result<Json<Facts>> {
    let facts = match app.engine.find_owner(&caller.owner).await? {
        Some(owner) => app.engine.memory().profile(&owner).await.map_err(TurnError::from)?,
        None => Vec::new(),
    };
    let mut titles = HashMap::new();
    for fact in &facts {
        if !titles.contains_key(&fact.conversation) {
            let source = app.engine.conversations().find(&caller.owner, &fact.conversation).await?;
            titles.insert(fact.conversation.clone(), source.map(|source| source.title));
        }
    }
    let rows = facts.into_iter().map(|fact| Fact {
        title: titles.get(&fact.conversation).cloned().flatten().unwrap_or_default(),
        id: fact.id,
        text: fact.text,
        state: fact.state.as_str(),
        speaker: fact.speaker,
        created_at: fact.created_at,
        conversation: fact.conversation,
        message: fact.message.to_string(),
    });
    Ok(Json(Facts { data: rows.collect() }))
}

/// Add a standing fact or preference
#[utoipa::path(post, path = "/api/memory/facts", tag = "Memory", params(EndUser), request_body = NewFact, responses(
    (status = 201, description = "The fact's id", body = FactId),
))]
pub(crate) async fn add_fact(
    State(app): State<App>,
    caller: Caller,
    Received { value: NewFact { text }, .. }: Received<NewFact>,
) -> Result<(StatusCode, Json<FactId>)> {
    let conversations = app.engine.conversations();
    let conversation = conversations.ensure(&caller.owner, Some(FACTS_CONVERSATION)).await?;
    let id = conversations
        .remember(&conversation, None, &text)
        .await
        .map_err(|error| refusal("text", error))?;
    Ok((StatusCode::CREATED, Json(FactId { id })))
}

/// Erase a fact, with the reply to its message and the summaries that cover it
#[utoipa::path(delete, path = "/api/memory/facts/{id}", tag = "Memory", params(WhichFact, EndUser), responses(
    (status = 204, description = "It is erased"),
))]
pub(crate) async fn forget_fact(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    let was_there = match app.engine.find_owner(&caller.owner).await? {
        Some(owner) => app
            .engine
            .conversations()
            .forget(&owner, &id)
            .await
            .map_err(|error| refusal("id", error))?,
        None => false,
    };
    was_there.then_some(StatusCode::NO_CONTENT).ok_or_else(|| ApiError::not_found("fact"))
}

/// Erase a message, with its replies and the summaries that cover it
#[utoipa::path(delete, path = "/api/conversations/{id}/messages/{message}", tag = "Memory",
    params(Which, ("message" = String, Path, description = "The message's id."), EndUser),
    responses((status = 204, description = "It is erased")),
)]
pub(crate) async fn forget_message(
    State(app): State<App>,
    caller: Caller,
    Path((label, id)): Path<(String, String)>,
) -> Result<StatusCode> {
    let conversation = app.conversation(&caller, &label).await?;
    let was_there = app.engine.conversations().forget_message(&conversation, &id.into()).await?;
    was_there.then_some(StatusCode::NO_CONTENT).ok_or_else(|| ApiError::not_found("message"))
}

fn refusal(field: &str, error: TurnError) -> ApiError {
    match error {
        TurnError::Memory(MemoryError::Invalid(problem)) => ApiError::invalid(field, problem),
        other => other.into(),
    }
}
