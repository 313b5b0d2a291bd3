//! The trait between the engine and every chat model.

use std::collections::BTreeMap;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ModelError, ModelProfile, Usage};

/// Receives a reply's text piece by piece, as it is written. With `None`, nobody sees it
/// before it is whole, so a call that breaks off can be made again.
pub type TextSink<'a> = Option<&'a mut (dyn FnMut(Piece<'_>) + Send)>;

/// The next words that a model has written.
#[derive(Debug, Clone, Copy)]
pub enum Piece<'a> {
    /// Of its answer.
    Text(&'a str),
    /// Of its reasoning. A call that is made again begins it anew.
    Reasoning(&'a str),
}

/// A model that answers. Dropping the future of [`complete`](Self::complete) cancels the call.
#[async_trait]
pub trait ChatModel: Send + Sync {
    /// What the model takes and costs. Asking loads nothing.
    fn profile(&self) -> &ModelProfile;

    /// Completes the profile with what the provider says, if it can be asked.
    async fn discover(&self) {}

    /// Whether it runs in process. Such a model is too small to be trusted with a document's facts.
    fn is_embedded(&self) -> bool {
        false
    }

    /// The names of what `request` asks for and this model has no way to do.
    fn ignores(&self, request: &ChatRequest) -> Vec<String> {
        let tools = (!request.tools.is_empty()).then(|| "tools".into());
        request.parameters.keys().cloned().chain(tools).collect()
    }

    /// Answers a request that already fits the profile.
    async fn complete(
        &self,
        request: ChatRequest,
        on_text: TextSink<'_>,
    ) -> Result<Reply, ModelError>;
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
    /// The tools that the model may ask the caller to run.
    pub tools: Vec<Tool>,
    /// `None` leaves it to the model.
    pub tool_choice: Option<ToolChoice>,
    /// `temperature` and the like, by their names in Damda's own API. `stop` is a list.
    pub parameters: BTreeMap<String, Value>,
    /// A JSON Schema for the reply. A model may fall short of it, so the caller still checks.
    pub schema: Option<Value>,
    /// Asks for the schema without the provider's native mode, which has refused it.
    pub schema_in_words_only: bool,
    /// Set when later requests will begin the same way, so that caching pays; it names the
    /// conversation.
    pub cache_key: Option<String>,
}

impl ChatRequest {
    /// A single message from the user.
    pub fn of(content: Vec<Content>) -> Self {
        Self {
            messages: vec![PromptMessage { speaker: Speaker::User, content }],
            ..Self::default()
        }
    }

    /// Every piece of every message, in order.
    pub fn contents(&self) -> impl Iterator<Item = &Content> {
        self.messages.iter().flat_map(|message| &message.content)
    }

    /// Whether the newest message answers tool calls.
    pub fn in_tool_loop(&self) -> bool {
        self.messages.last().is_some_and(PromptMessage::holds_results)
    }

    /// The choice, if there are tools to choose from.
    pub fn tool_choice(&self) -> Option<&ToolChoice> {
        self.tool_choice.as_ref().filter(|_| !self.tools.is_empty())
    }
}

/// A function of the caller's. Damda passes calls through, and never runs one.
#[derive(Debug, Clone, PartialEq, Hash)]
pub struct Tool {
    /// Its name.
    pub name: String,
    /// What it does.
    pub description: String,
    /// A JSON Schema of its arguments.
    pub parameters: Value,
}

/// Whether the model must use a tool.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToolChoice {
    /// It must not.
    None,
    /// It must use one.
    Any,
    /// It must use this one.
    Named(String),
}

/// One turn in a prompt.
#[derive(Debug, Clone, PartialEq)]
pub struct PromptMessage {
    /// Whose turn it is.
    pub speaker: Speaker,
    /// What they say and show.
    pub content: Vec<Content>,
}

impl PromptMessage {
    /// Whether it answers tool calls.
    pub fn holds_results(&self) -> bool {
        self.content.iter().any(|content| matches!(content, Content::ToolResult { .. }))
    }
}

/// The two sides of a prompt. Tool results are on the user's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaker {
    /// The person or program that asks.
    User,
    /// The model.
    Assistant,
}

/// A piece of a prompt, ready to send, or of a reply.
#[derive(Debug, Clone, PartialEq, Hash)]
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
    /// Sound, video or a PDF within the model's limits; in a reply, any file, not yet checked.
    File {
        /// The type of `data`.
        mime: String,
        /// The sender's name for it.
        name: String,
        /// The file.
        data: Bytes,
        /// About what it costs in a prompt.
        tokens: u32,
    },
    /// The model's request to run a tool.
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
        /// Whether the tool failed.
        is_error: bool,
    },
    /// A model's reasoning, as a person can read it.
    Reasoning(String),
    /// Reasoning or a signature, which only the model that made it can read.
    Opaque {
        /// That model, as `provider/model`.
        model: String,
        /// The block as it came.
        data: Value,
    },
}

impl Content {
    /// Whether it is a picture or another file.
    pub fn is_file(&self) -> bool {
        matches!(self, Self::Image { .. } | Self::File { .. })
    }

    /// The id, if it is a tool call.
    pub fn call_id(&self) -> Option<&str> {
        if let Self::ToolCall { id, .. } = self { Some(id) } else { None }
    }
}

/// A model's whole answer.
#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    /// The answer, in the order written.
    pub content: Vec<Content>,
    /// The tokens that it took, if the provider says.
    pub usage: Option<Usage>,
    /// Why it ended.
    pub finish: Finish,
    /// What the provider sent that is not in `content`.
    pub notes: Vec<String>,
    /// The sources that the model gave.
    pub citations: Vec<Citation>,
    /// What is known of the tokens of each earlier try that began and broke off.
    pub broken_calls: Vec<Usage>,
}

/// A source that a model gave for its answer. Damda has not checked it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Citation {
    /// Its address, if it has one.
    pub url: Option<String>,
    /// Its title, if it has one.
    pub title: Option<String>,
    /// The first character of the answer that it supports, if the provider says.
    pub start_index: Option<u32>,
    /// Where that stretch ends.
    pub end_index: Option<u32>,
}

impl Reply {
    /// All its text.
    pub fn text(&self) -> String {
        let texts = self.content.iter().filter_map(|content| match content {
            Content::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    /// Its text without the reasoning that some models write before it.
    pub fn words(&self) -> String {
        let text = self.text();
        let text = text.trim();
        // Some chat templates write the opening tag themselves.
        let end = ["</think>", "</thinking>"].iter().find_map(|tag| text.split_once(tag));
        match end {
            Some((before, after))
                if text.starts_with("<think")
                    || !(before.starts_with(['{', '[', '"', '`']) || before.contains("<think")) =>
            {
                after.trim()
            }
            None if text.starts_with("<think") => "",
            _ => text,
        }
        .to_owned()
    }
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
