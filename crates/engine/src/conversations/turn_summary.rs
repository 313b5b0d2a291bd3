//! What a reader of a conversation needs to know of each question's turn.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use damda_core::{Conversation, Message, MessageId, Status};
use damda_store::{Outcome, StoreError};
use serde::Serialize;
use utoipa::ToSchema;

use super::service::Conversations;
use crate::error::TurnError;
use crate::report::Report;

/// What became of a question.
#[derive(Serialize, ToSchema)]
pub struct TurnSummary {
    /// How it stands.
    pub state: TurnState,
    /// Why it failed.
    pub error: Option<String>,
    /// The id of the question that it took the place of, by an edit or a retry.
    pub replaces: Option<String>,
    /// What the model did not get of the question's files.
    pub shortfalls: Vec<Shortfall>,
}

/// How a turn stands.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TurnState {
    /// Some server is at work on it.
    Running,
    /// It has its answer.
    Done,
    /// Its caller stopped it, or left.
    Stopped,
    /// It ended with an error, or with its process.
    Failed,
}

/// A file, or a part of one, that the model did not get.
#[derive(Serialize, ToSchema)]
pub struct Shortfall {
    /// The file's name.
    pub name: String,
    /// Whether none of it was read.
    pub whole: bool,
    /// What is missing, or why.
    pub reason: String,
}

impl Conversations {
    /// By question, for the questions with these sequence numbers.
    pub async fn turn_summaries(
        &self,
        conversation: &Conversation,
        seqs: RangeInclusive<u64>,
    ) -> Result<HashMap<MessageId, TurnSummary>, StoreError> {
        let outcomes = self.store.outcomes(&conversation.id, seqs).await?.into_iter();
        outcomes.map(|outcome| Ok((outcome.question.clone(), summary(outcome)?))).collect()
    }

    /// The sequence number from which asking `question` again replaces messages. An edit that failed
    /// has replaced nothing, so trying it again takes up what it was to replace.
    pub async fn start_of_edit(
        &self,
        conversation: &Conversation,
        question: &Message,
    ) -> Result<u64, StoreError> {
        if question.status != Status::Failed {
            return Ok(question.seq);
        }
        let outcome =
            self.store.outcomes(&conversation.id, question.seq..=question.seq).await?.pop();
        Ok(outcome.and_then(|outcome| outcome.edited_seq).unwrap_or(question.seq))
    }
}

fn summary(outcome: Outcome) -> Result<TurnSummary, StoreError> {
    let Report { attachments, trail, .. } = Report::from_stored(&outcome.report)?;
    let is_stopped = outcome.error == Some(TurnError::Cancelled.to_string());
    let state = match outcome {
        Outcome { is_done: true, .. } => TurnState::Done,
        Outcome { is_alive: true, .. } => TurnState::Running,
        _ if is_stopped => TurnState::Stopped,
        _ => TurnState::Failed,
    };
    let losses = trail.losses.into_iter();
    let losses = losses.filter(|(name, _)| attachments.iter().any(|file| file.name == *name));
    let mut shortfalls: Vec<_> =
        losses.map(|(name, reason)| Shortfall { name, whole: false, reason }).collect();
    shortfalls.extend(
        attachments.into_iter().filter_map(|file| {
            Some(Shortfall { name: file.name, whole: true, reason: file.error? })
        }),
    );
    Ok(TurnSummary {
        state,
        error: outcome.error.filter(|_| !is_stopped),
        replaces: outcome.replaces.map(|id| id.to_string()),
        shortfalls,
    })
}
