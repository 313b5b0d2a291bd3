//! Gets an answer from some model: a smaller or plainer prompt after a refusal, then the fallbacks.

use std::time::Instant;

use damda_core::ModelErrorKind::{ContentPolicy, ContextOverflow, FilesRefused, SchemaRefused};
use damda_core::{
    ChatRequest, Content, Conversation, Finish, Message, PromptMessage, Reply, Speaker, Usage,
    tokens,
};

use crate::admit::{Admitted, refit};
use crate::error::Result;
use crate::models::Target;
use crate::prompt::Newest;
use crate::render::cost;
use crate::{Engine, Listener, Question, Report, Schema, Task, TurnError};

/// How often one model's prompt is fitted again after it was refused.
const MAX_REFITS: u32 = 3;
const MAX_CALLS_FOR_A_VALUE: u32 = 3;
/// A wrong value is shown back to the model up to this length.
const ECHO_TOKENS: u32 = 500;

/// A turn whose question is stored, and whose place in the conversation is held.
pub(crate) struct Attempts<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) question: &'a Question,
    pub(crate) conversation: &'a Conversation,
    pub(crate) asked: &'a Message,
    pub(crate) admitted: Vec<Admitted>,
    pub(crate) report: &'a mut Report,
    pub(crate) listener: &'a mut dyn Listener,
    /// Once text is shown, a second try would repeat or contradict it.
    pub(crate) has_shown: bool,
    /// What went wrong on the way, for the report.
    pub(crate) detours: Vec<String>,
}

