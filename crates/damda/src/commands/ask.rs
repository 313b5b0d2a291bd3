//! `damda ask`: one turn.

use std::io::{IsTerminal, Read};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use damda_core::units;
use damda_engine::{Attachment, InputMessage, Task, TurnError};
use damda_media::Input;
use serde_json::json;

use super::schema_file::read_schema;
use super::turn;
use crate::cli::Ask;
use crate::terminal::{self, Printer};
use crate::usage_error::usage;
use crate::wiring::Setup;

/// Longer piped text becomes an attached document, which can be cut to fit the model.
const MAX_PIPED_WORDS_BYTES: usize = 8_000;

pub async fn run(setup: &Setup, arguments: Ask) -> Result<()> {
    let talk = &arguments.talk;
    let store = setup.store()?;
    let schema = arguments.schema.as_deref().map(read_schema).transpose()?;
    let model = turn::model_name(setup, &store, talk).await?;
    let mut question = turn::blank_question(setup, talk, &model)?;
    let mut text = arguments.text.join(" ");
    let mut attachments = Vec::new();
    add_piped_input(&mut text, &mut attachments, setup.administrator_settings().largest_file())?;
    for place in &arguments.attach {
        attachments.push(setup.attachment(place).await);
    }
    if text.trim().is_empty() && attachments.is_empty() {
        return Err(usage(
            "there is nothing to ask; give a question, pipe one in, or attach a file with -a",
        ));
    }
    question.task = match schema {
        Some(schema) => Task::Extract(Arc::new(schema)),
        None => turn::making(setup, &text, !attachments.is_empty())?.unwrap_or(Task::Answer),
    };
    question.messages.push(InputMessage::by_user(&text, attachments));
    let engine = setup.engine(store, &model)?;

    if arguments.dry_run {
        let report = engine.dry_run(&question, &mut Printer::new(false)).await?;
        let whole = json!({
            "conversation": question.conversation,
            "text": null,
            "media": [],
            "usage": null,
            "report": report,
        });
        return Ok(terminal::line(if arguments.json {
            whole.to_string()
        } else {
            damda_engine::describe(&report)
        })?);
    }

    turn::introduce_starter_model(setup, &model);
    let answer = turn::answer(&engine, &question, !arguments.json).await;
    if let Err(error) = &answer
        && let Some(TurnError::NotFound(incomplete)) = error.downcast_ref()
        && arguments.json
    {
        terminal::line(json!({"error": error.to_string(), "found": incomplete.extraction}))?;
    }
    let answer = answer?;
    let saved = turn::save_files(&answer, &talk.out)?;
    if arguments.json {
        terminal::line(json!({
            "conversation": answer.conversation.label(),
            "text": answer.reply.text(),
            "media": saved,
            "usage": answer.reply.usage,
            "report": answer.report,
        }))?;
    } else if arguments.schema.is_some() {
        terminal::line(answer.reply.text())?;
    } else {
        turn::print_paths(&saved)?;
    }
    tokio::select! {
        () = turn::maintain(&engine, &answer) => {}
        () = turn::interrupted() => {}
    }
    Ok(())
}

fn add_piped_input(
    words: &mut String,
    attachments: &mut Vec<Attachment>,
    max_bytes: u64,
) -> Result<()> {
    let stdin = std::io::stdin();
    let mut bytes = Vec::new();
    if stdin.is_terminal() {
        return Ok(());
    }
    stdin
        .take(max_bytes.saturating_add(1))
        .read_to_end(&mut bytes)
        .context("cannot read the piped input")?;
    if bytes.len() as u64 > max_bytes {
        bail!("the piped input is over the limit of {}", units::bytes(max_bytes));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let is_text = !malformed && !text.contains('\0') && !text.starts_with("%PDF-");
    if is_text && (words.is_empty() || text.len() <= MAX_PIPED_WORDS_BYTES) {
        *words = format!("{words}\n\n{}", text.replace("\r\n", "\n")).trim_matches('\n').to_owned();
    } else {
        attachments.push(Attachment {
            name: "stdin".into(),
            input: Ok(Input::from_bytes("stdin", bytes).with_administrator_limits()),
        });
    }
    Ok(())
}
