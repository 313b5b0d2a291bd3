//! Puts a prompt together, newest message first, until the model's limits are reached.

use damda_core::{
    ChatRequest, Content, ConversationId, Message, Part, PromptMessage, Role, Speaker, tokens,
};
use jiff::Timestamp;

use crate::admit::Admitted;
use crate::error::Result;
use crate::render::{Allowance, Renderer, cost, missing, plain};
use crate::{Report, TurnError};

const MAX_HISTORY: u32 = 200;

/// The new message, ready to send, and the room that it leaves for pictures.
pub(crate) struct Newest {
    content: Vec<Content>,
    allowance: Allowance,
}

impl Renderer<'_> {
    /// Attachments come before the words, which is the order that models read best.
    pub(crate) async fn newest(
        &self,
        text: &str,
        admitted: &[Admitted],
        report: &mut Report,
    ) -> Result<Newest> {
        if text.trim().is_empty() && admitted.iter().all(|attachment| attachment.fitted.is_err()) {
            return Err(TurnError::Empty);
        }
        let today = self.engine.timezone.to_datetime(Timestamp::now());
        let mut content =
            vec![Content::Aside(today.strftime("Today is %A, %Y-%m-%d.").to_string())];
        let mut allowance = self.allowance();
        for (Admitted { part, input, fitted }, entry) in
            admitted.iter().zip(&mut report.attachments)
        {
            let Some(input) = input else {
                content.extend(plain(part));
                continue;
            };
            let rendered = async {
                self.attachment(
                    input,
                    fitted.clone()?,
                    admitted.len(),
                    &mut allowance,
                    &mut report.notes,
                )
                .await
            };
            content.extend(rendered.await.unwrap_or_else(|error| {
                if entry.error.replace(error.to_string()).is_none() {
                    report.notes.push(format!("{}: {error}", entry.name));
                }
                vec![missing(&entry.name, &error.to_string())]
            }));
        }
        content.extend(plain(&Part::text(text)));

        report.tokens.system = tokens::estimate(&self.engine.system_prompt);
        report.tokens.new = cost(&content, self.profile);
        let room = self.profile.prompt_tokens().saturating_sub(report.tokens.system);
        if report.tokens.new > room {
            return Err(TurnError::TooLong {
                model: self.profile.name.clone(),
                tokens: report.tokens.new,
                room,
            });
        }
        Ok(Newest { content, allowance })
    }

    /// `question` is left out of the history, where a running turn has already put it.
    pub(crate) async fn prompt(
        &self,
        conversation: Option<&ConversationId>,
        question: &Message,
        newest: Newest,
        report: &mut Report,
    ) -> Result<ChatRequest> {
        let mut history = match conversation {
            Some(id) => self.engine.store.recent(id, MAX_HISTORY).await?,
            None => Vec::new(),
        };
        history.retain(|message| message.id != question.id);
        let Newest { content, mut allowance } = newest;
        let mut turns = vec![PromptMessage { speaker: Speaker::User, content }];
        let mut left_out = history.len();
        for exchange in history.chunk_by(|_, next| next.role != Role::User).rev() {
            let (mut rendered, mut notes) = (Vec::new(), Vec::new());
            for message in exchange.iter().rev() {
                rendered.push(self.message(message, &mut allowance, &mut notes).await);
            }
            let tokens: u32 = rendered.iter().map(|turn| cost(&turn.content, self.profile)).sum();
            if report.tokens.total() + tokens > self.profile.prompt_tokens() {
                break;
            }
            report.tokens.recent += tokens;
            report.notes.extend(notes);
            left_out -= exchange.len();
            turns.extend(rendered);
        }
        if left_out > 0 {
            report
                .notes
                .push(format!("{left_out} earlier messages did not fit the model's window"));
        }
        turns.reverse();
        Ok(ChatRequest {
            system: self.engine.system_prompt.clone(),
            messages: alternating(turns),
            max_output_tokens: None,
        })
    }

    async fn message(
        &self,
        message: &Message,
        allowance: &mut Allowance,
        notes: &mut Vec<String>,
    ) -> PromptMessage {
        let attachments = message
            .parts
            .iter()
            .filter(|part| matches!(part, Part::Media(_) | Part::Refused { .. }))
            .count();
        let mut content = Vec::new();
        for part in &message.parts {
            match part {
                Part::Media(media) => content
                    .extend(self.stored_attachment(media, attachments, allowance, notes).await),
                other => content.extend(plain(other)),
            }
        }
        PromptMessage {
            speaker: if message.role == Role::Assistant {
                Speaker::Assistant
            } else {
                Speaker::User
            },
            content,
        }
    }
}

/// Many chat templates insist that turns alternate, and that none is empty.
fn alternating(turns: Vec<PromptMessage>) -> Vec<PromptMessage> {
    let mut merged: Vec<PromptMessage> = Vec::new();
    for turn in turns.into_iter().filter(|turn| !turn.content.is_empty()) {
        match merged.last_mut() {
            Some(last) if last.speaker == turn.speaker => last.content.extend(turn.content),
            _ => merged.push(turn),
        }
    }
    merged
}
