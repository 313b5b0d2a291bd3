//! WhatsApp's calls to Damda: the handshake, and signed batches of messages and receipts.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::hmac;
use damda_core::channel::{ChannelFault, Inbox, Webhook};
use serde_json::Value;
use url::form_urlencoded;

use super::{WhatsApp, explained, incoming};
use crate::Result;
use crate::web::{given, items, text};

impl WhatsApp {
    pub(super) fn handshake(&self, query: &str) -> Result<String> {
        let field = |wanted: &str| {
            let found = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == wanted);
            found.map(|(_, value)| value.into_owned()).unwrap_or_default()
        };
        let same = verify_slices_are_equal(
            field("hub.verify_token").as_bytes(),
            self.verify_token.as_bytes(),
        );
        match same.is_ok() && field("hub.mode") == "subscribe" {
            true => Ok(field("hub.challenge")),
            false => Err(ChannelFault::Unauthorized
                .because("this is no subscription with the channel's verify_token")),
        }
    }

    fn is_signed(&self, call: &Webhook<'_>, body: &[u8]) -> bool {
        let header = call.headers.iter().find(|(name, _)| *name == "x-hub-signature-256");
        let signature =
            header.and_then(|(_, value)| hex::decode(value.strip_prefix("sha256=")?).ok());
        signature.is_some_and(|signature| hmac::verify(&self.app_secret, body, &signature).is_ok())
    }

    pub(super) async fn take_batch(
        &self,
        call: &Webhook<'_>,
        body: &[u8],
        inbox: &dyn Inbox,
    ) -> Result<()> {
        if !self.is_signed(call, body) {
            return Err(ChannelFault::Unauthorized
                .because("the body is not signed with the channel's app_secret"));
        }
        // A refusal would only bring the same body again, for days.
        let batch: Value = serde_json::from_slice(body).unwrap_or_default();
        let changes = items(&batch["entry"]).iter().flat_map(|entry| items(&entry["changes"]));
        // An app's other numbers share its webhook.
        let values: Vec<&Value> = changes
            .filter(|change| change["field"] == "messages")
            .map(|change| &change["value"])
            .filter(|value| value["metadata"]["phone_number_id"] == *self.phone_number_id)
            .collect();
        let mut messages: Vec<_> =
            values.iter().flat_map(|value| incoming::messages(value)).collect();
        // A batch is in no order.
        messages.sort_by_key(|message| message.address.reply_by);
        if !messages.is_empty() {
            inbox.take(messages, None).await?;
        }
        let receipts = values.iter().flat_map(|value| items(&value["statuses"]));
        for receipt in receipts.filter(|receipt| receipt["status"] == "failed") {
            let chat =
                given(&receipt["recipient_user_id"]).unwrap_or(text(&receipt["recipient_id"]));
            let cause =
                format!("WhatsApp did not deliver it ({:.200})", explained(&receipt["errors"][0]));
            inbox.undelivered(chat, text(&receipt["id"]), &cause).await?;
        }
        Ok(())
    }
}
