//! Puts a prompt together, newest message first, until the model's limits are reached.

use std::collections::HashSet;

use damda_core::quote::quoted;
use damda_core::tool_calls::pair_tool_calls;
use damda_core::{
    ChatRequest, Content, Conversation, MediaRef, Message, Part, PromptMessage, Role, Speaker,
    Status, tokens,
};
use damda_media::{FittedPart, TextRole};
use damda_memory::{Context, Found};
use damda_store::{Page, Rewind};
use jiff::Timestamp;

use crate::admit::Taken;
use crate::error::Result;
use crate::history::{alternating, speaker_label};
use crate::inspect::Trail;
use crate::render::{Allowance, Keeping, Renderer, cost, missing, plain};
use crate::report::Recalled;
use crate::{Report, Task, TurnError};

/// How far back the question that began a tool loop is looked for.
const LONGEST_LOOP: u32 = 200;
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
    /// Tool results are left to the history, since they must follow their calls.
    pub(crate) async fn newest(&self, taken: &mut Taken, report: &mut Report) -> Result<Newest> {
        let last = taken.messages.len().checked_sub(1).ok_or(TurnError::Empty)?;
        let (message, mut content) = (&mut taken.messages[last], Vec::new());
        if self.keeping == Keeping::Conversation {
            let today = self.engine.timezone.to_datetime(Timestamp::now());
            content.push(Content::Aside(today.strftime("Today is %A, %Y-%m-%d.").to_string()));
        }
        content.extend(speaker_label(message));
        let (mut allowance, mut spoken) = (self.allowance(), String::new());
        report.trail = Trail {
            describer: self.describer.map(|model| model.name().to_owned()),
            ..Trail::default()
        };
        let mut has_substance = message.role == Role::Tool;
        let mut files = taken.files.iter().zip(&mut report.attachments).peekable();
        while files.next_if(|(file, _)| file.place.0 < last).is_some() {}
        for (at, part) in
            message.parts.iter_mut().enumerate().filter(|_| message.role != Role::Tool)
        {
            let file = files.next_if(|(file, _)| file.place.1 == at);
            let (Part::Media(media), Some((file, entry))) = (&mut *part, file) else {
                has_substance |= matches!(part, Part::Text { text } if !text.trim().is_empty());
                content.extend(plain(part));
                continue;
            };
            let Some((_, input)) = &file.original else { continue };
            has_substance |= file.fitted.is_ok();
            let notes = report.notes.len();
            let rendered = async {
                self.attachment(
                    input,
                    file.fitted.clone()?,
                    file.among,
                    &mut allowance,
                    &mut report.notes,
                )
                .await
            };
            let rendered = rendered.await;
            if rendered.is_ok() {
                // A note says that the request had no room for it as a file.
                report.trail.files.push((at, self.share(file.among, report.notes.len() == notes)));
            }
            let rendered = rendered.unwrap_or_else(|error| {
                if entry.error.replace(error.to_string()).is_none() {
                    report.notes.push(format!("{}: {error}", entry.name));
                }
                vec![missing(&entry.name, &error.to_string())]
            });
            media.tokens = cost(&rendered, self.profile);
            for part in file.fitted.iter().flat_map(|fitted| &fitted.parts) {
                if let FittedPart::Text { role: TextRole::Transcript, text, .. } = part {
                    spoken.extend([text, " "]);
                }
            }
            content.extend(rendered);
        }
        if !has_substance {
            return Err(TurnError::Empty);
        }

        let tools = self.question.options.tools.iter();
        let tools =
            tools.map(|tool| format!("{} {} {}", tool.name, tool.description, tool.parameters));
        report.tokens.system =
            tools.chain([self.system(None)]).map(|text| tokens::estimate(&text)).sum();
        report.tokens.new = cost(&content, self.profile);
        if let Task::Extract(schema) = &self.question.task {
            report.tokens.new += tokens::estimate(&schema.source().to_string());
        }
        match self.keeping {
            Keeping::Conversation if report.tokens.total() > self.profile.prompt_tokens() => {
                Err(self.too_long(report.tokens.new, report))
            }
            _ => Ok(Newest { content, spoken, allowance }),
        }
    }

    pub(crate) async fn prompt(
        &self,
        conversation: &Conversation,
        rewind: Option<&Rewind>,
        taken: &Taken,
        newest: Newest,
        report: &mut Report,
    ) -> Result<ChatRequest> {
        let renderer = Renderer { at_hand: &taken.files, ..*self };
        match self.keeping {
            Keeping::Conversation => {
                Box::pin(renderer.remembered(conversation, rewind, &taken.messages, newest, report))
                    .await
            }
            Keeping::Nothing => renderer.as_sent(&taken.messages, newest, report).await,
        }
    }

    fn system(&self, summary: Option<&str>) -> String {
        let texts =
            [&self.engine.system_prompt, &self.question.options.system, summary.unwrap_or("")];
        Vec::from_iter(texts.into_iter().filter(|text| !text.trim().is_empty())).join("\n\n")
    }

    fn too_long(&self, tokens: u32, report: &Report) -> TurnError {
        let room = self.profile.prompt_tokens().saturating_sub(report.tokens.system);
        TurnError::TooLong { model: self.profile.name.clone(), tokens, room }
    }

    /// All of the caller's messages, or an error. The estimate leans high, so it may fill the whole
    /// window, and the provider has the last word.
    async fn as_sent(
        &self,
        sent: &[Message],
        newest: Newest,
        report: &mut Report,
    ) -> Result<ChatRequest> {
        let (Newest { content, mut allowance, .. }, room) = (newest, self.profile.context_tokens);
        let past = pair_tool_calls(&sent[..sent.len() - usize::from(!content.is_empty())]);
        let (mut turns, left_out) = self.recent(&past, room, &mut allowance, report).await;
        if left_out > 0 || report.tokens.total() > room {
            return Err(TurnError::Overflow { model: self.profile.name.clone(), room });
        }
        turns.push(PromptMessage { speaker: Speaker::User, content });
        let (system, messages) = (self.system(None), alternating(turns));
        let mut request = ChatRequest { system, messages, ..self.question.options.clone() };
        self.restore_reasoning(&mut request);
        Ok(request)
    }

    /// What memory searches by: the new message and what was said aloud in it, or else the question
    /// that began a tool loop.
    async fn query(
        &self,
        conversation: &Conversation,
        last: &Message,
        spoken: &str,
    ) -> Result<Message> {
        let asking = |text: String| Message::new(Role::User, vec![Part::text(text)]);
        if last.role != Role::Tool {
            let mut query = asking(format!("{} {spoken}", last.text()));
            query.id = last.id.clone();
            return Ok(query);
        }
        let statuses = vec![Status::Active];
        let page = Page { limit: LONGEST_LOOP, newest_first: true, statuses, after_seq: None };
        let newest = self.engine.store.messages(&conversation.id, page).await?;
        let opening = newest.iter().find(|message| message.role == Role::User);
        Ok(asking(opening.map(Message::text).unwrap_or_default()))
    }

    /// System text and summary, recent messages, recall, the date, the new message.
    async fn remembered(
        &self,
        conversation: &Conversation,
        rewind: Option<&Rewind>,
        sent: &[Message],
        newest: Newest,
        report: &mut Report,
    ) -> Result<ChatRequest> {
        let Newest { content, spoken, mut allowance } = newest;
        let question = sent.last().ok_or(TurnError::Empty)?;
        let mut budget = self.engine.budget(self.profile, report.tokens.system).await?;
        let room = (f64::from(self.profile.prompt_tokens()) / budget.token_ratio) as u32;
        let in_loop = question.role == Role::Tool;
        if in_loop && let Some(request) = self.resume(conversation, sent, room, report).await? {
            return Ok(request);
        }
        let query = self.query(conversation, question, &spoken).await?;
        // Memory is told the message's fitted size.
        let rest = f64::from(report.tokens.new.saturating_sub(query.estimated_tokens()))
            * budget.token_ratio;
        budget.tokens = budget.tokens.saturating_sub(rest as u32);
        let (memory, reach) = (&self.engine.memory, self.question.reach);
        let context = memory.context_of_turn(reach, conversation, &query, budget, rewind).await?;

        let (summary, mut recalled) =
            (context.summary_text(), Vec::from_iter(context.recall_text().map(Content::Text)));
        report.tokens.summary = summary.as_deref().map_or(0, tokens::estimate);
        report.tokens.recall = if recalled.is_empty() { 0 } else { cost(&recalled, self.profile) };
        let (mut turns, left_out) =
            self.recent(&context.recent, room, &mut allowance, report).await;
        if in_loop && turns.is_empty() {
            return Err(self.too_long(sent.iter().map(Message::estimated_tokens).sum(), report));
        }
        if left_out > 0 {
            report
                .notes
                .push(format!("{left_out} earlier messages did not fit the model's window"));
        }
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
                    report.trail.earlier_files.push(vec![photo.clone()]);
                    report.trail.recalled_files.push(photo.name.clone());
                    recalled.extend(shown);
                }
            }
        }
        let asks = |turn: &PromptMessage| turn.speaker == Speaker::User && !turn.holds_results();
        // In a tool loop, recall and the date go before the question that began it.
        let at = if in_loop { turns.iter().rposition(asks).unwrap_or(0) } else { turns.len() };
        turns.insert(
            at,
            PromptMessage { speaker: Speaker::User, content: [recalled, content].concat() },
        );

        let entry = |found: &Found| Recalled {
            conversation: found.conversation.label().into(),
            id: found.message.id.to_string(),
            score: found.score,
        };
        (report.recalled, report.summarized) =
            (context.recalled.iter().map(entry).collect(), context.summarized);
        report.trail.remember(question, &context);
        report.tokens.saved = context
            .tokens_not_resent
            .saturating_sub((report.tokens.summary + report.tokens.recall).into());
        report.notes.extend(context.notes);
        let mut request = ChatRequest {
            system: self.system(summary.as_deref()),
            messages: alternating(turns),
            cache_key: Some(conversation.id.to_string()),
            ..self.question.options.clone()
        };
        self.drop_stale_reasoning(&mut request);
        Ok(request)
    }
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
