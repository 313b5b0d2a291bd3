//! `damda doctor`: real checks, each with its remedy.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use damda_core::{ChatRequest, Content, ContentHash, OwnerId};
use damda_engine::Pending;
use damda_media::MediaError;
use damda_server::{Check, Operator};
use damda_store::{MediaFiles, OwnerName, Store, UsedFile};
use futures_util::future::join_all;
use serde_json::json;

use crate::cli::Area;
use crate::terminal;
use crate::wiring::{Job, ModelName, Setup};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ok,
    /// Something optional is absent or turned off.
    Missing,
    Failed,
}

struct Line {
    name: String,
    state: State,
    detail: String,
}

/// Gives whether nothing failed.
pub async fn run(setup: &Setup, area: Option<Area>, as_json: bool) -> Result<bool> {
    let checks = checks(setup, area).await?;
    if checks.is_empty() {
        terminal::note("No channel is configured.");
    }
    for found @ Check { check, state, detail } in &checks {
        if as_json {
            terminal::line(json!(found))?;
        } else {
            terminal::line(format!("{:19} {state}: {detail}", format!("{check}:")))?;
        }
    }
    Ok(checks.iter().all(|check| check.state != "failed"))
}

/// What a server shows its administrator.
pub struct Installation {
    pub setup: Arc<Setup>,
    pub store: Arc<Store>,
}

#[async_trait]
impl Operator for Installation {
    async fn checks(&self) -> Result<Vec<Check>, String> {
        // Some of the checks block.
        let setup = self.setup.clone();
        let runtime = tokio::runtime::Handle::current();
        let checking = tokio::task::spawn_blocking(move || runtime.block_on(checks(&setup, None)));
        checking.await.map_err(|error| error.to_string())?.map_err(|error| format!("{error:#}"))
    }

    fn channels(&self) -> Vec<(String, Option<String>)> {
        let bots = self
            .setup
            .config
            .channels
            .iter()
            .filter(|(_, table)| table.get_ref().has_credentials());
        bots.map(|(name, _)| {
            (name.clone(), self.setup.bot(name, &self.store).err().map(|error| error.to_string()))
        })
        .collect()
    }
}

async fn checks(setup: &Setup, area: Option<Area>) -> Result<Vec<Check>> {
    let mut lines = Vec::new();
    if area.is_none_or(|area| area == Area::Multimodal) {
        lines.extend(multimodal(setup).await?);
    }
    if area.is_none_or(|area| area == Area::Memory) {
        lines.extend(memory(setup).await);
    }
    if area.is_none_or(|area| area == Area::Providers) {
        lines.extend(providers(setup).await?);
    }
    if area.is_none_or(|area| area == Area::Channels) {
        let names = setup.config.channels.keys();
        lines
            .extend(join_all(names.map(async |name| line(name, channel(setup, name).await))).await);
    }
    let checks = lines.into_iter().map(|Line { name, state, detail }| {
        let state = match state {
            State::Ok => "ok",
            State::Missing => "unavailable",
            State::Failed => "failed",
        };
        Check { check: name, state, detail }
    });
    Ok(checks.collect())
}

