//! `damda conversations export`: JSON Lines, one message a line.

use anyhow::Result;
use damda_core::Conversation;
use damda_engine::Engine;
use damda_store::Page;

use crate::terminal;

const PAGE: u32 = 200;

/// Gives the files that could not be read.
pub async fn export(engine: &Engine, conversation: &Conversation) -> Result<Vec<String>> {
    let mut after = 0;
    let mut lost = Vec::new();
    loop {
        let page = engine.conversations().messages(conversation, Page::after(after, PAGE)).await?;
        let Some(last) = page.last() else { return Ok(lost) };
        after = last.seq;
        for message in page {
            let line = engine.conversations().export(conversation, message).await?;
            let missing = line.missing.iter().flatten();
            lost.extend(missing.map(|file| format!("{} (in {})", file.name, line.conversation)));
            terminal::line(serde_json::to_string(&line)?)?;
        }
    }
}
