//! Reads a Chat Completions answer, streamed or whole.

use damda_core::{Finish, ModelError, ModelErrorKind, Reply, TextSink, Usage};
use futures_util::StreamExt;
use reqwest::{Response, header};
use serde_json::Value;
use sse_stream::SseStream;

use super::errors;
use crate::Endpoint;
use crate::endpoint::innermost;

/// The longest replies take about a third of this as a stream.
const MAX_BYTES: usize = 128 << 20;

#[derive(Default)]
struct Answer {
    text: String,
    usage: Option<Usage>,
    finish: Option<Finish>,
}

pub(super) async fn read(
    endpoint: &Endpoint,
    response: Response,
    on_text: TextSink<'_>,
) -> Result<Reply, ModelError> {
    let content_type = response
        .headers()
        .get(header::CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    let mut answer = Answer::default();
    if content_type.starts_with("text/event-stream") {
        let mut received = 0;
        let bytes = response.bytes_stream().map(|chunk| {
            let chunk = chunk.map_err(|error| std::io::Error::other(innermost(error)))?;
            received += chunk.len();
            if received > MAX_BYTES {
                Err(std::io::Error::other("it does not end"))
            } else {
                Ok(chunk)
            }
        });
        let mut events = std::pin::pin!(SseStream::from_bytes_stream(bytes));
        while let Some(event) = events.next().await {
            match event
                .map_err(|error| endpoint.interrupted(&error.to_string()))?
                .data
                .as_deref()
                .map(str::trim)
            {
                None | Some("") => {}
                Some("[DONE]") => {
                    answer.finish.get_or_insert(Finish::Complete);
                    break;
                }
                Some(data) => answer.add(endpoint, data.as_bytes(), "delta", on_text)?,
            }
        }
    } else {
        // Some servers ignore the request to stream.
        answer.add(endpoint, &read_up_to(response, MAX_BYTES).await, "message", on_text)?;
        answer.finish.get_or_insert(Finish::Complete);
    }
    let finish = answer.finish.ok_or_else(|| endpoint.interrupted("the stream ended early"))?;
    Ok(Reply { text: answer.text, usage: answer.usage, finish })
}

/// As much of the body as arrives, up to about `limit`.
pub(super) async fn read_up_to(mut response: Response, limit: usize) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    body
}

impl Answer {
    fn add(
        &mut self,
        endpoint: &Endpoint,
        json: &[u8],
        text_field: &str,
        on_text: TextSink<'_>,
    ) -> Result<(), ModelError> {
        let chunk: Value = serde_json::from_slice(json).map_err(|_| {
            endpoint.error(
                ModelErrorKind::Rejected,
                "did not answer in OpenAI's protocol",
                "",
                "check base_url in {table}, which usually ends in /v1",
            )
        })?;
        if !chunk["error"].is_null() {
            return Err(endpoint.interrupted(errors::message(&chunk).unwrap_or_default()));
        }
        let choice = &chunk["choices"][0];
        for piece in
            ["content", "refusal"].iter().filter_map(|name| choice[text_field][name].as_str())
        {
            self.text.push_str(piece);
            on_text(piece);
        }
        match choice["finish_reason"].as_str() {
            None | Some("") => {}
            Some("length") => self.finish = Some(Finish::Length),
            Some("content_filter") => self.finish = Some(Finish::Filtered),
            Some(_) => self.finish = Some(Finish::Complete),
        }
        let count = |path: &str| chunk.pointer(path)?.as_u64()?.try_into().ok();
        if let Some((prompt, completion)) =
            count("/usage/prompt_tokens").zip(count("/usage/completion_tokens"))
        {
            self.usage = Some(Usage::new(
                prompt,
                completion,
                count("/usage/prompt_tokens_details/cached_tokens").unwrap_or(0),
            ));
        }
        Ok(())
    }
}
