//! Turns earlier messages into a prompt's turns, newest first, until the room is used.

use damda_core::quote::quoted;
use damda_core::tool_calls::holds_results;
use damda_core::{Content, Message, Part, PromptMessage, Role, Speaker};

use crate::render::{Allowance, Renderer, cost, plain};
use crate::{Report, Task};

impl Renderer<'_> {
    /// The turns, and how many of the oldest messages did not fit. Memory chooses messages by their
    /// size when they were sent; fitted to this model they may be larger.
    pub(crate) async fn recent(
        &self,
        messages: &[Message],
        room: u32,
        allowance: &mut Allowance,
        report: &mut Report,
    ) -> (Vec<PromptMessage>, usize) {
        let (mut turns, mut left_out) = (Vec::new(), messages.len());
        for exchange in
            messages.chunk_by(|_, next| next.role != Role::User || holds_results(next)).rev()
        {
            let (mut rendered, mut notes) = (Vec::new(), Vec::new());
            for message in exchange.iter().rev() {
                rendered
                    .extend(self.message(message, allowance, &mut notes).await.into_iter().rev());
            }
            let tokens: u32 = rendered.iter().map(|turn| cost(&turn.content, self.profile)).sum();
            if report.tokens.total().saturating_add(tokens) > room {
                break;
            }
            report.tokens.recent += tokens;
            report.notes.extend(notes);
            self.offer_as_sources(exchange, report);
            left_out -= exchange.len();
            turns.extend(rendered);
        }
        turns.reverse();
        (turns, left_out)
    }

    /// A model's own words are no evidence.
    fn offer_as_sources(&self, exchange: &[Message], report: &mut Report) {
        for message in exchange.iter().rev().filter(|message| message.role != Role::Assistant) {
            let files: Vec<_> = message.media().cloned().collect();
            report.trail.earlier_files.extend((!files.is_empty()).then_some(files));
            if matches!(self.question.task, Task::Extract(_)) {
                for part in &message.parts {
                    if let Part::Text { text } | Part::ToolResult { text, .. } = part {
                        report.trail.earlier_words.extend([text, "\n"]);
                    }
                }
            }
        }
    }

    /// Providers take files only from the user, so a picture that a model made follows its message.
    async fn message(
        &self,
        message: &Message,
        allowance: &mut Allowance,
        notes: &mut Vec<String>,
    ) -> Vec<PromptMessage> {
        let attachments = message
            .parts
            .iter()
            .filter(|part| matches!(part, Part::Media(_) | Part::Refused { .. }))
            .count();
        let (is_reply, mut content, mut made) =
            (message.role == Role::Assistant, Vec::from_iter(speaker_label(message)), Vec::new());
        for part in &message.parts {
            match part {
                Part::Media(media) if is_reply => {
                    content.push(Content::Text(format!("[sent {}]", media.name)));
                    if media.is_image() {
                        made.push(Content::Text(quoted(
                            "attachment_note",
                            Some(&media.name),
                            "the picture that you sent",
                        )));
                        made.extend(
                            self.stored_attachment(media, attachments, allowance, notes).await,
                        );
                    }
                }
                Part::Media(media) => content
                    .extend(self.stored_attachment(media, attachments, allowance, notes).await),
                other => content.extend(plain(other)),
            }
        }
        let mut turns = vec![PromptMessage {
            speaker: if is_reply { Speaker::Assistant } else { Speaker::User },
            content,
        }];
        if is_reply && message.is_interrupted {
            made.push(Content::Text("[The reply above was interrupted.]".into()));
        }
        turns.extend(
            (!made.is_empty()).then_some(PromptMessage { speaker: Speaker::User, content: made }),
        );
        turns
    }
}

/// Many chat templates insist that turns alternate, that the user begins, and that none is empty.
pub(crate) fn alternating(turns: Vec<PromptMessage>) -> Vec<PromptMessage> {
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
pub(crate) fn speaker_label(message: &Message) -> Option<Content> {
    let name = message.name.as_ref().filter(|_| message.role == Role::User)?;
    Some(Content::Text(format!("[{name} writes]")))
}
