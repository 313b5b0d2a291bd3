//! Image generation.

use axum::extract::State;
use damda_engine::Report;
use damda_store::RetryKey;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Parameters, making, parameters};
use crate::body::{Received, base64, data_url};
use crate::caller::{Caller, EndUser};
use crate::catalog;
use crate::error::{ApiError, Result};
use crate::extract;
use crate::json::Json;
use crate::question::Mode;
use crate::run::Running;
use crate::state::App;

/// `size`, `quality` and the like are passed on if the model takes them, and else named in the
/// report.
#[derive(Deserialize, ToSchema)]
pub(crate) struct ImageRequest {
    /// Left out or `default`, the configured `image_model`.
    model: Option<String>,
    prompt: String,
    #[schema(minimum = 1, maximum = 10)]
    n: Option<u32>,
    response_format: Option<ImageForm>,
    stream: Option<bool>,
    user: Option<String>,
    #[serde(flatten)]
    #[schema(ignore)]
    others: Parameters,
}

/// Nothing is kept, so `url` gives a data URL.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum ImageForm {
    B64Json,
    Url,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ImageList {
    created: i64,
    data: Vec<Image>,
    damda: Report,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Image {
    B64Json(String),
    Url(String),
}

/// Make pictures
#[utoipa::path(post, path = "/v1/images/generations", tag = "OpenAI", params(EndUser), request_body = ImageRequest,
    responses((status = 200, description = "The pictures", body = ImageList)),
)]
pub(crate) async fn paint(
    State(app): State<App>,
    mut caller: Caller,
    Received { value: request, retry_key, permit }: Received<ImageRequest>,
) -> Result<Json<ImageList>> {
    caller.name_user(request.user.as_deref().filter(|user| !user.is_empty()))?;
    if request.stream == Some(true) {
        return Err(ApiError::invalid("stream", "pictures are not streamed; leave it out"));
    }
    let wanted = extract::count("n", request.n, 1, 10)?;
    let others = parameters(request.others)?;
    let painter =
        app.catalog.painter(catalog::named(&request.model)).map_err(ApiError::no_model)?;
    let mut data = Vec::new();
    let mut report = Report::default();
    // One call a picture, since few providers make several at once.
    for number in 0..wanted {
        let mut question = making(&caller, painter.clone(), &request.prompt, others.clone());
        question.retry_key = retry_key
            .clone()
            .map(|retry| RetryKey { key: format!("{}\n{number}", retry.key), ..retry });
        let running =
            Running::start(&app, &caller, question, Mode::Stateless, false, permit.clone());
        let answer = running.await?.answer().await?;
        for (source, mime, _) in answer.files.iter().map(|made| made.file()) {
            data.push(match request.response_format {
                Some(ImageForm::Url) => Image::Url(data_url(source, mime)?),
                Some(ImageForm::B64Json) | None => Image::B64Json(base64(&source.bytes()?)),
            });
        }
        let cost_usd = answer.report.cost_usd.map(|cost| cost + report.cost_usd.unwrap_or(0.0));
        report = Report { cost_usd, ..answer.report };
    }
    report.notes.extend(catalog::stand_in(&request.model, &painter.profile().name));
    Ok(Json(ImageList { created: Timestamp::now().as_second(), data, damda: report }))
}
