//! Chat completions.

mod message;
mod reply;
mod request;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use damda_engine::TurnRequest;

use crate::body::Received;
use crate::caller::{Caller, EndUser};
use crate::catalog;
use crate::error::{ApiError, Result};
use crate::extract;
use crate::json::Json;
use crate::question::{name_end_user, place, reach};
use crate::run::{Running, program_accepts};
use crate::state::App;
use reply::{ChatCompletion, Chunks};
use request::ChatRequest;
pub(crate) use request::ChoiceMode;

/// Answer a chat, with any provider and any file
#[utoipa::path(post, path = "/v1/chat/completions", tag = "OpenAI", request_body = ChatRequest,
    params(
        EndUser,
        ("X-Conversation-Id" = Option<String>, Header, nullable = false,
            description = "A conversation's name or id. Damda then keeps the history."),
        ("X-Damda-Recall" = Option<String>, Header, nullable = false,
            description = "`all` recalls from the key's other conversations even without `user`."),
        ("Idempotency-Key" = Option<String>, Header, nullable = false,
            description = "With the same key and body, the first answer is given again."),
    ),
    responses((status = 200, description = "The answer, or its chunks", content(
        (ChatCompletion = "application/json"),
        ("text/event-stream"),
    ))),
)]
pub(crate) async fn complete(
    State(app): State<App>,
    mut caller: Caller,
    headers: HeaderMap,
    Received { value: request, retry_key, permit }: Received<ChatRequest>,
) -> Result<Response> {
    let conversation = extract::name_in(&headers, "X-Conversation-Id")?;
    let named = [request.user.as_deref(), request.safety_identifier()];
    name_end_user(&mut caller, &headers, named, conversation.is_some())?;
    let models = app.catalog.chat(catalog::named(&request.model)).map_err(ApiError::no_model)?;
    let chunks =
        request.streams().map(|with_usage| Chunks::new(&models.chat.profile().name, with_usage));

    let mut question = TurnRequest::new(caller.owner.clone(), models, program_accepts());
    question.conversation = conversation;
    question.retry_key = retry_key;
    question.reach = reach(&caller, &headers, &question)?;
    request.fill(&mut question).await?;
    let mode = place(&caller, &mut question);
    let running = Running::start(&app, &caller, question, mode, chunks.is_some(), permit).await?;
    match chunks {
        Some(chunks) => running.stream(chunks).await,
        None => Ok(Json(ChatCompletion::of(&running.answer().await?)?).into_response()),
    }
}
