//! A conversation's prompts and a key's usage, as figures with their charts.

use std::collections::BTreeMap;

use axum::extract::State;
use damda_engine::Spent;
use jiff::{Timestamp, ToSpan};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::conversations::Which;
use super::usage::Period;
use crate::caller::{Caller, EndUser};
use crate::charts::{self, MAX_SERIES};
use crate::error::{ApiError, Result};
use crate::extract::{self, Path, Query};
use crate::json::Json;
use crate::state::App;

const MAX_TURNS: u32 = 2000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Size {
    /// In pixels; 640 unless given.
    #[param(minimum = 1, maximum = 2000)]
    width: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct PromptChart {
    /// The estimated tokens in each of the last 2,000 turns' prompts, oldest first.
    sent: Vec<u64>,
    /// What each would have been with the whole conversation sent again.
    resent: Vec<u64>,
    svg: String,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct UsageCharts {
    /// As from `/api/usage`.
    data: Vec<Spent>,
    /// In the order of the charts' series, the most used first. The sixth series holds all the rest.
    models: Vec<String>,
    tokens_svg: String,
    /// Null if no model's prices are known.
    cost_svg: Option<String>,
}

impl Size {
    fn width(&self) -> Result<u32> {
        extract::count("width", self.width, 640, 2000)
    }
}

/// Chart a conversation's prompt tokens by turn, against resending everything
#[utoipa::path(get, path = "/api/conversations/{id}/chart", tag = "Conversations", params(Which, Size, EndUser), responses(
    (status = 200, description = "The figures and the chart", body = PromptChart),
))]
pub(crate) async fn chart_prompts(
    State(app): State<App>,
    caller: Caller,
    Path(label): Path<String>,
    Query(size): Query<Size>,
) -> Result<Json<PromptChart>> {
    let conversation = app.conversation(&caller, &label).await?;
    let turns = app.engine.conversations().prompt_sizes(&conversation, MAX_TURNS).await?;
    let (sent, resent): (Vec<_>, Vec<_>) = turns
        .iter()
        .map(|tokens| (u64::from(tokens.total()), u64::from(tokens.total()) + tokens.saved))
        .unzip();
    let svg = charts::lines(&[&sent, &resent], size.width()?).map_err(ApiError::internal)?;
    Ok(Json(PromptChart { sent, resent, svg }))
}

/// Chart tokens and cost by day and model
#[utoipa::path(get, path = "/api/usage/chart", tag = "Operation", params(Period, Size, EndUser), responses(
    (status = 200, description = "The figures and the charts", body = UsageCharts),
))]
pub(crate) async fn chart_usage(
    State(app): State<App>,
    caller: Caller,
    Query(period): Query<Period>,
    Query(size): Query<Size>,
) -> Result<Json<UsageCharts>> {
    let count = period.days()?;
    let width = size.width()?;
    let data = app.spent(caller, &period).await?;
    let first = app
        .engine
        .timezone()
        .to_datetime(Timestamp::now())
        .date()
        .saturating_sub(i32::from(count - 1).days());
    let days: Vec<_> = first.series(1.day()).take(count.into()).collect();
    let mut totals = BTreeMap::<&str, u64>::new();
    data.iter().for_each(|row| *totals.entry(&row.model).or_default() += row.total_tokens);
    let mut models: Vec<String> = totals.keys().map(|&model| model.into()).collect();
    models.sort_by_key(|model| std::cmp::Reverse(totals[model.as_str()]));
    let chart = |amount: fn(&Spent) -> f64, unit| {
        let mut series = vec![vec![0.0; days.len()]; models.len().min(MAX_SERIES)];
        for row in &data {
            let model = models.iter().take(MAX_SERIES).position(|model| *model == row.model);
            if let Ok(day) = days.binary_search(&row.day) {
                series[model.unwrap_or(MAX_SERIES - 1)][day] += amount(row);
            }
        }
        charts::stacks(&days, &series, unit, width).map_err(ApiError::internal)
    };
    let has_prices = data.iter().any(|row| row.cost_usd.is_some());
    let cost_svg = has_prices.then(|| chart(|row| row.cost_usd.unwrap_or(0.0), "$")).transpose()?;
    let tokens_svg = chart(|row| row.total_tokens as f64, "")?;
    Ok(Json(UsageCharts { data, models, tokens_svg, cost_svg }))
}
