//! From one message of a chat to the replies that it gets.

use std::time::Duration;

use damda_core::channel::Incoming;
use damda_core::{ContentHash, Conversation, Message, ModelErrorKind, Part, Role};
use damda_engine::{
    ChatCommand, Exceeded, Models, Phrase, Task, TurnError, TurnRequest, TurnResult,
};
use damda_store::{ID_SEPARATOR, OwnerName, RetryKey, Spender, StoreError};

use crate::chat_state::ChatState;
use crate::commands::CommandOutcome;
use crate::edits::Revision;
use crate::progress::FileNotice;
use crate::replies::Reply;
use crate::retry::MAX_CRASHED_ATTEMPTS;
use crate::runner::{ChannelRunner, label};

pub(crate) enum Outcome {
    Replies(Vec<Reply>),
    TryAgain,
    /// The process is stopping.
    Interrupted,
}

fn minutes(wait: Duration) -> String {
    wait.as_secs().div_ceil(60).max(1).to_string()
}

impl ChannelRunner {
    pub(crate) async fn answer(
        &self,
        state: &mut ChatState,
        message: &Incoming,
        attempt: u32,
    ) -> Result<Outcome, StoreError> {
        let tell = |phrase: Phrase<'_>| Ok(Outcome::Replies(self.plain(&self.say(phrase))));
        let engine = &self.context.engine;
        let silence = Ok(Outcome::Replies(Vec::new()));
        let is_asked =
            !message.address.is_group || message.is_for_bot || self.rules.always_responds;
        let command = ChatCommand::parse(&message.content.text);
        if message.is_encrypted {
            return tell(Phrase::Encrypted {});
        }
        if let Some(old) = &message.moved_from {
            return self.follow_move(message, old).await.and(silence);
        }
        let is_edit = message.edited.is_some();
        // A command is carried out once, as it was first written.
        if is_edit && command.is_some() {
            return silence;
        }
        // An administrator may let in the very group in which this is said.
        if let Some(ChatCommand::Other("approve", code)) =
            command.filter(|_| self.is_admin(message))
        {
            return match engine.people().approve(code).await? {
                Some(account) => tell(Phrase::Approved { account: &account }),
                None => tell(Phrase::NoSuchCode {}),
            };
        }
        let Some(owner) = self.owner(message).await? else {
            let is_addressed = !is_edit && (!message.address.is_group || message.is_for_bot);
            let code =
                if is_addressed { self.pairing_code(message, attempt > 1).await? } else { None };
            return code.map_or(silence, |code| tell(Phrase::Pair { code: &code }));
        };
        let conversations = engine.conversations();
        let conversation = conversations.ensure(&owner, Some(&label(&state.chat))).await?;
        state.conversation = Some(conversation.id.clone());
        if message.address.is_group && message.address.thread.is_some() {
            let audience = message.address.is_private_thread.then(|| label(&state.chat));
            conversations.set_audience(&conversation, audience.as_deref()).await?;
        }
        if !is_asked && !is_edit {
            return self.store_unaddressed(&conversation, message).await.and(silence);
        }
        // Only this process holds the channel now, so an earlier attempt is over.
        let key = match &message.edited {
            Some(original) => format!("{original}{ID_SEPARATOR}{}", message.id),
            None => message.id.clone(),
        };
        let is_answered = attempt > 1 && conversations.abandon_turn(&conversation, &key).await?;
        if attempt > MAX_CRASHED_ATTEMPTS && !is_answered {
            return Ok(Outcome::TryAgain);
        }
        let mut revision = None;
        if is_edit && !is_answered {
            match self.apply_edit((&owner, &conversation), message, &key, is_asked).await {
                Ok(None) => return silence,
                Ok(found) => revision = found,
                Err(error) => {
                    tracing::warn!(cause = error.for_log(), "an edit is applied later");
                    return Ok(Outcome::TryAgain);
                }
            }
        }
        let task = match command {
            None if !is_edit
                && message.content.text.trim().is_empty()
                && message.content.files.is_empty()
                && message.quoted.is_none()
                && message.quoted_id.is_none() =>
            {
                return if message.address.is_group && !message.is_for_bot {
                    silence
                } else {
                    tell(Phrase::CannotRead {})
                };
            }
            None => Task::Answer,
            Some(command) => match self.run_command(command, message, &owner, &conversation).await?
            {
                CommandOutcome::Text(text) => return Ok(Outcome::Replies(self.plain(&text))),
                CommandOutcome::Turn(task) => task,
            },
        };
        if attempt == 1
            && let Some(Exceeded { wait, .. }) = self.over_limit(message, &owner).await?
        {
            return tell(Phrase::OverLimit { minutes: &minutes(wait) });
        }
        let models = match self.models(&conversation) {
            Ok(models) => models,
            Err(cause) => {
                tracing::warn!(channel = self.name, cause, "a turn failed");
                return tell(Phrase::Failed {
                    cause: &self.context.language.model_problem(&cause),
                });
            }
        };

        let mut question = TurnRequest::new(owner, models, self.rules.accepts.clone());
        question.conversation = Some(conversation.label().into());
        question.task = task;
        question.limit = self.context.quotas.limit_of(&question.owner).await?;
        question.retry_key = Some(RetryKey { fingerprint: ContentHash::of(&key), key });
        question.replaces_seq = revision.as_ref().and_then(Revision::replaces_seq);
        let mut message = message.clone();
        if let Some(revision) = revision.as_ref().filter(|it| !it.has_new_files(&message)) {
            question.messages.push(self.revised(&conversation, revision).await);
        } else if !is_answered {
            if !self.find_quoted(&state.chat, &mut message, attempt).await? {
                return Ok(Outcome::TryAgain);
            }
            let Some(fetched) = self.fetch(&message, attempt).await else {
                return Ok(Outcome::TryAgain);
            };
            question.messages.push(fetched);
        }
        let (outcome, notices) = self.ask(state, &message.address, &question).await;
        if let Some(old) =
            revision.as_ref().and_then(Revision::leftover).filter(|_| outcome.is_ok())
            && let Err(error) = conversations.forget_message(&conversation, old).await
        {
            tracing::warn!(
                channel = self.name,
                cause = error.for_log(),
                "an edit left its original"
            );
        }
        Ok(self.conclude(&message, outcome, &notices, attempt))
    }

