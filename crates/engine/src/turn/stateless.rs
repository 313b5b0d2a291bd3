//! A turn without a conversation: the caller sends all of the history, and only usage is kept.

use std::time::Instant;

use damda_core::Conversation;
use tokio_util::sync::CancellationToken;

use super::attempts::Attempts;
use super::context::TurnContext;
use super::result::TurnResult;
use super::runner::TurnRunner;
use crate::error::{Result, unless_cancelled};
use crate::listener::Listener;
use crate::request::TurnRequest;

impl TurnRunner {
    pub(crate) async fn answer_stateless(
        &self,
        request: &TurnRequest,
        listener: &mut dyn Listener,
        cancel: &CancellationToken,
    ) -> Result<TurnResult> {
        let owner = self.owners.ensure(&request.owner).await?;
        let payer = self.accounting.payer(&owner, request.limit.clone());
        let answering = async {
            let began = Instant::now();
            let turn = TurnContext::stateless(self, request, &owner, &payer);
            let mut attempts = Attempts::new(turn, listener);
            let first = attempts.admit(&request.messages).await?;
            let conversation = Conversation::new(owner.clone(), None);
            let (mut result, _) = attempts.run(conversation, None, first).await?;
            let model = result.reply.model.as_deref().unwrap_or_default();
            payer.record_answer(model, result.reply.usage).await;
            result.report.time("total", began);
            Ok(result)
        };
        let answering = Box::pin(payer.paying_for(answering));
        let once = self.stateless_answers.once(&owner, request.retry_key.as_ref(), answering);
        unless_cancelled(cancel, once).await
    }
}
