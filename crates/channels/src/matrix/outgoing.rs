//! Builds the content of the bot's Matrix events.

use damda_core::Kind;
use damda_core::channel::{Address, Span, Upload, plain_text};
use serde_json::{Value, json};

use crate::markup::html;

pub(super) fn text_message(to: &Address, spans: &[Span]) -> Value {
    with_relation(text_content(spans), to)
}

pub(super) fn edit(event_id: &str, spans: &[Span]) -> Value {
    let mut content = text_content(spans);
    content["m.new_content"] = content.clone();
    content["m.relates_to"] = json!({"rel_type": "m.replace", "event_id": event_id});
    content
}

/// `source` is the file's URI, or the object of an encrypted file.
pub(super) fn file_message(to: &Address, file: &Upload, source: Value) -> Value {
    let field = if source.is_string() { "url" } else { "file" };
    let kind = if file.kind == Kind::Document { "file" } else { file.kind.as_str() };
    let content = json!({
        "msgtype": format!("m.{kind}"),
        "body": file.name,
        field: source,
        "info": {"mimetype": file.mime, "size": file.data.len()},
        "m.mentions": {},
    });
    with_relation(content, to)
}

/// An empty `m.mentions` keeps clients from finding mentions in the text.
fn text_content(spans: &[Span]) -> Value {
    let mut content = json!({"msgtype": "m.text", "body": plain_text(spans), "m.mentions": {}});
    if spans.iter().any(|span| !span.styles.is_empty()) {
        content["format"] = "org.matrix.custom.html".into();
        content["formatted_body"] = html::write(spans, "<br>").into();
    }
    content
}

/// Puts a message in its thread. In a group without a thread, it makes the message a reply.
fn with_relation(mut content: Value, to: &Address) -> Value {
    let replied_to = json!({"event_id": to.message});
    if let Some(root) = &to.thread {
        content["m.relates_to"] = json!({
            "rel_type": "m.thread",
            "event_id": root,
            "is_falling_back": true,
            "m.in_reply_to": replied_to,
        });
    } else if to.is_group {
        content["m.relates_to"] = json!({"m.in_reply_to": replied_to});
    }
    content
}

#[cfg(test)]
mod tests {
    use damda_core::channel::Style;

    use super::*;
    use crate::testing::{direct_chat, group_thread, span, voice_file};

    #[test]
    fn requests() {
        let plain = [span("Hello", &[])];
        let group = Address { thread: None, ..group_thread() };
        insta::assert_json_snapshot!(json!({
            "thread": text_message(&group_thread(), &[span("a\nb", &[Style::Bold])]),
            "group": text_message(&group, &plain),
            "edit": edit("$8", &plain),
            "file": file_message(&direct_chat(), &voice_file(), "mxc://example.org/a".into()),
        }));
    }
}
