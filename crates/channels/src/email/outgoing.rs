//! Builds the bot's mails.

use std::fmt::Display;

use damda_core::channel::{Address, ChannelError, ChannelFault, Outgoing, plain_text};
use lettre::Message;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::message::{Attachment, Mailbox, MultiPart};

use super::thread::own_message_id;
use crate::error::Result;
use crate::markup::html;

/// Builds a reply, marked as automatic so that other programs do not answer it. `key` makes its
/// Message-ID the same each time that it is sent.
pub(super) fn reply(
    from: &Mailbox,
    to: &Address,
    content: &Outgoing,
    key: &str,
) -> Result<Message> {
    let subject = to.subject.as_deref().unwrap_or_default();
    let has_prefix = subject.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("re:"));
    let thread = to.thread.as_deref().unwrap_or_default();
    let mut mail = Message::builder()
        .from(from.clone())
        .to(to.chat.parse().map_err(invalid_mail)?)
        .subject(if has_prefix { subject.into() } else { format!("Re: {subject}") })
        .message_id(Some(own_message_id(thread, key, from.email.domain())))
        .raw_header(header("Auto-Submitted", "auto-replied"))
        .raw_header(header("X-Auto-Response-Suppress", "All"));
    if !to.message.is_empty() {
        let replied_to = format!("<{}>", to.message);
        mail = mail.in_reply_to(replied_to.clone()).references(replied_to);
    }
    let body = match content {
        Outgoing::Text(spans) => {
            MultiPart::alternative_plain_html(plain_text(spans), html::write(spans, "<br>\n"))
        }
        Outgoing::File(file) => {
            let content_type = ContentType::parse(&file.mime).map_err(invalid_mail)?;
            let attachment = Attachment::new(file.name.clone());
            MultiPart::mixed().singlepart(attachment.body(file.data.to_vec(), content_type))
        }
    };
    mail.multipart(body).map_err(invalid_mail)
}

fn header(name: &'static str, value: &str) -> HeaderValue {
    HeaderValue::new(HeaderName::new_from_ascii_str(name), value.into())
}

fn invalid_mail(error: impl Display) -> ChannelError {
    ChannelFault::Rejected.because(format!("the mail cannot be written ({error})"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{FIRST_REPLY, span};

    #[test]
    fn a_reply_is_threaded_and_marked_as_automatic() {
        let to = Address {
            chat: "writer@example.org".into(),
            thread: Some("0123456789abcdef".into()),
            message: "7@example.org".into(),
            subject: Some("Trip".into()),
            ..Address::default()
        };
        let text = Outgoing::Text(vec![span("Friday.", &[])]);
        let mail = reply(&"bot@example.org".parse().unwrap(), &to, &text, FIRST_REPLY.key).unwrap();
        let headers = mail.headers().to_string();
        let headers = headers.lines().filter(|line| !line.starts_with("Date:"));
        insta::assert_snapshot!("headers", Vec::from_iter(headers).join("\n"));
    }
}
