//! Holds a conversation with a `weather` tool, for the provider tests in `tests/providers`.
//!
//! Each line of input is a [`Step`], and gives one line of JSON. Nothing is retried.

use std::error::Error;

use damda_core::{ChatRequest, Content, Piece, PromptMessage, Speaker, Tool, ToolChoice};
use damda_providers::{ModelSpec, Provider, ProviderKind, ProviderSettings, Secret};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Step {
    kind: ProviderKind,
    base_url: url::Url,
    api_key: Secret,
    model: String,
    /// The user's message. If it is absent, the step answers the last reply's tool calls.
    text: Option<String>,
    /// `none`, `any`, a tool's name, or `undeclared` for a request without tools.
    choice: Option<String>,
    /// Whether the history is dropped first.
    #[serde(default)]
    afresh: bool,
}

fn results(history: &[PromptMessage]) -> Vec<Content> {
    let last = history.last().into_iter().flat_map(|message| &message.content);
    let answers = last.filter_map(|content| match content {
        Content::ToolCall { id, .. } => {
            Some(Content::ToolResult { call_id: id.clone(), text: "Sunny".into(), is_error: false })
        }
        _ => None,
    });
    answers.collect()
}

fn request(messages: Vec<PromptMessage>, choice: Option<&str>) -> ChatRequest {
    let weather = Tool {
        name: "weather".into(),
        description: "Today's weather in a city".into(),
        parameters: json!({"type": "object", "properties": {"city": {"type": "string"}}}),
    };
    ChatRequest {
        system: "Be brief.".into(),
        messages,
        tools: Vec::from_iter((choice != Some("undeclared")).then_some(weather)),
        tool_choice: choice.map(|choice| match choice {
            "none" | "undeclared" => ToolChoice::None,
            "any" => ToolChoice::Any,
            name => ToolChoice::Named(name.into()),
        }),
        cache_key: Some("conversation".into()),
        ..ChatRequest::default()
    }
}

async fn take(step: Step, history: &mut Vec<PromptMessage>) -> Result<Value, Box<dyn Error>> {
    let provider = Provider::new(ProviderSettings {
        base_url: Some(step.base_url),
        key: Ok(Some(step.api_key)),
        retries: 0,
        ..ProviderSettings::new(step.kind.name(), step.kind)
    });
    let model = provider.chat(ModelSpec {
        name: format!("{}/{}", step.kind.name(), step.model),
        model: step.model,
        kind: Some(step.kind),
        preset: None,
        server_context_tokens: None,
        configured: Default::default(),
        limits: Default::default(),
        changes: Default::default(),
    })?;
    let mut messages = if step.afresh { Vec::new() } else { history.clone() };
    let content = step.text.map_or_else(|| results(history), |text| vec![Content::Text(text)]);
    messages.push(PromptMessage { speaker: Speaker::User, content });

    let mut shown = String::new();
    let asked = request(messages.clone(), step.choice.as_deref());
    let mut show = |piece: Piece<'_>| {
        if let Piece::Text(text) = piece {
            shown.push_str(text)
        }
    };
    let reply = model.complete(asked, Some(&mut show)).await?;
    let calls = reply.content.iter().filter_map(|content| match content {
        Content::ToolCall { name, arguments, .. } => Some(json!([name, arguments])),
        _ => None,
    });
    let calls: Vec<Value> = calls.collect();
    let outcome =
        json!({"text": reply.text(), "shown": shown, "calls": calls, "usage": reply.usage});
    messages.push(PromptMessage { speaker: Speaker::Assistant, content: reply.content });
    *history = messages;
    Ok(outcome)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut history = Vec::new();
    for line in std::io::stdin().lines() {
        let outcome = take(serde_json::from_str(&line?)?, &mut history).await;
        println!("{}", outcome.unwrap_or_else(|error| json!({"error": error.to_string()})));
    }
    Ok(())
}
