//! Transcribes a recording through `/v1/listen`.

use bytes::Bytes;
use serde::Deserialize;

use crate::http::{Body, Request, percent_encode};
use crate::json::{self, Malformed};
use crate::protocols::shared::TranscriptionApi;

pub(super) const API: TranscriptionApi = TranscriptionApi { encode, decode };

#[derive(Deserialize)]
struct Response {
    results: Results,
}

#[derive(Deserialize)]
struct Results {
    channels: Vec<Channel>,
}

#[derive(Deserialize)]
struct Channel {
    alternatives: Vec<Alternative>,
}

#[derive(Deserialize)]
struct Alternative {
    transcript: String,
}

fn encode(model: &str, wav: Bytes, language: Option<&str>) -> Request {
    let language = match language {
        Some(code) => format!("language={}", percent_encode(code)),
        None => "detect_language=true".into(),
    };
    let path = format!("v1/listen?model={}&smart_format=true&{language}", percent_encode(model));
    Request::new(&path, Body::Wav(wav))
}

fn decode(body: &[u8]) -> Result<String, Malformed> {
    let response: Response = json::parse_body(body)?;
    let channel = response.results.channels.into_iter().next();
    let best = channel.and_then(|channel| channel.alternatives.into_iter().next());
    Ok(best.ok_or_else(|| Malformed::new("it holds no transcript"))?.transcript)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::protocols::shared::testing;

    #[test]
    fn requests() {
        let requests = [None, Some("ko")]
            .map(|language| testing::show_request(&encode("nova-3", "wav".into(), language)));
        insta::assert_snapshot!(requests.concat());
    }

    #[test]
    fn the_first_alternative_is_the_transcript() {
        let reply = |channels| decode(&testing::body(json!({"results": {"channels": channels}})));
        let alternatives =
            json!([{"transcript": "Hello", "confidence": 0.9}, {"transcript": "Hollow"}]);
        assert_eq!(reply(json!([{"alternatives": alternatives}])).unwrap(), "Hello");
        assert_eq!(reply(json!([])).unwrap_err().0, "it holds no transcript");
        assert_eq!(
            reply(json!([{"alternatives": [{"text": "Hello"}]}])).unwrap_err().0,
            "results.channels[0].alternatives[0]: missing field `transcript`"
        );
    }
}
