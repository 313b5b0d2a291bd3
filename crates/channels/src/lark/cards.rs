//! Shows an unfinished answer as a streaming card.

use std::fmt;

use damda_core::channel::{Address, Span};
use jiff::Timestamp;
use reqwest::Method;
use serde_json::json;

use super::api::Api;
use super::outgoing::{OutgoingMessage, markdown};
use super::payloads::{CreatedCard, Reply};
use crate::error::Result;
use crate::transport::http::url_encode;

const ELEMENT_ID: &str = "answer";

/// A card that is being shown. It is stored as the preview's id, in the form `ID MILLIS MESSAGE`.
pub(super) struct Card {
    id: String,
    created_at_millis: i64,
    /// The message that holds it. Lark does not give that message's text back.
    pub(super) message_id: Option<String>,
}

impl Card {
    pub(super) fn from_stored(stored: &str) -> Self {
        let mut fields = stored.split_whitespace();
        Self {
            id: fields.next().unwrap_or_default().into(),
            created_at_millis: fields.next().and_then(|millis| millis.parse().ok()).unwrap_or(0),
            message_id: fields.next().map(Into::into),
        }
    }

    /// Creates a card, and sends it to the chat.
    pub(super) async fn show(api: &Api, to: &Address, spans: &[Span]) -> Result<Self> {
        let created_at_millis = Timestamp::now().as_millisecond();
        let element =
            json!({"tag": "markdown", "element_id": ELEMENT_ID, "content": markdown(spans)?});
        let card = json!({
            "schema": "2.0",
            "config": {"streaming_mode": true},
            "body": {"elements": [element]},
        });
        let body = json!({"type": "card_json", "data": card.to_string()});
        let reply = api.call(Method::POST, "cardkit/v1/cards", &body).await?;
        let id = api.app.http.decode::<Reply<CreatedCard>>(&reply)?.data.card_id;
        let sent = api.send(to, &OutgoingMessage::card(&id), &id).await?;
        let message_id = sent["data"]["message_id"].as_str().map(Into::into);
        Ok(Self { id, created_at_millis, message_id })
    }

    pub(super) async fn update(&self, api: &Api, spans: &[Span]) -> Result<()> {
        let path = format!("{}/elements/{ELEMENT_ID}/content", self.path());
        let body = json!({"content": markdown(spans)?, "sequence": self.sequence()});
        api.call(Method::PUT, &path, &body).await?;
        Ok(())
    }

    /// Writes the whole answer, and ends the streaming.
    pub(super) async fn finish(&self, api: &Api, spans: &[Span]) -> Result<()> {
        self.update(api, spans).await?;
        let settings = json!({"config": {"streaming_mode": false}}).to_string();
        let body = json!({"settings": settings, "sequence": self.sequence() + 1});
        // A failure does no harm: the answer is whole, and a card left open closes by itself.
        let _ = api.call(Method::PATCH, &format!("{}/settings", self.path()), &body).await;
        Ok(())
    }

    fn path(&self) -> String {
        format!("cardkit/v1/cards/{}", url_encode(&self.id))
    }

    /// Each change to a card needs a higher number than the last. The card's age in milliseconds
    /// gives one without any counter to store, even after a restart.
    fn sequence(&self) -> i64 {
        let age = Timestamp::now().as_millisecond().saturating_sub(self.created_at_millis);
        age.clamp(1, i64::from(i32::MAX) - 1)
    }
}

impl fmt::Display for Card {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message_id = self.message_id.as_deref().unwrap_or_default();
        write!(formatter, "{} {} {message_id}", self.id, self.created_at_millis)
    }
}
