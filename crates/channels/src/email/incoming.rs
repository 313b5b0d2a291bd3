//! Translates a mail into an incoming message.
//!
//! A mail's `location` is the mailbox's UIDVALIDITY and the mail's UID, with a space between them.

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use mail_parser::{Message, MimeHeaders};

use super::body;
use super::thread::thread_id;

const MAX_MESSAGE_ID_BYTES: usize = 500;

/// Gives a message that has no content yet.
pub(super) fn from_headers(mail: &Message<'_>, sender: String, location: &str) -> Incoming {
    // The id is written into the headers of the reply, so an odd one is not used.
    let message_id = mail.message_id().filter(|id| {
        id.len() < MAX_MESSAGE_ID_BYTES && id.bytes().all(|byte| byte.is_ascii_graphic())
    });
    let unique_id = message_id.unwrap_or(location);
    let name = mail.from().and_then(|from| from.first()?.name()).unwrap_or(&sender);
    Incoming {
        id: format!("{sender} {unique_id}"),
        address: Address {
            chat: sender.clone(),
            thread: Some(thread_id(mail, unique_id)),
            message: message_id.unwrap_or_default().into(),
            subject: mail.subject().map(|subject| subject.replace(char::is_control, " ")),
            ..Address::default()
        },
        sender_name: name.into(),
        sender,
        is_for_bot: true,
        ..Incoming::default()
    }
}

/// An attachment's locator is the mail's location, followed by the attachment's index.
pub(super) fn content(mail: &Message<'_>, location: &str) -> Written {
    let files = mail.attachments().enumerate().map(|(index, part)| RemoteFile {
        locator: format!("{location} {index}"),
        name: part
            .attachment_name()
            .map_or_else(|| format!("attachment {}", index + 1), str::to_owned),
        mime: part
            .content_type()
            .map(|kind| format!("{}/{}", kind.ctype(), kind.subtype().unwrap_or_default())),
        bytes: Some(part.contents().len() as u64),
        transcript: None,
    });
    Written { text: body::text(mail), files: files.collect() }
}

/// A mail that is too large to fetch is given as one file, so that its sender is told its size and
/// the limit.
pub(super) fn oversized_content(bytes: u32) -> Written {
    let file = RemoteFile { name: "mail".into(), bytes: Some(bytes.into()), ..Default::default() };
    Written { text: String::new(), files: vec![file] }
}

#[cfg(test)]
mod tests {
    use mail_parser::MessageParser;

    use super::*;

    #[test]
    fn a_mail_with_an_attachment() {
        let raw = [
            "From: Writer <writer@example.org>",
            "Message-ID: <7@example.org>",
            "Subject: =?utf-8?b?67aA7IKw?=",
            "Content-Type: multipart/mixed; boundary=part",
            "",
            "--part",
            "",
            "Read this.",
            "--part",
            "Content-Type: text/csv",
            "Content-Disposition: attachment; filename=a.csv",
            "",
            "code,QX7",
            "--part--",
        ]
        .join("\r\n");
        let mail = MessageParser::new().parse(&raw).unwrap();
        let mut message = from_headers(&mail, "writer@example.org".into(), "100 7");
        message.content = content(&mail, "100 7");
        insta::assert_json_snapshot!("message", message);
    }
}
