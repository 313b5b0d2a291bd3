//! A turn, as JSON or as a form with files.

use std::time::{Duration, Instant};

use axum::extract::{FromRequest, Request, State};
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use damda_core::{Part, Role, Usage};
use damda_engine::{Attachment, InputItem, InputMessage, Report, Task, TurnRequest, TurnResult};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::{IntoParams, ToSchema};

use super::conversations::Which;
use super::messages::Tokens;
use crate::body::{Base64, FileUrl, Form, MAX_FILES, Received, is_form};
use crate::caller::{Caller, EndUser};
use crate::error::{ApiError, Result};
use crate::extract::{self, Path, Query};
use crate::json::Json;
use crate::links::MediaLink;
use crate::question::Mode;
use crate::run::{Running, Writer, json_event, program_accepts, text_of};
use crate::state::App;
use crate::{catalog, markdown};

const RENDER_GAP: Duration = Duration::from_millis(60);
/// Past this, rendering would hold up other connections.
const MAX_RENDERED_BYTES: usize = 64_000;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = TurnRequest)]
struct TurnBody {
    text: Option<String>,
    attachments: Option<Vec<Attached>>,
    /// Left out, the conversation's model, or else the configured one.
    model: Option<String>,
    /// A JSON Schema. The answer's `text` is then a value that satisfies it.
    #[schema(value_type = Option<Object>)]
    schema: Option<Map<String, Value>>,
    /// The id of an earlier question. It and all that followed become `superseded` once the answer is
    /// stored. Its files go with the new one, as does its text unless `text` is given.
    replaces: Option<String>,
    make: Option<Make>,
    user: Option<String>,
    stream: Option<bool>,
}

/// Has the configured `image_model` or `speech_model` make a file from `text`.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Make {
    Image,
    Speech,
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
    replaces: Option<String>,
    make: Option<Make>,
    user: Option<String>,
    stream: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Streaming {
    /// Sends `delta` events, each `{text}`, and then `done` with the answer, or `error`.
    stream: Option<bool>,
    /// Now and then, a `delta` also has `html`: the whole reply so far, rendered and sanitized.
    html: Option<bool>,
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
    request_body(content((TurnBody = "application/json"), (TurnForm = "multipart/form-data"))),
    responses((status = 200, description = "The answer, or its events", content(
        (TurnAnswer = "application/json"),
        ("text/event-stream"),
    ))),
)]
pub(crate) async fn ask(
    State(app): State<App>,
    mut caller: Caller,
    Path(label): Path<String>,
    Query(Streaming { stream, html }): Query<Streaming>,
    request: Request,
) -> Result<Response> {
    let rendering = (html == Some(true)).then(|| (String::new(), Instant::now()));
    let events = Events { app: app.clone(), base_url: app.base_url(request.headers()), rendering };
    let Received { value: (mut turn, mut message), retry_key, permit } =
        receive(&app, &caller, request).await?;
    caller.name_user(turn.user.as_deref())?;
    let conversation = app.conversation(&caller, &label).await?;
    let models = match catalog::named(&turn.model) {
        None => app.catalog.chat(conversation.model.as_deref()).or_else(|_| app.catalog.chat(None)),
        named => app.catalog.chat(named),
    };
    let mut question = TurnRequest::new(
        caller.owner.clone(),
        models.map_err(ApiError::no_model)?,
        program_accepts(),
    );
    if let Some(id) = turn.replaces {
        let earlier = app.engine.conversations().message(&conversation, &id.into()).await?;
        let earlier = earlier.filter(|earlier| earlier.role == Role::User);
        let earlier = earlier.ok_or_else(|| {
            ApiError::invalid("replaces", "the conversation has no question with this id")
        })?;
        for (at, media) in earlier.media().enumerate() {
            let input = app.engine.attachments().original(&conversation.owner, media).await;
            message
                .items
                .insert(at, InputItem::File(Attachment { name: media.name.clone(), input }));
        }
        turn.text = turn.text.or(Some(earlier.text()));
        question.replaces_seq = Some(earlier.seq);
    }
    if let Some(make) = turn.make {
        let words = turn.text.as_deref().unwrap_or_default();
        // As it is typed in a chat, so that the history reads the same.
        let (maker, command) = match make {
            Make::Image => (app.catalog.painter(None), "/image "),
            Make::Speech => (app.catalog.speaker(None), "/voice "),
        };
        let words = words.strip_prefix(command).unwrap_or(words).trim();
        if words.is_empty() || !message.items.is_empty() || turn.schema.is_some() {
            return Err(ApiError::invalid("make", "it takes `text`, and no files or schema"));
        }
        question.task = Task::Make(maker.map_err(ApiError::no_model)?, words.into());
    }
    message.items.extend(
        turn.text.filter(|text| !text.trim().is_empty()).map(Part::text).map(InputItem::Part),
    );
    question.conversation = Some(conversation.label().into());
    question.messages = vec![message];
    question.retry_key = retry_key;
    if let Some(schema) = turn.schema {
        question.task = extract::schema("schema", schema.into()).await?;
    }
    let streams = stream.or(turn.stream) == Some(true);
    let running = Running::start(&app, &caller, question, Mode::Stateful, streams, permit).await?;
    if streams {
        return running.stream(events).await;
    }
    Ok(Json(events.whole(&running.answer().await?)).into_response())
}

