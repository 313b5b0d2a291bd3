//! Slash commands: their menu, and their use.

use damda_core::channel::{Address, Incoming, MenuCommand, Written};
use serde_json::{Value, json};

use super::payloads::Interaction;

const APPLICATION_COMMAND: u64 = 2;
const STRING_OPTION: u8 = 3;
const MESSAGE_RESPONSE: u8 = 4;
/// In a server, and in a direct chat with the bot.
const CONTEXTS: [u8; 2] = [0, 1];

pub(super) fn definitions(menu: &[MenuCommand]) -> Value {
    let text = json!({
        "type": STRING_OPTION,
        "name": "text",
        "name_localizations": {"ko": "내용"},
        "description": "What follows the command",
        "description_localizations": {"ko": "명령어 뒤에 올 내용"},
    });
    Value::from_iter(menu.iter().map(|command| {
        json!({
            "name": command.name,
            "description": command.english,
            "description_localizations": {"ko": command.korean},
            "options": Vec::from_iter(command.takes_words.then_some(&text)),
            "contexts": CONTEXTS,
        })
    }))
}

/// The command as it would be typed. Gives `None` for any other interaction.
pub(super) fn message(interaction: &Interaction) -> Option<Incoming> {
    let command = interaction.data.as_ref().filter(|_| interaction.kind == APPLICATION_COMMAND)?;
    let member = interaction.member.as_ref();
    let user = interaction.user.as_ref().or_else(|| member?.user.as_ref())?;
    let words = command.options.first().and_then(|option| option.value.as_deref());
    let text = format!("/{} {}", command.name, words.unwrap_or_default());
    Some(Incoming {
        id: interaction.id.clone(),
        address: Address {
            chat: interaction.channel_id.clone(),
            is_group: interaction.guild_id.is_some(),
            message: interaction.id.clone(),
            ..Address::default()
        },
        sender: user.id.clone(),
        sender_name: member.and_then(|it| it.nick.as_deref()).unwrap_or(user.display_name()).into(),
        content: Written { text: text.trim().into(), files: Vec::new() },
        is_for_bot: true,
        ..Incoming::default()
    })
}

/// Discord wants an answer within three seconds, so this only shows the command. The bot's reply
/// follows as an ordinary message.
pub(super) fn acknowledgement(command: &Incoming) -> Value {
    let name = command.content.text.split_whitespace().next().unwrap_or_default();
    json!({"type": MESSAGE_RESPONSE, "data": {"content": name, "allowed_mentions": {"parse": []}}})
}
