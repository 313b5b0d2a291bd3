//! What goes into a turn.

use std::sync::{Arc, OnceLock};

use damda_core::{
    Accepts, ChatModel, ChatRequest, ContentHash, ConversationId, MessageId, Part, Role, tokens,
};
use damda_extract::Schema;
use damda_media::{Input, MediaError};
use damda_memory::Reach;
use damda_store::{OwnerName, RetryKey, StoreError};

use crate::models::Models;
use crate::usage::DailyLimit;

/// What a chat template adds to each part, at most.
const PART_TOKENS: u32 = 12;

/// A message to be answered.
pub struct TurnRequest {
    /// Who asks.
    pub owner: OwnerName,
    /// The conversation's name or id; `None` starts a new one.
    pub conversation: Option<String>,
    /// The new message, after as much of the history as the caller sends.
    pub messages: Vec<InputMessage>,
    /// The caller's system text, tools and parameters, for this turn alone. The engine fills in the
    /// rest of the request.
    pub options: ChatRequest,
    /// What kind of answer is wanted.
    pub task: Task,
    /// Who answers, describes and summarizes.
    pub models: Models,
    /// The files that can be sent back.
    pub channel: Accepts,
    /// With this, asking again gives the first answer again.
    pub retry_key: Option<RetryKey>,
    /// A stored message that this one takes the place of, with all that followed it.
    pub replaces_seq: Option<u64>,
    /// Where recall looks.
    pub reach: Reach,
    /// What the turn's calls count against.
    pub limit: Option<DailyLimit>,
    /// How its place in a stored conversation is found.
    pub continuation: Continuation,
    /// Its conversation and the id of its question, once that is stored.
    pub stored_as: Arc<OnceLock<(ConversationId, MessageId)>>,
}

/// How a turn finds its place.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Continuation {
    /// In the conversation that it names, after as much of its history as is stored.
    #[default]
    Named,
    /// After this reply in that conversation. If another turn is there already, it goes to a copy.
    After(MessageId),
    /// In a conversation that holds exactly the history that it sends, or else in a new one.
    Matched,
    /// The same, but the model is given just what was sent, as in a turn without a conversation.
    MatchedAsSent,
}

impl TurnRequest {
    /// A question with nothing asked yet.
    pub fn new(owner: OwnerName, models: Models, channel: Accepts) -> Self {
        // One key may serve many customers, so only `user` says that its conversations are one person's.
        let is_shared = owner.key.is_some() && owner.user.is_none();
        Self {
            owner,
            reach: if is_shared { Reach::Conversation } else { Reach::Owner },
            limit: None,
            continuation: Continuation::Named,
            stored_as: Arc::default(),
            conversation: None,
            messages: Vec::new(),
            options: ChatRequest::default(),
            task: Task::Answer,
            models,
            channel,
            retry_key: None,
            replaces_seq: None,
        }
    }

    /// About how many tokens its words and tools take, without its files.
    pub(crate) fn text_tokens(&self) -> u32 {
        let parts = self.messages.iter().flat_map(InputMessage::parts).map(|part| match part {
            Part::Text { text }
            | Part::ToolResult { text, .. }
            | Part::ToolCall { arguments: text, .. } => {
                tokens::estimate(text).saturating_add(PART_TOKENS)
            }
            _ => 0,
        });
        let tools = self.options.tools.iter();
        let tools = tools
            .map(|tool| tokens::estimate(&format!("{} {}", tool.description, tool.parameters)));
        parts.chain(tools).fold(tokens::estimate(&self.options.system), u32::saturating_add)
    }
}

/// A message as a caller sends it.
#[derive(Clone)]
pub struct InputMessage {
    /// A person, a model or a tool.
    pub role: Role,
    /// The writer's name.
    pub name: Option<String>,
    /// What it holds, in order.
    pub items: Vec<InputItem>,
}

impl InputMessage {
    /// A person's message. Attachments come before the words, the order that models read best.
    pub fn by_user(text: &str, attachments: Vec<Attachment>) -> Self {
        let words = (!text.trim().is_empty()).then(|| InputItem::Part(Part::text(text)));
        let items = attachments.into_iter().map(InputItem::File).chain(words).collect();
        Self { role: Role::User, name: None, items }
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = &Part> {
        self.items
            .iter()
            .filter_map(|item| if let InputItem::Part(part) = item { Some(part) } else { None })
    }
}

/// A piece of a [`InputMessage`].
#[derive(Clone)]
pub enum InputItem {
    /// Words, a tool call or a tool's result.
    Part(Part),
    /// A file.
    File(Attachment),
    /// A file's URL. It is not fetched if the conversation already has the message.
    Url(String),
}

/// A file that came with a message, or why it could not be got.
#[derive(Debug, Clone)]
pub struct Attachment {
    /// The file's name.
    pub name: String,
    /// The file.
    pub input: Result<Input, MediaError>,
}

impl Attachment {
    /// One that could not be got counts as unlike any other.
    pub(crate) async fn content_hash(&self) -> Result<ContentHash, StoreError> {
        let Ok(input) = &self.input else {
            return Ok(ContentHash::of(MessageId::generate().as_str()));
        };
        let source = input.source().clone();
        let hashing = tokio::task::spawn_blocking(move || ContentHash::of_reader(source.reader()?));
        let hash = hashing.await.unwrap_or_else(|error| Err(error.into()));
        hash.map_err(|cause| StoreError::File { path: self.name.clone().into(), cause })
    }

    /// Holds it to the administrator's wider limits on recordings.
    #[must_use]
    pub fn from_administrator(self) -> Self {
        Self { input: self.input.map(Input::with_administrator_limits), ..self }
    }
}

/// What kind of answer is wanted.
pub enum Task {
    /// The model's own.
    Answer,
    /// A JSON value that satisfies this schema.
    Extract(Arc<Schema>),
    /// A picture or a voice. The model is given these words alone, and nothing of the past.
    Make(Arc<dyn ChatModel>, String),
}

/// Whether a turn belongs to a stored conversation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TurnMode {
    Stateful,
    /// The caller sends the whole history, and only usage is stored.
    Stateless,
}
