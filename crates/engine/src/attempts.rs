//! Gets an answer from some model: a smaller or plainer prompt after a refusal, then the fallbacks.

use std::time::Instant;

use damda_core::ModelErrorKind::{ContentPolicy, ContextOverflow, FilesRefused, Rejected};
use damda_core::{ChatRequest, Content, Conversation, OwnerId, Reply, tokens};
use damda_store::Rewind;

use crate::admit::Taken;
use crate::erasing::Holder;
use crate::error::Result;
use crate::models::Target;
use crate::prompt::Newest;
use crate::render::{Keeping, Renderer};
use crate::{
    Answer, Engine, Listener, Payer, Question, Report, Said, Task, Tokens, TurnError, relay,
};

/// How often one model's prompt is fitted again after it was refused.
const MAX_REFITS: u32 = 3;

/// A turn on its way to an answer.
pub(crate) struct Attempts<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) question: &'a Question,
    pub(crate) owner: &'a OwnerId,
    pub(crate) payer: Payer,
    pub(crate) keeping: Keeping,
    /// Holds the files that a kept turn writes.
    holder: Option<&'a Holder>,
    /// What the turn passes over, once it has started.
    pub(crate) rewind: Option<Rewind>,
    pub(crate) taken: Taken,
    pub(crate) report: Report,
    pub(crate) listener: &'a mut dyn Listener,
    /// Once text is shown, a second try would repeat or contradict it.
    pub(crate) has_shown: bool,
    /// Set while a reply must be checked before any of it is shown.
    pub(crate) holds_back: bool,
    /// What went wrong on the way, for the report.
    pub(crate) detours: Vec<String>,
    /// The latest request, if it declared tools.
    pub(crate) sent: Option<ChatRequest>,
}

/// The first model to ask, and the new message as fitted to it.
pub(crate) struct First(Target, Result<Newest>);

impl<'a> Attempts<'a> {
    pub(crate) fn new(
        engine: &'a Engine,
        question: &'a Question,
        owner: &'a OwnerId,
        holder: Option<&'a Holder>,
        listener: &'a mut dyn Listener,
    ) -> Self {
        Self {
            engine,
            question,
            owner,
            payer: engine.payer(owner, question.limit.clone()),
            keeping: if holder.is_some() { Keeping::Conversation } else { Keeping::Nothing },
            holder,
            rewind: None,
            listener,
            taken: Taken::default(),
            report: Report::default(),
            has_shown: false,
            holds_back: false,
            detours: Vec::new(),
            sent: None,
        }
    }

