//! The messages of a request, and their blocks.

use damda_core::{Part, Role};
use damda_engine::{InputItem, InputMessage};
use damda_media::Input;
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::body::{Base64OrText, FileUrl, TextOrList};
use crate::question::{take_texts, uploads};

type Result<T> = std::result::Result<T, String>;

#[derive(Deserialize, ToSchema)]
pub(super) struct MessageParam {
    #[schema(inline)]
    role: Speaker,
    #[schema(inline)]
    content: TextOrList<Block>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Speaker {
    User,
    Assistant,
    System,
}

/// It holds the fields that its `type` has.
#[derive(Deserialize, ToSchema)]
pub(super) struct Block {
    /// `text`, `image`, `document`, `tool_use`, `tool_result`, `thinking` or `redacted_thinking`.
    r#type: String,
    text: Option<String>,
    thinking: Option<String>,
    #[schema(value_type = Option<Object>)]
    source: Option<BlockSource>,
    title: Option<String>,
    context: Option<String>,
    id: Option<String>,
    name: Option<String>,
    #[schema(value_type = Option<Object>)]
    input: Option<Value>,
    tool_use_id: Option<String>,
    /// A string, or a list of blocks.
    #[schema(value_type = Option<Value>)]
    content: Option<TextOrList<Block>>,
    is_error: Option<bool>,
}

#[derive(Deserialize)]
struct BlockSource {
    r#type: String,
    media_type: Option<String>,
    data: Option<Base64OrText>,
    url: Option<FileUrl>,
    file_id: Option<String>,
    content: Option<TextOrList<Block>>,
}

fn words(text: String) -> InputItem {
    InputItem::Part(Part::text(text))
}

fn needed<T>(field: Option<T>, name: &str) -> Result<T> {
    field.ok_or_else(|| format!("a block lacks `{name}`"))
}

pub(super) fn items_of(content: TextOrList<Block>) -> Result<Vec<InputItem>> {
    let blocks = match content {
        TextOrList::Text(text) => return Ok(vec![words(text)]),
        TextOrList::List(blocks) => blocks,
    };
    let mut items = Vec::new();
    for block in blocks {
        items.extend(block.into_items()?);
    }
    Ok(items)
}

impl Block {
    fn into_items(self) -> Result<Vec<InputItem>> {
        Ok(match self.r#type.as_str() {
            "text" => vec![words(needed(self.text, "text")?)],
            kind @ ("image" | "document") => {
                let file = needed(self.source, "source")?
                    .into_item(self.title.as_deref().unwrap_or(kind))?;
                [file].into_iter().chain(self.context.map(words)).collect()
            }
            "tool_use" => vec![InputItem::Part(Part::ToolCall {
                id: needed(self.id, "id")?,
                name: needed(self.name, "name")?,
                arguments: needed(self.input, "input")?.to_string(),
            })],
            // Damda keeps a model's signed reasoning itself, and sends it back where it is needed.
            "thinking" | "redacted_thinking" => {
                let text = self.thinking.filter(|text| !text.is_empty());
                Vec::from_iter(text.map(|text| InputItem::Part(Part::Reasoning { text })))
            }
            other => return Err(format!("Damda does not take a block of the type `{other}` here")),
        })
    }

    fn into_result(self) -> Result<InputMessage> {
        let mut items = self.content.map(items_of).transpose()?.unwrap_or_default();
        let result = Part::ToolResult {
            call_id: needed(self.tool_use_id, "tool_use_id")?,
            text: take_texts(&mut items).join("\n"),
            is_error: self.is_error == Some(true),
        };
        items.insert(0, InputItem::Part(result));
        Ok(InputMessage { role: Role::Tool, name: None, items })
    }
}

impl BlockSource {
    fn into_item(self, name: &str) -> Result<InputItem> {
        let text = match self.r#type.as_str() {
            "base64" => {
                let file = needed(self.data, "source.data")?.into_file()?;
                return Ok(file.item(Some(name), self.media_type.as_deref()));
            }
            "url" => return Ok(needed(self.url, "source.url")?.item(name)),
            "file" => return Ok(uploads::item(&needed(self.file_id, "source.file_id")?)),
            "text" => needed(self.data, "source.data")?.into_text()?,
            "content" => {
                let mut items = items_of(needed(self.content, "source.content")?)?;
                let text = take_texts(&mut items).join("\n\n");
                if !items.is_empty() {
                    return Err("send a document's pictures as blocks of their own".into());
                }
                text
            }
            other => {
                return Err(format!(
                    "Damda does not take a source of the type `{other}`; send the file itself"
                ));
            }
        };
        let input = Input::from_bytes("", text.into_bytes()).with_content_type("text/plain");
        Ok(InputItem::File(crate::body::attachment(name, "document", input)))
    }
}

impl MessageParam {
    /// Each tool's result becomes a message of its own, and a system message goes to `system`.
    pub(super) fn into_inputs(self, system: &mut Vec<String>) -> Result<Vec<InputMessage>> {
        let mut messages = Vec::new();
        let mut items = match self.content {
            TextOrList::List(mut blocks) => {
                for result in blocks.extract_if(.., |block| block.r#type == "tool_result") {
                    messages.push(result.into_result()?);
                }
                items_of(TextOrList::List(blocks))?
            }
            text => items_of(text)?,
        };
        let role = match self.role {
            Speaker::User => Role::User,
            Speaker::Assistant => Role::Assistant,
            Speaker::System => {
                system.extend(take_texts(&mut items));
                if !items.is_empty() {
                    return Err("a system message holds only text".into());
                }
                return Ok(messages);
            }
        };
        if !items.is_empty() {
            messages.push(InputMessage { role, name: None, items });
        }
        Ok(messages)
    }
}
