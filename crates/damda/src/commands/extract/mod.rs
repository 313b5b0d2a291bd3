//! `damda extract`: a schema's values from each of many files.

mod files;
mod journal;
mod progress;
mod row;
mod table;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use damda_engine::{Engine, InputMessage, Listener, Models, Schema, Task, TurnError, TurnRequest};
use damda_store::OwnerName;
use futures_util::{StreamExt, stream};
use tokio_util::sync::CancellationToken;

use super::schema_file::read_schema;
use super::turn;
use crate::cli::Extract;
use crate::wiring::{Setup, terminal_accepts};
use files::Listed;
use journal::Journal;
use progress::{Outcome, Progress};
use row::Row;
use table::Table;

struct Extractor<'a> {
    setup: &'a Setup,
    engine: Engine,
    models: Models,
    schema: Arc<Schema>,
    journal: Journal,
}

/// Gives whether every file yielded a value.
pub async fn run(setup: &Setup, arguments: Extract) -> Result<bool> {
    let schema = Arc::new(read_schema(&arguments.schema)?);
    let model = setup.model_name(arguments.model.as_deref())?;
    let models = setup.models(&model)?;
    let mut table =
        arguments.csv.as_deref().map(|path| Table::new(path, schema.source())).transpose()?;
    let files = files::list(&arguments)?;
    let engine = setup.engine(setup.store()?, &model)?;
    let way = (
        schema.source(),
        model.to_string(),
        engine.timezone().iana_name(),
        &setup.config.multimodal,
    );
    let journal = Journal::open(&setup.folders.cache.join("extract"), &arguments.files, &way)?;
    let extractor = Extractor { setup, engine, models, schema, journal };

    let mut progress = Progress::new(files.len());
    let mut awaits_retry = false;
    let extracting = async {
        let outcomes = stream::iter(&files).map(|file| extractor.outcome(file));
        let mut outcomes = outcomes.buffered(arguments.jobs.into());
        while let Some(outcome) = outcomes.next().await {
            let outcome = outcome?;
            awaits_retry |= outcome.awaits_retry;
            progress.show(&outcome)?;
            table.iter_mut().for_each(|table| table.add(&outcome.row));
        }
        anyhow::Ok(true)
    };
    let finished = tokio::select! {
        finished = extracting => finished,
        () = turn::interrupted() => Ok(false),
    };
    extractor.engine.flush_usage().await;
    progress.finish();
    if !finished? {
        bail!("interrupted; the same command goes on from here");
    }
    table.map(Table::save).transpose()?;
    if !awaits_retry {
        extractor.journal.remove()?;
    }
    Ok(progress.failed == 0)
}

impl Extractor<'_> {
    async fn outcome(&self, file: &Listed) -> Result<Outcome> {
        let known = |row, was_done_before| Outcome {
            row,
            awaits_retry: false,
            was_done_before,
            costs_usd: Vec::new(),
        };
        let stamp = match &file.stamp {
            Ok(stamp) => stamp,
            Err(cause) => return Ok(known(Row::failed(&file.path, cause), false)),
        };
        if let Some(row) = self.journal.finished(&file.path, stamp) {
            return Ok(known(row, true));
        }
        self.extract(&file.path, stamp).await
    }

    async fn extract(&self, path: &Path, stamp: &str) -> Result<Outcome> {
        let mut question =
            TurnRequest::new(OwnerName::default(), self.models.clone(), terminal_accepts());
        question.task = Task::Extract(self.schema.clone());
        question.messages.push(InputMessage::by_user("", vec![self.setup.attachment(path).await]));
        let mut heard = Heard::default();
        let answer =
            self.engine.answer_stateless(&question, &mut heard, &CancellationToken::new()).await;
        let is_final = match &answer {
            Ok(_) | Err(TurnError::NoValue { .. }) => true,
            Err(TurnError::NotFound(incomplete)) => !incomplete.has_unread_files,
            Err(_) => false,
        };
        // A file that was refused costs nothing to look at again, so it keeps no run unfinished.
        let awaits_retry = !is_final && !matches!(answer, Err(TurnError::Empty));
        let row = Row::of(path, answer, heard.notes);
        if is_final {
            self.journal.add(stamp, &row)?;
        }
        Ok(Outcome { row, awaits_retry, was_done_before: false, costs_usd: heard.costs_usd })
    }
}

#[derive(Default)]
struct Heard {
    notes: Vec<String>,
    costs_usd: Vec<Option<f64>>,
}

impl Listener for Heard {
    fn streams(&self) -> bool {
        false
    }

    fn text(&mut self, _: &str) {}

    fn notice(&mut self, notice: &str) {
        if !self.notes.iter().any(|note| note == notice) {
            self.notes.push(notice.to_owned());
        }
    }

    fn file_notice(&mut self, _: &str, loss: &str) {
        self.notice(loss);
    }

    fn spent(&mut self, cost_usd: Option<f64>) {
        self.costs_usd.push(cost_usd);
    }
}
