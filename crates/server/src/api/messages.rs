//! Reads a conversation's messages, and their turns' reports.

use axum::extract::State;
use axum::http::HeaderMap;
use damda_core::{Message, Part, Role, Usage};
use damda_engine::{Report, TurnSummary};
use damda_store::Page;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::conversations::Which;
use super::{LONGEST_PAGE, List, USUAL_PAGE};
use crate::caller::{Caller, EndUser};
use crate::error::{ApiError, Result};
use crate::extract::{self, Path, Query};
use crate::json::Json;
use crate::links::MediaLink;
use crate::markdown;
use crate::state::App;

#[derive(Serialize, ToSchema)]
#[schema(as = Message)]
pub(crate) struct Row {
    id: String,
    /// Its place in the conversation, from 1.
    seq: u64,
    /// `user`, `assistant`, `tool`, `system` or `summary`.
    role: &'static str,
    name: Option<String>,
    text: String,
    /// A reply's Markdown, rendered and sanitized; only with `html=true`.
    #[serde(skip_serializing_if = "Option::is_none")]
    html: Option<String>,
    /// `active`, `summarized`, `superseded` or `failed`.
    status: &'static str,
    /// Whether its turn was stopped or failed. Such a reply is only the part that was shown.
    interrupted: bool,
    /// As in an export: text, media, refused, tool_call, tool_result, reasoning or opaque.
    #[schema(value_type = Vec<Object>)]
    parts: Vec<Part>,
    media: Vec<MediaLink>,
    #[schema(value_type = Option<Tokens>)]
    usage: Option<Usage>,
    model: Option<String>,
    /// What became of a question; only with `turns=true`.
    #[serde(skip_serializing_if = "Option::is_none")]
    turn: Option<TurnSummary>,
    #[schema(value_type = String, format = DateTime)]
    created_at: Timestamp,
}

#[derive(ToSchema)]
#[schema(as = Usage)]
#[expect(dead_code, reason = "it only describes `Usage`")]
pub(crate) struct Tokens {
    prompt_tokens: u32,
    completion_tokens: u32,
    total_tokens: u32,
    cached_tokens: u32,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Selection {
    /// 100 unless given.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
    /// A message's id, such as the `next` of the page before.
    after: Option<String>,
    /// As `after`, but the page begins with this message.
    from: Option<String>,
    /// Whether replies come as HTML too.
    html: Option<bool>,
    /// Whether each question comes with its `turn`.
    turns: Option<bool>,
    order: Option<Order>,
    /// Only messages with one of these statuses, joined by commas.
    status: Option<String>,
}

#[derive(PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Order {
    Asc,
    Desc,
}

/// List a conversation's messages, oldest first
#[utoipa::path(get, path = "/api/conversations/{id}/messages", tag = "Conversations",
    params(Which, Selection, EndUser),
    responses((status = 200, description = "A page", body = List<Row>)),
)]
pub(crate) async fn list_messages(
    State(app): State<App>,
    caller: Caller,
    headers: HeaderMap,
    Path(label): Path<String>,
    Query(selection): Query<Selection>,
) -> Result<Json<List<Row>>> {
    let conversation = app.conversation(&caller, &label).await?;
    let stored = app.engine.conversations();
    let limit = extract::count("limit", selection.limit, USUAL_PAGE, LONGEST_PAGE)?;
    let names = selection.status.iter().flat_map(|names| names.split(','));
    let statuses = names.map(|name| serde_json::from_value(name.trim().to_lowercase().into()));
    let mut page = Page {
        after_seq: None,
        limit: limit + 1,
        newest_first: selection.order == Some(Order::Desc),
        statuses: statuses
            .collect::<Result<_, _>>()
            .map_err(|error| ApiError::invalid("status", error))?,
    };
    let back = if page.newest_first { 1 } else { -1 };
    for (param, id, step) in [("from", selection.from, back), ("after", selection.after, 0)] {
        let Some(id) = id else { continue };
        let unknown = || ApiError::invalid(param, "the conversation has no message with this id");
        let known = stored.message(&conversation, &id.into()).await?.ok_or_else(unknown)?;
        page.after_seq = Some(known.seq.saturating_add_signed(step));
    }
    let found = stored.messages(&conversation, page).await?;
    let seqs = || found.iter().map(|message| message.seq);
    let mut turns = match seqs().min().zip(seqs().max()).filter(|_| selection.turns == Some(true)) {
        Some((first, last)) => stored.turn_summaries(&conversation, first..=last).await?,
        None => Default::default(),
    };
    let base_url = app.base_url(&headers);
    let has_html = selection.html == Some(true);
    let row = move |message: Message| Row {
        html: (has_html && message.role == Role::Assistant)
            .then(|| markdown::to_html(&message.text())),
        turn: turns.remove(&message.id),
        id: message.id.to_string(),
        seq: message.seq,
        role: message.role.as_str(),
        text: message.text(),
        status: message.status.as_str(),
        interrupted: message.is_interrupted,
        media: message
            .media()
            .map(|media| app.link(&base_url, &conversation.owner, media))
            .collect(),
        name: message.name,
        parts: message.parts,
        usage: message.usage,
        model: message.model,
        created_at: message.created_at,
    };
    let listing = move || Json(List::page(found, limit, |last| last.id.to_string(), row));
    if has_html {
        tokio::task::spawn_blocking(listing).await.map_err(ApiError::internal)
    } else {
        Ok(listing())
    }
}

/// Read the report of a turn
#[utoipa::path(get, path = "/api/conversations/{id}/messages/{message}/report", tag = "Conversations",
    params(Which, ("message" = String, Path, description = "The id of its question or its reply."), EndUser),
    responses((status = 200, description = "The report", body = Report)),
)]
pub(crate) async fn read_report(
    State(app): State<App>,
    caller: Caller,
    Path((label, message)): Path<(String, String)>,
) -> Result<Json<Report>> {
    let conversation = app.conversation(&caller, &label).await?;
    let report = app.engine.conversations().report(&conversation, Some(&message.into())).await?;
    report.map(Json).ok_or_else(|| ApiError::not_found("finished turn with this message"))
}
