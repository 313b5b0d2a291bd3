//! What a protocol supplies for chat, and the request that its encoder receives.

use damda_core::{ChatRequest, ToolChoice};
use serde_json::Value;

use super::decoder::{DecodeEvent, ReplyDecoder};
use super::encoding::without_empty_fields;
use super::history;
use super::parameters::{self, ParameterPaths};
use super::schema::SchemaSubset;
use crate::abilities::Abilities;
use crate::http::{Framing, Request};

/// The limit on a reply when the caller sets none and the provider requires one.
const DEFAULT_MAX_TOKENS: u32 = 16_000;

pub(crate) struct ChatApi {
    pub(crate) framing: Framing,
    pub(crate) schema_subset: SchemaSubset,
    /// Lists the caller's parameters that this model takes. No other parameter is sent.
    pub(crate) parameters: fn(model: &str, &ChatRequest) -> ParameterPaths,
    pub(crate) supports_tool_choice: fn(&ToolChoice) -> bool,
    pub(crate) encode_call: fn(&ChatCall<'_>) -> Request,
    /// Makes the function that decodes the events of one reply.
    pub(crate) event_decoder: fn() -> DecodeEvent,
}

impl ChatApi {
    /// Makes a request's history valid for the model `provider/model`, and lowers its schema.
    pub(crate) fn prepare(&self, request: ChatRequest, qualified_name: &str) -> ChatRequest {
        history::prepare(request, qualified_name, self.schema_subset)
    }

    /// Encodes a request that has been through [`prepare`](Self::prepare).
    pub(crate) fn encode(
        &self,
        model: &str,
        abilities: &Abilities,
        request: &ChatRequest,
    ) -> Request {
        let parameter_paths = self.parameter_paths(model, request);
        (self.encode_call)(&ChatCall { model, abilities, request, parameter_paths })
    }

    pub(crate) fn decoder(&self, qualified_name: &str) -> ReplyDecoder {
        ReplyDecoder::new(qualified_name, (self.event_decoder)())
    }

    /// Names the options of a request that cannot be sent to this model.
    pub(crate) fn unsupported_options(&self, model: &str, request: &ChatRequest) -> Vec<String> {
        let paths = self.parameter_paths(model, request);
        let mut names: Vec<String> = request.parameters.keys().cloned().collect();
        names.retain(|name| paths.iter().all(|(supported, _)| supported != name));
        if request.tool_choice().is_some_and(|choice| !(self.supports_tool_choice)(choice)) {
            names.push("tool_choice".into());
        }
        names
    }

    fn parameter_paths(&self, model: &str, request: &ChatRequest) -> ParameterPaths {
        let mut paths = (self.parameters)(model, request);
        paths.retain(|&(name, _)| name != "parallel_tool_calls" || !request.tools.is_empty());
        paths
    }
}

pub(crate) struct ChatCall<'a> {
    /// The name that the provider knows the model by.
    pub(crate) model: &'a str,
    pub(crate) abilities: &'a Abilities,
    pub(crate) request: &'a ChatRequest,
    parameter_paths: ParameterPaths,
}

impl ChatCall<'_> {
    /// Removes a body's empty fields, and adds the caller's parameters.
    pub(crate) fn finish_body(&self, body: Value) -> Value {
        let mut body = without_empty_fields(body);
        parameters::insert(&mut body, &self.parameter_paths, self.request);
        body
    }

    /// Whether the request should mark the prefixes that the provider is to cache.
    pub(crate) fn uses_cache_marks(&self) -> bool {
        self.request.cache_key.is_some() && self.abilities.cache_marks == Some(true)
    }

    /// Whether the cached prefix should end with the message at `index`.
    ///
    /// The newest message holds text that is not sent again at the next turn, so the prefix ends
    /// before it. In a tool loop the newest message is sent again, so the prefix includes it.
    pub(crate) fn ends_cached_prefix(&self, index: usize) -> bool {
        let uncached = usize::from(!self.request.in_tool_loop());
        self.uses_cache_marks() && index + 1 + uncached == self.request.messages.len()
    }

    /// Returns a limit on the reply, for providers that require one or have a low default.
    pub(crate) fn max_tokens(&self) -> Option<u32> {
        let wanted = self.request.max_output_tokens;
        match self.abilities.max_output_tokens {
            Some(model_limit) => Some(wanted.unwrap_or(DEFAULT_MAX_TOKENS).min(model_limit)),
            None => wanted,
        }
    }
}
