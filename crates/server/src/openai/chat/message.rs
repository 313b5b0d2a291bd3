//! One message of a chat request.

use damda_core::{Part, Role};
use damda_engine::{InputItem, InputMessage};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::body::{Base64, FileUrl, TextOrList};
use crate::question::{Parameters, custom_tools, take_texts, uploads};

#[derive(Deserialize, ToSchema)]
pub(super) struct ChatMessage {
    role: ChatRole,
    #[schema(inline)]
    content: Option<TextOrList<ContentPart>>,
    name: Option<String>,
    tool_calls: Option<Vec<ToolCall>>,
    tool_call_id: Option<String>,
    /// An assistant's reasoning, which some models need back.
    reasoning_content: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum ChatRole {
    System,
    Developer,
    User,
    Assistant,
    Tool,
}

/// It holds the field that its `type` names.
#[derive(Deserialize, ToSchema)]
struct ContentPart {
    r#type: PartType,
    text: Option<String>,
    refusal: Option<String>,
    image_url: Option<UrlPart>,
    video_url: Option<UrlPart>,
    input_audio: Option<AudioPart>,
    file: Option<FilePart>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum PartType {
    Text,
    Refusal,
    ImageUrl,
    VideoUrl,
    InputAudio,
    File,
}

#[derive(Deserialize, ToSchema)]
struct UrlPart {
    /// A data URL, or one to fetch.
    #[schema(value_type = String)]
    url: FileUrl,
    detail: Option<String>,
}

/// The bytes decide the format.
#[derive(Deserialize, ToSchema)]
struct AudioPart {
    /// Base64.
    #[schema(value_type = String)]
    data: Base64,
}

#[derive(Deserialize, ToSchema)]
struct FilePart {
    /// A data URL or base64, of a file of any kind.
    #[schema(value_type = Option<String>)]
    file_data: Option<Base64>,
    file_id: Option<String>,
    filename: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub(super) struct ToolCall {
    /// Its place among the calls, in a stream.
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<usize>,
    id: String,
    r#type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<FunctionCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    custom: Option<CustomCall>,
}

impl ToolCall {
    pub(super) fn new(id: &str, name: &str, arguments: &str) -> Self {
        let custom =
            custom_tools::input_of(arguments).map(|input| CustomCall { name: name.into(), input });
        let function = custom
            .is_none()
            .then(|| FunctionCall { name: name.into(), arguments: arguments.into() });
        let kind = if custom.is_some() { "custom" } else { "function" };
        Self { index: None, id: id.into(), r#type: Some(kind.into()), function, custom }
    }

    pub(super) fn at(self, index: usize) -> Self {
        Self { index: Some(index), ..self }
    }

    fn into_item(self) -> Result<InputItem, &'static str> {
        let (name, arguments) = match (self.function, self.custom) {
            (Some(FunctionCall { name, arguments }), _) => (name, arguments),
            (None, Some(CustomCall { name, input })) => (name, custom_tools::arguments_of(&input)),
            (None, None) => return Err("a tool call needs `function` or `custom`"),
        };
        Ok(InputItem::Part(Part::ToolCall { id: self.id, name, arguments }))
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
struct CustomCall {
    name: String,
    input: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct FunctionCall {
    name: String,
    /// JSON, as text.
    arguments: String,
}

impl ContentPart {
    fn into_item(self, parameters: &mut Parameters) -> Result<InputItem, &'static str> {
        let words = |text: String| InputItem::Part(Part::text(text));
        if self.image_url.as_ref().is_some_and(|image| image.detail.as_deref() == Some("low")) {
            parameters.insert("image_url.detail".into(), "low".into());
        }
        let item = match self.r#type {
            PartType::Text => self.text.map(words),
            PartType::Refusal => self.refusal.map(words),
            PartType::ImageUrl => self.image_url.map(|image| image.url.item("image")),
            PartType::VideoUrl => self.video_url.map(|video| video.url.item("video")),
            PartType::InputAudio => {
                self.input_audio.map(|audio| audio.data.item(Some("audio"), None))
            }
            PartType::File => match self.file {
                Some(FilePart { file_data: Some(data), filename, .. }) => {
                    Some(data.item(filename.as_deref(), None))
                }
                Some(FilePart { file_id: Some(id), .. }) => Some(uploads::item(&id)),
                _ => return Err("a file part needs `file.file_data` or `file.file_id`"),
            },
        };
        item.ok_or("a part lacks the field that its `type` names")
    }
}

impl ChatMessage {
    /// A system message goes to `system` instead.
    pub(super) fn into_input(
        self,
        system: &mut Vec<String>,
        parameters: &mut Parameters,
    ) -> Result<Option<InputMessage>, String> {
        let mut items = match self.content {
            Some(TextOrList::Text(text)) => vec![InputItem::Part(Part::text(text))],
            Some(TextOrList::List(parts)) => parts
                .into_iter()
                .map(|part| part.into_item(parameters))
                .collect::<Result<_, _>>()?,
            None if matches!(self.role, ChatRole::Assistant | ChatRole::Tool) => Vec::new(),
            None => return Err("it has no `content`".into()),
        };
        let role = match self.role {
            ChatRole::System | ChatRole::Developer => {
                system.extend(take_texts(&mut items));
                return if items.is_empty() {
                    Ok(None)
                } else {
                    Err("a system message holds only text".into())
                };
            }
            ChatRole::User => Role::User,
            ChatRole::Assistant => {
                for call in self.tool_calls.into_iter().flatten() {
                    items.push(call.into_item()?);
                }
                let reasoning = self.reasoning_content.filter(|text| !text.is_empty());
                items.extend(reasoning.map(|text| InputItem::Part(Part::Reasoning { text })));
                Role::Assistant
            }
            ChatRole::Tool => {
                let call_id = self.tool_call_id.ok_or("a tool's message needs `tool_call_id`")?;
                let text = take_texts(&mut items).join("\n");
                items.insert(
                    0,
                    InputItem::Part(Part::ToolResult { call_id, text, is_error: false }),
                );
                Role::Tool
            }
        };
        let name = self.name.filter(|name| !name.is_empty()).map(|name| damda_core::name(&name));
        Ok(Some(InputMessage {
            role,
            name: name.transpose().map_err(|problem| format!("`name`: {problem}"))?,
            items,
        }))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The message's parts, and the instructions that it adds.
    fn read(message: Value) -> Result<(Vec<Part>, Vec<String>), String> {
        let message: ChatMessage = serde_json::from_value(message).unwrap();
        let mut system = Vec::new();
        let input = message.into_input(&mut system, &mut Parameters::new())?;
        let items = input.into_iter().flat_map(|input| input.items);
        let parts = items.filter_map(|item| match item {
            InputItem::Part(part) => Some(part),
            _ => None,
        });
        Ok((parts.collect(), system))
    }

    #[test]
    fn a_developers_message_is_an_instruction() {
        let message = json!({"role": "developer", "content": "Be brief."});
        assert_eq!(read(message), Ok((Vec::new(), vec!["Be brief.".into()])));
    }

    #[test]
    fn a_tools_texts_become_one_result() {
        let content = ["Warm", "Dry"].map(|text| json!({"type": "text", "text": text}));
        let (parts, _) =
            read(json!({"role": "tool", "tool_call_id": "a", "content": content})).unwrap();
        let result =
            Part::ToolResult { call_id: "a".into(), text: "Warm\nDry".into(), is_error: false };
        assert_eq!(parts, [result]);
    }

    #[test]
    fn what_is_missing_is_named() {
        for (message, named) in [
            (json!({"role": "user"}), "`content`"),
            (json!({"role": "tool", "content": "Warm"}), "`tool_call_id`"),
            (
                json!({"role": "user", "content": [{"type": "file", "file": {}}]}),
                "`file.file_data`",
            ),
        ] {
            assert!(read(message).unwrap_err().contains(named), "{named}");
        }
    }
}
