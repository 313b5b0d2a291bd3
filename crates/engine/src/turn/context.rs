//! Reads what a turn's prompt needs from memory and the database, and hands it to `prompt`.

use std::sync::Arc;

use damda_core::{ChatModel, ChatRequest, Conversation, Message, OwnerId, Part, Role, Status};
use damda_media::Media;
use damda_store::{Page, Rewind};

use super::long_files::LongFiles;
use super::runner::TurnRunner;
use crate::attachments::{Admitted, FileHolds, Fitter};
use crate::error::{Result, TurnError};
use crate::prompt::{Newest, Past, PromptBuilder, ToolLoop};
use crate::report::Report;
use crate::request::{Continuation, Task, TurnMode, TurnRequest};
use crate::target::Target;
use crate::usage::Payer;

/// How far back the question that began a tool loop is looked for.
const LONGEST_TOOL_LOOP: u32 = 200;

/// What stays the same throughout one turn.
#[derive(Clone, Copy)]
pub(super) struct TurnContext<'a> {
    pub(super) runner: &'a TurnRunner,
    pub(super) request: &'a TurnRequest,
    pub(super) owner: &'a OwnerId,
    pub(super) payer: &'a Payer,
    pub(super) mode: TurnMode,
    pub(super) media: &'a Media,
    pub(super) holds: Option<&'a FileHolds>,
}

impl<'a> TurnContext<'a> {
    pub(super) fn stateful(
        runner: &'a TurnRunner,
        request: &'a TurnRequest,
        owner: &'a OwnerId,
        payer: &'a Payer,
        holds: &'a FileHolds,
    ) -> Self {
        let media = runner.attachments.media();
        Self { runner, request, owner, payer, mode: TurnMode::Stateful, media, holds: Some(holds) }
    }

    pub(super) fn stateless(
        runner: &'a TurnRunner,
        request: &'a TurnRequest,
        owner: &'a OwnerId,
        payer: &'a Payer,
    ) -> Self {
        let media = runner.attachments.stateless_media();
        Self { runner, request, owner, payer, mode: TurnMode::Stateless, media, holds: None }
    }

    /// Whether the prompt is the caller's messages, and nothing of memory's.
    pub(super) fn is_as_sent(self) -> bool {
        self.mode == TurnMode::Stateless || self.request.continuation == Continuation::MatchedAsSent
    }

    /// A window that is only guessed makes room for what was sent, and the provider has the last word.
    pub(super) async fn target(self, model: &Arc<dyn ChatModel>) -> Target {
        let mut target = Target::discover(&self.request.models, model).await;
        if target.profile.is_window_guessed {
            target.widen_for(self.request.text_tokens());
        }
        target
    }

