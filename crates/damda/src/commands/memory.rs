//! `damda memory search`.

use anyhow::Result;
use damda_memory::{Memory, MemoryError};
use serde_json::json;

use super::conversations::local_time;
use crate::cli::Search;
use crate::terminal;
use crate::wiring::Setup;

pub async fn search(setup: &Setup, arguments: Search) -> Result<()> {
    let store = setup.store()?;
    let query = arguments.query.join(" ");
    let limit = arguments.limit.get();
    let engine = setup.engine(store.clone(), &setup.model_name(None)?)?;
    let found = match store.find_owner(&arguments.whose.owner()).await? {
        Some(owner) => match engine
            .payer(&owner, None)
            .paying_for(engine.memory().search(&owner, &query, limit))
            .await
        {
            Err(MemoryError::Model(error)) => {
                terminal::note(&format!("note: searching by keyword alone: {error}"));
                Memory::on_store(store, setup.config.memory.clone())
                    .search(&owner, &query, limit)
                    .await?
            }
            found => found?,
        },
        None => Vec::new(),
    };
    if found.is_empty() && !arguments.json {
        terminal::note("Nothing matches.");
    }
    for found in found {
        let label = found.conversation.label();
        let message = &found.message;
        terminal::line(if arguments.json {
            json!({
                "conversation": label,
                "id": message.id,
                "text": found.excerpt,
                "created_at": message.created_at,
                "score": found.score,
            })
            .to_string()
        } else {
            let time = local_time(message.created_at, &setup.timezone());
            let speaker = message.name.as_deref().unwrap_or(message.role.as_str());
            format!("-- {label}, {time}, {speaker}, score {:.1}\n{}\n", found.score, found.excerpt)
        })?;
    }
    Ok(())
}
