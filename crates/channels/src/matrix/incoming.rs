//! Translates a room's events into incoming messages.

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use serde_json::Value;

use super::payloads::{Event, Member};

/// A person, or a group, is told at most this often that the bot cannot decrypt a message.
const DIRECT_NOTICE_INTERVAL_MILLIS: i64 = 60_000;
const GROUP_NOTICE_INTERVAL_MILLIS: i64 = 3_600_000;

/// What is known of the room in which an event was written.
pub(super) struct Room<'a> {
    pub(super) id: &'a str,
    pub(super) bot_id: &'a str,
    /// Everyone who is in the room or invited to it. It is empty if they are not known.
    pub(super) members: Vec<Member>,
}

/// Notices come from other bots. Of an event that is still encrypted, the relation shows whether it
/// is a reaction or an edit.
pub(super) fn is_message(event: &Event, bot_id: &str) -> bool {
    let is_readable = ["m.room.message", "m.sticker"].contains(&&*event.kind);
    let is_unreadable = event.kind == "m.room.encrypted"
        && ["", "m.thread"].contains(&&*event.content.relation.rel_type);
    (is_readable || is_unreadable)
        && event.sender != bot_id
        && event.content.has_fields
        && event.content.msgtype != "m.notice"
}

/// Gives the id of the event that this one edits, which is empty if it names none.
pub(super) fn edit_target(event: &Event) -> Option<&str> {
    let relation = &event.content.relation;
    (relation.rel_type == "m.replace").then(|| relation.event_id.as_deref().unwrap_or_default())
}

/// The original with its new content. Anyone can send an edit, and only its writer's counts.
pub(super) fn revised(original: &Value, edit: &Value) -> Option<Value> {
    let mut content = edit["content"]["m.new_content"].as_object()?.clone();
    content.insert("m.relates_to".into(), original["content"]["m.relates_to"].clone());
    let mut revised = original.as_object()?.clone();
    revised.insert("content".into(), content.into());
    (original["sender"] == edit["sender"]).then(|| revised.into())
}

/// Gives the id of the event that this one replies to.
pub(super) fn reply_target(event: &Event) -> Option<&str> {
    let relation = &event.content.relation;
    relation.in_reply_to.as_ref()?.event_id.as_deref().filter(|_| !relation.is_falling_back)
}

pub(super) fn message(room: &Room<'_>, event: &Event, replied_to: Option<&Event>) -> Incoming {
    let bot_id = room.bot_id;
    let is_forwarded = event.content.is_forwarded();
    let mut content = content_of(event);
    if is_forwarded {
        content = content.forwarded();
    }

    // Clients write a mention at the start of a message as `Name: `.
    let after_name = [bot_id, room.display_name(bot_id)].into_iter().find_map(|name| {
        let rest = content.text.strip_prefix(name)?.strip_prefix([':', ','])?;
        Some(rest.trim().to_owned())
    });
    let is_for_bot = after_name.is_some()
        || (!is_forwarded && content.text.contains(bot_id))
        || event.content.mentions.user_ids.iter().any(|user_id| user_id == bot_id)
        || replied_to.is_some_and(|earlier| earlier.sender == bot_id);
    if let Some(text) = after_name.filter(|text| !text.is_empty()) {
        content.text = text;
    }

    // The unreadable events of one period share an id, so the inbox keeps only the first.
    let is_encrypted = event.kind == "m.room.encrypted";
    let is_group = !room.is_private_to(&event.sender);
    let interval =
        if is_group { GROUP_NOTICE_INTERVAL_MILLIS } else { DIRECT_NOTICE_INTERVAL_MILLIS };
    let period = event.origin_server_ts / interval;
    let relation = &event.content.relation;
    Incoming {
        id: if is_encrypted { format!("{} {period}", room.id) } else { event.event_id.clone() },
        address: Address {
            chat: room.id.into(),
            thread: relation.event_id.clone().filter(|_| relation.rel_type == "m.thread"),
            is_group,
            message: event.event_id.clone(),
            ..Address::default()
        },
        sender: event.sender.clone(),
        sender_name: room.display_name(&event.sender).into(),
        content,
        quoted: replied_to.map(content_of),
        is_for_bot,
        is_encrypted,
        ..Incoming::default()
    }
}

impl Room<'_> {
    fn display_name<'a>(&'a self, user_id: &'a str) -> &'a str {
        let member = self.members.iter().find(|member| member.user_id == user_id);
        member.and_then(|member| member.content.displayname.as_deref()).unwrap_or(user_id)
    }

    /// A direct chat uses a person's own memory, so nobody else may be in the room or invited.
    fn is_private_to(&self, user_id: &str) -> bool {
        let is_expected = |member: &Member| [self.bot_id, user_id].contains(&&*member.user_id);
        !self.members.is_empty() && self.members.iter().all(is_expected)
    }
}

