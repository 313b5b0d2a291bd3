//! Uploaded files. OpenAI and Anthropic have the same routes, with objects of their own.

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::response::Response;
use damda_store::Upload;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::api::media::serve_original;
use crate::body::Form;
use crate::caller::{Caller, EndUser};
use crate::error::{ApiError, Result};
use crate::extract::{self, Path, Query};
use crate::json::Json;
use crate::state::{App, Server};

/// OpenAI's own limit.
const LONGEST_PAGE: u32 = 10_000;

const PURPOSES: [&str; 6] = ["assistants", "batch", "fine-tune", "vision", "user_data", "evals"];

/// It has the fields of both vendors' objects.
#[derive(Serialize, ToSchema)]
pub(crate) struct FileObject {
    id: String,
    object: &'static str,
    r#type: &'static str,
    filename: String,
    /// The type that was detected.
    mime_type: String,
    bytes: u64,
    size_bytes: u64,
    /// Seconds since 1970, or a date and time if the request has `anthropic-version`.
    created_at: Value,
    purpose: String,
    status: &'static str,
    downloadable: bool,
}

impl FileObject {
    fn of(Upload { id, media, purpose, created_at, .. }: Upload, headers: &HeaderMap) -> Self {
        Self {
            id,
            object: "file",
            r#type: "file",
            filename: media.name,
            mime_type: media.mime,
            bytes: media.bytes,
            size_bytes: media.bytes,
            created_at: match headers.contains_key("anthropic-version") {
                true => created_at.to_string().into(),
                false => created_at.as_second().into(),
            },
            purpose,
            status: "processed",
            downloadable: true,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct FileList {
    object: &'static str,
    data: Vec<FileObject>,
    first_id: Option<String>,
    last_id: Option<String>,
    has_more: bool,
    /// The `page` or `after` of the next page.
    next_page: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct DeletedFile {
    id: String,
    object: &'static str,
    r#type: &'static str,
    deleted: bool,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form")]
struct UploadForm {
    #[schema(format = Binary)]
    file: String,
    /// One of OpenAI's, such as `user_data`. It is given back, and changes nothing.
    purpose: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct FileSelection {
    #[param(minimum = 1, maximum = 10_000)]
    limit: Option<u32>,
    /// The id of the last file on the page before.
    #[serde(alias = "after_id", alias = "page")]
    after: Option<String>,
    /// `asc`, or else newest first.
    order: Option<String>,
    purpose: Option<String>,
}

impl Server {
    async fn upload(&self, caller: &Caller, id: &str) -> Result<Upload> {
        let found = self.engine.conversations().upload(&caller.owner, id).await?;
        found.ok_or_else(|| ApiError::not_found("file for this key and user"))
    }
}

/// Upload a file, for requests to name by its id
#[utoipa::path(post, path = "/v1/files", tag = "Files", params(EndUser),
    request_body(content = inline(UploadForm), content_type = "multipart/form-data"),
    responses((status = 200, description = "The file", body = FileObject)),
)]
pub(crate) async fn upload_file(
    State(app): State<App>,
    caller: Caller,
    request: Request,
) -> Result<Json<FileObject>> {
    let headers = request.headers().clone();
    let mut received = Form::receive(&app, request).await?;
    let form = &mut received.value;
    let purpose = form.take("purpose").unwrap_or("user_data".into());
    if !PURPOSES.contains(&purpose.as_str()) {
        return Err(ApiError::invalid(
            "purpose",
            format!("expected one of {}", PURPOSES.join(", ")),
        ));
    }
    if let Some(name) = form.fields.keys().find(|name| name.starts_with("expires")) {
        return Err(ApiError::invalid(
            name,
            "a file is kept until it is deleted or retention ends",
        ));
    }
    let file = form.files.pop().filter(|_| form.files.is_empty());
    let file = file.ok_or_else(|| ApiError::invalid("file", "send exactly one"))?;
    let added = app.engine.conversations().add_upload(&caller.owner, file, purpose).await?;
    Ok(Json(FileObject::of(added.map_err(|error| ApiError::invalid("file", error))?, &headers)))
}

/// List the uploaded files
#[utoipa::path(get, path = "/v1/files", tag = "Files", params(FileSelection, EndUser),
    responses((status = 200, description = "A page", body = FileList)),
)]
pub(crate) async fn list_files(
    State(app): State<App>,
    caller: Caller,
    headers: HeaderMap,
    Query(selection): Query<FileSelection>,
) -> Result<Json<FileList>> {
    let limit = extract::count("limit", selection.limit, LONGEST_PAGE, LONGEST_PAGE)? as usize;
    let mut uploads = app.engine.conversations().uploads(&caller.owner).await?;
    if selection.order.as_deref() != Some("asc") {
        uploads.reverse();
    }
    if let Some(after) = &selection.after {
        let place = uploads.iter().position(|upload| upload.id == *after);
        uploads.drain(..=place.ok_or_else(|| ApiError::invalid("after", "no file has this id"))?);
    }
    uploads.retain(|upload| selection.purpose.as_ref().is_none_or(|it| *it == upload.purpose));
    let has_more = uploads.len() > limit;
    uploads.truncate(limit);
    let last_id = uploads.last().map(|upload| upload.id.clone());
    Ok(Json(FileList {
        object: "list",
        first_id: uploads.first().map(|upload| upload.id.clone()),
        next_page: last_id.clone().filter(|_| has_more),
        last_id,
        has_more,
        data: uploads.into_iter().map(|upload| FileObject::of(upload, &headers)).collect(),
    }))
}

/// Read what is known of an uploaded file
#[utoipa::path(get, path = "/v1/files/{id}", tag = "Files", params(("id" = String, Path), EndUser),
    responses((status = 200, description = "The file", body = FileObject)),
)]
pub(crate) async fn read_file(
    State(app): State<App>,
    caller: Caller,
    headers: HeaderMap,
    Path(id): Path<String>,
) -> Result<Json<FileObject>> {
    Ok(Json(FileObject::of(app.upload(&caller, &id).await?, &headers)))
}

/// Download an uploaded file
#[utoipa::path(get, path = "/v1/files/{id}/content", tag = "Files", params(("id" = String, Path), EndUser),
    responses((status = 200, description = "Its bytes", content(("*/*")))),
)]
pub(crate) async fn download_file(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    request: Request,
) -> Result<Response> {
    let upload = app.upload(&caller, &id).await?;
    serve_original(&app, &upload.owner, &upload.media, request.into_parts().0).await
}

/// Erase an uploaded file; conversations that it was sent in keep it
#[utoipa::path(delete, path = "/v1/files/{id}", tag = "Files", params(("id" = String, Path), EndUser),
    responses((status = 200, description = "It is erased", body = DeletedFile)),
)]
pub(crate) async fn delete_file(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<DeletedFile>> {
    app.engine.conversations().delete_upload(&app.upload(&caller, &id).await?).await?;
    Ok(Json(DeletedFile { id, object: "file", r#type: "file_deleted", deleted: true }))
}