    /// Turns the end of a turn into replies, with a note on each file that was not read whole.
    fn conclude(
        &self,
        message: &Incoming,
        outcome: Result<TurnResult, TurnError>,
        notices: &[FileNotice],
        attempt: u32,
    ) -> Outcome {
        let notices =
            notices.iter().filter(|(name, _)| message.files().any(|file| file.name == *name));
        let mut notes: Vec<String> = notices
            .map(|(name, loss)| self.say(Phrase::AboutFile { note: &format!("{name}: {loss}") }))
            .collect();
        match outcome {
            Ok(mut answer) => {
                notes.extend(answer.report.cut_short.map(|_| self.say(Phrase::CutShort {})));
                self.context.engine.maintain_later(&mut answer);
                return Outcome::Replies(self.replies(&answer, &notes.join("\n")));
            }
            Err(TurnError::Cancelled) => return Outcome::Interrupted,
            Err(TurnError::OverLimit(Exceeded { wait, .. })) => {
                notes = vec![self.say(Phrase::OverLimit { minutes: &minutes(wait) })];
            }
            Err(TurnError::Empty) if !notes.is_empty() => {}
            Err(error) => {
                let cause = error.for_log();
                tracing::warn!(channel = self.name, attempt, cause, "a turn failed");
                match error {
                    TurnError::Model(error) if error.kind() == ModelErrorKind::Unavailable => {
                        return Outcome::TryAgain;
                    }
                    TurnError::Store(_) | TurnError::Memory(_) | TurnError::Busy => {
                        return Outcome::TryAgain;
                    }
                    error => {
                        let cause = self.context.language.turn_failure(&error);
                        notes.push(self.say(Phrase::Failed { cause: &cause }));
                        notes.extend(error.is_refusal().then(|| self.say(Phrase::LeftOut {})));
                    }
                }
            }
        }
        Outcome::Replies(self.plain(&notes.join("\n")))
    }

    pub(crate) fn models(&self, conversation: &Conversation) -> Result<Models, String> {
        let catalog = &self.context.catalog;
        catalog.chat(conversation.model.as_deref()).or_else(|_| catalog.chat(None))
    }

    /// Each member of a group has their own requests, and the group its tokens.
    async fn over_limit(
        &self,
        message: &Incoming,
        owner: &OwnerName,
    ) -> Result<Option<Exceeded>, StoreError> {
        let member = OwnerName::of_person(&self.account(&message.sender));
        let counted = if message.address.is_group { member } else { owner.clone() };
        match self.context.quotas.count_request(&Spender::Owner(counted)).await? {
            None => self.context.quotas.check_today(owner).await,
            exceeded => Ok(exceeded),
        }
    }

    /// Keeps the words of a group's message that is not for the bot, so that it can follow the talk.
    async fn store_unaddressed(
        &self,
        conversation: &Conversation,
        message: &Incoming,
    ) -> Result<(), StoreError> {
        let text = &message.content.text;
        if text.trim().is_empty() {
            return Ok(());
        }
        let mut heard = Message::new(Role::User, vec![Part::text(text)]);
        heard.id = message.id.as_str().into();
        heard.name = Some(message.sender_name.clone());
        self.context.engine.conversations().append_once(conversation, heard).await
    }
}
