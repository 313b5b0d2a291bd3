//! Checks the wire format. The sample replies follow the types of the `ollama` Python SDK.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::protocol::CHAT;
use super::{embeddings, models};
use crate::abilities::Modality;
use crate::protocols::shared::testing;

fn chunk(message: Value) -> Value {
    json!({"model": "gemma3:4b", "message": message, "done": false})
}

fn done(reason: &str) -> Value {
    json!({
        "message": {"role": "assistant", "content": ""},
        "done": true,
        "done_reason": reason,
        "prompt_eval_count": 100,
        "prompt_eval_cached_count": 60,
        "eval_count": 9,
    })
}

fn tool_use() -> Vec<Value> {
    let function = json!({"index": 0, "name": "weather", "arguments": {"city": "서울"}});
    vec![
        chunk(json!({"content": "", "thinking": "Ask the "})),
        chunk(json!({"content": "", "thinking": "tool."})),
        chunk(json!({"content": "I will look."})),
        chunk(json!({"content": "", "tool_calls": [{"id": "call_a", "function": function}]})),
        done("stop"),
    ]
}

#[test]
fn requests() {
    let requests = [
        testing::encode_tool_loop(&CHAT, "gemma3:4b", &tool_use()),
        testing::encode_files_and_options(&CHAT, "gemma4:e2b", "audio/wav"),
        testing::show_request(&(embeddings::API.encode)("all-minilm:22m", &["A".into()])),
    ];
    assert_snapshot!(requests.join("\n"));
}

#[test]
fn replies() {
    let text = || chunk(json!({"content": "It began"}));
    let streams = [
        ("tool use", tool_use()),
        ("cut off", vec![text(), done("length")]),
        ("unknown stop reason", vec![text(), done("unload")]),
        ("text of another shape", vec![chunk(json!({"content": ["Do not"]}))]),
        ("error", vec![text(), json!({"error": "server busy"})]),
        ("no final event", vec![text()]),
    ];
    assert_snapshot!(testing::decode_streams(&CHAT, &streams));
}

#[test]
fn the_largest_window_is_read_apart_from_a_chosen_one() {
    let shown = testing::body(json!({
        "capabilities": ["completion", "vision"],
        "model_info": {"general.architecture": "gemma3", "gemma3.context_length": 131_072},
    }));
    let abilities = models::decode_info(&shown).unwrap();
    assert_eq!((abilities.context_tokens, abilities.largest_context_tokens), (None, Some(131_072)));
    assert_eq!(abilities.input, Some(vec![Modality::Text, Modality::Image]));
}

#[test]
fn the_list_of_models_may_be_null_but_not_absent() {
    let list = |body| (models::LIST.decode)(&testing::body(body));
    assert_eq!(list(json!({"models": [{"name": "a:1b"}]})).unwrap()[0].0, "a:1b");
    assert!(list(json!({"models": null})).unwrap().is_empty());
    assert_eq!(list(json!({"data": []})).unwrap_err().0, "missing field `models`");
}
