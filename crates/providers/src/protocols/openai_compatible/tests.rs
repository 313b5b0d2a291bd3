//! Checks the wire format. The sample replies follow the types of the `openai` Python SDK, with the
//! additions of llama.cpp and other servers.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::protocol::CHAT;
use super::{embeddings, images, models, speech, transcription};
use crate::abilities::Modality;
use crate::protocols::shared::testing;

fn chunk(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}], "usage": null})
}

fn text(content: Value) -> Value {
    chunk(json!({"content": content}))
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
}

fn tool_use() -> Vec<Value> {
    let call = |call: Value| chunk(json!({"tool_calls": [call]}));
    let usage = json!({
        "prompt_tokens": 100,
        "completion_tokens": 9,
        "prompt_tokens_details": {"cached_tokens": 60},
    });
    vec![
        chunk(json!({"role": "assistant", "content": null, "refusal": null, "tool_calls": null})),
        chunk(json!({"reasoning_content": "Ask the "})),
        chunk(json!({"reasoning_content": "tool."})),
        text(json!("I will look.")),
        call(
            json!({"index": 0, "id": "a", "function": {"name": "weather", "arguments": "{\"city\":"}}),
        ),
        call(
            json!({"index": 1, "id": "b", "function": {"name": "weather", "arguments": {"city": "Oslo"}}}),
        ),
        call(json!({"index": 0, "id": null, "function": {"name": null, "arguments": "\"서울\"}"}})),
        finish("tool_calls"),
        json!({"choices": [], "usage": usage}),
        json!("[DONE]"),
    ]
}

#[test]
fn requests() {
    let transcribe = |model| {
        testing::show_request(&(transcription::API.encode)(model, "wav".into(), Some("ko")))
    };
    let requests = [
        testing::encode_tool_loop(&CHAT, "small", &tool_use()),
        testing::encode_files_and_options(&CHAT, "omni", "audio/mpeg"),
        testing::show_request(&(embeddings::API.encode)("embedder", &["A".into()])),
        transcribe("whisper-1"),
        transcribe("gpt-transcribe"),
    ];
    assert_snapshot!(requests.join("\n"));
}

#[test]
fn replies() {
    let began = || text(json!("It began"));
    let done = || json!("[DONE]");
    let whole = json!({"choices": [{"message": {"content": "Whole."}, "finish_reason": "stop"}]});
    let parts = json!([
        {"type": "thinking", "thinking": []},
        {"type": "text", "text": "Do not"},
        {"type": "image_url", "image_url": "data:image/png;base64,aW1hZ2U="},
        {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}},
        {"type": "hologram"},
    ]);
    let custom = json!({"tool_calls": [{"index": 0, "id": "a", "type": "custom", "custom": {}}]});
    let odd_usage = json!({"usage": {"prompt_tokens": "many"}});
    let failed = json!({"choices": [{"finish_reason": "error", "error": {"message": "Busy"}}]});
    let streams = [
        ("tool use", tool_use()),
        ("not streamed", vec![whole, done()]),
        ("no finish reason", vec![began(), done()]),
        ("content as a list", vec![text(parts), finish("stop")]),
        ("cut off, with unreadable usage", vec![began(), finish("model_length"), odd_usage]),
        ("unknown finish reason", vec![began(), finish("insufficient_system_resource")]),
        ("unknown kind of call", vec![chunk(custom), finish("tool_calls")]),
        ("odd event after the end", vec![began(), finish("stop"), json!({"choices": "none"})]),
        ("refusal", vec![chunk(json!({"refusal": "I cannot."})), finish("stop")]),
        ("content of another shape", vec![text(json!({"words": "Do not"}))]),
        ("error", vec![began(), json!({"error": {"code": 503, "message": "Busy"}})]),
        ("error in the choice", vec![failed]),
        ("no final event", vec![began()]),
    ];
    assert_snapshot!(testing::decode_streams(&CHAT, &streams));
}

#[test]
fn pictures_and_speech() {
    let picture = json!({"data": [{"b64_json": "aW1hZ2U="}], "usage": {"input_tokens": 5, "output_tokens": 70}});
    let link = json!({"data": [{"url": "https://example.com/a.png"}]});
    let audio = json!({"id": "audio_1", "data": "c291bmQ=", "transcript": "A cat"});
    let spoken = json!({"choices": [{"message": {"content": null, "audio": audio}, "finish_reason": "stop"}]});
    let speak = |model, reply| testing::generate(&speech::api_for(model), model, reply);
    let mp3 = json!("mp3");
    let exchanges = [
        testing::generate(&images::OPENAI_API, "gpt-image-2.6-flare", &picture),
        testing::generate(&images::API, "painter", &link),
        speak("speaker", &mp3),
        speak("gpt-audio-1.5", &spoken),
    ];
    assert_snapshot!(exchanges.concat());
}

#[test]
fn embeddings_are_put_in_the_order_of_their_texts() {
    let data = json!([{"index": 1, "embedding": [2]}, {"index": 0, "embedding": [0.5]}]);
    let vectors = (embeddings::API.decode)(&testing::body(json!({"data": data})));
    assert_eq!(vectors.unwrap(), [[0.5], [2.0]]);
}

#[test]
fn each_servers_name_for_the_window_is_read_and_odd_hints_are_ignored() {
    let data = json!([
        {"id": "a", "meta": {"n_ctx": 1000}, "architecture": {"input_modalities": ["text", "smell"]}},
        {"id": "b", "meta": null, "max_model_len": 2000},
        {"id": "c", "context_length": 3000, "architecture": "llama"},
        {"id": "d", "context_length": "large", "context_window": 4000},
    ]);
    for body in [json!({"data": data}), data] {
        let list = (models::LIST.decode)(&testing::body(body)).unwrap();
        let windows: Vec<_> = list.iter().filter_map(|(_, found)| found.context_tokens).collect();
        assert_eq!(windows, [1000, 2000, 3000, 4000]);
        assert_eq!(list[0].1.input, Some(vec![Modality::Text]));
    }
}