async fn multimodal(setup: &Setup) -> Result<Vec<Line>> {
    // A check should not start a download of hundreds of megabytes.
    let chat = setup.model_name(None)?;
    let speech = setup.transcription_name(&chat)?;
    let has_speech = speech.kind.is_some() || setup.embedded.has_speech(&speech.model);
    let ocr = &setup.config.multimodal.ocr;
    let mut settings = setup.config.multimodal.clone();
    settings.ocr.enabled &= setup.embedded.has_ocr(ocr);
    let has_ocr = settings.ocr.enabled;
    let media = if has_speech { setup.media(&chat)? } else { setup.media_with_ocr()? };
    let lines = media.with_settings(settings).check().await.into_iter().map(|check| {
        let (state, detail) = match (check.name, check.outcome) {
            (_, Ok(detail)) => (State::Ok, detail),
            (
                _,
                Err(
                    error @ (MediaError::NeedsFfmpeg(_)
                    | MediaError::NoSandbox(_)
                    | MediaError::Disabled),
                ),
            ) => (State::Missing, error.to_string()),
            ("OCR", Err(error)) if !ocr.enabled => (State::Missing, error.to_string()),
            ("OCR", Err(_)) if !has_ocr => {
                (State::Missing, not_downloaded(format!("{} or {}", ocr.detector, ocr.recognizer)))
            }
            ("STT provider", Err(MediaError::Model(_))) if !has_speech => {
                (State::Missing, not_downloaded(&speech))
            }
            (_, Err(error)) => (State::Failed, error.to_string()),
        };
        Line { name: check.name.into(), state, detail }
    });
    let mut lines: Vec<Line> = lines.collect();
    if setup.config.multimodal.enabled && has_ocr {
        let found = match setup.embedded.korean_reader(ocr).await {
            Some(reader) => (State::Ok, format!("{reader} is installed")),
            None => {
                let download = not_downloaded(&ocr.korean_recognizer);
                (
                    State::Missing,
                    format!("{download}, and Tesseract with `kor` can stand in for it"),
                )
            }
        };
        lines.push(line("Korean OCR", Ok(found)));
    }
    Ok(lines)
}

fn not_downloaded(name: impl std::fmt::Display) -> String {
    format!("{name} is not downloaded yet; `damda models pull` or its first use does that")
}

fn line(name: &str, outcome: Result<(State, String)>) -> Line {
    let (state, detail) = outcome.unwrap_or_else(|error| (State::Failed, format!("{error:#}")));
    Line { name: name.to_owned(), state, detail }
}

async fn channel(setup: &Setup, name: &str) -> Result<(State, String)> {
    if !setup.config.channels[name].get_ref().has_credentials() {
        return Ok((State::Missing, "it has no credentials, so it serves only `media fit`".into()));
    }
    let store = setup.store()?;
    let bot = setup.bot(name, &store)?.0.check().await?;
    let failed = store.failed_replies(name).await?;
    let lost = failed.first().map(|(chat, cause)| {
        format!("; replies given up lately: {}, the last to {chat}: {cause}", failed.len())
    });
    Ok((State::Ok, bot + &lost.unwrap_or_default()))
}

/// The speech and embedding models are checked with what they serve.
async fn providers(setup: &Setup) -> Result<Vec<Line>> {
    let mut jobs = setup.jobs()?;
    jobs.retain(|(job, _)| !matches!(job, Job::Transcription | Job::Embedding));
    Ok(join_all(
        jobs.iter().map(async |(job, name)| line(job.setting(), model(setup, *job, name).await)),
    )
    .await)
}

async fn model(setup: &Setup, job: Job, name: &ModelName) -> Result<(State, String)> {
    match name.kind {
        None if !setup.embedded.has_chat(&name.model) => {
            return Ok((State::Missing, not_downloaded(name)));
        }
        // A picture or a voice costs too much to make as a check.
        Some(kind) if !job.chats() => {
            let listed = setup.usable_provider(&name.provider, kind)?.models().await?;
            return Ok(match listed.iter().any(|(model, _)| *model == name.model) {
                true => {
                    (State::Ok, format!("{name} is on its provider's list; nothing was generated"))
                }
                false => (
                    State::Missing,
                    format!(
                        "{name} is on no list of its provider's; check its name by using it in a \
                         chat"
                    ),
                ),
            });
        }
        _ => {}
    }
    let model = setup.chat_model(name)?;
    let began = std::time::Instant::now();
    model.discover().await;
    let request = ChatRequest {
        max_output_tokens: Some(16),
        ..ChatRequest::of(vec![Content::Text("Say OK.".into())])
    };
    model.complete(request, None).await?;
    Ok((
        State::Ok,
        format!(
            "{name} answered in {} ms; its window is {} tokens",
            began.elapsed().as_millis(),
            model.profile().context_tokens
        ),
    ))
}

