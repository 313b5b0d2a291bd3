//! Implements `Channel` for WhatsApp.

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{
    Address, Capabilities, Channel, ChannelFault, Inbox, Outgoing, RemoteFile, Sending, Webhook,
};

use super::api::Api;
use super::payloads::{NETWORK, SendReply};
use super::webhook::WebhookVerifier;
use super::{incoming, outgoing};
use crate::account::{Account, required};
use crate::decode;
use crate::error::Result;

/// There is no connection that would fail when the token expires, so it is checked this often.
const CHECK_INTERVAL: Duration = Duration::from_secs(3600);

struct WhatsApp {
    api: Api,
    verifier: WebhookVerifier,
    business_account_id: Option<String>,
}

pub(super) fn adapter(mut account: Account) -> Result<Box<dyn Channel>, String> {
    let phone_number_id = required("phone_number_id", account.phone_number_id.take())?;
    let app_secret = required("app_secret_env or app_secret", account.app_secret.take())?;
    let verify_token = account.verify_token.take().filter(|token| !token.is_empty());
    let verify_token = required("verify_token_env or verify_token", verify_token)?;
    Ok(Box::new(WhatsApp {
        business_account_id: account.business_account_id.take(),
        api: Api::new(phone_number_id, account)?,
        verifier: WebhookVerifier::new(&app_secret, verify_token),
    }))
}

#[async_trait]
impl Channel for WhatsApp {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            // WhatsApp's limit is 4,096, and the rest is left for markup.
            max_text: 3900,
            max_download_bytes: 100 << 20,
            direct_gap: Duration::from_secs(1),
            group_gap: Duration::from_secs(1),
            sends_a_sec: 70,
            typing_lasts: Some(Duration::from_secs(25)),
            keeps_no_history: true,
            ..Capabilities::default()
        }
    }

    async fn check(&self) -> Result<String> {
        let number = self.api.phone_number().await?;
        let bot =
            format!("signed in as {} ({})", number.verified_name, number.display_phone_number);
        match &self.business_account_id {
            None => Ok(bot + "; set business_account_id to check that the app gets its messages"),
            Some(id) if self.api.has_subscribed_app(id).await? => Ok(bot),
            Some(_) => Err(ChannelFault::Rejected.because(
                "no app is subscribed to the business account, so no message arrives; `damda \
                 serve` subscribes this one when it starts",
            )),
        }
    }

    async fn listen(&self, _: &dyn Inbox) -> Result<()> {
        self.api.phone_number().await?;
        // Another app's subscription, such as Meta's own test app, brings this one nothing. So the
        // request is made always, unless the token may only read.
        if let Some(id) = &self.business_account_id
            && let Err(error) = self.api.subscribe(id).await
            && !self.api.has_subscribed_app(id).await?
        {
            return Err(error);
        }
        tokio::time::sleep(CHECK_INTERVAL).await;
        Ok(())
    }

    async fn webhook(&self, call: Webhook<'_>, inbox: &dyn Inbox) -> Result<String> {
        let Some(body) = call.body else { return self.verifier.handshake(call.query) };
        self.verifier.verify(call.headers, body)?;
        let batch = incoming::batch(&decode::parse(body), &self.api.phone_number_id);
        if !batch.messages.is_empty() {
            inbox.take(batch.messages, None).await?;
        }
        for failure in batch.failures {
            inbox.undelivered(&failure.chat, &failure.message_id, &failure.cause).await?;
        }
        Ok(String::new())
    }

    async fn download(&self, file: &RemoteFile, out: &mut (dyn Write + Send)) -> Result<()> {
        self.api.download(&file.locator, out).await
    }

    /// A late reply is tried too, because a newer message may have opened the window again.
    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        sending: Sending<'_>,
    ) -> Result<Option<String>> {
        let body = match content {
            Outgoing::Text(spans) => outgoing::text_message(to, spans, sending.number)?,
            Outgoing::File(file) => {
                let media_id = self.api.upload(file).await?;
                outgoing::media_message(to, file, &media_id, sending.number)
            }
        };
        let reply = self.api.post_message(&body).await?;
        // The message has been sent, so a reply without its id is only logged. An error would have
        // the message sent again, and without an id it merely cannot be quoted.
        let sent = decode::event::<SendReply>(NETWORK, "reply", &reply);
        Ok(sent.and_then(|sent| sent.messages.into_iter().next()).map(|message| message.id))
    }

    async fn typing(&self, to: &Address) -> Result<()> {
        self.api.post_message(&outgoing::typing(to)).await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{FIRST_REPLY, direct_chat, serve, span};

    #[tokio::test]
    async fn a_send_succeeds_even_if_its_reply_has_no_id() {
        let with_id = json!({"messages": [{"id": "wamid.8"}]});
        let (account, _) = serve(vec![(200, with_id), (200, json!({"messages": [{}]}))]).await;
        let channel = adapter(account).unwrap();
        let text = Outgoing::Text(vec![span("Hello", &[])]);
        for expected in [Some("wamid.8"), None] {
            let id = channel.send(&direct_chat(), &text, FIRST_REPLY).await.unwrap();
            assert_eq!(id.as_deref(), expected);
        }
    }
}
