//! Where each protocol takes a caller's parameters. One that is not listed is not sent.

use damda_core::{ChatRequest, ToolChoice};
use serde_json::Value;

use crate::ProviderKind;

/// A parameter's name in Damda's API, and its place in a request's body, as keys joined by dots.
pub(crate) type Places = Vec<(&'static str, &'static str)>;

pub(crate) const SAMPLING: [&str; 3] = ["temperature", "top_p", "top_k"];

/// Claude takes the sampling parameters up to version 4.6. Other makers' models on its protocol do.
fn takes_sampling(model: &str) -> bool {
    let Some((_, name)) = model.split_once("claude-") else { return true };
    // A date that follows is too large for a `u8`.
    let mut numbers = name.split(['-', '.', '@']).filter_map(|word| word.parse::<u8>().ok());
    numbers.next().is_some_and(|major| (major, numbers.next().unwrap_or(0)) <= (4, 6))
}

pub(crate) fn as_named(names: &[&'static str]) -> Places {
    names.iter().map(|&name| (name, name)).collect()
}

/// Reasoning models refuse or deprecate the sampling parameters.
pub(crate) fn for_chat(kind: ProviderKind, model: &str, request: &ChatRequest) -> Places {
    let mut places = match kind {
        _ if request.parameters.is_empty() => return Places::new(),
        ProviderKind::OpenAiCompatible => as_named(&[
            "stop",
            "temperature",
            "top_p",
            "top_k",
            "min_p",
            "seed",
            "presence_penalty",
            "frequency_penalty",
            "logit_bias",
            "reasoning_effort",
            "parallel_tool_calls",
        ]),
        ProviderKind::OpenAi if model.starts_with("gpt-4") || model.starts_with("gpt-audio") => {
            as_named(&["temperature", "top_p", "parallel_tool_calls"])
        }
        ProviderKind::OpenAi => vec![
            ("reasoning_effort", "reasoning.effort"),
            ("verbosity", "text.verbosity"),
            ("parallel_tool_calls", "parallel_tool_calls"),
        ],
        ProviderKind::Anthropic if takes_sampling(model) => {
            [vec![("stop", "stop_sequences")], as_named(&SAMPLING)].concat()
        }
        ProviderKind::Anthropic => vec![("stop", "stop_sequences")],
        ProviderKind::Gemini => vec![
            ("stop", "generationConfig.stopSequences"),
            ("seed", "generationConfig.seed"),
            ("temperature", "generationConfig.temperature"),
            ("top_p", "generationConfig.topP"),
            ("top_k", "generationConfig.topK"),
        ],
        ProviderKind::Ollama => vec![
            ("stop", "options.stop"),
            ("temperature", "options.temperature"),
            ("top_p", "options.top_p"),
            ("top_k", "options.top_k"),
            ("min_p", "options.min_p"),
            ("seed", "options.seed"),
            ("presence_penalty", "options.presence_penalty"),
            ("frequency_penalty", "options.frequency_penalty"),
        ],
        ProviderKind::Bedrock if !takes_sampling(model) => {
            vec![("stop", "inferenceConfig.stopSequences")]
        }
        ProviderKind::Bedrock => vec![
            ("stop", "inferenceConfig.stopSequences"),
            ("temperature", "inferenceConfig.temperature"),
            ("top_p", "inferenceConfig.topP"),
        ],
        ProviderKind::Deepgram => Places::new(),
    };
    let effort = request.parameters.get("reasoning_effort");
    if kind == ProviderKind::OpenAi && effort.is_some_and(|effort| effort == "none") {
        places.extend(as_named(&["temperature", "top_p"]));
    }
    // Claude takes only one of the two.
    if model.contains("claude-") && request.parameters.contains_key("temperature") {
        places.retain(|&(name, _)| name != "top_p" || kind == ProviderKind::OpenAiCompatible);
    }
    places.retain(|&(name, _)| name != "parallel_tool_calls" || !request.tools.is_empty());
    places
}

pub(crate) fn fill(body: &mut Value, places: &Places, request: &ChatRequest) {
    for (name, place) in places {
        if let Some(value) = request.parameters.get(*name) {
            *place.split('.').fold(&mut *body, |inner, key| &mut inner[key]) = value.clone();
        }
    }
}

pub(crate) fn without_place(places: &Places, request: &ChatRequest) -> Vec<String> {
    let names = request.parameters.keys();
    names.filter(|name| places.iter().all(|(known, _)| known != name)).cloned().collect()
}

pub(crate) fn ignores_choice(kind: ProviderKind, request: &ChatRequest) -> bool {
    matches!(
        (kind, request.tool_choice()),
        (ProviderKind::Bedrock, Some(ToolChoice::None))
            | (ProviderKind::Ollama, Some(ToolChoice::Any | ToolChoice::Named(_)))
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claude_takes_sampling_parameters_up_to_version_4_6() {
        let taking = "claude-3-5-haiku-20241022 claude-sonnet-4-20250514 claude-opus-4-6 \
                      us.anthropic.claude-haiku-4-5-20251001-v1:0 another-model";
        let refusing =
            "claude-opus-4-7 claude-sonnet-5 global.anthropic.claude-haiku-5-5 claude-next";
        assert!(taking.split(' ').all(takes_sampling));
        assert!(!refusing.split(' ').any(takes_sampling));
    }
}
