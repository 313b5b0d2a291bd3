//! What `ask` and `chat` share: making a question, and answering it until Ctrl-C.

use std::path::Path;

use anyhow::{Context, Result};
use damda_core::Conversation;
use damda_engine::{ChatCommand, Engine, Phrase, Task, TurnRequest, TurnResult};
use damda_store::Store;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::cli::Talk;
use crate::terminal::{self, Printer, write_new};
use crate::usage_error::usage;
use crate::wiring::{Job, ModelName, Setup, terminal_accepts};

pub async fn stored_conversation(store: &Store, talk: &Talk) -> Result<Option<Conversation>> {
    Ok(match (store.find_owner(&talk.whose.owner()).await?, &talk.conversation) {
        (Some(owner), Some(label)) => store.find_conversation(&owner, label).await?,
        _ => None,
    })
}

/// The model given with `-m`, or else the conversation's, or else the configured one.
pub async fn model_name(setup: &Setup, store: &Store, talk: &Talk) -> Result<ModelName> {
    let chosen =
        stored_conversation(store, talk).await?.and_then(|conversation| conversation.model);
    let mut chosen = chosen.filter(|_| talk.model.is_none());
    if let Some(name) = chosen.take_if(|name| setup.qualified(name).is_none()) {
        terminal::note(&format!(
            "note: this conversation's model, {name}, has no provider any more; the configured \
             model answers"
        ));
    }
    setup.model_name(talk.model.as_deref().or(chosen.as_deref()))
}

/// A question with its owner and models, and nothing asked yet.
pub fn blank_question(setup: &Setup, talk: &Talk, model: &ModelName) -> Result<TurnRequest> {
    let question = TurnRequest::new(talk.whose.owner(), setup.models(model)?, terminal_accepts());
    Ok(TurnRequest { conversation: talk.conversation.clone(), ..question })
}

/// What `/image` or `/voice` asks for; `None` for any other message.
pub fn making(setup: &Setup, message: &str, has_files: bool) -> Result<Option<Task>> {
    let (name, job, words) = match ChatCommand::parse(message) {
        Some(ChatCommand::Image(words)) => ("image", Job::Image, words),
        Some(ChatCommand::Voice(words)) => ("voice", Job::Speech, words),
        _ => return Ok(None),
    };
    let problem = match setup.generator(job)? {
        None => Phrase::NeedsSetting { name, setting: job.setting() },
        Some(_) if words.is_empty() => Phrase::NeedsArgument { name },
        Some(_) if has_files => Phrase::TakesNoFiles { name },
        Some(model) => return Ok(Some(Task::Make(model, words.to_owned()))),
    };
    Err(usage(setup.config.language.say(problem)))
}

/// Writes a reply's files to `folder`, and gives `{type, mime, path}` for each.
pub fn save_files(answer: &TurnResult, folder: &Path) -> Result<Vec<Value>> {
    let mut saved = Vec::new();
    for file in &answer.files {
        let (stem, _) = file.media.name.rsplit_once('.').unwrap_or_default();
        let (source, mime, extension) = file.file();
        let written = std::fs::create_dir_all(folder)
            .and_then(|()| write_new(source, folder, stem, extension));
        let path = written.with_context(|| {
            format!(
                "cannot write to {}, but the file is kept in the conversation {}",
                folder.display(),
                answer.conversation.label()
            )
        })?;
        saved.push(
            json!({"type": mime.split('/').next(), "mime": mime, "path": path.to_string_lossy()}),
        );
    }
    Ok(saved)
}

pub fn print_paths(saved: &[Value]) -> std::io::Result<()> {
    saved.iter().filter_map(|file| file["path"].as_str()).try_for_each(terminal::line)
}

/// Says once for each installation that the starter model is small.
pub fn introduce_starter_model(setup: &Setup, model: &ModelName) {
    if model.is_starter()
        && std::fs::File::create_new(setup.folders.data.join("starter-model-noted")).is_ok()
    {
        terminal::note(&format!(
            "note: the starter model is small, and often wrong beyond simple questions in \
             English. For a better one, run `damda init`, set model = \"PROVIDER/MODEL\" in {}, \
             or pass -m.",
            setup.config.origin.path.display()
        ));
    }
}

pub async fn answer(engine: &Engine, question: &TurnRequest, streams: bool) -> Result<TurnResult> {
    let cancel = CancellationToken::new();
    let mut printer = Printer::new(streams);
    let on_interrupt = async {
        interrupted().await;
        cancel.cancel();
        std::future::pending().await
    };
    let outcome = tokio::select! {
        biased;
        never = on_interrupt => never,
        outcome = engine.answer(question, &mut printer, &cancel) => outcome,
    };
    let written = printer.finish();
    let answer = outcome?;
    written?;
    Ok(answer)
}

/// Waits for Ctrl-C.
pub async fn interrupted() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending::<()>().await;
    }
}

/// The work that follows an answer. Dropping it loses nothing.
pub async fn maintain(engine: &Engine, answer: &TurnResult) {
    for note in engine.maintain(answer).await {
        terminal::note(&format!("note: {note}"));
    }
}
