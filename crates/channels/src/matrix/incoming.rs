//! A room's events, as messages.

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use reqwest::Method;
use serde_json::Value;

use super::sync::unless_refused;
use super::{Matrix, escaped};
use crate::Result;
use crate::web::{items, text};

/// An encrypted room is told this often that the bot cannot read it.
const ENCRYPTED_NOTICE_MS: i64 = 3_600_000;

/// MSC2723's mark. Most clients forward a message as if it had been typed.
const FORWARDED: [&str; 2] = ["m.forwarded", "com.famedly.app.forwarded"];

fn written(event: &Value) -> Written {
    let content = &event["content"];
    let mut body = text(&content["body"]);
    // Older clients begin a reply with the words that it answers.
    if content["m.relates_to"]["m.in_reply_to"].is_object() && body.starts_with("> ") {
        body = body.split_once("\n\n").map_or(body, |(_, own)| own);
    }
    let Some(url) = content["url"].as_str() else {
        return Written { text: body.into(), files: Vec::new() };
    };
    let (name, caption) = match content["filename"].as_str() {
        _ if event["type"] == "m.sticker" => ("sticker", format!("[a sticker] {body}")),
        Some(name) if name != body => (name, body.into()),
        _ => (body, String::new()),
    };
    let info = &content["info"];
    let mime =
        info["mimetype"].as_str().or((content["msgtype"] == "m.audio").then_some("audio/ogg"));
    let file = RemoteFile {
        locator: url.into(),
        name: name.into(),
        mime: mime.map(Into::into),
        bytes: info["size"].as_u64(),
        transcript: None,
    };
    Written { text: caption, files: vec![file] }
}

/// A notice is a program's, and an edit is not a new message.
fn is_new_message(event: &Value, me: &str) -> bool {
    let content = &event["content"];
    event["sender"] != me
        && event["type"] != "m.room.member"
        && content.as_object().is_some_and(|content| !content.is_empty())
        && content["msgtype"] != "m.notice"
        && content["m.relates_to"]["rel_type"] != "m.replace"
}

impl Matrix {
    pub(super) async fn messages(
        &self,
        room: &str,
        events: &[Value],
        me: &str,
    ) -> Result<Vec<Incoming>> {
        let (events, mut messages) =
            (Vec::from_iter(events.iter().filter(|event| is_new_message(event, me))), Vec::new());
        if events.is_empty() {
            return Ok(messages);
        }
        let listing = self.in_room(Method::GET, room, "members", &[("not_membership", "leave")]);
        let members = unless_refused(self.web.json(listing).await)?;
        let members = items(&members["chunk"]);
        let name_of = |user: &str| {
            let member = members.iter().find(|member| member["state_key"] == user);
            member
                .and_then(|member| member["content"]["displayname"].as_str())
                .unwrap_or(user)
                .to_owned()
        };
        for event in events {
            let (sender, id, relation) = (
                text(&event["sender"]),
                text(&event["event_id"]),
                &event["content"]["m.relates_to"],
            );
            let answered = match relation["m.in_reply_to"]["event_id"]
                .as_str()
                .filter(|_| relation["is_falling_back"] != true)
            {
                Some(earlier) => {
                    let request = self.in_room(
                        Method::GET,
                        room,
                        &format!("event/{}", escaped(earlier)),
                        &[],
                    );
                    Some(unless_refused(self.web.json(request).await)?).filter(Value::is_object)
                }
                None => None,
            };
            let is_forwarded = FORWARDED.iter().any(|mark| event["content"].get(mark).is_some());
            let mut content =
                if is_forwarded { written(event).forwarded() } else { written(event) };
            let after_name = [me.to_owned(), name_of(me)].into_iter().find_map(|name| {
                let rest = content.text.strip_prefix(&name)?;
                Some(rest.strip_prefix([':', ','])?.trim().to_owned())
            });
            let is_for_bot = after_name.is_some()
                || (!is_forwarded && content.text.contains(me))
                || items(&event["content"]["m.mentions"]["user_ids"]).iter().any(|user| user == me)
                || answered.as_ref().is_some_and(|earlier| earlier["sender"] == me);
            content.text = after_name.filter(|rest| !rest.is_empty()).unwrap_or(content.text);
            let is_encrypted = event["type"] == "m.room.encrypted";
            let period = event["origin_server_ts"].as_i64().unwrap_or(0) / ENCRYPTED_NOTICE_MS;
            // Whoever else is in the room, or invited to it, must not read a person's own memory.
            let is_group = members.is_empty()
                || members
                    .iter()
                    .any(|member| member["state_key"] != me && member["state_key"] != sender);
            messages.push(Incoming {
                id: if is_encrypted { format!("{room} {period}") } else { id.into() },
                address: Address {
                    chat: room.into(),
                    thread: relation["event_id"]
                        .as_str()
                        .filter(|_| relation["rel_type"] == "m.thread")
                        .map(Into::into),
                    is_group,
                    message: id.into(),
                    ..Default::default()
                },
                sender: sender.into(),
                sender_name: name_of(sender),
                content,
                quoted: answered.as_ref().map(written),
                is_for_bot,
                is_encrypted,
                ..Default::default()
            });
        }
        Ok(messages)
    }
}
