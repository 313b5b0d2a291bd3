//! OpenAI's custom tools take free text. Every provider is given one as a function of one string.

use damda_core::{ChatRequest, Tool};
use serde_json::{Map, Value, json};

/// A call is known as a custom tool's by this name of its one argument.
const ARGUMENT: &str = "freeform_input";

/// No provider enforces a grammar on a function's string, so the model is shown it.
pub(crate) fn declare(
    options: &mut ChatRequest,
    name: String,
    description: Option<String>,
    format: Option<&Map<String, Value>>,
) {
    let mut input = "The tool's input, as plain text.".to_owned();
    if let Some(format) =
        format.filter(|format| format.get("type").is_some_and(|kind| kind == "grammar"))
    {
        let grammar = format.get("grammar").and_then(Value::as_object).unwrap_or(format);
        let field = |name| grammar.get(name).and_then(Value::as_str).unwrap_or_default();
        input +=
            &format!(" It must match this {} grammar:\n{}", field("syntax"), field("definition"));
        options.parameters.insert("tools.format.grammar".into(), true.into());
    }
    let parameters = json!({
        "type": "object",
        "properties": {ARGUMENT: {"type": "string", "description": input}},
        "required": [ARGUMENT],
    });
    options.tools.push(Tool { name, description: description.unwrap_or_default(), parameters });
}

pub(crate) fn arguments_of(input: &str) -> String {
    json!({ARGUMENT: input}).to_string()
}

/// `None` for a function's call.
pub(crate) fn input_of(arguments: &str) -> Option<String> {
    let arguments: Value =
        serde_json::from_str(arguments).ok().filter(|_| arguments.contains(ARGUMENT))?;
    arguments[ARGUMENT].as_str().map(str::to_owned)
}
