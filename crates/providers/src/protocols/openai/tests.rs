//! Checks the wire format. The sample events follow the types of the `openai` Python SDK.

use damda_core::{ChatRequest, Content};
use insta::assert_snapshot;
use serde_json::{Value, json};

use super::audio_chat;
use super::protocol::CHAT;
use crate::protocols::shared::testing;

fn item_done(index: u32, item: Value) -> Value {
    json!({"type": "response.output_item.done", "output_index": index, "item": item})
}

fn message(phase: &str, content: Value) -> Value {
    json!({"type": "message", "id": "msg_1", "role": "assistant", "phase": phase, "content": content})
}

fn whole_message(index: u32, phase: &str, text: &str) -> Value {
    item_done(index, message(phase, json!([{"type": "output_text", "text": text}])))
}

fn streamed_message(index: u32, phase: &str, text: &str) -> Vec<Value> {
    let empty = message(phase, json!([]));
    vec![
        json!({"type": "response.output_item.added", "output_index": index, "item": empty}),
        json!({"type": "response.output_text.delta", "output_index": index, "delta": text}),
        json!({"type": "response.output_text.done", "output_index": index, "text": text}),
        whole_message(index, phase, text),
    ]
}

fn reasoning() -> Value {
    let item = json!({
        "type": "reasoning",
        "id": "rs_1",
        "summary": [],
        "content": [{"type": "reasoning_text", "text": "Ask the tool."}],
        "encrypted_content": "c2VhbGVk",
        "status": "completed",
    });
    item_done(0, item)
}

fn completed() -> Value {
    let cache = json!({"cached_tokens": 60, "cache_write_tokens": 30});
    let usage = json!({"input_tokens": 100, "input_tokens_details": cache, "output_tokens": 9});
    json!({"type": "response.completed", "response": {"error": null, "usage": usage}})
}

fn incomplete(reason: &str) -> Value {
    json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}})
}

fn tool_use() -> Vec<Value> {
    let call = json!({
        "type": "function_call",
        "call_id": "call_a",
        "name": "weather",
        "arguments": "{\"city\":\"서울\"}",
    });
    let commentary = streamed_message(1, "commentary", "I will look.");
    [vec![reasoning()], commentary, vec![item_done(2, call), completed()]].concat()
}

#[test]
fn requests() {
    let hello = || ChatRequest::of(vec![Content::Text("Hello".into())]);
    let mut without_reasoning = hello();
    without_reasoning.parameters.insert("reasoning_effort".into(), "none".into());
    without_reasoning.parameters.insert("temperature".into(), 0.5.into());
    let requests = [
        testing::encode_tool_loop(&CHAT, "gpt-6-luna", &tool_use()),
        testing::encode_files_and_options(&CHAT, "gpt-6-luna", "application/pdf"),
        testing::encode(&CHAT, "gpt-6-luna", without_reasoning),
        testing::encode(&audio_chat::CHAT, "gpt-audio-1.5", hello()),
    ];
    assert_snapshot!(requests.join("\n"));
}

#[test]
fn replies() {
    let answer = |index, text| whole_message(index, "final_answer", text);
    let commentary_then_answer = [
        vec![reasoning()],
        streamed_message(1, "commentary", "Adding."),
        streamed_message(2, "final_answer", "It is 4."),
        vec![completed()],
    ];
    let refusal = message("final_answer", json!([{"type": "refusal", "refusal": "I cannot."}]));
    let error = json!({"code": "server_error", "message": "Busy"});
    let renamed =
        json!({"type": "response.output_text.delta", "output_index": 0, "text": "Do not"});
    let streams = [
        ("tool use", tool_use()),
        ("commentary, then the answer", commentary_then_answer.concat()),
        ("two messages without deltas", vec![answer(0, "One."), answer(1, "Two."), completed()]),
        ("cut off", vec![answer(0, "It began"), incomplete("max_output_tokens")]),
        ("unknown item", vec![item_done(0, json!({"type": "web_search_call"})), completed()]),
        ("refusal without deltas", vec![item_done(0, refusal), completed()]),
        ("content filter", vec![incomplete("content_filter")]),
        ("renamed field", vec![renamed]),
        ("failed", vec![json!({"type": "response.failed", "response": {"error": error}})]),
        ("no final event", vec![answer(0, "Half"), json!("[DONE]")]),
    ];
    assert_snapshot!(testing::decode_streams(&CHAT, &streams));
}
