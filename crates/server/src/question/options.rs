//! A question's messages, tools and parameters, checked in one way for every protocol.

use std::collections::BTreeMap;

use damda_core::{ChatRequest, Part, Tool, ToolChoice};
use damda_engine::{InputItem, InputMessage, Task, TurnRequest};
use serde_json::{Map, Value, json};

use crate::body::MAX_FILES;
use crate::error::{ApiError, Result};

const MAX_STOPS: usize = 16;
const MAX_STOP_BYTES: usize = 1000;

pub(crate) type Parameters = BTreeMap<String, Value>;

const MAX_PARAMETERS: usize = 64;

/// A request's other fields, without those that ask for what happens anyway.
pub(crate) fn parameters(mut fields: Parameters) -> Result<Parameters> {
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

/// Takes the words out, and leaves the files.
pub(crate) fn take_texts(items: &mut Vec<InputItem>) -> Vec<String> {
    let texts = items.extract_if(.., |item| matches!(item, InputItem::Part(_)));
    texts
        .filter_map(
            |item| if let InputItem::Part(Part::Text { text }) = item { Some(text) } else { None },
        )
        .collect()
}

/// `param` is the field that held them.
pub(crate) fn check_messages(question: &mut TurnRequest, param: &str) -> Result<()> {
    let items = question.messages.iter().flat_map(|message| &message.items);
    if items.filter(|item| !matches!(item, InputItem::Part(_))).count() > MAX_FILES {
        return Err(ApiError::invalid(param, format!("they have more than {MAX_FILES} files")));
    }
    if question.messages.is_empty() {
        let system = &mut question.options.system;
        if system.trim().is_empty() || question.conversation.is_some() {
            return Err(ApiError::invalid(param, "there is no message to answer"));
        }
        // Most providers answer only a person.
        question.messages.push(InputMessage::by_user(&std::mem::take(system), Vec::new()));
    }
    Ok(())
}

pub(crate) fn set_sampling(
    options: &mut ChatRequest,
    temperature: Option<f64>,
    top_p: Option<f64>,
    (stop_param, mut stops): (&str, Vec<String>),
) -> Result<()> {
    stops.retain(|stop| !stop.is_empty());
    if stops.len() > MAX_STOPS || stops.iter().any(|stop| stop.len() > MAX_STOP_BYTES) {
        let problem = format!("give at most {MAX_STOPS}, of {MAX_STOP_BYTES} bytes each");
        return Err(ApiError::invalid(stop_param, problem));
    }
    let typed = [
        ("temperature", temperature.map(Value::from)),
        ("top_p", top_p.map(Value::from)),
        ("stop", (!stops.is_empty()).then(|| stops.into())),
    ];
    let given = typed.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
    options.parameters.extend(given);
    Ok(())
}

pub(crate) fn function_tool(
    name: String,
    description: Option<String>,
    schema: Option<Map<String, Value>>,
) -> Tool {
    let parameters = match schema.filter(|schema| !schema.is_empty()) {
        Some(schema) => schema.into(),
        None => json!({"type": "object", "properties": {}}),
    };
    Tool { name, description: description.unwrap_or_default(), parameters }
}

/// Call this once the tools are set.
pub(crate) fn choose_tool(options: &mut ChatRequest, choice: Option<ToolChoice>) -> Result<()> {
    let is_possible = match &choice {
        None | Some(ToolChoice::None) => true,
        Some(ToolChoice::Any) => !options.tools.is_empty(),
        Some(ToolChoice::Named(name)) => options.tools.iter().any(|tool| tool.name == *name),
    };
    if !is_possible {
        return Err(ApiError::invalid("tool_choice", "`tools` has no such tool"));
    }
    options.tool_choice = choice;
    Ok(())
}

/// Without a schema, any object will do.
pub(crate) async fn json_task(
    param: &str,
    schema: Option<Map<String, Value>>,
    description: Option<String>,
) -> Result<Task> {
    let mut schema = schema.unwrap_or_else(|| Map::from_iter([("type".into(), "object".into())]));
    if let Some(description) = description {
        schema.entry("description").or_insert(description.into());
    }
    crate::extract::schema(param, schema.into()).await
}
