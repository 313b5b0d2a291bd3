//! Makes pictures through `/images/generations`.

use bytes::Bytes;
use damda_core::Usage;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::http::Request;
use crate::json;
use crate::protocols::shared::{
    GenerationApi, GenerationCall, ReplyBuilder, ReplyError, parameters,
};

const PARAMETERS: &[&str] = &[
    "size",
    "quality",
    "style",
    "background",
    "moderation",
    "output_format",
    "output_compression",
];

/// Most servers answer with a link unless they are asked for base64. OpenAI's models always answer
/// with base64, and refuse the field that asks for it.
pub(super) const API: GenerationApi = GenerationApi {
    parameters: PARAMETERS,
    accepts_voice: |_| false,
    encode: |call| encode(call, (!call.model.contains("gpt-image")).then_some("b64_json")),
    decode,
};
pub(crate) const OPENAI_API: GenerationApi =
    GenerationApi { encode: |call| encode(call, None), ..API };

#[derive(Deserialize)]
struct Response {
    data: Vec<Image>,
    usage: Option<Value>,
}

#[derive(Deserialize)]
struct Image {
    b64_json: Option<String>,
}

#[derive(Deserialize)]
struct TokenCounts {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
}

fn encode(call: &GenerationCall<'_>, response_format: Option<&str>) -> Request {
    let mut body = json!({"model": call.model, "prompt": call.prompt});
    if let Some(format) = response_format {
        body["response_format"] = format.into();
    }
    parameters::insert(&mut body, &parameters::top_level(PARAMETERS), call.request);
    Request::post_json("images/generations", &body)
}

fn decode(body: Bytes, reply: &mut ReplyBuilder) -> Result<(), ReplyError> {
    let response: Response = json::parse_body(&body)?;
    for image in response.data {
        match image.b64_json {
            Some(encoded) => reply.push_base64_file("image/png", &encoded),
            None => reply.note_unknown_part("image without data"),
        }
    }
    if let Some(counts) = reply.parse_usage::<TokenCounts>(response.usage)
        && let Some((input, output)) = counts.input_tokens.zip(counts.output_tokens)
    {
        reply.usage = Some(Usage::new(input, output, 0));
    }
    Ok(())
}
