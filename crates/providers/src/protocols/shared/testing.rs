//! Sample requests, and readable forms of requests and replies, for the protocols' snapshot tests.

use bytes::Bytes;
use damda_core::{ChatRequest, Content, Finish, PromptMessage, Reply, Speaker, Tool, ToolChoice};
use serde_json::{Value, json};

use super::chat::{Addressee, ChatApi};
use super::error::ReplyError;
use super::protocol::{GenerationApi, GenerationCall};
use super::reply::ReplyBuilder;
use crate::abilities::Abilities;
use crate::http::{Body, Event, Request};
use crate::preset::Dialect;

const MODEL: &str = "test/model";

/// Encodes a tool loop in which the model's turn is the decoded form of `events`. The snapshot thus
/// shows whether reasoning and signatures go back whole.
pub(crate) fn encode_tool_loop(api: &ChatApi, model: &str, events: &[Value]) -> String {
    let answer = decode_stream(api, events).unwrap().1.content;
    let results = answer.iter().filter_map(Content::call_id).map(|id| Content::ToolResult {
        call_id: id.into(),
        text: "Sunny".into(),
        is_error: false,
    });
    let results = user(results.collect());
    let weather = Tool {
        name: "weather".into(),
        description: "Today's weather".into(),
        parameters: json!({"type": "object"}),
    };
    let request = ChatRequest {
        system: "Be brief.".into(),
        messages: vec![user(vec![text("Rain?")]), assistant(answer), results],
        tools: vec![weather],
        tool_choice: Some(ToolChoice::Named("weather".into())),
        cache_key: Some("conversation".into()),
        ..ChatRequest::default()
    };
    encode(api, model, request)
}

/// Encodes a second turn that has a picture, a file of the type `mime`, a schema and parameters.
pub(crate) fn encode_files_and_options(api: &ChatApi, model: &str, mime: &str) -> String {
    let image = Content::Image { mime: "image/png".into(), data: Bytes::from_static(b"image") };
    let data = Bytes::from_static(b"file");
    let file = Content::File { mime: mime.into(), name: "scan".into(), data, tokens: 0 };
    let parameters = json!({"stop": ["END"], "temperature": 0.5, "top_p": 0.9, "verbosity": "low"});
    let request = ChatRequest {
        messages: vec![
            user(vec![image, file]),
            assistant(vec![text("Seen.")]),
            user(vec![text("Total?")]),
        ],
        max_output_tokens: Some(500),
        parameters: serde_json::from_value(parameters).unwrap(),
        schema: Some(json!({"properties": {"total": {"type": "number", "minimum": 0}}})),
        cache_key: Some("conversation".into()),
        ..ChatRequest::default()
    };
    encode(api, model, request)
}

pub(crate) fn encode(api: &ChatApi, model: &str, request: ChatRequest) -> String {
    let abilities = Abilities {
        context_tokens: Some(8192),
        max_output_tokens: Some(4096),
        cache_marks: Some(true),
        ..Abilities::default()
    };
    let dialect = &Dialect::default();
    let to = Addressee { qualified_name: MODEL, model, abilities: &abilities, dialect };
    let unsupported = api.unsupported_options(&to, &request);
    let encoded = api.encode(&to, &api.prepare(request, &to));
    format!("{}not sent: {unsupported:?}\n", show_request(&encoded))
}

/// Decodes each named stream, and shows the reply or the error.
pub(crate) fn decode_streams(api: &ChatApi, streams: &[(&str, Vec<Value>)]) -> String {
    let show = |(name, events): &(&str, Vec<Value>)| match decode_stream(api, events) {
        Ok((streamed, reply)) => {
            assert_eq!(streamed, reply.text(), "{name}");
            format!("# {name}\n{}\n", show_reply(&reply))
        }
        Err(error) => format!("# {name}\n{}\n", show_error(&error)),
    };
    streams.iter().map(show).collect()
}

