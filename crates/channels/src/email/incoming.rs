//! A mail, as a message.

use damda_core::ContentHash;
use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use mail_parser::decoders::html::html_to_text;
use mail_parser::{Message, MimeHeaders, PartType};

/// The bot's own Message-IDs begin with this and their thread, so that any answer finds it.
pub(super) const OWN_ID: &str = "damda.";
const THREAD_CHARS: usize = 16;
/// What follows one of these is the mail that is answered.
const HTML_HISTORY: [&str; 4] = [
    "<div class=\"gmail_quote",
    "<blockquote type=\"cite\"",
    "<div id=\"divRplyFwdMsg\"",
    "<div id=\"appendonsend\"",
];
const TEXT_HISTORY: [&str; 3] =
    ["-----Original Message-----", "-----원본 메시지-----", "________________________________"];

const FORWARD_SUBJECTS: [&str; 7] = ["fw:", "fwd:", "전달:", "转发", "転送:", "wg:", "tr:"];
const FORWARD_MARKS: [&str; 4] =
    ["Forwarded message -", "Forwarded Message -", "Begin forwarded message:", "전달된 메일 -"];

fn earlier<'a>(mail: &'a Message<'_>) -> Vec<&'a str> {
    let headers = [mail.references(), mail.in_reply_to()];
    headers.into_iter().filter_map(|ids| ids.as_text_list()).flatten().map(AsRef::as_ref).collect()
}

pub(super) fn from_headers(mail: &Message<'_>, sender: String, place: &str) -> Incoming {
    let own_id = mail
        .message_id()
        .filter(|id| id.len() < 500 && id.bytes().all(|byte| byte.is_ascii_graphic()));
    let (id, earlier) = (own_id.unwrap_or(place), earlier(mail));
    let is_thread = |thread: &&str| thread.bytes().all(|byte| byte.is_ascii_hexdigit());
    let known = earlier
        .iter()
        .find_map(|id| id.strip_prefix(OWN_ID)?.get(..THREAD_CHARS).filter(is_thread));
    let first =
        || ContentHash::of(earlier.first().unwrap_or(&id)).to_string()[..THREAD_CHARS].to_owned();
    let name = mail.from().and_then(|from| from.first()?.name()).unwrap_or(&sender);
    Incoming {
        id: format!("{sender} {id}"),
        address: Address {
            chat: sender.clone(),
            thread: Some(known.map_or_else(first, str::to_owned)),
            is_group: false,
            message: own_id.unwrap_or_default().into(),
            subject: mail.subject().map(|subject| subject.replace(char::is_control, " ")),
            ..Default::default()
        },
        sender_name: name.into(),
        sender,
        content: Written::default(),
        quoted: None,
        is_for_bot: true,
        ..Default::default()
    }
}

/// Stands for a mail that is not fetched, so that its sender is told both sizes.
pub(super) fn too_large(bytes: u32) -> RemoteFile {
    RemoteFile {
        locator: String::new(),
        name: "mail".into(),
        mime: None,
        bytes: Some(bytes.into()),
        transcript: None,
    }
}

pub(super) fn written(mail: &Message<'_>, place: &str) -> Written {
    let subject = mail.subject().unwrap_or_default().trim();
    let is_forwarded = FORWARD_SUBJECTS.iter().any(|mark| subject.to_lowercase().starts_with(mark));
    let is_reply = !earlier(mail).is_empty() && !is_forwarded;
    let texts = mail.text_bodies().filter_map(|part| match &part.body {
        PartType::Text(text) => Some(text.to_string()),
        PartType::Html(html) => {
            let history =
                HTML_HISTORY.iter().filter_map(|mark| html.find(mark)).min().filter(|_| is_reply);
            Some(html_to_text(&html[..history.unwrap_or(html.len())]))
        }
        _ => None,
    });
    let body = texts.collect::<Vec<_>>().join("\n").replace("\r\n", "\n");
    let body = if is_reply { without_history(&body) } else { body };
    // With no mark, none of a forward is known to be the sender's own.
    let start = FORWARD_MARKS.iter().chain(&TEXT_HISTORY).filter_map(|mark| body.find(mark)).min();
    let start = start.map(|at| body[..at].rfind('\n').map_or(0, |end| end + 1));
    let (own, passed_on) =
        body.split_at(start.unwrap_or(if is_forwarded { 0 } else { body.len() }));
    let passed_on = Written { text: passed_on.trim().into(), files: Vec::new() }.forwarded().text;
    let body = format!("{}\n\n{passed_on}", own.split("\n-- \n").next().unwrap_or(own).trim());
    let body = body.trim();
    let text = match is_reply || subject.is_empty() || body.starts_with('/') {
        true => body.to_owned(),
        false => format!("{subject}\n\n{body}").trim().to_owned(),
    };
    let files = mail.attachments().enumerate().map(|(at, part)| RemoteFile {
        locator: format!("{place} {at}"),
        name: part
            .attachment_name()
            .map_or_else(|| format!("attachment {}", at + 1), str::to_owned),
        mime: part
            .content_type()
            .map(|kind| format!("{}/{}", kind.ctype(), kind.subtype().unwrap_or_default())),
        bytes: Some(part.contents().len() as u64),
        transcript: None,
    });
    Written { text, files: files.collect() }
}

/// Leaves out quoted lines, and the line such as "On Monday, NAME <ADDRESS> wrote:" before them.
fn without_history(body: &str) -> String {
    let mut own: Vec<&str> = Vec::new();
    let mut is_quoting = false;
    for line in
        body.lines().take_while(|line| !TEXT_HISTORY.iter().any(|mark| line.starts_with(mark)))
    {
        let is_quoted = line.starts_with('>');
        if is_quoted && !is_quoting {
            let end = own.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |at| at + 1);
            // It may be wrapped, and has a date or an address.
            let is_dated = |line: &&str| line.contains('@') || line.starts_with("On ");
            let start = own[..end]
                .iter()
                .rposition(|line| line.trim().is_empty())
                .map_or(0, |at| at + 1)
                .max(end.saturating_sub(2));
            if let Some(at) = own[start..end]
                .iter()
                .position(is_dated)
                .filter(|_| own[end - 1].trim_end().ends_with(':'))
            {
                own.truncate(start + at);
            }
        }
        own.extend((!is_quoted).then_some(line));
        is_quoting = is_quoted;
    }
    own.join("\n")
}
