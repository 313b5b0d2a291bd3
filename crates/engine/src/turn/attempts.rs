//! Gets an answer from some model: a smaller or plainer prompt after a refusal, then the fallbacks.

use std::time::Instant;

use damda_core::ModelErrorKind::{ContentPolicy, ContextOverflow, FilesRefused, Rejected};
use damda_core::{ChatRequest, Content, Conversation, Message, Part, Reply, Role, tokens};
use damda_extract::Locale;
use damda_store::Rewind;

use super::context::TurnContext;
use super::reply;
use super::result::TurnResult;
use crate::attachments::Admitted;
use crate::call::ModelCaller;
use crate::error::{Result, TurnError};
use crate::extract::{Extractor, TurnFiles};
use crate::listener::Listener;
use crate::prompt::Newest;
use crate::report::{Report, Tokens};
use crate::request::{InputMessage, Task, TurnMode};
use crate::target::Target;
use crate::usage::check_storage_quota;

/// How often one model's prompt is fitted again after it was refused.
const MAX_REFITS: u32 = 3;

/// A turn on its way to an answer.
pub(super) struct Attempts<'a> {
    turn: TurnContext<'a>,
    caller: ModelCaller<'a>,
    admitted: Admitted,
    /// What the turn passes over, once it has started.
    rewind: Option<Rewind>,
}

/// The first model to ask, and the new message as fitted to it.
pub(super) struct FirstAttempt {
    target: Target,
    newest: Result<Newest>,
}

impl<'a> Attempts<'a> {
    pub(super) fn new(turn: TurnContext<'a>, listener: &'a mut dyn Listener) -> Self {
        let caller = ModelCaller::new(turn.payer, &turn.runner.token_ratios, turn.mode, listener);
        Self { turn, caller, admitted: Admitted::default(), rewind: None }
    }

    /// Checks the messages and their files. Nothing is stored yet.
    pub(super) async fn admit(&mut self, sent: &[InputMessage]) -> Result<FirstAttempt> {
        let began = Instant::now();
        let models = &self.turn.request.models;
        let target = self.turn.target(&models.chat).await;
        let ModelCaller { report, listener, retry_notes, .. } = &mut self.caller;
        self.admitted =
            self.turn.fitter(&target).admit(sent, &target.profile, report, *listener).await?;
        // Few providers go on from a model's own words, so the model is asked to.
        if self.admitted.messages.last().is_some_and(|last| last.role == Role::Assistant) {
            self.admitted.messages.push(Message::new(Role::User, vec![Part::text("[Go on.]")]));
            retry_notes.push(
                "the last message is the assistant's, so the model was asked to go on".into(),
            );
        }
        let newest = match self.turn.newest(&target, &mut self.admitted, report).await {
            // A fallback may have the room.
            Err(error @ TurnError::TooLong { .. }) if !models.fallbacks.is_empty() => Err(error),
            newest => Ok(newest?),
        };
        report.time("media", began);
        Ok(FirstAttempt { target, newest })
    }

    /// Gives the messages as they are to be stored.
    pub(super) async fn store_originals(&mut self, first: &FirstAttempt) -> Result<Vec<Message>> {
        let TurnContext { runner, owner, .. } = self.turn;
        let new: Vec<_> = self.admitted.messages.iter().map(|message| &message.parts[..]).collect();
        check_storage_quota(&runner.store, owner, runner.max_owner_bytes, new).await?;
        self.turn.fitter(&first.target).store_originals(&mut self.admitted).await?;
        Ok(self.admitted.messages.clone())
    }

