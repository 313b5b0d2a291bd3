//! Translates Telegram's updates into incoming messages.

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use serde_json::{Value, json};

use super::payloads::{Bot, File, Message, NETWORK, Sticker, Update};
use super::rich_text::{RichContent, with_links};
use crate::decode;

/// Text in these styles is being shown by its sender, so it is never a command.
const QUOTING_ENTITIES: [&str; 4] = ["blockquote", "expandable_blockquote", "code", "pre"];

/// Gives `None` for anything that is not a person's message, an edit, or a group's move.
pub(super) fn message(update: &Value, bot: &Bot) -> Option<Incoming> {
    let update = decode::event_in_detail::<Update>(NETWORK, "update", update)?;
    let Update { update_id, message, edited_message } = update.value;
    let is_edit = message.is_none();
    // A live location is edited each time that it moves.
    let message = message.or(edited_message.filter(|edited| edited.location.is_none()))?;
    let chat_id = message.chat.id;
    if let Some((old, new)) = (message.migrate_from_chat_id.map(|old| (old, chat_id)))
        .or(message.migrate_to_chat_id.map(|new| (chat_id, new)))
    {
        return Some(Incoming {
            id: format!("{}:{new}:moved", bot.id),
            address: Address { chat: new.to_string(), is_group: true, ..Address::default() },
            moved_from: Some(old.to_string()),
            ..Incoming::default()
        });
    }
    // A group's anonymous administrators write as a bot, in the group's name.
    let is_anonymous = message.sender_chat.as_ref().is_some_and(|chat| chat.id == chat_id);
    if message.from.is_bot && !is_anonymous {
        return None;
    }

    let mut content = content_of(&message);
    let is_empty = content.text.is_empty() && content.files.is_empty();
    let is_unreadable = message.has_unsupported_content() || !update.left_out.is_empty();
    // Any other message without content is a service message, such as a change of title.
    if is_empty && !is_unreadable {
        return None;
    }
    let is_forwarded = message.forward_origin.is_some() || message.forward_date.is_some();
    if is_forwarded {
        content = content.forwarded();
    } else if content.text.starts_with('/') && starts_with_quotation(&message) {
        content.text.insert_str(0, "> ");
    }

    // In a topic, Telegram presents every plain message as a reply to the topic's creation.
    let replied_to =
        message.reply_to_message.as_deref().filter(|earlier| earlier.forum_topic_created.is_none());
    let mut quoted = replied_to.map(content_of);
    if let Some(quote) = &message.quote {
        quoted.get_or_insert_default().text.clone_from(&quote.text);
    }

    let first_word = content.text.split_whitespace().next().unwrap_or_default();
    let is_command = first_word.starts_with('/') && !first_word.contains('@');
    let unmentioned = without_mention(&content.text, &bot.username).filter(|_| !is_forwarded);
    let is_for_bot = is_command
        || unmentioned.is_some()
        || replied_to.is_some_and(|earlier| earlier.from.id == bot.id);
    // A mention that is the whole message is kept, so that the message is not empty.
    if let Some(text) = unmentioned.filter(|text| !text.is_empty() || !content.files.is_empty()) {
        content.text = text;
    }

    let thread = message.message_thread_id.filter(|_| message.is_topic_message);
    let sender_name = format!("{} {}", message.from.first_name, message.from.last_name);
    // The update's id alone would not do, because those start again after a quiet week.
    let id = format!("{}:{chat_id}:{}", bot.id, message.message_id);
    Some(Incoming {
        id: if is_edit { format!("{id}:{update_id}") } else { id.clone() },
        edited: is_edit.then_some(id),
        address: Address {
            chat: chat_id.to_string(),
            thread: thread.map(|thread| thread.to_string()),
            is_group: message.chat.kind != "private",
            message: message.message_id.to_string(),
            ..Address::default()
        },
        sender: message.from.id.to_string(),
        sender_name: sender_name.trim().into(),
        content,
        quoted,
        album: message.media_group_id,
        is_for_bot,
        ..Incoming::default()
    })
}

fn starts_with_quotation(message: &Message) -> bool {
    let mut entities = message.entities.iter().chain(&message.caption_entities);
    entities.any(|entity| entity.offset == 0 && QUOTING_ENTITIES.contains(&entity.kind.as_str()))
}

/// Gives the text without its mention of the bot, or `None` if it has no such mention.
fn without_mention(text: &str, username: &str) -> Option<String> {
    let mention = format!("@{}", username.to_ascii_lowercase());
    let is_longer_name = |end: usize| {
        text[end..].starts_with(|next: char| next.is_ascii_alphanumeric() || next == '_')
    };
    let lowercase = text.to_ascii_lowercase();
    let mut starts = lowercase.match_indices(&mention).map(|(start, _)| start);
    let start = starts.find(|start| !is_longer_name(start + mention.len()))?;
    Some(format!("{}{}", &text[..start], &text[start + mention.len()..]).trim().to_owned())
}

fn content_of(message: &Message) -> Written {
    let Some(rich) = message.rich_message.as_ref().map(RichContent::of) else {
        return Written { text: text_of(message), files: Vec::from_iter(file_of(message)) };
    };
    // A block holds its file as a message does, so it is read as one.
    let files = rich.files.into_iter().filter_map(|(field, file)| {
        let field = if field == "voice_note" { "voice" } else { field };
        let holder =
            json!({"message_id": 0, "chat": {"id": 0, "type": "-"}, "from": {"id": 0}, field: file});
        file_of(&decode::event(NETWORK, "block", &holder)?)
    });
    Written { text: rich.text, files: files.collect() }
}

