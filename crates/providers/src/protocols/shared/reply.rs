//! Collects the parts of a reply as a protocol decodes them.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use damda_core::{Citation, Content, Finish, MessageId, Reply, Usage, tokens, wav};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::error::ReplyError;
use crate::json;

const MAX_NOTES: usize = 8;
const MAX_CITATIONS: usize = 200;
const DEFAULT_PCM_RATE: u32 = 24_000;

#[derive(Default)]
pub(crate) struct ReplyBuilder {
    pub(crate) usage: Option<Usage>,
    /// This is set by the event that ends the answer. Without it the reply is incomplete.
    pub(crate) finish: Option<Finish>,
    /// The reason for stopping, if it came before the event that ends the answer.
    pub(crate) announced_finish: Option<Finish>,
    /// Whether `[DONE]` ends the answer even if no reason for stopping came.
    pub(crate) is_ended_by_done: bool,
    /// The provider's reason for refusing under its content policy.
    pub(crate) refusal: String,
    /// `provider/model`, with which opaque blocks are tagged.
    model: String,
    content: Vec<Content>,
    /// These map the stream's indexes to positions in `content`.
    tool_call_positions: HashMap<i64, usize>,
    opaque_positions: HashMap<i64, usize>,
    new_text: String,
    reasoning: String,
    /// How many bytes of `reasoning` have been given out.
    reasoning_taken: usize,
    citations: Vec<Citation>,
    has_progress: bool,
    notes: Vec<String>,
}

/// A whole tool call, or a fragment of one.
#[derive(Default)]
pub(crate) struct ToolCallDelta {
    /// Fragments with the same index are joined. One without an index is a call of its own.
    pub(crate) index: Option<i64>,
    pub(crate) id: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) arguments: Option<ToolArguments>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a tool's arguments are not a string or an object")]
pub(crate) enum ToolArguments {
    /// JSON text, or a fragment of it.
    Text(String),
    Object(Map<String, Value>),
}

impl ReplyBuilder {
    pub(crate) fn new(qualified_name: &str) -> Self {
        Self { model: qualified_name.to_owned(), ..Self::default() }
    }

    pub(crate) fn push_text(&mut self, piece: &str) {
        if piece.is_empty() {
            return;
        }
        self.has_progress = true;
        self.new_text.push_str(piece);
        match self.content.last_mut() {
            Some(Content::Text(text)) => text.push_str(piece),
            _ => self.content.push(Content::Text(piece.to_owned())),
        }
    }

    /// Adds reasoning that a person can read.
    pub(crate) fn push_reasoning(&mut self, piece: &str) {
        self.has_progress |= !piece.is_empty();
        self.reasoning.push_str(piece);
    }

    pub(crate) fn has_reasoning(&self) -> bool {
        !self.reasoning.is_empty()
    }

    /// Some servers repeat all of them in every event.
    pub(crate) fn push_citation(&mut self, citation: Citation) {
        let is_named = citation.url.is_some() || citation.title.is_some();
        if is_named && self.citations.len() < MAX_CITATIONS && !self.citations.contains(&citation) {
            self.citations.push(citation);
        }
    }

    /// Adds text that was held back, ahead of the tool calls that it announced. Positions shift, so
    /// no fragment may follow.
    pub(crate) fn insert_text_before_calls(&mut self, text: &str) {
        let first_call = self.content.iter().position(|content| content.call_id().is_some());
        let calls = self.content.split_off(first_call.unwrap_or(self.content.len()));
        self.push_text(text);
        self.content.extend(calls);
    }

    pub(crate) fn has_text(&self) -> bool {
        self.content.iter().any(|content| matches!(content, Content::Text(_)))
    }

    pub(crate) fn push_tool_call(&mut self, delta: ToolCallDelta) {
        self.has_progress = true;
        let empty =
            Content::ToolCall { id: String::new(), name: String::new(), arguments: String::new() };
        let call = block_at(&mut self.content, &mut self.tool_call_positions, delta.index, empty);
        let Content::ToolCall { id, name, arguments } = call else { return };
        // Some servers repeat the id and the name in every fragment.
        if id.is_empty() {
            *id = delta.id.unwrap_or_default();
        }
        if name.is_empty() {
            *name = delta.name.unwrap_or_default();
        }
        match delta.arguments {
            Some(ToolArguments::Text(fragment)) => arguments.push_str(&fragment),
            Some(ToolArguments::Object(whole)) => {
                arguments.push_str(&Value::from(whole).to_string())
            }
            None => {}
        }
    }

