//! Checks the wire format. The sample replies follow the types of the `google-genai` Python SDK.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::protocol::CHAT;
use super::{embeddings, generation, models};
use crate::protocols::shared::testing;

fn chunk(parts: Value, finish: Option<&str>) -> Value {
    json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}]})
}

fn call(id: &str) -> Value {
    json!({"id": id, "name": "weather", "args": {"city": "서울"}})
}

fn tool_use() -> Vec<Value> {
    let mut last = chunk(json!([{"text": ""}]), Some("STOP"));
    last["usageMetadata"] = json!({
        "promptTokenCount": 100,
        "cachedContentTokenCount": 60,
        "candidatesTokenCount": 5,
        "thoughtsTokenCount": 4,
    });
    vec![
        chunk(json!([{"text": "Ask the tool.", "thought": true}, {"text": "I will look."}]), None),
        chunk(json!([{"functionCall": call("a"), "thoughtSignature": "c2ln"}]), None),
        chunk(json!([{"functionCall": call("b")}]), None),
        last,
    ]
}

#[test]
fn requests() {
    let unsigned = [chunk(json!([{"functionCall": call("a")}]), Some("STOP"))];
    let requests = [
        testing::encode_tool_loop(&CHAT, "gemini-flash-latest", &tool_use()),
        testing::encode_tool_loop(&CHAT, "gemini-flash-latest", &unsigned),
        testing::encode_files_and_options(&CHAT, "models/gemini-flash-latest", "video/mp4"),
        testing::show_request(&(embeddings::API.encode)("gemini-embedding-001", &["A".into()])),
    ];
    assert_snapshot!(requests.join("\n"));
}

#[test]
fn replies() {
    let whole = |parts, finish| vec![chunk(parts, Some(finish))];
    let unknown = json!([{"executableCode": {"code": "1"}}, {"text": "Two", "partMetadata": {}}]);
    let streams = [
        ("tool use", tool_use()),
        ("cut off", whole(json!([{"text": "It began"}]), "MAX_TOKENS")),
        ("unknown part, and metadata", whole(unknown, "STOP")),
        ("blocked prompt", vec![json!({"promptFeedback": {"blockReason": "OTHER"}})]),
        ("filtered answer", whole(json!([]), "IMAGE_SAFETY")),
        ("malformed call", whole(json!([]), "MALFORMED_FUNCTION_CALL")),
        ("text of another shape", whole(json!([{"text": {"words": "Do not"}}]), "STOP")),
        (
            "error",
            vec![json!({"error": {"code": 503, "message": "Busy", "status": "UNAVAILABLE"}})],
        ),
        ("no final event", vec![chunk(json!([{"text": "Half"}]), None)]),
    ];
    assert_snapshot!(testing::decode_streams(&CHAT, &streams));
}

#[test]
fn pictures_and_speech() {
    let file = |mime: &str| {
        chunk(json!([{"inlineData": {"mimeType": mime, "data": "AAAAAA=="}}]), Some("STOP"))
    };
    let samples = file("audio/L16;codec=pcm;rate=24000");
    let picture = testing::generate(&generation::IMAGES, "gemini-3-pro-image", &file("image/png"));
    let speech = testing::generate(&generation::SPEECH, "gemini-3.8-flash-tts", &samples);
    assert_snapshot!(picture + &speech);
}

#[test]
fn embeddings_and_models_are_decoded() {
    let vectors = testing::body(json!({"embeddings": [{"values": [0.5, 1]}]}));
    assert_eq!((embeddings::API.decode)(&vectors).unwrap(), [[0.5, 1.0]]);
    let page = testing::body(json!({"models": [{"name": "models/a", "inputTokenLimit": 1000}]}));
    let list = (models::LIST.decode)(&page).unwrap();
    assert_eq!(list[0].0, "a");
    assert_eq!(list[0].1.context_tokens, Some(1000));
}
