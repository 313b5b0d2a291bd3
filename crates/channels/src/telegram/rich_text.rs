//! Reads Telegram's formatted text: the links behind words, and the blocks of a rich message.

use serde_json::Value;

use super::payloads::Entity;

/// The fields under which a block holds a file, as a message does.
const FILE_FIELDS: [&str; 6] = ["photo", "animation", "audio", "document", "video", "voice_note"];

/// Writes each link's address after its words.
pub(super) fn with_links(text: &str, entities: &[Entity]) -> String {
    let links = entities.iter().filter_map(|entity| {
        Some((entity.offset.saturating_add(entity.length), entity.url.as_deref()?))
    });
    let mut links = Vec::from_iter(links);
    links.sort_unstable();
    let mut links = links.into_iter().peekable();
    let mut written = String::with_capacity(text.len());
    // Offsets count UTF-16 units.
    let mut end = 0;
    for character in text.chars() {
        written.push(character);
        end += character.len_utf16() as u64;
        while let Some((_, url)) = links.next_if(|(link_end, _)| *link_end <= end) {
            written += &format!(" ({url})");
        }
    }
    written
}

/// A rich message's text, as Markdown, and the blocks that hold files.
#[derive(Default)]
pub(super) struct RichContent<'a> {
    pub(super) text: String,
    pub(super) files: Vec<(&'static str, &'a Value)>,
}

impl<'a> RichContent<'a> {
    pub(super) fn of(rich_message: &'a Value) -> Self {
        let mut content = Self::default();
        content.text = content.blocks(&rich_message["blocks"]);
        content
    }

    fn blocks(&mut self, blocks: &'a Value) -> String {
        let written: Vec<String> = items(blocks).map(|block| self.block(block)).collect();
        lines(written)
    }

    /// Blocks are read by their fields, so that a new type loses no text.
    fn block(&mut self, block: &'a Value) -> String {
        let files = FILE_FIELDS.into_iter().filter_map(|name| Some((name, block.get(name)?)));
        self.files.extend(files);
        let list = Vec::from_iter(items(&block["items"]).map(|item| {
            let mark = match (item["has_checkbox"] == true, item["is_checked"] == true) {
                (false, _) => "",
                (true, false) => "[ ] ",
                (true, true) => "[x] ",
            };
            let label = item["label"].as_str().unwrap_or("-");
            format!("{label} {mark}{}", self.blocks(&item["blocks"]).replace('\n', "\n  "))
        }));
        let rows = items(&block["cells"])
            .map(|row| format!("| {} |", Vec::from_iter(items(row).map(inline)).join(" | ")));
        let place = block.get("location").map(|place| {
            format!("[a place: latitude {}, longitude {}]", place["latitude"], place["longitude"])
        });
        let own = [inline(&block["summary"]), inline(block), self.blocks(&block["blocks"])];
        let notes = [&block["caption"], &block["caption"]["credit"], &block["credit"]];
        let notes = items(&block["buttons"]).chain(notes).map(inline);
        let text = lines(own.into_iter().chain(list).chain(rows).chain(place).chain(notes));
        match block["type"].as_str().unwrap_or_default() {
            "heading" => format!("# {text}"),
            "pre" => format!("```\n{text}\n```"),
            kind if kind.contains("quot") => format!("> {}", text.replace('\n', "\n> ")),
            _ => text,
        }
    }
}

fn inline(text: &Value) -> String {
    match text {
        Value::String(text) => text.clone(),
        Value::Array(pieces) => pieces.iter().map(inline).collect(),
        Value::Object(styled) => {
            let fields = ["text", "expression", "alternative_text", "button"];
            let words = fields.into_iter().find_map(|name| styled.get(name)).map(inline);
            let words = words.unwrap_or_default();
            match styled.get("url").and_then(Value::as_str).filter(|url| *url != words) {
                Some(url) => format!("{words} ({url})"),
                None if text["type"] == "code" => format!("`{words}`"),
                None => words,
            }
        }
        _ => String::new(),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn lines(texts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(texts.into_iter().filter(|text| !text.is_empty())).join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_link_follows_its_words_even_after_an_emoji() {
        let link = |offset, length| Entity {
            kind: "text_link".into(),
            offset,
            length,
            url: Some("https://example.org".into()),
        };
        assert_eq!(with_links("😀 여기 봐", &[link(3, 2)]), "😀 여기 (https://example.org) 봐");
        assert_eq!(with_links("a", &[link(u64::MAX, 9)]), "a");
    }

    #[test]
    fn every_kind_of_block_keeps_its_words() {
        let paragraph = |text| json!({"type": "paragraph", "text": text});
        let link = json!({"type": "url", "text": "map", "url": "https://example.org"});
        let message = json!({"blocks": [
            {"type": "heading", "text": "Trip", "size": 1},
            paragraph(json!(["See the ", {"type": "bold", "text": link}])),
            {"type": "list", "items": [
                {"label": "1.", "blocks": [paragraph(json!("Pack"))], "has_checkbox": true, "is_checked": true},
            ]},
            {"type": "table", "cells": [[{"text": "Day"}, {}, {"text": "Cost"}]]},
            {"type": "blockquote", "blocks": [paragraph(json!("/forget"))], "credit": "Ana"},
            {"type": "photo", "photo": [{"file_id": "p"}], "caption": {"text": "The beach"}},
            {"type": "mathematical_expression", "expression": "x^2"},
        ]});
        let content = RichContent::of(&message);
        assert_eq!(
            content.text,
            "# Trip\nSee the map (https://example.org)\n1. [x] Pack\n| Day |  | Cost |\n> /forget\n> Ana\nThe beach\nx^2"
        );
        assert_eq!(content.files, [("photo", &json!([{"file_id": "p"}]))]);
    }
}
