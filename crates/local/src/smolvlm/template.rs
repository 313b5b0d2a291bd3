//! The chat formats of SmolVLM and SmolLM2.

use bytes::Bytes;
use damda_core::{ChatRequest, Content, Speaker};

const START: &str = "<|im_start|>";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    SmolVlm,
    ChatMl,
}

impl Format {
    pub(super) fn end_of_turn(self) -> &'static str {
        if self == Self::SmolVlm { "<end_of_utterance>" } else { "<|im_end|>" }
    }

    /// In SmolVLM's format, a space follows the speaker's name unless a picture or the answer comes
    /// next.
    fn begin_turn(self, spans: &mut Vec<Span>, speaker: &str, has_space: bool) {
        match self {
            Self::SmolVlm => {
                push_text(spans, &format!("{speaker}:{}", if has_space { " " } else { "" }))
            }
            Self::ChatMl => spans
                .extend([Span::Marker(START), Span::Text(format!("{}\n", speaker.to_lowercase()))]),
        }
    }
}

/// A piece of the prompt. Special tokens are kept apart from text, so that no text can pose as one.
#[derive(Debug, PartialEq)]
pub(super) enum Span {
    Marker(&'static str),
    Text(String),
    Image(Bytes),
}

pub(super) fn render(request: &ChatRequest, format: Format) -> Vec<Span> {
    let mut spans = Vec::from_iter((format == Format::SmolVlm).then_some(Span::Marker(START)));
    // Asides go in the system turn, because a model this small takes one beside the question for
    // part of it. With a schema they are dropped, because it would copy today's date into a value.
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
        push_turn(&mut spans, format, "System", Vec::new(), &system);
    }
    for message in &request.messages {
        let mut images = Vec::new();
        let mut texts = Vec::new();
        for content in &message.content {
            match content {
                Content::Image { data, .. } => images.push(data.clone()),
                Content::Text(text)
                | Content::ToolResult { text, .. }
                | Content::ToolCall { arguments: text, .. } => {
                    texts.push(text.as_str());
                }
                Content::Aside(_)
                | Content::Reasoning(_)
                | Content::File { .. }
                | Content::Opaque { .. } => {}
            }
        }
        let speaker = if message.speaker == Speaker::User { "User" } else { "Assistant" };
        push_turn(&mut spans, format, speaker, images, &texts);
    }
    format.begin_turn(&mut spans, "Assistant", false);
    spans
}

fn push_turn(
    spans: &mut Vec<Span>,
    format: Format,
    speaker: &str,
    images: Vec<Bytes>,
    texts: &[&str],
) {
    format.begin_turn(spans, speaker, images.is_empty());
    for image in images {
        let edge = || Span::Marker("<fake_token_around_image>");
        spans.extend([edge(), Span::Marker("<global-img>"), Span::Image(image), edge()]);
    }
    push_text(spans, &texts.join("\n"));
    spans.push(Span::Marker(format.end_of_turn()));
    push_text(spans, "\n");
}

fn push_text(spans: &mut Vec<Span>, text: &str) {
    match spans.last_mut() {
        Some(Span::Text(last)) => last.push_str(text),
        _ => spans.push(Span::Text(text.to_owned())),
    }
}
