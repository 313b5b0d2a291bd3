//! Makes pictures through InvokeModel, in the format of Stability AI's models.

use bytes::Bytes;
use damda_core::Finish;
use serde::Deserialize;
use serde_json::json;

use crate::http::{Request, percent_encode};
use crate::json;
use crate::protocols::shared::{GenerationApi, GenerationCall, ReplyBuilder, ReplyError};

pub(super) const API: GenerationApi =
    GenerationApi { parameters: &[], accepts_voice: |_| false, encode, decode };

#[derive(Deserialize)]
struct Response {
    /// A reason is null if its picture was made.
    finish_reasons: Option<Vec<Option<String>>>,
    images: Option<Vec<String>>,
}

fn encode(call: &GenerationCall<'_>) -> Request {
    let path = format!("model/{}/invoke", percent_encode(call.model));
    Request::post_json(&path, &json!({"prompt": call.prompt}))
}

fn decode(body: Bytes, reply: &mut ReplyBuilder) -> Result<(), ReplyError> {
    let response: Response = json::parse_body(&body)?;
    match response.finish_reasons.into_iter().flatten().next().flatten() {
        Some(reason) if reason.starts_with("Filter") => {
            reply.finish = Some(Finish::Filtered);
            reply.refusal = reason;
        }
        Some(reason) => return Err(ReplyError::Incomplete(reason)),
        None => {
            for image in response.images.unwrap_or_default() {
                reply.push_base64_file("image/png", &image);
            }
        }
    }
    Ok(())
}
