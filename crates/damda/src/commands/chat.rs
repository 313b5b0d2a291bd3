//! `damda chat`: the terminal channel.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use damda_core::ConversationId;
use damda_engine::{Attachment, Engine};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use tokio::task::JoinHandle;

use super::turn;
use crate::cli::{self, Talk};
use crate::terminal::{self, report};
use crate::wiring::Setup;

const HELP: &str = "\
/attach FILE_OR_URL  add a file to your next message; Enter alone then sends it
/new [NAME]          start another conversation
/model [NAME]        show or change the model
/why                 show the last turn's report
/quit                leave (or Ctrl-D)
Ctrl-C cancels an answer, or clears the line and its attachments. Begin with // to send a slash.";

struct Chat<'a> {
    setup: &'a Setup,
    engine: Arc<Engine>,
    /// Runs while the person reads and types.
    upkeep: Option<JoinHandle<()>>,
    talk: Talk,
    attachments: Vec<Attachment>,
}

pub async fn run(setup: &Setup, talk: Talk) -> Result<()> {
    let model = turn::blank_question(setup, &talk)?.model;
    let mut chat = Chat {
        setup,
        engine: Arc::new(setup.engine()?),
        upkeep: None,
        talk,
        attachments: Vec::new(),
    };
    turn::introduce_starter_model(setup, &chat.talk);
    terminal::note(&format!("Talking to {}. /help lists the commands.", model.profile().name));
    let mut editor = DefaultEditor::new()?;
    loop {
        let prompt = match chat.attachments.len() {
            0 => "> ".to_owned(),
            count => format!("[{count} attached] > "),
        };
        let line = match tokio::task::block_in_place(|| editor.readline(&prompt)) {
            Ok(line) if matches!(line.trim(), "/quit" | "/exit") => break,
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => {
                chat.attachments.clear();
                continue;
            }
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        };
        editor.add_history_entry(&line)?;
        if let Err(error) = chat.handle(line.trim()).await {
            if error.is::<std::io::Error>() {
                return Err(error);
            }
            terminal::note(&format!("error: {error:#}"));
        }
    }
    chat.finish_upkeep().await;
    Ok(())
}

impl Chat<'_> {
    async fn handle(&mut self, line: &str) -> Result<()> {
        let (command, argument) = line
            .split_once(char::is_whitespace)
            .map_or((line, ""), |(command, rest)| (command, rest.trim()));
        let named = || {
            (!argument.is_empty())
                .then(|| cli::name(argument).map_err(anyhow::Error::msg))
                .transpose()
        };
        match command {
            "" if self.attachments.is_empty() => {}
            "/help" => terminal::line(HELP)?,
            "/attach" => self.attach(argument).await?,
            "/new" => {
                self.talk.conversation = named()?;
                terminal::note("Started another conversation.");
            }
            "/model" => {
                let name =
                    self.setup.model_name(named()?.as_deref().or(self.talk.model.as_deref()))?;
                self.setup.chat_model(&name)?;
                terminal::note(&format!("Talking to {name}."));
                self.talk.model = Some(name.to_string());
            }
            "/why" => terminal::line(self.last_report().await?)?,
            _ if line.starts_with("//") => self.send(&line[1..]).await?,
            _ if line.starts_with('/') => bail!("there is no command {command}; /help lists them"),
            _ => self.send(line).await?,
        }
        Ok(())
    }

    async fn attach(&mut self, place: &str) -> Result<()> {
        if place.is_empty() {
            bail!("name a file or URL after /attach");
        }
        let path = typed_path(place);
        let attachment = tokio::select! {
            attachment = self.setup.attachment(&path) => attachment,
            () = turn::interrupted() => bail!("cancelled"),
        };
        let detected = async {
            self.engine.media.detect(attachment.input.as_ref().map_err(Clone::clone)?).await
        };
        match detected.await {
            Ok(format) => terminal::note(&format!("Attached {} ({format}).", attachment.name)),
            Err(error) => bail!("{}: {error}", attachment.name),
        }
        self.attachments.push(attachment);
        Ok(())
    }

    async fn send(&mut self, text: &str) -> Result<()> {
        if !std::io::stdin().is_terminal() {
            // A script leaves no pause between turns, so its summaries would otherwise fall behind.
            self.finish_upkeep().await;
        }
        // Named here, so that a failed first turn and the next one share a conversation.
        self.talk.conversation.get_or_insert_with(|| ConversationId::generate().to_string());
        let mut question = turn::blank_question(self.setup, &self.talk)?;
        question.text = text.to_owned();
        question.attachments = std::mem::take(&mut self.attachments);
        let (answer, engine) =
            (turn::answer(&self.engine, &question, true).await?, self.engine.clone());
        // Upkeep that is still running is left to it; the next turn's catches up.
        if self.upkeep.as_ref().is_none_or(JoinHandle::is_finished) {
            self.upkeep =
                Some(tokio::spawn(async move { turn::upkeep(&engine, &question, &answer).await }));
        }
        Ok(())
    }

    async fn finish_upkeep(&mut self) {
        if let Some(upkeep) = self.upkeep.take() {
            tokio::select! {
                _ = upkeep => {}
                () = turn::interrupted() => {}
            }
        }
    }

    async fn last_report(&self) -> Result<String> {
        let store = &self.engine.store;
        if let Some(label) = &self.talk.conversation
            && let Some(owner) = store.find_owner(&self.talk.whose.owner()).await?
            && let Some(conversation) = store.find_conversation(&owner, label).await?
            && let Some(stored) = store.last_report(&conversation.id).await?
        {
            return Ok(report::describe(&serde_json::from_value(stored)?));
        }
        Ok("Nothing has been answered in this conversation yet.".into())
    }
}

/// A path as people type it, or as a terminal writes it when a file is dropped in.
fn typed_path(typed: &str) -> PathBuf {
    let unquoted =
        ['\'', '"'].iter().find_map(|&quote| typed.strip_prefix(quote)?.strip_suffix(quote));
    let plain = unquoted.map_or_else(|| typed.replace("\\ ", " "), str::to_owned);
    match plain.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => plain.into(),
    }
}
