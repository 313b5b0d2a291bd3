//! One turn, top to bottom: take in, store, build the prompt, ask, store.

use std::time::Instant;

use damda_core::{Conversation, Describer, OwnerId};
use damda_store::NewTurn;
use tokio_util::sync::CancellationToken;

use crate::attempts::Attempts;
use crate::error::{Result, unless_cancelled};
use crate::render::Keeping;
use crate::upkeep::Upkeep;
use crate::{Answer, Engine, Listener, Question, Report, Task, lease};

impl Engine {
    /// Answers a question and stores the exchange. If it fails or is cancelled after the question
    /// was stored, the question stays readable, marked as failed, and leaves later prompts.
    pub async fn answer(
        &self,
        question: &Question,
        listener: &mut dyn Listener,
        cancel: &CancellationToken,
    ) -> Result<Answer> {
        let began = Instant::now();
        let (owner, label) = (self.owner(&question.owner).await?, question.conversation.as_deref());
        let _place = unless_cancelled(cancel, self.lines.join(&owner, label)).await?;
        let known = self.find(&owner, label).await?;
        if let Some(answer) =
            unless_cancelled(cancel, self.repeat(known.as_ref(), question)).await?
        {
            return Ok(answer);
        }
        let (follows_seq, new) = self.find_new(known.as_ref(), &question.messages).await?;

        let mut attempts = Attempts::new(self, question, &owner, Keeping::Conversation, listener);
        let fitted = unless_cancelled(cancel, attempts.take_in(new)).await?;
        self.keep_originals(&owner, &mut attempts.taken).await?;
        let conversation = match known {
            Some(conversation) => conversation,
            None => self.store.ensure_conversation(&owner, label).await?,
        };
        let messages = attempts.taken.messages.clone();
        let turn = NewTurn {
            messages,
            follows_seq: question.replaces_seq.map(|seq| seq - 1).or(follows_seq),
            supersedes_failed: question.replaces_seq.is_some(),
            retry_key: question.retry_key.clone(),
        };
        let accepted = self.store.accept_turn(&conversation.id, turn, lease::TTL).await?;

        let outcome = async {
            let lease =
                unless_cancelled(cancel, lease::wait_for_start(&*self.store, &accepted)).await?;
            let asking =
                lease::while_held(&*self.store, &lease, attempts.run(conversation, fitted));
            let (mut answer, target) = unless_cancelled(cancel, asking).await?;
            answer.report.time("total", began);
            self.store.finish_turn(&lease, &answer.reply, answer.report.stored()).await?;
            // A made file is found by the words that it was made from, so no model has to read it.
            if let Task::Make(_, words) = &question.task {
                for file in &answer.files {
                    self.memory.set_attachment_text(&owner, file.media.hash, words).await?;
                }
            }
            answer.upkeep = Some(Upkeep::new(&answer.conversation, &question.models, target));
            Ok::<_, crate::TurnError>(answer)
        };
        let outcome = outcome.await;
        if let Err(error) = &outcome {
            // If this fails too, the lease lapses and the next turn does it.
            let _ = self.store.fail_turn(&accepted.turn, &error.to_string()).await;
            self.flush_usage().await;
        }
        outcome
    }

    /// The report that [`answer`](Self::answer) would give, without storing or asking anything.
    pub async fn rehearse(
        &self,
        question: &Question,
        listener: &mut dyn Listener,
    ) -> Result<Report> {
        let (began, mut report) = (Instant::now(), Report::default());
        let owner = self.store.find_owner(&question.owner).await?.unwrap_or_else(OwnerId::generate);
        let known = self.find(&owner, question.conversation.as_deref()).await?;
        let conversation = known.unwrap_or_else(|| Conversation::new(owner.clone(), None));
        let mut target = question.models.target(&question.models.chat).await;
        // The chat model is not asked for a description either.
        target.describer =
            target.describer.filter(|describer| describer.name() != target.profile.name);
        let renderer = self.renderer(question, &owner, &target, Keeping::Conversation);
        let mut taken = renderer.admit(&question.messages, &mut report, listener).await;
        report.time("media", began);
        match renderer.newest(&mut taken, &mut report).await {
            Ok(newest) => drop(renderer.prompt(&conversation, &taken, newest, &mut report).await?),
            Err(error) => report.notes.push(error.to_string()),
        }
        report.time("total", began);
        Ok(report)
    }

    async fn find(&self, owner: &OwnerId, label: Option<&str>) -> Result<Option<Conversation>> {
        match label {
            Some(label) => Ok(self.store.find_conversation(owner, label).await?),
            None => Ok(None),
        }
    }
}
