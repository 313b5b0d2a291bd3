//! What finding and checking a turn's values works with.

use damda_core::{Content, Finish, ModelError, ModelErrorKind, Reply, Usage};
use damda_extract::{Evidence, Locale};

use super::sources::TurnFiles;
use crate::call::ModelCaller;
use crate::error::Result;
use crate::target::Target;

pub(crate) struct Extractor<'a, 'c> {
    pub(crate) caller: &'a mut ModelCaller<'c>,
    pub(crate) target: &'a Target,
    pub(crate) files: TurnFiles<'a>,
    pub(crate) locale: Locale,
}

impl Extractor<'_, '_> {
    /// A reply that no model wrote.
    pub(super) fn own_reply(&mut self, text: String) -> Reply {
        self.caller.report.cost_usd.get_or_insert(0.0);
        Reply {
            citations: Vec::new(),
            content: vec![Content::Text(text)],
            usage: Some(Usage::default()),
            finish: Finish::Complete,
            notes: Vec::new(),
            broken_calls: Vec::new(),
        }
    }

    /// A report outlives the other conversations, so it keeps none of their text.
    pub(super) fn withhold_if_recalled(&self, evidence: &mut Evidence) {
        let recalled = &self.caller.report.trail.recalled_files;
        if evidence.file.as_ref().is_some_and(|file| recalled.contains(file)) {
            evidence.text = None;
        }
    }
}

/// Searching a long document takes too long for an async thread.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| {
        ModelError::new(ModelErrorKind::Rejected, "the search of the text failed").into()
    })
}
