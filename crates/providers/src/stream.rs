//! A response's bytes, as one JSON event after another.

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

use crate::Provider;
use crate::endpoint::MAX_REPLY_BYTES;
use crate::failure::{Failure, innermost};

#[derive(Clone, Copy)]
pub(crate) enum Framing {
    ServerSentEvents,
    JsonLines,
    AwsEventStream,
}

/// Stands for the `[DONE]` of Chat Completions, and for the end of a reply that was not streamed.
pub(crate) const DONE: &str = "[DONE]";

impl Provider {
    pub(crate) fn events(
        &self,
        response: Response,
        framing: Framing,
    ) -> BoxStream<'_, Result<Value, Failure>> {
        let content_type =
            response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let is_stream = match framing {
            Framing::ServerSentEvents => {
                content_type.is_some_and(|kind| kind.starts_with("text/event-stream"))
            }
            _ => content_type.is_none_or(|kind| !kind.starts_with("text/html")),
        };
        if !is_stream {
            // Some servers ignore the request to stream.
            return stream::once(self.json(response))
                .chain(stream::iter([Ok(DONE.into())]))
                .boxed();
        }
        // The decoders below keep only an error's words.
        let timed_out = Arc::new(AtomicBool::new(false));
        let (mut received, fell_silent) = (0, timed_out.clone());
        let bytes = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(|error| {
                fell_silent.store(error.is_timeout(), Ordering::Relaxed);
                io::Error::other(innermost(error))
            })?;
            received += chunk.len();
            if received > MAX_REPLY_BYTES {
                Err(io::Error::other("it does not end"))
            } else {
                Ok(chunk)
            }
        });
        let texts: BoxStream<'_, io::Result<String>> = match framing {
            Framing::ServerSentEvents => SseStream::from_bytes_stream(bytes)
                .map_ok(|event| event.data.unwrap_or_default())
                .map_err(io::Error::other)
                .boxed(),
            Framing::JsonLines => {
                FramedRead::new(StreamReader::<_, Bytes>::new(bytes), LinesCodec::new())
                    .map_err(io::Error::other)
                    .boxed()
            }
            Framing::AwsEventStream => {
                FramedRead::new(StreamReader::<_, Bytes>::new(bytes), AwsFrames::default()).boxed()
            }
        };
        let parse = move |text: io::Result<String>| match text.as_deref().map(str::trim) {
            Ok("") => None,
            Ok(DONE) => Some(Ok(DONE.into())),
            Ok(text) => Some(
                serde_json::from_str(text).map_err(|_| self.interrupted("an event is not JSON")),
            ),
            Err(_) if timed_out.load(Ordering::Relaxed) => Some(Err(self.silent())),
            Err(error) => Some(Err(self.interrupted(&root_cause(error)))),
        };
        texts.filter_map(move |text| std::future::ready(parse(text))).boxed()
    }
}

/// Gives each frame as `{event's name: payload}`, and an exception as `{error: ...}`.
#[derive(Default)]
struct AwsFrames(MessageFrameDecoder);

impl Decoder for AwsFrames {
    type Item = String;
    type Error = io::Error;

    fn decode(&mut self, bytes: &mut BytesMut) -> io::Result<Option<String>> {
        let DecodedFrame::Complete(frame) = self.0.decode_frame(bytes).map_err(io::Error::other)?
        else {
            return Ok(None);
        };
        let headers = parse_response_headers(&frame).map_err(io::Error::other)?;
        let (name, payload): (_, Value) =
            (headers.smithy_type.as_str(), serde_json::from_slice(frame.payload())?);
        let event = match headers.message_type.as_str() {
            "event" => json!({name: payload}),
            _ => json!({"error": {"type": name, "message": payload["message"]}}),
        };
        Ok(Some(event.to_string()))
    }
}
