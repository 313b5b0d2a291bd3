//! A turn, as JSON or as a form with files.

use axum::extract::{FromRequest, Request, State};
use axum::response::{IntoResponse, Response};
use damda_core::{Part, Usage};
use damda_engine::{Answer, Item, Question, Report, Said};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::{IntoParams, ToSchema};

use super::conversations::Which;
use super::messages::Tokens;
use crate::access::{Caller, EndUser};
use crate::body::{Base64, FileUrl, Form, MAX_FILES, Received, is_form};
use crate::error::{ApiError, Result};
use crate::extract::{self, Json, Path, Query};
use crate::links::MediaLink;
use crate::run::{Mode, Running, Writer, program_accepts, text_of, write_event};
use crate::{App, catalog};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TurnRequest {
    text: Option<String>,
    attachments: Option<Vec<Attached>>,
    /// Left out, the conversation's model, or else the configured one.
    model: Option<String>,
    /// A JSON Schema. The answer's `text` is then a value that satisfies it.
    #[schema(value_type = Option<Object>)]
    schema: Option<Map<String, Value>>,
    user: Option<String>,
    stream: Option<bool>,
}

/// It has either `base64` or `url`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Attached {
    name: Option<String>,
    mime: Option<String>,
    #[schema(value_type = Option<String>)]
    base64: Option<Base64>,
    #[schema(value_type = Option<String>)]
    url: Option<FileUrl>,
}

#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes a form")]
pub(crate) struct Upload(Vec<u8>);

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form")]
struct TurnForm {
    text: Option<String>,
    /// It may be repeated.
    file: Option<Vec<Upload>>,
    model: Option<String>,
    /// A JSON Schema, as text.
    schema: Option<String>,
    user: Option<String>,
    stream: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Streaming {
    /// Sends `delta` events, each `{text}`, and then `done` with the answer, or `error`.
    stream: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct TurnAnswer<'a> {
    /// Its name, or else its id.
    conversation: &'a str,
    /// The reply's id.
    id: &'a str,
    text: String,
    media: Vec<MediaLink>,
    #[schema(value_type = Option<Tokens>)]
    usage: Option<Usage>,
    report: &'a Report,
}

/// Ask in a conversation
#[utoipa::path(post, path = "/api/conversations/{id}/messages", tag = "Conversations",
    params(
        Which,
        Streaming,
        EndUser,
        ("Idempotency-Key" = Option<String>, Header, nullable = false,
            description = "With the same key and body, the first answer is given again."),
    ),
    request_body(content((TurnRequest = "application/json"), (TurnForm = "multipart/form-data"))),
    responses((status = 200, description = "The answer, or its events", content(
        (TurnAnswer = "application/json"),
        ("text/event-stream"),
    ))),
)]
pub(crate) async fn ask(
    State(app): State<App>,
    mut caller: Caller,
    Path(label): Path<String>,
    Query(Streaming { stream }): Query<Streaming>,
    request: Request,
) -> Result<Response> {
    let events = Events { app: app.clone(), base_url: app.base_url(request.headers()) };
    let Received { value: (turn, mut said), retry_key, held } = receive(&app, request).await?;
    caller.name_user(turn.user.as_deref())?;
    let conversation = app.conversation(&caller, &label).await?;
    let models = match catalog::named(&turn.model) {
        None => app.catalog.chat(conversation.model.as_deref()).or_else(|_| app.catalog.chat(None)),
        named => app.catalog.chat(named),
    };
    let mut question =
        Question::new(caller.owner.clone(), models.map_err(ApiError::no_model)?, program_accepts());
    said.items
        .extend(turn.text.filter(|text| !text.trim().is_empty()).map(Part::text).map(Item::Part));
    (question.conversation, question.messages) = (Some(conversation.label().into()), vec![said]);
    question.retry_key = retry_key;
    if let Some(schema) = turn.schema {
        question.task = extract::schema("schema", schema.into()).await?;
    }
    let streams = stream.or(turn.stream) == Some(true);
    let running = Running::start(&app, &caller, question, Mode::Kept, streams, held).await?;
    if streams {
        return running.stream(events).await;
    }
    Ok(Json(events.whole(&running.answer().await?)).into_response())
}

/// The request, and a message with its files.
async fn receive(app: &App, request: Request) -> Result<Received<(TurnRequest, Said)>> {
    if is_form(request.headers()) {
        let Received { value: mut form, retry_key, held } = Form::receive(app, request).await?;
        let schema = form.take("schema").map(|text| serde_json::from_str(&text));
        let turn = TurnRequest {
            text: form.take("text"),
            attachments: None,
            model: form.take("model"),
            schema: schema.transpose().map_err(|error| ApiError::invalid("schema", error))?,
            user: form.fields.remove("user"),
            stream: form.take_flag("stream")?,
        };
        if let Some(name) = form.fields.keys().next() {
            return Err(ApiError::invalid(
                name,
                "the fields are text, file, model, schema, user and stream",
            ));
        }
        return Ok(Received { value: (turn, Said::by_user("", form.files)), retry_key, held });
    }
    let Received { value: mut turn, retry_key, held } =
        Received::<TurnRequest>::from_request(request, app).await?;
    let mut said = Said::by_user("", Vec::new());
    for Attached { name, mime, base64, url } in turn.attachments.take().unwrap_or_default() {
        said.items.push(match (base64, url) {
            (Some(data), None) if said.items.len() < MAX_FILES => {
                data.item(name.as_deref(), mime.as_deref())
            }
            (None, Some(url)) if said.items.len() < MAX_FILES => {
                url.item(&name.unwrap_or_default())
            }
            _ => {
                let problem =
                    format!("give at most {MAX_FILES}, each with either `base64` or `url`");
                return Err(ApiError::invalid("attachments", problem));
            }
        });
    }
    Ok(Received { value: (turn, said), retry_key, held })
}

struct Events {
    app: App,
    base_url: String,
}

impl Events {
    fn whole<'a>(&self, answer: &'a Answer) -> TurnAnswer<'a> {
        let Answer { conversation, reply, report, .. } = answer;
        TurnAnswer {
            conversation: conversation.label(),
            id: reply.id.as_str(),
            text: text_of(answer),
            media: reply
                .media()
                .map(|media| self.app.link(&self.base_url, &conversation.owner, media))
                .collect(),
            usage: reply.usage,
            report,
        }
    }
}

impl Writer for Events {
    fn text(&mut self, out: &mut Vec<u8>, piece: &str) {
        write_event(out, Some("delta"), &json!({"text": piece}));
    }

    fn done(&mut self, out: &mut Vec<u8>, answer: &Answer) {
        write_event(out, Some("done"), &self.whole(answer));
    }

    fn failed(&mut self, out: &mut Vec<u8>, error: &ApiError) {
        write_event(out, Some("error"), &error.body());
    }

    fn refuses_with(&self, error: &ApiError) -> bool {
        error.is_the_callers()
    }
}
