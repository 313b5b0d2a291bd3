//! Decodes a `generateContent` reply. Each event of a stream has the same shape as a whole reply.

use std::collections::BTreeMap;

use damda_core::{Citation, Finish, Usage};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::json::{self, if_readable};
use crate::protocols::shared::{ReplyBuilder, ReplyError, ToolArguments, ToolCallDelta};

/// A finish reason that contains one of these words comes from the content policy.
const POLICY_REASONS: [&str; 6] =
    ["SAFETY", "RECITATION", "PROHIBITED", "BLOCKLIST", "SPII", "LANGUAGE"];

// Google leaves out every field that is empty or zero, so nearly all of these are optional.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    candidates: Option<Vec<Candidate>>,
    prompt_feedback: Option<PromptFeedback>,
    usage_metadata: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    content: Option<CandidateContent>,
    finish_reason: Option<String>,
    #[serde(default, deserialize_with = "if_readable")]
    citation_metadata: Option<CitationMetadata>,
    #[serde(default, deserialize_with = "if_readable")]
    grounding_metadata: Option<GroundingMetadata>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CitationMetadata {
    /// Vertex AI has the other name.
    #[serde(alias = "citations")]
    citation_sources: Vec<Source>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GroundingMetadata {
    grounding_chunks: Vec<GroundingChunk>,
}

#[derive(Deserialize)]
struct GroundingChunk {
    web: Option<Source>,
}

#[derive(Deserialize)]
struct Source {
    uri: Option<String>,
    title: Option<String>,
}

#[derive(Deserialize)]
struct Transcription {
    text: Option<String>,
}

#[derive(Deserialize)]
struct CandidateContent {
    parts: Option<Vec<Part>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    text: Option<String>,
    function_call: Option<FunctionCall>,
    inline_data: Option<Blob>,
    audio_transcription: Option<Transcription>,
    thought: Option<bool>,
    thought_signature: Option<String>,
    #[serde(flatten)]
    unknown: BTreeMap<String, Option<IgnoredAny>>,
}

#[derive(Deserialize)]
struct FunctionCall {
    id: Option<String>,
    name: String,
    args: Option<ToolArguments>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Blob {
    mime_type: String,
    data: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PromptFeedback {
    block_reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TokenCounts {
    prompt_token_count: Option<u32>,
    candidates_token_count: Option<u32>,
    thoughts_token_count: Option<u32>,
    cached_content_token_count: Option<u32>,
}

pub(super) fn decode(event: &Value, reply: &mut ReplyBuilder) -> Result<(), ReplyError> {
    let response: Response = json::parse(event)?;
    let candidate = response.candidates.into_iter().flatten().next().unwrap_or_default();
    for part in candidate.content.and_then(|content| content.parts).unwrap_or_default() {
        decode_part(part, reply);
    }
    let cited = candidate.citation_metadata.into_iter().flat_map(|it| it.citation_sources);
    let found = candidate.grounding_metadata.into_iter().flat_map(|it| it.grounding_chunks);
    for Source { uri, title } in cited.chain(found.filter_map(|chunk| chunk.web)) {
        reply.push_citation(Citation { url: uri, title, ..Citation::default() });
    }
    if let Some(counts) = reply.parse_usage::<TokenCounts>(response.usage_metadata)
        && let Some(prompt) = counts.prompt_token_count
    {
        let answer = counts.candidates_token_count.unwrap_or(0);
        let completion = answer.saturating_add(counts.thoughts_token_count.unwrap_or(0));
        let cached = counts.cached_content_token_count.unwrap_or(0);
        reply.usage = Some(Usage::new(prompt, completion, cached));
    }
    let block_reason = response.prompt_feedback.and_then(|feedback| feedback.block_reason);
    let is_blocked = block_reason.is_some();
    match block_reason.or(candidate.finish_reason).unwrap_or_default().as_str() {
        "" => {}
        "STOP" | "NO_IMAGE" => reply.finish = Some(Finish::Complete),
        "MAX_TOKENS" | "CONTINUATION" => reply.finish = Some(Finish::Length),
        reason if is_blocked || POLICY_REASONS.iter().any(|word| reason.contains(word)) => {
            reply.finish = Some(Finish::Filtered);
            reply.refusal = reason.to_owned();
        }
        reason => return Err(ReplyError::reported(reason)),
    }
    Ok(())
}

fn decode_part(part: Part, reply: &mut ReplyBuilder) {
    if part.thought == Some(true) {
        reply.push_reasoning(&part.text.unwrap_or_default());
        return reply.mark_progress();
    }
    // A transcription model gives one part for each segment.
    if let Some(Transcription { text: Some(text) }) = part.audio_transcription
        && part.text.as_deref().is_none_or(str::is_empty)
    {
        reply.push_text(if reply.has_text() { " " } else { "" });
        return reply.push_text(text.trim());
    }
    // A part holds one kind of content. Beside a known kind, any other field is only metadata.
    if part.text.is_none() && part.function_call.is_none() && part.inline_data.is_none() {
        for (kind, _) in part.unknown.iter().filter(|(_, value)| value.is_some()) {
            reply.note_unknown_part(kind);
        }
    }
    reply.push_text(&part.text.unwrap_or_default());
    if let Some(FunctionCall { id, name, args }) = part.function_call {
        reply.push_tool_call(ToolCallDelta { index: None, id, name: Some(name), arguments: args });
    }
    if let Some(file) = part.inline_data {
        reply.push_base64_file(&file.mime_type, &file.data);
    }
    if let Some(signature) = part.thought_signature {
        reply.push_opaque(None, json!({"thoughtSignature": signature}));
    }
}
