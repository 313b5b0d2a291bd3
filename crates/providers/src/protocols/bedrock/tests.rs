//! Checks the wire format. The sample events follow botocore's model of `bedrock-runtime`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::images;
use super::protocol::CHAT;
use crate::protocols::shared::testing;

fn delta(index: u32, delta: Value) -> Value {
    json!({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}})
}

fn stop(reason: &str) -> Value {
    json!({"messageStop": {"stopReason": reason}})
}

fn tool_use() -> Vec<Value> {
    let start = json!({"toolUse": {"toolUseId": "tooluse_1", "name": "weather"}});
    let usage = json!({
        "inputTokens": 10,
        "outputTokens": 9,
        "totalTokens": 109,
        "cacheReadInputTokens": 60,
        "cacheWriteInputTokens": 30,
    });
    vec![
        json!({"messageStart": {"role": "assistant"}}),
        delta(0, json!({"reasoningContent": {"text": "Ask the tool."}})),
        delta(0, json!({"reasoningContent": {"signature": "c2ln"}})),
        json!({"contentBlockStop": {"contentBlockIndex": 0}}),
        delta(1, json!({"reasoningContent": {"redactedContent": "c2VhbGVk"}})),
        delta(2, json!({"text": "I will look."})),
        json!({"contentBlockStart": {"contentBlockIndex": 3, "start": start}}),
        delta(3, json!({"toolUse": {"input": "{\"city\":"}})),
        delta(3, json!({"toolUse": {"input": "\"서울\"}"}})),
        stop("tool_use"),
        json!({"metadata": {"usage": usage, "metrics": {"latencyMs": 1}}}),
    ]
}

#[test]
fn requests() {
    let requests = [
        testing::encode_tool_loop(&CHAT, "global.anthropic.claude-sonnet-5", &tool_use()),
        testing::encode_files_and_options(&CHAT, "amazon.nova-pro-v1:0", "application/pdf"),
    ];
    assert_snapshot!(requests.join("\n"));
}

#[test]
fn replies() {
    let text = || delta(0, json!({"text": "It began"}));
    let unknown = vec![
        delta(0, json!({"citation": {"title": "A"}})),
        delta(1, json!({"image": {"error": {"message": "Failed"}}})),
        json!({"hologram": {}}),
        stop("paused"),
    ];
    let odd_usage = json!({"metadata": {"usage": {"tokensIn": 10}}});
    let streams = [
        ("tool use", tool_use()),
        ("cut off, with unreadable usage", vec![text(), stop("max_tokens"), odd_usage]),
        ("unknown parts and stop reason", unknown),
        ("guardrail", vec![stop("guardrail_intervened")]),
        ("malformed tool use", vec![stop("malformed_tool_use")]),
        ("text of another shape", vec![delta(0, json!({"text": ["Do not"]}))]),
        ("exception", vec![json!({"error": {"type": "throttlingException", "message": "Slow"}})]),
        ("no final event", vec![text()]),
    ];
    assert_snapshot!(testing::decode_streams(&CHAT, &streams));
}

#[test]
fn pictures() {
    let replies = [
        json!({"seeds": [1], "finish_reasons": [null], "images": ["aW1hZ2U="]}),
        json!({"finish_reasons": ["Filter reason: prompt"]}),
        json!({"finish_reasons": ["Inference error"]}),
    ];
    let model = "stability.stable-image-core-v1:1";
    assert_snapshot!(replies.map(|reply| testing::generate(&images::API, model, &reply)).concat());
}
