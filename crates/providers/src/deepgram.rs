//! Deepgram's API for recordings.

use bytes::Bytes;
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;

use crate::Provider;
use crate::failure::{Failure, Sent};
use crate::wire::escaped;

pub(crate) async fn listen(
    provider: &Provider,
    model: &str,
    wav: Bytes,
    language: Option<&str>,
) -> Result<String, Failure> {
    let language = language
        .map_or("detect_language=true".into(), |code| format!("language={}", escaped(code)));
    let path = format!("v1/listen?model={}&smart_format=true&{language}", escaped(model));
    let response = provider
        .send(Method::POST, &path, Sent::to(model), |request| {
            request.header(CONTENT_TYPE, "audio/wav").body(wav)
        })
        .await?;
    let reply = provider.json(response).await?;
    let transcript = reply["results"]["channels"][0]["alternatives"][0]["transcript"].as_str();
    Ok(transcript.ok_or_else(|| provider.garbled())?.to_owned())
}
