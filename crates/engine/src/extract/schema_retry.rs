//! Asks a model until its answer satisfies a schema.

use std::sync::Arc;

use damda_core::ModelErrorKind::SchemaRefused;
use damda_core::{ChatRequest, Content, Finish, PromptMessage, Reply, Speaker, tokens};
use damda_extract::Schema;
use serde_json::Value;

use super::extractor::Extractor;
use crate::error::{Result, TurnError};

const MAX_CALLS: u32 = 3;
/// A wrong value is shown back to the model up to this length.
const ECHO_TOKENS: u32 = 500;

impl Extractor<'_, '_> {
    pub(super) async fn ask_for_value(
        &mut self,
        mut request: ChatRequest,
        schema: &Arc<Schema>,
    ) -> Result<Reply> {
        request.schema = Some(schema.source().clone());
        let asked = request.messages.len();
        let mut problem = String::new();
        for _ in 0..MAX_CALLS {
            let reply = match self.caller.call(self.target, request.clone()).await {
                Err(TurnError::Model(error))
                    if error.kind() == SchemaRefused && !request.schema_in_words_only =>
                {
                    request.schema_in_words_only = true;
                    problem = error.to_string();
                    let note = format!("the schema was asked for in words alone: {error}");
                    self.caller.retry_notes.push(note);
                    continue;
                }
                reply => reply?,
            };
            if reply.content.iter().any(|content| content.call_id().is_some()) {
                return Ok(reply);
            }
            problem = match value_of(&reply, schema.clone()).await {
                Ok(value) => {
                    return Ok(Reply { content: vec![Content::Text(value.to_string())], ..reply });
                }
                Err(problem) => problem,
            };
            self.caller.discard(self.target, &reply).await?;
            let is_capped = reply.finish == Finish::Length && request.max_output_tokens.is_some();
            if reply.finish == Finish::Filtered || is_capped {
                break;
            }
            let note = format!("an answer did not satisfy the schema: {problem}");
            self.caller.retry_notes.push(note);
            request.messages.truncate(asked);
            request.messages.extend(correction(&reply.words(), &problem));
        }
        Err(TurnError::NoValue { model: self.target.profile.name.clone(), problem })
    }
}

async fn value_of(reply: &Reply, schema: Arc<Schema>) -> Result<Value, String> {
    match reply.finish {
        Finish::Complete => {
            let words = reply.words();
            let checking = tokio::task::spawn_blocking(move || schema.value_in(&words));
            checking.await.unwrap_or_else(|error| Err(format!("it could not be checked: {error}")))
        }
        Finish::Length => Err("it was cut off at the token limit".into()),
        Finish::Filtered => Err("the provider's content filter stopped it".into()),
    }
}

fn correction(answer: &str, problem: &str) -> [PromptMessage; 2] {
    let echo = Some(tokens::prefix(answer, ECHO_TOKENS)).filter(|echo| !echo.is_empty());
    let request = format!("That answer cannot be used: {problem}. Give the whole corrected value.");
    [(Speaker::Assistant, echo.unwrap_or("[empty]").to_owned()), (Speaker::User, request)]
        .map(|(speaker, text)| PromptMessage { speaker, content: vec![Content::Text(text)] })
}
