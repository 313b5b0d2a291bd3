//! What all chat channels share. A desk stores each message, and only then lets the network forget
//! it; each lane then answers its messages in order, and sends the replies.

mod access;
mod answer;
mod batch;
mod commands;
mod fetch;
mod inbox;
mod lane;
mod markdown;
mod outbox;
mod progress;
mod quotes;
mod replies;
mod split;
mod tenure;
mod upload;

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError, RwLock, Weak};
use std::time::{Duration, Instant};

use damda_core::channel::{Address, Channel, ChannelError, ChannelFault, Manner, Webhook};
use damda_core::{Accepts, MediaRef, OwnerId};
use damda_store::Lane;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::inbox::Slot;
use self::tenure::Tenure;
use crate::{Catalog, Engine, Language, Phrase, Quotas};

/// The rest wait on disk.
const TURNS_AT_ONCE: usize = 256;
/// Longer than any network goes on repeating a message.
const REMEMBERED_FOR: SignedDuration = SignedDuration::from_hours(8 * 24);
/// For messages that a webhook brought to another server.
const LOOK_EVERY: Duration = Duration::from_millis(500);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// For a network that ends every connection at once, and calls it routine.
const BETWEEN_CONNECTIONS: Duration = Duration::from_millis(500);
const WRONG_TOKEN_PAUSE: Duration = Duration::from_secs(300);

type Linker = Box<dyn Fn(&OwnerId, &MediaRef) -> Option<String> + Send + Sync>;

/// What every channel's desk works with.
pub struct Office {
    /// Runs the turns.
    pub engine: Arc<Engine>,
    /// The models.
    pub catalog: Arc<dyn Catalog>,
    /// Each person's limits.
    pub quotas: Arc<Quotas>,
    /// Of the bot's own messages.
    pub language: Language,
    /// A signed link to a stored file, if the server has a public address.
    pub link: Linker,
    /// The work that stopping waits for.
    pub tasks: TaskTracker,
    /// Cancelled when no more work is to begin.
    pub closing: CancellationToken,
    /// Cancelled when running work is to be left for the next start.
    pub aborting: CancellationToken,
    /// The channels that are open.
    pub desks: Desks,
}

/// Each open channel, by its name.
#[derive(Default)]
pub struct Desks(RwLock<HashMap<String, Weak<Desk>>>);

/// How a channel is doing on this server.
pub enum ChannelState {
    /// It is connected, or connecting.
    Running,
    /// It failed for this cause, and will be tried again.
    Down(String),
    /// Another server holds it.
    Standby,
}

/// What the configuration says of one channel.
pub struct Rules {
    /// The senders and groups that need no pairing code.
    pub allow: Vec<String>,
    /// The senders who may change the model and approve people.
    pub admins: Vec<String>,
    /// Whether a group's messages are answered even when they do not name the bot.
    pub always_responds: bool,
    /// In place of the network's own limit.
    pub max_download_bytes: Option<u64>,
    /// The files that can be sent.
    pub accepts: Accepts,
}

struct Desk {
    office: Arc<Office>,
    name: String,
    channel: Box<dyn Channel>,
    manner: Manner,
    tenure: Tenure,
    rules: Rules,
    /// Each lane that has a task, and how to tell it that more has arrived.
    lanes: Mutex<HashMap<Lane, watch::Sender<()>>>,
    turn_slots: Semaphore,
    pace: DefaultDirectRateLimiter,
    /// Why it is down, while it waits to try again.
    trouble: Mutex<Option<String>>,
}

impl Office {
    /// Starts answering on a channel. With a shared database, it does so while it has the
    /// lease; otherwise only one process may open each name.
    pub fn open(self: &Arc<Self>, name: &str, channel: Box<dyn Channel>, rules: Rules) {
        let manner = channel.manner();
        let rate = NonZeroU32::new(manner.sends_a_sec).unwrap_or(NonZeroU32::MIN);
        let desk = Arc::new(Desk {
            office: self.clone(),
            name: name.to_owned(),
            channel,
            manner,
            tenure: Tenure::new(self.engine.store.is_shared()),
            rules,
            lanes: Mutex::default(),
            trouble: Mutex::default(),
            turn_slots: Semaphore::new(TURNS_AT_ONCE),
            pace: RateLimiter::direct(Quota::per_second(rate).allow_burst(NonZeroU32::MIN)),
        });
        let mut desks = self.desks.0.write().unwrap_or_else(PoisonError::into_inner);
        desks.insert(name.to_owned(), Arc::downgrade(&desk));
        tokio::spawn(desk.clone().keep_lease());
        let working = async move {
            loop {
                desk.tenure.begins().await;
                tokio::select! {
                    biased;
                    () = desk.tenure.ends() => {}
                    _ = async { tokio::join!(desk.clone().listen(), desk.tidy()) } => {}
                }
            }
        };
        self.tasks.spawn(self.closing.clone().run_until_cancelled_owned(working));
    }

