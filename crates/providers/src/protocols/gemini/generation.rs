//! Makes pictures and speech through `generateContent`.

use bytes::Bytes;
use serde_json::{Value, json};

use super::{models, response};
use crate::http::Request;
use crate::json;
use crate::protocols::shared::{GenerationApi, GenerationCall, ReplyBuilder, ReplyError};

const DEFAULT_VOICE: &str = "Kore";

pub(super) const IMAGES: GenerationApi = GenerationApi {
    parameters: &[],
    accepts_voice: |_| false,
    encode: |call| encode(call, json!({"responseModalities": ["TEXT", "IMAGE"]})),
    decode,
};

pub(super) const SPEECH: GenerationApi = GenerationApi {
    parameters: &[],
    // A lowercase name is one of OpenAI's voices, which Gemini does not have.
    accepts_voice: |voice| !voice.starts_with(char::is_lowercase),
    encode: |call| {
        let voice =
            json!({"prebuiltVoiceConfig": {"voiceName": call.voice.unwrap_or(DEFAULT_VOICE)}});
        encode(
            call,
            json!({"responseModalities": ["AUDIO"], "speechConfig": {"voiceConfig": voice}}),
        )
    },
    decode,
};

fn encode(call: &GenerationCall<'_>, config: Value) -> Request {
    let body = json!({
        "contents": [{"role": "user", "parts": [{"text": call.prompt}]}],
        "generationConfig": config,
    });
    Request::post_json(&format!("{}:generateContent", models::path(call.model)), &body)
}

fn decode(body: Bytes, reply: &mut ReplyBuilder) -> Result<(), ReplyError> {
    response::decode(&json::to_value(&body)?, reply)
}
