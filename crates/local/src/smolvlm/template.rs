//! SmolVLM's chat format.

use bytes::Bytes;
use damda_core::{ChatRequest, Content, Speaker};

pub(super) const END_OF_TURN: &str = "<end_of_utterance>";

/// A stretch of the prompt. Markers are apart from text, so that no text can pose as one.
#[derive(Debug, PartialEq)]
pub(super) enum Span {
    Marker(&'static str),
    Text(String),
    Image(Bytes),
}

pub(super) fn render(request: &ChatRequest) -> Vec<Span> {
    let mut spans = vec![Span::Marker("<|im_start|>")];
    // A model this small mistakes an aside beside the question for part of it, and copies
    // today's date into a value.
    let asides =
        request.messages.iter().flat_map(|message| &message.content).filter_map(|content| {
            match content {
                Content::Aside(text) if request.schema.is_none() => Some(text.as_str()),
                _ => None,
            }
        });
    let system: Vec<&str> = [request.system.as_str()]
        .into_iter()
        .chain(asides)
        .filter(|text| !text.is_empty())
        .collect();
    if !system.is_empty() {
        push_turn(&mut spans, "System", Vec::new(), &system);
    }
    for message in &request.messages {
        let (mut images, mut texts) = (Vec::new(), Vec::new());
        for content in &message.content {
            match content {
                Content::Image { data, .. } => images.push(data.clone()),
                Content::Text(text)
                | Content::ToolResult { text, .. }
                | Content::ToolCall { arguments: text, .. } => {
                    texts.push(text.as_str());
                }
                Content::Aside(_) | Content::File { .. } | Content::Opaque { .. } => {}
            }
        }
        let speaker = if message.speaker == Speaker::User { "User" } else { "Assistant" };
        push_turn(&mut spans, speaker, images, &texts);
    }
    push_text(&mut spans, "Assistant:");
    spans
}

fn push_turn(spans: &mut Vec<Span>, speaker: &str, images: Vec<Bytes>, texts: &[&str]) {
    push_text(spans, &format!("{speaker}:{}", if images.is_empty() { " " } else { "" }));
    for image in images {
        let edge = || Span::Marker("<fake_token_around_image>");
        spans.extend([edge(), Span::Marker("<global-img>"), Span::Image(image), edge()]);
    }
    push_text(spans, &texts.join("\n"));
    spans.push(Span::Marker(END_OF_TURN));
    push_text(spans, "\n");
}

fn push_text(spans: &mut Vec<Span>, text: &str) {
    match spans.last_mut() {
        Some(Span::Text(last)) => last.push_str(text),
        _ => spans.push(Span::Text(text.to_owned())),
    }
}
