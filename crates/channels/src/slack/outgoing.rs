//! Builds the bodies of the bot's Slack messages.
//!
//! Styled text is sent as a `rich_text` block. That has no marks to escape, and nothing in its text
//! can mention anyone.

use damda_core::channel::{Address, Span, Style, plain_text};
use serde_json::{Value, json};

/// `chat.update` refuses a longer `text`.
const MAX_FALLBACK_BYTES: usize = 4000;

pub(super) fn post_message(to: &Address, spans: &[Span]) -> Value {
    let mut body = content(spans);
    body["channel"] = to.chat.as_str().into();
    // Slack would otherwise fetch whatever a model links to.
    body["unfurl_links"] = false.into();
    body["unfurl_media"] = false.into();
    if let Some(thread) = &to.thread {
        body["thread_ts"] = thread.as_str().into();
    }
    body
}

pub(super) fn update(to: &Address, ts: &str, spans: &[Span]) -> Value {
    let mut body = content(spans);
    body["channel"] = to.chat.as_str().into();
    body["ts"] = ts.into();
    body
}

/// `text` is what a notification shows.
pub(super) fn content(spans: &[Span]) -> Value {
    let mut text =
        plain_text(spans).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.truncate(text.floor_char_boundary(MAX_FALLBACK_BYTES));
    let spans = Vec::from_iter(spans.iter().filter(|span| !span.text.is_empty()));
    let sections = spans.chunk_by(|a, b| section_type(a) == section_type(b)).map(|run| {
        json!({"type": section_type(run[0]), "elements": Value::from_iter(run.iter().map(|span| element(span)))})
    });
    json!({"text": text, "blocks": [{"type": "rich_text", "elements": Value::from_iter(sections)}]})
}

fn section_type(span: &Span) -> &'static str {
    if span.styles.iter().any(|style| matches!(style, Style::Block(_))) {
        "rich_text_preformatted"
    } else if span.styles.contains(&Style::Quote) {
        "rich_text_quote"
    } else {
        "rich_text_section"
    }
}

fn element(span: &Span) -> Value {
    let mut element = match span.link() {
        Some(url) => json!({"type": "link", "url": url, "text": span.text}),
        None => json!({"type": "text", "text": span.text}),
    };
    let names = [
        (Style::Bold, "bold"),
        (Style::Italic, "italic"),
        (Style::Struck, "strike"),
        (Style::Code, "code"),
    ];
    for (_, name) in names.iter().filter(|(style, _)| span.styles.contains(style)) {
        element["style"][name] = true.into();
    }
    element
}
