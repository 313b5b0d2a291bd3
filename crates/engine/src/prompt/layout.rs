//! The order of a prompt's parts, with and without a stored conversation.

use std::collections::HashSet;

use damda_core::tool_calls::pair_tool_calls;
use damda_core::{
    ChatRequest, Content, ConversationId, MediaRef, Message, PromptMessage, Role, Speaker, tokens,
};
use damda_memory::{Context, Found};

use super::builder::PromptBuilder;
use super::content::{alternating, attachment_note};
use super::files::PromptFiles;
use super::newest::Newest;
use crate::attachments::Admitted;
use crate::error::{Result, TurnError};
use crate::report::{Recalled, Report};
use crate::usage::estimate_tokens;

const MATCHES_WITH_PHOTOS: usize = 3;
const RECALLED_PHOTOS: usize = 2;
const PHOTO_LABEL_TOKENS: u32 = 40;

/// What memory chose of a conversation for this turn.
pub(crate) struct Past<'a> {
    pub(crate) conversation: &'a ConversationId,
    pub(crate) context: Context,
    /// The estimated tokens that the whole prompt may take.
    pub(crate) room: u32,
}

impl PromptBuilder<'_> {
    /// All of the caller's messages, or an error. The estimate leans high, so it may fill the whole
    /// window, and the provider has the last word.
    pub(crate) async fn stateless(
        &self,
        admitted: &Admitted,
        newest: Newest,
        report: &mut Report,
    ) -> Result<ChatRequest> {
        let room = self.profile.context_tokens;
        let earlier = admitted.messages.len() - usize::from(!newest.content.is_empty());
        let earlier = pair_tool_calls(&admitted.messages[..earlier]);
        let mut files = self.prompt_files(&admitted.files, newest.allowance);
        let (mut turns, left_out) = self.history(&earlier, room, &mut files, report).await;
        if left_out > 0 || report.tokens.total() > room {
            return Err(TurnError::Overflow { model: self.profile.name.clone(), room });
        }
        turns.push(PromptMessage { speaker: Speaker::User, content: newest.content });
        Ok(ChatRequest {
            system: self.system_text(&[]),
            messages: alternating(turns),
            ..self.options.clone()
        })
    }

    /// System text, profile and summary, recent messages, recall, the date, and the new message.
    pub(crate) async fn stateful(
        &self,
        past: Past<'_>,
        admitted: &Admitted,
        newest: Newest,
        report: &mut Report,
    ) -> Result<ChatRequest> {
        let Past { conversation, context, room } = past;
        let question = admitted.messages.last().ok_or(TurnError::Empty)?;
        let in_tool_loop = question.role == Role::Tool;
        let profile = context.profile_text().unwrap_or_default();
        let summary = context.summary_text().unwrap_or_default();
        let mut recall = Vec::from_iter(context.recall_text().map(Content::Text));
        report.tokens.summary = tokens::estimate(&summary);
        report.tokens.system += tokens::estimate(&profile);
        report.tokens.recall =
            if recall.is_empty() { 0 } else { estimate_tokens(&recall, self.profile) };

        let mut files = self.prompt_files(&admitted.files, newest.allowance);
        let (mut turns, left_out) = self.history(&context.recent, room, &mut files, report).await;
        if in_tool_loop && turns.is_empty() {
            let tokens = admitted.messages.iter().map(Message::estimated_tokens).sum();
            return Err(self.too_long(tokens, report));
        }
        if left_out > 0 {
            let note = format!("{left_out} earlier messages did not fit the model's window");
            report.notes.push(note);
        }
        // Pictures in the window come first, so that recall never disturbs the cached prefix.
        for photo in recalled_photos(&context, question) {
            recall.extend(self.recalled_photo(photo, room, &mut files, report).await);
        }
        let asks = |turn: &PromptMessage| turn.speaker == Speaker::User && !turn.holds_results();
        // In a tool loop, recall and the date go before the question that began it.
        let at = if in_tool_loop { turns.iter().rposition(asks).unwrap_or(0) } else { turns.len() };
        let content = [recall, newest.content].concat();
        turns.insert(at, PromptMessage { speaker: Speaker::User, content });

        report_context(report, question, context);
        Ok(ChatRequest {
            system: self.system_text(&[&profile, &summary]),
            messages: alternating(turns),
            cache_key: Some(conversation.to_string()),
            ..self.options.clone()
        })
    }

    /// Gives nothing if the prompt has no room for it.
    async fn recalled_photo(
        &self,
        photo: &MediaRef,
        room: u32,
        files: &mut PromptFiles<'_>,
        report: &mut Report,
    ) -> Vec<Content> {
        let most = self.profile.image_tokens + PHOTO_LABEL_TOKENS;
        if !files.allowance.has_room_for_image() || report.tokens.total() + most > room {
            return Vec::new();
        }
        let mut shown = vec![attachment_note(&photo.name, "sent earlier, and shown again")];
        shown.extend(files.add_earlier(photo, 1, &mut report.notes).await);
        let tokens = estimate_tokens(&shown, self.profile);
        if report.tokens.total() + tokens > room {
            return Vec::new();
        }
        report.tokens.recall += tokens;
        report.trail.earlier_files.push(vec![photo.clone()]);
        report.trail.recalled_files.push(photo.name.clone());
        shown
    }
}

fn report_context(report: &mut Report, question: &Message, context: Context) {
    let entry = |found: &Found| Recalled {
        conversation: found.conversation.label().into(),
        id: found.message.id.to_string(),
        score: found.score,
    };
    report.recalled = context.recalled.iter().map(entry).collect();
    report.facts = context.profile.iter().map(|fact| fact.id.clone()).collect();
    report.summarized = context.summarized;
    report.trail.remember(question, &context);
    let in_their_place = report.tokens.summary + report.tokens.recall;
    report.tokens.saved = context.tokens_not_resent.saturating_sub(in_their_place.into());
    report.notes.extend(context.notes);
}

/// The photos of the best matches, unless the prompt already has them.
fn recalled_photos<'a>(context: &'a Context, question: &'a Message) -> Vec<&'a MediaRef> {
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
        .take(RECALLED_PHOTOS)
        .collect()
}
