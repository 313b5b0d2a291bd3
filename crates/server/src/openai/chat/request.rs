//! A chat request, as the engine's question.

use std::num::NonZeroU32;

use damda_core::{Tool, ToolChoice};
use damda_engine::{InputItem, InputMessage, TurnRequest};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::message::ChatMessage;
use crate::body::MAX_FILES;
use crate::error::{ApiError, Result};
use crate::openai::{Parameters, parameters};

const MAX_STOPS: usize = 16;
const MAX_STOP_BYTES: usize = 1000;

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
    #[schema(value_type = Option<u32>, minimum = 1)]
    max_tokens: Option<NonZeroU32>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    max_completion_tokens: Option<NonZeroU32>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    stop: Option<Texts>,
    tools: Option<Vec<Wrapped<Function>>>,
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
pub(crate) enum Texts {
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

/// Only tools of the type `function` are taken.
#[derive(Deserialize, ToSchema)]
struct Wrapped<T> {
    function: T,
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
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum ChoiceMode {
    None,
    Auto,
    Required,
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
        let items = question.messages.iter().flat_map(|message| &message.items);
        if items.filter(|item| !matches!(item, InputItem::Part(_))).count() > MAX_FILES {
            return Err(ApiError::invalid(
                "messages",
                format!("they have more than {MAX_FILES} files"),
            ));
        }
        if question.messages.is_empty() {
            if options.system.trim().is_empty() || question.conversation.is_some() {
                return Err(ApiError::invalid("messages", "there is no message to answer"));
            }
            // Most providers answer only a person.
            question
                .messages
                .push(InputMessage::by_user(&std::mem::take(&mut options.system), Vec::new()));
        }

        options.max_output_tokens =
            self.max_completion_tokens.or(self.max_tokens).map(NonZeroU32::get);
        let mut stops = self.stop.map(Vec::from).unwrap_or_default();
        stops.retain(|stop| !stop.is_empty());
        if stops.len() > MAX_STOPS || stops.iter().any(|stop| stop.len() > MAX_STOP_BYTES) {
            return Err(ApiError::invalid(
                "stop",
                format!("give at most {MAX_STOPS}, of {MAX_STOP_BYTES} bytes each"),
            ));
        }
        let typed = [
            ("temperature", self.temperature.map(Value::from)),
            ("top_p", self.top_p.map(Value::from)),
            ("stop", (!stops.is_empty()).then(|| stops.into())),
        ];
        options
            .parameters
            .extend(typed.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));

        for Wrapped { function } in self.tools.unwrap_or_default() {
            if function.strict == Some(true) {
                options.parameters.insert("tools.function.strict".into(), true.into());
            }
            options.tools.push(Tool {
                name: function.name,
                description: function.description.unwrap_or_default(),
                parameters: match function.parameters.filter(|schema| !schema.is_empty()) {
                    Some(schema) => schema.into(),
                    None => json!({"type": "object", "properties": {}}),
                },
            });
        }
        options.tool_choice = match self.tool_choice {
            None | Some(Choice::Mode(ChoiceMode::Auto)) => None,
            Some(Choice::Mode(ChoiceMode::None)) => Some(ToolChoice::None),
            Some(Choice::Mode(ChoiceMode::Required)) if !options.tools.is_empty() => {
                Some(ToolChoice::Any)
            }
            Some(Choice::Named { function })
                if options.tools.iter().any(|tool| tool.name == function.name) =>
            {
                Some(ToolChoice::Named(function.name))
            }
            Some(_) => return Err(ApiError::invalid("tool_choice", "`tools` has no such tool")),
        };

        let (schema, description) = match self.response_format {
            None | Some(ResponseFormat::Text) => return Ok(()),
            Some(ResponseFormat::JsonObject) => (None, None),
            Some(ResponseFormat::JsonSchema { json_schema }) => {
                (json_schema.schema, json_schema.description)
            }
        };
        let mut schema =
            schema.unwrap_or_else(|| Map::from_iter([("type".into(), "object".into())]));
        if let Some(description) = description {
            schema.entry("description").or_insert(description.into());
        }
        question.task = crate::extract::schema("response_format", schema.into()).await?;
        Ok(())
    }
}
