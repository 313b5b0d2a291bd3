//! The error of a request, with the details that only an adapter needs.

use damda_core::channel::{ChannelError, ChannelFault};

pub(crate) type Result<T, E = ChannelError> = std::result::Result<T, E>;
pub(crate) type ApiResult<T> = Result<T, ApiError>;

/// A failed request. It becomes a [`ChannelError`] when it leaves the adapter.
#[derive(Debug)]
pub(crate) struct ApiError {
    pub(crate) kind: ChannelFault,
    pub(crate) cause: String,
    /// What the operator should check.
    pub(crate) advice: Option<&'static str>,
    /// The network's own error code, where the adapter acts on it.
    pub(crate) code: Option<i64>,
    /// Whether the network refused because the request had already taken effect.
    pub(crate) is_already_done: bool,
}

impl ApiError {
    /// Marks a request as safe to repeat even if it may have arrived, as an upload is.
    pub(crate) fn idempotent(self) -> Self {
        match self.kind {
            ChannelFault::Unsure => Self { kind: ChannelFault::Unavailable(None), ..self },
            _ => self,
        }
    }

    pub(crate) fn has_code(&self, codes: &[i64]) -> bool {
        self.code.is_some_and(|code| codes.contains(&code))
    }
}

impl From<ChannelError> for ApiError {
    fn from(error: ChannelError) -> Self {
        Self {
            kind: error.kind,
            cause: error.message,
            advice: None,
            code: None,
            is_already_done: false,
        }
    }
}

impl From<ApiError> for ChannelError {
    fn from(error: ApiError) -> Self {
        match error.advice {
            Some(advice) => error.kind.because(format!("{}; {advice}", error.cause)),
            None => error.kind.because(error.cause),
        }
    }
}