/// The request, and a message with its files.
async fn receive(
    app: &App,
    caller: &Caller,
    request: Request,
) -> Result<Received<(TurnBody, InputMessage)>> {
    if is_form(request.headers()) {
        let Received { value: mut form, retry_key, permit } =
            Form::receive_up_to(app, request, app.max_upload_bytes(caller)).await?;
        if caller.owner.key.is_none() {
            form.files = form.files.into_iter().map(Attachment::from_administrator).collect();
        }
        let schema = form.take("schema").map(|text| serde_json::from_str(&text));
        let make = form.take("make").map(|text| serde_json::from_value(text.into()));
        let turn = TurnBody {
            // A browser writes a form's line breaks as CRLF.
            text: form.take("text").map(|text| text.replace("\r\n", "\n")),
            attachments: None,
            model: form.take("model"),
            schema: schema.transpose().map_err(|error| ApiError::invalid("schema", error))?,
            replaces: form.take("replaces"),
            make: make.transpose().map_err(|error| ApiError::invalid("make", error))?,
            user: form.fields.remove("user"),
            stream: form.take_flag("stream")?,
        };
        if let Some(name) = form.fields.keys().next() {
            return Err(ApiError::invalid(
                name,
                "the fields are text, file, model, schema, replaces, make, user and stream",
            ));
        }
        return Ok(Received {
            value: (turn, InputMessage::by_user("", form.files)),
            retry_key,
            permit,
        });
    }
    let Received { value: mut turn, retry_key, permit } =
        Received::<TurnBody>::from_request(request, app).await?;
    let mut message = InputMessage::by_user("", Vec::new());
    for Attached { name, mime, base64, url } in turn.attachments.take().unwrap_or_default() {
        message.items.push(match (base64, url) {
            (Some(data), None) if message.items.len() < MAX_FILES => {
                data.item(name.as_deref(), mime.as_deref())
            }
            (None, Some(url)) if message.items.len() < MAX_FILES => {
                url.item(&name.unwrap_or_default())
            }
            _ => {
                let problem =
                    format!("give at most {MAX_FILES}, each with either `base64` or `url`");
                return Err(ApiError::invalid("attachments", problem));
            }
        });
    }
    Ok(Received { value: (turn, message), retry_key, permit })
}

struct Events {
    app: App,
    base_url: String,
    /// The text so far, and when it may next be rendered.
    rendering: Option<(String, Instant)>,
}

impl Events {
    fn whole<'a>(&self, answer: &'a TurnResult) -> TurnAnswer<'a> {
        let TurnResult { conversation, reply, report, .. } = answer;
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
    fn reasoning(&mut self, out: &mut Vec<Event>, piece: &str) {
        out.push(json_event(Some("reasoning"), &json!({"text": piece})));
    }

    fn text(&mut self, out: &mut Vec<Event>, piece: &str) {
        let mut delta = json!({"text": piece});
        if let Some((so_far, next)) = &mut self.rendering {
            so_far.push_str(piece);
            if Instant::now() >= *next && so_far.len() <= MAX_RENDERED_BYTES {
                delta["html"] = markdown::to_html(so_far).into();
                // Less often as it grows, so that the bytes a second stay level.
                *next = Instant::now() + RENDER_GAP * (1 + so_far.len() as u32 / 4000);
            }
        }
        out.push(json_event(Some("delta"), &delta));
    }

    fn done(&mut self, out: &mut Vec<Event>, answer: &TurnResult) {
        out.push(json_event(Some("done"), &self.whole(answer)));
    }

    fn failed(&mut self, out: &mut Vec<Event>, error: &ApiError) {
        out.push(json_event(Some("error"), &error.body()));
    }

    fn refuses_with(&self, error: &ApiError) -> bool {
        error.is_the_callers()
    }
}