    /// Adds a block that only this model can read, such as its reasoning or a signature.
    pub(crate) fn push_opaque(&mut self, index: Option<i64>, data: Value) {
        self.opaque_at(index, data);
    }

    /// Appends to one text field of such a block, and begins the block if it is new.
    pub(crate) fn extend_opaque(&mut self, index: i64, field: &str, piece: &str) {
        if let Some(fields) = self.opaque_fields(index) {
            match fields.entry(field).or_insert(Value::Null) {
                Value::String(text) => text.push_str(piece),
                unset => *unset = piece.into(),
            }
        }
    }

    /// The fields of such a block, which is begun if it is new.
    pub(crate) fn opaque_fields(&mut self, index: i64) -> Option<&mut Map<String, Value>> {
        match self.opaque_at(Some(index), Map::new().into()) {
            Content::Opaque { data, .. } => data.as_object_mut(),
            _ => None,
        }
    }

    fn opaque_at(&mut self, index: Option<i64>, data: Value) -> &mut Content {
        self.has_progress = true;
        let block = Content::Opaque { model: self.model.clone(), data };
        block_at(&mut self.content, &mut self.opaque_positions, index, block)
    }

    /// Invalid base64 becomes an empty file, which the engine then refuses with a clear error.
    pub(crate) fn push_base64_file(&mut self, mime: &str, encoded: &str) {
        let data = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        let mime = mime.to_lowercase();
        if mime.starts_with("audio/l16") || mime.starts_with("audio/pcm") {
            let mut settings = mime.split(';');
            let rate =
                settings.find_map(|setting| setting.trim().strip_prefix("rate=")?.parse().ok());
            self.push_file("audio/wav", wav::from_pcm(&data, rate.unwrap_or(DEFAULT_PCM_RATE)));
        } else {
            self.push_file(&mime, data.into());
        }
    }

    pub(crate) fn push_file(&mut self, mime: &str, data: Bytes) {
        self.has_progress = true;
        self.content.push(Content::File {
            mime: mime.into(),
            name: String::new(),
            data,
            tokens: 0,
        });
    }

    /// Records that the model is working, for an event that adds nothing to the reply.
    pub(crate) fn mark_progress(&mut self) {
        self.has_progress = true;
    }

    /// Ends the answer for the reason that was announced, or else as complete.
    pub(crate) fn finish_as_announced(&mut self) {
        self.finish.get_or_insert(self.announced_finish.unwrap_or(Finish::Complete));
    }

    /// Parses a protocol's token counts. Counts that cannot be read do not spoil the answer, so
    /// they give a note and not an error.
    pub(crate) fn parse_usage<T: DeserializeOwned>(&mut self, usage: Option<Value>) -> Option<T> {
        let parsed = json::parse(&usage?).ok();
        if parsed.is_none() {
            self.note(format!("{} sent token counts that could not be read", self.model));
        }
        parsed
    }

    /// Notes a part of the reply that Damda cannot translate.
    pub(crate) fn note_unknown_part(&mut self, kind: &str) {
        self.has_progress = true;
        let model = &self.model;
        self.note(format!("{model} sent a part of the kind `{kind:.40}`, which was left out"));
    }

    /// Notes an unknown reason for stopping, which may mean that the answer was cut short.
    pub(crate) fn note_unknown_finish(&mut self, reason: &str) {
        let model = &self.model;
        self.note(format!("{model} stopped with `{reason:.40}`, so its answer may not be whole"));
    }

