//! Implements `Channel` for QQ.

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{
    Address, Capabilities, Channel, ChannelFault, Inbox, Outgoing, RemoteFile, Sending,
};
use serde_json::json;

use super::api::{Api, NO_MORE_REPLIES, OVER_LIMIT, URL_NOT_ALLOWED};
use super::gateway::QqGateway;
use super::outgoing::OutgoingMessage;
use super::upload::upload;
use crate::account::Account;
use crate::error::{ApiError, ApiResult, Result};
use crate::transport::gateway;

struct Qq {
    api: Api,
}

pub(super) fn adapter(account: Account) -> Result<Box<dyn Channel>, String> {
    Ok(Box::new(Qq { api: Api::new(account)? }))
}

impl Qq {
    /// A message that can no longer be a reply is sent on its own, which QQ may refuse.
    async fn deliver(
        &self,
        to: &Address,
        message: &OutgoingMessage,
        sending: Sending<'_>,
    ) -> ApiResult<()> {
        if !sending.is_late {
            match self.api.post(to, "messages", &message.as_reply(to, sending.number)).await {
                Err(error) if error.has_code(NO_MORE_REPLIES) => {}
                Err(error) if !error.is_already_done => return Err(error),
                _ => return Ok(()),
            }
        }
        match self.api.post(to, "messages", &json!(message)).await {
            // Trying again would hold up the chat for a day.
            Err(error) if error.has_code(&[OVER_LIMIT]) => {
                Err(ApiError { kind: ChannelFault::Rejected, ..error })
            }
            outcome => outcome.map(drop),
        }
    }
}

#[async_trait]
impl Channel for Qq {
    /// Typing is not shown, because it may use up one of the replies.
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            // QQ's limit is 4,000, and the rest is left for the characters that break up tags.
            max_text: 3400,
            max_download_bytes: u64::MAX,
            direct_gap: Duration::from_millis(300),
            group_gap: Duration::from_millis(300),
            sends_a_sec: 20,
            drops_repeats: true,
            max_replies: Some(5),
            ..Capabilities::default()
        }
    }

    async fn check(&self) -> Result<String> {
        self.api.gateway_url().await?;
        Ok(format!("signed in as the app {}", self.api.app.app_id))
    }

    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        gateway::listen(&QqGateway { api: &self.api }, inbox).await
    }

    /// An attachment's URL is signed, so the token is not sent with it.
    async fn download(&self, file: &RemoteFile, out: &mut (dyn Write + Send)) -> Result<()> {
        let http = &self.api.app.http;
        http.download(http.client.get(&file.locator), out).await
    }

    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        sending: Sending<'_>,
    ) -> Result<Option<String>> {
        let message = match content {
            Outgoing::Text(spans) => OutgoingMessage::text(spans),
            Outgoing::File(file) => OutgoingMessage::media(&upload(&self.api, to, file).await?),
        };
        match self.deliver(to, &message, sending).await {
            Err(error) if error.has_code(URL_NOT_ALLOWED) => {
                self.deliver(to, &message.with_disguised_urls(), sending).await?;
            }
            outcome => outcome?,
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{FIRST_REPLY, direct_chat, received, serve, span};

    #[tokio::test]
    async fn a_revoked_token_is_renewed_and_a_duplicate_counts_as_sent() {
        let token = (200, json!({"access_token": "access", "expires_in": "7200"}));
        let (account, mut requests) = serve(vec![
            token.clone(),
            (401, json!({"code": 11_244, "message": "token not exist or expire"})),
            token,
            (400, json!({"code": 40_054_010, "message": "URLs are not allowed"})),
            (400, json!({"code": 40_054_005, "message": "a repeated msg_seq"})),
        ])
        .await;
        let text = Outgoing::Text(vec![span("example.org", &[])]);
        adapter(account).unwrap().send(&direct_chat(), &text, FIRST_REPLY).await.unwrap();
        insta::assert_snapshot!("requests", received(&mut requests).join("\n"));
    }
}
