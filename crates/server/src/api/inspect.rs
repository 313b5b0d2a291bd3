//! What the model saw in a turn.

use axum::extract::State;
use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use damda_core::MediaRef;
use damda_engine::{Excerpt, Report};
use damda_media::{Fitted, FittedPart, MediaError, TextRole};
use serde::Serialize;
use utoipa::ToSchema;

use super::conversations::Which;
use crate::caller::{Caller, EndUser};
use crate::error::{ApiError, Result};
use crate::extract::Path;
use crate::json::Json;
use crate::links::MediaLink;
use crate::state::App;

#[derive(Serialize, ToSchema)]
pub(crate) struct Inspection {
    report: Report,
    /// The question's files that the model got.
    files: Vec<SeenFile>,
    /// The pages or minutes of long files that were chosen for this question.
    passages: Vec<SeenFile>,
    /// The files of earlier and recalled messages that were sent again.
    resent: Vec<MediaLink>,
    summary: Option<String>,
    /// In the order of the report's `recalled`; null for one that has been deleted since.
    recalled: Vec<Option<Excerpt>>,
}

#[derive(Serialize, ToSchema)]
struct SeenFile {
    original: MediaLink,
    parts: Vec<SeenPart>,
    /// Why they cannot be shown.
    error: Option<String>,
}

#[derive(Default, Serialize, ToSchema)]
struct SeenPart {
    /// `transcript`, `description`, `ocr`, `text` or `label` for words; `image` or `file` for the rest.
    r#type: &'static str,
    text: Option<String>,
    mime: Option<&'static str>,
    bytes: Option<u64>,
    /// A picture, as a data URL.
    url: Option<String>,
}

fn seen(part: FittedPart) -> Result<SeenPart, MediaError> {
    Ok(match part {
        FittedPart::Text { role, text, .. } => {
            let r#type = match role {
                TextRole::Transcript => "transcript",
                TextRole::Description => "description",
                TextRole::Ocr => "ocr",
                TextRole::Label => "label",
                _ => "text",
            };
            SeenPart { r#type, text: Some(text), ..SeenPart::default() }
        }
        FittedPart::File { format, source, .. } => {
            let mime = format.mime();
            let is_image = format.mime().starts_with("image/");
            let url = is_image.then(|| source.bytes()).transpose()?;
            let url =
                url.map(|bytes| format!("data:{mime};base64,{}", BASE64_STANDARD.encode(bytes)));
            let r#type = if is_image { "image" } else { "file" };
            SeenPart { r#type, text: None, mime: Some(mime), bytes: Some(source.size()), url }
        }
        _ => SeenPart { r#type: "file", ..SeenPart::default() },
    })
}

/// Show what the model was given in a turn
#[utoipa::path(get, path = "/api/conversations/{id}/messages/{message}/inspection", tag = "Conversations",
    params(Which, ("message" = String, Path, description = "The id of its question or its reply."), EndUser),
    responses((status = 200, description = "The turn", body = Inspection)),
)]
pub(crate) async fn inspect(
    State(app): State<App>,
    caller: Caller,
    headers: HeaderMap,
    Path((label, message)): Path<(String, String)>,
) -> Result<Json<Inspection>> {
    let conversation = app.conversation(&caller, &label).await?;
    let message = message.into();
    let inspecting = app.engine.conversations().inspect(&conversation, &message, &*app.catalog);
    let found = app.payer(&caller.owner).await?.paying_for(inspecting).await?;
    let damda_engine::Inspection { report, files, passages, resent, summary, recalled } =
        found.ok_or_else(|| ApiError::not_found("answered message"))?;
    let base_url = app.base_url(&headers);
    let reading = tokio::task::spawn_blocking(move || {
        let link = |media: &MediaRef| app.link(&base_url, &conversation.owner, media);
        let file = |(media, fitted): (MediaRef, Result<Fitted, MediaError>)| {
            let parts: Result<Vec<_>, _> =
                fitted.and_then(|fitted| fitted.parts.into_iter().map(seen).collect());
            let error = parts.as_ref().err().map(ToString::to_string);
            SeenFile { original: link(&media), parts: parts.unwrap_or_default(), error }
        };
        Inspection {
            report,
            files: files.into_iter().map(file).collect(),
            passages: passages.into_iter().map(file).collect(),
            resent: resent.iter().map(link).collect(),
            summary,
            recalled,
        }
    });
    reading.await.map(Json).map_err(ApiError::internal)
}
