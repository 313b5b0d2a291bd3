//! An answer as a response object.

use damda_core::{Message, Part};
use damda_engine::{CutShort, Report};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::id::ResponseId;
use crate::openai::url_citations;
use crate::question::custom_tools;
use crate::run::{reasoning_in, text_in};

/// What a response repeats of its request. None of it is stored.
#[derive(Clone, Serialize, ToSchema)]
pub(super) struct Echo {
    pub(super) instructions: Option<String>,
    pub(super) previous_response_id: Option<String>,
    #[schema(value_type = Vec<Object>)]
    pub(super) tools: Vec<Value>,
    pub(super) tool_choice: Value,
    pub(super) parallel_tool_calls: bool,
    pub(super) temperature: Option<f64>,
    pub(super) top_p: Option<f64>,
    #[schema(value_type = Object)]
    pub(super) metadata: Map<String, Value>,
}

impl Default for Echo {
    fn default() -> Self {
        Self {
            instructions: None,
            previous_response_id: None,
            tools: Vec::new(),
            tool_choice: "auto".into(),
            parallel_tool_calls: true,
            temperature: None,
            top_p: None,
            metadata: Map::new(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ResponseObject {
    id: String,
    object: &'static str,
    created_at: i64,
    /// `completed` or `incomplete`, and in a stream also `in_progress` and `failed`.
    pub(super) status: &'static str,
    /// The model that answered, which may be a fallback.
    model: String,
    pub(super) output: Vec<OutputItem>,
    #[schema(value_type = Option<Object>)]
    pub(super) error: Option<Value>,
    #[schema(value_type = Option<Object>)]
    incomplete_details: Option<Value>,
    #[schema(value_type = Option<Object>)]
    usage: Option<Value>,
    #[serde(flatten)]
    echo: Echo,
    #[serde(skip_serializing_if = "Option::is_none")]
    damda: Option<Report>,
}

#[derive(Clone, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum OutputItem {
    Reasoning {
        id: String,
        #[schema(value_type = Vec<Object>)]
        summary: Vec<Value>,
    },
    Message {
        id: String,
        status: &'static str,
        role: &'static str,
        #[schema(value_type = Vec<Object>)]
        content: Vec<Value>,
    },
    FunctionCall {
        id: String,
        status: &'static str,
        call_id: String,
        name: String,
        arguments: String,
    },
    CustomToolCall {
        id: String,
        status: &'static str,
        call_id: String,
        name: String,
        input: String,
    },
    /// A picture that the model made, as base64.
    ImageGenerationCall { id: String, status: &'static str, result: String },
}

pub(super) fn text_part(text: &str, annotations: &[Value]) -> Value {
    json!({"type": "output_text", "text": text, "annotations": annotations, "logprobs": []})
}

pub(super) fn summary_part(text: &str) -> Value {
    json!({"type": "summary_text", "text": text})
}

impl ResponseObject {
    pub(super) fn begun(id: &ResponseId, echo: Echo, model: &str) -> Self {
        Self {
            id: id.with_prefix("resp"),
            object: "response",
            created_at: Timestamp::now().as_second(),
            status: "in_progress",
            model: model.to_owned(),
            output: Vec::new(),
            error: None,
            incomplete_details: None,
            usage: None,
            echo,
            damda: None,
        }
    }

    pub(super) fn finished(id: &ResponseId, echo: Echo, reply: &Message, report: Report) -> Self {
        let reason = report.cut_short.map(|cause| match cause {
            CutShort::Length => "max_output_tokens",
            CutShort::ContentFilter => "content_filter",
        });
        let status = if reason.is_some() { "incomplete" } else { "completed" };
        let text = Some(text_in(reply)).filter(|text| !text.is_empty());
        let reasoning = reasoning_in(reply).map(|text| OutputItem::Reasoning {
            id: id.of_reasoning(),
            summary: vec![summary_part(text)],
        });
        let mut annotations: Vec<_> =
            url_citations(&report, text.as_deref().unwrap_or_default()).collect();
        annotations.iter_mut().for_each(|citation| citation["type"] = "url_citation".into());
        let message = text.map(|text| OutputItem::Message {
            id: id.of_message(),
            status,
            role: "assistant",
            content: vec![text_part(&text, &annotations)],
        });
        let calls = reply.parts.iter().filter_map(|part| match part {
            Part::ToolCall { id, name, arguments } => {
                Some((id.clone(), name.clone(), arguments.clone()))
            }
            _ => None,
        });
        let calls = calls.enumerate().map(|(index, (call_id, name, arguments))| {
            let (id, status) = (id.of_call(index), "completed");
            match custom_tools::input_of(&arguments) {
                Some(input) => OutputItem::CustomToolCall { id, status, call_id, name, input },
                None => OutputItem::FunctionCall { id, status, call_id, name, arguments },
            }
        });
        let usage = reply.usage.unwrap_or_default();
        Self {
            created_at: reply.created_at.as_second(),
            status,
            output: reasoning.into_iter().chain(message).chain(calls).collect(),
            incomplete_details: reason.map(|reason| json!({"reason": reason})),
            usage: Some(json!({
                "input_tokens": usage.prompt_tokens,
                "input_tokens_details": {
                    "cached_tokens": usage.cached_tokens,
                    "cache_write_tokens": usage.cache_write_tokens,
                },
                "output_tokens": usage.completion_tokens,
                // Reasoning is counted in the output, and not apart.
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": usage.total_tokens,
            })),
            damda: Some(report),
            ..Self::begun(id, echo, reply.model.as_deref().unwrap_or_default())
        }
    }
}
