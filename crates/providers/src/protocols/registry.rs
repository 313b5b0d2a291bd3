//! Maps each kind of provider to its protocol.

use super::shared::Protocol;
use super::{anthropic, bedrock, deepgram, gemini, ollama, openai, openai_compatible, vertex};
use crate::kind::ProviderKind;

pub(crate) fn for_kind(kind: ProviderKind) -> &'static dyn Protocol {
    match kind {
        ProviderKind::OpenAiCompatible => &openai_compatible::OpenAiCompatible,
        ProviderKind::Anthropic => &anthropic::Anthropic,
        ProviderKind::OpenAi => &openai::OpenAi,
        ProviderKind::Gemini => &gemini::Gemini,
        ProviderKind::Vertex => &vertex::Vertex,
        ProviderKind::Ollama => &ollama::Ollama,
        ProviderKind::Bedrock => &bedrock::Bedrock,
        ProviderKind::Deepgram => &deepgram::Deepgram,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_has_a_default_transcription_model_exactly_if_it_has_the_api() {
        for kind in ProviderKind::ALL {
            let has_api = for_kind(kind).transcription().is_some();
            assert_eq!(kind.transcription_model().is_some(), has_api, "{kind:?}");
        }
    }
}
