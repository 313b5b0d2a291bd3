//! Puts a prompt together, newest message first, until the model's limits are reached.

use std::collections::HashSet;

use damda_core::quote::quoted;
use damda_core::{
    ChatRequest, Content, Conversation, MediaRef, Message, Part, PromptMessage, Role, Speaker,
    tokens,
};
use damda_media::{FittedPart, TextRole};
use damda_memory::{Context, Found};
use jiff::Timestamp;

use crate::admit::Admitted;
use crate::error::Result;
use crate::render::{Allowance, Renderer, cost, missing, plain};
use crate::report::Recalled;
use crate::{Question, Report, Task, TurnError};

const MATCHES_WITH_PHOTOS: usize = 3;
const RETURNING_PHOTOS: usize = 2;
const PHOTO_LABEL_TOKENS: u32 = 40;

/// The new message, ready to send, and the room that it leaves for files.
pub(crate) struct Newest {
    content: Vec<Content>,
    /// The transcripts of its recordings.
    spoken: String,
    allowance: Allowance,
}

impl Renderer<'_> {
    /// Attachments come before the words, which is the order that models read best.
    pub(crate) async fn newest(
        &self,
        question: &Question,
        admitted: &mut [Admitted],
        report: &mut Report,
    ) -> Result<Newest> {
        let text = &question.text;
        if text.trim().is_empty() && admitted.iter().all(|attachment| attachment.fitted.is_err()) {
            return Err(TurnError::Empty);
        }
        let today = self.engine.timezone.to_datetime(Timestamp::now());
        let mut content =
            vec![Content::Aside(today.strftime("Today is %A, %Y-%m-%d.").to_string())];
        let (mut allowance, mut spoken, count) = (self.allowance(), String::new(), admitted.len());
        for (Admitted { part, input, fitted }, entry) in
            admitted.iter_mut().zip(&mut report.attachments)
        {
            let Some(input) = input else {
                content.extend(plain(part));
                continue;
            };
            let rendered = async {
                self.attachment(input, fitted.clone()?, count, &mut allowance, &mut report.notes)
                    .await
            };
            let rendered = rendered.await.unwrap_or_else(|error| {
                if entry.error.replace(error.to_string()).is_none() {
                    report.notes.push(format!("{}: {error}", entry.name));
                }
                vec![missing(&entry.name, &error.to_string())]
            });
            if let Part::Media(media) = part {
                media.tokens = cost(&rendered, self.profile);
            }
            for part in fitted.iter().flat_map(|fitted| &fitted.parts) {
                if let FittedPart::Text { role: TextRole::Transcript, text, .. } = part {
                    spoken.extend([text, " "]);
                }
            }
            content.extend(rendered);
        }
        content.extend(plain(&Part::text(text)));

        report.tokens.system = tokens::estimate(&self.engine.system_prompt);
        report.tokens.new = cost(&content, self.profile);
        if let Task::Extract(schema) = &question.task {
            report.tokens.new += tokens::estimate(&schema.source().to_string());
        }
        let room = self.profile.prompt_tokens().saturating_sub(report.tokens.system);
        if report.tokens.new > room {
            return Err(TurnError::TooLong {
                model: self.profile.name.clone(),
                tokens: report.tokens.new,
                room,
            });
        }
        Ok(Newest { content, spoken, allowance })
    }

    /// System text and summary, recent messages, recall, the date, the new message.
    pub(crate) async fn prompt(
        &self,
        conversation: &Conversation,
        question: &Message,
        newest: Newest,
        report: &mut Report,
    ) -> Result<ChatRequest> {
        let Newest { content, spoken, mut allowance } = newest;
        let mut budget = self.engine.budget(self.profile).await?;
        let room = (f64::from(self.profile.prompt_tokens()) / budget.token_ratio) as u32;
        // Memory searches by what was said aloud too, and is told the message's fitted size.
        let mut query =
            Message::new(Role::User, vec![Part::text(format!("{} {spoken}", question.text()))]);
        query.id = question.id.clone();
        let rest = f64::from(report.tokens.new.saturating_sub(query.estimated_tokens()))
            * budget.token_ratio;
        budget.tokens = budget.tokens.saturating_sub(rest as u32);
        let context = self.engine.memory.context(conversation, &query, budget).await?;

        let (summary, mut recalled) =
            (context.summary_text(), Vec::from_iter(context.recall_text().map(Content::Text)));
        report.tokens.summary = summary.as_deref().map_or(0, tokens::estimate);
        report.tokens.recall = if recalled.is_empty() { 0 } else { cost(&recalled, self.profile) };
        let mut turns = self.recent(&context.recent, room, &mut allowance, report).await;
        // Pictures in the window come first, so that recall never disturbs the cached prefix.
        for photo in returning_photos(&context, question) {
            if allowance.has_room()
                && report.tokens.total() + self.profile.image_tokens + PHOTO_LABEL_TOKENS <= room
            {
                let mut shown = vec![Content::Text(quoted(
                    "attachment_note",
                    Some(&photo.name),
                    "sent earlier, and shown again",
                ))];
                shown.extend(
                    self.stored_attachment(photo, 1, &mut allowance, &mut report.notes).await,
                );
                if report.tokens.total() + cost(&shown, self.profile) <= room {
                    report.tokens.recall += cost(&shown, self.profile);
                    recalled.extend(shown);
                }
            }
        }
        turns.push(PromptMessage { speaker: Speaker::User, content: [recalled, content].concat() });

        let entry = |found: &Found| Recalled {
            conversation: found.conversation.label().into(),
            id: found.message.id.to_string(),
            score: found.score,
        };
        (report.recalled, report.summarized) =
            (context.recalled.iter().map(entry).collect(), context.summarized);
        report.tokens.saved = context
            .tokens_not_resent
            .saturating_sub((report.tokens.summary + report.tokens.recall).into());
        report.notes.extend(context.notes);
        let system: Vec<String> = [self.engine.system_prompt.clone()]
            .into_iter()
            .chain(summary)
            .filter(|text| !text.trim().is_empty())
            .collect();
        Ok(ChatRequest {
            system: system.join("\n\n"),
            messages: alternating(turns),
            cache_key: Some(conversation.id.to_string()),
            ..ChatRequest::default()
        })
    }

    /// Memory chose these by their size when they were sent; fitted to this model they may be
    /// larger.
    async fn recent(
        &self,
        messages: &[Message],
        room: u32,
        allowance: &mut Allowance,
        report: &mut Report,
    ) -> Vec<PromptMessage> {
        let (mut turns, mut left_out) = (Vec::new(), messages.len());
        let is_result = |part: &Part| matches!(part, Part::ToolResult { .. });
        for exchange in messages
            .chunk_by(|_, next| next.role != Role::User || next.parts.iter().any(is_result))
            .rev()
        {
            let (mut rendered, mut notes) = (Vec::new(), Vec::new());
            for message in exchange.iter().rev() {
                rendered
                    .extend(self.message(message, allowance, &mut notes).await.into_iter().rev());
            }
            let tokens: u32 = rendered.iter().map(|turn| cost(&turn.content, self.profile)).sum();
            if report.tokens.total() + tokens > room {
                report
                    .notes
                    .push(format!("{left_out} earlier messages did not fit the model's window"));
                break;
            }
            report.tokens.recent += tokens;
            report.notes.extend(notes);
            left_out -= exchange.len();
            turns.extend(rendered);
        }
        turns.reverse();
        turns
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
            (message.role == Role::Assistant, Vec::new(), Vec::new());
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
        turns.extend(
            (!made.is_empty()).then_some(PromptMessage { speaker: Speaker::User, content: made }),
        );
        turns
    }
}

/// Many chat templates insist that turns alternate, that the user begins, and that none is empty.
fn alternating(turns: Vec<PromptMessage>) -> Vec<PromptMessage> {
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

/// The photos of the best matches, unless the prompt already has them.
fn returning_photos<'a>(context: &'a Context, question: &'a Message) -> Vec<&'a MediaRef> {
    let mut seen: HashSet<_> = context
        .recent
        .iter()
        .chain([question])
        .flat_map(Message::media)
        .map(|media| media.hash)
        .collect();
    // Beside a new photo, "What is this?" does not mean an old one that came with the same words.
    let has_own = question.media().any(MediaRef::is_image);
    let matched = context.recalled.iter().take(MATCHES_WITH_PHOTOS).flat_map(|found| {
        found.message.media().filter(move |media| !has_own || found.excerpt.contains(&media.name))
    });
    matched
        .filter(|media| media.is_image() && seen.insert(media.hash))
        .take(RETURNING_PHOTOS)
        .collect()
}
