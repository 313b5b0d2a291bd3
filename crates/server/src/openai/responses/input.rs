//! A request's input items, as messages.

use damda_core::{Part, Role};
use damda_engine::{InputItem, InputMessage};
use serde::Deserialize;
use utoipa::ToSchema;

use super::id::ResponseId;
use crate::body::{Base64, FileUrl, TextOrList};
use crate::question::{custom_tools, take_texts, uploads};
use crate::run::{reasoning_in, text_in};

type Result<T> = std::result::Result<T, String>;

/// It holds the fields that its `type` has.
#[derive(Deserialize, ToSchema)]
pub(super) struct ResponseItem {
    /// `message`, `function_call`, `custom_tool_call`, either one's `_output`, `item_reference` or `reasoning`.
    r#type: Option<String>,
    id: Option<String>,
    role: Option<String>,
    #[schema(inline)]
    content: Option<TextOrList<ItemPart>>,
    call_id: Option<String>,
    name: Option<String>,
    arguments: Option<String>,
    input: Option<String>,
    #[schema(inline)]
    summary: Option<Vec<ItemPart>>,
    #[schema(inline)]
    output: Option<TextOrList<ItemPart>>,
}

#[derive(Deserialize, ToSchema)]
pub(super) struct ItemPart {
    /// `input_text`, `output_text`, `refusal`, `input_image` or `input_file`.
    r#type: String,
    text: Option<String>,
    refusal: Option<String>,
    /// A data URL, or one to fetch.
    #[schema(value_type = Option<String>)]
    image_url: Option<FileUrl>,
    #[schema(value_type = Option<String>)]
    file_url: Option<FileUrl>,
    /// A data URL or base64, of a file of any kind.
    #[schema(value_type = Option<String>)]
    file_data: Option<Base64>,
    file_id: Option<String>,
    filename: Option<String>,
}

fn needed<T>(field: Option<T>, name: &str) -> Result<T> {
    field.ok_or_else(|| format!("it lacks `{name}`"))
}

impl ItemPart {
    fn into_item(self) -> Result<InputItem> {
        let words = |text: String| InputItem::Part(Part::text(text));
        let no_file = "a file must come as data, as a URL or as a `file_id`";
        let name = self.filename.as_deref();
        if let Some(id) = &self.file_id {
            return Ok(uploads::item(id));
        }
        match self.r#type.as_str() {
            "input_text" | "output_text" => needed(self.text, "text").map(words),
            "refusal" => needed(self.refusal, "refusal").map(words),
            "input_image" => Ok(self.image_url.ok_or(no_file)?.item("image")),
            "input_file" => match self.file_data {
                Some(data) => Ok(data.item(name, None)),
                None => Ok(self.file_url.ok_or(no_file)?.item(name.unwrap_or("file"))),
            },
            other => Err(format!("Damda does not take a part of the type `{other}`")),
        }
    }
}

fn items_of(content: TextOrList<ItemPart>) -> Result<Vec<InputItem>> {
    match content {
        TextOrList::Text(text) => Ok(vec![InputItem::Part(Part::text(text))]),
        TextOrList::List(parts) => parts.into_iter().map(ItemPart::into_item).collect(),
    }
}

/// The messages and the instructions so far.
#[derive(Default)]
pub(super) struct History {
    pub(super) messages: Vec<InputMessage>,
    pub(super) system: Vec<String>,
}

impl ResponseItem {
    /// The id of the stored item that it stands for.
    pub(super) fn reference(&self) -> Option<&str> {
        let kind = self.r#type.as_deref();
        self.id
            .as_deref()
            .filter(|_| kind == Some("item_reference") || (kind.is_none() && self.role.is_none()))
    }
}

impl History {
    /// A model's words and its calls are separate items, and one message.
    fn push(&mut self, role: Role, items: Vec<InputItem>) {
        match self.messages.last_mut() {
            Some(last) if role == Role::Assistant && last.role == role => last.items.extend(items),
            _ => self.messages.push(InputMessage { role, name: None, items }),
        }
    }

    fn add_reasoning(&mut self, text: String) {
        if !text.is_empty() {
            self.push(Role::Assistant, vec![InputItem::Part(Part::Reasoning { text })]);
        }
    }

    pub(super) fn add(&mut self, item: ResponseItem) -> Result<()> {
        match item.r#type.as_deref().unwrap_or("message") {
            "message" => {
                let mut items = items_of(needed(item.content, "content")?)?;
                match needed(item.role, "role")?.as_str() {
                    "user" => self.push(Role::User, items),
                    "assistant" => self.push(Role::Assistant, items),
                    "system" | "developer" => {
                        self.system.extend(take_texts(&mut items));
                        if !items.is_empty() {
                            return Err("a system message holds only text".into());
                        }
                    }
                    other => return Err(format!("`{other}` is not a role")),
                }
            }
            kind @ ("function_call" | "custom_tool_call") => {
                let arguments = match kind {
                    "function_call" => needed(item.arguments, "arguments")?,
                    _ => custom_tools::arguments_of(&needed(item.input, "input")?),
                };
                let call = Part::ToolCall {
                    id: needed(item.call_id, "call_id")?,
                    name: needed(item.name, "name")?,
                    arguments,
                };
                self.push(Role::Assistant, vec![InputItem::Part(call)]);
            }
            "function_call_output" | "custom_tool_call_output" => {
                let mut items = items_of(needed(item.output, "output")?)?;
                let text = take_texts(&mut items).join("\n");
                let call_id = needed(item.call_id, "call_id")?;
                items.insert(
                    0,
                    InputItem::Part(Part::ToolResult { call_id, text, is_error: false }),
                );
                self.push(Role::Tool, items);
            }
            // Damda keeps a model's signed reasoning itself, and sends it back where it is needed.
            "reasoning" => {
                let texts: Vec<_> =
                    item.summary.into_iter().flatten().filter_map(|part| part.text).collect();
                self.add_reasoning(texts.join("\n\n"));
            }
            other => return Err(format!("Damda does not take an item of the type `{other}`")),
        }
        Ok(())
    }

    /// Adds the item of a stored reply that has this id.
    pub(super) fn add_stored(&mut self, id: &str, reply: &damda_core::Message) -> Result<()> {
        let unknown = || "no stored item has this id".to_owned();
        let response = ResponseId::parse(id).ok_or_else(unknown)?;
        if response.of_reasoning() == id {
            self.add_reasoning(reasoning_in(reply).unwrap_or_default().into());
            return Ok(());
        }
        let calls = reply.parts.iter().filter(|part| matches!(part, Part::ToolCall { .. }));
        let part = match calls.enumerate().find(|(index, _)| response.of_call(*index) == id) {
            Some((_, call)) => call.clone(),
            None if response.of_message() == id => Part::text(text_in(reply)),
            None => return Err(unknown()),
        };
        self.push(Role::Assistant, vec![InputItem::Part(part)]);
        Ok(())
    }
}
