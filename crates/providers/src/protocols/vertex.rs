//! Vertex AI, which serves Gemini and Claude in their makers' own protocols.

use damda_core::ModelProfile;

use super::anthropic;
use super::gemini::{self, Gemini};
use super::shared::{ChatApi, GenerationApi, Protocol};

pub(super) struct Vertex;

impl Protocol for Vertex {
    fn chat(&self, profile: &ModelProfile) -> Option<ChatApi> {
        Some(if profile.name.contains("/claude-") { anthropic::VERTEX_CHAT } else { gemini::CHAT })
    }

    fn images(&self) -> Option<GenerationApi> {
        Gemini.images()
    }

    fn speech(&self, model: &str) -> Option<GenerationApi> {
        Gemini.speech(model)
    }
}
