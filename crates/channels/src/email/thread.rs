//! Finds a mail's thread. The bot's own Message-IDs contain their thread's id, so that a reply
//! finds its thread even if its client keeps no `References`.

use damda_core::ContentHash;
use mail_parser::Message;

const OWN_ID_PREFIX: &str = "damda.";
const THREAD_ID_CHARS: usize = 16;

/// Gives the Message-ID of one of the bot's mails.
pub(super) fn own_message_id(thread: &str, key: &str, domain: &str) -> String {
    format!("<{OWN_ID_PREFIX}{thread}.{key}@{domain}>")
}

/// Gives the Message-IDs of the mails that this one follows, oldest first.
pub(super) fn earlier_ids<'a>(mail: &'a Message<'_>) -> Vec<&'a str> {
    let headers = [mail.references(), mail.in_reply_to()];
    headers.into_iter().filter_map(|ids| ids.as_text_list()).flatten().map(AsRef::as_ref).collect()
}

/// Takes the id from a mail of the bot's in the thread, or else hashes the thread's first id.
pub(super) fn thread_id(mail: &Message<'_>, message_id: &str) -> String {
    let earlier = earlier_ids(mail);
    let known = earlier.iter().find_map(|id| {
        let thread = id.strip_prefix(OWN_ID_PREFIX)?.get(..THREAD_ID_CHARS)?;
        thread.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(thread)
    });
    if let Some(thread) = known {
        return thread.into();
    }
    let first_id = earlier.first().unwrap_or(&message_id);
    ContentHash::of(first_id).to_string()[..THREAD_ID_CHARS].into()
}

#[cfg(test)]
mod tests {
    use mail_parser::MessageParser;

    use super::*;

    fn thread_of(header: &str, message_id: &str) -> String {
        let raw = format!("{header}\r\n\r\nHello");
        thread_id(&MessageParser::new().parse(&raw).unwrap(), message_id)
    }

    #[test]
    fn a_reply_finds_its_thread_by_either_mail() {
        let thread = thread_of("Subject: Trip", "1@example.org");
        assert_ne!(thread_of("Subject: Trip", "2@example.org"), thread);
        assert_eq!(thread_of("References: <1@example.org>", "2@example.org"), thread);
        let own_id = own_message_id(&thread, "key1", "example.org");
        assert_eq!(thread_of(&format!("In-Reply-To: {own_id}"), "3@example.org"), thread);
    }
}
