//! The list of models.

use axum::extract::State;
use serde::Serialize;
use utoipa::{OpenApi, ToSchema};

use crate::caller::Caller;
use crate::error::{ApiError, Result};
use crate::extract::Path;
use crate::json::Json;
use crate::state::App;

#[derive(OpenApi)]
#[openapi(paths(read_model))]
pub(crate) struct Document;

#[derive(Serialize, ToSchema)]
pub(crate) struct Model {
    /// `provider/model`.
    id: String,
    object: &'static str,
    created: u32,
    /// The provider.
    owned_by: String,
}

impl From<String> for Model {
    fn from(id: String) -> Self {
        let owned_by = id.split('/').next().unwrap_or_default().to_owned();
        Self { id, object: "model", created: 0, owned_by }
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ModelList {
    object: &'static str,
    data: Vec<Model>,
}

/// List the models that may be used
#[utoipa::path(get, path = "/v1/models", tag = "OpenAI", responses(
    (status = 200, description = "The configured chat model comes first", body = ModelList),
))]
pub(crate) async fn list_models(State(app): State<App>, _: Caller) -> Json<ModelList> {
    let data = app.catalog.names().await.into_iter().map(Model::from).collect();
    Json(ModelList { object: "list", data })
}

/// Read one model of the list
#[utoipa::path(get, path = "/v1/models/{model}", tag = "OpenAI", params(("model" = String, Path)), responses(
    (status = 200, description = "The model", body = Model),
))]
pub(crate) async fn read_model(
    State(app): State<App>,
    _: Caller,
    Path(name): Path<String>,
) -> Result<Json<Model>> {
    let names = app.catalog.names().await;
    let usual = names.first().and_then(|first| first.split('/').next()).unwrap_or_default();
    let found = names.iter().find(|known| **known == name || **known == format!("{usual}/{name}"));
    let missing = || ApiError::no_model("there is no such model; /v1/models lists them".into());
    Ok(Json(found.cloned().ok_or_else(missing)?.into()))
}