async fn memory(setup: &Setup) -> [Line; 5] {
    [
        line("Database", database(setup).await),
        line("Search by meaning", meaning(setup).await),
        line("Cache", cache(setup).await),
        line("Media files", media_files(setup).await),
        line("Background work", backlog(setup).await),
    ]
}

async fn backlog(setup: &Setup) -> Result<(State, String)> {
    let backlogs = setup.memory(setup.store()?)?.backlogs().await?;
    let Pending { messages, attachments } = Pending::of(&backlogs);
    let detail = match messages + attachments {
        0 => "none is waiting".into(),
        _ => format!(
            "{messages} messages are to be indexed, and {attachments} attachments read; a server \
             does that, or else their owner's next turn"
        ),
    };
    Ok((State::Ok, detail))
}

async fn cache(setup: &Setup) -> Result<(State, String)> {
    Ok(match setup.shared_cache()? {
        Some(cache) => (State::Ok, cache.check().await?),
        None => (State::Ok, "in each process's memory".into()),
    })
}

async fn media_files(setup: &Setup) -> Result<(State, String)> {
    // No owner has this id.
    let files = setup.media_files()?;
    let owner = "doctor".into();
    let content = &b"a check"[..];
    let place = files.check().await?;
    let hash = files.put(&owner, Box::new(content)).await?;
    files.drop_copy(&owner, hash).await?;
    let read = std::fs::read(files.local_path(&owner, hash).await?);
    files.remove(&owner, hash).await?;
    ensure!(read? == content, "{place} gave back other bytes than it was given");
    let missing = missing_files(&*setup.store()?, &*files).await?;
    let count = missing.len();
    let named = missing[..missing.len().min(10)].join(", ");
    ensure!(
        count == 0,
        "{place} lacks {count} of the messages' files: {named}; restore them from a backup"
    );
    Ok((
        State::Ok,
        format!("{place}, where a file was written, read and removed, and none is missing"),
    ))
}

/// The names of the attachments whose originals are not stored.
async fn missing_files(store: &Store, files: &dyn MediaFiles) -> Result<Vec<String>> {
    let mut by_owner: HashMap<OwnerId, HashMap<ContentHash, String>> = HashMap::new();
    for UsedFile { owner, hash, name } in store.used_files().await? {
        by_owner.entry(owner).or_default().extend(name.map(|name| (hash, name)));
    }
    let mut missing = Vec::new();
    for (owner, mut names) in by_owner {
        files.list(&owner).await?.iter().for_each(|hash| drop(names.remove(hash)));
        for (hash, name) in names {
            // It may have been deleted meanwhile.
            missing.extend(store.find_media(&owner, hash).await?.map(|_| name));
        }
    }
    missing.sort();
    Ok(missing)
}

async fn database(setup: &Setup) -> Result<(State, String)> {
    let store = setup.store()?;
    let place = store.check().await?;
    store.check_room().await?;
    let owner = store.ensure_owner(&OwnerName::default()).await?;
    let listed = store.list_conversations(&owner, None, u32::MAX).await?;
    let detail = format!(
        "{place}; the administrator has {} conversations and {} messages, {} of them \
         to be indexed at the next search",
        listed.len(),
        listed.iter().map(|entry| entry.messages).sum::<u64>(),
        setup.memory(store.clone())?.unindexed(&owner).await?,
    );

    Ok((State::Ok, detail))
}

async fn meaning(setup: &Setup) -> Result<(State, String)> {
    let Some(name) = setup.embedding_name()? else {
        return Ok((
            State::Missing,
            "embedding_model is \"none\", so search is by keyword alone".into(),
        ));
    };
    let Some(embedder) = setup
        .embedder(&name)?
        .filter(|_| name.kind.is_some() || setup.embedded.has_embedder(&name.model))
    else {
        return Ok((State::Missing, not_downloaded(&name)));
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
