//! One turn of a conversation in Damda. Read `turn.rs` first.
//!
//! This crate is internal: its API changes without notice.

mod admit;
mod ask;
mod attempts;
mod background;
mod catalog;
mod chat_command;
mod deliver;
mod desk;
mod erasing;
mod error;
mod export;
mod extract;
mod history;
mod inspect;
mod lease;
mod meter;
mod metered;
mod models;
mod payer;
mod people;
mod phrases;
mod prompt;
mod question;
mod quota;
mod readings;
mod relay;
mod render;
mod repeat;
mod report;
mod report_text;
mod resent;
mod spending;
mod stop;
mod tool_loop;
mod turn;
mod upkeep;
mod upkeep_queue;

use std::sync::Arc;
use std::time::Duration;

use damda_core::{OwnerId, Usage};
use damda_media::{Fetcher, Media};
use damda_memory::Memory;
use damda_store::{Call, MediaFiles, OwnerName, SharedCache, Store, StoreError};
use jiff::tz::TimeZone;
use moka::sync::Cache;

pub use background::VisionModel;
pub use catalog::Catalog;
pub use chat_command::ChatCommand;
pub use damda_extract::{Evidence, Extraction, Missing, Schema};
pub use deliver::Made;
pub use desk::{ChannelState, Office, Rules};
pub use erasing::Holder;
pub use error::TurnError;
pub use export::{ExportedFile, Line, MissingFile};
pub use extract::Incomplete;
pub use inspect::{Excerpt, Inspection};
pub use metered::{Metered, tokens_of_speech};
pub use models::Models;
pub use payer::{Charge, Payer};
pub use phrases::{Language, Phrase};
pub use question::{Answer, Attachment, Item, Listener, Question, Said, Task};
pub use quota::{DailyLimit, Exceeded, Quotas, Rations};
pub use report::{AttachmentReport, CutShort, Report, Tokens};
pub use report_text::describe;
pub use spending::{DAYS_IN_A_CHAT, Spent, cost, describe_spending, spending};

const RELAYED_COPIES_BYTES: u64 = 64 << 20;
/// How long what another process may change is taken from memory.
const TRUSTED_FOR: Duration = Duration::from_secs(60);

/// Runs turns. It is shared by every channel.
pub struct Engine {
    /// The database.
    pub store: Arc<dyn Store>,
    /// The attachments' originals.
    pub files: Arc<dyn MediaFiles>,
    /// Fits attachments.
    pub media: Media,
    /// The same, for turns that keep nothing: its results stay in memory.
    pub relay_media: Media,
    /// Gets attachments by URL; only public ones, unless it is replaced.
    pub fetcher: Fetcher,
    /// Chooses what the model is given of the past. It uses the same database.
    pub memory: Memory,
    /// Where servers count requests together.
    pub shared_cache: Option<Arc<dyn SharedCache>>,
    /// The operator's instructions to the model.
    pub system_prompt: String,
    /// Decides what today's date is.
    pub timezone: TimeZone,
    /// Whether the data has moved to another database, which may have originals in the same place.
    pub has_moved: bool,
    owners: Cache<OwnerName, OwnerId>,
    token_ratios: Cache<String, f64>,
    lines: lease::Lines,
    meter: Arc<meter::Meter>,
    repeats: repeat::Repeats,
    tool_loops: tool_loop::ToolLoops,
    upkeep_queue: upkeep_queue::UpkeepQueue,
}

impl Engine {
    /// An engine with no system prompt, on UTC.
    pub fn new(
        store: Arc<dyn Store>,
        files: Arc<dyn MediaFiles>,
        media: Media,
        memory: Memory,
    ) -> Self {
        Self {
            meter: meter::Meter::new(store.clone()),
            relay_media: media
                .clone()
                .with_cache(damda_media::Cache::in_memory(RELAYED_COPIES_BYTES)),
            fetcher: Fetcher::new(media.settings().largest_file()),
            media: readings::shared_through(&store, media),
            store,
            files,
            memory,
            shared_cache: None,
            system_prompt: String::new(),
            timezone: TimeZone::UTC,
            has_moved: false,
            owners: Cache::builder().max_capacity(10_000).time_to_live(TRUSTED_FOR).build(),
            token_ratios: Cache::builder().max_capacity(1000).time_to_live(TRUSTED_FOR).build(),
            lines: lease::Lines::default(),
            repeats: repeat::Repeats::new(),
            tool_loops: tool_loop::ToolLoops::new(),
            upkeep_queue: upkeep_queue::UpkeepQueue::new(),
        }
    }

    /// The owner of that name, created if need be.
    pub async fn owner(&self, name: &OwnerName) -> Result<OwnerId, StoreError> {
        if let Some(owner) = self.owners.get(name) {
            return Ok(owner);
        }
        let owner = self.store.ensure_owner(name).await?;
        self.owners.insert(name.clone(), owner.clone());
        Ok(owner)
    }

    /// Records a reply that was paid for and cannot be used.
    fn discarded(&self, owner: &OwnerId, model: &str, usage: Option<Usage>) {
        let (owner, model) = (owner.clone(), model.to_owned());
        self.meter.add(Call {
            owner,
            purpose: "discarded",
            model,
            usage: usage.unwrap_or_default(),
        });
    }

    /// Returns once every call so far is on disk.
    pub async fn flush_usage(&self) {
        self.meter.flush().await;
    }
}
