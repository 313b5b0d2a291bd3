//! Checks the wire format. The sample replies follow the types of the `anthropic` Python SDK.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::models;
use super::protocol::CHAT;
use crate::abilities::Modality;
use crate::protocols::shared::testing;

fn start(index: u32, block: Value) -> Value {
    json!({"type": "content_block_start", "index": index, "content_block": block})
}

fn delta(index: u32, delta: Value) -> Value {
    json!({"type": "content_block_delta", "index": index, "delta": delta})
}

fn stop(index: u32) -> Value {
    json!({"type": "content_block_stop", "index": index})
}

fn ending(mut events: Vec<Value>, reason: &str) -> Vec<Value> {
    let delta = json!({"stop_reason": reason, "stop_sequence": null});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 9}}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn tool_use() -> Vec<Value> {
    let usage = json!({
        "input_tokens": 10,
        "cache_read_input_tokens": 60,
        "cache_creation_input_tokens": 30,
        "output_tokens": 1,
    });
    let events = vec![
        json!({"type": "message_start", "message": {"id": "msg_1", "content": [], "usage": usage}}),
        json!({"type": "ping"}),
        start(0, json!({"type": "thinking", "thinking": "", "signature": ""})),
        delta(0, json!({"type": "thinking_delta", "thinking": "Ask the "})),
        delta(0, json!({"type": "thinking_delta", "thinking": "tool."})),
        delta(0, json!({"type": "signature_delta", "signature": "c2ln"})),
        stop(0),
        start(1, json!({"type": "redacted_thinking", "data": "c2VhbGVk"})),
        stop(1),
        start(2, json!({"type": "text", "text": ""})),
        delta(2, json!({"type": "text_delta", "text": "I will look."})),
        stop(2),
        start(3, json!({"type": "tool_use", "id": "toolu_1", "name": "weather", "input": {}})),
        delta(3, json!({"type": "input_json_delta", "partial_json": "{\"city\":"})),
        delta(3, json!({"type": "input_json_delta", "partial_json": "\"서울\"}"})),
        stop(3),
    ];
    ending(events, "tool_use")
}

#[test]
fn requests() {
    let pdf = "application/pdf";
    let requests = [
        testing::encode_tool_loop(&CHAT, "claude-sonnet-5", &tool_use()),
        testing::encode_files_and_options(&CHAT, "claude-sonnet-5", pdf),
        testing::encode_files_and_options(&CHAT, "claude-haiku-4-5", pdf),
    ];
    assert_snapshot!(requests.join("\n"));
}

#[test]
fn replies() {
    let text = || vec![start(0, json!({"type": "text", "text": "It began"}))];
    let whole_call = json!({"type": "tool_use", "id": "toolu_1", "name": "add", "input": {"n": 1}});
    let server_tool = vec![
        start(0, json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search"})),
        delta(0, json!({"type": "input_json_delta", "partial_json": "{}"})),
    ];
    let error = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}});
    let streams = [
        ("tool use", tool_use()),
        ("input without deltas", ending(vec![start(0, whole_call), stop(0)], "tool_use")),
        ("cut off, after a keep-alive", ending([text(), vec![json!({})]].concat(), "max_tokens")),
        ("unknown stop reason", ending(text(), "pause_turn")),
        ("unknown block", ending(server_tool, "end_turn")),
        ("refusal", ending(Vec::new(), "refusal")),
        ("schema not met", ending(text(), "schema_enforcement_failed")),
        ("renamed field", vec![delta(0, json!({"type": "text_delta", "words": "Do not"}))]),
        ("error", vec![error]),
        ("no final event", [text(), vec![json!("[DONE]")]].concat()),
    ];
    assert_snapshot!(testing::decode_streams(&CHAT, &streams));
}

#[test]
fn the_model_list_gives_limits_and_input() {
    let capabilities =
        json!({"image_input": {"supported": true}, "pdf_input": {"supported": false}});
    let page = testing::body(json!({"data": [
        {"id": "a", "max_input_tokens": 1000, "max_tokens": 64, "capabilities": capabilities},
        {"id": "b", "max_input_tokens": null, "capabilities": null},
    ]}));
    let list = (models::LIST.decode)(&page).unwrap();
    assert_eq!(list[0].1.context_tokens, Some(1000));
    assert_eq!(list[0].1.max_output_tokens, Some(64));
    assert_eq!(list[0].1.input, Some(vec![Modality::Text, Modality::Image]));
    assert_eq!(list[1].0, "b");
    assert_eq!(list[1].1.input, None);
}
