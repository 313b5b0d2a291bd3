//! Decodes a Responses stream.

use std::collections::HashSet;

use damda_core::{Citation, Finish, Usage};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::json::{self, Malformed, if_readable};
use crate::protocols::shared::{ReplyBuilder, ReplyError, ToolArguments, ToolCallDelta};

const PARAGRAPH_BREAK: &str = "\n\n";

#[derive(Deserialize)]
struct ItemEvent {
    output_index: Option<u64>,
    item: Value,
}

#[derive(Deserialize)]
struct TextDelta {
    output_index: Option<u64>,
    delta: String,
}

#[derive(Deserialize)]
struct Message {
    phase: Option<String>,
    content: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct OutputText {
    text: String,
}

#[derive(Deserialize)]
struct Annotated {
    #[serde(default, deserialize_with = "if_readable")]
    annotations: Option<Vec<Citation>>,
}

#[derive(Deserialize)]
struct Refusal {
    refusal: String,
}

#[derive(Deserialize)]
struct FunctionCall {
    call_id: Option<String>,
    name: String,
    arguments: ToolArguments,
}

#[derive(Deserialize)]
struct Reasoning {
    encrypted_content: Option<String>,
    #[serde(default, deserialize_with = "if_readable")]
    summary: Option<Vec<OutputText>>,
}

#[derive(Deserialize)]
struct ImageGenerationCall {
    result: Option<String>,
}

#[derive(Deserialize)]
struct FinalEvent {
    response: Response,
}

#[derive(Deserialize)]
struct Response {
    usage: Option<Value>,
    incomplete_details: Option<IncompleteDetails>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct IncompleteDetails {
    reason: Option<String>,
}

#[derive(Deserialize)]
struct TokenCounts {
    input_tokens: u32,
    output_tokens: u32,
    input_tokens_details: Option<CacheCounts>,
}

#[derive(Default, Deserialize)]
struct CacheCounts {
    cached_tokens: Option<u32>,
    cache_write_tokens: Option<u32>,
}

#[derive(Default)]
pub(super) struct StreamState {
    /// The text of the messages whose phase is `commentary`. The model writes these on its way to
    /// the answer, so they are held back, and become the reply's text only if no other text comes.
    commentary: String,
    /// Whether the message that is being read is commentary.
    is_in_commentary: bool,
    /// The output indexes of the messages from which some text has arrived.
    started_messages: HashSet<u64>,
}

impl StreamState {
    pub(super) fn decode(
        &mut self,
        event: &Value,
        reply: &mut ReplyBuilder,
    ) -> Result<(), ReplyError> {
        let kind = json::type_of(event)?;
        if kind.ends_with(".delta") || kind.starts_with("response.output_item.") {
            reply.mark_progress();
        }
        match kind.as_str() {
            "response.output_item.added" => self.start_item(json::parse(event)?)?,
            "response.output_item.done" => self.finish_item(json::parse(event)?, reply)?,
            "response.output_text.delta" => {
                let TextDelta { output_index, delta } = json::parse(event)?;
                self.push_text(output_index.unwrap_or(0), &delta, reply);
            }
            "response.reasoning_summary_part.added" if reply.has_reasoning() => {
                reply.push_reasoning(PARAGRAPH_BREAK);
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                reply.push_reasoning(&json::parse::<TextDelta>(event)?.delta);
            }
            "response.refusal.delta" => {
                push_refusal(&json::parse::<TextDelta>(event)?.delta, reply)
            }
            "response.audio.delta" => reply.note_unknown_part("audio"),
            "response.completed" => self.finish_response(json::parse(event)?, reply),
            "response.incomplete" => {
                reply.announced_finish = Some(Finish::Length);
                self.finish_response(json::parse(event)?, reply);
            }
            "response.failed" => {
                let response = json::parse::<FinalEvent>(event)?.response;
                decode_usage(response.usage, reply);
                return Err(ReplyError::Reported(json!({"error": response.error})));
            }
            "error" => return Err(ReplyError::Reported(event.clone())),
            // Other events report progress, or repeat what `response.output_item.done` holds.
            _ => {}
        }
        Ok(())
    }

    fn start_item(&mut self, event: ItemEvent) -> Result<(), Malformed> {
        self.is_in_commentary = json::type_of(&event.item)? == "message"
            && json::parse::<Message>(&event.item)?.is_commentary();
        Ok(())
    }

