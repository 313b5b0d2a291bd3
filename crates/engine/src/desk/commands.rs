//! The chat commands, in a chat app.

use damda_core::Conversation;
use damda_core::channel::Incoming;
use damda_store::{OwnerName, Spender, StoreError};

use super::Desk;
use crate::{ChatCommand, DAYS_IN_A_CHAT, Phrase, Task, describe, describe_spending};

pub(super) enum Obeyed {
    Said(String),
    Turn(Task),
}

impl Desk {
    pub(super) async fn obey(
        &self,
        command: ChatCommand<'_>,
        message: &Incoming,
        owner: &OwnerName,
        conversation: &Conversation,
    ) -> Result<Obeyed, StoreError> {
        let (engine, catalog, is_admin) =
            (&self.office.engine, &self.office.catalog, self.is_admin(message));
        let model = || {
            self.models(conversation)
                .map(|models| models.chat.profile().name.clone())
                .unwrap_or_default()
        };
        Ok(Obeyed::Said(match command {
            ChatCommand::Help => self.say(Phrase::Help {}),
            ChatCommand::Other("start", _) => self.say(Phrase::Greeting { model: &model() }),
            ChatCommand::Other(name @ "approve", _) => self.say(Phrase::AdminsOnly { name }),
            ChatCommand::Other(name, _) => self.say(Phrase::NoSuchCommand { name }),
            // The chat's name passes to the next conversation, and a name given becomes its title.
            ChatCommand::New(title) => {
                let (mut old, mut new) =
                    (conversation.clone(), Conversation::new(conversation.owner.clone(), None));
                (new.name, new.title) =
                    (old.name.take(), damda_core::name(title).unwrap_or_default());
                engine.store.rename_conversation(&old).await?;
                engine.store.create_conversation(&new).await?;
                self.say(Phrase::Started {})
            }
            ChatCommand::Model("") => self.say(Phrase::TalkingTo { model: &model() }),
            ChatCommand::Model(_) if !is_admin => self.say(Phrase::AdminsOnly { name: "model" }),
            ChatCommand::Model(name) => match catalog.chat(Some(name)) {
                Ok(models) => {
                    let model = &models.chat.profile().name;
                    engine.store.set_model(&conversation.id, model).await?;
                    self.say(Phrase::TalkingTo { model })
                }
                Err(cause) => self.say(Phrase::Failed { cause: &cause }),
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
                    Ok(maker) => return Ok(Obeyed::Turn(Task::Make(maker, words.to_owned()))),
                })
            }
            ChatCommand::Why => match engine.store.report(&conversation.id, None).await? {
                Some(report) => describe(&serde_json::from_value(report)?),
                None => self.say(Phrase::NothingAnswered {}),
            },
            ChatCommand::Usage => {
                let rows = self.office.quotas.spending(
                    Spender::Owner(owner.clone()),
                    DAYS_IN_A_CHAT,
                    &engine.timezone,
                );
                describe_spending(&rows.await?, &engine.timezone, self.office.language)
            }
            ChatCommand::Forget { .. } if message.address.is_group && !is_admin => {
                self.say(Phrase::AdminsOnly { name: "forget" })
            }
            ChatCommand::Forget { confirmed: false } => self.say(Phrase::ConfirmForgetByCommand {}),
            ChatCommand::Forget { confirmed: true } => {
                engine
                    .delete(conversation)
                    .await
                    .map_err(|error| StoreError::Database(error.to_string()))?;
                self.say(Phrase::Forgotten {})
            }
        }))
    }
}
