//! Internet mail, and web pages that were saved in its form (MHTML).

use std::collections::HashSet;

use bytes::Bytes;
use mail_parser::{Address, MessageParser, MessagePart, MimeHeaders, PartType};

use super::{headers, mailbox};
use crate::document::context::Context;
use crate::document::html;
use crate::document::model::Block;
use crate::error::Result;
use crate::{Format, MediaError, Note};

pub(in crate::document) fn read(bytes: &[u8], context: &mut Context) -> Result<Vec<Block>> {
    let mail = MessageParser::default().parse(bytes);
    let mail = mail.ok_or_else(|| MediaError::damaged(Format::Eml, "it has no headers"))?;
    if mail.parts.iter().any(|part| part.is_encoding_problem) {
        context.note(Note::damage("a part of the mail is cut off or wrongly encoded"));
    }
    let attachments: Vec<_> = mail.attachments().collect();
    let mut shown_in_place = HashSet::new();
    let mut blocks = Vec::new();
    // Where a mail has both forms, the HTML has its tables and the targets of its links.
    for part in mail.html_bodies() {
        match &part.body {
            PartType::Html(source) => {
                let mut pictures = |address: &str| {
                    let at = attachments.iter().position(|part| is_at(part, address))?;
                    shown_in_place.insert(at);
                    Some(Bytes::copy_from_slice(attachments[at].contents()))
                };
                blocks.extend(html::read(source, &mut pictures, context)?);
            }
            PartType::Text(words) => blocks.push(Block::Verbatim(words.replace("\r\n", "\n"))),
            _ => {}
        }
    }
    let mut names = Vec::new();
    for (_, part) in attachments.iter().enumerate().filter(|(at, _)| !shown_in_place.contains(at)) {
        if let Some(name) = file_name(part) {
            context.attach(&name, Bytes::copy_from_slice(part.contents()))?;
            names.push(name);
        }
    }
    let head = headers(&[
        ("From", addresses(mail.from())),
        ("To", addresses(mail.to())),
        ("Cc", addresses(mail.cc())),
        ("Date", mail.date().map(|date| date.to_rfc822()).unwrap_or_default()),
        ("Subject", mail.subject().unwrap_or_default().to_owned()),
        ("Attachments", names.join(", ")),
    ]);
    blocks.insert(0, head);
    Ok(blocks)
}

fn is_at(part: &MessagePart<'_>, address: &str) -> bool {
    part.content_location() == Some(address)
        || part.content_id().is_some_and(|id| address.strip_prefix("cid:") == Some(id))
}

/// `None` for a part that shows nothing.
fn file_name(part: &MessagePart<'_>) -> Option<String> {
    let subtype = part.content_type().and_then(|kind| kind.subtype()).unwrap_or_default();
    match part.attachment_name() {
        _ if subtype.ends_with("-signature") || subtype == "css" => None,
        Some(name) if !part.is_message() || name.ends_with(".eml") => Some(name.to_owned()),
        name if part.is_message() => Some(format!("{}.eml", name.unwrap_or("forwarded"))),
        _ if part.is_text_html() => Some("unnamed.html".into()),
        _ => Some("unnamed".into()),
    }
}

fn addresses(list: Option<&Address<'_>>) -> String {
    let all = list.into_iter().flat_map(Address::iter);
    let all =
        all.map(|it| mailbox(it.name().unwrap_or_default(), it.address().unwrap_or_default()));
    all.collect::<Vec<_>>().join(", ")
}
