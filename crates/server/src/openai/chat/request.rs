//! A chat request, as the engine's question.

use std::num::NonZeroU32;

use damda_core::ToolChoice;
use damda_engine::TurnRequest;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::message::ChatMessage;
use crate::error::{ApiError, Result};
use crate::question::{
    Parameters, check_messages, choose_tool, custom_tools, function_tool, json_task, parameters,
    set_sampling,
};

/// Any other field is passed on if the model takes it, and else named in the report.
#[derive(Deserialize, ToSchema)]
pub(crate) struct ChatRequest {
    /// `provider/model`; left out or `default`, the configured one.
    pub(super) model: Option<String>,
    #[schema(min_items = 1)]
    messages: Vec<ChatMessage>,
    /// An end user of the key, who has a memory of their own.
    pub(super) user: Option<String>,
    stream: Option<bool>,
    stream_options: Option<StreamOptions>,
    #[schema(value_type = Option<u64>, minimum = 1)]
    max_tokens: Option<NonZeroU32>,
    #[schema(value_type = Option<u64>, minimum = 1)]
    max_completion_tokens: Option<NonZeroU32>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    stop: Option<Texts>,
    tools: Option<Vec<ChatTool>>,
    tool_choice: Option<Choice>,
    response_format: Option<ResponseFormat>,
    #[serde(flatten)]
    #[schema(ignore)]
    others: Parameters,
}

#[derive(Deserialize, ToSchema)]
struct StreamOptions {
    include_usage: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Texts {
    One(String),
    Many(Vec<String>),
}

impl From<Texts> for Vec<String> {
    fn from(texts: Texts) -> Self {
        match texts {
            Texts::One(text) => vec![text],
            Texts::Many(texts) => texts,
        }
    }
}

/// It holds the field that its `type` names.
#[derive(Deserialize, ToSchema)]
#[schema(as = Wrapped_Function)]
struct ChatTool {
    /// `function` or `custom`.
    r#type: Option<String>,
    function: Option<Function>,
    custom: Option<CustomTool>,
}

#[derive(Deserialize, ToSchema)]
struct CustomTool {
    name: String,
    description: Option<String>,
    #[schema(value_type = Option<Object>)]
    format: Option<Map<String, Value>>,
}

#[derive(Deserialize, ToSchema)]
struct Function {
    name: String,
    description: Option<String>,
    #[schema(value_type = Option<Object>)]
    parameters: Option<Map<String, Value>>,
    strict: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected none, auto, required, or a function by its name")]
enum Choice {
    Mode(ChoiceMode),
    Named { function: Function },
    Custom { custom: CustomTool },
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ChoiceMode {
    None,
    Auto,
    Required,
}

impl From<ChoiceMode> for Option<ToolChoice> {
    fn from(mode: ChoiceMode) -> Self {
        match mode {
            ChoiceMode::None => Some(ToolChoice::None),
            ChoiceMode::Auto => None,
            ChoiceMode::Required => Some(ToolChoice::Any),
        }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ResponseFormat {
    Text,
    JsonObject,
    JsonSchema { json_schema: NamedSchema },
}

#[derive(Deserialize, ToSchema)]
struct NamedSchema {
    description: Option<String>,
    #[schema(value_type = Option<Object>)]
    schema: Option<Map<String, Value>>,
}

impl ChatRequest {
    /// If it asks for a stream, whether that ends with the usage.
    pub(super) fn streams(&self) -> Option<bool> {
        let with_usage = self.stream_options.as_ref().and_then(|options| options.include_usage);
        (self.stream == Some(true)).then_some(with_usage == Some(true))
    }

    /// OpenAI's newer field for an end user.
    pub(super) fn safety_identifier(&self) -> Option<&str> {
        self.others.get("safety_identifier")?.as_str()
    }

    pub(super) async fn fill(self, question: &mut TurnRequest) -> Result<()> {
        let options = &mut question.options;
        let mut system = Vec::new();
        options.parameters = parameters(self.others)?;
        for (at, message) in self.messages.into_iter().enumerate() {
            let input = message.into_input(&mut system, &mut options.parameters);
            question.messages.extend(
                input.map_err(|problem| ApiError::invalid(format!("messages[{at}]"), problem))?,
            );
        }
        options.system = system.join("\n\n");
        check_messages(question, "messages")?;

        let options = &mut question.options;
        options.max_output_tokens =
            self.max_completion_tokens.or(self.max_tokens).map(NonZeroU32::get);
        let stops = self.stop.map(Vec::from).unwrap_or_default();
        set_sampling(options, self.temperature, self.top_p, ("stop", stops))?;
        for (at, tool) in self.tools.into_iter().flatten().enumerate() {
            let function = match tool {
                ChatTool { function: Some(function), .. } => function,
                ChatTool { custom: Some(CustomTool { name, description, format }), .. } => {
                    custom_tools::declare(options, name, description, format.as_ref());
                    continue;
                }
                ChatTool { r#type, .. } => {
                    let kind = r#type.unwrap_or_default();
                    let problem = format!(
                        "a tool needs `function` or `custom`; Damda has no `{kind:.40}` tool of its own"
                    );
                    return Err(ApiError::invalid(format!("tools[{at}]"), problem));
                }
            };
            if function.strict == Some(true) {
                options.parameters.insert("tools.function.strict".into(), true.into());
            }
            options.tools.push(function_tool(
                function.name,
                function.description,
                function.parameters,
            ));
        }
        let choice = self.tool_choice.and_then(|choice| match choice {
            Choice::Mode(mode) => mode.into(),
            Choice::Named { function } => Some(ToolChoice::Named(function.name)),
            Choice::Custom { custom } => Some(ToolChoice::Named(custom.name)),
        });
        choose_tool(options, choice)?;

        let (schema, description) = match self.response_format {
            None | Some(ResponseFormat::Text) => return Ok(()),
            Some(ResponseFormat::JsonObject) => (None, None),
            Some(ResponseFormat::JsonSchema { json_schema }) => {
                (json_schema.schema, json_schema.description)
            }
        };
        question.task = json_task("response_format", schema, description).await?;
        Ok(())
    }
}
