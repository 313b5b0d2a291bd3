//! What goes into a turn, and what comes out.

use std::sync::Arc;

use damda_core::{Accepts, ChatModel, ChatRequest, Conversation, Message, Part, Role};
use damda_media::{Input, MediaError};
use damda_memory::Reach;
use damda_store::{OwnerName, RetryKey};

use crate::upkeep::Upkeep;
use crate::{DailyLimit, Made, Models, Report, Schema};

/// A message to be answered.
pub struct Question {
    /// Who asks.
    pub owner: OwnerName,
    /// The conversation's name or id; `None` starts a new one.
    pub conversation: Option<String>,
    /// The new message, after as much of the history as the caller sends.
    pub messages: Vec<Said>,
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
}

impl Question {
    /// A question with nothing asked yet.
    pub fn new(owner: OwnerName, models: Models, channel: Accepts) -> Self {
        // One key may serve many customers, so only `user` says that its conversations are one person's.
        let is_shared = owner.key.is_some() && owner.user.is_none();
        Self {
            owner,
            reach: if is_shared { Reach::Conversation } else { Reach::Owner },
            limit: None,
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
}

/// A message as a caller sends it.
pub struct Said {
    /// A person, a model or a tool.
    pub role: Role,
    /// The writer's name.
    pub name: Option<String>,
    /// What it holds, in order.
    pub items: Vec<Item>,
}

impl Said {
    /// A person's message. Attachments come before the words, the order that models read best.
    pub fn by_user(text: &str, attachments: Vec<Attachment>) -> Self {
        let words = (!text.trim().is_empty()).then(|| Item::Part(Part::text(text)));
        let items = attachments.into_iter().map(Item::File).chain(words).collect();
        Self { role: Role::User, name: None, items }
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = &Part> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Part(part) = item { Some(part) } else { None })
    }
}

/// A piece of a [`Said`].
pub enum Item {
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

/// What kind of answer is wanted.
pub enum Task {
    /// The model's own.
    Answer,
    /// A JSON value that satisfies this schema.
    Extract(Arc<Schema>),
    /// A picture or a voice. The model is given these words alone, and nothing of the past.
    Make(Arc<dyn ChatModel>, String),
}

/// A finished turn.
#[derive(Clone)]
pub struct Answer {
    /// Where it is stored. That of a relayed turn only names the owner.
    pub conversation: Conversation,
    /// The model's message.
    pub reply: Message,
    /// The message's files.
    pub files: Vec<Made>,
    /// What was done along the way.
    pub report: Report,
    /// Whether it was given before, under the same idempotency key.
    pub is_repeat: bool,
    pub(crate) upkeep: Option<Upkeep>,
}

/// Follows a turn as it runs.
pub trait Listener: Send {
    /// Whether it shows text as it comes. If not, a reply that breaks off can be asked for again.
    fn streams(&self) -> bool;

    /// The next piece of the reply.
    fn text(&mut self, piece: &str);

    /// Something that affects the answer, such as a refused attachment.
    fn notice(&mut self, notice: &str);

    /// A call to the chat model cost this many US dollars, if its prices are known. A turn that
    /// fails has no report to say so.
    fn spent(&mut self, _cost_usd: Option<f64>) {}

    /// A notice about one attachment.
    fn file_notice(&mut self, name: &str, loss: &str) {
        self.notice(&format!("{name}: {loss}"));
    }
}