    /// The answer, not yet stored, and the chat model as the turn found it to be.
    pub(super) async fn run(
        &mut self,
        conversation: Conversation,
        rewind: Option<&Rewind>,
        first: FirstAttempt,
    ) -> Result<(TurnResult, Target)> {
        let FirstAttempt { mut target, newest } = first;
        self.rewind = rewind.cloned();
        let (reply, author) = match &self.turn.request.task {
            Task::Make(maker, words) => {
                let new = tokens::estimate(words);
                self.caller.report.tokens = Tokens { new, ..Tokens::default() };
                let maker = Target::discover(&self.turn.request.models, maker).await;
                let request = ChatRequest::of(vec![Content::Text(words.clone())]);
                (self.caller.call(&maker, request).await?, maker.profile.name)
            }
            _ => {
                let reply = self.try_models(&conversation, &mut target, newest).await?;
                (reply, target.profile.name.clone())
            }
        };
        let usage = reply.usage;
        let fitter = self.turn.fitter(&target);
        let channel = &self.turn.request.channel;
        let converted = reply::to_message(reply, &author, fitter, channel, &mut self.caller).await;
        let (mut reply, files) =
            converted.inspect_err(|_| self.turn.payer.record_discarded_later(&author, usage))?;
        let report = std::mem::take(&mut self.caller.report);
        if let Some(sent) = self.caller.request_with_tools.take() {
            let stored_in = (self.turn.mode == TurnMode::Stateful).then_some(&conversation.id);
            if stored_in.is_some() && self.turn.is_as_sent() {
                // The caller may send it all again, or only the tools' results.
                self.turn.tool_loop(&target).freeze(
                    None,
                    sent.clone(),
                    &mut reply.clone(),
                    &report,
                );
            }
            self.turn.tool_loop(&target).freeze(stored_in, sent, &mut reply, &report);
        }
        let result = TurnResult {
            conversation,
            question: None,
            reply,
            files,
            report,
            is_repeat: false,
            maintenance: None,
        };
        Ok((result, target))
    }

    /// What is known of a turn that failed.
    pub(super) fn into_report(self) -> Report {
        let ModelCaller { mut report, retry_notes, .. } = self.caller;
        report.notes.splice(..0, retry_notes);
        report
    }

    async fn try_models(
        &mut self,
        conversation: &Conversation,
        target: &mut Target,
        newest: Result<Newest>,
    ) -> Result<Reply> {
        let models = &self.turn.request.models;
        let mut outcome = self.try_model(conversation, target, Some(newest)).await;
        for next in &models.fallbacks {
            let error = match &outcome {
                Err(error) if another_model_may_help(error) && !self.caller.has_shown => error,
                _ => break,
            };
            self.note_retry(format!(
                "{} failed, so {} is asked: {error}",
                target.profile.name,
                next.profile().name
            ));
            *target = self.turn.target(next).await;
            outcome = self.try_model(conversation, target, None).await;
        }
        self.caller.report.notes.splice(..0, self.caller.retry_notes.drain(..));
        outcome
    }

    async fn try_model(
        &mut self,
        conversation: &Conversation,
        target: &mut Target,
        newest: Option<Result<Newest>>,
    ) -> Result<Reply> {
        let mut request = self.build_request(conversation, target, newest).await?;
        let mut refits = 0;
        loop {
            let was_forced = is_forced(target, &request);
            let error = match self.ask(target, request.clone()).await {
                Err(TurnError::Model(error)) if refits < MAX_REFITS && !self.caller.has_shown => {
                    error
                }
                outcome => return outcome,
            };
            let (profile, change) = match error.kind() {
                ContextOverflow => {
                    (target.narrower(self.caller.report.tokens.total()), "a shorter prompt")
                }
                FilesRefused => {
                    let is_native = |content: &Content| matches!(content, Content::File { .. });
                    (
                        target.plainer(request.contents().any(is_native)),
                        "plainer forms of the files",
                    )
                }
                // The refusal has taught the model's client that the call must be asked for in words.
                Rejected if was_forced && !is_forced(target, &request) => continue,
                Rejected => {
                    let complaint = error.to_string();
                    let name = refused_parameter(target, &request, &complaint).ok_or(error)?;
                    request.parameters.remove(&name);
                    self.note_retry(format!("asking again without `{name}`: {complaint}"));
                    continue;
                }
                _ => return Err(error.into()),
            };
            let refitted = Target::new(&self.turn.request.models, &target.model, profile);
            match self.build_request(conversation, &refitted, None).await {
                Ok(smaller) if smaller != request => request = smaller,
                Ok(_)
                | Err(TurnError::TooLong { .. } | TurnError::Overflow { .. } | TurnError::Empty) => {
                    return Err(error.into());
                }
                Err(other) => return Err(other),
            }
            *target = refitted;
            refits += 1;
            self.note_retry(format!("asking again with {change}: {error}"));
        }
    }

