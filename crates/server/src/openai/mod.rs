//! OpenAI's routes.

pub(crate) mod chat;
pub(crate) mod embeddings;
pub(crate) mod images;
pub(crate) mod models;
pub(crate) mod responses;
pub(crate) mod speech;
mod subtitles;
pub(crate) mod transcriptions;

use std::sync::Arc;

use damda_core::{ChatModel, Usage};
use damda_engine::{Charge, InputMessage, Models, Report, TurnRequest};
use serde_json::{Value, json};

use crate::caller::Caller;
use crate::error::Result;
use crate::question::{Parameters, parameters};
use crate::run::program_accepts;
use crate::state::Server;

fn left_out(name: &str) -> String {
    format!("`{name}` was left out: Damda does not take it here")
}

/// A source for which the provider names no stretch of the text stands for all of it.
fn url_citations(report: &Report, text: &str) -> impl Iterator<Item = Value> {
    report.citations.iter().filter_map(|citation| {
        let url = citation.url.as_ref()?;
        Some(json!({
            "url": url,
            "title": citation.title.as_ref().unwrap_or(url),
            "start_index": citation.start_index.unwrap_or(0),
            "end_index": citation.end_index.unwrap_or_else(|| text.chars().count() as u32),
        }))
    })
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
