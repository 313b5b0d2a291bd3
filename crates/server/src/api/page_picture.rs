//! Draws the page that a value's evidence points to.

use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use damda_media::MediaError;
use utoipa::ToSchema;

use super::turn::Upload;
use crate::body::{Form, Received};
use crate::caller::{Caller, EndUser};
use crate::error::{ApiError, Result};
use crate::state::App;

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form")]
struct PageForm {
    /// A PDF or a picture.
    file: Upload,
    /// From 1; the first unless given.
    #[schema(minimum = 1)]
    page: Option<u32>,
}

/// Draw one page of a PDF or a picture, upright; nothing is stored
#[utoipa::path(post, path = "/api/page-pictures", tag = "Conversations", params(EndUser),
    request_body(content = PageForm, content_type = "multipart/form-data"),
    responses((status = 200, description = "The page. An evidence's `box` is in fractions of it", content(("image/jpeg")))),
)]
pub(crate) async fn draw_page(
    State(app): State<App>,
    caller: Caller,
    request: Request,
) -> Result<impl IntoResponse> {
    let Received { value: mut form, permit: _permit, .. } = Form::receive(&app, request).await?;
    let page = form.take("page").map_or(Ok(1), |page| page.trim().parse());
    let page = page.map_err(|_| ApiError::invalid("page", "it must be a whole number"))?;
    let input = form.only_file()?.input;
    let _slot = app.turn_slot(&caller.owner).await?;
    let input = input.map_err(refusal)?.with_owner(app.engine.owner(&caller.owner).await?);
    let drawing = app.engine.attachments().stateless_media().page_picture(&input, page);
    let picture = Box::pin(drawing).await.map_err(refusal)?;
    Ok(([(CONTENT_TYPE, "image/jpeg"), (CACHE_CONTROL, "no-store")], picture))
}

fn refusal(error: MediaError) -> ApiError {
    match error {
        MediaError::Io(cause) => ApiError::internal(cause),
        other => ApiError::invalid("file", other),
    }
}