    /// Without `newest`, the files are fitted again.
    async fn build_request(
        &mut self,
        conversation: &Conversation,
        target: &Target,
        newest: Option<Result<Newest>>,
    ) -> Result<ChatRequest> {
        let began = Instant::now();
        let ModelCaller { report, listener, .. } = &mut self.caller;
        let admitted = &mut self.admitted;
        let newest = match newest {
            Some(newest) => newest?,
            None => {
                report.notes.clear();
                report.tokens = Tokens::default();
                self.turn.fitter(target).refit(admitted, &target.profile, report, *listener).await;
                self.turn.newest(target, admitted, report).await?
            }
        };
        let rewind = self.rewind.as_ref();
        let request =
            self.turn.prompt(target, conversation, rewind, admitted, newest, report).await?;
        report.time("context", began);
        report.notes.iter().for_each(|note| listener.notice(note));
        Ok(request)
    }

    async fn ask(&mut self, target: &Target, request: ChatRequest) -> Result<Reply> {
        let began = Instant::now();
        let reply = match &self.turn.request.task {
            Task::Extract(schema) => Box::pin(self.extractor(target).value(request, schema)).await,
            _ if target.model.is_embedded() => {
                Box::pin(self.extractor(target).ask_embedded(request)).await
            }
            _ => self.caller.ask(target, request).await,
        };
        self.caller.report.time("model", began);
        reply
    }

    fn extractor<'t>(&'t mut self, target: &'t Target) -> Extractor<'t, 'a> {
        let runner = self.turn.runner;
        let timezone = runner.timezone.iana_name().map(str::to_owned);
        Extractor {
            files: TurnFiles::new(self.turn.fitter(target), &self.admitted, &self.caller.report),
            caller: &mut self.caller,
            target,
            locale: Locale { timezone, today: runner.today() },
        }
    }

    fn note_retry(&mut self, note: String) {
        self.caller.listener.notice(&note);
        self.caller.retry_notes.push(note);
    }
}

fn another_model_may_help(error: &TurnError) -> bool {
    match error {
        TurnError::Model(error) => error.kind() != ContentPolicy,
        TurnError::NoAnswer(_)
        | TurnError::NoPrice(_)
        | TurnError::TooLong { .. }
        | TurnError::Overflow { .. } => true,
        _ => false,
    }
}

fn is_forced(target: &Target, request: &ChatRequest) -> bool {
    request.tool_choice().is_some()
        && !target.model.ignores(request).iter().any(|name| name == "tool_choice")
}

/// The parameter that the provider's complaint names. Providers have no common field for it.
fn refused_parameter(target: &Target, request: &ChatRequest, complaint: &str) -> Option<String> {
    let words: Vec<&str> = complaint.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let ignored = target.model.ignores(request);
    let mut sent = request.parameters.keys().filter(|name| !ignored.contains(name));
    // Each protocol has its own words for the effort.
    let names_effort =
        ["effort", "thinking", "Thinking", "thinking_level"].iter().any(|it| words.contains(it));
    let is_named = |name: &str| match name {
        "reasoning_effort" if names_effort => true,
        name => words.contains(&name.rsplit('.').next().unwrap_or(name)),
    };
    sent.find(|name| is_named(name)).cloned()
}
