//! Splits a streamed response into JSON events.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use aws_smithy_eventstream::smithy::parse_response_headers;
use bytes::{Bytes, BytesMut};
use damda_core::root_cause;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};
use sse_stream::SseStream;
use tokio_util::codec::{Decoder, FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use super::endpoint::{Endpoint, MAX_REPLY_BYTES};
use super::error_body::ErrorBody;
use super::failure::{Failure, cause_without_url};
use crate::json;

#[derive(Clone, Copy)]
pub(crate) enum Framing {
    ServerSentEvents,
    JsonLines,
    AwsEventStream,
}

pub(crate) enum Event {
    Json(Value),
    /// The `[DONE]` of Chat Completions, or the end of a reply that was not streamed.
    Done,
}

pub(crate) async fn read_events(
    endpoint: &Endpoint,
    response: Response,
    framing: Framing,
) -> Result<BoxStream<'_, Result<Event, Failure>>, Failure> {
    let messages = endpoint.messages();
    // Some servers ignore the request to stream, and send the whole reply.
    if !is_stream(&response, framing) {
        let body = endpoint.read_body(response, MAX_REPLY_BYTES).await?;
        let whole = json::to_value(&body).map_err(|problem| messages.malformed(problem))?;
        return Ok(stream::iter([Ok(Event::Json(whole)), Ok(Event::Done)]).boxed());
    }
    // The frame decoders keep only the text of an error, so a timeout is recorded in this flag.
    let timed_out = Arc::new(AtomicBool::new(false));
    let frames = split_frames(limited_bytes(response, timed_out.clone()), framing);
    let parse = move |frame: io::Result<String>| match frame.as_deref().map(str::trim) {
        Ok("") => None,
        Ok("[DONE]") => Some(Ok(Event::Done)),
        Ok(text) => Some(match serde_json::from_str(text) {
            Ok(value) => Ok(Event::Json(value)),
            Err(_) => Err(messages.interrupted("an event is not JSON").into()),
        }),
        Err(_) if timed_out.load(Ordering::Relaxed) => Some(Err(messages.timed_out())),
        Err(error) => Some(Err(messages.interrupted(&root_cause(error)).into())),
    };
    Ok(frames.filter_map(move |frame| std::future::ready(parse(frame))).boxed())
}

fn is_stream(response: &Response, framing: Framing) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let content_type = content_type.unwrap_or_default();
    match framing {
        Framing::ServerSentEvents => content_type.starts_with("text/event-stream"),
        Framing::JsonLines | Framing::AwsEventStream => !content_type.starts_with("text/html"),
    }
}

/// Streams the body, and fails once it is longer than any real reply.
fn limited_bytes(
    response: Response,
    timed_out: Arc<AtomicBool>,
) -> BoxStream<'static, io::Result<Bytes>> {
    let mut received = 0;
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| {
            timed_out.store(error.is_timeout(), Ordering::Relaxed);
            io::Error::other(cause_without_url(error))
        })?;
        received += chunk.len();
        if received > MAX_REPLY_BYTES {
            Err(io::Error::other("it does not end"))
        } else {
            Ok(chunk)
        }
    });
    chunks.boxed()
}

fn split_frames(
    bytes: BoxStream<'static, io::Result<Bytes>>,
    framing: Framing,
) -> BoxStream<'static, io::Result<String>> {
    match framing {
        Framing::ServerSentEvents => SseStream::from_bytes_stream(bytes)
            .map_ok(|event| event.data.unwrap_or_default())
            .map_err(io::Error::other)
            .boxed(),
        Framing::JsonLines => FramedRead::new(StreamReader::new(bytes), LinesCodec::new())
            .map_err(io::Error::other)
            .boxed(),
        Framing::AwsEventStream => {
            FramedRead::new(StreamReader::new(bytes), AwsFrameDecoder::default()).boxed()
        }
    }
}

/// Gives each frame as `{"EVENT_NAME": PAYLOAD}`, and an exception as `{"error": {...}}`.
#[derive(Default)]
struct AwsFrameDecoder(MessageFrameDecoder);

impl Decoder for AwsFrameDecoder {
    type Item = String;
    type Error = io::Error;

    fn decode(&mut self, bytes: &mut BytesMut) -> io::Result<Option<String>> {
        let DecodedFrame::Complete(frame) = self.0.decode_frame(bytes).map_err(io::Error::other)?
        else {
            return Ok(None);
        };
        let headers = parse_response_headers(&frame).map_err(io::Error::other)?;
        let name = headers.smithy_type.as_str();
        let payload: Value = serde_json::from_slice(frame.payload())?;
        let event = match headers.message_type.as_str() {
            "event" => json!({name: payload}),
            _ => json!({"error": {"type": name, "message": ErrorBody::parse(&payload).message()}}),
        };
        Ok(Some(event.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn frames_of_single_bytes(text: &'static str, framing: Framing) -> Vec<String> {
        let bytes = text.as_bytes().chunks(1).map(|byte| Ok(Bytes::from_static(byte)));
        split_frames(stream::iter(bytes).boxed(), framing).try_collect().await.unwrap()
    }

    #[tokio::test]
    async fn frames_survive_being_split_at_every_byte() {
        let events = "event: a\r\ndata: \"가\"\r\n\r\ndata: [DONE]\n\n";
        let frames = frames_of_single_bytes(events, Framing::ServerSentEvents).await;
        assert_eq!(frames, ["\"가\"", "[DONE]"]);
        let frames = frames_of_single_bytes("\"가\"\r\n{}", Framing::JsonLines).await;
        assert_eq!(frames, ["\"가\"", "{}"]);
    }
}
