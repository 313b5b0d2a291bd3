//! Decodes a Chat Completions reply, whether it is streamed or whole.
//!
//! Servers differ in which fields they leave out or set to null, so nearly all are optional.

use damda_core::{Citation, Finish, Usage};
use serde::Deserialize;
use serde_json::Value;

use super::reasoning::Reasoning;
use crate::json::{self, Malformed, if_readable};
use crate::protocols::shared::{ReplyBuilder, ReplyError, ToolArguments, ToolCallDelta};

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Value>,
    /// Groq gives a stream's usage here.
    #[serde(default, deserialize_with = "if_readable")]
    x_groq: Option<Extension>,
    /// Perplexity and xAI list their sources' addresses.
    #[serde(default, deserialize_with = "if_readable")]
    citations: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Extension {
    usage: Option<Value>,
}

#[derive(Deserialize)]
struct Annotation {
    url_citation: Option<Citation>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Message>,
    message: Option<Message>,
    finish_reason: Option<String>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Message {
    /// This is a string or a list of typed parts.
    content: Option<Value>,
    refusal: Option<String>,
    #[serde(flatten)]
    reasoning: Reasoning,
    #[serde(default, deserialize_with = "if_readable")]
    annotations: Option<Vec<Annotation>>,
    tool_calls: Option<Vec<ToolCall>>,
    /// This is the deprecated form of a tool call, which Damda never asks for.
    function_call: Option<Value>,
    images: Option<Vec<Image>>,
    audio: Option<Audio>,
}

#[derive(Deserialize)]
struct TextPart {
    text: String,
}

#[derive(Deserialize)]
struct ToolCall {
    index: Option<i64>,
    id: Option<String>,
    function: Option<Function>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    arguments: Option<ToolArguments>,
}

#[derive(Deserialize)]
struct Image {
    image_url: Option<ImageUrl>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "an image's URL is not a string or an object with `url`")]
enum ImageUrl {
    Bare(String),
    Object { url: String },
}

#[derive(Deserialize)]
struct Audio {
    data: Option<String>,
    transcript: Option<String>,
}

#[derive(Deserialize)]
struct TokenCounts {
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    prompt_tokens_details: Option<CacheCounts>,
    /// What OpenRouter charged, in US dollars.
    #[serde(default, deserialize_with = "if_readable")]
    cost: Option<f64>,
    /// With the user's own key for the model's host, that host charges too.
    #[serde(default, deserialize_with = "if_readable")]
    is_byok: Option<bool>,
    #[serde(default, deserialize_with = "if_readable")]
    cost_details: Option<CostDetails>,
}

#[derive(Deserialize)]
struct CostDetails {
    upstream_inference_cost: f64,
}

#[derive(Default, Deserialize)]
struct CacheCounts {
    cached_tokens: Option<u32>,
    cache_write_tokens: Option<u32>,
}

pub(super) fn decode(event: &Value, reply: &mut ReplyBuilder) -> Result<(), ReplyError> {
    // Some servers give no finish reason, and end the answer with `[DONE]` alone.
    reply.is_ended_by_done = true;
    let chunk: Chunk = json::parse(event)?;
    decode_usage(chunk.usage.or(chunk.x_groq.and_then(|extension| extension.usage)), reply);
    for url in chunk.citations.into_iter().flatten() {
        reply.push_citation(Citation { url: Some(url), ..Citation::default() });
    }
    let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(()) };
    if let Some(mut delta) = choice.delta {
        // Streamed audio comes as raw samples, which Damda never asks for.
        if delta.audio.take().is_some() {
            reply.note_unknown_part("audio");
        }
        decode_message(delta, reply)?;
    } else if let Some(message) = choice.message {
        decode_message(message, reply)?;
    }
    match choice.finish_reason.unwrap_or_default().as_str() {
        "" => {}
        "stop" | "tool_calls" | "eos" | "eos_token" | "end_turn" | "stop_sequence" => {
            reply.finish_as_announced();
        }
        "length" | "model_length" | "max_tokens" => reply.finish = Some(Finish::Length),
        "content_filter" => reply.finish = Some(Finish::Filtered),
        "error" => return Err(ReplyError::Reported(serde_json::json!({"error": choice.error}))),
        other => {
            reply.note_unknown_finish(other);
            reply.finish_as_announced();
        }
    }
    Ok(())
}

