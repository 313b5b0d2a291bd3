//! Chats with OpenAI's audio models, which are served through Chat Completions.

use damda_core::Content;
use serde_json::{Value, json};

use super::request;
use crate::http::Request;
use crate::protocols::openai_compatible::{self, speech};
use crate::protocols::shared::{ChatApi, ChatCall};

pub(super) const CHAT: ChatApi =
    ChatApi { parameters: request::parameters, encode_call: encode, ..openai_compatible::CHAT };

fn encode(call: &ChatCall<'_>) -> Request {
    let mut body = openai_compatible::encode_body(call, "max_completion_tokens");
    // These models refuse a request that has audio in neither its input nor its output. So when no
    // audio is sent, a spoken answer is requested.
    if !call.request.contents().any(Content::is_file) {
        body["modalities"] = json!(["text", "audio"]);
        body["audio"] = json!({"voice": speech::DEFAULT_VOICE, "format": "wav"});
        // A stream can carry only raw samples, and not a WAV file.
        body["stream"] = false.into();
        body["stream_options"] = Value::Null;
    }
    Request::post_json("chat/completions", &call.finish_body(body))
}
