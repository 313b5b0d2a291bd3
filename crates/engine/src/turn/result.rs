//! What comes out of a turn.

use damda_core::{Conversation, MediaRef, Message, MessageId};
use damda_media::{Fitted, FittedPart, Input, MediaError, Source};

use crate::maintenance::Job;
use crate::report::Report;

/// A finished turn.
#[derive(Clone)]
pub struct TurnResult {
    /// Where it is stored. That of a stateless turn only names the owner.
    pub conversation: Conversation,
    /// The id of the question, if it is stored.
    pub question: Option<MessageId>,
    /// The model's message.
    pub reply: Message,
    /// The message's files.
    pub files: Vec<GeneratedFile>,
    /// What was done along the way.
    pub report: Report,
    /// Whether it was given before, under the same idempotency key.
    pub is_repeat: bool,
    pub(crate) maintenance: Option<Job>,
}

/// A picture or sound that a model made.
#[derive(Clone)]
pub struct GeneratedFile {
    /// What history holds of it.
    pub media: MediaRef,
    /// The file as the model made it.
    pub original: Input,
    /// The form that the channel takes; an error if there is none, and the original must be
    /// offered.
    pub fitted: Result<Fitted, MediaError>,
}

impl GeneratedFile {
    /// The bytes to send, with their media type and extension.
    pub fn file(&self) -> (&Source, &str, &str) {
        let fitted =
            self.fitted.iter().flat_map(|fitted| &fitted.parts).find_map(|part| match part {
                FittedPart::File { format, source, .. } => {
                    Some((source, format.mime(), format.extension()))
                }
                _ => None,
            });
        let (_, extension) = self.media.name.rsplit_once('.').unwrap_or_default();
        fitted.unwrap_or((self.original.source(), &self.media.mime, extension))
    }
}
