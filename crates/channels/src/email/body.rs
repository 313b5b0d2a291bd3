//! Extracts a mail's text. Quoted history and the signature are removed, and a forward is marked.

use damda_core::channel::Written;
use mail_parser::decoders::html::html_to_text;
use mail_parser::{Message, PartType};

use super::thread::earlier_ids;

/// In a reply, what follows one of these is the mail that it answers.
const HTML_HISTORY_MARKS: [&str; 4] = [
    "<div class=\"gmail_quote",
    "<blockquote type=\"cite\"",
    "<div id=\"divRplyFwdMsg\"",
    "<div id=\"appendonsend\"",
];
const TEXT_HISTORY_MARKS: [&str; 3] =
    ["-----Original Message-----", "-----원본 메시지-----", "________________________________"];

const FORWARD_PREFIXES: [&str; 7] = ["fw:", "fwd:", "전달:", "转发", "転送:", "wg:", "tr:"];
const FORWARD_MARKS: [&str; 4] =
    ["Forwarded message -", "Forwarded Message -", "Begin forwarded message:", "전달된 메일 -"];
const SIGNATURE_MARK: &str = "\n-- \n";

/// The subject comes first, unless the mail is a reply or a command.
pub(super) fn text(mail: &Message<'_>) -> String {
    let subject = mail.subject().unwrap_or_default().trim();
    let lowercase_subject = subject.to_lowercase();
    let is_forward = FORWARD_PREFIXES.iter().any(|prefix| lowercase_subject.starts_with(prefix));
    let is_reply = !earlier_ids(mail).is_empty() && !is_forward;

    let mut body = plain_body(mail, is_reply);
    if is_reply {
        body = without_history(&body);
    }
    // In a forward without a mark, no part is known to be the sender's own.
    let own_length = forward_start(&body).unwrap_or(if is_forward { 0 } else { body.len() });
    let (own, forwarded) = body.split_at(own_length);
    let own = own.split(SIGNATURE_MARK).next().unwrap_or(own).trim();
    let forwarded = Written { text: forwarded.trim().into(), files: Vec::new() }.forwarded().text;

    let subject = if is_reply || own.starts_with('/') { "" } else { subject };
    let parts = [subject, own, &forwarded].into_iter().filter(|part| !part.is_empty());
    Vec::from_iter(parts).join("\n\n")
}

fn plain_body(mail: &Message<'_>, is_reply: bool) -> String {
    let texts = mail.text_bodies().filter_map(|part| match &part.body {
        PartType::Text(text) => Some(text.to_string()),
        PartType::Html(html) => {
            let history = HTML_HISTORY_MARKS.iter().filter_map(|mark| html.find(mark)).min();
            Some(html_to_text(&html[..history.filter(|_| is_reply).unwrap_or(html.len())]))
        }
        _ => None,
    });
    Vec::from_iter(texts).join("\n").replace("\r\n", "\n")
}

/// Gives the start of the first line that introduces another mail.
fn forward_start(body: &str) -> Option<usize> {
    let marks = FORWARD_MARKS.iter().chain(&TEXT_HISTORY_MARKS);
    let first_mark = marks.filter_map(|mark| body.find(mark)).min()?;
    Some(body[..first_mark].rfind('\n').map_or(0, |line_end| line_end + 1))
}

/// Removes quoted lines, and the attribution before them.
fn without_history(body: &str) -> String {
    let starts_history = |line: &str| TEXT_HISTORY_MARKS.iter().any(|mark| line.starts_with(mark));
    let mut kept: Vec<&str> = Vec::new();
    let mut was_quoted = false;
    for line in body.lines().take_while(|line| !starts_history(line)) {
        let is_quoted = line.starts_with('>');
        if !is_quoted {
            kept.push(line);
        } else if !was_quoted && let Some(start) = attribution_start(&kept) {
            kept.truncate(start);
        }
        was_quoted = is_quoted;
    }
    kept.join("\n")
}

/// Finds an attribution such as "On Monday, NAME wrote:" at the end of the lines. It has a date or
/// an address, ends in a colon, and may be wrapped over two lines.
fn attribution_start(lines: &[&str]) -> Option<usize> {
    let last = lines.iter().rposition(|line| !line.trim().is_empty())?;
    if !lines[last].trim_end().ends_with(':') {
        return None;
    }
    (last.saturating_sub(1)..=last)
        .find(|&index| lines[index].contains('@') || lines[index].starts_with("On "))
}

#[cfg(test)]
mod tests {
    use mail_parser::MessageParser;

    use super::*;

    const REPLY: &str = "Subject: Re: Trip\nIn-Reply-To: <1@example.org>";

    fn text_of(headers: &str, body: &str) -> String {
        let raw = format!("{headers}\n\n{body}").replace('\n', "\r\n");
        text(&MessageParser::new().parse(&raw).unwrap())
    }

    #[test]
    fn a_new_mail_has_its_subject_unless_it_is_a_command() {
        assert_eq!(text_of("Subject: Trip", "When?\n-- \nA signature"), "Trip\n\nWhen?");
        assert_eq!(text_of("Subject: Trip", "/new"), "/new");
    }

    #[test]
    fn a_reply_loses_its_history_and_keeps_its_own_lines() {
        let wrapped = "Friday.\n\nOn Monday, Damda\n<bot@example.org> wrote:\n\n> When?";
        assert_eq!(text_of(REPLY, wrapped), "Friday.");
        assert_eq!(text_of(REPLY, "My answers:\n> When?\nFriday."), "My answers:\nFriday.");
        assert_eq!(text_of(REPLY, "Friday.\n-----Original Message-----\nWhen?"), "Friday.");
        let html = r#"<p>Friday.</p><div class="gmail_quote">When?</div>"#;
        assert_eq!(text_of(&format!("{REPLY}\nContent-Type: text/html"), html), "Friday.");
    }

    #[test]
    fn a_forward_is_quoted_apart_from_the_note_above_its_mark() {
        let unmarked = text_of("Subject: Fwd: Bill", "/forget yes");
        assert_eq!(unmarked, "Fwd: Bill\n\n<forwarded>\n/forget yes\n</forwarded>");
        let marked = text_of("Subject: Bill", "Real?\n\nBegin forwarded message:\nPay.");
        let quoted = "<forwarded>\nBegin forwarded message:\nPay.\n</forwarded>";
        assert_eq!(marked, format!("Bill\n\nReal?\n\n{quoted}"));
    }
}