    fn desk(&self, name: &str) -> Option<Arc<Desk>> {
        self.desks.0.read().unwrap_or_else(PoisonError::into_inner).get(name)?.upgrade()
    }

    /// Hands the channels over, once their work has ended.
    pub async fn close(&self) {
        let desks: Vec<_> = self
            .desks
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .values()
            .filter_map(Weak::upgrade)
            .collect();
        for desk in desks {
            desk.give_up_lease().await;
        }
    }

    /// How the channel of this name is doing.
    pub fn state(&self, name: &str) -> ChannelState {
        let Some(desk) = self.desk(name).filter(|desk| desk.tenure.holds()) else {
            return ChannelState::Standby;
        };
        let trouble = desk.trouble.lock().unwrap_or_else(PoisonError::into_inner).clone();
        trouble.map_or(ChannelState::Running, ChannelState::Down)
    }

    /// Hands a request to the channel of this name, if that is open.
    pub async fn webhook(
        &self,
        name: &str,
        call: Webhook<'_>,
    ) -> Option<Result<String, ChannelError>> {
        let desk = self.desk(name)?;
        Some(desk.channel.webhook(call, &Slot(desk.clone())).await)
    }
}

/// How long to wait before trying again, after this many failures in a row.
fn pause(error: &ChannelError, failures: u32) -> Duration {
    match error.kind {
        ChannelFault::Unauthorized => WRONG_TOKEN_PAUSE,
        ChannelFault::Unavailable(Some(asked)) => asked,
        _ => LONGEST_PAUSE.min(Duration::from_millis(500 << failures.min(10))),
    }
}

impl Desk {
    fn say(&self, phrase: Phrase<'_>) -> String {
        self.office.language.say(phrase)
    }

    fn lane(&self, address: &Address) -> Lane {
        let thread = address.thread.iter().map(|thread| format!("/{thread}"));
        Lane {
            channel: self.name.clone(),
            name: address.chat.clone() + &thread.collect::<String>(),
        }
    }

    async fn listen(self: Arc<Self>) {
        let mut failures = 0;
        loop {
            let (began, inbox) = (Instant::now(), Slot(self.clone()));
            let Err(error) = self.channel.listen(&inbox).await else {
                tokio::time::sleep(BETWEEN_CONNECTIONS.saturating_sub(began.elapsed())).await;
                continue;
            };
            failures = if began.elapsed() > LONGEST_PAUSE { 0 } else { failures + 1 };
            let wait = pause(&error, failures);
            tracing::error!(channel = self.name, %error, retry_secs = wait.as_secs(), "a channel is down");
            *self.trouble.lock().unwrap_or_else(PoisonError::into_inner) = Some(error.message);
            tokio::time::sleep(wait).await;
            self.trouble.lock().unwrap_or_else(PoisonError::into_inner).take();
        }
    }

    /// Takes up what other processes have left, and forgets old ids.
    async fn tidy(self: &Arc<Self>) {
        let (store, mut next_prune) = (&self.office.engine.store, Instant::now());
        loop {
            let tidying = async {
                store.busy_lanes(&self.name).await?.into_iter().for_each(|lane| self.wake(lane));
                if Instant::now() >= next_prune {
                    store.prune_mailboxes(Timestamp::now() - REMEMBERED_FOR).await?;
                    next_prune = Instant::now() + PRUNE_EVERY;
                }
                Ok::<_, damda_store::StoreError>(if store.is_shared() {
                    LOOK_EVERY
                } else {
                    PRUNE_EVERY
                })
            };
            let wait = tidying.await.unwrap_or_else(|error| {
                tracing::error!(channel = self.name, %error, "waiting messages were not read");
                lane::AFTER_STORE_ERROR
            });
            tokio::time::sleep(wait).await;
        }
    }
}
