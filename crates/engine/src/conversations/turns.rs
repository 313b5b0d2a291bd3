//! Finds and erases single turns, for an API that names answers and not conversations.

use damda_core::{ConversationId, MessageId, Role, Status};
use damda_store::{Page, StoreError, StoredTurn};

use super::service::Conversations;
use crate::error::Result;
use crate::report::Report;

impl Conversations {
    /// The turn with this question and its report, if it is the key's or one of its end users', and
    /// its answer still counts.
    pub async fn turn_of_key(
        &self,
        key: Option<&str>,
        conversation: &ConversationId,
        question: &MessageId,
    ) -> Result<Option<(StoredTurn, Report)>, StoreError> {
        let turn = self.store.turn_of_key(key, conversation, question).await?;
        let turn = turn.filter(|turn| turn.reply.status != Status::Superseded);
        turn.map(|turn| Ok(Report::from_stored(&turn.report).map(|report| (turn, report))?))
            .transpose()
    }

    /// Erases a turn's messages and its answer, and its conversation if that has no other.
    pub async fn delete_turn(&self, turn: &StoredTurn) -> Result<()> {
        let StoredTurn { conversation, first_seq, reply, .. } = turn;
        let later = self.messages(conversation, Page::after(reply.seq, 8)).await?;
        if *first_seq == 1 && later.iter().all(|message| message.role == Role::Summary) {
            return self.delete(conversation).await;
        }
        let count = u32::try_from(reply.seq + 1 - first_seq).unwrap_or(u32::MAX);
        let own = self.messages(conversation, Page::after(first_seq - 1, count)).await?;
        for message in own.iter().filter(|it| it.role != Role::Summary && it.seq <= reply.seq) {
            self.forget_message(conversation, &message.id).await?;
        }
        Ok(())
    }
}
