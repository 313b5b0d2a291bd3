//! Translates Slack's messages and slash commands into incoming messages.

use damda_core::channel::{Address, Incoming, RemoteFile, Written};

use super::payloads::{File, Message, SlashCommand};

/// Slack itself writes the messages of every other subtype.
const USER_SUBTYPES: [&str; 3] = ["file_share", "thread_broadcast", "me_message"];

/// Only a chat between two has an id that begins so. Every other chat is a group, with a memory of
/// its own, so a private channel is never recalled in another.
fn is_group(channel: &str) -> bool {
    !channel.starts_with('D')
}

/// Gives `None` for anything that is not a person's message. The writer's name is left empty, and
/// people whom it mentions stay as `<@ID>`.
pub(super) fn message(channel: &str, message: &Message, bot_id: &str) -> Option<Incoming> {
    let sender =
        message.user.as_ref().filter(|user| *user != bot_id && message.bot_id.is_none())?;
    if message.subtype.as_deref().is_some_and(|subtype| !USER_SUBTYPES.contains(&subtype)) {
        return None;
    }
    let mention = format!("<@{bot_id}>");
    let unmentioned = message.text.replace(&mention, "");
    // A mention that is the whole message is kept, so that the message is not empty.
    let is_bare = unmentioned.trim().is_empty() && message.files.is_empty();
    let shared = message.attachments.iter().find(|attachment| attachment.is_share);
    Some(Incoming {
        id: format!("{channel} {}", message.ts),
        address: Address {
            chat: channel.into(),
            thread: message.thread_ts.clone().filter(|root| *root != message.ts),
            is_group: is_group(channel),
            message: message.ts.clone(),
            ..Address::default()
        },
        sender: sender.clone(),
        content: written(if is_bare { &message.text } else { &unmentioned }, &message.files),
        quoted: shared.map(|shared| written(&shared.text, &shared.files)),
        is_for_bot: message.text.contains(&mention)
            || message.parent_user_id.as_deref() == Some(bot_id),
        ..Incoming::default()
    })
}

/// A workspace's commands share one set of names, so Damda's are `/damda-new` and the like, under
/// any prefix. `/damda new` is the same.
pub(super) fn command(slash: &SlashCommand) -> Incoming {
    let words = plain(&slash.text);
    let text = match slash.command.rsplit_once('-') {
        Some((_, name)) => format!("/{name} {words}"),
        None if words.is_empty() => "/help".into(),
        None => format!("/{}", words.trim_start_matches('/')),
    };
    Incoming {
        id: slash.trigger_id.clone(),
        address: Address {
            chat: slash.channel_id.clone(),
            is_group: is_group(&slash.channel_id),
            route: Some(slash.response_url.clone()),
            ..Address::default()
        },
        sender: slash.user_id.clone(),
        content: Written { text: text.trim().into(), files: Vec::new() },
        is_for_bot: true,
        ..Incoming::default()
    }
}

pub(super) fn written(text: &str, files: &[File]) -> Written {
    let files = files.iter().map(|file| RemoteFile {
        locator: file.id.clone(),
        name: file.name.clone().unwrap_or_else(|| "file".into()),
        mime: match file.subtype.as_deref() {
            Some("slack_audio") => {
                file.mimetype.as_ref().map(|mime| mime.replace("video/", "audio/"))
            }
            _ => file.mimetype.clone(),
        },
        bytes: file.size,
        transcript: None,
    });
    Written { text: plain(text), files: files.collect() }
}

/// Slack writes links and names between angle brackets, and escapes the person's own.
fn plain(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (inside, after) = piece.split_once('>').unwrap_or((piece, ""));
        let (target, label) = inside.split_once('|').unwrap_or((inside, ""));
        plain += &match target.chars().next() {
            Some('@') => format!("<{target}>"),
            Some('#') => format!("#{label}"),
            Some('!') if label.is_empty() => target.replacen('!', "@", 1),
            _ if label.is_empty() => target.into(),
            // Slack itself links an address that was typed without its scheme.
            Some('!') => label.into(),
            _ if target.trim_end_matches('/').ends_with(label) => label.into(),
            _ => format!("{label} ({target})"),
        };
        plain += after;
    }
    plain.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_names_and_escapes_read_as_they_were_typed() {
        let text = "<https://example.org/a?b=1&amp;c=2|the map> <http://example.org|example.org> \
                    <#C1|general> <!here> <!subteam^S1|@ops> <@U1> a &lt; b &amp;lt;";
        assert_eq!(
            plain(text),
            "the map (https://example.org/a?b=1&c=2) example.org #general @here @ops <@U1> a < b &lt;"
        );
    }
}