    fn finish_item(&mut self, event: ItemEvent, reply: &mut ReplyBuilder) -> Result<(), Malformed> {
        let ItemEvent { output_index, item } = event;
        match json::type_of(&item)?.as_str() {
            "message" => {
                self.finish_message(output_index.unwrap_or(0), json::parse(&item)?, reply)?
            }
            "function_call" => {
                let call: FunctionCall = json::parse(&item)?;
                reply.push_tool_call(ToolCallDelta {
                    index: None,
                    id: call.call_id,
                    name: Some(call.name),
                    arguments: Some(call.arguments),
                });
            }
            "reasoning" => push_reasoning(item, reply)?,
            "image_generation_call" => {
                let ImageGenerationCall { result } = json::parse(&item)?;
                reply.push_base64_file("image/png", &result.unwrap_or_default());
            }
            other => reply.note_unknown_part(other),
        }
        Ok(())
    }

    /// Some servers send a message whole, without deltas.
    fn finish_message(
        &mut self,
        index: u64,
        message: Message,
        reply: &mut ReplyBuilder,
    ) -> Result<(), Malformed> {
        let was_streamed = self.started_messages.contains(&index);
        self.is_in_commentary = message.is_commentary();
        for part in message.content.unwrap_or_default() {
            for citation in json::parse::<Annotated>(&part)?.annotations.unwrap_or_default() {
                reply.push_citation(citation);
            }
            match json::type_of(&part)?.as_str() {
                "output_text" if !was_streamed => {
                    self.push_text(index, &json::parse::<OutputText>(&part)?.text, reply);
                }
                "refusal" if reply.refusal.is_empty() => {
                    push_refusal(&json::parse::<Refusal>(&part)?.refusal, reply);
                }
                "output_text" | "refusal" => {}
                other => reply.note_unknown_part(other),
            }
        }
        Ok(())
    }

    /// Each message becomes a paragraph of its own.
    fn push_text(&mut self, index: u64, piece: &str, reply: &mut ReplyBuilder) {
        if piece.is_empty() {
            return;
        }
        let starts_message = self.started_messages.insert(index);
        if self.is_in_commentary {
            if starts_message && !self.commentary.is_empty() {
                self.commentary.push_str(PARAGRAPH_BREAK);
            }
            self.commentary.push_str(piece);
        } else {
            if starts_message && reply.has_text() {
                reply.push_text(PARAGRAPH_BREAK);
            }
            reply.push_text(piece);
        }
    }

    fn finish_response(&self, FinalEvent { response }: FinalEvent, reply: &mut ReplyBuilder) {
        if !reply.has_text() {
            reply.insert_text_before_calls(&self.commentary);
        }
        decode_usage(response.usage, reply);
        let reason = response.incomplete_details.and_then(|details| details.reason);
        if reason.as_deref() == Some("content_filter") {
            reply.announced_finish = Some(Finish::Filtered);
        }
        reply.finish_as_announced();
    }
}

impl Message {
    fn is_commentary(&self) -> bool {
        self.phase.as_deref() == Some("commentary")
    }
}

fn push_refusal(piece: &str, reply: &mut ReplyBuilder) {
    reply.refusal.push_str(piece);
    reply.announced_finish = Some(Finish::Filtered);
}

/// Keeps a reasoning item so that it can be sent back during a tool loop.
fn push_reasoning(mut item: Value, reply: &mut ReplyBuilder) -> Result<(), Malformed> {
    let Reasoning { encrypted_content, summary } = json::parse(&item)?;
    if !reply.has_reasoning() {
        let texts: Vec<_> = summary.into_iter().flatten().map(|part| part.text).collect();
        reply.push_reasoning(&texts.join(PARAGRAPH_BREAK));
    }
    // Without its encrypted content, the item only refers to a copy that OpenAI did not store.
    if encrypted_content.is_none() {
        return Ok(());
    }
    // The status describes the stream and not the reasoning, and a request has no use for nulls.
    if let Some(fields) = item.as_object_mut() {
        fields.retain(|name, value| name != "status" && !value.is_null());
    }
    reply.push_opaque(None, item);
    Ok(())
}

fn decode_usage(usage: Option<Value>, reply: &mut ReplyBuilder) {
    let Some(counts) = reply.parse_usage::<TokenCounts>(usage) else { return };
    let cache = counts.input_tokens_details.unwrap_or_default();
    let usage =
        Usage::new(counts.input_tokens, counts.output_tokens, cache.cached_tokens.unwrap_or(0));
    reply.usage = Some(usage.with_cache_writes(cache.cache_write_tokens.unwrap_or(0)));
}
