//! Imports another product's export. It is read twice: to check all of it, and then to store it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use axum::extract::{Request, State};
use axum::response::Response;
use axum::response::sse::Event;
use damda_core::{ContentHash, OwnerId};
use damda_engine::{Attachment, TurnError};
use damda_memory::MemoryError;
use damda_memory::import::{self, Exported, Options, Outcome};
use damda_store::{Imported, StoreError};
use futures_util::stream;
use serde::Serialize;
use serde_json::json;
use tempfile::TempDir;
use tokio::sync::mpsc::{self, UnboundedSender};
use utoipa::ToSchema;

use super::turn::Upload;
use crate::body::{Form, Received};
use crate::caller::{Caller, EndUser};
use crate::error::{ApiError, Result};
use crate::run::{KEEP_ALIVE, event_stream, json_event};
use crate::state::App;

const BATCH_MESSAGES: usize = 500;
const BATCH_BYTES: usize = 8 << 20;
/// What file systems allow a name.
const MAX_NAME_BYTES: usize = 255;

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form")]
struct ImportForm {
    /// An export of ChatGPT, Claude, KakaoTalk or WhatsApp.
    file: Upload,
    /// The owner's own name in a chat app's export.
    me: Option<String>,
    /// `day` or `month`: which comes first in a date that could be read in two ways.
    date_order: Option<String>,
}

#[derive(Default, Serialize)]
struct Summary {
    product: &'static str,
    messages: u64,
    added: u64,
    own: u64,
    files_left_out: u64,
}

/// Import a ChatGPT, Claude, KakaoTalk or WhatsApp export
///
/// The events are `progress` with `{done, total}`, and then `done` with
/// `{product, messages, added, own, files_left_out}`, or `error`. It goes on if the client leaves.
#[utoipa::path(post, path = "/api/imports", tag = "Memory", params(EndUser),
    request_body(content = ImportForm, content_type = "multipart/form-data"),
    responses((status = 200, description = "Its events", content(("text/event-stream")))),
)]
pub(crate) async fn import_export(
    State(app): State<App>,
    caller: Caller,
    request: Request,
) -> Result<Response> {
    let max_bytes = app.max_upload_bytes(&caller);
    let Received { value: mut form, permit, .. } =
        Form::receive_up_to(&app, request, max_bytes).await?;
    let mut options = Options::default();
    options.max_unpacked_bytes = max_bytes;
    options.timezone = app.engine.timezone().clone();
    options.own_name = form.take("me").map(|name| name.trim().to_owned());
    options.is_day_first = match form.take("date_order").as_deref() {
        None => None,
        Some(order @ ("day" | "month")) => Some(order == "day"),
        Some(_) => return Err(ApiError::invalid("date_order", "it must be day or month")),
    };
    let file = form.only_file()?;
    let slot = app.turn_slot(&caller.owner).await?;
    let payer = app.payer(&caller.owner).await?;
    let owner = app.engine.owner(&caller.owner).await?;
    let (folder, path) =
        tokio::task::spawn_blocking(|| on_disk(file)).await.map_err(ApiError::internal)??;
    let (events, receiver) = mpsc::unbounded_channel();
    let import = Import { app: app.clone(), owner, path, options, events };
    app.tasks.spawn(async move {
        let outcome = tokio::select! {
            outcome = payer.paying_for(Box::pin(import.run())) => outcome,
            () = import.app.aborting.cancelled() => Err(TurnError::Cancelled.into()),
        };
        drop((folder, slot, permit));
        match outcome {
            Ok(summary) => import.tell("done", &summary),
            Err(error) => {
                let logged = error.logged();
                tracing::warn!(code = logged.code, cause = logged.cause, "import failed");
                import.tell("error", &error.body());
            }
        }
    });
    Ok(event_stream(stream::unfold(receiver, async |mut receiver| {
        let event = tokio::time::timeout(KEEP_ALIVE, receiver.recv()).await;
        Some((event.unwrap_or_else(|_| Some(Event::default().comment("waiting")))?, receiver))
    })))
}

/// The copy keeps the file's name, which a chat app's conversation may be named after.
fn on_disk(file: Attachment) -> Result<(TempDir, PathBuf)> {
    let input = file.input.map_err(|error| ApiError::invalid("file", error))?;
    let name = Path::new(&file.name).file_name().filter(|name| name.len() <= MAX_NAME_BYTES);
    let folder = tempfile::tempdir()?;
    let path = folder.path().join(name.unwrap_or("export".as_ref()));
    damda_store::create_private_file(&path)?;
    std::io::copy(&mut input.source().reader()?, &mut std::fs::File::create(&path)?)?;
    Ok((folder, path))
}

