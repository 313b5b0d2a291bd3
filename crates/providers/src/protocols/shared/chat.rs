//! What a protocol supplies for chat, and the request that its encoder receives.

use damda_core::{ChatRequest, ToolChoice};
use serde_json::Value;

use super::claude_version;
use super::decoder::{DecodeEvent, ReplyDecoder};
use super::encoding::without_empty_fields;
use super::history::{self, CallIdForm};
use super::parameters::{self, Effort, ParameterPaths};
use super::schema::SchemaSubset;
use crate::abilities::Abilities;
use crate::http::{Framing, Request};
use crate::preset::Dialect;

/// The limit on a reply when nobody sets one and the provider requires one.
const DEFAULT_MAX_TOKENS: u32 = 32_000;

pub(crate) struct ChatApi {
    pub(crate) framing: Framing,
    pub(crate) schema_subset: SchemaSubset,
    /// Lists the caller's parameters that this model takes. No other parameter is sent.
    pub(crate) parameters: fn(&Addressee<'_>, &ChatRequest) -> ParameterPaths,
    pub(crate) supports_tool_choice: fn(&ToolChoice) -> bool,
    pub(crate) call_ids: fn(&Addressee<'_>) -> CallIdForm,
    pub(crate) encode_call: fn(&ChatCall<'_>) -> Request,
    /// Makes the function that decodes the events of one reply.
    pub(crate) event_decoder: fn() -> DecodeEvent,
}

/// The model that a request is for.
#[derive(Clone, Copy)]
pub(crate) struct Addressee<'a> {
    /// `provider/model`.
    pub(crate) qualified_name: &'a str,
    /// The name that the provider knows it by.
    pub(crate) model: &'a str,
    pub(crate) abilities: &'a Abilities,
    pub(crate) dialect: &'a Dialect,
}

impl ChatApi {
    /// Makes a request's history valid for the model, and lowers its schema.
    pub(crate) fn prepare(&self, mut request: ChatRequest, to: &Addressee<'_>) -> ChatRequest {
        request.schema_in_words_only |= to.dialect.refuses_schema;
        history::prepare(request, to.qualified_name, self.schema_subset, (self.call_ids)(to))
    }

    /// Encodes a request that has been through [`prepare`](Self::prepare).
    pub(crate) fn encode(&self, to: &Addressee<'_>, request: &ChatRequest) -> Request {
        let Addressee { model, abilities, dialect, .. } = *to;
        (self.encode_call)(&ChatCall {
            model,
            abilities,
            dialect,
            request,
            parameter_paths: self.parameter_paths(to, request),
            tool_choice: request.tool_choice().filter(|choice| self.takes_choice(to, choice)),
        })
    }

    pub(crate) fn decoder(&self, qualified_name: &str) -> ReplyDecoder {
        ReplyDecoder::new(qualified_name, (self.event_decoder)())
    }

    /// Names the options of a request that cannot be sent to this model.
    pub(crate) fn unsupported_options(
        &self,
        to: &Addressee<'_>,
        request: &ChatRequest,
    ) -> Vec<String> {
        let paths = self.parameter_paths(to, request);
        let mut names: Vec<String> = request.parameters.keys().cloned().collect();
        names.retain(|name| paths.iter().all(|(supported, _)| supported != name));
        if request.tool_choice().is_some_and(|choice| !self.takes_choice(to, choice)) {
            names.push("tool_choice".into());
        }
        names
    }

    fn takes_choice(&self, to: &Addressee<'_>, choice: &ToolChoice) -> bool {
        let can_be_forced =
            !to.dialect.refuses_forced_tools && claude_version::can_be_forced(to.model);
        (self.supports_tool_choice)(choice) && (can_be_forced || *choice == ToolChoice::None)
    }

    fn parameter_paths(&self, to: &Addressee<'_>, request: &ChatRequest) -> ParameterPaths {
        let mut paths = (self.parameters)(to, request);
        paths.retain(|&(name, _)| name != "parallel_tool_calls" || !request.tools.is_empty());
        paths.retain(|(name, _)| !to.dialect.refused_parameters.iter().any(|it| it == name));
        paths
    }
}

pub(crate) struct ChatCall<'a> {
    /// The name that the provider knows the model by.
    pub(crate) model: &'a str,
    pub(crate) abilities: &'a Abilities,
    pub(crate) dialect: &'a Dialect,
    pub(crate) request: &'a ChatRequest,
    parameter_paths: ParameterPaths,
    tool_choice: Option<&'a ToolChoice>,
}

impl ChatCall<'_> {
    /// Removes a body's empty fields, and adds the caller's parameters.
    pub(crate) fn finish_body(&self, body: Value) -> Value {
        let mut body = without_empty_fields(body);
        parameters::insert(&mut body, &self.parameter_paths, self.request);
        body
    }

    /// One of the caller's parameters, if the model takes it.
    pub(crate) fn parameter(&self, name: &str) -> Option<&Value> {
        let is_taken = self.parameter_paths.iter().any(|&(taken, _)| taken == name);
        self.request.parameters.get(name).filter(|_| is_taken)
    }

    pub(crate) fn effort(&self) -> Option<Effort> {
        self.parameter("reasoning_effort").and_then(|_| Effort::of(self.request))
    }

    /// The caller's choice, if the model takes it.
    pub(crate) fn tool_choice(&self) -> Option<&ToolChoice> {
        self.tool_choice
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
        let Abilities { max_output_tokens, context_tokens, .. } = *self.abilities;
        let usual = DEFAULT_MAX_TOKENS.min(context_tokens.unwrap_or(u32::MAX) / 4);
        self.request.max_output_tokens.or(max_output_tokens.map(|limit| limit.min(usual)))
    }
}
