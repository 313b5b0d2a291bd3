//! `damda memory`.

use anyhow::{Result, bail};
use damda_engine::FACTS_CONVERSATION;
use damda_memory::{FactState, MemoryError};
use serde_json::json;

use super::conversations::local_time;
use crate::cli::{self, Search, Whose};
use crate::terminal;
use crate::wiring::Setup;

pub async fn run(setup: &Setup, command: cli::Memory) -> Result<()> {
    let engine = || setup.engine(setup.store()?, &setup.model_name(None)?);
    match command {
        cli::Memory::Search(arguments) => search(setup, arguments).await,
        cli::Memory::Show { whose, json } => show(setup, &whose, json).await,
        cli::Memory::Remember { text, whose } => {
            let engine = engine()?;
            let conversations = engine.conversations();
            let conversation =
                conversations.ensure(&whose.owner(), Some(FACTS_CONVERSATION)).await?;
            Ok(terminal::line(conversations.remember(&conversation, None, &text.join(" ")).await?)?)
        }
        cli::Memory::Forget { id, conversation, whose } => {
            let engine = engine()?;
            let conversations = engine.conversations();
            let was_there = match (conversation, engine.find_owner(&whose.owner()).await?) {
                (Some(label), _) => match conversations.find(&whose.owner(), &label).await? {
                    Some(conversation) => {
                        conversations.forget_message(&conversation, &id.as_str().into()).await?
                    }
                    None => bail!("there is no conversation {label}"),
                },
                (None, Some(owner)) => conversations.forget(&owner, &id).await?,
                (None, None) => false,
            };
            if !was_there {
                bail!("no fact or message has the id {id}; `damda memory show` lists the facts");
            }
            Ok(terminal::line(format!("Forgot {id}."))?)
        }
    }
}

async fn show(setup: &Setup, whose: &Whose, json: bool) -> Result<()> {
    let store = setup.store()?;
    let facts = match store.find_owner(&whose.owner()).await? {
        Some(owner) => setup.memory(store)?.profile(&owner).await?,
        None => Vec::new(),
    };
    if facts.is_empty() && !json {
        terminal::note("There are no facts yet.");
    }
    for fact in facts {
        let state = fact.state.as_str();
        terminal::line(match fact.state {
            _ if json => json!({
                "id": fact.id,
                "text": fact.text,
                "state": state,
                "speaker": fact.speaker,
                "created_at": fact.created_at,
                "conversation": fact.conversation,
                "message": fact.message,
            })
            .to_string(),
            FactState::Current => format!("{} {}", fact.id, fact.line(&setup.timezone())),
            _ => format!("{} {} ({state})", fact.id, fact.line(&setup.timezone())),
        })?;
    }
    Ok(())
}

async fn search(setup: &Setup, arguments: Search) -> Result<()> {
    let store = setup.store()?;
    let query = arguments.query.join(" ");
    let limit = arguments.limit.get();
    let engine = setup.engine(store.clone(), &setup.model_name(None)?)?;
    let mut notes = Vec::new();
    let found = match store.find_owner(&arguments.whose.owner()).await? {
        Some(owner) => {
            let searching = async {
                // The search says so if the embedding model has failed.
                match engine.memory().index(&owner).await {
                    Ok(()) | Err(MemoryError::Model(_)) => {}
                    Err(error) => return Err(error),
                }
                engine.memory().search_now(&owner, &query, limit, &mut notes).await
            };
            engine.payer(&owner, None).paying_for(searching).await?
        }
        None => Vec::new(),
    };
    notes.iter().for_each(|note| terminal::note(&format!("note: {note}")));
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
