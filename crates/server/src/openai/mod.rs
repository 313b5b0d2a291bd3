//! OpenAI's routes.

pub(crate) mod chat;
pub(crate) mod embeddings;
pub(crate) mod images;
pub(crate) mod models;
pub(crate) mod speech;
mod subtitles;
pub(crate) mod transcriptions;

use std::collections::BTreeMap;
use std::sync::Arc;

use damda_core::{ChatModel, Usage};
use damda_engine::{Charge, InputMessage, Models, Report, TurnRequest};
use serde_json::{Value, json};

use crate::caller::Caller;
use crate::error::{ApiError, Result};
use crate::run::program_accepts;
use crate::state::Server;

type Parameters = BTreeMap<String, Value>;

const MAX_PARAMETERS: usize = 64;

/// A request's other fields, without those that ask for what happens anyway.
fn parameters(mut fields: Parameters) -> Result<Parameters> {
    fields.retain(|name, value| match name.as_str() {
        _ if value.is_null() => false,
        "n" | "speed" => value.as_f64() != Some(1.0),
        "presence_penalty" | "frequency_penalty" => value.as_f64() != Some(0.0),
        "logprobs" | "store" | "stream" => *value != false,
        "parallel_tool_calls" => *value != true,
        "modalities" => *value != json!(["text"]),
        _ => true,
    });
    if fields.len() > MAX_PARAMETERS || fields.keys().any(|name| damda_core::name(name).is_err()) {
        let message =
            format!("a request may have {MAX_PARAMETERS} further fields, each with a short name");
        return Err(ApiError::bad_request("invalid_value", message));
    }
    Ok(fields)
}

fn left_out(name: &str) -> String {
    format!("`{name}` was left out: Damda does not take it here")
}

/// A turn in which `maker` makes a file from `words`.
fn making(
    caller: &Caller,
    maker: Arc<dyn ChatModel>,
    words: &str,
    parameters: Parameters,
) -> TurnRequest {
    let models = Models {
        chat: maker,
        fallbacks: Vec::new(),
        vision: None,
        spare_vision: None,
        summary: None,
    };
    let mut question = TurnRequest::new(caller.owner.clone(), models, program_accepts());
    question.messages = vec![InputMessage::by_user(words, Vec::new())];
    question.options.parameters = parameters;
    question
}

impl Server {
    /// Makes room in the caller's limits for a call that is no turn.
    async fn charge(
        &self,
        caller: &Caller,
        purpose: &'static str,
        model: &str,
        most: Usage,
    ) -> Result<Charge> {
        Ok(self.payer(&caller.owner).await?.charge(purpose, model, most, None).await?)
    }

    /// Counts such a call in the metrics, and starts its report.
    fn report_of(&self, model: &str, usage: Usage) -> Report {
        let cost_usd = self.catalog.prices(model).map(|prices| prices.cost(usage));
        self.metrics.count_tokens(model, usage, cost_usd);
        Report { cost_usd, ..Report::default() }
    }
}
