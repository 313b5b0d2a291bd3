//! What goes into reading an export, and what comes out.

use damda_core::Message;
use jiff::tz::TimeZone;

use crate::MemoryError;
use crate::error::Result;

/// What an export does not say itself.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// The zone of a chat app's times.
    pub timezone: TimeZone,
    /// The owner's own name in a chat app's export.
    pub own_name: Option<String>,
    /// Whether `01/02/2025` is in February. It is needed only if no date in the export shows it.
    pub is_day_first: Option<bool>,
    /// The most text that an archive may unpack to.
    pub max_unpacked_bytes: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            timezone: TimeZone::UTC,
            own_name: None,
            is_day_first: None,
            max_unpacked_bytes: u64::MAX,
        }
    }
}

/// One message of an export. Its id is the same each time that the export is read.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Exported {
    /// A name for its conversation.
    pub conversation: String,
    /// That conversation's title.
    pub title: String,
    /// The message.
    pub message: Message,
    /// Whether the owner wrote it, so that it may be read for their profile.
    pub is_own: bool,
}

/// What an export turned out to be.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The product that wrote it.
    pub product: &'static str,
    /// How many pictures and other files it names. They are not read.
    pub files_left_out: u64,
}

pub(super) type Each<'a> = &'a mut dyn FnMut(Exported) -> Result<()>;

pub(super) fn invalid(cause: impl std::fmt::Display) -> MemoryError {
    MemoryError::Invalid(cause.to_string())
}
