//! `damda conversations`.

use anyhow::{Context, Result};
use damda_core::{Conversation, Message, Part, Status, units};
use damda_store::{Listed, OwnerName, Page};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

use super::{export, import, storage};
use crate::cli::Conversations;
use crate::terminal;
use crate::wiring::Setup;

const PAGE: u32 = 500;

pub async fn run(setup: &Setup, owner: &OwnerName, action: Conversations) -> Result<()> {
    let engine = setup.engine(setup.store()?, &setup.model_name(None)?)?;
    let zone = setup.timezone();
    let stored = engine.conversations();
    if let Err(error) = engine.maintenance().finish_erasing().await {
        terminal::note(&format!("note: an earlier deletion is unfinished: {error}"));
    }
    match action {
        Conversations::List { json } => list(stored, owner, &zone, json).await,
        Conversations::Show { conversation, json } => {
            show(stored, &find(stored, owner, &conversation).await?, &zone, json).await
        }
        Conversations::Import(arguments) => import::run(&engine, owner, arguments).await,
        Conversations::Export { conversations } => {
            let mut lost = Vec::new();
            for conversation in find_all(stored, owner, &conversations).await? {
                lost.extend(export::export(&engine, &conversation).await?);
            }
            storage::fail_if_lost(&lost)
        }
        Conversations::Delete { conversations } => {
            for conversation in find_all(stored, owner, &conversations).await? {
                stored.delete(&conversation).await?;
                terminal::note(&format!("Deleted {}.", conversation.label()));
            }
            Ok(engine.maintenance().sweep().await?)
        }
    }
}

/// With no labels, all of the owner's, the oldest first.
async fn find_all(
    stored: &damda_engine::Conversations,
    owner: &OwnerName,
    labels: &[String],
) -> Result<Vec<Conversation>> {
    let mut found = Vec::new();
    if labels.is_empty() {
        let listed = stored.list(owner, None, u32::MAX).await?;
        found.extend(listed.into_iter().map(|listed| listed.conversation));
        found.sort_by(|a, b| (a.created_at, a.label()).cmp(&(b.created_at, b.label())));
    }
    for label in labels {
        found.push(find(stored, owner, label).await?);
    }
    Ok(found)
}

async fn find(
    stored: &damda_engine::Conversations,
    owner: &OwnerName,
    label: &str,
) -> Result<Conversation> {
    let found = stored.find(owner, label).await?;
    found.with_context(|| {
        format!("there is no conversation `{label}`; `damda conversations list` shows them")
    })
}

pub fn local_time(time: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(time).strftime("%Y-%m-%d %H:%M").to_string()
}

async fn list(
    stored: &damda_engine::Conversations,
    owner: &OwnerName,
    zone: &TimeZone,
    as_json: bool,
) -> Result<()> {
    let listed = stored.list(owner, None, u32::MAX).await?;
    if listed.is_empty() && !as_json {
        terminal::note("There are no conversations yet.");
    }
    let width =
        listed.iter().map(|entry| entry.conversation.label().chars().count()).max().unwrap_or(0);
    for Listed { conversation, messages } in &listed {
        if as_json {
            let mut row = json!(conversation);
            row["messages"] = json!(messages);
            terminal::line(row)?;
        } else {
            let updated = local_time(conversation.updated_at, zone);
            terminal::line(format!(
                "{:width$}  {updated}  {messages:>4} messages  {}",
                conversation.label(),
                conversation.title
            ))?;
        }
    }
    Ok(())
}

async fn show(
    stored: &damda_engine::Conversations,
    conversation: &Conversation,
    zone: &TimeZone,
    as_json: bool,
) -> Result<()> {
    let mut after = 0;
    loop {
        let page = stored.messages(conversation, Page::after(after, PAGE)).await?;
        let Some(last) = page.last() else { return Ok(()) };
        after = last.seq;
        for message in &page {
            terminal::line(if as_json {
                row(conversation, message).to_string()
            } else {
                paragraph(message, zone)
            })?;
        }
    }
}

fn row(conversation: &Conversation, message: &Message) -> serde_json::Value {
    json!({
        "conversation": conversation.label(),
        "id": message.id,
        "role": message.role,
        "name": message.name,
        "text": message.text(),
        "status": message.status,
        "interrupted": message.is_interrupted,
        "parts": message.parts,
        "usage": message.usage,
        "model": message.model,
        "created_at": message.created_at,
    })
}

fn paragraph(message: &Message, zone: &TimeZone) -> String {
    let mut heading = vec![message.role.as_str().to_owned()];
    heading.extend(message.name.clone());
    heading.push(local_time(message.created_at, zone));
    heading.extend(message.model.clone());
    heading.extend(
        message
            .usage
            .map(|usage| format!("{} + {} tokens", usage.prompt_tokens, usage.completion_tokens)),
    );
    heading.extend((message.status != Status::Active).then(|| message.status.as_str().to_owned()));
    heading.extend(message.is_interrupted.then(|| "interrupted".to_owned()));
    let lines = message.parts.iter().filter_map(|part| match part {
        Part::Text { text } => Some(text.clone()),
        Part::Media(media) => {
            Some(format!("[{}, {}, {}]", media.name, media.mime, units::bytes(media.bytes)))
        }
        Part::Refused { name, reason } => Some(format!("[{name}, refused: {reason}]")),
        Part::ToolCall { name, arguments, .. } => Some(format!("[call to {name}] {arguments}")),
        Part::ToolResult { text, .. } => Some(format!("[tool result] {text}")),
        _ => None,
    });
    format!("-- {}\n{}\n", heading.join(", "), lines.collect::<Vec<_>>().join("\n"))
}
