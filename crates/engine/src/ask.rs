//! Puts one prompt to one model: once, or until its answer satisfies a schema.

use std::sync::Arc;
use std::time::Instant;

use damda_core::ModelErrorKind::SchemaRefused;
use damda_core::{ChatRequest, Content, Finish, PromptMessage, Reply, Speaker, Usage, tokens};

use crate::attempts::Attempts;
use crate::error::Result;
use crate::models::Target;
use crate::render::{Keeping, cost};
use crate::stop::Stopper;
use crate::{Schema, Task, TurnError};

const MAX_CALLS_FOR_A_VALUE: u32 = 3;
/// A wrong value is shown back to the model up to this length.
const ECHO_TOKENS: u32 = 500;
/// What is reserved for a reply, with its reasoning, where the caller sets no limit.
const LONG_REPLY_TOKENS: u32 = 32_000;

impl Attempts<'_> {
    pub(crate) async fn ask(&mut self, target: &Target, request: ChatRequest) -> Result<Reply> {
        let asking = Instant::now();
        let reply = match &self.question.task {
            Task::Extract(schema) => Box::pin(self.extract(target, request, schema)).await,
            _ if target.model.is_embedded() => Box::pin(self.ask_embedded(target, request)).await,
            _ => self.ask_once(target, request).await,
        };
        self.report.time("model", asking);
        reply
    }

    pub(crate) async fn ask_once(
        &mut self,
        target: &Target,
        request: ChatRequest,
    ) -> Result<Reply> {
        let learns =
            self.keeping == Keeping::Conversation && !request.contents().any(Content::is_file);
        let (has_limit, has_stop) =
            (request.max_output_tokens.is_some(), request.parameters.contains_key("stop"));
        let reply = self.call(target, request).await?;
        if let Some(usage) = reply.usage.filter(|_| learns) {
            self.engine
                .learn_token_ratio(&target.profile.name, self.report.tokens.total(), usage)
                .await?;
        }
        // The caller's own limit or stop sequence may rightly leave nothing.
        let may_be_empty = self.keeping == Keeping::Nothing
            && (has_stop || (has_limit && reply.finish == Finish::Length));
        let has_more =
            reply.content.iter().any(|content| content.is_file() || content.call_id().is_some());
        if reply.text().trim().is_empty() && !has_more && !may_be_empty {
            self.discard(target, &reply).await?;
            return Err(TurnError::NoAnswer(target.profile.name.clone()));
        }
        Ok(reply)
    }

    /// The reply always has its usage, estimated if the provider gave none.
    pub(crate) async fn call(&mut self, target: &Target, request: ChatRequest) -> Result<Reply> {
        let (model, mut stopper) = (&target.profile.name, Stopper::default());
        for name in target.model.ignores(&request) {
            let note = format!("`{name}` was left out: {model} does not take it");
            match request.parameters.get(&name).filter(|_| name == "stop") {
                Some(list) => {
                    stopper = Stopper::new(serde_json::from_value(list.clone()).unwrap_or_default())
                }
                None if self.report.notes.contains(&note) => {}
                None => self.report.notes.push(note),
            }
        }
        self.sent = (!request.tools.is_empty()).then(|| request.clone());
        let streams = self.listener.streams() && request.schema.is_none() && !self.holds_back;
        let longest = LONG_REPLY_TOKENS.min(target.profile.context_tokens);
        let most =
            Usage::new(self.report.tokens.total(), request.max_output_tokens.unwrap_or(longest), 0);
        let mut charge = self.payer.charge("answer", model, most, target.profile.prices).await?;
        let mut show = |piece: &str| {
            charge.count(piece);
            let piece = stopper.pass(piece);
            self.has_shown |= !piece.is_empty();
            self.listener.text(&piece);
        };
        let completing =
            target.model.complete(request, if streams { Some(&mut show) } else { None });
        let mut reply = match completing.await {
            Ok(reply) => reply,
            Err(error) => {
                charge.settle(None, error.broken_calls()).await;
                return Err(error.into());
            }
        };
        self.listener.text(&stopper.rest());
        stopper.cut(&mut reply);
        let estimate =
            Usage::new(self.report.tokens.total(), cost(&reply.content, &target.profile), 0);
        let usage = *reply.usage.get_or_insert(estimate);
        charge.settle(Some(usage), &reply.broken_calls).await;
        let cost_usd = target.profile.prices.map(|prices| prices.cost(usage));
        self.listener.spent(cost_usd);
        self.report.cost_usd = cost_usd.map(|cost| cost + self.report.cost_usd.unwrap_or(0.0));
        Ok(reply)
    }

    /// A reply that is not kept was still paid for.
    pub(crate) async fn discard(&mut self, target: &Target, reply: &Reply) -> Result<()> {
        let (owner, usage) = (self.owner, reply.usage.unwrap_or_default());
        Ok(self.engine.store.record_call(owner, "discarded", &target.profile.name, usage).await?)
    }

    pub(crate) async fn ask_for_value(
        &mut self,
        target: &Target,
        mut request: ChatRequest,
        schema: &Arc<Schema>,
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
            if reply.content.iter().any(|content| content.call_id().is_some()) {
                return Ok(reply);
            }
            let words = reply.words();
            let value = match reply.finish {
                Finish::Complete => {
                    let (schema, words) = (schema.clone(), words.clone());
                    let checking = tokio::task::spawn_blocking(move || schema.value_in(&words));
                    checking
                        .await
                        .unwrap_or_else(|error| Err(format!("it could not be checked: {error}")))
                }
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
            let is_capped = reply.finish == Finish::Length && request.max_output_tokens.is_some();
            if reply.finish == Finish::Filtered || is_capped {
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
