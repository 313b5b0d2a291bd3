//! Puts a caller's parameters, such as `temperature`, into a request's body.

use damda_core::ChatRequest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Pairs a parameter's name in Damda's API with its path in the body, as keys joined by dots.
pub(crate) type ParameterPaths = Vec<(&'static str, &'static str)>;

/// The path of a parameter that the protocol's encoder translates itself.
pub(crate) const TRANSLATED: &str = "";

/// Makes the paths of parameters that go at the top of the body under their own names.
pub(crate) fn top_level(names: &[&'static str]) -> ParameterPaths {
    names.iter().map(|&name| (name, name)).collect()
}

pub(crate) fn insert(body: &mut Value, paths: &ParameterPaths, request: &ChatRequest) {
    for (name, path) in paths.iter().filter(|(_, path)| *path != TRANSLATED) {
        if let Some(value) = request.parameters.get(*name) {
            *path.split('.').fold(&mut *body, |inner, key| &mut inner[key]) = value.clone();
        }
    }
}

/// How hard a model is asked to think.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

impl Effort {
    /// `None` also stands for a level that Damda does not know, and so cannot translate.
    pub(crate) fn of(request: &ChatRequest) -> Option<Self> {
        Self::deserialize(request.parameters.get("reasoning_effort")?).ok()
    }

    /// For models that take a number of tokens instead.
    pub(crate) fn budget(self) -> u32 {
        match self {
            Self::None => 0,
            Self::Minimal | Self::Low => 1024,
            Self::Medium => 8192,
            Self::High | Self::XHigh | Self::Max => 24_576,
        }
    }
}
