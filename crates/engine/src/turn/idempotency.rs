//! Answers a turn that is sent again under its idempotency key, without asking a model again.

use std::time::Duration;

use damda_core::{ContentHash, Conversation, ConversationId, OwnerId};
use damda_store::{RetryKey, Store, StoreError};
use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use super::order::ArrivalOrder;
use super::result::{GeneratedFile, TurnResult};
use crate::attachments::Attachments;
use crate::error::{Result, TurnError};
use crate::polling::Poller;
use crate::report::Report;
use crate::request::TurnRequest;

const STATELESS_BYTES: u64 = 32 << 20;
const STATELESS_FOR: Duration = Duration::from_secs(3600);

/// The stored answer, after waiting for it if another process is still at work.
pub(super) async fn stored_result(
    store: &Store,
    attachments: &Attachments,
    conversation: Option<&Conversation>,
    request: &TurnRequest,
) -> Result<Option<TurnResult>> {
    let Some((conversation, retry)) = conversation.zip(request.retry_key.as_ref()) else {
        return Ok(None);
    };
    let mut poller = Poller::new();
    let (question, (reply, report)) = loop {
        match store.earlier_turn(&conversation.id, &retry.key).await? {
            Some(earlier) if earlier.fingerprint != retry.fingerprint => {
                return Err(TurnError::RetryKeyReused);
            }
            Some(earlier) if earlier.is_alive => poller.pause().await?,
            earlier => match earlier.and_then(|earlier| Some((earlier.question, earlier.outcome?)))
            {
                Some(outcome) => break outcome,
                None => return Ok(None),
            },
        }
    };
    let mut files = Vec::new();
    for media in reply.media() {
        if let Ok(original) = attachments.original(&conversation.owner, media).await {
            let fitted = attachments.media().fit(&original, &request.channel).await;
            files.push(GeneratedFile { media: media.clone(), original, fitted });
        }
    }
    let report = Report::from_stored(&report).map_err(StoreError::from)?;
    let conversation = conversation.clone();
    Ok(Some(TurnResult {
        conversation,
        question: Some(question),
        reply,
        files,
        report,
        is_repeat: true,
        maintenance: None,
    }))
}

/// The answers of turns that name no conversation to look for their key in.
pub(crate) struct StatelessAnswers {
    order: ArrivalOrder,
    answers: Cache<(OwnerId, String), (ContentHash, TurnResult)>,
}

impl StatelessAnswers {
    pub(crate) fn new() -> Self {
        let weigh = |_: &_, (_, answer): &(_, TurnResult)| {
            let files: u64 = answer.files.iter().map(|file| file.media.bytes).sum();
            let text = 4 * u64::from(answer.reply.estimated_tokens());
            u32::try_from(2048 + text + files).unwrap_or(u32::MAX)
        };
        let answers = Cache::builder()
            .max_capacity(STATELESS_BYTES)
            .weigher(weigh)
            .eviction_policy(EvictionPolicy::lru())
            .time_to_live(STATELESS_FOR);
        Self { order: ArrivalOrder::default(), answers: answers.build() }
    }

    /// Drops the answers that were stored in a conversation.
    pub(crate) fn forget(&self, conversation: &ConversationId) {
        let its =
            self.answers.iter().filter(|(_, (_, answer))| answer.conversation.id == *conversation);
        its.for_each(|(key, _)| self.answers.invalidate(&*key));
    }

    pub(super) async fn once(
        &self,
        owner: &OwnerId,
        retry: Option<&RetryKey>,
        turn: impl Future<Output = Result<TurnResult>>,
    ) -> Result<TurnResult> {
        let Some(RetryKey { key, fingerprint }) = retry else { return turn.await };
        let _place = self.order.join(owner, Some(key)).await?;
        let name = (owner.clone(), key.clone());
        match self.answers.get(&name) {
            Some((first, _)) if first != *fingerprint => Err(TurnError::RetryKeyReused),
            Some((_, answer)) => Ok(TurnResult { is_repeat: true, maintenance: None, ..answer }),
            None => turn
                .await
                .inspect(|answer| self.answers.insert(name, (*fingerprint, answer.clone()))),
        }
    }
}
