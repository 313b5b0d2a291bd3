//! The trait between the engine and every chat model.

use async_trait::async_trait;
use bytes::Bytes;
use serde::Deserialize;

use crate::{Accepts, ModelError, Usage};

/// Receives a reply's text piece by piece, as it is written.
pub type TextSink<'a> = &'a mut (dyn FnMut(&str) + Send);

/// A model that answers. Dropping the future of [`complete`](Self::complete) cancels the call.
#[async_trait]
pub trait ChatModel: Send + Sync {
    /// What the model takes and costs. Asking loads nothing.
    fn profile(&self) -> &ModelProfile;

    /// Answers a request that already fits the profile.
    async fn complete(
        &self,
        request: ChatRequest,
        on_text: TextSink<'_>,
    ) -> Result<Reply, ModelError>;
}

/// What a model takes and costs.
#[derive(Debug, Clone)]
pub struct ModelProfile {
    /// `provider/model`.
    pub name: String,
    /// The window, which prompt and reply share.
    pub context_tokens: u32,
    /// What one picture costs at most, once fitted.
    pub image_tokens: u32,
    /// The files that it takes.
    pub accepts: Accepts,
    /// Its prices, where known.
    pub prices: Option<Prices>,
}

impl ModelProfile {
    /// The part of the window that a prompt may fill, leaving room for the reply.
    pub fn prompt_tokens(&self) -> u32 {
        self.context_tokens - (self.context_tokens / 4).min(8192)
    }
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    /// Prompt tokens.
    pub input: f64,
    /// Reply tokens.
    pub output: f64,
    /// Prompt tokens read from the provider's cache; as `input` if not given.
    pub cached_input: Option<f64>,
}

impl Prices {
    /// What a call cost, in US dollars.
    pub fn cost(&self, usage: Usage) -> f64 {
        let cached = usage.cached_tokens.min(usage.prompt_tokens);
        (f64::from(usage.prompt_tokens - cached) * self.input
            + f64::from(cached) * self.cached_input.unwrap_or(self.input)
            + f64::from(usage.completion_tokens) * self.output)
            / 1e6
    }
}

/// A prompt, fitted to the model that it is for.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ChatRequest {
    /// All system text; empty for none.
    pub system: String,
    /// Turns that alternate, beginning with the user's.
    pub messages: Vec<PromptMessage>,
    /// The longest reply wanted.
    pub max_output_tokens: Option<u32>,
}

/// One turn in a prompt.
#[derive(Debug, Clone, PartialEq)]
pub struct PromptMessage {
    /// Whose turn it is.
    pub speaker: Speaker,
    /// What they say and show.
    pub content: Vec<Content>,
}

/// The two sides of a prompt. Tool results are on the user's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaker {
    /// The person or program that asks.
    User,
    /// The model.
    Assistant,
}

/// A piece of a prompt, ready to send.
#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    /// Words.
    Text(String),
    /// Today's date and the like: it changes by itself and is not the person's words.
    Aside(String),
    /// A picture within the model's limits.
    Image {
        /// The type of `data`.
        mime: String,
        /// The encoded picture.
        data: Bytes,
    },
    /// The model's earlier request to run a tool.
    ToolCall {
        /// Pairs the call with its result.
        id: String,
        /// The tool's name.
        name: String,
        /// The arguments, as JSON text.
        arguments: String,
    },
    /// What a tool gave back.
    ToolResult {
        /// The id of the call.
        call_id: String,
        /// The tool's output.
        text: String,
    },
}

/// A model's whole answer.
#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    /// The answer.
    pub text: String,
    /// The tokens that it took, if the provider says.
    pub usage: Option<Usage>,
    /// Why it ended.
    pub finish: Finish,
}

/// Why a reply ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finish {
    /// The model was done.
    Complete,
    /// The token limit was reached.
    Length,
    /// The provider's content filter stopped it.
    Filtered,
}
