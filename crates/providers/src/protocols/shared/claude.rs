//! The rules of Claude's versions, which hold whoever serves it.

use damda_core::{ChatRequest, Content, ToolChoice};
use serde_json::{Value, json};

use super::chat::ChatCall;
use super::claude_version::version;
use super::parameters::{Effort, ParameterPaths, TRANSLATED};

const MIN_THINKING_TOKENS: u32 = 1024;

/// Adds the parameters that Claude takes, and removes those that it refuses.
pub(crate) fn adjust_parameters(paths: &mut ParameterPaths, model: &str, request: &ChatRequest) {
    let Some(version) = version(model) else { return };
    let thinks = Effort::of(request).is_some_and(|effort| effort > Effort::None);
    let takes_sampling = version <= (4, 6) && !thinks;
    paths.retain(|&(name, _)| match name {
        "temperature" | "top_k" => takes_sampling,
        // Claude refuses a request that has both.
        "top_p" => takes_sampling && !request.parameters.contains_key("temperature"),
        _ => true,
    });
    if version >= (3, 7) && Effort::of(request).is_some() {
        paths.push(("reasoning_effort", TRANSLATED));
    }
    paths.push(("reasoning.summary", TRANSLATED));
}

/// The `thinking` field and `output_config.effort`, each if it is wanted.
pub(crate) fn thinking(call: &ChatCall<'_>) -> (Option<Value>, Option<Effort>) {
    let Some(version) = version(call.model) else { return (None, None) };
    let (request, effort) = (call.request, call.effort());
    let is_wanted = match effort {
        Some(effort) => effort > Effort::None,
        None => request.parameters.contains_key("reasoning.summary"),
    };
    // Claude does not think when it is made to call a tool.
    let thinks = is_wanted && call.tool_choice().is_none_or(|choice| *choice == ToolChoice::None);
    if version >= (4, 6) {
        let effort = effort.map(|effort| match effort {
            Effort::XHigh if version == (4, 6) => Effort::High,
            effort => effort.max(Effort::Low),
        });
        return (thinks.then(|| json!({"type": "adaptive", "display": "summarized"})), effort);
    }
    // These versions cannot begin to think in the middle of a tool loop.
    let has_thought = request.contents().any(|content| matches!(content, Content::Opaque { .. }));
    let budget =
        effort.map_or(0, Effort::budget).min(call.max_tokens().unwrap_or(u32::MAX) / 4 * 3);
    let thinks =
        thinks && budget >= MIN_THINKING_TOKENS && (has_thought || !request.in_tool_loop());
    (thinks.then(|| json!({"type": "enabled", "budget_tokens": budget})), None)
}

#[cfg(test)]
mod tests {
    use super::super::claude_version::can_be_forced;
    use super::*;
    use crate::protocols::shared::parameters::top_level;

    fn taken(model: &str, request: &ChatRequest) -> Vec<&'static str> {
        let mut paths = top_level(&["stop", "temperature", "top_p"]);
        adjust_parameters(&mut paths, model, request);
        paths.into_iter().filter(|(_, path)| *path != TRANSLATED).map(|(name, _)| name).collect()
    }

    #[test]
    fn claude_takes_sampling_parameters_up_to_version_4_6() {
        let request = ChatRequest::default();
        let taking = "claude-3-5-haiku-20241022 claude-sonnet-4-20250514 claude-opus-4-6 \
                      us.anthropic.claude-haiku-4-5-20251001-v1:0 another-model";
        for model in taking.split(' ') {
            assert_eq!(taken(model, &request), ["stop", "temperature", "top_p"], "{model}");
        }
        let refusing =
            "claude-opus-4-7 claude-sonnet-5 global.anthropic.claude-haiku-5-5 claude-next";
        for model in refusing.split(' ') {
            assert_eq!(taken(model, &request), ["stop"], "{model}");
        }
    }

    #[test]
    fn only_claude_loses_top_p_to_a_temperature() {
        let mut request = ChatRequest::default();
        request.parameters.insert("temperature".into(), 0.5.into());
        assert_eq!(taken("claude-haiku-4-5", &request), ["stop", "temperature"]);
        assert_eq!(taken("amazon.nova-pro", &request), ["stop", "temperature", "top_p"]);
    }

    #[test]
    fn newer_versions_cannot_be_made_to_call_a_tool() {
        assert!(
            ["claude-opus-5", "claude-haiku-4-5", "amazon.nova-pro"].into_iter().all(can_be_forced)
        );
        let newer =
            ["claude-sonnet-5-5", "anthropic/claude-opus-5.6", "claude-fable-5-1", "claude-next"];
        assert!(!newer.into_iter().any(can_be_forced));
    }
}
