//! Watches the inbox, and hands over each new mail whose sender is genuine.

use std::time::Duration;

use async_imap::types::Fetch;
use damda_core::channel::{ChannelFault, Inbox, Incoming};
use jiff::Timestamp;
use mail_parser::MessageParser;

use super::dkim::{Verdict, Verifier};
use super::imap::Connection;
use super::{incoming, trust};
use crate::error::Result;

pub(super) const MAX_MAIL_BYTES: u32 = 50_000_000;
const MAX_STRANGER_MAIL_BYTES: u32 = 5_000_000;
/// How long a known sender's mail waits for its DKIM key. Later mail waits behind it.
const MAX_DNS_WAIT_SECS: i64 = 3600;
/// How often a server without IDLE is asked for new mail.
const POLL_INTERVAL: Duration = Duration::from_secs(20);

pub(super) struct Watcher {
    pub(super) own_address: String,
    pub(super) trusted_server: Option<String>,
    pub(super) verifier: Verifier,
}

/// The last mail that has been handled. It is stored as these three numbers.
#[derive(Debug, PartialEq)]
struct Cursor {
    uid_validity: u32,
    uid: u32,
    arrived_at_secs: i64,
}

impl Cursor {
    fn from_stored(stored: &str) -> Option<Self> {
        let mut numbers = stored.split(' ');
        Some(Self {
            uid_validity: numbers.next()?.parse().ok()?,
            uid: numbers.next()?.parse().ok()?,
            arrived_at_secs: numbers.next()?.parse().ok()?,
        })
    }

    fn to_stored(&self) -> String {
        format!("{} {} {}", self.uid_validity, self.uid, self.arrived_at_secs)
    }
}

impl Watcher {
    pub(super) async fn watch(&self, mut connection: Connection, inbox: &dyn Inbox) -> Result<()> {
        let supports_idle = connection.supports_idle().await?;
        let uid_validity = connection.mailbox.uid_validity.unwrap_or(0);
        let stored = Cursor::from_stored(&inbox.place().await?.unwrap_or_default());
        let (mut last_uid, not_before_secs) = match stored {
            Some(cursor) if cursor.uid_validity == uid_validity => (cursor.uid, 0),
            // The server has renumbered its mail, so only the time of arrival tells what is new.
            Some(cursor) => (0, cursor.arrived_at_secs),
            // What came before the first start is not answered.
            None => {
                let uid = connection.mailbox.uid_next.unwrap_or(1).saturating_sub(1);
                let now = Timestamp::now().as_second();
                let cursor = Cursor { uid_validity, uid, arrived_at_secs: now };
                inbox.take(Vec::new(), Some(cursor.to_stored())).await?;
                (uid, 0)
            }
        };
        loop {
            let new_uids = connection.uids_after(last_uid).await?;
            for &uid in &new_uids {
                last_uid = uid;
                let Some(head) = connection.fetch_headers(uid).await? else { continue };
                let arrived_at_secs = arrival_secs(&head).unwrap_or(not_before_secs);
                if arrived_at_secs >= not_before_secs {
                    let cursor = Cursor { uid_validity, uid, arrived_at_secs };
                    let message = self.read(&mut connection, &head, &cursor, inbox).await?;
                    inbox.take(Vec::from_iter(message), Some(cursor.to_stored())).await?;
                }
            }
            // More mail may have come meanwhile, and IDLE would not announce it again.
            if connection.take_notifications() || !new_uids.is_empty() {
                continue;
            }
            if supports_idle {
                connection = connection.idle().await?;
            } else {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        }
    }

    /// Gives `None` for a mail that gets no answer. A stranger's mail is fetched only if it is
    /// small, and only to check its signature.
    async fn read(
        &self,
        connection: &mut Connection,
        head: &Fetch,
        at: &Cursor,
        inbox: &dyn Inbox,
    ) -> Result<Option<Incoming>> {
        let location = format!("{} {}", at.uid_validity, at.uid);
        let ignore = |reason: &str| {
            tracing::warn!(mail = location, reason, "a mail is not answered");
            Ok(None)
        };
        let Some(headers) = head.header().and_then(|raw| MessageParser::new().parse_headers(raw))
        else {
            return ignore("its headers cannot be read");
        };
        let trusted_server = self.trusted_server.as_deref();
        let mut message = match trust::sender(&headers, &self.own_address, trusted_server) {
            Ok(sender) => incoming::from_headers(&headers, sender, &location),
            Err(reason) => return ignore(reason),
        };

        let size = head.size.unwrap_or(0);
        let is_admitted = inbox.admits(&message.sender).await?;
        if size > MAX_STRANGER_MAIL_BYTES && !is_admitted {
            return ignore("it is a stranger's, and large");
        }
        if size > MAX_MAIL_BYTES {
            // Its signature cannot be checked. That does no harm, because none of it is read and
            // the notice goes only to the address in `From`.
            message.content = incoming::oversized_content(size);
            return Ok(Some(message));
        }

        let whole = connection.fetch_whole(at.uid).await?;
        let Some(raw) = whole.as_ref().and_then(Fetch::body) else { return Ok(None) };
        let waited_secs = arrival_secs(head).map(|secs| Timestamp::now().as_second() - secs);
        let may_wait = is_admitted && waited_secs.is_some_and(|secs| secs < MAX_DNS_WAIT_SECS);
        match self.verifier.verify(raw, &message.sender).await {
            Verdict::Signed => {}
            Verdict::Unsigned => return ignore("its sender's domain has not signed it with DKIM"),
            Verdict::KeyUnavailable if may_wait => {
                return Err(ChannelFault::Unavailable(None)
                    .because("a sender's DKIM key cannot be looked up; check DNS"));
            }
            Verdict::KeyUnavailable => return ignore("its DKIM key cannot be looked up"),
        }
        if is_admitted && let Some(mail) = MessageParser::new().parse(raw) {
            message.content = incoming::content(&mail, &location);
        }
        Ok(Some(message))
    }
}

fn arrival_secs(head: &Fetch) -> Option<i64> {
    head.internal_date().map(|date| date.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_cursor_keeps_its_format() {
        let cursor = Cursor { uid_validity: 100, uid: 7, arrived_at_secs: 1_767_225_600 };
        assert_eq!(cursor.to_stored(), "100 7 1767225600");
        assert_eq!(Cursor::from_stored("100 7 1767225600"), Some(cursor));
        assert_eq!(Cursor::from_stored(""), None);
    }
}