    fn note(&mut self, note: String) {
        if self.notes.len() < MAX_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(super) fn take_new_text(&mut self) -> String {
        std::mem::take(&mut self.new_text)
    }

    pub(super) fn take_new_reasoning(&mut self) -> String {
        let start = std::mem::replace(&mut self.reasoning_taken, self.reasoning.len());
        self.reasoning[start..].to_owned()
    }

    pub(super) fn take_progress(&mut self) -> bool {
        std::mem::take(&mut self.has_progress)
    }

    /// Estimates what the reply has cost so far, or returns `None` if the model has not begun. The
    /// prompt counts as 0 tokens if the provider has not given its size.
    pub(super) fn usage_so_far(&self) -> Option<Usage> {
        let estimates = self.content.iter().map(|content| match content {
            Content::Text(text) | Content::ToolCall { arguments: text, .. } => {
                tokens::estimate(text)
            }
            Content::Opaque { data, .. } => tokens::estimate(&data.to_string()),
            _ => 0,
        });
        let reported = self.usage.unwrap_or_default();
        let completion = estimates.fold(0, u32::saturating_add).max(reported.completion_tokens);
        let usage = Usage::new(reported.prompt_tokens, completion, reported.cached_tokens)
            .with_cache_writes(reported.cache_write_tokens);
        (usage.total_tokens > 0).then_some(usage)
    }

    pub(crate) fn build(mut self) -> Result<Reply, ReplyError> {
        let Some(finish) = self.finish else {
            return Err(ReplyError::Incomplete("the stream ended early".into()));
        };
        let mut content = Vec::new();
        for mut part in std::mem::take(&mut self.content) {
            if let Content::ToolCall { id, name, arguments } = &mut part {
                // A call that may have been cut off must not be run.
                if finish != Finish::Complete {
                    continue;
                }
                if name.is_empty() {
                    self.note_unknown_part("tool call without a name");
                    continue;
                }
                if id.is_empty() {
                    *id = format!("call_{}", MessageId::generate().as_str().replace('-', ""));
                }
                if arguments.trim().is_empty() {
                    *arguments = "{}".into();
                }
            }
            content.push(part);
        }
        if !self.reasoning.trim().is_empty() {
            content.push(Content::Reasoning(self.reasoning));
        }
        let reply = Reply {
            citations: self.citations,
            content,
            usage: self.usage,
            finish,
            notes: self.notes,
            broken_calls: Vec::new(),
        };
        if finish == Finish::Filtered && reply.text().trim().is_empty() {
            return Err(ReplyError::Filtered(self.refusal));
        }
        Ok(reply)
    }
}

/// Returns the block that has this index in the stream. If there is none, `new` is added.
fn block_at<'a>(
    content: &'a mut Vec<Content>,
    positions: &mut HashMap<i64, usize>,
    index: Option<i64>,
    new: Content,
) -> &'a mut Content {
    let end = content.len();
    let position = index.map_or(end, |index| *positions.entry(index).or_insert(end));
    if position == end {
        content.push(new);
    }
    &mut content[position]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_bare_call(finish: Finish) -> Reply {
        let mut reply = ReplyBuilder::new("test/model");
        reply.push_tool_call(ToolCallDelta { name: Some("now".into()), ..Default::default() });
        reply.finish = Some(finish);
        reply.build().unwrap()
    }

    #[test]
    fn a_call_is_given_the_id_and_the_arguments_that_it_lacks() {
        let reply = with_bare_call(Finish::Complete);
        let [Content::ToolCall { id, arguments, .. }] = &reply.content[..] else {
            panic!("{reply:?}")
        };
        assert!(id.starts_with("call_") && id.len() <= 40, "{id}");
        assert_eq!(arguments, "{}");
    }

    #[test]
    fn a_call_that_was_cut_off_is_dropped() {
        assert_eq!(with_bare_call(Finish::Length).content, []);
    }

    #[test]
    fn a_broken_reply_is_charged_for_its_prompt_and_its_text() {
        let mut reply = ReplyBuilder::new("test/model");
        assert_eq!(reply.usage_so_far(), None);
        let text = "The first half of an answer";
        reply.usage = Some(Usage::new(100, 1, 30).with_cache_writes(20));
        reply.push_text(text);
        let expected = Usage::new(100, tokens::estimate(text), 30).with_cache_writes(20);
        assert_eq!(reply.usage_so_far(), Some(expected));
    }
}
