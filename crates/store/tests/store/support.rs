//! Messages, conversations and turns for the tests.

use std::time::Duration;

use damda_core::{ContentHash, ConversationId, MediaRef, Message, OwnerId, Part, Role, Status};
use damda_store::{Lease, NewTurn, OwnerName, Page, Store};
use serde_json::json;

/// A lease that outlasts any test. The store takes a much longer hold for a sign of a wrong clock.
pub const LONG: Duration = Duration::from_secs(100);

/// PostgreSQL's text takes no NUL, and `?` is a placeholder.
pub const ODD: &str = "a\0b\u{1}0\u{1}1 ?1 '%_ 한글";

pub fn said(role: Role, text: &str) -> Message {
    Message::new(role, vec![Part::text(text)])
}

pub fn question(text: &str) -> NewTurn {
    said(Role::User, text).into()
}

pub fn photo(content: &str) -> Message {
    let media = MediaRef::new(ODD, "image/png", ContentHash::of(content), 1);
    Message::new(Role::User, vec![Part::Media(media), Part::text(ODD)])
}

pub async fn owner(store: &Store) -> OwnerId {
    store.ensure_owner(&OwnerName::default()).await.unwrap()
}

pub async fn conversation(store: &Store) -> ConversationId {
    store.ensure_conversation(&owner(store).await, Some("trip")).await.unwrap().id
}

pub async fn finish(store: &Store, lease: &Lease, reply: &str) {
    store.finish_turn(lease, &said(Role::Assistant, reply), json!({})).await.unwrap();
}

/// Stores a whole turn.
pub async fn exchange(store: &Store, id: &ConversationId, turn: NewTurn, reply: &str) {
    finish(store, &store.accept_turn(id, turn, LONG).await.unwrap(), reply).await;
}

pub async fn history(store: &Store, id: &ConversationId) -> Vec<(String, Status)> {
    let messages = store.messages(id, Page::after(0, 1000)).await.unwrap();
    messages.iter().map(|message| (message.text(), message.status)).collect()
}

pub async fn statuses(store: &Store, id: &ConversationId) -> Vec<Status> {
    history(store, id).await.into_iter().map(|(_, status)| status).collect()
}

pub fn texts(messages: &[Message]) -> Vec<String> {
    let mark = |message: &Message| if message.is_interrupted { " (interrupted)" } else { "" };
    messages.iter().map(|message| message.text() + mark(message)).collect()
}

/// The messages that a prompt would be made from.
pub async fn window_texts(store: &Store, id: &ConversationId) -> Vec<String> {
    texts(&store.window(id, None, 100).await.unwrap().messages)
}
