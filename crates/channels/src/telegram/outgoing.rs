//! Builds the parameters of the Bot API's methods that write to a chat.

use damda_core::Kind;
use damda_core::channel::{Address, MenuCommand, Span, Upload};
use reqwest::multipart::Form;
use serde_json::{Value, json};

use crate::markup::html;
use crate::transport::http::file_part;

pub(super) fn send_message(to: &Address, spans: &[Span]) -> Value {
    with_text(without_link_preview(reply_target(to)), spans)
}

pub(super) fn edit_message(to: &Address, message_id: &str, spans: &[Span]) -> Value {
    let target = json!({"chat_id": number(&to.chat), "message_id": number(message_id)});
    with_text(without_link_preview(target), spans)
}

pub(super) fn draft(to: &Address, spans: &[Span]) -> Value {
    let mut parameters = with_text(chat_target(to), spans);
    parameters["draft_id"] = number(&to.message).into();
    parameters
}

pub(super) fn typing(to: &Address) -> Value {
    let mut parameters = chat_target(to);
    parameters["action"] = "typing".into();
    parameters
}

/// Telegram shows each person the list for their own language, or else the first.
pub(super) fn command_lists(menu: &[MenuCommand]) -> [Value; 2] {
    let list = |describe: fn(&MenuCommand) -> &str| {
        Value::from_iter(
            menu.iter().map(|it| json!({"command": it.name, "description": describe(it)})),
        )
    };
    [
        json!({"commands": list(|command| command.english)}),
        json!({"commands": list(|command| command.korean), "language_code": "ko"}),
    ]
}

/// Gives the method that sends a file, and its form.
pub(super) fn send_file(to: &Address, file: &Upload) -> (&'static str, Form) {
    let (method, field) = match file.kind {
        Kind::Image => ("sendPhoto", "photo"),
        Kind::Audio => ("sendVoice", "voice"),
        Kind::Video => ("sendVideo", "video"),
        _ => ("sendDocument", "document"),
    };
    let mut form = Form::new().part(field, file_part(file));
    for (name, value) in reply_target(to).as_object().into_iter().flatten() {
        form = form.text(name.clone(), value.to_string());
    }
    (method, form)
}

fn number(id: &str) -> Option<i64> {
    id.parse().ok()
}

fn chat_target(to: &Address) -> Value {
    let mut parameters = json!({"chat_id": number(&to.chat)});
    if let Some(thread) = to.thread.as_deref().and_then(number) {
        parameters["message_thread_id"] = thread.into();
    }
    parameters
}

/// In a group, a reply shows which message it answers.
fn reply_target(to: &Address) -> Value {
    let mut parameters = chat_target(to);
    if to.is_group {
        parameters["reply_parameters"] =
            json!({"message_id": number(&to.message), "allow_sending_without_reply": true});
    }
    parameters
}

/// Telegram would otherwise fetch whatever a model links to.
fn without_link_preview(mut parameters: Value) -> Value {
    parameters["link_preview_options"] = json!({"is_disabled": true});
    parameters
}

fn with_text(mut parameters: Value, spans: &[Span]) -> Value {
    match spans {
        [Span { text, styles }] if styles.is_empty() => parameters["text"] = text.as_str().into(),
        _ => {
            parameters["text"] = html::write(spans, "\n").into();
            parameters["parse_mode"] = "HTML".into();
        }
    }
    parameters
}

#[cfg(test)]
mod tests {
    use damda_core::channel::Style;

    use super::*;
    use crate::testing::{direct_chat, group_thread, span};

    #[test]
    fn requests() {
        let plain = [span("a < b", &[])];
        let bold = [span("a < b", &[Style::Bold])];
        insta::assert_json_snapshot!(json!({
            "direct": send_message(&direct_chat(), &plain),
            "group": send_message(&group_thread(), &bold),
            "edit": edit_message(&group_thread(), "8", &plain),
            "draft": draft(&direct_chat(), &plain),
            "typing": typing(&group_thread()),
        }));
    }
}
