//! OpenAI's Responses API. A stored response is a turn of a conversation.

mod events;
mod id;
mod input;
mod output;
mod request;
pub(crate) mod stored;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use damda_engine::{Continuation, TurnRequest};
use damda_store::StoredTurn;

use crate::body::Received;
use crate::caller::{Caller, EndUser};
use crate::error::{ApiError, Result};
use crate::json::Json;
use crate::question::Mode;
use crate::question::{name_end_user, place, reach};
use crate::run::{Running, program_accepts};
use crate::state::App;
use crate::{catalog, extract};
use events::ResponseEvents;
use output::ResponseObject;
use request::ResponseRequest;

/// Answer in the Responses protocol, with any provider and any file
#[utoipa::path(post, path = "/v1/responses", tag = "OpenAI", params(EndUser), request_body = ResponseRequest,
    responses((status = 200, description = "The response, or its events", content(
        (ResponseObject = "application/json"),
        ("text/event-stream"),
    ))),
)]
pub(crate) async fn create_response(
    State(app): State<App>,
    mut caller: Caller,
    headers: HeaderMap,
    Received { value: request, retry_key, permit }: Received<ResponseRequest>,
) -> Result<Response> {
    let (is_stored, streams) = (request.store != Some(false), request.stream == Some(true));
    let named = match request.conversation()? {
        Some(name) => Some(name),
        None => extract::name_in(&headers, "X-Conversation-Id")?,
    };
    let user = request.user.as_deref().or(request.safety_identifier.as_deref());
    name_end_user(&mut caller, &headers, [user, None], is_stored)?;
    let previous = match (&request.previous_response_id, &named) {
        (Some(_), Some(_)) => {
            return Err(ApiError::invalid(
                "previous_response_id",
                "give it or a conversation, not both",
            ));
        }
        (None, Some(_)) if !is_stored => {
            return Err(ApiError::invalid("store", "a conversation keeps its responses"));
        }
        (Some(id), None) => Some(app.stored_turn(&caller, id).await?.0),
        (None, _) => None,
    };
    if let Some(previous) = &previous {
        caller.owner = previous.owner.clone();
    }

    let models = app.catalog.chat(catalog::named(&request.model)).map_err(ApiError::no_model)?;
    let mut question = TurnRequest::new(caller.owner.clone(), models, program_accepts());
    question.conversation = named;
    question.retry_key = retry_key;
    question.reach = reach(&caller, &headers, &question)?;
    let echo = request.echo();
    request.fill(&app, &caller, &mut question).await?;
    let mode = match (previous, is_stored) {
        (None, false) => Mode::Stateless,
        (Some(StoredTurn { conversation, reply, .. }), false) => {
            let earlier = app.engine.attachments().history_until(&conversation, &reply.id).await?;
            question.messages.splice(..0, earlier);
            Mode::Stateless
        }
        (Some(StoredTurn { conversation, reply, .. }), true) => {
            question.conversation = Some(conversation.id.to_string());
            question.continuation = Continuation::After(reply.id);
            Mode::Stateful
        }
        (None, true) => {
            if place(&caller, &mut question) == Mode::Stateless {
                question.continuation = Continuation::MatchedAsSent;
            }
            Mode::Stateful
        }
    };
    let events = ResponseEvents::new(&question, echo);
    let running = Running::start(&app, &caller, question, mode, streams, permit).await?;
    match streams {
        true => running.stream(events).await,
        false => Ok(Json(events.whole(&running.answer().await?)?).into_response()),
    }
}
