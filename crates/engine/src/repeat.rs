//! Answers a turn that is sent again under its idempotency key, without asking a model again.

use std::time::Duration;

use damda_core::{ContentHash, Conversation, OwnerId};
use damda_store::{RetryKey, StoreError};
use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use crate::error::Result;
use crate::lease::{Lines, Patience};
use crate::{Answer, Engine, Made, Question, TurnError};

const RELAYED_BYTES: u64 = 32 << 20;
const RELAYED_FOR: Duration = Duration::from_secs(3600);

impl Engine {
    /// The stored answer, after waiting for it if another process is still at work.
    pub(crate) async fn repeat(
        &self,
        conversation: Option<&Conversation>,
        question: &Question,
    ) -> Result<Option<Answer>> {
        let Some((conversation, retry)) = conversation.zip(question.retry_key.as_ref()) else {
            return Ok(None);
        };
        let mut patience = Patience::new();
        let (reply, report) = loop {
            match self.store.earlier_turn(&conversation.id, &retry.key).await? {
                Some(earlier) if earlier.fingerprint != retry.fingerprint => {
                    return Err(TurnError::RetryKeyReused);
                }
                Some(earlier) if earlier.is_alive => patience.pause().await?,
                earlier => match earlier.and_then(|earlier| earlier.outcome) {
                    Some(outcome) => break outcome,
                    None => return Ok(None),
                },
            }
        };
        let mut files = Vec::new();
        for media in reply.media() {
            if let Ok(original) = self.original(&conversation.owner, media).await {
                let fitted = self.media.fit(&original, &question.channel).await;
                files.push(Made { media: media.clone(), original, fitted });
            }
        }
        let report = serde_json::from_value(report).map_err(StoreError::from)?;
        let conversation = conversation.clone();
        Ok(Some(Answer { conversation, reply, files, report, is_repeat: true, upkeep: None }))
    }
}

/// The answers of relayed turns, which have no row on disk.
pub(crate) struct Repeats {
    lines: Lines,
    answers: Cache<(OwnerId, String), (ContentHash, Answer)>,
}

impl Repeats {
    pub(crate) fn new() -> Self {
        let weigh = |_: &_, (_, answer): &(_, Answer)| {
            let files: u64 = answer.files.iter().map(|file| file.media.bytes).sum();
            let text = 4 * u64::from(answer.reply.estimated_tokens());
            u32::try_from(2048 + text + files).unwrap_or(u32::MAX)
        };
        let answers = Cache::builder()
            .max_capacity(RELAYED_BYTES)
            .weigher(weigh)
            .eviction_policy(EvictionPolicy::lru())
            .time_to_live(RELAYED_FOR);
        Self { lines: Lines::default(), answers: answers.build() }
    }

    pub(crate) async fn once(
        &self,
        owner: &OwnerId,
        retry: Option<&RetryKey>,
        turn: impl Future<Output = Result<Answer>>,
    ) -> Result<Answer> {
        let Some(RetryKey { key, fingerprint }) = retry else { return turn.await };
        let _place = self.lines.join(owner, Some(key)).await?;
        let name = (owner.clone(), key.clone());
        match self.answers.get(&name) {
            Some((first, _)) if first != *fingerprint => Err(TurnError::RetryKeyReused),
            Some((_, answer)) => Ok(Answer { is_repeat: true, ..answer }),
            None => turn
                .await
                .inspect(|answer| self.answers.insert(name, (*fingerprint, answer.clone()))),
        }
    }
}
