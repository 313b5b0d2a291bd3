//! Turns earlier messages into a prompt's turns, newest first, until the room is used.

use damda_core::tool_calls::holds_results;
use damda_core::{Content, Message, Part, PromptMessage, Role, Speaker};

use super::builder::PromptBuilder;
use super::content;
use super::files::PromptFiles;
use crate::report::{Report, Trail};
use crate::usage::estimate_tokens;

impl PromptBuilder<'_> {
    /// The turns, and how many of the oldest messages did not fit. Memory chooses messages by their
    /// size when they were sent; fitted to this model they may be larger.
    pub(super) async fn history(
        &self,
        messages: &[Message],
        room: u32,
        files: &mut PromptFiles<'_>,
        report: &mut Report,
    ) -> (Vec<PromptMessage>, usize) {
        let mut turns = Vec::new();
        let mut left_out = messages.len();
        let exchanges: Vec<_> =
            messages.chunk_by(|_, next| next.role != Role::User || holds_results(next)).collect();
        for exchange in exchanges.into_iter().rev() {
            let mut rendered = Vec::new();
            let mut notes = Vec::new();
            for message in exchange.iter().rev() {
                rendered.extend(turns_of(message, files, &mut notes).await.into_iter().rev());
            }
            let tokens: u32 =
                rendered.iter().map(|turn| estimate_tokens(&turn.content, self.profile)).sum();
            if report.tokens.total().saturating_add(tokens) > room {
                break;
            }
            report.tokens.recent += tokens;
            report.notes.extend(notes);
            self.offer_as_sources(exchange, &mut report.trail);
            left_out -= exchange.len();
            turns.extend(rendered);
        }
        report.trail.earlier_outlines = std::mem::take(&mut files.outlines);
        turns.reverse();
        (turns, left_out)
    }

    /// A model's own words are no evidence.
    fn offer_as_sources(&self, exchange: &[Message], trail: &mut Trail) {
        for message in exchange.iter().rev().filter(|message| message.role != Role::Assistant) {
            let files: Vec<_> = message.media().cloned().collect();
            trail.earlier_files.extend((!files.is_empty()).then_some(files));
            for part in message.parts.iter().filter(|_| self.schema.is_some()) {
                if let Part::Text { text } | Part::ToolResult { text, .. } = part {
                    trail.earlier_words.extend([text, "\n"]);
                }
            }
        }
    }
}

/// Providers take files only from the user, so a picture that a model made follows its message.
async fn turns_of(
    message: &Message,
    files: &mut PromptFiles<'_>,
    notes: &mut Vec<String>,
) -> Vec<PromptMessage> {
    let is_attachment = |part: &&Part| matches!(part, Part::Media(_) | Part::Refused { .. });
    let count = message.parts.iter().filter(is_attachment).count();
    let is_reply = message.role == Role::Assistant;
    let mut own = Vec::from_iter(content::speaker_label(message));
    let mut following = Vec::new();
    for part in &message.parts {
        match part {
            Part::Media(media) if is_reply => {
                own.push(Content::Text(format!("[sent {}]", media.name)));
                if media.is_image() {
                    following
                        .push(content::attachment_note(&media.name, "the picture that you sent"));
                    following.extend(files.add_earlier(media, count, notes).await);
                }
            }
            Part::Media(media) => own.extend(files.add_earlier(media, count, notes).await),
            other => own.extend(content::of_part(other)),
        }
    }
    if is_reply && message.is_interrupted {
        following.push(Content::Text("[The reply above was interrupted.]".into()));
    }
    let speaker = if is_reply { Speaker::Assistant } else { Speaker::User };
    let mut turns = vec![PromptMessage { speaker, content: own }];
    if !following.is_empty() {
        turns.push(PromptMessage { speaker: Speaker::User, content: following });
    }
    turns
}
