//! Makes any history valid for a hosted model, whichever models wrote it.

use std::collections::{HashMap, HashSet};

use damda_core::quote::quoted;
use damda_core::{ChatRequest, Content, ContentHash, Speaker};

use super::schema::{self, SchemaSubset};

/// This is the tightest limit on a tool call's id among the providers.
const MAX_ID_CHARS: usize = 40;
const ASK_FOR_JSON: &str =
    "Answer with one JSON value, and nothing else, that satisfies this JSON Schema:";

/// The ids of tool calls that a model needs.
#[derive(Clone, Copy, Default)]
pub(crate) enum CallIdForm {
    /// Letters, digits, `_` and `-`.
    #[default]
    Plain,
    /// Nine letters and digits, as Mistral's tokenizer requires.
    Short,
    /// `functions.NAME:NUMBER`. Kimi reads a call's name from its id, and copies the ids that it sees.
    Numbered,
}

/// `model` is the `provider/model` that the request is for.
pub(super) fn prepare(
    mut request: ChatRequest,
    model: &str,
    subset: SchemaSubset,
    form: CallIdForm,
) -> ChatRequest {
    // The current tool loop, if there is one, follows the user's last question.
    let last_question = request
        .messages
        .iter()
        .rposition(|message| message.speaker == Speaker::User && !message.holds_results())
        .unwrap_or(0);
    let has_tools = !request.tools.is_empty();
    let mut ids = CallIds { form, ..CallIds::default() };
    for (index, message) in request.messages.iter_mut().enumerate() {
        // A signature covers everything before its block, and that changes between turns. So
        // opaque blocks go back only within the current tool loop, to the model that wrote them.
        let is_in_loop = has_tools && index >= last_question;
        let content = std::mem::take(&mut message.content).into_iter();
        message.content = content
            .filter(|content| match content {
                Content::Text(text) | Content::Aside(text) => !text.trim().is_empty(),
                Content::Opaque { model: author, .. } => is_in_loop && author == model,
                Content::Reasoning(_) => has_tools && message.speaker == Speaker::Assistant,
                _ => true,
            })
            .map(|content| make_portable(content, has_tools, &mut ids))
            .collect();
        // Providers want tool results first, and refuse a message that has nothing to read.
        message.content.sort_by_key(|content| !matches!(content, Content::ToolResult { .. }));
        let is_thought =
            |content: &Content| matches!(content, Content::Opaque { .. } | Content::Reasoning(_));
        if message.content.iter().all(is_thought) {
            message.content = vec![Content::Text("[empty]".into())];
        }
    }
    if let Some(whole) = request.schema.take()
        && let Some(question) = request.messages.get_mut(last_question)
    {
        // Structured output takes only part of a schema, and some servers never show it to the
        // model, so the whole schema also goes into the prompt.
        question.content.push(Content::Text(format!("{ASK_FOR_JSON}\n{whole}")));
        request.schema = schema::lower(&whole, subset).filter(|_| !request.schema_in_words_only);
    }
    request
}

fn make_portable(content: Content, has_tools: bool, ids: &mut CallIds) -> Content {
    match content {
        Content::Aside(text) => Content::Text(text),
        // Some providers refuse tool blocks in a request that declares no tools.
        Content::ToolCall { name, arguments, .. } if !has_tools => {
            Content::Text(quoted("tool_call", Some(&name), &arguments))
        }
        Content::ToolResult { text, .. } if !has_tools => {
            Content::Text(quoted("tool_result", None, &text))
        }
        Content::ToolCall { id, name, arguments } => {
            Content::ToolCall { id: ids.for_call(id, &name), name, arguments }
        }
        Content::ToolResult { call_id, text, is_error } => Content::ToolResult {
            call_id: ids.for_result(call_id),
            text: if text.trim().is_empty() { "[no output]".into() } else { text },
            is_error,
        },
        other => other,
    }
}

/// Gives every call an id that is unique and that all providers accept.
#[derive(Default)]
struct CallIds {
    form: CallIdForm,
    used: HashSet<String>,
    /// Maps an original id to the id that its latest call was given.
    latest: HashMap<String, String>,
}

