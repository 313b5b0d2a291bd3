//! The ids and limits from which a turn's prompt can be put together again.

use damda_core::{Accepts, ContentHash, MediaRef, Message, MessageId};
use damda_media::Input;
use damda_memory::Context;
use serde::{Deserialize, Serialize};

const MAX_RESENT: usize = 12;

/// It is stored beside the report's own fields.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trail {
    pub(crate) question: Option<MessageId>,
    /// The place of each file among the question's parts, and the limits that it was fitted to.
    pub(crate) files: Vec<(usize, Accepts)>,
    pub(crate) describer: Option<String>,
    /// With how many of its bytes fitted.
    pub(crate) summary: Option<(MessageId, usize)>,
    /// For each recalled message: its conversation's id, the part, the first byte and the length.
    pub(crate) excerpts: Vec<(String, usize, usize, usize)>,
    /// What the model did not get of the question's files, each with its file's name.
    pub(crate) losses: Vec<(String, String)>,
    /// Each long file that passages were sent of, with their indexes and their limits.
    pub(crate) passages: Vec<(ContentHash, Vec<usize>, Accepts)>,
    /// The earlier files that were in the prompt again.
    pub(crate) resent: Vec<ContentHash>,
    /// The files of each earlier message in the prompt, the newest first and recalled ones last.
    /// This and the next two serve the turn's search for evidence, and are not stored.
    #[serde(skip)]
    pub(crate) earlier_files: Vec<Vec<MediaRef>>,
    /// The names of the recalled ones.
    #[serde(skip)]
    pub(crate) recalled_files: Vec<String>,
    /// What people and tools wrote earlier in the prompt, if the turn has a schema.
    #[serde(skip)]
    pub(crate) earlier_words: String,
    /// The new message's files that the prompt has only as outlines.
    #[serde(skip)]
    pub(crate) own_outlines: Vec<Input>,
    /// Those of earlier messages, the newest first.
    #[serde(skip)]
    pub(crate) earlier_outlines: Vec<Input>,
}

impl Trail {
    pub(crate) fn remember(&mut self, question: &Message, context: &Context) {
        self.question = Some(question.id.clone());
        self.summary = context.summary_id.clone().zip(context.summary.as_ref().map(String::len));
        let excerpts = context.recalled.iter().map(|found| {
            (found.conversation.id.to_string(), found.place.0, found.place.1, found.excerpt.len())
        });
        self.excerpts = excerpts.collect();
        // Recalled ones come last, and are the ones that a reader cannot see above.
        let earlier = self.earlier_files.iter().flatten().rev().take(MAX_RESENT);
        self.resent = earlier.map(|media| media.hash).collect();
    }
}
