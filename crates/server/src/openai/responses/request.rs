//! A Responses request, as the engine's question.

use std::num::NonZeroU32;

use damda_core::{ChatRequest, ToolChoice};
use damda_engine::{InputMessage, TurnRequest};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::input::{History, ResponseItem};
use super::output::Echo;
use crate::body::TextOrList;
use crate::caller::Caller;
use crate::error::{ApiError, Result};
use crate::extract;
use crate::openai::chat::ChoiceMode;
use crate::question::{
    Parameters, check_messages, choose_tool, custom_tools, function_tool, json_task, parameters,
    set_sampling,
};
use crate::state::Server;

/// Each is looked up in the database.
const MAX_REFERENCES: usize = 1000;

/// Any other field is passed on if the model takes it, and else named in the report.
#[derive(Deserialize, ToSchema)]
pub(crate) struct ResponseRequest {
    /// `provider/model`; left out or `default`, the configured one.
    pub(super) model: Option<String>,
    #[schema(inline)]
    input: TextOrList<ResponseItem>,
    /// For this response alone.
    instructions: Option<String>,
    /// True unless given. With false, nothing is kept but the usage.
    pub(super) store: Option<bool>,
    pub(super) previous_response_id: Option<String>,
    #[schema(inline)]
    conversation: Option<ConversationName>,
    /// An end user of the key, who has a memory of their own.
    pub(super) user: Option<String>,
    /// The same, where `user` is absent.
    pub(super) safety_identifier: Option<String>,
    pub(super) stream: Option<bool>,
    #[schema(value_type = Option<u64>, minimum = 1)]
    max_output_tokens: Option<NonZeroU32>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    tools: Option<Vec<ResponseTool>>,
    #[schema(inline)]
    tool_choice: Option<Choice>,
    text: Option<TextOptions>,
    #[schema(value_type = Option<Object>)]
    reasoning: Option<Map<String, Value>>,
    /// It is given back, and not stored.
    #[schema(value_type = Option<Object>)]
    metadata: Option<Map<String, Value>>,
    #[serde(flatten)]
    #[schema(ignore)]
    others: Parameters,
}

/// A conversation's name or id. It is created if need be.
#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a conversation's id, or an object with its `id`")]
enum ConversationName {
    Plain(String),
    Object { id: String },
}

#[derive(Serialize, Deserialize, ToSchema)]
struct ResponseTool {
    /// `function` or `custom`.
    r#type: String,
    name: Option<String>,
    description: Option<String>,
    #[schema(value_type = Option<Object>)]
    parameters: Option<Map<String, Value>>,
    strict: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    format: Option<Map<String, Value>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected none, auto, required, or a function by its name")]
enum Choice {
    Mode(ChoiceMode),
    Named { r#type: String, name: String },
}

#[derive(Default, Deserialize, ToSchema)]
struct TextOptions {
    format: Option<TextFormat>,
    verbosity: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum TextFormat {
    Text,
    JsonObject,
    JsonSchema {
        description: Option<String>,
        #[schema(value_type = Option<Object>)]
        schema: Option<Map<String, Value>>,
    },
}

impl ResponseRequest {
    pub(super) fn conversation(&self) -> Result<Option<String>> {
        let name =
            |(ConversationName::Plain(id) | ConversationName::Object { id }): &ConversationName| {
                extract::name("conversation", id)
            };
        self.conversation.as_ref().map(name).transpose()
    }

    pub(super) fn echo(&self) -> Echo {
        Echo {
            instructions: self.instructions.clone(),
            previous_response_id: self.previous_response_id.clone(),
            tools: self.tools.iter().flatten().map(|tool| json!(tool)).collect(),
            tool_choice: self.tool_choice.as_ref().map_or(json!("auto"), |choice| json!(choice)),
            parallel_tool_calls: self.others.get("parallel_tool_calls") != Some(&false.into()),
            temperature: self.temperature,
            top_p: self.top_p,
            metadata: self.metadata.clone().unwrap_or_default(),
        }
    }