fn decode_message(message: Message, reply: &mut ReplyBuilder) -> Result<(), Malformed> {
    message.reasoning.decode(reply);
    for citation in message.annotations.into_iter().flatten().filter_map(|it| it.url_citation) {
        reply.push_citation(citation);
    }
    match message.content {
        None => {}
        Some(Value::String(text)) => reply.push_text(&text),
        Some(Value::Array(parts)) => parts.iter().try_for_each(|part| decode_part(part, reply))?,
        Some(_) => return Err(Malformed::new("its content is not a string or a list")),
    }
    if let Some(refusal) = message.refusal.filter(|text| !text.is_empty()) {
        reply.refusal.push_str(&refusal);
        reply.announced_finish = Some(Finish::Filtered);
    }
    for ToolCall { index, id, function } in message.tool_calls.unwrap_or_default() {
        let Function { name, arguments } = function.unwrap_or_default();
        reply.push_tool_call(ToolCallDelta { index, id, name, arguments });
    }
    if message.function_call.is_some_and(|call| call.is_object()) {
        reply.note_unknown_part("function_call");
    }
    for image in message.images.unwrap_or_default() {
        decode_image(image, reply);
    }
    match message.audio {
        None => {}
        Some(Audio { data: Some(encoded), transcript }) => {
            reply.push_text(&transcript.unwrap_or_default());
            reply.push_base64_file("audio/wav", &encoded);
        }
        Some(_) => reply.note_unknown_part("audio"),
    }
    Ok(())
}

/// Mistral and others may send the content as a list of typed parts.
fn decode_part(part: &Value, reply: &mut ReplyBuilder) -> Result<(), Malformed> {
    if let Value::String(text) = part {
        reply.push_text(text);
        return Ok(());
    }
    match json::type_of(part)?.as_str() {
        "text" => reply.push_text(&json::parse::<TextPart>(part)?.text),
        "thinking" => {
            let pieces = part["thinking"].as_array().into_iter().flatten();
            pieces
                .filter_map(|piece| piece["text"].as_str())
                .for_each(|text| reply.push_reasoning(text));
            reply.mark_progress();
        }
        "image_url" => decode_image(json::parse(part)?, reply),
        other => reply.note_unknown_part(other),
    }
    Ok(())
}

/// Only a data URL is decoded. A link is never fetched.
fn decode_image(image: Image, reply: &mut ReplyBuilder) {
    let url = match &image.image_url {
        Some(ImageUrl::Bare(url) | ImageUrl::Object { url }) => url,
        None => "",
    };
    match url.strip_prefix("data:").and_then(|data| data.split_once(";base64,")) {
        Some((mime, encoded)) => reply.push_base64_file(mime, encoded),
        None => reply.note_unknown_part("image_url"),
    }
}

fn decode_usage(usage: Option<Value>, reply: &mut ReplyBuilder) {
    if let Some(counts) = reply.parse_usage::<TokenCounts>(usage)
        && let Some((prompt, completion)) = counts.prompt_tokens.zip(counts.completion_tokens)
    {
        let cache = counts.prompt_tokens_details.unwrap_or_default();
        let usage = Usage::new(prompt, completion, cache.cached_tokens.unwrap_or(0));
        let upstream = counts.cost_details.filter(|_| counts.is_byok == Some(true));
        let cost =
            counts.cost.map(|own| own + upstream.map_or(0.0, |it| it.upstream_inference_cost));
        reply.usage = Some(
            usage.with_cache_writes(cache.cache_write_tokens.unwrap_or(0)).with_cost_usd(cost),
        );
    }
}
