//! An unfinished answer, as a streaming card. A card on show is named by its id and the millisecond
//! when it was made.

use damda_core::channel::{Address, Span};
use jiff::Timestamp;
use reqwest::Method;
use serde_json::json;

use super::Lark;
use super::outgoing::markdown;
use crate::Result;
use crate::web::{given, segment};

const ELEMENT: &str = "answer";

/// A card's changes must have rising numbers. Its age gives them, across restarts too.
fn path_and_sequence(card: &str) -> (String, i64) {
    let (id, made) = card.split_once(' ').unwrap_or_default();
    let age = Timestamp::now().as_millisecond().saturating_sub(made.parse().unwrap_or(0));
    (format!("cardkit/v1/cards/{}", segment(id)), age.clamp(1, i64::from(i32::MAX) - 1))
}

impl Lark {
    pub(super) async fn show_card(&self, to: &Address, spans: &[Span]) -> Result<String> {
        let made = Timestamp::now().as_millisecond();
        let elements =
            [json!({"tag": "markdown", "element_id": ELEMENT, "content": markdown(spans)?})];
        let card = json!({"schema": "2.0", "config": {"streaming_mode": true}, "body": {"elements": elements}});
        let body = json!({"type": "card_json", "data": card.to_string()});
        let created = self.call(Method::POST, "cardkit/v1/cards", &body).await?;
        let id = given(&created["data"]["card_id"]).ok_or_else(|| self.0.web.garbled())?;
        self.create_message(
            to,
            "interactive",
            &json!({"type": "card", "data": {"card_id": id}}),
            id,
        )
        .await?;
        Ok(format!("{id} {made}"))
    }

    pub(super) async fn write_card(&self, card: &str, spans: &[Span]) -> Result<()> {
        let (path, sequence) = path_and_sequence(card);
        let body = json!({"content": markdown(spans)?, "sequence": sequence});
        self.call(Method::PUT, &format!("{path}/elements/{ELEMENT}/content"), &body).await.map(drop)
    }

    pub(super) async fn finish_card(&self, card: &str, spans: &[Span]) -> Result<()> {
        self.write_card(card, spans).await?;
        let (path, sequence) = path_and_sequence(card);
        let settings = json!({"config": {"streaming_mode": false}}).to_string();
        let body = json!({"settings": settings, "sequence": sequence + 1});
        // The answer is whole by now, and a card that is left open closes by itself.
        let _ = self.call(Method::PATCH, &format!("{path}/settings"), &body).await;
        Ok(())
    }
}
