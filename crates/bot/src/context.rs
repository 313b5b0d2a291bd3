//! What a channel's runner is given.

use std::sync::Arc;

use damda_core::{Accepts, MediaRef, OwnerId};
use damda_engine::{Catalog, Engine, Language, Quotas};
use damda_store::Store;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

type Linker = Box<dyn Fn(&OwnerId, &MediaRef) -> Option<String> + Send + Sync>;

/// What every channel works with.
pub struct BotContext {
    /// Runs the turns.
    pub engine: Arc<Engine>,
    /// Holds the inbox, the outbox and the pairing codes. Conversations are the engine's.
    pub store: Arc<Store>,
    /// The models.
    pub catalog: Arc<dyn Catalog>,
    /// Each person's limits.
    pub quotas: Arc<Quotas>,
    /// The language of the bot's own messages.
    pub language: Language,
    /// A signed link to a stored file, if the server has a public address.
    pub link: Linker,
    /// That address, without a final slash.
    pub public_url: Option<String>,
    /// The work that stopping waits for.
    pub tasks: TaskTracker,
    /// Cancelled when no more work is to begin.
    pub closing: CancellationToken,
    /// Cancelled when running work is to be left for the next start.
    pub aborting: CancellationToken,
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
