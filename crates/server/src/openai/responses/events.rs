//! A running turn as a response, whole or as events.

use std::sync::{Arc, OnceLock};

use axum::response::sse::Event;
use damda_core::{ConversationId, MessageId};
use damda_engine::{TurnRequest, TurnResult};
use serde_json::{Value, json};

use super::id::ResponseId;
use super::output::{Echo, OutputItem, ResponseObject, summary_part, text_part};
use crate::body::base64;
use crate::error::{ApiError, Result};
use crate::run::{Writer, emit};

pub(super) struct ResponseEvents {
    stored_as: Arc<OnceLock<(ConversationId, MessageId)>>,
    /// It stands in for a turn that is not stored.
    spare_id: ResponseId,
    echo: Echo,
    model: String,
    sent: u64,
    /// The reasoning so far, while its item is open.
    open_reasoning: Option<String>,
    /// The item of the reasoning as it was streamed, once it is closed.
    reasoning: Option<OutputItem>,
    has_text: bool,
}

impl ResponseEvents {
    pub(super) fn new(question: &TurnRequest, echo: Echo) -> Self {
        Self {
            stored_as: question.stored_as.clone(),
            spare_id: ResponseId::generate(),
            echo,
            model: question.models.chat.profile().name.clone(),
            sent: 0,
            open_reasoning: None,
            reasoning: None,
            has_text: false,
        }
    }

    /// A question is stored before any of its answer comes.
    fn id(&self) -> ResponseId {
        match self.stored_as.get().cloned() {
            Some((conversation, question)) => ResponseId { conversation, question },
            None => self.spare_id.clone(),
        }
    }

    pub(super) fn whole(&self, answer: &TurnResult) -> Result<ResponseObject> {
        let (id, mut report) = (self.id(), answer.report.clone());
        let mut pictures = Vec::new();
        for (index, file) in answer.files.iter().enumerate() {
            if !file.media.is_image() {
                let name = &file.media.name;
                report.notes.push(format!(
                    "{name} was left out: this protocol has no place for a model's sound"
                ));
                continue;
            }
            pictures.push(OutputItem::ImageGenerationCall {
                id: format!("{}_{index}", id.with_prefix("ig")),
                status: "completed",
                result: base64(&file.file().0.bytes()?),
            });
        }
        let mut response = ResponseObject::finished(&id, self.echo.clone(), &answer.reply, report);
        response.output.extend(pictures);
        Ok(response)
    }

    fn emit(&mut self, out: &mut Vec<Event>, kind: &str, mut data: Value) {
        data["sequence_number"] = self.sent.into();
        self.sent += 1;
        emit(out, &format!("response.{kind}"), data);
    }

    fn begin(&mut self, out: &mut Vec<Event>) {
        if self.sent == 0 {
            let response = ResponseObject::begun(&self.id(), self.echo.clone(), &self.model);
            self.emit(out, "created", json!({"response": response}));
            self.emit(out, "in_progress", json!({"response": response}));
        }
    }

    fn emit_for_reasoning(&mut self, out: &mut Vec<Event>, kind: &str, mut data: Value) {
        data["item_id"] = self.id().of_reasoning().into();
        (data["output_index"], data["summary_index"]) = (0.into(), 0.into());
        self.emit(out, &format!("reasoning_summary_{kind}"), data);
    }

    fn close_reasoning(&mut self, out: &mut Vec<Event>) {
        let Some(text) = self.open_reasoning.take() else { return };
        self.emit_for_reasoning(out, "text.done", json!({"text": text}));
        self.emit_for_reasoning(out, "part.done", json!({"part": summary_part(&text)}));
        let item = OutputItem::Reasoning {
            id: self.id().of_reasoning(),
            summary: vec![summary_part(&text)],
        };
        self.emit(out, "output_item.done", json!({"output_index": 0, "item": item}));
        self.reasoning = Some(item);
    }

    fn message_index(&self) -> usize {
        self.reasoning.is_some().into()
    }

    /// An event about the one text of the message.
    fn emit_for_text(&mut self, out: &mut Vec<Event>, kind: &str, mut data: Value) {
        data["item_id"] = self.id().of_message().into();
        (data["output_index"], data["content_index"]) = (self.message_index().into(), 0.into());
        self.emit(out, kind, data);
    }

