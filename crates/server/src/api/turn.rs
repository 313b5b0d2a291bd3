//! A turn, as JSON or as a form with files.

use axum::extract::{FromRequest, Request, State};
use axum::response::{IntoResponse, Response};
use damda_core::{Part, Role};
use damda_engine::{Attachment, InputItem, InputMessage, Task, TurnRequest};
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use super::conversations::Which;
use super::following::{carry, follow};
use super::turn_events::{Events, TurnAnswer};
use crate::background_turns::Asked;
use crate::body::{Base64, FileUrl, Form, MAX_FILES, Received, is_form};
use crate::caller::{Caller, EndUser};
use crate::catalog;
use crate::error::{ApiError, Result};
use crate::extract::{self, Path, Query};
use crate::json::Json;
use crate::question::Mode;
use crate::run::{Running, program_accepts};
use crate::state::App;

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
    /// The turn goes on if the client leaves. Its events are those of `GET /api/conversations/{id}/turn`.
    background: Option<bool>,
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
    Query(Streaming { stream, html, background }): Query<Streaming>,
    request: Request,
) -> Result<Response> {
    let events = Events::new(&app, request.headers(), html == Some(true));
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
        let replaced = app.engine.conversations().start_of_edit(&conversation, &earlier).await?;
        question.replaces_seq = Some(replaced);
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
    let mut place = None;
    if background == Some(true) {
        let names = message.items.iter().filter_map(|item| match item {
            InputItem::File(file) => Some(file.name.clone()),
            _ => None,
        });
        let files = names.collect();
        let follows_seq = match question.replaces_seq {
            Some(seq) => seq - 1,
            None => app.last_seq(&conversation).await?,
        };
        let asked = Asked { text: turn.text.clone().unwrap_or_default(), files, follows_seq };
        let reserved = app.background_turns.reserve(&conversation.id, asked)?;
        reserved.watch_files(&mut message);
        place = Some(reserved);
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
    let streams = place.is_some() || stream.or(turn.stream) == Some(true);
    let running = Running::start(&app, &caller, question, Mode::Stateful, streams, permit).await?;
    if let Some(place) = place {
        let response = follow(&place.turn, events);
        app.tasks.spawn(carry(place, running));
        return Ok(response);
    }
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
