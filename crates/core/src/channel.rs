//! The trait between the engine and every chat network. An adapter only translates.

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Kind;
use crate::quote::quoted;

/// One bot on one network.
#[async_trait]
pub trait Channel: Send + Sync {
    /// The network's limits and pace.
    fn capabilities(&self) -> Capabilities;

    /// Signs in, and says who the bot is.
    async fn check(&self) -> Result<String, ChannelError>;

    /// Hands messages over until the connection fails. It acknowledges one to the network only
    /// after `inbox` has taken it.
    async fn listen(&self, inbox: &dyn Inbox) -> Result<(), ChannelError>;

    /// Offers the commands in the network's own menu, where it has one that a bot can set.
    async fn publish_commands(&self, _menu: &[MenuCommand]) -> Result<(), ChannelError> {
        Ok(())
    }

    /// Takes a request that claims to come from the network, and gives the body of its answer. A
    /// forged one is [`ChannelFault::Unauthorized`].
    async fn webhook(
        &self,
        _call: Webhook<'_>,
        _inbox: &dyn Inbox,
    ) -> Result<String, ChannelError> {
        Err(ChannelFault::Rejected.because("this channel has no webhook"))
    }

    /// Reads the message that [`Incoming::quoted_id`] names, if it is still there.
    async fn read(&self, _message: &str) -> Result<Option<Written>, ChannelError> {
        Ok(None)
    }

    /// Writes a file's bytes to `out`.
    async fn download(
        &self,
        file: &RemoteFile,
        out: &mut (dyn Write + Send),
    ) -> Result<(), ChannelError>;

    /// The server's own limit on a file, where it has to be asked.
    async fn max_upload_bytes(&self) -> Option<u64> {
        None
    }

    /// Sends one message that is within the limits. It gives the message's id if the network
    /// will not be able to give its text back, so that Damda keeps that for a quote.
    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        sending: Sending<'_>,
    ) -> Result<Option<String>, ChannelError>;

    /// Shows that an answer is coming, for [`Capabilities::typing_lasts`].
    async fn typing(&self, _to: &Address) -> Result<(), ChannelError> {
        Ok(())
    }

    /// Shows an unfinished answer. `shown` names what an earlier call left to be replaced.
    async fn preview(
        &self,
        _to: &Address,
        _text: &[Span],
        _shown: &mut Option<String>,
    ) -> Result<(), ChannelError> {
        Ok(())
    }
}

/// Where an adapter puts what arrives.
#[async_trait]
pub trait Inbox: Send + Sync {
    /// Returns once the messages are on disk, together with any new `place` in the network's stream.
    /// One that came before is dropped.
    async fn take(
        &self,
        messages: Vec<Incoming>,
        place: Option<String>,
    ) -> Result<(), ChannelError>;

    /// The latest place that was given, by this process or an earlier one.
    async fn place(&self) -> Result<Option<String>, ChannelError>;

    /// Records that a message which the network had accepted did not arrive.
    async fn undelivered(&self, chat: &str, message: &str, cause: &str)
    -> Result<(), ChannelError>;

    /// Whether a sender may talk, for a network on which even reading a message is a download.
    async fn admits(&self, sender: &str) -> Result<bool, ChannelError>;
}

/// What an adapter keeps in the database, so that it moves with a backup and to another server.
#[async_trait]
pub trait Storage: Send + Sync {
    /// The value under a key.
    async fn get(&self, key: &str) -> Result<Option<String>, ChannelError>;

    /// The keys that begin with `prefix`, in order, with their values.
    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>, ChannelError>;

    /// Makes all of the changes, or none.
    async fn write(&self, changes: Vec<Change>) -> Result<(), ChannelError>;
}

/// A change to a channel's [`Storage`].
#[derive(Debug, Clone)]
pub enum Change {
    /// Keeps a value under a key.
    Put(String, String),
    /// The same, but only for as long as the ids of messages are kept, which is eight days.
    PutBriefly(String, String),
    /// Removes a key.
    Remove(String),
}

