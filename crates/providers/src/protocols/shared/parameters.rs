//! Puts a caller's parameters, such as `temperature`, into a request's body.

use damda_core::ChatRequest;
use serde_json::Value;

/// Pairs a parameter's name in Damda's API with its path in the body, as keys joined by dots.
pub(crate) type ParameterPaths = Vec<(&'static str, &'static str)>;

/// Makes the paths of parameters that go at the top of the body under their own names.
pub(crate) fn top_level(names: &[&'static str]) -> ParameterPaths {
    names.iter().map(|&name| (name, name)).collect()
}

pub(crate) fn insert(body: &mut Value, paths: &ParameterPaths, request: &ChatRequest) {
    for (name, path) in paths {
        if let Some(value) = request.parameters.get(*name) {
            *path.split('.').fold(&mut *body, |inner, key| &mut inner[key]) = value.clone();
        }
    }
}

/// Removes the parameters that a Claude model refuses, whether Anthropic or Bedrock serves it.
pub(crate) fn restrict_for_claude(paths: &mut ParameterPaths, model: &str, request: &ChatRequest) {
    let Some((_, name)) = model.split_once("claude-") else { return };
    // The version is the first two numbers. A date after them is too large for a `u8`.
    let mut numbers = name.split(['-', '.', '@']).filter_map(|word| word.parse::<u8>().ok());
    let version = numbers.next().map(|major| (major, numbers.next().unwrap_or(0)));
    let takes_sampling = version.is_some_and(|version| version <= (4, 6));
    paths.retain(|&(name, _)| match name {
        "temperature" | "top_k" => takes_sampling,
        // Claude refuses a request that has both.
        "top_p" => takes_sampling && !request.parameters.contains_key("temperature"),
        _ => true,
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taken(model: &str, request: &ChatRequest) -> Vec<&'static str> {
        let mut paths = top_level(&["stop", "temperature", "top_p"]);
        restrict_for_claude(&mut paths, model, request);
        paths.into_iter().map(|(name, _)| name).collect()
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
}
