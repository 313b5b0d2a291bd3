//! One turn, top to bottom: take in, store, build the prompt, ask, store.

use std::sync::Arc;
use std::time::Instant;

use damda_core::{
    Accepts, ChatModel, ChatRequest, Content, Conversation, Describer, Message, OwnerId, Part,
    Role, tokens,
};
use damda_store::OwnerName;
use tokio_util::sync::CancellationToken;

use crate::admit::admit;
use crate::attempts::Attempts;
use crate::error::Result;
use crate::models::Target;
use crate::render::Renderer;
use crate::{Attachment, Engine, Made, Models, Report, Schema, TurnError, lease};

/// A message to be answered.
pub struct Question {
    /// Who asks.
    pub owner: OwnerName,
    /// The conversation's name or id; `None` starts a new one.
    pub conversation: Option<String>,
    /// The words.
    pub text: String,
    /// The files.
    pub attachments: Vec<Attachment>,
    /// What kind of answer is wanted.
    pub task: Task,
    /// Who answers, describes and summarizes.
    pub models: Models,
    /// The files that can be sent back.
    pub channel: Accepts,
}

/// What kind of answer is wanted.
pub enum Task {
    /// The model's own.
    Answer,
    /// A JSON value that satisfies this schema.
    Extract(Arc<Schema>),
    /// A picture or a voice. The model is given these words alone, and nothing of the past.
    Make(Arc<dyn ChatModel>, String),
}

/// A finished turn.
pub struct Answer {
    /// Where it is stored.
    pub conversation: Conversation,
    /// The model's message.
    pub reply: Message,
    /// The message's files.
    pub files: Vec<Made>,
    /// What was done along the way.
    pub report: Report,
    /// The chat model, as the turn found it to be.
    pub(crate) target: Target,
}

/// Follows a turn as it runs.
pub trait Listener: Send {
    /// Whether it shows text as it comes. If not, a reply that breaks off can be asked for again.
    fn streams(&self) -> bool;

    /// The next piece of the reply.
    fn text(&mut self, piece: &str);

    /// Something that affects the answer, such as a refused attachment.
    fn notice(&mut self, notice: &str);
}

impl Engine {
    /// Answers a question and stores the exchange. If it fails or is cancelled after the question
    /// was stored, the question stays readable, marked as failed, and leaves later prompts.
    pub async fn answer(
        &self,
        question: &Question,
        listener: &mut dyn Listener,
        cancel: &CancellationToken,
    ) -> Result<Answer> {
        let (began, mut report) = (Instant::now(), Report::default());
        let owner = self.store.ensure_owner(&question.owner).await?;
        let (target, mut admitted, newest) = unless_cancelled(cancel, async {
            let target = question.models.target(&question.models.chat).await;
            let renderer = self.renderer(&owner, &target);
            let mut admitted = admit(&renderer, &question.attachments, &mut report, listener).await;
            let newest = match renderer.newest(question, &mut admitted, &mut report).await {
                // A fallback may have the room.
                Err(error @ TurnError::TooLong { .. }) if !question.models.fallbacks.is_empty() => {
                    Err(error)
                }
                newest => Ok(newest?),
            };
            Ok((target, admitted, newest))
        })
        .await?;
        report.time("media", began);

        self.keep_originals(&owner, &mut admitted).await?;
        let words = Some(Part::text(&question.text)).filter(|_| !question.text.trim().is_empty());
        let asked = Message::new(
            Role::User,
            admitted.iter().map(|attachment| attachment.part.clone()).chain(words).collect(),
        );
        let conversation =
            self.store.ensure_conversation(&owner, question.conversation.as_deref()).await?;
        let queued = self.store.accept_turn(&conversation.id, &asked, lease::TTL).await?;

        let outcome = async {
            let lease =
                unless_cancelled(cancel, lease::wait_for_start(&*self.store, &queued)).await?;
            let answering = async {
                let mut attempts = Attempts {
                    engine: self,
                    question,
                    conversation: &conversation,
                    asked: &asked,
                    admitted,
                    report: &mut report,
                    listener,
                    has_shown: false,
                    detours: Vec::new(),
                };
                let (reply, author, target) = match &question.task {
                    Task::Make(maker, words) => {
                        attempts.report.tokens =
                            crate::Tokens { new: tokens::estimate(words), ..Default::default() };
                        let maker = question.models.target(maker).await;
                        let reply = attempts
                            .call(&maker, ChatRequest::of(vec![Content::Text(words.clone())]))
                            .await?;
                        (reply, maker.profile.name, target)
                    }
                    _ => attempts
                        .run(target, newest)
                        .await
                        .map(|(reply, target)| (reply, target.profile.name.clone(), target))?,
                };
                Ok((
                    self.deliver(&owner, reply, &author, &question.channel, &mut report, listener)
                        .await?,
                    target,
                ))
            };
            let ((reply, files), target) =
                unless_cancelled(cancel, lease::while_held(&*self.store, &lease, answering))
                    .await?;
            report.time("total", began);
            self.store.finish_turn(&lease, &reply, serde_json::json!(report)).await?;
            // A made file is found by the words that it was made from, so no model has to read it.
            if let Task::Make(_, words) = &question.task {
                for file in &files {
                    self.memory.set_attachment_text(&owner, file.media.hash, words).await?;
                }
            }
            Ok::<_, TurnError>((reply, files, target))
        };
        match outcome.await {
            Ok((reply, files, target)) => Ok(Answer { conversation, reply, files, report, target }),
            Err(error) => {
                // If this fails too, the lease lapses and the next turn does it.
                let _ = self.store.fail_turn(&queued.turn, &error.to_string()).await;
                Err(error)
            }
        }
    }

    /// The report that [`answer`](Self::answer) would give, without storing or asking anything.
    pub async fn rehearse(
        &self,
        question: &Question,
        listener: &mut dyn Listener,
    ) -> Result<Report> {
        let (began, mut report) = (Instant::now(), Report::default());
        let owner = self.store.find_owner(&question.owner).await?.unwrap_or_else(OwnerId::generate);
        let conversation = match &question.conversation {
            Some(label) => self.store.find_conversation(&owner, label).await?,
            None => None,
        };
        let mut target = question.models.target(&question.models.chat).await;
        // The chat model is not asked for a description either.
        target.describer =
            target.describer.filter(|describer| describer.name() != target.profile.name);
        let renderer = self.renderer(&owner, &target);
        let mut admitted = admit(&renderer, &question.attachments, &mut report, listener).await;
        report.time("media", began);
        match renderer.newest(question, &mut admitted, &mut report).await {
            Ok(newest) => {
                let asked = Message::new(Role::User, vec![Part::text(&question.text)]);
                let conversation =
                    conversation.unwrap_or_else(|| Conversation::new(owner.clone(), None));
                renderer.prompt(&conversation, &asked, newest, &mut report).await?;
            }
            Err(error) => report.notes.push(error.to_string()),
        }
        report.time("total", began);
        Ok(report)
    }

    pub(crate) fn renderer<'a>(&'a self, owner: &'a OwnerId, target: &'a Target) -> Renderer<'a> {
        Renderer {
            engine: self,
            owner,
            profile: &target.profile,
            describer: target.describer.as_deref().map(|model| model as &dyn Describer),
        }
    }
}

async fn unless_cancelled<T>(
    cancel: &CancellationToken,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        biased;
        () = cancel.cancelled() => Err(TurnError::Cancelled),
        result = work => result,
    }
}
