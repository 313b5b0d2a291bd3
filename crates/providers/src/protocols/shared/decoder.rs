//! Turns the events of one chat stream into a reply, with the rules that all protocols share.

use damda_core::{Reply, Usage};
use serde_json::{Map, Value};

use super::error::ReplyError;
use super::reply::ReplyBuilder;
use crate::http::{Event, has_error};

/// A protocol's function that adds one event to the reply.
pub(crate) type DecodeEvent =
    Box<dyn FnMut(&Value, &mut ReplyBuilder) -> Result<(), ReplyError> + Send>;

pub(crate) struct ReplyDecoder {
    decode_event: DecodeEvent,
    reply: ReplyBuilder,
}

/// What one event added to the reply.
pub(crate) struct Update {
    pub(crate) text: String,
    pub(crate) reasoning: String,
    /// Whether the event shows that the model is working. A keep-alive does not.
    pub(crate) is_progress: bool,
}

impl ReplyDecoder {
    pub(super) fn new(qualified_name: &str, decode_event: DecodeEvent) -> Self {
        Self { decode_event, reply: ReplyBuilder::new(qualified_name) }
    }

    pub(crate) fn decode(&mut self, event: &Event) -> Result<Update, ReplyError> {
        match event {
            Event::Done if self.reply.is_ended_by_done => self.reply.finish_as_announced(),
            Event::Done => {}
            // Some proxies send an empty object as a keep-alive.
            Event::Json(event) if event.as_object().is_some_and(Map::is_empty) => {}
            Event::Json(event) => self.decode_json(event)?,
        }
        Ok(Update {
            text: self.reply.take_new_text(),
            reasoning: self.reply.take_new_reasoning(),
            is_progress: self.reply.take_progress(),
        })
    }

    fn decode_json(&mut self, event: &Value) -> Result<(), ReplyError> {
        let was_finished = self.is_finished();
        // An event that reports an error may also hold the usage, so it is decoded first.
        match (self.decode_event)(event, &mut self.reply) {
            _ if has_error(event) => Err(ReplyError::Reported(event.clone())),
            // The answer is already whole, so an odd event after it is not worth failing for.
            Err(ReplyError::Malformed(_)) if was_finished => {
                self.reply.note_unknown_part("event after the end");
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Whether the event that ends the answer has arrived.
    pub(crate) fn is_finished(&self) -> bool {
        self.reply.finish.is_some()
    }

    pub(crate) fn usage_so_far(&self) -> Option<Usage> {
        self.reply.usage_so_far()
    }

    pub(crate) fn finish(self) -> Result<Reply, ReplyError> {
        self.reply.build()
    }
}
