//! An answer as a chat completion, whole or in chunks.

use axum::response::sse::Event;
use damda_core::{MessageId, Part};
use damda_engine::{CutShort, Report, TurnResult};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::message::ToolCall;
use crate::body::{base64, data_url};
use crate::error::{ApiError, Result};
use crate::openai::url_citations;
use crate::run::{Writer, json_event, reasoning_in, text_of};

#[derive(Serialize, ToSchema)]
pub(crate) struct ChatCompletion<'a> {
    /// `chatcmpl-` and the message's id.
    id: String,
    object: &'static str,
    created: i64,
    /// The model that answered, which may be a fallback.
    model: &'a str,
    choices: Vec<CompletionChoice>,
    usage: CompletionUsage,
    damda: &'a Report,
}

#[derive(Serialize, ToSchema)]
struct CompletionChoice {
    index: u32,
    message: AssistantMessage,
    /// `stop`, `tool_calls`, `length` or `content_filter`.
    finish_reason: &'static str,
}

#[derive(Default, Serialize, ToSchema)]
struct AssistantMessage {
    role: &'static str,
    content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<String>,
    /// The sources that the model gave, as `url_citation`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>)]
    annotations: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall>,
    /// Pictures that the model made, as `image_url` parts with data URLs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>)]
    images: Vec<Value>,
    /// Sound that the model made.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    audio: Option<Value>,
}

#[derive(Serialize, ToSchema)]
struct CompletionUsage {
    prompt_tokens: u32,
    completion_tokens: u32,
    total_tokens: u32,
    prompt_tokens_details: PromptDetails,
}

#[derive(Serialize, ToSchema)]
struct PromptDetails {
    cached_tokens: u32,
}

impl CompletionChoice {
    fn of(answer: &TurnResult) -> Result<Self> {
        let mut message = AssistantMessage { role: "assistant", ..Default::default() };
        let text = text_of(answer);
        message.reasoning_content = reasoning_in(&answer.reply).map(str::to_owned);
        let citations = url_citations(&answer.report, &text);
        message.annotations =
            citations.map(|it| json!({"type": "url_citation", "url_citation": it})).collect();
        for part in &answer.reply.parts {
            if let Part::ToolCall { id, name, arguments } = part {
                message.tool_calls.push(ToolCall::new(id, name, arguments));
            }
        }
        for made in &answer.files {
            let (source, mime, _) = made.file();
            if made.media.is_image() {
                message.images.push(
                    json!({"type": "image_url", "image_url": {"url": data_url(source, mime)?}}),
                );
            } else {
                let id = made.media.hash;
                let data = base64(&source.bytes()?);
                message.audio =
                    Some(json!({"id": id, "data": data, "transcript": text, "expires_at": 0}));
            }
        }
        let finish_reason = match answer.report.cut_short {
            Some(CutShort::Length) => "length",
            Some(CutShort::ContentFilter) => "content_filter",
            None if message.tool_calls.is_empty() => "stop",
            None => "tool_calls",
        };
        message.content = (!text.is_empty() || message.tool_calls.is_empty()).then_some(text);
        Ok(Self { index: 0, message, finish_reason })
    }
}

impl CompletionUsage {
    fn of(answer: &TurnResult) -> Self {
        let usage = answer.reply.usage.unwrap_or_default();
        Self {
            prompt_tokens: usage.prompt_tokens,
            completion_tokens: usage.completion_tokens,
            total_tokens: usage.total_tokens,
            prompt_tokens_details: PromptDetails { cached_tokens: usage.cached_tokens },
        }
    }
}

impl<'a> ChatCompletion<'a> {
    pub(super) fn of(answer: &'a TurnResult) -> Result<Self> {
        Ok(Self {
            id: format!("chatcmpl-{}", answer.reply.id),
            object: "chat.completion",
            created: answer.reply.created_at.as_second(),
            model: answer.reply.model.as_deref().unwrap_or_default(),
            choices: vec![CompletionChoice::of(answer)?],
            usage: CompletionUsage::of(answer),
            damda: &answer.report,
        })
    }
}

pub(super) struct Chunks {
    id: String,
    created: i64,
    model: String,
    with_usage: bool,
    has_begun: bool,
}

impl Chunks {
    pub(super) fn new(model: &str, with_usage: bool) -> Self {
        let id = format!("chatcmpl-{}", MessageId::generate());
        let created = Timestamp::now().as_second();
        Self { id, created, model: model.to_owned(), with_usage, has_begun: false }
    }

    fn chunk(&self, choices: Value) -> Value {
        json!({
            "id": self.id,
            "object": "chat.completion.chunk",
            "created": self.created,
            "model": self.model,
            "choices": choices,
        })
    }

    fn delta(&mut self, mut delta: Value, finish_reason: Option<&str>) -> Value {
        if !std::mem::replace(&mut self.has_begun, true) {
            delta["role"] = "assistant".into();
        }
        self.chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]))
    }
}

impl Writer for Chunks {
    fn reasoning(&mut self, out: &mut Vec<Event>, piece: &str) {
        out.push(json_event(None, &self.delta(json!({"reasoning_content": piece}), None)));
    }

    fn text(&mut self, out: &mut Vec<Event>, piece: &str) {
        out.push(json_event(None, &self.delta(json!({"content": piece}), None)));
    }

    /// Tool calls come whole, since one that is cut off must not be run.
    fn done(&mut self, out: &mut Vec<Event>, answer: &TurnResult) {
        let CompletionChoice { message, finish_reason, .. } = match CompletionChoice::of(answer) {
            Ok(choice) => choice,
            Err(error) => return self.failed(out, &error),
        };
        self.model = answer.reply.model.clone().unwrap_or_default();
        let calls = message.tool_calls.into_iter().enumerate();
        let calls = calls.map(|(index, call)| json!({"tool_calls": [call.at(index)]}));
        let images = (!message.images.is_empty()).then(|| json!({"images": message.images}));
        let sources =
            (!message.annotations.is_empty()).then(|| json!({"annotations": message.annotations}));
        for delta in calls
            .chain(sources)
            .chain(images)
            .chain(message.audio.map(|audio| json!({"audio": audio})))
        {
            out.push(json_event(None, &self.delta(delta, None)));
        }
        let mut last = self.delta(json!({}), Some(finish_reason));
        if self.with_usage {
            out.push(json_event(None, &last));
            last = self.chunk(json!([]));
            last["usage"] = json!(CompletionUsage::of(answer));
        }
        last["damda"] = json!(answer.report);
        out.push(json_event(None, &last));
        out.push(Event::default().data("[DONE]"));
    }

    fn failed(&mut self, out: &mut Vec<Event>, error: &ApiError) {
        out.push(json_event(None, &error.body()));
    }

    fn refuses_with(&self, _: &ApiError) -> bool {
        true
    }
}
