//! The sample values, inbox and loopback server that the unit tests share.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use damda_core::Kind;
use damda_core::channel::{
    Address, Change, Inbox, Incoming, Sending, Span, Storage, Style, Upload,
};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::account::Account;
use crate::error::Result;

/// The first reply to a message, with no preview before it.
pub(crate) const FIRST_REPLY: Sending<'static> =
    Sending { key: "key1", preview: None, number: 1, is_late: false };

pub(crate) fn span(text: &str, styles: &[Style]) -> Span {
    Span { text: text.into(), styles: styles.into() }
}

/// A text with every style, and with characters that each kind of markup must escape.
pub(crate) fn styled_text() -> Vec<Span> {
    vec![
        span("Plain *a* <b> & ", &[]),
        span("bold ", &[Style::Bold]),
        span("both", &[Style::Bold, Style::Italic]),
        span(", ", &[]),
        span("old", &[Style::Struck]),
        span(", ", &[]),
        span("a_b", &[Style::Code]),
        span(" and ", &[]),
        span("a link", &[Style::Link("https://example.org/a_(b)".into())]),
        span("\n", &[]),
        span("two\nlines", &[Style::Quote]),
        span("\n", &[]),
        span("if a < b:\n    pass", &[Style::Block("python".into())]),
    ]
}

pub(crate) fn voice_file() -> Upload {
    Upload {
        kind: Kind::Audio,
        name: "voice.ogg".into(),
        mime: "audio/ogg".into(),
        data: "OggS".into(),
        duration: None,
        cover: None,
        urls: None,
    }
}

/// Message 7 in chat 42, which is a direct chat.
pub(crate) fn direct_chat() -> Address {
    Address { chat: "42".into(), message: "7".into(), ..Address::default() }
}

/// Message 7 in thread 3 of group 42.
pub(crate) fn group_thread() -> Address {
    Address { thread: Some("3".into()), is_group: true, ..direct_chat() }
}

/// Starts a loopback server that gives these statuses and bodies in order. It returns an account
/// that points to the server, and a receiver of each request's method, path and body.
pub(crate) async fn serve(replies: Vec<(u16, Value)>) -> (Account, UnboundedReceiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let account = Account {
        base_url: format!("http://{}", listener.local_addr().unwrap()).parse().ok(),
        token: Some("1:token".into()),
        app_id: Some("102030".into()),
        app_secret: Some("app-secret".into()),
        phone_number_id: Some("555".into()),
        verify_token: Some("open sesame".into()),
        storage: Some(Arc::new(MemoryStorage::default())),
        ..Account::default()
    };
    let (sender, requests) = unbounded_channel();
    tokio::spawn(async move {
        for (status, body) in replies {
            let mut stream = BufReader::new(listener.accept().await.unwrap().0);
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                assert_ne!(stream.read_line(&mut head).await.unwrap(), 0);
            }
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            let mut request_body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
            stream.read_exact(&mut request_body).await.unwrap();
            let target = head.split(" HTTP/").next().unwrap();
            // A test need not keep the receiver.
            let _ = sender.send(format!("{target} {}", String::from_utf8_lossy(&request_body)));
            let reply = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}");
            stream.write_all(reply.as_bytes()).await.unwrap();
        }
    });
    (account, requests)
}

/// Gives the requests that the server has had so far.
pub(crate) fn received(requests: &mut UnboundedReceiver<String>) -> Vec<String> {
    std::iter::from_fn(|| requests.try_recv().ok()).collect()
}

/// Gives an object with the top-level fields of `changes` added or replaced.
pub(crate) fn merged(mut object: Value, changes: Value) -> Value {
    let Value::Object(changes) = changes else { panic!("the changes are not an object") };
    object.as_object_mut().unwrap().extend(changes);
    object
}

/// An inbox that keeps in memory what it is given.
#[derive(Default)]
pub(crate) struct RecordingInbox {
    pub(crate) messages: Mutex<Vec<Incoming>>,
    pub(crate) cursor: Mutex<Option<String>>,
}

impl RecordingInbox {
    pub(crate) fn texts(&self) -> Vec<String> {
        self.messages.lock().unwrap().iter().map(|message| message.content.text.clone()).collect()
    }
}

#[async_trait]
impl Inbox for RecordingInbox {
    async fn take(&self, messages: Vec<Incoming>, cursor: Option<String>) -> Result<()> {
        self.messages.lock().unwrap().extend(messages);
        if cursor.is_some() {
            *self.cursor.lock().unwrap() = cursor;
        }
        Ok(())
    }

    async fn place(&self) -> Result<Option<String>> {
        Ok(self.cursor.lock().unwrap().clone())
    }

    async fn undelivered(&self, _chat: &str, _message: &str, cause: &str) -> Result<()> {
        panic!("no test expects a failed delivery: {cause}")
    }

    async fn admits(&self, _sender: &str) -> Result<bool> {
        Ok(true)
    }
}

#[derive(Default)]
struct MemoryStorage(Mutex<BTreeMap<String, String>>);

#[async_trait]
impl Storage for MemoryStorage {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        Ok(self.0.lock().unwrap().get(key).cloned())
    }

    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        let all = self.0.lock().unwrap().clone().into_iter();
        Ok(all.filter(|(key, _)| key.starts_with(prefix)).collect())
    }

    async fn write(&self, changes: Vec<Change>) -> Result<()> {
        let mut values = self.0.lock().unwrap();
        for change in changes {
            match change {
                Change::Put(key, value) | Change::PutBriefly(key, value) => {
                    values.insert(key, value)
                }
                Change::Remove(key) => values.remove(&key),
            };
        }
        Ok(())
    }
}
