//! Anthropic's Messages API.

mod content;
mod error;
mod reply;
mod request;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use damda_engine::{Continuation, Listener, TurnRequest};
use serde::Serialize;
use utoipa::ToSchema;

use crate::body::Received;
use crate::caller::{Caller, EndUser};
use crate::error::{ApiError, Result};
use crate::json::Json;
use crate::question::{name_end_user, place, reach, uploads};
use crate::run::{Running, program_accepts};
use crate::state::App;
use crate::{catalog, extract};
pub(crate) use error::{AnthropicError, reshape_error};
use reply::{AnthropicMessage, MessageEvents};
use request::MessagesRequest;

#[derive(Serialize, ToSchema)]
pub(crate) struct TokenCount {
    /// An estimate, for the prompt as it would be fitted to the model.
    input_tokens: u32,
}

async fn question_of(
    app: &App,
    caller: &mut Caller,
    headers: &HeaderMap,
    request: MessagesRequest,
) -> Result<TurnRequest> {
    let conversation = extract::name_in(headers, "X-Conversation-Id")?;
    name_end_user(caller, headers, [request.end_user().as_deref(), None], conversation.is_some())?;
    let models = app.catalog.chat(catalog::named(&request.model)).map_err(ApiError::no_model)?;
    let mut question = TurnRequest::new(caller.owner.clone(), models, program_accepts());
    question.conversation = conversation;
    question.reach = reach(caller, headers, &question)?;
    request.fill(&mut question).await?;
    Ok(question)
}

/// Answer a chat in Anthropic's protocol, with any provider and any file
#[utoipa::path(post, path = "/v1/messages", tag = "Anthropic", request_body = MessagesRequest,
    params(
        EndUser,
        ("X-Conversation-Id" = Option<String>, Header, nullable = false,
            description = "A conversation's name or id. Damda then keeps the history."),
    ),
    responses((status = 200, description = "The answer, or its events", content(
        (AnthropicMessage = "application/json"),
        ("text/event-stream"),
    ))),
)]
pub(crate) async fn create_message(
    State(app): State<App>,
    mut caller: Caller,
    headers: HeaderMap,
    Received { value: request, retry_key, permit }: Received<MessagesRequest>,
) -> Result<Response> {
    let (streams, shows_thinking) = (request.stream == Some(true), request.shows_thinking());
    let mut question = question_of(&app, &mut caller, &headers, request).await?;
    question.retry_key = retry_key;
    let mode = place(&caller, &mut question);
    let events = MessageEvents::new(&question.models.chat.profile().name, shows_thinking);
    let running = Running::start(&app, &caller, question, mode, streams, permit).await?;
    match streams {
        true => running.stream(events).await,
        false => {
            Ok(Json(AnthropicMessage::of(&running.answer().await?, shows_thinking)).into_response())
        }
    }
}

struct Silent;

impl Listener for Silent {
    fn streams(&self) -> bool {
        false
    }

    fn text(&mut self, _: &str) {}

    fn notice(&mut self, _: &str) {}
}

/// Estimate a request's tokens, without asking the model
#[utoipa::path(post, path = "/v1/messages/count_tokens", tag = "Anthropic", params(EndUser), request_body = MessagesRequest,
    responses((status = 200, description = "The estimate", body = TokenCount)),
)]
pub(crate) async fn count_tokens(
    State(app): State<App>,
    mut caller: Caller,
    headers: HeaderMap,
    Received { value: request, permit: _permit, .. }: Received<MessagesRequest>,
) -> Result<Json<TokenCount>> {
    let mut question = question_of(&app, &mut caller, &headers, request).await?;
    question.continuation = Continuation::MatchedAsSent;
    uploads::attach(&app, &mut question).await?;
    let _slot = app.turn_slot(&caller.owner).await?;
    // Fitting a recording may take a hosted model.
    let payer = app.payer(&caller.owner).await?;
    let report = payer.paying_for(app.engine.dry_run(&question, &mut Silent)).await?;
    Ok(Json(TokenCount { input_tokens: report.tokens.total() }))
}
