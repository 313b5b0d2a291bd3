//! Ties answers to their sources. The embedded model's values come from the attachments' text, and
//! any other model's are looked for in it.

mod question;
mod sources;
mod value;

use damda_core::{Content, Finish, ModelError, ModelErrorKind, Reply, Usage};

pub use value::Incomplete;

use crate::attempts::Attempts;
use crate::error::Result;

impl Attempts<'_> {
    fn note(&mut self, note: String) {
        self.listener.notice(&note);
        self.report.notes.push(note);
    }

    /// A reply that no model wrote.
    fn own_reply(&mut self, text: String) -> Reply {
        self.report.cost_usd.get_or_insert(0.0);
        let usage = Some(Usage::default());
        Reply {
            content: vec![Content::Text(text)],
            usage,
            finish: Finish::Complete,
            notes: Vec::new(),
            broken_calls: Vec::new(),
        }
    }
}

/// Searching a long document takes too long for an async thread.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| {
        ModelError::new(ModelErrorKind::Rejected, "the search of the text failed").into()
    })
}
