//! An answer as Anthropic's message, whole or as events.

use std::borrow::Cow;

use axum::response::sse::Event;
use damda_core::{MessageId, Part};
use damda_engine::{CutShort, Report, TurnResult};
use serde::Serialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::error::AnthropicError;
use crate::error::ApiError;
use crate::run::{Writer, emit, json_event, reasoning_in, text_of};

const SIGNATURE: &str = "ZGFtZGE=";

#[derive(Serialize, ToSchema)]
pub(crate) struct AnthropicMessage<'a> {
    id: String,
    r#type: &'static str,
    role: &'static str,
    /// The model that answered, which may be a fallback.
    model: &'a str,
    content: Vec<ReplyBlock<'a>>,
    /// `end_turn`, `tool_use`, `max_tokens` or `refusal`.
    stop_reason: &'static str,
    /// Always null, since most providers do not say which one they met.
    stop_sequence: Option<String>,
    usage: MessageUsage,
    #[schema(value_type = Report)]
    damda: Cow<'a, Report>,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ReplyBlock<'a> {
    /// Damda keeps the model's own signature, so this one is a stand-in.
    Thinking {
        thinking: &'a str,
        signature: &'static str,
    },
    Text {
        text: String,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        #[schema(value_type = Object)]
        input: Map<String, Value>,
    },
}

#[derive(Default, Serialize, ToSchema)]
struct MessageUsage {
    /// Those that the two counts of the cache leave out.
    input_tokens: u32,
    cache_creation_input_tokens: u32,
    cache_read_input_tokens: u32,
    output_tokens: u32,
}

impl<'a> AnthropicMessage<'a> {
    pub(super) fn of(answer: &'a TurnResult, shows_thinking: bool) -> Self {
        let mut damda = Cow::Borrowed(&answer.report);
        let text = Some(text_of(answer)).filter(|text| !text.is_empty());
        let thinking = reasoning_in(&answer.reply).filter(|_| shows_thinking);
        let mut content = Vec::from_iter(
            thinking.map(|thinking| ReplyBlock::Thinking { thinking, signature: SIGNATURE }),
        );
        content.extend(text.map(|text| ReplyBlock::Text { text }));
        for part in &answer.reply.parts {
            let Part::ToolCall { id, name, arguments } = part else { continue };
            match serde_json::from_str(if arguments.trim().is_empty() { "{}" } else { arguments }) {
                Ok(input) => content.push(ReplyBlock::ToolUse { id, name, input }),
                Err(_) => damda.to_mut().notes.push(format!(
                    "a call of `{name}` was left out: its arguments are not a JSON object"
                )),
            }
        }
        for file in &answer.files {
            let name = &file.media.name;
            damda.to_mut().notes.push(format!(
                "{name} was left out: this protocol has no place for a model's files"
            ));
        }
        let stop_reason = match (answer.report.cut_short, content.last()) {
            (Some(CutShort::Length), _) => "max_tokens",
            (Some(CutShort::ContentFilter), _) => "refusal",
            (None, Some(ReplyBlock::ToolUse { .. })) => "tool_use",
            (None, _) => "end_turn",
        };
        let usage = answer.reply.usage.unwrap_or_default();
        Self {
            id: format!("msg_{}", answer.reply.id),
            r#type: "message",
            role: "assistant",
            model: answer.reply.model.as_deref().unwrap_or_default(),
            content,
            stop_reason,
            stop_sequence: None,
            usage: MessageUsage {
                input_tokens: usage
                    .prompt_tokens
                    .saturating_sub(usage.cached_tokens)
                    .saturating_sub(usage.cache_write_tokens),
                cache_creation_input_tokens: usage.cache_write_tokens,
                cache_read_input_tokens: usage.cached_tokens,
                output_tokens: usage.completion_tokens,
            },
            damda,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum OpenBlock {
    Thinking,
    Text,
}

pub(super) struct MessageEvents {
    model: String,
    shows_thinking: bool,
    has_begun: bool,
    open: Option<OpenBlock>,
    /// That of the open block, or else of the next.
    index: usize,
}

impl MessageEvents {
    pub(super) fn new(model: &str, shows_thinking: bool) -> Self {
        Self { model: model.to_owned(), shows_thinking, has_begun: false, open: None, index: 0 }
    }

    fn start_block(&mut self, out: &mut Vec<Event>, block: &ReplyBlock<'_>) {
        self.begin(out);
        self.stop_open_block(out);
        emit(out, "content_block_start", json!({"index": self.index, "content_block": block}));
    }

    fn extend_block(&self, out: &mut Vec<Event>, delta: Value) {
        emit(out, "content_block_delta", json!({"index": self.index, "delta": delta}));
    }

    fn stop_block(&mut self, out: &mut Vec<Event>) {
        emit(out, "content_block_stop", json!({"index": self.index}));
        self.index += 1;
    }

    fn stop_open_block(&mut self, out: &mut Vec<Event>) {
        let Some(open) = self.open.take() else { return };
        if open == OpenBlock::Thinking {
            self.extend_block(out, json!({"type": "signature_delta", "signature": SIGNATURE}));
        }
        self.stop_block(out);
    }

    /// The usage is known only at the end, where clients take it from too.
    fn begin(&mut self, out: &mut Vec<Event>) {
        if std::mem::replace(&mut self.has_begun, true) {
            return;
        }
        let message = json!({
            "id": format!("msg_{}", MessageId::generate()),
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [],
            "stop_reason": null,
            "stop_sequence": null,
            "usage": MessageUsage::default(),
        });
        emit(out, "message_start", json!({"message": message}));
    }
}

impl Writer for MessageEvents {
    fn reasoning(&mut self, out: &mut Vec<Event>, piece: &str) {
        if !self.shows_thinking {
            return;
        }
        if self.open.is_none() {
            self.start_block(out, &ReplyBlock::Thinking { thinking: "", signature: "" });
            self.open = Some(OpenBlock::Thinking);
        }
        self.extend_block(out, json!({"type": "thinking_delta", "thinking": piece}));
    }

    fn text(&mut self, out: &mut Vec<Event>, piece: &str) {
        if self.open != Some(OpenBlock::Text) {
            self.start_block(out, &ReplyBlock::Text { text: String::new() });
            self.open = Some(OpenBlock::Text);
        }
        self.extend_block(out, json!({"type": "text_delta", "text": piece}));
    }

    /// Tool calls come whole, since one that is cut off must not be run.
    fn done(&mut self, out: &mut Vec<Event>, answer: &TurnResult) {
        let AnthropicMessage { model, content, stop_reason, usage, damda, .. } =
            AnthropicMessage::of(answer, false);
        model.clone_into(&mut self.model);
        self.begin(out);
        self.stop_open_block(out);
        for block in content {
            let ReplyBlock::ToolUse { id, name, input } = block else { continue };
            self.start_block(out, &ReplyBlock::ToolUse { id, name, input: Map::new() });
            self.extend_block(
                out,
                json!({"type": "input_json_delta", "partial_json": json!(input).to_string()}),
            );
            self.stop_block(out);
        }
        let delta = json!({"stop_reason": stop_reason, "stop_sequence": null});
        emit(out, "message_delta", json!({"delta": delta, "usage": usage, "damda": damda}));
        emit(out, "message_stop", json!({}));
    }

    fn failed(&mut self, out: &mut Vec<Event>, error: &ApiError) {
        out.push(json_event(Some("error"), &AnthropicError::new(error.status(), error.body())));
    }

    fn refuses_with(&self, _: &ApiError) -> bool {
        true
    }
}