impl Attempts<'_> {
    /// `newest` is the new message as fitted to `first`.
    pub(crate) async fn run(
        mut self,
        first: Target,
        newest: Result<Newest>,
    ) -> Result<(Reply, Target)> {
        let (models, mut target) = (&self.question.models, first);
        let mut outcome = self.try_model(&mut target, Some(newest)).await;
        for next in &models.fallbacks {
            let error = match &outcome {
                Err(TurnError::Model(error)) if error.kind() == ContentPolicy => break,
                Err(
                    error @ (TurnError::Model(_)
                    | TurnError::NoAnswer(_)
                    | TurnError::TooLong { .. }),
                ) if !self.has_shown => error,
                _ => break,
            };
            self.detour(format!(
                "{} failed, so {} is asked: {error}",
                target.profile.name,
                next.profile().name
            ));
            self.engine.record_descriptions(&self.conversation.owner, &target).await?;
            target = models.target(next).await;
            outcome = self.try_model(&mut target, None).await;
        }
        self.engine.record_descriptions(&self.conversation.owner, &target).await?;
        self.report.notes.splice(..0, self.detours);
        Ok((outcome?, target))
    }

    fn detour(&mut self, note: String) {
        self.listener.notice(&note);
        self.detours.push(note);
    }

    async fn try_model(
        &mut self,
        target: &mut Target,
        mut newest: Option<Result<Newest>>,
    ) -> Result<Reply> {
        let (mut request, mut refits) = (self.request(target, newest.take()).await?, 0);
        loop {
            let error = match self.ask(target, request.clone()).await {
                Err(TurnError::Model(error)) if refits < MAX_REFITS && !self.has_shown => error,
                outcome => return outcome,
            };
            let (profile, change) = match error.kind() {
                ContextOverflow => {
                    (target.narrower(self.report.tokens.total()), "a shorter prompt")
                }
                FilesRefused => (
                    target.plainer(
                        request.contents().any(|content| matches!(content, Content::File { .. })),
                    ),
                    "plainer forms of the files",
                ),
                _ => return Err(error.into()),
            };
            let refitted = self.question.models.target_as(&target.model, profile);
            match self.request(&refitted, None).await {
                Ok(smaller) if smaller != request => {
                    (request, *target, refits) = (smaller, refitted, refits + 1)
                }
                Ok(_) | Err(TurnError::TooLong { .. } | TurnError::Empty) => {
                    return Err(error.into());
                }
                Err(other) => return Err(other),
            }
            self.detour(format!("asking again with {change}: {error}"));
        }
    }

    async fn request(
        &mut self,
        target: &Target,
        newest: Option<Result<Newest>>,
    ) -> Result<ChatRequest> {
        let (building, question) = (Instant::now(), self.question);
        let renderer = self.engine.renderer(&self.conversation.owner, target);
        let newest = match newest {
            Some(newest) => newest?,
            None => {
                (self.report.notes, self.report.tokens) = Default::default();
                refit(&renderer, &mut self.admitted, self.report, self.listener).await;
                renderer.newest(question, &mut self.admitted, self.report).await?
            }
        };
        let request = renderer.prompt(self.conversation, self.asked, newest, self.report).await?;
        self.report.time("context", building);
        self.report.notes.iter().for_each(|note| self.listener.notice(note));
        Ok(request)
    }

    async fn ask(&mut self, target: &Target, request: ChatRequest) -> Result<Reply> {
        let asking = Instant::now();
        let reply = match &self.question.task {
            Task::Extract(schema) => self.ask_for_value(target, request, schema).await,
            _ => self.ask_once(target, request).await,
        };
        self.report.time("model", asking);
        reply
    }

    async fn ask_once(&mut self, target: &Target, request: ChatRequest) -> Result<Reply> {
        let has_files = request.contents().any(Content::is_file);
        let reply = self.call(target, request).await?;
        if let Some(usage) = reply.usage.filter(|_| !has_files) {
            self.engine
                .learn_token_ratio(&target.profile.name, self.report.tokens.total(), usage)
                .await?;
        }
        if reply.text().trim().is_empty()
            && !reply
                .content
                .iter()
                .any(|content| content.is_file() || matches!(content, Content::ToolCall { .. }))
        {
            self.discard(target, &reply).await?;
            return Err(TurnError::NoAnswer(target.profile.name.clone()));
        }
        Ok(reply)
    }

    /// The reply always has its usage, estimated if the provider gave none.
    pub(crate) async fn call(&mut self, target: &Target, request: ChatRequest) -> Result<Reply> {
        let streams = self.listener.streams() && request.schema.is_none();
        let mut show = |piece: &str| {
            self.has_shown |= !piece.is_empty();
            self.listener.text(piece);
        };
        let mut reply =
            target.model.complete(request, if streams { Some(&mut show) } else { None }).await?;
        let estimate =
            Usage::new(self.report.tokens.total(), cost(&reply.content, &target.profile), 0);
        let usage = *reply.usage.get_or_insert(estimate);
        let spent = self.report.cost_usd.unwrap_or(0.0);
        self.report.cost_usd = target.profile.prices.map(|prices| spent + prices.cost(usage));
        Ok(reply)
    }

    /// A reply that is not kept was still paid for.
    async fn discard(&self, target: &Target, reply: &Reply) -> Result<()> {
        let (owner, usage) = (&self.conversation.owner, reply.usage.unwrap_or_default());
        Ok(self.engine.store.record_call(owner, "discarded", &target.profile.name, usage).await?)
    }

    async fn ask_for_value(
        &mut self,
        target: &Target,
        mut request: ChatRequest,
        schema: &Schema,
    ) -> Result<Reply> {
        request.schema = Some(schema.source().clone());
        let (asked, mut problem) = (request.messages.len(), String::new());
        for _ in 0..MAX_CALLS_FOR_A_VALUE {
            let reply = match self.call(target, request.clone()).await {
                Err(TurnError::Model(error))
                    if error.kind() == SchemaRefused && !request.schema_in_words_only =>
                {
                    (request.schema_in_words_only, problem) = (true, error.to_string());
                    self.detours.push(format!("the schema was asked for in words alone: {error}"));
                    continue;
                }
                reply => reply?,
            };
            let words = reply.words();
            let value = match reply.finish {
                Finish::Complete => schema.value_in(&words),
                Finish::Length => Err("it was cut off at the token limit".into()),
                Finish::Filtered => Err("the provider's content filter stopped it".into()),
            };
            problem = match value {
                Ok(value) => {
                    return Ok(Reply { content: vec![Content::Text(value.to_string())], ..reply });
                }
                Err(problem) => problem,
            };
            self.discard(target, &reply).await?;
            if reply.finish == Finish::Filtered {
                break;
            }
            self.detours.push(format!("an answer did not satisfy the schema: {problem}"));
            let said = |speaker, text: String| PromptMessage {
                speaker,
                content: vec![Content::Text(text)],
            };
            request.messages.truncate(asked);
            request.messages.extend([
                said(
                    Speaker::Assistant,
                    Some(tokens::prefix(&words, ECHO_TOKENS))
                        .filter(|echo| !echo.is_empty())
                        .unwrap_or("[empty]")
                        .to_owned(),
                ),
                said(
                    Speaker::User,
                    format!(
                        "That answer cannot be used: {problem}. Give the whole corrected value."
                    ),
                ),
            ]);
        }
        Err(TurnError::NoValue { model: target.profile.name.clone(), problem })
    }
}
