//! One turn, top to bottom: take in, store, build the prompt, ask, store.

use std::time::Instant;

use damda_core::{Conversation, Describer, Message, OwnerId, Part, Role};
use damda_store::{Interruption, NewTurn};
use tokio_util::sync::CancellationToken;

use crate::attempts::Attempts;
use crate::erasing::{self, Holder};
use crate::error::{Result, unless_cancelled};
use crate::render::Keeping;
use crate::upkeep::Upkeep;
use crate::{Answer, Engine, Listener, Question, Report, Task, TurnError, lease};

impl Engine {
    /// Answers a question and stores the exchange. If it fails or is cancelled after the question
    /// was stored, the question stays, with as much of the reply as was shown.
    pub async fn answer(
        &self,
        question: &Question,
        listener: &mut dyn Listener,
        cancel: &CancellationToken,
    ) -> Result<Answer> {
        let (owner, label) = (self.owner(&question.owner).await?, question.conversation.as_deref());
        let _place = unless_cancelled(cancel, self.lines.join(&owner, label)).await?;
        let mark = erasing::mark_of_now();
        let turn = async |holder: &Holder| {
            Box::pin(self.take_turn(question, &owner, holder, listener, cancel)).await
        };
        let payer = self.payer(&owner, question.limit.clone());
        let outcome = payer.paying_for(self.holding(&owner, turn)).await;
        // It may have made a copy of an earlier file that was deleted meanwhile.
        if !outcome.as_ref().is_ok_and(|answer| answer.report.trail.earlier_files.is_empty()) {
            let _ = self.follow_erasures(mark).await;
        }
        outcome
    }

    async fn take_turn(
        &self,
        question: &Question,
        owner: &OwnerId,
        holder: &Holder,
        listener: &mut dyn Listener,
        cancel: &CancellationToken,
    ) -> Result<Answer> {
        let (began, label) = (Instant::now(), question.conversation.as_deref());
        let known = self.find(owner, label).await?;
        if let Some(answer) =
            unless_cancelled(cancel, self.repeat(known.as_ref(), question)).await?
        {
            return Ok(answer);
        }
        let new = self.find_new(known.as_ref(), &question.messages).await?;

        let mut recorder = Recorder { listener, shown: String::new() };
        let mut attempts = Attempts::new(self, question, owner, Some(holder), &mut recorder);
        let fitted = unless_cancelled(cancel, attempts.take_in(new.messages)).await?;
        attempts.taken.messages[0].is_interrupted = new.begins_with_partial_reply;
        self.keep_originals(owner, holder, &mut attempts.taken).await?;
        let conversation = match known {
            Some(conversation) => conversation,
            None => self.store.ensure_conversation(owner, label).await?,
        };
        let turn = NewTurn {
            messages: attempts.taken.messages.clone(),
            follows_seq: question.replaces_seq.map(|seq| seq - 1).or(new.follows_seq),
            is_edit: question.replaces_seq.is_some(),
            retry_key: question.retry_key.clone(),
        };
        let accepted = self.store.accept_turn(&conversation.id, turn, lease::TTL).await?;

        let outcome = async {
            let mut attempts = attempts;
            let lease =
                unless_cancelled(cancel, lease::wait_for_start(&*self.store, &accepted)).await?;
            attempts.rewind.clone_from(&lease.rewind);
            let asking =
                lease::while_held(&*self.store, &lease, attempts.run(conversation, fitted));
            let (mut answer, target) = unless_cancelled(cancel, asking).await?;
            answer.report.time("total", began);
            let (reply, model) = (&answer.reply, answer.reply.model.as_deref().unwrap_or_default());
            let finished = self.store.finish_turn(&lease, reply, answer.report.stored()).await;
            finished.inspect_err(|_| self.discarded(owner, model, reply.usage))?;
            // A made file is found by the words that it was made from, so no model has to read it.
            if let Task::Make(_, words) = &question.task {
                for file in &answer.files {
                    self.memory.set_attachment_text(owner, file.media.hash, words).await?;
                }
            }
            answer.upkeep = Some(Upkeep::new(&answer.conversation, question, target));
            Ok::<_, TurnError>(answer)
        };
        let outcome = outcome.await;
        if let Err(error) = &outcome {
            // If this fails too, the lease lapses and the next turn does it.
            let _ = self.store.fail_turn(&accepted.turn, recorder.interrupted_by(error)).await;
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
        let mut taken = renderer.admit(&question.messages, &mut report, listener).await?;
        report.time("media", began);
        match renderer.newest(&mut taken, &mut report).await {
            Ok(newest) => {
                drop(renderer.prompt(&conversation, None, &taken, newest, &mut report).await?)
            }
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

/// Passes a turn on to its listener, and keeps the text that was shown.
struct Recorder<'a> {
    listener: &'a mut dyn Listener,
    shown: String,
}

impl Recorder<'_> {
    fn interrupted_by(self, error: &TurnError) -> Interruption {
        if error.is_refusal() {
            self.listener.notice("the message was refused, so it stays out of later prompts");
        }
        let shown = Some(self.shown).filter(|shown| !shown.trim().is_empty());
        Interruption {
            reason: error.to_string(),
            is_refused: error.is_refusal(),
            is_stopped: matches!(error, TurnError::Cancelled),
            partial_reply: shown.map(|text| Message::new(Role::Assistant, vec![Part::text(text)])),
        }
    }
}

impl Listener for Recorder<'_> {
    fn streams(&self) -> bool {
        self.listener.streams()
    }

    fn text(&mut self, piece: &str) {
        self.shown.push_str(piece);
        self.listener.text(piece);
    }

    fn notice(&mut self, notice: &str) {
        self.listener.notice(notice);
    }

    fn spent(&mut self, cost_usd: Option<f64>) {
        self.listener.spent(cost_usd);
    }

    fn file_notice(&mut self, name: &str, loss: &str) {
        self.listener.file_notice(name, loss);
    }
}
