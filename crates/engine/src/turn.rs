//! One turn, top to bottom: take in, store, build the prompt, ask, store.

use std::sync::Arc;
use std::time::Instant;

use damda_core::{
    ChatModel, ChatRequest, Content, Conversation, Describer, Finish, Message, OwnerId, Part, Role,
    Usage, tokens,
};
use damda_store::OwnerName;
use tokio_util::sync::CancellationToken;

use crate::admit::admit;
use crate::error::Result;
use crate::render::Renderer;
use crate::{Attachment, Engine, Report, TurnError, VisionModel, lease};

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
    /// Who answers.
    pub model: Arc<dyn ChatModel>,
    /// Describes the pictures that `model` cannot take.
    pub describer: Option<Arc<VisionModel>>,
    /// Writes the conversation's summary.
    pub summary_model: Arc<dyn ChatModel>,
}

/// A finished turn.
pub struct Answer {
    /// Where it is stored.
    pub conversation: Conversation,
    /// The model's message.
    pub reply: Message,
    /// What was done along the way.
    pub report: Report,
}

/// Follows a turn as it runs.
pub trait Listener: Send {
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
        let renderer = self.renderer(&owner, question);
        let (mut admitted, newest) = unless_cancelled(cancel, async {
            let mut admitted = admit(&renderer, &question.attachments, &mut report, listener).await;
            let newest = renderer.newest(&question.text, &mut admitted, &mut report).await?;
            Ok((admitted, newest))
        })
        .await?;
        report.time("media", began);

        self.keep_originals(&owner, &mut admitted).await?;
        let words = Some(Part::text(&question.text)).filter(|_| !question.text.trim().is_empty());
        let asked = Message::new(
            Role::User,
            admitted.into_iter().map(|attachment| attachment.part).chain(words).collect(),
        );
        let conversation =
            self.store.ensure_conversation(&owner, question.conversation.as_deref()).await?;
        let queued = self.store.accept_turn(&conversation.id, &asked, lease::TTL).await?;

        let outcome = async {
            let lease =
                unless_cancelled(cancel, lease::wait_for_start(&*self.store, &queued)).await?;
            let answering = async {
                let building = Instant::now();
                let request = renderer.prompt(&conversation, &asked, newest, &mut report).await?;
                report.time("context", building);
                report.notes.iter().for_each(|note| listener.notice(note));
                let is_picture = |content: &Content| matches!(content, Content::Image { .. });
                let has_pictures =
                    request.messages.iter().flat_map(|message| &message.content).any(is_picture);
                let reply = ask(&*question.model, request, &mut report, listener).await?;
                if let Some(usage) = reply.usage.filter(|_| !has_pictures) {
                    self.learn_token_ratio(
                        &question.model.profile().name,
                        report.tokens.total(),
                        usage,
                    )
                    .await?;
                }
                Ok(reply)
            };
            let reply =
                unless_cancelled(cancel, lease::while_held(&*self.store, &lease, answering))
                    .await?;
            report.time("total", began);
            self.store.finish_turn(&lease, &reply, serde_json::json!(report)).await?;
            Ok::<_, TurnError>(reply)
        };
        match outcome.await {
            Ok(reply) => Ok(Answer { conversation, reply, report }),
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
        let renderer = self.renderer(&owner, question);
        let mut admitted = admit(&renderer, &question.attachments, &mut report, listener).await;
        report.time("media", began);
        match renderer.newest(&question.text, &mut admitted, &mut report).await {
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

    fn renderer<'a>(&'a self, owner: &'a OwnerId, question: &'a Question) -> Renderer<'a> {
        Renderer {
            engine: self,
            owner,
            profile: question.model.profile(),
            describer: question.describer.as_deref().map(|model| model as &dyn Describer),
        }
    }
}

async fn ask(
    model: &dyn ChatModel,
    request: ChatRequest,
    report: &mut Report,
    listener: &mut dyn Listener,
) -> Result<Message> {
    let (asking, profile) = (Instant::now(), model.profile());
    let answer = model.complete(request, &mut |piece| listener.text(piece)).await?;
    report.time("model", asking);
    let ending = match answer.finish {
        Finish::Complete => None,
        Finish::Length => Some("the answer was cut off at the model's limit"),
        Finish::Filtered => Some("the answer was stopped by the provider's content filter"),
    };
    if let Some(ending) = ending {
        listener.notice(ending);
        report.notes.push(ending.into());
    }
    if answer.text.trim().is_empty() {
        return Err(TurnError::NoAnswer(profile.name.clone()));
    }
    let usage = answer
        .usage
        .unwrap_or_else(|| Usage::new(report.tokens.total(), tokens::estimate(&answer.text), 0));
    report.cost_usd = profile.prices.map(|prices| prices.cost(usage));
    let mut reply = Message::new(Role::Assistant, vec![Part::text(answer.text)]);
    (reply.usage, reply.model) = (Some(usage), Some(profile.name.clone()));
    Ok(reply)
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