    fn finish_item(&mut self, out: &mut Vec<Event>, index: usize, item: &OutputItem) {
        let mut begun = json!(item);
        begun["status"] = "in_progress".into();
        match item {
            OutputItem::Reasoning { .. } => return,
            OutputItem::Message { content, .. } => {
                let part = &content[0];
                for (at, annotation) in
                    part["annotations"].as_array().into_iter().flatten().enumerate()
                {
                    let added = json!({"annotation_index": at, "annotation": annotation});
                    self.emit_for_text(out, "output_text.annotation.added", added);
                }
                self.emit_for_text(
                    out,
                    "output_text.done",
                    json!({"text": part["text"], "logprobs": []}),
                );
                self.emit_for_text(out, "content_part.done", json!({"part": part}));
            }
            OutputItem::FunctionCall { id, name, arguments, .. } => {
                begun["arguments"] = "".into();
                self.emit(out, "output_item.added", json!({"output_index": index, "item": begun}));
                let delta = json!({"item_id": id, "output_index": index, "delta": arguments});
                self.emit(out, "function_call_arguments.delta", delta);
                let done = json!({"item_id": id, "output_index": index, "name": name, "arguments": arguments});
                self.emit(out, "function_call_arguments.done", done);
            }
            OutputItem::CustomToolCall { id, input, .. } => {
                begun["input"] = "".into();
                self.emit(out, "output_item.added", json!({"output_index": index, "item": begun}));
                let delta = json!({"item_id": id, "output_index": index, "delta": input});
                self.emit(out, "custom_tool_call_input.delta", delta);
                let done = json!({"item_id": id, "output_index": index, "input": input});
                self.emit(out, "custom_tool_call_input.done", done);
            }
            OutputItem::ImageGenerationCall { .. } => {
                begun["result"] = Value::Null;
                self.emit(out, "output_item.added", json!({"output_index": index, "item": begun}));
            }
        }
        self.emit(out, "output_item.done", json!({"output_index": index, "item": item}));
    }
}

impl Writer for ResponseEvents {
    fn reasoning(&mut self, out: &mut Vec<Event>, piece: &str) {
        self.begin(out);
        if self.open_reasoning.is_none() {
            let item = OutputItem::Reasoning { id: self.id().of_reasoning(), summary: Vec::new() };
            self.emit(out, "output_item.added", json!({"output_index": 0, "item": item}));
            self.emit_for_reasoning(out, "part.added", json!({"part": summary_part("")}));
        }
        self.open_reasoning.get_or_insert_default().push_str(piece);
        self.emit_for_reasoning(out, "text.delta", json!({"delta": piece}));
    }

    fn text(&mut self, out: &mut Vec<Event>, piece: &str) {
        self.begin(out);
        self.close_reasoning(out);
        if !std::mem::replace(&mut self.has_text, true) {
            let id = self.id().of_message();
            let item = OutputItem::Message {
                id,
                status: "in_progress",
                role: "assistant",
                content: Vec::new(),
            };
            self.emit(
                out,
                "output_item.added",
                json!({"output_index": self.message_index(), "item": item}),
            );
            self.emit_for_text(out, "content_part.added", json!({"part": text_part("", &[])}));
        }
        self.emit_for_text(out, "output_text.delta", json!({"delta": piece, "logprobs": []}));
    }

    /// Tool calls come whole, since one that is cut off must not be run.
    fn done(&mut self, out: &mut Vec<Event>, answer: &TurnResult) {
        let mut response = match self.whole(answer) {
            Ok(response) => response,
            Err(error) => return self.failed(out, &error),
        };
        self.begin(out);
        self.close_reasoning(out);
        // The items must be those that were announced, even if a call was made again.
        response.output.retain(|item| !matches!(item, OutputItem::Reasoning { .. }));
        response.output.splice(..0, self.reasoning.clone());
        for (index, item) in response.output.iter().enumerate() {
            self.finish_item(out, index, item);
        }
        self.emit(out, response.status, json!({"response": response}));
    }

    /// SDKs raise an error for an event that has one, and agent frameworks look for the failed response.
    fn failed(&mut self, out: &mut Vec<Event>, error: &ApiError) {
        self.begin(out);
        let detail = error.body().error;
        let mut response = ResponseObject::begun(&self.id(), self.echo.clone(), &self.model);
        response.status = "failed";
        let code =
            if error.status().as_u16() == 429 { "rate_limit_exceeded" } else { "server_error" };
        response.error = Some(json!({"code": code, "message": detail.message}));
        self.emit(out, "failed", json!({"response": response, "error": detail}));
    }

    fn refuses_with(&self, _: &ApiError) -> bool {
        true
    }
}