impl CallIds {
    fn for_call(&mut self, id: String, name: &str) -> String {
        let is_new = !self.used.contains(&id);
        let is_short = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let is_plain = (1..=MAX_ID_CHARS).contains(&id.len())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        let hash = || ContentHash::of(format!("{} {id}", self.used.len())).to_string();
        let portable = match self.form {
            CallIdForm::Plain if is_new && is_plain => id.clone(),
            CallIdForm::Plain => format!("call_{:.24}", hash()),
            CallIdForm::Short if is_new && is_short => id.clone(),
            CallIdForm::Short => format!("{:.9}", hash()),
            CallIdForm::Numbered => format!("functions.{name}:{}", self.used.len()),
        };
        self.used.insert(portable.clone());
        self.latest.insert(id, portable.clone());
        portable
    }

    fn for_result(&self, call_id: String) -> String {
        self.latest.get(&call_id).cloned().unwrap_or(call_id)
    }
}

#[cfg(test)]
mod tests {
    use damda_core::{PromptMessage, Tool};
    use serde_json::json;

    use super::*;

    /// Two questions, each followed by reasoning, a call with the id `id`, and its result.
    fn two_tool_loops(id: &str) -> ChatRequest {
        let reasoning = Content::Opaque { model: "a/model".into(), data: json!({}) };
        let call = Content::ToolCall { id: id.into(), name: "now".into(), arguments: "{}".into() };
        let result =
            Content::ToolResult { call_id: id.into(), text: "Noon".into(), is_error: false };
        let round = [
            PromptMessage { speaker: Speaker::User, content: vec![Content::Text("Time?".into())] },
            PromptMessage { speaker: Speaker::Assistant, content: vec![reasoning, call] },
            PromptMessage { speaker: Speaker::User, content: vec![result] },
        ];
        let tool = Tool { name: "now".into(), description: String::new(), parameters: json!({}) };
        ChatRequest {
            messages: [round.clone(), round].concat(),
            tools: vec![tool],
            ..Default::default()
        }
    }

    #[test]
    fn reasoning_goes_back_only_to_its_author_and_only_in_the_current_loop() {
        let messages_with_reasoning = |model| -> Vec<usize> {
            let request = prepare(
                two_tool_loops("call_a"),
                model,
                SchemaSubset::AllRequired,
                CallIdForm::Plain,
            );
            let has_reasoning = |&index: &usize| {
                matches!(request.messages[index].content[0], Content::Opaque { .. })
            };
            (0..request.messages.len()).filter(has_reasoning).collect()
        };
        assert_eq!(messages_with_reasoning("a/model"), [4]);
        assert!(messages_with_reasoning("another/model").is_empty());
    }

    #[test]
    fn call_ids_become_unique_and_plain_and_stay_paired() {
        for id in ["call_0", "functions.now:0"] {
            let request = prepare(
                two_tool_loops(id),
                "a/model",
                SchemaSubset::AllRequired,
                CallIdForm::Plain,
            );
            let calls: Vec<&str> = request.contents().filter_map(Content::call_id).collect();
            let results = request.contents().filter_map(|content| match content {
                Content::ToolResult { call_id, .. } => Some(call_id.as_str()),
                _ => None,
            });
            assert_eq!(calls, results.collect::<Vec<_>>());
            assert_ne!(calls[0], calls[1]);
            assert!(calls.iter().all(|id| id.starts_with("call_")), "{calls:?}");
        }
    }

    #[test]
    fn calls_and_results_become_text_when_no_tools_are_declared() {
        let request = ChatRequest { tools: Vec::new(), ..two_tool_loops("call_a") };
        let request = prepare(request, "a/model", SchemaSubset::AllRequired, CallIdForm::Plain);
        assert!(request.contents().all(|content| matches!(content, Content::Text(_))));
        assert_eq!(
            request.messages[2].content,
            [Content::Text(quoted("tool_result", None, "Noon"))]
        );
    }
}
