//! `damda models`.

use anyhow::Result;
use damda_core::{Kind, ModelProfile};
use damda_providers::Abilities;
use futures_util::future::join_all;
use serde_json::json;

use crate::terminal;
use crate::wiring::{Job, ModelName, Setup};

pub async fn pull(setup: &Setup) -> Result<()> {
    let mut jobs = setup.jobs()?;
    let chat = setup.spec(&setup.model_name(None)?).profile(&Abilities::default());
    if setup.config.vision_model.is_none() && chat.accepts.image.is_none() {
        jobs.push((Job::Vision, ModelName::starter()));
    }
    jobs.retain(|(_, name)| name.kind.is_none());
    jobs.sort_by_key(|(_, name)| name.to_string());
    jobs.dedup_by(|a, b| a.1 == b.1);
    let uses_ocr = setup.ocr_models().next().is_some();
    if jobs.is_empty() && !uses_ocr {
        terminal::note("The configuration uses no embedded model.");
    }
    for (job, name) in jobs {
        match job {
            Job::Transcription => setup.embedded.pull_speech(&name.model).await?,
            Job::Embedding => setup.embedded.pull_embedder(&name.model).await?,
            _ => setup.embedded.pull_chat(&name.model).await?,
        }
        terminal::line(format!("{name} is ready"))?;
    }
    if let Some(repo) = setup.rerank_repo()? {
        setup.embedded.pull_reranker(repo).await?;
        terminal::line(format!("local/{repo} is ready"))?;
    }
    if uses_ocr { pull_ocr(setup).await } else { Ok(()) }
}

async fn pull_ocr(setup: &Setup) -> Result<()> {
    let ocr = &setup.config.multimodal.ocr;
    setup.embedded.pull_ocr(ocr).await?;
    terminal::line(format!("local/{} is ready\nlocal/{} is ready", ocr.detector, ocr.recognizer))?;
    match setup.embedded.pull_korean_ocr(ocr).await {
        Ok(()) => terminal::line(format!("local/{} is ready", ocr.korean_recognizer))?,
        Err(error) => match setup.embedded.korean_reader(ocr).await {
            Some(reader) => terminal::note(&format!("note: {reader} reads Korean, since {error}")),
            None => return Err(error.context(
                "Korean print cannot be read until this model or Tesseract with `kor` is installed",
            )),
        },
    }
    Ok(())
}

/// A model, what it is used for, and its profile if it is known to chat.
type Entry = (ModelName, Vec<Job>, Option<ModelProfile>);

pub async fn list(setup: &Setup, as_json: bool) -> Result<()> {
    let mut entries: Vec<Entry> = Vec::new();
    let described = setup.described_models()?.into_iter().map(|name| (None, name));
    let jobs = setup.jobs()?.into_iter().chain(setup.ocr_models().map(|name| (Job::Ocr, name)));
    for (job, name) in jobs.map(|(job, name)| (Some(job), name)).chain(described) {
        match entries.iter_mut().find(|entry| entry.0 == name) {
            Some(entry) => entry.1.extend(job),
            None => entries.push((name, Vec::from_iter(job), None)),
        }
    }
    for (name, _, profile) in
        entries.iter_mut().filter(|entry| entry.1.first().is_none_or(|job| job.chats()))
    {
        if let Ok(model) = setup.chat_model(name) {
            model.discover().await;
            *profile = Some(model.profile().clone());
        }
    }

    let providers = setup.named_providers()?;
    let listings = join_all(
        providers
            .iter()
            .map(|(name, &kind)| async move { setup.provider(name, kind).models().await }),
    )
    .await;
    for ((provider, &kind), listing) in providers.iter().zip(listings) {
        for (model, abilities) in listing
            .inspect_err(|error| terminal::note(&format!("note: {error}")))
            .unwrap_or_default()
        {
            let name = ModelName { provider: provider.clone(), kind: Some(kind), model };
            if entries.iter().all(|entry| entry.0 != name) {
                // A list does not say which of its models chat, so a guess is not shown as a fact.
                let profile = setup.spec(&name).profile(&abilities);
                let is_known = abilities.input.is_some() || profile.prices.is_some();
                entries.push((name, Vec::new(), is_known.then_some(profile)));
            }
        }
    }
    print(&entries, as_json)
}

fn print(entries: &[Entry], as_json: bool) -> Result<()> {
    let mut table = vec![
        ["Model", "Used as", "Takes", "Window", "$ a million, in/out"].map(String::from).to_vec(),
    ];
    for (name, jobs, profile) in entries {
        let jobs: Vec<&str> =
            jobs.iter().filter_map(|job| job.setting().rsplit('.').next()).collect();
        let input = profile.as_ref().map(|profile| {
            let kinds = [
                (Kind::Image, "image"),
                (Kind::Audio, "audio"),
                (Kind::Video, "video"),
                (Kind::Document, "pdf"),
            ];
            let taken = kinds
                .into_iter()
                .filter_map(|(kind, word)| profile.accepts.limits(kind).map(|_| word));
            ["text"].into_iter().chain(taken).collect::<Vec<_>>()
        });
        let window = profile.as_ref().map(|profile| profile.context_tokens);
        let prices = profile.as_ref().and_then(|profile| profile.prices);
        if as_json {
            terminal::line(json!({
                "model": name.to_string(),
                "used_as": jobs,
                "input": input,
                "context_tokens": window,
                "prices": prices,
            }))?;
            continue;
        }
        let price = prices
            .map(|prices| format!("{}/{}", prices.input, prices.output))
            .or(window.map(|_| "unknown".into()));
        table.push(vec![
            name.to_string(),
            jobs.join(", "),
            input.unwrap_or_default().join(", "),
            window.map(|tokens| tokens.to_string()).unwrap_or_default(),
            price.unwrap_or_default(),
        ]);
    }
    Ok(terminal::table(if as_json { &[] } else { &table }, &["Window"])?)
}
