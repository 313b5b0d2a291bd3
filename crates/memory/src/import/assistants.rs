//! `conversations.json`, as ChatGPT and Claude export it. One conversation is in memory at a time.

use std::collections::HashMap;
use std::io::BufRead;

use damda_core::{Message, Part, Role};
use jiff::Timestamp;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::types::{Each, Exported, Outcome, invalid};
use crate::error::Result;

#[derive(Deserialize)]
struct Thread {
    id: Option<String>,
    conversation_id: Option<String>,
    uuid: Option<String>,
    #[serde(alias = "name")]
    title: Option<String>,
    create_time: Option<f64>,
    /// ChatGPT's tree of messages.
    mapping: Option<HashMap<String, Node>>,
    #[serde(alias = "current_leaf_message_uuid")]
    current_node: Option<String>,
    /// Claude's list, which has every branch.
    #[serde(default)]
    chat_messages: Vec<ClaudeMessage>,
}

#[derive(Deserialize)]
struct Node {
    parent: Option<String>,
    message: Option<Value>,
}

#[derive(Deserialize)]
struct ClaudeMessage {
    uuid: String,
    parent_message_uuid: Option<String>,
    sender: String,
    created_at: Timestamp,
    text: Option<String>,
    content: Option<Vec<Value>>,
    attachments: Option<Vec<Value>>,
    files: Option<Vec<Value>>,
}

pub(super) fn is_export(head: &str) -> bool {
    head.trim_start().starts_with('[')
        && ["\"mapping\"", "\"chat_messages\""].iter().any(|key| head.contains(key))
}

pub(super) fn read(text: &mut dyn BufRead, outcome: &mut Outcome, each: Each<'_>) -> Result<()> {
    let threads = Threads { outcome, each };
    serde_json::Deserializer::from_reader(std::io::BufReader::new(text))
        .deserialize_seq(threads)
        .map_err(invalid)
}

struct Threads<'a, 'e> {
    outcome: &'a mut Outcome,
    each: Each<'e>,
}

impl<'de> Visitor<'de> for Threads<'_, '_> {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a list of conversations")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut threads: A) -> Result<(), A::Error> {
        while let Some(thread) = threads.next_element::<Thread>()? {
            let (product, messages) = match &thread.mapping {
                Some(tree) => ("ChatGPT", of_chatgpt(&thread, tree, self.outcome)),
                None => ("Claude", of_claude(&thread, self.outcome)),
            };
            self.outcome.product = product;
            let id =
                [&thread.conversation_id, &thread.id, &thread.uuid].into_iter().flatten().next();
            let id = id.ok_or_else(|| A::Error::custom("a conversation has no id"))?;
            for message in messages {
                let conversation = format!("{}-{id}", product.to_lowercase());
                let title = thread.title.clone().unwrap_or_default();
                (self.each)(Exported { conversation, title, message, is_own: true })
                    .map_err(A::Error::custom)?;
            }
        }
        Ok(())
    }
}

fn time(secs: f64) -> Option<Timestamp> {
    Timestamp::from_microsecond((secs * 1e6) as i64).ok()
}

/// The branch that was last shown, without what the page hides: system text, tools and reasoning.
fn of_chatgpt(
    thread: &Thread,
    tree: &HashMap<String, Node>,
    outcome: &mut Outcome,
) -> Vec<Message> {
    let written = |node: &Node| {
        node.message.as_ref().and_then(|message| time(message["create_time"].as_f64()?))
    };
    let leaf = thread.current_node.as_ref().and_then(|id| tree.get_key_value(id));
    let leaf = leaf.or_else(|| tree.iter().max_by_key(|(_, node)| written(node)));
    let branch = std::iter::successors(leaf, |(_, node)| tree.get_key_value(node.parent.as_ref()?));
    // Parents that form a circle would never end.
    let branch: Vec<_> = branch.take(tree.len()).collect();
    let mut at = thread.create_time.and_then(time).unwrap_or_default();
    let mut messages = Vec::new();
    for (id, node) in branch.into_iter().rev() {
        let Some(message) = &node.message else { continue };
        at = written(node).unwrap_or(at);
        let role = match message["author"]["role"].as_str() {
            Some("user") => Role::User,
            Some("assistant") if message["recipient"].as_str().is_none_or(|it| it == "all") => {
                Role::Assistant
            }
            _ => continue,
        };
        let parts = message["content"]["parts"].as_array().into_iter().flatten();
        let texts: Vec<_> = parts.map(|part| part.as_str().or(part["text"].as_str())).collect();
        let pictures = texts.iter().filter(|text| text.is_none()).count();
        let files = message["metadata"]["attachments"].as_array().map_or(0, Vec::len);
        outcome.files_left_out += pictures.max(files) as u64;
        let text = texts.into_iter().flatten().collect::<Vec<_>>().join("\n");
        if message["metadata"]["is_visually_hidden_from_conversation"] != true {
            messages.extend(spoken(id, role, &text, at));
        }
    }
    messages
}

fn of_claude(thread: &Thread, outcome: &mut Outcome) -> Vec<Message> {
    let all = &thread.chat_messages;
    let mut branch: Vec<&ClaudeMessage> = all.iter().collect();
    if all.iter().any(|message| message.parent_message_uuid.is_some()) {
        let by_id: HashMap<_, _> = all.iter().map(|message| (&message.uuid, message)).collect();
        let leaf = thread.current_node.as_ref().and_then(|id| by_id.get(id).copied());
        let leaf = leaf.or_else(|| all.iter().max_by_key(|message| message.created_at));
        let parents =
            std::iter::successors(leaf, |it| by_id.get(it.parent_message_uuid.as_ref()?).copied());
        branch = parents.take(all.len()).collect();
        branch.reverse();
    }
    let messages = branch.into_iter().filter_map(|message| {
        let count = |files: &Option<Vec<Value>>| files.as_ref().map_or(0, Vec::len);
        outcome.files_left_out += count(&message.attachments).max(count(&message.files)) as u64;
        // `text` also holds the reasoning, where there are blocks.
        let blocks = message.content.iter().flatten().filter(|block| block["type"] == "text");
        let blocks: Vec<_> = blocks.filter_map(|block| block["text"].as_str()).collect();
        let text = if blocks.is_empty() { message.text.clone()? } else { blocks.join("\n") };
        let role = if message.sender == "human" { Role::User } else { Role::Assistant };
        spoken(&message.uuid, role, &text, message.created_at)
    });
    messages.collect()
}

fn spoken(id: &str, role: Role, text: &str, at: Timestamp) -> Option<Message> {
    (!text.trim().is_empty()).then(|| Message::known(id.into(), role, vec![Part::text(text)], at))
}
