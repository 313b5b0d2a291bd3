//! One turn, top to bottom: take in, store, build the prompt, ask, store.

use std::time::Instant;

use damda_core::{Conversation, OwnerId};
use damda_store::{Lease, NewTurn, StoreError};
use tokio_util::sync::CancellationToken;

use super::attempts::Attempts;
use super::context::TurnContext;
use super::recorder::Recorder;
use super::result::TurnResult;
use super::runner::TurnRunner;
use super::{idempotency, lease};
use crate::error::{Result, TurnError, unless_cancelled};
use crate::listener::Listener;
use crate::maintenance::{ErasureMark, Job, News};
use crate::polling::LEASE_TTL;
use crate::request::{Continuation, Task, TurnRequest};
use crate::target::Target;

impl TurnRunner {
    pub(crate) async fn answer(
        &self,
        request: &TurnRequest,
        listener: &mut dyn Listener,
        cancel: &CancellationToken,
    ) -> Result<TurnResult> {
        let label = request.conversation.as_deref();
        let cached = self.owners.ensure(&request.owner).await?;
        let queuing = self.arrival_order.join(&cached, label);
        let _place = unless_cancelled(cancel, queuing).await?;
        let mut known = self.find_conversation(&cached, label).await?;
        // Another process may have erased the owner, whose name now stands for a new one.
        let owner = match &known {
            Some(_) => cached.clone(),
            None => self.owners.refresh(&request.owner).await?,
        };
        if owner != cached {
            known = self.find_conversation(&owner, label).await?;
        }
        let mark = ErasureMark::now();
        let payer = self.accounting.payer(&owner, request.limit.clone());
        let holds = self.maintenance.file_holds(&owner);
        let turn = TurnContext::stateful(self, request, &owner, &payer, &holds);
        let running = Box::pin(async {
            match self.run(turn, known, listener, cancel).await {
                // Another server has taken the same request since, so its answer is waited for.
                Err(TurnError::Store(StoreError::RetryKeyTaken)) => {
                    let known = self.find_conversation(&owner, label).await?;
                    self.run(turn, known, listener, cancel).await
                }
                outcome => outcome,
            }
        });
        let running = payer.paying_for(self.maintenance.while_holding(&holds, running));
        let retry =
            request.retry_key.as_ref().filter(|_| request.continuation != Continuation::Named);
        let outcome = self.stateless_answers.once(&owner, retry, running).await;
        if let Ok(TurnResult { conversation, question: Some(question), is_repeat: true, .. }) =
            &outcome
        {
            if self.store.message(&conversation.id, question).await?.is_none() {
                self.stateless_answers.forget(&conversation.id);
                return Err(StoreError::LeaseLost.into());
            }
            request.stored_as.get_or_init(|| (conversation.id.clone(), question.clone()));
        }
        // It may have made a copy of an earlier file that was deleted meanwhile.
        if !outcome.as_ref().is_ok_and(|result| result.report.trail.earlier_files.is_empty()) {
            let _ = self.maintenance.follow_erasures(mark).await;
        }
        outcome
    }

    async fn run(
        &self,
        turn: TurnContext<'_>,
        known: Option<Conversation>,
        listener: &mut dyn Listener,
        cancel: &CancellationToken,
    ) -> Result<TurnResult> {
        let began = Instant::now();
        let TurnContext { request, owner, .. } = turn;

        // Find what is new.
        let repeating =
            idempotency::stored_result(&self.store, &self.attachments, known.as_ref(), request);
        if let Some(result) = unless_cancelled(cancel, repeating).await? {
            return Ok(result);
        }
        let place = Box::pin(turn.find_place(known)).await?;

        // Take the files in, and store the question before a model sees it.
        let mut recorder = Recorder::new(listener);
        let mut attempts = Attempts::new(turn, &mut recorder);
        let first = unless_cancelled(cancel, attempts.admit(&place.messages)).await?;
        let mut messages = attempts.store_originals(&first).await?;
        messages.drain(..place.stored);
        messages[0].is_interrupted = place.begins_with_partial_reply;
        let conversation = match place.conversation {
            Some(conversation) => conversation,
            None => self.store.ensure_conversation(owner, place.label).await?,
        };
        let news = News::in_messages(&messages);
        let question = messages.last().ok_or(TurnError::Empty)?.id.clone();
        let new_turn = NewTurn {
            messages,
            follows_seq: request.replaces_seq.map(|seq| seq - 1).or(place.follows_seq),
            is_edit: request.replaces_seq.is_some(),
            retry_key: request.retry_key.clone(),
        };
        let accepted = self.store.accept_turn(&conversation.id, new_turn, LEASE_TTL).await?;
        request.stored_as.get_or_init(|| (conversation.id.clone(), question.clone()));

        // Wait for earlier turns, ask, and store the reply.
        let answering = async {
            let starting = lease::wait_for_start(&self.store, &accepted);
            let lease = unless_cancelled(cancel, starting).await?;
            let asking = attempts.run(conversation, lease.rewind.as_ref(), first);
            let asking = lease::while_held(&self.store, &lease, asking);
            let (mut result, target) = unless_cancelled(cancel, asking).await?;
            result.question = Some(question);
            result.report.time("total", began);
            self.finish(turn, &lease, result, target, news).await
        };
        let outcome = answering.await;
        if let Err(error) = &outcome {
            let report = attempts.into_report();
            // If this fails too, the lease lapses and the next turn does it.
            let _ =
                self.store.fail_turn(&accepted.turn, recorder.interrupted_by(error, &report)).await;
            self.accounting.flush().await;
        }
        if let (Ok(TurnResult { conversation, reply, .. }), Some(hash)) = (&outcome, place.hash) {
            // If this fails, the next turn starts a new conversation from the history that it sends.
            let _ = self
                .store
                .set_history_hash(&conversation.id, &reply.id, hash.with_reply(reply).0)
                .await;
        }
        outcome
    }

    async fn finish(
        &self,
        turn: TurnContext<'_>,
        lease: &Lease,
        mut result: TurnResult,
        target: Target,
        news: News,
    ) -> Result<TurnResult> {
        let reply = &result.reply;
        if let Err(error) = self.store.finish_turn(lease, reply, result.report.to_stored()).await {
            let model = reply.model.as_deref().unwrap_or_default();
            turn.payer.record_discarded_later(model, reply.usage);
            return Err(error.into());
        }
        // A generated file is found by the words that it was made from, so no model has to read it.
        if let Task::Make(_, words) = &turn.request.task {
            for file in &result.files {
                self.memory.set_attachment_text(turn.owner, file.media.hash, words).await?;
            }
        }
        // No summary is paid for while the caller sends all of the history.
        if turn.request.continuation == Continuation::MatchedAsSent {
            return Ok(result);
        }
        result.maintenance = Some(Job {
            conversation: result.conversation.clone(),
            target,
            summary_model: turn.request.models.summary.clone(),
            limit: turn.request.limit.clone(),
            reach: turn.request.reach,
            news: news.and(News::in_messages(std::slice::from_ref(&result.reply))),
        });
        Ok(result)
    }

    pub(super) async fn find_conversation(
        &self,
        owner: &OwnerId,
        label: Option<&str>,
    ) -> Result<Option<Conversation>> {
        match label {
            Some(label) => Ok(self.store.find_conversation(owner, label).await?),
            None => Ok(None),
        }
    }
}