/// A command as a network's menu shows it.
#[derive(Debug, Clone, Copy)]
pub struct MenuCommand {
    /// Without its slash.
    pub name: &'static str,
    /// What it does, in English.
    pub english: &'static str,
    /// The same, in Korean.
    pub korean: &'static str,
    /// Whether words may follow it.
    pub takes_words: bool,
}

/// A request to a channel's public address.
#[derive(Debug, Clone, Copy)]
pub struct Webhook<'a> {
    /// Without the question mark.
    pub query: &'a str,
    /// With their names in lowercase.
    pub headers: &'a [(&'a str, &'a str)],
    /// Exactly as it came; `None` for a GET.
    pub body: Option<&'a [u8]>,
}

/// What tells one message of the bot's from another.
#[derive(Debug, Clone, Copy)]
pub struct Sending<'a> {
    /// Up to 24 letters and digits, the same each time that this message is tried.
    pub key: &'a str,
    /// A preview that it replaces.
    pub preview: Option<&'a str>,
    /// Its place among the replies to one message, from 1; the same each time that it is tried.
    pub number: usize,
    /// Whether [`Address::reply_by`] has passed.
    pub is_late: bool,
}

/// A network's limits and pace.
#[derive(Debug, Clone, Copy, Default)]
pub struct Capabilities {
    /// In one message, in UTF-16 units.
    pub max_text: usize,
    /// In a file that the bot may fetch.
    pub max_download_bytes: u64,
    /// Between messages to a person.
    pub direct_gap: Duration,
    /// Between messages to a group.
    pub group_gap: Duration,
    /// In all chats together.
    pub sends_a_sec: u32,
    /// How long the sign of typing shows; `None` where there is neither that nor a preview.
    pub typing_lasts: Option<Duration>,
    /// Whether a message that is sent again under its key arrives once.
    pub drops_repeats: bool,
    /// Whether it can show an unfinished answer.
    pub has_previews: bool,
    /// Between two versions of an unfinished answer, if more than a second.
    pub preview_gap: Duration,
    /// To one message, text and files together; at least 3.
    pub max_replies: Option<usize>,
    /// Whether an earlier message cannot be read again, so that Damda must keep what may be quoted.
    pub keeps_no_history: bool,
    /// Whether sound and video are sent with their length.
    pub needs_duration: bool,
    /// Whether video is sent with a picture of it.
    pub needs_cover: bool,
    /// Whether the network takes no uploads, and fetches each file from Damda's public address.
    pub fetches_files: bool,
}

/// Where a message was written, and so where its answer goes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Address {
    /// The network's id for the chat.
    pub chat: String,
    /// A topic or thread in it.
    pub thread: Option<String>,
    /// Whether fewer people can read that thread than the chat.
    #[serde(default)]
    pub is_private_thread: bool,
    /// Whether several people write there.
    pub is_group: bool,
    /// The message to answer.
    pub message: String,
    /// Its subject, on a network that has them.
    pub subject: Option<String>,
    /// When the network's window for replies to this message closes.
    pub reply_by: Option<Timestamp>,
    /// Whatever else the adapter needs to answer, in its own form. It may be secret.
    pub route: Option<String>,
}

/// A message from a person. The inbox stores it in this form.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Incoming {
    /// The same whenever the network delivers this message, and for no other.
    pub id: String,
    /// Where it is.
    pub address: Address,
    /// The network's id for its writer.
    pub sender: String,
    /// Another id by which the configuration may list the writer, such as a phone number.
    pub sender_alias: Option<String>,
    /// What the writer is called.
    pub sender_name: String,
    /// Its words and files.
    pub content: Written,
    /// The message that it answers.
    pub quoted: Option<Written>,
    /// The same, where the network gives only its id.
    pub quoted_id: Option<String>,
    /// Shared by the messages of an album.
    pub album: Option<String>,
    /// Whether it names the bot, or answers it.
    pub is_for_bot: bool,
    /// Whether it could not be decrypted, and so is empty here.
    pub is_encrypted: bool,
    /// The id of the message of which this is a new version, by the same writer.
    pub edited: Option<String>,
    /// Set on the network's notice that this group has had another id until now.
    pub moved_from: Option<String>,
}