    fn renderer<'t>(&self, target: &'t Target) -> Renderer<'t>
    where
        'a: 't,
    {
        let renderer = self.engine.renderer(self.question, self.owner, target, self.keeping);
        Renderer { holder: self.holder, ..renderer }
    }

    /// Checks the messages and their files. Nothing is stored yet.
    pub(crate) async fn take_in(&mut self, sent: &[Said]) -> Result<First> {
        let (began, models) = (Instant::now(), &self.question.models);
        let target = models.target(&models.chat).await;
        let renderer = self.renderer(&target);
        self.taken = renderer.admit(sent, &mut self.report, self.listener).await?;
        relay::ask_to_go_on(&mut self.taken.messages, &mut self.detours);
        let newest = match renderer.newest(&mut self.taken, &mut self.report).await {
            // A fallback may have the room.
            Err(error @ TurnError::TooLong { .. }) if !models.fallbacks.is_empty() => Err(error),
            newest => Ok(newest?),
        };
        self.report.time("media", began);
        Ok(First(target, newest))
    }

    /// The answer, not yet stored, and the chat model as the turn found it to be.
    pub(crate) async fn run(
        mut self,
        conversation: Conversation,
        First(mut target, newest): First,
    ) -> Result<(Answer, Target)> {
        let (reply, author) = match &self.question.task {
            Task::Make(maker, words) => {
                self.report.tokens = Tokens { new: tokens::estimate(words), ..Tokens::default() };
                let maker = self.question.models.target(maker).await;
                let request = ChatRequest::of(vec![Content::Text(words.clone())]);
                (self.call(&maker, request).await?, maker.profile.name)
            }
            _ => (
                self.try_models(&conversation, &mut target, newest).await?,
                target.profile.name.clone(),
            ),
        };
        let renderer = self.renderer(&target);
        let usage = reply.usage;
        let delivered = renderer.deliver(reply, &author, &mut self.report, self.listener).await;
        let (mut reply, files) =
            delivered.inspect_err(|_| self.engine.discarded(self.owner, &author, usage))?;
        if let Some(sent) = self.sent {
            renderer.freeze(&conversation, sent, &mut reply, &self.report);
        }
        let report = self.report;
        Ok((Answer { conversation, reply, files, report, is_repeat: false, upkeep: None }, target))
    }

    async fn try_models(
        &mut self,
        conversation: &Conversation,
        target: &mut Target,
        newest: Result<Newest>,
    ) -> Result<Reply> {
        let models = &self.question.models;
        let mut outcome = self.try_model(conversation, target, Some(newest)).await;
        for next in &models.fallbacks {
            let error = match &outcome {
                Err(TurnError::Model(error)) if error.kind() == ContentPolicy => break,
                Err(
                    error @ (TurnError::Model(_)
                    | TurnError::NoAnswer(_)
                    | TurnError::NoPrice(_)
                    | TurnError::TooLong { .. }
                    | TurnError::Overflow { .. }),
                ) if !self.has_shown => error,
                _ => break,
            };
            self.detour(format!(
                "{} failed, so {} is asked: {error}",
                target.profile.name,
                next.profile().name
            ));
            *target = models.target(next).await;
            outcome = self.try_model(conversation, target, None).await;
        }
        self.report.notes.splice(..0, self.detours.drain(..));
        outcome
    }

    fn detour(&mut self, note: String) {
        self.listener.notice(&note);
        self.detours.push(note);
    }

    async fn try_model(
        &mut self,
        conversation: &Conversation,
        target: &mut Target,
        newest: Option<Result<Newest>>,
    ) -> Result<Reply> {
        let (mut request, mut refits) = (self.request(conversation, target, newest).await?, 0);
        loop {
            let error = match self.ask(target, request.clone()).await {
                Err(TurnError::Model(error)) if refits < MAX_REFITS && !self.has_shown => error,
                outcome => return outcome,
            };
            let (profile, change) = match error.kind() {
                ContextOverflow => {
                    (target.narrower(self.report.tokens.total()), "a shorter prompt")
                }
                FilesRefused => (
                    target.plainer(
                        request.contents().any(|content| matches!(content, Content::File { .. })),
                    ),
                    "plainer forms of the files",
                ),
                Rejected => {
                    let (names, words) = (request.parameters.keys(), error.to_string());
                    let is_named = |name: &&String| {
                        words
                            .split(|c: char| !c.is_alphanumeric() && c != '_')
                            .any(|word| word == *name)
                    };
                    let ignored = target.model.ignores(&request);
                    let name = names.filter(|name| !ignored.contains(name)).find(is_named).cloned();
                    let name = name.ok_or(error)?;
                    request.parameters.remove(&name);
                    self.detour(format!("asking again without `{name}`: {words}"));
                    continue;
                }
                _ => return Err(error.into()),
            };
            let refitted = self.question.models.target_as(&target.model, profile);
            match self.request(conversation, &refitted, None).await {
                Ok(smaller) if smaller != request => {
                    (request, *target, refits) = (smaller, refitted, refits + 1)
                }
                Ok(_)
                | Err(TurnError::TooLong { .. } | TurnError::Overflow { .. } | TurnError::Empty) => {
                    return Err(error.into());
                }
                Err(other) => return Err(other),
            }
            self.detour(format!("asking again with {change}: {error}"));
        }
    }

    async fn request(
        &mut self,
        conversation: &Conversation,
        target: &Target,
        newest: Option<Result<Newest>>,
    ) -> Result<ChatRequest> {
        let (building, renderer) = (Instant::now(), self.renderer(target));
        let newest = match newest {
            Some(newest) => newest?,
            None => {
                (self.report.notes, self.report.tokens) = Default::default();
                renderer.refit(&mut self.taken, &mut self.report, self.listener).await;
                renderer.newest(&mut self.taken, &mut self.report).await?
            }
        };
        let request = renderer
            .prompt(conversation, self.rewind.as_ref(), &self.taken, newest, &mut self.report)
            .await?;
        self.report.time("context", building);
        self.report.notes.iter().for_each(|note| self.listener.notice(note));
        Ok(request)
    }
}
