//! Turns stored parts and fitted files into a prompt's content.

use damda_core::quote::quoted;
use damda_core::{Content, Kind, Message, Part, PromptMessage, Role, Speaker};
use damda_media::{Fitted, FittedPart, MediaError, Source, TextRole};

pub(crate) async fn of_fitted(name: &str, fitted: Fitted) -> Result<Vec<Content>, MediaError> {
    let mut contents = Vec::new();
    for part in fitted.parts {
        contents.push(match part {
            FittedPart::Text { role, text, .. } => Content::Text(match role {
                TextRole::Label => text,
                TextRole::Transcript => quoted("transcript", Some(name), &text),
                TextRole::Description => quoted("image_description", Some(name), &text),
                TextRole::Ocr => quoted("image_text", Some(name), &text),
                _ => quoted("document", Some(name), &text),
            }),
            FittedPart::File { kind: Kind::Image, format, source, .. } => {
                Content::Image { mime: format.mime().into(), data: read(source).await? }
            }
            FittedPart::File { format, source, .. } => Content::File {
                mime: format.mime().into(),
                name: name.to_owned(),
                data: read(source).await?,
                tokens: fitted.file_tokens,
            },
            _ => return Err(MediaError::Unsupported("a prompt cannot carry it".into())),
        });
    }
    let losses = fitted.notes.iter().filter(|note| note.is_loss);
    let losses: Vec<&str> = losses.map(|note| note.text.as_str()).collect();
    if !losses.is_empty() {
        contents.push(attachment_note(name, &losses.join("; ")));
    }
    Ok(contents)
}

async fn read(source: Source) -> std::io::Result<bytes::Bytes> {
    tokio::task::spawn_blocking(move || source.bytes()).await?
}

pub(crate) fn attachment_note(name: &str, note: &str) -> Content {
    Content::Text(quoted("attachment_note", Some(name), note))
}

/// Tells the model that a file was meant to be here, so that it does not guess at its content.
pub(super) fn missing(name: &str, reason: &str) -> Content {
    attachment_note(name, &format!("not included: {reason}"))
}

/// A part that needs no fitting.
pub(super) fn of_part(part: &Part) -> Option<Content> {
    Some(match part.clone() {
        Part::Text { text } if !text.trim().is_empty() => Content::Text(text),
        Part::Refused { name, reason } => missing(&name, &reason),
        Part::ToolCall { id, name, arguments } => Content::ToolCall { id, name, arguments },
        Part::ToolResult { call_id, text, is_error } => {
            Content::ToolResult { call_id, text, is_error }
        }
        Part::Reasoning { text } => Content::Reasoning(text),
        Part::Opaque { provider, data } => Content::Opaque { model: provider, data },
        _ => return None,
    })
}

/// Many chat templates insist that turns alternate, that the user begins, and that none is empty.
pub(super) fn alternating(turns: Vec<PromptMessage>) -> Vec<PromptMessage> {
    let mut merged: Vec<PromptMessage> = Vec::new();
    for turn in turns.into_iter().filter(|turn| !turn.content.is_empty()) {
        match merged.last_mut() {
            Some(last) if last.speaker == turn.speaker => last.content.extend(turn.content),
            None if turn.speaker == Speaker::Assistant => {
                let opening = vec![Content::Text("[The conversation begins.]".into())];
                merged.extend([PromptMessage { speaker: Speaker::User, content: opening }, turn]);
            }
            _ => merged.push(turn),
        }
    }
    merged
}

/// Tells the model who speaks, where several people do.
pub(super) fn speaker_label(message: &Message) -> Option<Content> {
    let name = message.name.as_ref().filter(|_| message.role == Role::User)?;
    Some(Content::Text(format!("[{name} writes]")))
}
