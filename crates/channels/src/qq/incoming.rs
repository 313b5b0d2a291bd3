//! A gateway event, as a message.

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::web::{given, items, number, text};

const DIRECT_WINDOW: SignedDuration = SignedDuration::from_mins(60);
const GROUP_WINDOW: SignedDuration = SignedDuration::from_mins(5);
const QUOTE: i64 = 103;

/// Voice is SILK, which is not decoded, so QQ's WAV copy is taken where there is one.
fn file(attachment: &Value) -> Option<RemoteFile> {
    let (kind, copy) = (text(&attachment["content_type"]), given(&attachment["voice_wav_url"]));
    let url = copy.or(given(&attachment["url"]))?;
    let mime = if kind == "voice" { "audio/wav" } else { kind };
    Some(RemoteFile {
        locator: if url.starts_with("//") { format!("https:{url}") } else { url.into() },
        name: copy.map(|_| "voice.wav").or(given(&attachment["filename"])).unwrap_or("file").into(),
        mime: mime.contains('/').then(|| mime.into()),
        bytes: number(&attachment["size"])
            .filter(|_| copy.is_none())
            .and_then(|size| size.try_into().ok()),
        transcript: given(&attachment["asr_refer_text"]).map(Into::into),
    })
}

/// QQ's own emoji come as tags full of base64.
fn without_faces(content: &str) -> String {
    let mut pieces = content.split("<faceType=");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |words, piece| match piece.split_once('>') {
        Some((_, after)) => words + "[an emoji]" + after,
        None => words + "<faceType=" + piece,
    })
}

fn written(message: &Value) -> Written {
    let mut words = without_faces(text(&message["content"]));
    for person in items(&message["mentions"]) {
        let name = if person["is_you"] == true {
            String::new()
        } else {
            format!("@{}", text(&person["username"]))
        };
        for id in ["id", "member_openid"].iter().filter_map(|id| given(&person[id])) {
            words = words.replace(&format!("<@{id}>"), &name).replace(&format!("<@!{id}>"), &name);
        }
    }
    Written {
        text: words.trim().into(),
        files: items(&message["attachments"]).iter().filter_map(file).collect(),
    }
}

/// `None` for anything that is not a person's message.
pub(super) fn message(kind: &str, message: &Value) -> Option<Incoming> {
    let author = Some(&message["author"]).filter(|author| author["bot"] != true)?;
    let (sender, group) = match kind {
        "C2C_MESSAGE_CREATE" => (given(&author["user_openid"])?, None),
        "GROUP_AT_MESSAGE_CREATE" | "GROUP_MESSAGE_CREATE" => {
            (given(&author["member_openid"])?, Some(given(&message["group_openid"])?))
        }
        _ => return None,
    };
    let id = given(&message["id"])?;
    let written_at = text(&message["timestamp"]).parse().unwrap_or_else(|_| Timestamp::now());
    let is_quote = number(&message["message_type"]) == Some(QUOTE);
    Some(Incoming {
        id: id.into(),
        address: Address {
            chat: group.unwrap_or(sender).into(),
            is_group: group.is_some(),
            message: id.into(),
            reply_by: written_at
                .checked_add(if group.is_some() { GROUP_WINDOW } else { DIRECT_WINDOW })
                .ok(),
            ..Address::default()
        },
        sender: sender.into(),
        sender_name: given(&author["username"]).unwrap_or(sender).into(),
        content: written(message),
        quoted: items(&message["msg_elements"]).first().filter(|_| is_quote).map(written),
        is_for_bot: kind != "GROUP_MESSAGE_CREATE"
            || items(&message["mentions"]).iter().any(|person| person["is_you"] == true),
        ..Incoming::default()
    })
}
