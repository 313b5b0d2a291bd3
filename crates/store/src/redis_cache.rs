//! The shared cache in Redis. After a failure it is left alone for a while, so no turn waits on it twice.
//!
//! The crate's `ConnectionManager` keeps a connection that times out, so it would never find a
//! server that has moved to another machine.

use std::num::NonZeroU32;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use damda_core::{ConversationId, Message, MessageId, Part, Role, Status, Usage};
use jiff::Timestamp;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, Cmd, FromRedisValue};
use serde::{Deserialize, Serialize};

use crate::{Result, SharedCache, StoreError, Window};

const ANSWER_WITHIN: Duration = Duration::from_millis(300);
const CONNECT_WITHIN: Duration = Duration::from_secs(1);
const LEFT_ALONE_FOR: Duration = Duration::from_secs(5);
const WINDOW_KEPT_SECS: u32 = 1800;
/// The generic cell rate algorithm, as each server uses alone. The key holds when the bucket is empty.
const COUNT_REQUEST: &str = "
    local time = redis.call('TIME')
    local now = time[1] * 1000000 + time[2]
    local empty = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now) + tonumber(ARGV[1])
    if empty - now > 60000000 then return empty - now - 60000000 end
    redis.call('SET', KEYS[1], string.format('%.0f', empty), 'EX', 61)
    return 0";

/// A Redis or Valkey server.
pub struct Redis {
    client: Client,
    link: Mutex<Link>,
}

enum Link {
    Up(MultiplexedConnection),
    /// Nobody tries to connect before this time.
    Down(Instant),
}

/// The version in its key changes with this form.
#[derive(Serialize, Deserialize)]
struct Cached(u64, Vec<CachedMessage>);

#[derive(Serialize, Deserialize)]
struct CachedMessage(
    MessageId,
    u64,
    Role,
    Option<String>,
    Vec<Part>,
    Status,
    Option<Usage>,
    Option<String>,
    Timestamp,
    bool,
);

fn window_key(conversation: &ConversationId) -> String {
    format!("damda:window:2:{conversation}")
}

impl Redis {
    /// It connects when it is first used.
    pub fn new(url: &str) -> Result<Self> {
        let wrong = |_| {
            StoreError::Refused(
                "cache_url: write it as redis://HOST:PORT, or rediss:// for TLS".into(),
            )
        };
        Ok(Self {
            client: Client::open(url.trim()).map_err(wrong)?,
            link: Mutex::new(Link::Down(Instant::now())),
        })
    }

    fn link(&self) -> MutexGuard<'_, Link> {
        self.link.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn connect(&self) -> redis::RedisResult<MultiplexedConnection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECT_WITHIN))
            .set_response_timeout(Some(ANSWER_WITHIN));
        let connection = self.client.get_multiplexed_async_connection_with_config(&config).await?;
        *self.link() = Link::Up(connection.clone());
        Ok(connection)
    }

    async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Option<T> {
        let known = match &mut *self.link() {
            Link::Up(connection) => Some(connection.clone()),
            Link::Down(until) if Instant::now() < *until => return None,
            Link::Down(until) => {
                *until = Instant::now() + LEFT_ALONE_FOR;
                None
            }
        };
        let asking = async {
            match known {
                Some(mut connection) => command.query_async(&mut connection).await,
                None => command.query_async(&mut self.connect().await?).await,
            }
        };
        let error = match asking.await {
            Ok(answer) => return Some(answer),
            Err(error) => error,
        };
        if let Link::Up(_) =
            std::mem::replace(&mut *self.link(), Link::Down(Instant::now() + LEFT_ALONE_FOR))
        {
            tracing::warn!(%error, "Redis is not used until it answers again");
        }
        None
    }
}

#[async_trait]
impl SharedCache for Redis {
    /// Only its messages are kept, since the database gives the rest with its revision.
    async fn window(&self, conversation: &ConversationId) -> Option<Window> {
        let bytes: Vec<u8> =
            self.ask::<Option<_>>(redis::cmd("GET").arg(window_key(conversation))).await??;
        let Cached(revision, messages) = serde_json::from_slice(&bytes).ok()?;
        let messages = messages.into_iter().map(
            |CachedMessage(
                id,
                seq,
                role,
                name,
                parts,
                status,
                usage,
                model,
                time,
                is_interrupted,
            )| {
                let mut message = Message::known(id, role, parts, time);
                message.is_interrupted = is_interrupted;
                message.seq = seq;
                message.name = name;
                message.status = status;
                message.usage = usage;
                message.model = model;
                message
            },
        );
        Some(Window { revision, messages: messages.collect(), ..Window::default() })
    }

    async fn put_window(&self, conversation: &ConversationId, window: Option<&Window>) {
        let mut command = redis::cmd(if window.is_some() { "SET" } else { "DEL" });
        command.arg(window_key(conversation));
        if let Some(window) = window {
            let messages = window.messages.iter().cloned().map(|message| {
                let Message {
                    id,
                    seq,
                    role,
                    name,
                    parts,
                    status,
                    usage,
                    model,
                    created_at,
                    is_interrupted,
                    ..
                } = message;
                CachedMessage(
                    id,
                    seq,
                    role,
                    name,
                    parts,
                    status,
                    usage,
                    model,
                    created_at,
                    is_interrupted,
                )
            });
            let bytes = serde_json::to_vec(&Cached(window.revision, messages.collect()));
            command.arg(bytes.unwrap_or_default()).arg("EX").arg(WINDOW_KEPT_SECS);
        }
        self.ask::<()>(&command).await;
    }

    async fn count_request(&self, spender: &str, a_minute: NonZeroU32) -> Option<Duration> {
        let key = format!("damda:requests:{spender}");
        let spacing_micros = 60_000_000 / a_minute.get();
        self.ask(redis::cmd("EVAL").arg(COUNT_REQUEST).arg(1).arg(key).arg(spacing_micros))
            .await
            .map(Duration::from_micros)
    }

    async fn check(&self) -> Result<String> {
        let place = self.client.get_connection_info().addr().to_string();
        let ping = redis::cmd("PING");
        if self.ask::<()>(&ping).await.is_none() {
            let again = async { ping.query_async::<()>(&mut self.connect().await?).await };
            again.await.map_err(|error| {
                StoreError::Unavailable(format!("Redis at {place} does not answer ({error})"))
            })?;
        }
        Ok(format!("Redis at {place}"))
    }
}
