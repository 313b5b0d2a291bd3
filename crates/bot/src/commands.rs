//! The chat commands, in a chat app.

use damda_core::Conversation;
use damda_core::channel::Incoming;
use damda_engine::{
    Asker, ChatCommand, DAYS_IN_A_CHAT, Phrase, Task, TurnError, describe, describe_spending,
};
use damda_store::{OwnerName, Spender, StoreError};

use crate::runner::ChannelRunner;

pub(crate) enum CommandOutcome {
    Text(String),
    Turn(Task),
}

impl ChannelRunner {
    pub(crate) async fn run_command(
        &self,
        command: ChatCommand<'_>,
        message: &Incoming,
        owner: &OwnerName,
        conversation: &Conversation,
    ) -> Result<CommandOutcome, StoreError> {
        let engine = &self.context.engine;
        let catalog = &self.context.catalog;
        let language = self.context.language;
        let is_admin = self.is_admin(message);
        let conversations = engine.conversations();
        let model = || {
            self.models(conversation)
                .map(|models| models.chat.profile().name.clone())
                .unwrap_or_default()
        };
        Ok(CommandOutcome::Text(match command {
            ChatCommand::Help => self.say(Phrase::Help {}),
            ChatCommand::Other("start", _) => self.say(Phrase::Greeting { model: &model() }),
            ChatCommand::Other(name @ "approve", _) => self.say(Phrase::AdminsOnly { name }),
            ChatCommand::Other(name, _) => self.say(Phrase::NoSuchCommand { name }),
            // The chat's name passes to the next conversation, and a name given becomes its title.
            ChatCommand::New(title) => {
                let mut old = conversation.clone();
                let mut new = Conversation::new(conversation.owner.clone(), None);
                new.name = old.name.take();
                new.title = damda_core::name(title).unwrap_or_default();
                conversations.rename(&old).await?;
                conversations.create(&new).await?;
                self.say(Phrase::Started {})
            }
            ChatCommand::Model("") => self.say(Phrase::TalkingTo { model: &model() }),
            ChatCommand::Model(_) if !is_admin => self.say(Phrase::AdminsOnly { name: "model" }),
            ChatCommand::Model(name) => match catalog.chat(Some(name)) {
                Ok(models) => {
                    let model = &models.chat.profile().name;
                    conversations.set_model(conversation, model).await?;
                    self.say(Phrase::TalkingTo { model })
                }
                Err(cause) => self.say(Phrase::Failed { cause: &language.model_problem(&cause) }),
            },
            ChatCommand::Image(words) | ChatCommand::Voice(words) => {
                let (name, setting, maker) = match command {
                    ChatCommand::Image(_) => ("image", "image_model", catalog.painter(None)),
                    _ => ("voice", "speech_model", catalog.speaker(None)),
                };
                self.say(match maker {
                    Err(_) => Phrase::NeedsSetting { name, setting },
                    Ok(_) if words.is_empty() => Phrase::NeedsArgument { name },
                    Ok(_) if !message.content.files.is_empty() => Phrase::TakesNoFiles { name },
                    Ok(maker) => {
                        return Ok(CommandOutcome::Turn(Task::Make(maker, words.to_owned())));
                    }
                })
            }
            ChatCommand::Why => match conversations.report(conversation, None).await? {
                Some(report) => describe(&report),
                None => self.say(Phrase::NothingAnswered {}),
            },
            ChatCommand::Usage => {
                let rows = self.context.quotas.spending(
                    Spender::Owner(owner.clone()),
                    DAYS_IN_A_CHAT,
                    engine.timezone(),
                );
                describe_spending(&rows.await?, engine.timezone(), language)
            }
            ChatCommand::Memory(argument) | ChatCommand::Remember(argument) => {
                let asker = Asker {
                    conversation,
                    name: message.address.is_group.then_some(&*message.sender_name),
                    is_admin: is_admin || !message.address.is_group,
                    language,
                    timezone: engine.timezone(),
                };
                let answer = match command {
                    ChatCommand::Memory(_) => conversations.memory_command(&asker, argument).await,
                    _ => conversations.remember_command(&asker, argument).await,
                };
                match answer {
                    Err(TurnError::Store(error)) => return Err(error),
                    Err(error) => {
                        self.say(Phrase::Failed { cause: &language.turn_failure(&error) })
                    }
                    Ok(answer) => answer,
                }
            }
            ChatCommand::Forget { .. } if message.address.is_group && !is_admin => {
                self.say(Phrase::AdminsOnly { name: "forget" })
            }
            ChatCommand::Forget { confirmed: false } => self.say(Phrase::ConfirmForgetByCommand {}),
            ChatCommand::Forget { confirmed: true } => {
                conversations
                    .delete(conversation)
                    .await
                    .map_err(|error| StoreError::Database(error.to_string()))?;
                self.say(Phrase::Forgotten {})
            }
        }))
    }
}