    pub(super) fn fitter(self, target: &'a Target) -> Fitter<'a> {
        Fitter {
            attachments: &self.runner.attachments,
            media: self.media,
            owner: self.owner,
            describer: target.describer(),
            holds: self.holds,
        }
    }

    pub(super) fn tool_loop(self, target: &'a Target) -> ToolLoop<'a> {
        self.runner.tool_loops.of_turn(self.owner, &target.profile, &self.request.options)
    }

    fn builder(self, target: &'a Target, files: &'a Fitter<'a>) -> PromptBuilder<'a> {
        PromptBuilder {
            profile: &target.profile,
            system_prompt: &self.runner.system_prompt,
            options: &self.request.options,
            schema: match &self.request.task {
                Task::Extract(schema) => Some(schema),
                _ => None,
            },
            files,
        }
    }

    /// The new message, as the model would get it.
    pub(super) async fn newest(
        self,
        target: &Target,
        admitted: &mut Admitted,
        report: &mut Report,
    ) -> Result<Newest> {
        let fitter = self.fitter(target);
        let builder = self.builder(target, &fitter);
        let is_stateful = !self.is_as_sent();
        let today = is_stateful.then(|| self.runner.today());
        let newest = builder.newest(admitted, today, report).await?;
        report.trail.describer = target.describer().map(|model| model.name().to_owned());
        if is_stateful && report.tokens.total() > target.profile.prompt_tokens() {
            return Err(builder.too_long(report.tokens.new, report));
        }
        Ok(newest)
    }

    /// The whole request. `rewind` is what the turn passes over.
    pub(super) async fn prompt(
        self,
        target: &Target,
        conversation: &Conversation,
        rewind: Option<&Rewind>,
        admitted: &Admitted,
        newest: Newest,
        report: &mut Report,
    ) -> Result<ChatRequest> {
        let fitter = self.fitter(target);
        let builder = self.builder(target, &fitter);
        if self.is_as_sent() {
            let mut request = builder.stateless(admitted, newest, report).await?;
            let asked = admitted.messages.iter().rfind(|message| message.role == Role::User);
            let question = &asked.map(Message::text).unwrap_or_default();
            let long_files = LongFiles {
                runner: self.runner,
                fitter,
                mode: TurnMode::Stateless,
                target,
                conversation,
                admitted,
                question,
            };
            let room = target.profile.prompt_tokens();
            Box::pin(long_files.add_pages(&mut request, Vec::new(), room, report)).await?;
            self.tool_loop(target).restore_reasoning(&mut request);
            return Ok(request);
        }

        let question = admitted.messages.last().ok_or(TurnError::Empty)?;
        let ratios = &self.runner.token_ratios;
        let mut budget = ratios.budget(&target.profile, report.tokens.system).await?;
        let room = (f64::from(target.profile.prompt_tokens()) / budget.token_ratio) as u32;
        if question.role == Role::Tool
            && let Some(request) = self
                .resume_tool_loop(target, conversation, &admitted.messages, room, report)
                .await?
        {
            return Ok(request);
        }
        let query = self.recall_query(conversation, question, &newest.spoken).await?;
        // Memory counts the query alone, so the rest of the fitted message comes off its budget.
        let pages = if report.trail.own_outlines.is_empty() { 0 } else { LongFiles::share(target) };
        let rest = report.tokens.new.saturating_sub(query.estimated_tokens()) + pages;
        budget.tokens = budget.tokens.saturating_sub((f64::from(rest) * budget.token_ratio) as u32);
        let memory = &self.runner.memory;
        // Values then come from the message's own files, so recall would load its model for nothing.
        let needs_no_recall = target.model.is_embedded()
            && matches!(self.request.task, Task::Extract(_))
            && question.media().next().is_some();
        let reach = (!needs_no_recall).then_some(self.request.reach);
        let reading = memory.context_of_turn(reach, conversation, &query, budget, rewind);
        let past = Past { conversation: &conversation.id, context: Box::pin(reading).await?, room };
        let has_older = past.context.tokens_not_resent > 0 && past.context.may_have_files;
        let mut request = Box::pin(builder.stateful(past, admitted, newest, report)).await?;
        let long_files = LongFiles {
            runner: self.runner,
            fitter,
            mode: self.mode,
            target,
            conversation,
            admitted,
            question: &query.text(),
        };
        let older = if has_older { long_files.older(rewind, report).await? } else { Vec::new() };
        Box::pin(long_files.add_pages(&mut request, older, room, report)).await?;
        self.tool_loop(target).drop_stale_reasoning(&mut request);
        Ok(request)
    }

    /// The frozen prompt with `results` added, if they answer it and it has the room.
    async fn resume_tool_loop(
        self,
        target: &Target,
        conversation: &Conversation,
        results: &[Message],
        room: u32,
        report: &mut Report,
    ) -> Result<Option<ChatRequest>> {
        let tool_loop = self.tool_loop(target);
        let Some(frozen) = tool_loop.frozen(&conversation.id, results) else { return Ok(None) };
        // The results, the reply before them, and a summary that may have been written in between.
        let latest = self.latest_messages(conversation, results.len() as u32 + 2).await?;
        let answered =
            latest.iter().filter(|message| message.role != Role::Summary).nth(results.len());
        if answered.is_none_or(|reply| reply.id != frozen.reply.id) {
            return Ok(None);
        }
        Ok(tool_loop.resume(&conversation.id, &frozen, results, room, report))
    }

    /// What memory searches by: the new message and what was said aloud in it, or else the question
    /// that began a tool loop.
    async fn recall_query(
        self,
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
        let latest = self.latest_messages(conversation, LONGEST_TOOL_LOOP).await?;
        let opening = latest.iter().find(|message| message.role == Role::User);
        Ok(asking(opening.map(Message::text).unwrap_or_default()))
    }

    /// Newest first.
    async fn latest_messages(
        self,
        conversation: &Conversation,
        limit: u32,
    ) -> Result<Vec<Message>> {
        let page =
            Page { limit, newest_first: true, statuses: vec![Status::Active], after_seq: None };
        Ok(self.runner.store.messages(&conversation.id, page).await?)
    }
}
