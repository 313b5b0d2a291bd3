//! `damda doctor`: real checks, each with its remedy.

use anyhow::{Result, ensure};
use damda_media::MediaError;
use damda_store::{Conversations, History, OwnerName};
use serde_json::json;

use crate::cli::Area;
use crate::terminal;
use crate::wiring::Setup;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ok,
    /// Something optional is absent or turned off.
    Missing,
    Failed,
}

struct Line {
    name: &'static str,
    state: State,
    detail: String,
}

/// Gives whether nothing failed.
pub async fn run(setup: &Setup, area: Option<Area>, as_json: bool) -> Result<bool> {
    let mut lines = Vec::new();
    if area.is_none_or(|area| area == Area::Multimodal) {
        lines.extend(multimodal(setup).await?);
    }
    if area.is_none_or(|area| area == Area::Memory) {
        lines.extend(memory(setup).await);
    }
    for Line { name, state, detail } in &lines {
        let state = match state {
            State::Ok => "ok",
            State::Missing => "unavailable",
            State::Failed => "failed",
        };
        if as_json {
            terminal::line(json!({"check": name, "state": state, "detail": detail}))?;
        } else {
            terminal::line(format!("{:19} {state}: {detail}", format!("{name}:")))?;
        }
    }
    Ok(lines.iter().all(|line| line.state != State::Failed))
}

async fn multimodal(setup: &Setup) -> Result<Vec<Line>> {
    // A check should not start a download of hundreds of megabytes.
    let speech = setup.speech_model();
    let has_speech = setup.embedded.has_speech(speech);
    let media = if has_speech { setup.media()? } else { setup.media_without_models()? };
    let lines = media.check().await.into_iter().map(|check| {
        let (state, detail) = match check.outcome {
            Ok(detail) => (State::Ok, detail),
            Err(MediaError::Model(_)) if !has_speech => {
                (State::Missing, format!("local/{speech} is not downloaded yet; `damda models pull` or the first recording does that"))
            }
            Err(error @ (MediaError::NeedsFfmpeg(_) | MediaError::Disabled)) => (State::Missing, error.to_string()),
            Err(error) => (State::Failed, error.to_string()),
        };
        Line { name: check.name, state, detail }
    });
    Ok(lines.collect())
}

async fn memory(setup: &Setup) -> [Line; 2] {
    let line = |name, outcome: Result<(State, String)>| {
        let (state, detail) = outcome.unwrap_or_else(|error| (State::Failed, format!("{error:#}")));
        Line { name, state, detail }
    };
    [line("Database", database(setup).await), line("Search by meaning", meaning(setup).await)]
}

async fn database(setup: &Setup) -> Result<(State, String)> {
    let store = setup.store()?;
    store.check_integrity().await?;
    let owner = store.ensure_owner(&OwnerName::default()).await?;
    let listed = store.list_conversations(&owner).await?;
    let mut detail = format!(
        "SQLite in {}, intact; the administrator has {} conversations and {} messages, {} of them to be indexed at the next search",
        setup.folders.data.display(),
        listed.len(),
        listed.iter().map(|entry| entry.messages).sum::<u64>(),
        setup.memory(store.clone())?.unindexed(&owner).await?,
    );
    for (purpose, usage) in store.call_totals(&owner).await? {
        detail += &format!("; {purpose} calls took {} tokens", usage.total_tokens);
    }
    Ok((State::Ok, detail))
}

async fn meaning(setup: &Setup) -> Result<(State, String)> {
    let Some(repo) = setup.embedding_model()? else {
        return Ok((
            State::Missing,
            "embedding_model is \"none\", so search is by keyword alone".into(),
        ));
    };
    let Some(embedder) =
        setup.embedded.embedder(repo).filter(|_| setup.embedded.has_embedder(repo))
    else {
        return Ok((
            State::Missing,
            format!(
                "local/{repo} is not downloaded yet; `damda models pull` or the first recall does that"
            ),
        ));
    };
    let vectors = embedder
        .embed(
            ["My dog is ill.", "The puppy is sick.", "Taxes are due in May."]
                .map(String::from)
                .into(),
        )
        .await?;
    let dot =
        |a: usize, b: usize| vectors[a].iter().zip(&vectors[b]).map(|(a, b)| a * b).sum::<f32>();
    let closeness = |other: usize| dot(0, other) / dot(other, other).sqrt();
    ensure!(
        closeness(1) > closeness(2),
        "{} does not tell a paraphrase from another subject; name another embedding_model",
        embedder.name()
    );
    Ok((
        State::Ok,
        format!("{}, {} dimensions, which found a paraphrase", embedder.name(), vectors[0].len()),
    ))
}