fn text_of(message: &Message) -> String {
    if let Some(text) = &message.text {
        with_links(text, &message.entities)
    } else if let Some(caption) = &message.caption {
        with_links(caption, &message.caption_entities)
    } else if let Some(sticker) = &message.sticker {
        format!("[a sticker] {}", sticker.emoji)
    } else if let Some(location) = &message.location {
        format!("[a place: latitude {}, longitude {}]", location.latitude, location.longitude)
    } else if let Some(contact) = &message.contact {
        format!("[a contact: {}, {}]", contact.first_name, contact.phone_number)
    } else {
        String::new()
    }
}

fn file_of(message: &Message) -> Option<RemoteFile> {
    if let Some(sticker) = &message.sticker {
        return sticker_image(sticker);
    }
    let largest_photo = message.photo.iter().max_by_key(|size| size.width);
    // Each kind of file, with the name and type to use if it declares none.
    let kinds = [
        (largest_photo, "photo.jpg", Some("image/jpeg")),
        (message.voice.as_ref(), "voice.ogg", Some("audio/ogg")),
        (message.audio.as_ref(), "audio", Some("audio/mpeg")),
        (message.video.as_ref(), "video.mp4", Some("video/mp4")),
        (message.video_note.as_ref(), "video-note.mp4", Some("video/mp4")),
        // An animation also has a `document`, so it must come first.
        (message.animation.as_ref(), "animation.mp4", Some("video/mp4")),
        (message.document.as_ref(), "file", None),
    ];
    kinds.into_iter().find_map(|(file, name, mime)| Some(remote_file(file?, name, mime)))
}

fn remote_file(file: &File, default_name: &str, default_mime: Option<&str>) -> RemoteFile {
    RemoteFile {
        locator: file.file_id.clone(),
        name: file.file_name.as_deref().unwrap_or(default_name).into(),
        mime: file.mime_type.as_deref().or(default_mime).map(Into::into),
        bytes: file.file_size,
        transcript: None,
    }
}

/// An animated sticker is represented by its thumbnail.
fn sticker_image(sticker: &Sticker) -> Option<RemoteFile> {
    const NAME: &str = "sticker.webp";
    const MIME: &str = "image/webp";
    if sticker.is_animated || sticker.is_video {
        return Some(remote_file(sticker.thumbnail.as_ref()?, NAME, Some(MIME)));
    }
    Some(RemoteFile {
        locator: sticker.file_id.clone(),
        name: NAME.into(),
        mime: Some(MIME.into()),
        bytes: sticker.file_size,
        transcript: None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::merged;

    fn group_message(fields: Value) -> Value {
        let message = json!({
            "message_id": 7,
            "date": 1_767_225_600,
            "chat": {"id": -42, "type": "supergroup", "title": "Picnic"},
            "from": {"id": 5, "is_bot": false, "first_name": "First", "last_name": "Last"},
        });
        merged(message, fields)
    }

    fn translate(fields: Value) -> Option<Incoming> {
        let update = json!({"update_id": 1, "message": group_message(fields)});
        message(&update, &Bot { id: 999, username: "DamdaBot".into() })
    }

    #[test]
    fn a_photo_in_a_topic_that_mentions_the_bot_and_quotes_a_document() {
        let document = json!({"file_id": "d", "file_name": "a.csv", "mime_type": "text/csv"});
        insta::assert_json_snapshot!(
            "message",
            translate(json!({
                "caption": "@damdabot what is this?",
                "photo": [
                    {"file_id": "large", "width": 800, "height": 600, "file_size": 9000},
                    {"file_id": "small", "width": 80, "height": 60, "file_size": 900},
                ],
                "media_group_id": "11",
                "is_topic_message": true,
                "message_thread_id": 3,
                "reply_to_message": group_message(json!({"caption": "a b c", "document": document})),
                "quote": {"text": "b", "position": 2},
            }))
        );
    }

    #[test]
    fn only_this_bots_name_or_a_bare_command_addresses_it() {
        for (text, is_for_bot) in
            [("/new", true), ("/new@DamdaBot", true), ("/new@Other", false), ("@DamdaBot2", false)]
        {
            assert_eq!(translate(json!({"text": text})).unwrap().is_for_bot, is_for_bot, "{text}");
        }
    }

    #[test]
    fn a_forward_or_a_quotation_is_not_a_command() {
        let forward = translate(json!({"text": "/new @DamdaBot", "forward_origin": {"date": 1}}));
        let forward = forward.unwrap();
        assert_eq!(forward.content.text, "<forwarded>\n/new @DamdaBot\n</forwarded>");
        assert!(!forward.is_for_bot);
        let entities = json!([{"type": "blockquote", "offset": 0, "length": 4}]);
        let quotation = translate(json!({"text": "/new", "entities": entities})).unwrap();
        assert_eq!(quotation.content.text, "> /new");
    }

    #[test]
    fn unsupported_or_malformed_content_gives_an_empty_message() {
        for fields in [json!({"poll": {}}), json!({"voice": {"id": "renamed"}})] {
            let content = translate(fields).unwrap().content;
            assert!(content.text.is_empty() && content.files.is_empty());
        }
    }

    #[test]
    fn a_malformed_reply_does_not_lose_the_message() {
        let message = translate(json!({"text": "Hello", "reply_to_message": 5})).unwrap();
        assert_eq!(message.content.text, "Hello");
    }

    #[test]
    fn service_messages_bots_and_messages_without_a_chat_are_skipped() {
        assert!(translate(json!({"new_chat_title": "Lunch"})).is_none());
        assert!(translate(json!({"text": "Hi", "from": {"id": 6, "is_bot": true}})).is_none());
        assert!(translate(json!({"text": "Hi", "chat": {"id": "x", "type": "group"}})).is_none());
    }
}