/// Shows the request for a picture or speech, and what the reply `body` is decoded to.
pub(crate) fn generate(api: &GenerationApi, model: &str, body: &Value) -> String {
    let parameters = [("size".into(), json!("1024x1024")), ("speed".into(), json!(2))].into();
    let request = ChatRequest { parameters, ..ChatRequest::default() };
    let call = GenerationCall { model, prompt: "A cat", voice: None, request: &request };
    let mut reply = ReplyBuilder::new(MODEL);
    let decoded = (api.decode)(body.to_string().into(), &mut reply);
    reply.finish.get_or_insert(Finish::Complete);
    let outcome = match decoded.and_then(|()| reply.build()) {
        Ok(reply) => show_reply(&reply),
        Err(error) => show_error(&error),
    };
    format!("{}{outcome}\n", show_request(&(api.encode)(&call)))
}

/// Shows each top-level field of a JSON body on its own line, and likewise each item of a list.
pub(crate) fn show_request(request: &Request) -> String {
    let method = if matches!(request.body, Body::Empty) { "GET" } else { "POST" };
    let mut lines = vec![format!("{method} {}", request.path)];
    lines.extend(request.headers.iter().map(|(name, value)| format!("header {name}: {value}")));
    match &request.body {
        Body::Empty => {}
        Body::Wav(wav) => lines.push(format!("  {wav:?}")),
        Body::WavForm { fields, wav } => lines.push(format!("  form {fields:?}, file {wav:?}")),
        Body::Json(body) => {
            let body: Value = serde_json::from_slice(body).unwrap();
            for (name, value) in body.as_object().unwrap() {
                if let Value::Array(items) = value {
                    lines.push(format!("  {name}:"));
                    lines.extend(items.iter().map(|item| format!("    - {item}")));
                } else {
                    lines.push(format!("  {name}: {value}"));
                }
            }
        }
    }
    lines.join("\n") + "\n"
}

pub(crate) fn body(value: Value) -> Vec<u8> {
    value.to_string().into_bytes()
}

/// Returns the streamed text and the reply. The string `"[DONE]"` stands for that marker.
fn decode_stream(api: &ChatApi, events: &[Value]) -> Result<(String, Reply), ReplyError> {
    let mut decoder = api.decoder(MODEL);
    let mut streamed = String::new();
    for event in events {
        let event = if event == "[DONE]" { Event::Done } else { Event::Json(event.clone()) };
        streamed.push_str(&decoder.decode(&event)?.text);
    }
    Ok((streamed, decoder.finish()?))
}

fn show_reply(reply: &Reply) -> String {
    let show = |content: &Content| match content {
        Content::Text(text) => format!("text {text:?}"),
        Content::ToolCall { id, name, arguments } => format!("call {id} {name} {arguments}"),
        Content::Reasoning(text) => format!("reasoning {text:?}"),
        Content::Opaque { data, .. } => format!("opaque {data}"),
        Content::File { mime, data, .. } => format!("file {mime}, {} bytes", data.len()),
        other => panic!("a reply cannot hold {other:?}"),
    };
    let mut lines: Vec<String> = reply.content.iter().map(show).collect();
    lines.extend(reply.citations.iter().map(|citation| format!("{citation:?}")));
    lines.extend(reply.notes.iter().map(|note| format!("note: {note}")));
    lines.extend(reply.usage.map(|usage| {
        format!(
            "usage: {} in ({} from the cache, {} into it), {} out",
            usage.prompt_tokens,
            usage.cached_tokens,
            usage.cache_write_tokens,
            usage.completion_tokens
        )
    }));
    lines.push(format!("finish: {:?}\n", reply.finish));
    lines.join("\n")
}

fn show_error(error: &ReplyError) -> String {
    match error {
        ReplyError::Malformed(problem) => format!("malformed: {}\n", problem.0),
        ReplyError::Reported(event) => format!("reported: {event}\n"),
        ReplyError::Incomplete(reason) => format!("incomplete: {reason}\n"),
        ReplyError::Filtered(reason) => format!("filtered: {reason:?}\n"),
    }
}

fn text(text: &str) -> Content {
    Content::Text(text.into())
}

fn user(content: Vec<Content>) -> PromptMessage {
    PromptMessage { speaker: Speaker::User, content }
}

fn assistant(content: Vec<Content>) -> PromptMessage {
    PromptMessage { speaker: Speaker::Assistant, content }
}