fn content_of(event: &Event) -> Written {
    let content = &event.content;
    let mut body = content.body.as_str();
    // Older clients begin a reply with the text that it answers.
    if content.relation.in_reply_to.is_some() && body.starts_with("> ") {
        body = body.split_once("\n\n").map_or(body, |(_, own)| own);
    }
    let encrypted = content.file.clone().map(|file| Value::from(file).to_string());
    let Some(locator) = encrypted.or_else(|| content.url.clone()) else {
        return Written { text: body.into(), files: Vec::new() };
    };
    // The body is a caption only if there is a file name that differs from it.
    let (name, caption) = match content.filename.as_deref() {
        _ if event.kind == "m.sticker" => ("sticker", format!("[a sticker] {body}")),
        Some(name) if name != body => (name, body.into()),
        _ => (body, String::new()),
    };
    let default_mime = (content.msgtype == "m.audio").then_some("audio/ogg");
    let file = RemoteFile {
        locator,
        name: name.into(),
        mime: content.info.mimetype.as_deref().or(default_mime).map(Into::into),
        bytes: content.info.size,
        transcript: None,
    };
    Written { text: caption, files: vec![file] }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decode;

    const BOT: &str = "@bot:example.org";
    const WRITER: &str = "@writer:example.org";

    fn event(kind: &str, content: Value) -> Event {
        let event = json!({
            "event_id": "$7",
            "sender": WRITER,
            "type": kind,
            "origin_server_ts": 7_200_001,
            "content": content,
        });
        decode::reply("Test", &event).unwrap()
    }

    fn room(members: &[(&str, Value)]) -> Room<'static> {
        let members = members.iter().map(|(user_id, name)| {
            let member = json!({"state_key": user_id, "content": {"displayname": name}});
            decode::reply("Test", &member).unwrap()
        });
        Room { id: "!42:example.org", bot_id: BOT, members: members.collect() }
    }

    #[test]
    fn a_reply_in_a_thread_that_names_the_bot_and_quotes_a_captioned_picture() {
        let picture = json!({
            "msgtype": "m.image",
            "body": "A caption",
            "filename": "a.png",
            "url": "mxc://example.org/a",
            "info": {"mimetype": "image/png", "size": 900},
        });
        let relation =
            json!({"rel_type": "m.thread", "event_id": "$3", "m.in_reply_to": {"event_id": "$6"}});
        let body = "> <@writer:example.org> sent an image.\n\nDamda: what is this?";
        let reply = json!({"msgtype": "m.text", "body": body, "m.relates_to": relation});
        let reply = event("m.room.message", reply);
        assert_eq!(reply_target(&reply), Some("$6"));
        let room = room(&[(BOT, json!("Damda")), (WRITER, json!("Writer"))]);
        let earlier = event("m.room.message", picture);
        insta::assert_json_snapshot!("message", message(&room, &reply, Some(&earlier)));
    }

    #[test]
    fn a_room_is_a_group_if_anyone_else_may_be_there() {
        let hello = event("m.room.message", json!({"body": "Hello"}));
        let third = [(BOT, json!("a")), (WRITER, json!("b")), ("@other:example.org", json!(5))];
        assert!(message(&room(&third), &hello, None).address.is_group);
        assert!(message(&room(&[]), &hello, None).address.is_group);
    }

    #[test]
    fn malformed_fields_in_the_content_do_not_lose_its_text() {
        let content = json!({
            "body": "Hello",
            "msgtype": 5,
            "url": {},
            "info": {"size": "large"},
            "m.relates_to": "nothing",
            "m.mentions": {"user_ids": vec![0; 100]},
        });
        let event = event("m.room.message", content);
        assert!(is_message(&event, BOT));
        assert_eq!(message(&room(&[]), &event, None).content.text, "Hello");
    }

    #[test]
    fn a_forward_is_quoted_and_does_not_address_the_bot() {
        let forward = event("m.room.message", json!({"body": BOT, "m.forwarded": {}}));
        let message = message(&room(&[]), &forward, None);
        assert_eq!(message.content.text, format!("<forwarded>\n{BOT}\n</forwarded>"));
        assert!(!message.is_for_bot);
    }

    #[test]
    fn an_encrypted_event_is_identified_by_its_room_and_hour() {
        let encrypted = event("m.room.encrypted", json!({"ciphertext": "x"}));
        assert!(is_message(&encrypted, BOT));
        assert_eq!(message(&room(&[]), &encrypted, None).id, "!42:example.org 2");
    }

    #[test]
    fn redactions_notices_and_reactions_are_not_messages() {
        for content in [json!({}), json!({"msgtype": "m.notice", "body": "Hi"})] {
            assert!(!is_message(&event("m.room.message", content), BOT));
        }
        let reaction = json!({"m.relates_to": {"rel_type": "m.annotation"}});
        for kind in ["m.reaction", "m.room.encrypted"] {
            assert!(!is_message(&event(kind, reaction.clone()), BOT));
        }
    }

    #[test]
    fn only_its_writer_can_edit_a_message() {
        let original = json!({"sender": WRITER, "content": {"body": "Old"}});
        let edit =
            |sender| json!({"sender": sender, "content": {"m.new_content": {"body": "New"}}});
        assert_eq!(revised(&original, &edit(WRITER)).unwrap()["content"]["body"], "New");
        assert_eq!(revised(&original, &edit("@other:example.org")), None);
    }
}
