//! What a model's refusals have shown about it, so that later requests are right at once.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use damda_core::ModelErrorKind::{FilesRefused, Rejected};
use damda_core::{ChatRequest, Content, ModelError};

use super::discovery::CACHE_LIFETIME;
use crate::abilities::ResolvedModel;
use crate::http::says_text_only;
use crate::preset::Dialect;

pub(super) struct Lessons {
    dialect: Mutex<Arc<Dialect>>,
    text_only: OnceLock<ResolvedModel>,
    /// A server may be given another model under the same name, so that lesson lapses.
    text_only_until: Mutex<Option<Instant>>,
}

impl Lessons {
    pub(super) fn new(dialect: Dialect) -> Self {
        Self {
            dialect: Mutex::new(Arc::new(dialect)),
            text_only: OnceLock::new(),
            text_only_until: Mutex::default(),
        }
    }

    pub(super) fn dialect(&self) -> Arc<Dialect> {
        self.dialect.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The model without its files, while it is known to take none.
    pub(super) fn text_only(&self) -> Option<&ResolvedModel> {
        let model = self.text_only.get()?;
        let until = *self.text_only_until.lock().unwrap_or_else(PoisonError::into_inner);
        (until > Some(Instant::now())).then_some(model)
    }

    pub(super) fn learn_text_only(&self, model: impl FnOnce() -> ResolvedModel) {
        self.text_only.get_or_init(model);
        *self.text_only_until.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(Instant::now() + CACHE_LIFETIME);
    }

    /// Takes up what a refusal says of the dialect, and gives the dialect as it is then known.
    pub(super) fn learn_dialect(&self, error: &ModelError) -> Arc<Dialect> {
        let mut known = self.dialect.lock().unwrap_or_else(PoisonError::into_inner);
        if error.kind() == Rejected {
            let complaint = error.to_string();
            let is_unsupported =
                ["not support", "nsupported"].iter().any(|it| complaint.contains(it));
            let dialect = Arc::make_mut(&mut known);
            dialect.renames_max_tokens |=
                is_unsupported && complaint.contains("max_completion_tokens");
            dialect.needs_reasoning_back |= complaint.contains("reasoning_content")
                && ["passed back", "issing"].iter().any(|it| complaint.contains(it));
            dialect.refuses_stream_options |= complaint.contains("stream_options");
            dialect.refuses_forced_tools |= is_unsupported && complaint.contains("tool_choice");
        }
        known.clone()
    }
}

/// Whether this request's pictures were refused because the model takes none.
pub(super) fn shows_text_only(request: &ChatRequest, error: &ModelError) -> bool {
    let is_other_file = |content: &Content| matches!(content, Content::File { .. });
    error.kind() == FilesRefused && says_text_only(error) && !request.contents().any(is_other_file)
}
