//! Searches an owner's messages.

use axum::extract::State;
use damda_engine::TurnError;
use damda_memory::Found;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::caller::{Caller, EndUser};
use crate::error::{ApiError, Result};
use crate::extract::{self, Query};
use crate::json::Json;
use crate::state::App;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Search {
    /// What to look for.
    q: String,
    /// 10 unless given.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Matches {
    data: Vec<Match>,
    /// What fell short, such as an embedding model that failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Match {
    /// Its name, or else its id.
    conversation: String,
    /// That conversation's title.
    title: String,
    id: String,
    /// The piece of the message, or of its attachment, that matched best.
    text: String,
    #[schema(value_type = String, format = DateTime)]
    created_at: Timestamp,
    score: f32,
}

/// Find messages by keyword and meaning, the best first
#[utoipa::path(get, path = "/api/memory/search", tag = "Memory", params(Search, EndUser), responses(
    (status = 200, description = "The matches", body = Matches),
))]
pub(crate) async fn search(
    State(app): State<App>,
    caller: Caller,
    Query(search): Query<Search>,
) -> Result<Json<Matches>> {
    let limit = extract::count("limit", search.limit, 10, super::LONGEST_PAGE)? as usize;
    if search.q.trim().is_empty() {
        return Err(ApiError::invalid("q", "say what to look for"));
    }
    let _slot = app.turn_slot(&caller.owner).await?;
    let mut notes = Vec::new();
    let found = match app.engine.find_owner(&caller.owner).await? {
        Some(owner) => {
            let searching = app.engine.memory().search_now(&owner, &search.q, limit, &mut notes);
            app.payer(&caller.owner).await?.paying_for(searching).await
        }
        None => Ok(Vec::new()),
    };
    let row = |Found { conversation, message, excerpt, score, .. }| Match {
        conversation: conversation.label().into(),
        title: conversation.title,
        id: message.id.to_string(),
        text: excerpt,
        created_at: message.created_at,
        score,
    };
    Ok(Json(Matches {
        data: found.map_err(TurnError::from)?.into_iter().map(row).collect(),
        notes,
    }))
}