    pub(super) async fn fill(
        self,
        server: &Server,
        caller: &Caller,
        question: &mut TurnRequest,
    ) -> Result<()> {
        let mut history = read_input(server, caller, self.input).await?;
        history.system.splice(..0, self.instructions);
        question.messages = history.messages;
        question.options.system = history.system.join("\n\n");
        check_messages(question, "input")?;

        let options = &mut question.options;
        options.parameters = other_parameters(self.others, self.reasoning)?;
        options.max_output_tokens = self.max_output_tokens.map(NonZeroU32::get);
        set_sampling(options, self.temperature, self.top_p, ("stop", Vec::new()))?;
        add_tools(options, self.tools.unwrap_or_default())?;
        let choice = self.tool_choice.and_then(|choice| match choice {
            Choice::Mode(mode) => mode.into(),
            Choice::Named { name, .. } => Some(ToolChoice::Named(name)),
        });
        choose_tool(options, choice)?;

        let TextOptions { format, verbosity } = self.text.unwrap_or_default();
        options.parameters.extend(verbosity.map(|level| ("verbosity".into(), level.into())));
        let (schema, description) = match format {
            None | Some(TextFormat::Text) => return Ok(()),
            Some(TextFormat::JsonObject) => (None, None),
            Some(TextFormat::JsonSchema { description, schema }) => (schema, description),
        };
        question.task = json_task("text.format", schema, description).await?;
        Ok(())
    }
}

async fn read_input(
    server: &Server,
    caller: &Caller,
    input: TextOrList<ResponseItem>,
) -> Result<History> {
    let mut history = History::default();
    let items = match input {
        TextOrList::List(items) => items,
        TextOrList::Text(text) => {
            history.messages.push(InputMessage::by_user(&text, Vec::new()));
            return Ok(history);
        }
    };
    if items.iter().filter_map(ResponseItem::reference).count() > MAX_REFERENCES {
        let problem =
            format!("it refers to over {MAX_REFERENCES} items; use `previous_response_id`");
        return Err(ApiError::invalid("input", problem));
    }
    for (at, item) in items.into_iter().enumerate() {
        let added = match item.reference() {
            Some(id) => history.add_stored(id, &server.stored_turn(caller, id).await?.0.reply),
            None => history.add(item),
        };
        added.map_err(|problem| ApiError::invalid(format!("input[{at}]"), problem))?;
    }
    Ok(history)
}

/// By their names in Chat Completions, which the providers' code knows.
fn other_parameters(
    mut others: Parameters,
    reasoning: Option<Map<String, Value>>,
) -> Result<Parameters> {
    // Leaving one of these out would answer another question than was asked.
    for (name, problem) in [
        ("background", "Damda answers while the request is open; use `stream`"),
        ("prompt", "Damda has no stored prompts; send `instructions`"),
    ] {
        if others.remove(name).is_some_and(|value| !value.is_null() && value != false) {
            return Err(ApiError::invalid(name, problem));
        }
    }
    others.retain(|name, value| match name.as_str() {
        // Damda keeps a model's signed reasoning itself.
        "include" => *value != json!([]) && *value != json!(["reasoning.encrypted_content"]),
        "truncation" => *value != "disabled",
        _ => true,
    });
    for (name, value) in reasoning.unwrap_or_default() {
        let separator = if name == "effort" { '_' } else { '.' };
        others.insert(format!("reasoning{separator}{name}"), value);
    }
    parameters(others)
}

fn add_tools(options: &mut ChatRequest, tools: Vec<ResponseTool>) -> Result<()> {
    for (at, tool) in tools.into_iter().enumerate() {
        let invalid = |problem: String| ApiError::invalid(format!("tools[{at}]"), problem);
        if !matches!(tool.r#type.as_str(), "function" | "custom") {
            let kind = tool.r#type;
            return Err(invalid(format!(
                "Damda has no `{kind}` tool; it takes only functions and custom tools"
            )));
        }
        if tool.strict == Some(true) {
            options.parameters.insert("tools.strict".into(), true.into());
        }
        let name = tool.name.ok_or_else(|| invalid("it has no `name`".into()))?;
        match tool.r#type.as_str() {
            "custom" => {
                custom_tools::declare(options, name, tool.description, tool.format.as_ref())
            }
            _ => options.tools.push(function_tool(name, tool.description, tool.parameters)),
        }
    }
    Ok(())
}
