//! A Messages request, as the engine's question.

use std::num::NonZeroU32;

use axum::http::StatusCode;
use damda_core::{ContentHash, ToolChoice};
use damda_engine::TurnRequest;
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::content::{Block, MessageParam, items_of};
use crate::body::TextOrList;
use crate::error::{ApiError, Result};
use crate::question::{
    Parameters, check_messages, choose_tool, function_tool, json_task, parameters, set_sampling,
    take_texts,
};

/// Any other field is passed on if the model takes it, and else named in the report.
#[derive(Deserialize, ToSchema)]
pub(crate) struct MessagesRequest {
    /// `provider/model`; left out or `default`, the configured one.
    pub(super) model: Option<String>,
    #[schema(min_items = 1)]
    messages: Vec<MessageParam>,
    #[schema(inline)]
    system: Option<TextOrList<Block>>,
    #[schema(value_type = Option<u64>, minimum = 1)]
    max_tokens: Option<NonZeroU32>,
    pub(super) stream: Option<bool>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    stop_sequences: Option<Vec<String>>,
    tools: Option<Vec<ToolParam>>,
    tool_choice: Option<ToolChoiceParam>,
    #[schema(inline)]
    metadata: Option<Metadata>,
    thinking: Option<ThinkingParam>,
    output_config: Option<OutputConfig>,
    /// The earlier place of `output_config.format`.
    output_format: Option<OutputFormat>,
    thread: Option<ThreadParam>,
    #[serde(flatten)]
    #[schema(ignore)]
    others: Parameters,
}

#[derive(Deserialize, ToSchema)]
struct Metadata {
    /// An end user of the key, who has a memory of their own.
    user_id: Option<String>,
}

#[derive(Deserialize, ToSchema)]
struct ToolParam {
    /// Only `custom`, or none.
    r#type: Option<String>,
    name: Option<String>,
    description: Option<String>,
    #[schema(value_type = Option<Object>)]
    input_schema: Option<Map<String, Value>>,
    strict: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
struct ToolChoiceParam {
    /// `auto`, `any`, `tool` or `none`.
    r#type: String,
    name: Option<String>,
    disable_parallel_tool_use: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
struct ThinkingParam {
    /// `adaptive`, `enabled` or `disabled`.
    r#type: String,
    // A `u32` would be described as a signed one, whose range is smaller.
    #[schema(value_type = Option<u64>)]
    budget_tokens: Option<u32>,
}

#[derive(Default, Deserialize, ToSchema)]
struct OutputConfig {
    format: Option<OutputFormat>,
    effort: Option<String>,
    #[serde(flatten)]
    #[schema(ignore)]
    others: Parameters,
}

/// Damda keeps no threads. Anthropic's SDKs answer `thread_not_found` by sending the whole history.
#[derive(Deserialize, ToSchema)]
struct ThreadParam {
    /// Only `create`.
    r#type: String,
}

#[derive(Deserialize, ToSchema)]
struct OutputFormat {
    #[schema(value_type = Object)]
    schema: Map<String, Value>,
}

impl MessagesRequest {
    /// Anthropic takes longer ids than a name may be, so those count by their hash.
    pub(super) fn end_user(&self) -> Option<String> {
        let id = self.metadata.as_ref()?.user_id.as_deref()?;
        let is_too_long = !id.trim().is_empty() && damda_core::name(id).is_err();
        Some(if is_too_long { ContentHash::of(id).to_string() } else { id.to_owned() })
    }

    /// Programs that did not ask for thinking take the first block to be the text.
    pub(super) fn shows_thinking(&self) -> bool {
        self.thinking.as_ref().is_some_and(|thinking| thinking.r#type != "disabled")
    }

    pub(super) async fn fill(self, question: &mut TurnRequest) -> Result<()> {
        if self.thread.is_some_and(|thread| thread.r#type != "create") {
            let problem = "Damda keeps no threads; send the whole history";
            return Err(ApiError::new(StatusCode::NOT_FOUND, "thread_not_found", problem));
        }
        let items = self.system.map(items_of).transpose();
        let mut items =
            items.map_err(|problem| ApiError::invalid("system", problem))?.unwrap_or_default();
        let mut system = take_texts(&mut items);
        if !items.is_empty() {
            return Err(ApiError::invalid("system", "it holds only text"));
        }
        for (at, message) in self.messages.into_iter().enumerate() {
            let inputs = message.into_inputs(&mut system);
            let invalid = |problem| ApiError::invalid(format!("messages[{at}]"), problem);
            question.messages.extend(inputs.map_err(invalid)?);
        }
        question.options.system = system.join("\n\n");
        check_messages(question, "messages")?;

        let options = &mut question.options;
        options.parameters = parameters(self.others)?;
        options.max_output_tokens = self.max_tokens.map(NonZeroU32::get);
        let stops = ("stop_sequences", self.stop_sequences.unwrap_or_default());
        set_sampling(options, self.temperature, self.top_p, stops)?;
        for (at, tool) in self.tools.into_iter().flatten().enumerate() {
            let invalid = |problem: String| ApiError::invalid(format!("tools[{at}]"), problem);
            if let Some(kind) = tool.r#type.filter(|kind| kind != "custom") {
                return Err(invalid(format!(
                    "`{kind}` is a tool of Anthropic's own; Damda takes only tools with an `input_schema`"
                )));
            }
            if tool.strict == Some(true) {
                options.parameters.insert("tools.strict".into(), true.into());
            }
            let name = tool.name.ok_or_else(|| invalid("it has no `name`".into()))?;
            options.tools.push(function_tool(name, tool.description, tool.input_schema));
        }
        if let Some(ToolChoiceParam { r#type, name, disable_parallel_tool_use }) = self.tool_choice
        {
            if disable_parallel_tool_use == Some(true) {
                options.parameters.insert("parallel_tool_calls".into(), false.into());
            }
            let choice = match (r#type.as_str(), name) {
                ("auto", _) => None,
                ("none", _) => Some(ToolChoice::None),
                ("any", _) => Some(ToolChoice::Any),
                ("tool", Some(name)) => Some(ToolChoice::Named(name)),
                _ => {
                    return Err(ApiError::invalid(
                        "tool_choice",
                        "expected auto, any, none, or a tool by its name",
                    ));
                }
            };
            choose_tool(options, choice)?;
        }
        let OutputConfig { format, effort, others } = self.output_config.unwrap_or_default();
        options.parameters.extend(parameters(others)?);
        if self.thinking.as_ref().is_some_and(|thinking| thinking.r#type == "adaptive") {
            options.parameters.insert("reasoning.summary".into(), "auto".into());
        }
        let by_budget =
            self.thinking.and_then(|thinking| thinking.budget_tokens).map(|tokens| match tokens {
                ..4096 => "low",
                4096..16_384 => "medium",
                _ => "high",
            });
        let effort = effort.or(by_budget.map(str::to_owned));
        options.parameters.extend(effort.map(|effort| ("reasoning_effort".into(), effort.into())));
        if let Some(OutputFormat { schema }) = format.or(self.output_format) {
            question.task = json_task("output_config.format", Some(schema), None).await?;
        }
        Ok(())
    }
}