impl Incoming {
    /// Those of the message that it answers, and then its own.
    pub fn files(&self) -> impl Iterator<Item = &RemoteFile> {
        self.quoted.iter().chain([&self.content]).flat_map(|written| &written.files)
    }
}

/// What a message holds. With neither words nor files, it is of a kind that cannot be read.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Written {
    /// Its words, without the bot's name.
    pub text: String,
    /// Its files, not yet fetched.
    pub files: Vec<RemoteFile>,
}

impl Written {
    /// The same, as something that its sender passes on: quoted material, and never a command.
    #[must_use]
    pub fn forwarded(self) -> Self {
        let has_words = !self.text.trim().is_empty();
        Self {
            text: if has_words { quoted("forwarded", None, &self.text) } else { self.text },
            ..self
        }
    }
}

/// A file on the network's servers.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RemoteFile {
    /// What the adapter fetches it by.
    pub locator: String,
    /// Its name.
    pub name: String,
    /// Its declared type.
    pub mime: Option<String>,
    /// Its declared size.
    pub bytes: Option<u64>,
    /// The network's own transcript, for when the recording cannot be fetched or decoded.
    pub transcript: Option<String>,
}

/// One message from the bot.
#[derive(Debug, Clone)]
pub enum Outgoing {
    /// Words.
    Text(Vec<Span>),
    /// A file that the network takes.
    File(Upload),
}

/// A file from the bot.
#[derive(Debug, Clone)]
pub struct Upload {
    /// What to send it as.
    pub kind: Kind,
    /// Its name.
    pub name: String,
    /// Its type.
    pub mime: String,
    /// Its bytes.
    pub data: Bytes,
    /// See [`Capabilities::needs_duration`].
    pub duration: Option<Duration>,
    /// A JPEG; see [`Capabilities::needs_cover`].
    pub cover: Option<Bytes>,
    /// See [`Capabilities::fetches_files`].
    pub urls: Option<FileUrls>,
}

/// Where a network can fetch a file from the bot.
#[derive(Debug, Clone)]
pub struct FileUrls {
    /// The file.
    pub file: String,
    /// A small JPEG of it, if it is a picture or a video.
    pub cover: String,
}

/// Text in one style.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Span {
    /// The text, as it is to be read.
    pub text: String,
    /// Outermost first.
    pub styles: Vec<Style>,
}

impl Span {
    /// The address that it links to.
    pub fn link(&self) -> Option<&str> {
        self.styles
            .iter()
            .find_map(|style| if let Style::Link(url) = style { Some(url.as_str()) } else { None })
    }
}

/// The text alone. A link's address follows its words.
pub fn plain_text(spans: &[Span]) -> String {
    let texts = spans.iter().map(|span| match span.link().filter(|url| *url != span.text) {
        Some(url) => format!("{} ({url})", span.text),
        None => span.text.clone(),
    });
    texts.collect()
}

/// What most networks can do with text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    /// Bold.
    Bold,
    /// Italic.
    Italic,
    /// Struck out.
    Struck,
    /// Code within a line.
    Code,
    /// A block of code, in this language if it is not empty.
    Block(String),
    /// A quotation.
    Quote,
    /// A link to this web address.
    Link(String),
}

/// A network's failure. It holds no token.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct ChannelError {
    /// What can be done about it.
    pub kind: ChannelFault,
    /// The cause, and any remedy.
    pub message: String,
}

/// What can be done about a [`ChannelError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChannelFault {
    /// The bot's credentials are wrong.
    Unauthorized,
    /// Nothing happened; try again, after this long if the network says.
    Unavailable(Option<Duration>),
    /// The request went out, and no answer came.
    Unsure,
    /// The text may pass without its styles.
    MarkupRefused,
    /// The same request would fail again.
    Rejected,
}

impl ChannelFault {
    /// An error of this kind.
    pub fn because(self, message: impl ToString) -> ChannelError {
        ChannelError { kind: self, message: message.to_string() }
    }
}
