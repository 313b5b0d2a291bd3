//! A reply, as it is put together from events.

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use damda_core::{Content, Finish, MessageId, Reply, Usage, tokens, wav};
use serde_json::{Value, json};

use crate::wire::text;

const MAX_NOTES: usize = 8;

#[derive(Default)]
pub(crate) struct Draft {
    /// `provider/model`, which tags opaque blocks.
    model: String,
    content: Vec<Content>,
    /// Where each of the stream's numbered blocks is in `content`.
    places: HashMap<u64, usize>,
    /// Text that has not been passed on yet.
    pub(crate) fresh: String,
    pub(crate) usage: Option<Usage>,
    /// The reason for stopping, where that comes before the final event.
    pub(crate) stop: Option<Finish>,
    /// Set by the event that makes the reply whole.
    pub(crate) finish: Option<Finish>,
    /// The vendor's word for what its content policy objected to.
    pub(crate) objection: String,
    /// An error that the stream reported.
    pub(crate) error: Option<Value>,
    /// Set by an event that shows the model at work, as a keep-alive does not.
    pub(crate) has_progress: bool,
    /// What the model says on its way to the answer. It is the reply's text only if no other comes.
    pub(crate) commentary: String,
    /// Whether the message that is being read is such commentary.
    pub(crate) is_commentary: bool,
    /// The numbered messages of which some text has come.
    pub(crate) begun: HashSet<u64>,
    notes: Vec<String>,
}

impl Draft {
    pub(crate) fn new(model: &str) -> Self {
        Self { model: model.to_owned(), ..Self::default() }
    }

    pub(crate) fn text(&mut self, piece: &Value) {
        if !piece.is_string() && !piece.is_null() {
            self.error = Some(json!({"message": "its text is invalid: it is not a string"}));
        }
        let piece = text(piece);
        self.has_progress |= !piece.is_empty();
        self.fresh.push_str(piece);
        match self.content.last_mut() {
            Some(Content::Text(text)) => text.push_str(piece),
            _ if piece.is_empty() => {}
            _ => self.content.push(Content::Text(piece.to_owned())),
        }
    }

    pub(crate) fn has_text(&self) -> bool {
        self.content.iter().any(|content| matches!(content, Content::Text(_)))
    }

    /// The tokens so far, if the model has begun. Those of the prompt are 0 if they are not known.
    pub(crate) fn usage_so_far(&self) -> Option<Usage> {
        let written = self.content.iter().map(|content| match content {
            Content::Text(text) | Content::ToolCall { arguments: text, .. } => {
                tokens::estimate(text)
            }
            Content::Opaque { data, .. } => tokens::estimate(&data.to_string()),
            _ => 0,
        });
        let (known, written) =
            (self.usage.unwrap_or_default(), written.fold(0, u32::saturating_add));
        let written = written.max(known.completion_tokens);
        let usage = Usage::new(known.prompt_tokens, written, known.cached_tokens);
        (usage.total_tokens > 0).then_some(usage)
    }

    /// Notes a part of the reply that has no translation.
    pub(crate) fn unknown(&mut self, kind: &str) {
        self.has_progress = true;
        self.note(format!(
            "{} sent a part of the kind `{kind:.40}`, which was left out",
            self.model
        ));
    }

    /// Notes a reason for stopping that may not mean a whole answer.
    pub(crate) fn unknown_end(&mut self, reason: &str) {
        self.note(format!(
            "{} stopped with `{reason:.40}`, so its answer may not be whole",
            self.model
        ));
    }

    fn note(&mut self, note: String) {
        if self.notes.len() < MAX_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// The numbered block, begun as `empty` if it is new. Without a number it is always new.
    fn block(&mut self, number: &Value, empty: Content) -> &mut Content {
        self.has_progress = true;
        let end = self.content.len();
        let at = number.as_u64().map_or(end, |number| *self.places.entry(number).or_insert(end));
        if at == end {
            self.content.push(empty);
        }
        &mut self.content[at]
    }

    /// Adds to a tool call. Any of its three parts may be null; `arguments` is text or a whole
    /// object.
    pub(crate) fn call(&mut self, number: &Value, new_id: &Value, new_name: &Value, more: &Value) {
        let empty =
            Content::ToolCall { id: String::new(), name: String::new(), arguments: String::new() };
        if let Content::ToolCall { id, name, arguments } = self.block(number, empty) {
            for (field, value) in [(id, new_id), (name, new_name)] {
                if field.is_empty() {
                    field.push_str(text(value));
                }
            }
            arguments.push_str(&if more.is_object() {
                more.to_string()
            } else {
                text(more).to_owned()
            });
        }
    }

    /// Begins a block that only this model can read.
    pub(crate) fn opaque(&mut self, number: &Value, data: Value) {
        self.block(number, Content::Opaque { model: self.model.clone(), data });
    }

    /// Adds to one text field of such a block.
    pub(crate) fn extend_opaque(&mut self, number: &Value, field: &str, more: &Value) {
        let empty =
            Content::Opaque { model: self.model.clone(), data: Value::Object(Default::default()) };
        if let Content::Opaque { data: Value::Object(fields), .. } = self.block(number, empty)
            && let Value::String(so_far) = fields.entry(field).or_insert("".into())
        {
            so_far.push_str(text(more));
        }
    }

    /// What is not base64 becomes an empty file, which the caller's check then refuses by name.
    pub(crate) fn file(&mut self, mime: &str, encoded: &str) {
        let (bytes, mime) =
            (BASE64_STANDARD.decode(encoded).unwrap_or_default(), mime.to_lowercase());
        let (mime, data) = if mime.starts_with("audio/l16") || mime.starts_with("audio/pcm") {
            let rate = mime
                .split(';')
                .find_map(|setting| setting.trim().strip_prefix("rate=")?.parse().ok());
            ("audio/wav".into(), wav::from_pcm(&bytes, rate.unwrap_or(24_000)))
        } else {
            (mime, bytes.into())
        };
        self.attach(mime, data);
    }

    pub(crate) fn attach(&mut self, mime: String, data: Bytes) {
        self.has_progress = true;
        self.content.push(Content::File { mime, name: String::new(), data, tokens: 0 });
    }

    pub(crate) fn into_reply(mut self, finish: Finish) -> Reply {
        // Text that was held back still goes before the calls that it announced.
        if !self.commentary.is_empty() {
            let first_call = self.content.iter().position(|content| content.call_id().is_some());
            self.content[first_call.unwrap_or(0)..]
                .sort_by_key(|it| !matches!(it, Content::Text(_)));
        }
        // A call that was cut off must not be run.
        self.content.retain(|content| {
            finish == Finish::Complete || !matches!(content, Content::ToolCall { .. })
        });
        for content in &mut self.content {
            if let Content::ToolCall { id, arguments, .. } = content {
                if id.is_empty() {
                    *id = format!("call_{}", MessageId::generate().as_str().replace('-', ""));
                }
                if arguments.trim().is_empty() {
                    *arguments = "{}".into();
                }
            }
        }
        Reply {
            content: self.content,
            usage: self.usage,
            finish,
            notes: self.notes,
            broken_calls: Vec::new(),
        }
    }
}