struct Import {
    app: App,
    owner: OwnerId,
    path: PathBuf,
    options: Options,
    events: UnboundedSender<Event>,
}

impl Import {
    fn tell(&self, name: &str, data: &impl Serialize) {
        let _ = self.events.send(json_event(Some(name), data));
    }

    /// The schedule of background jobs embeds the messages afterwards.
    async fn run(&self) -> Result<Summary> {
        let mut summary = self.check().await?;
        let conversations = self.app.engine.conversations();
        let mut reader = self.reader();
        let mut done = 0;
        self.tell("progress", &json!({"done": done, "total": summary.messages}));
        while let Some(batch) = reader.batches.recv().await {
            done += batch.len();
            conversations.check_room(&self.owner, &batch).await?;
            summary.added += conversations.import(&self.owner, batch, HashMap::new()).await?;
            self.tell("progress", &json!({"done": done, "total": summary.messages}));
        }
        reader.finish().await?;
        let memory = self.app.engine.memory();
        memory.update_profile(&self.owner, None).await.map_err(TurnError::from)?;
        Ok(summary)
    }

    /// Finds what cannot be read, and any id with two contents, in the file or in the database.
    async fn check(&self) -> Result<Summary> {
        let mut summary = Summary::default();
        let mut contents = HashMap::new();
        let mut reader = self.reader();
        while let Some(batch) = reader.batches.recv().await {
            let before = summary.messages;
            let conflict = |index: usize| {
                let number = before + index as u64 + 1;
                unreadable(format!("message {number}: {}", StoreError::Conflict { index }))
            };
            for (index, Imported { conversation, message, facts, .. }) in batch.iter().enumerate() {
                let id = ContentHash::of(format!("{conversation}\n{}", message.id));
                let content = ContentHash::of(json!([message.role, message.parts]).to_string());
                if *contents.entry(id).or_insert(content) != content {
                    return Err(conflict(index));
                }
                summary.messages += 1;
                summary.own += u64::from(facts.is_none());
            }
            match self.app.engine.conversations().check_import(&self.owner, batch).await {
                Err(TurnError::Store(StoreError::Conflict { index })) => {
                    return Err(conflict(index));
                }
                checked => checked?,
            }
        }
        let Outcome { product, files_left_out, .. } = reader.finish().await?;
        Ok(Summary { product, files_left_out, ..summary })
    }

    fn reader(&self) -> Reader {
        let (path, options) = (self.path.clone(), self.options.clone());
        let (sender, batches) = mpsc::channel(1);
        let send = move |batch: Vec<Imported>| {
            sender.blocking_send(batch).map_err(|_| MemoryError::Invalid("it was stopped".into()))
        };
        let outcome = tokio::task::spawn_blocking(move || {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            let outcome = import::read(&path, &options, |exported| {
                let Exported { conversation, title, message, is_own, .. } = exported;
                bytes += message.text().len();
                // Other people's words give no facts about the owner.
                let facts = (!is_own).then(Vec::new);
                batch.push(Imported { conversation, title: Some(title), message, facts });
                if batch.len() < BATCH_MESSAGES && bytes < BATCH_BYTES {
                    return Ok(());
                }
                bytes = 0;
                send(std::mem::take(&mut batch))
            })?;
            if batch.is_empty() { Ok(outcome) } else { send(batch).map(|()| outcome) }
        });
        Reader { batches, outcome }
    }
}

/// One reading of the export, on a thread of its own.
struct Reader {
    batches: mpsc::Receiver<Vec<Imported>>,
    outcome: tokio::task::JoinHandle<Result<Option<Outcome>, MemoryError>>,
}

impl Reader {
    async fn finish(self) -> Result<Outcome> {
        let outcome = self.outcome.await.map_err(ApiError::internal)?.map_err(unreadable)?;
        outcome
            .ok_or_else(|| unreadable("it is no export of ChatGPT, Claude, KakaoTalk or WhatsApp"))
    }
}

fn unreadable(problem: impl ToString) -> ApiError {
    ApiError::bad_request("invalid_export", problem)
}
