//! `damda chat`: the terminal channel.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use damda_core::{Conversation, ConversationId};
use damda_engine::{Asker, Attachment, ChatCommand, Engine, InputMessage, Phrase, Task};
use damda_store::Store;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use tokio::task::JoinHandle;

use super::{turn, usage};
use crate::cli::{self, Talk};
use crate::terminal;
use crate::wiring::Setup;

struct Chat<'a> {
    setup: &'a Setup,
    engine: Arc<Engine>,
    store: Arc<Store>,
    /// Runs while the person reads and types.
    maintenance: Option<JoinHandle<()>>,
    talk: Talk,
    attachments: Vec<Attachment>,
    /// Whether the next line answers `/forget`.
    is_forgetting: bool,
}

pub async fn run(setup: &Setup, talk: Talk) -> Result<()> {
    let store = setup.store()?;
    let model = turn::model_name(setup, &store, &talk).await?;
    setup.models(&model)?;
    let mut chat = Chat {
        setup,
        engine: Arc::new(setup.engine(store.clone(), &model)?),
        store,
        maintenance: None,
        talk,
        attachments: Vec::new(),
        is_forgetting: false,
    };
    turn::introduce_starter_model(setup, &model);
    terminal::note(&chat.say(Phrase::Greeting { model: &model.to_string() }));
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
                chat.is_forgetting = false;
                continue;
            }
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        };
        editor.add_history_entry(&line)?;
        if let Err(error) = chat.handle(line.trim()).await {
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
            {
                return Err(error);
            }
            terminal::note(&format!("error: {error:#}"));
        }
    }
    chat.finish_maintenance().await;
    Ok(())
}

impl Chat<'_> {
    fn say(&self, phrase: Phrase<'_>) -> String {
        self.setup.config.language.say(phrase)
    }

    async fn handle(&mut self, line: &str) -> Result<()> {
        if std::mem::take(&mut self.is_forgetting) {
            return self.forget(ChatCommand::is_yes(line)).await;
        }
        let named = |argument: &str| {
            (!argument.is_empty())
                .then(|| cli::name(argument).map_err(anyhow::Error::msg))
                .transpose()
        };
        match ChatCommand::parse(line) {
            None if line.is_empty() && self.attachments.is_empty() => {}
            None => {
                self.send(
                    line.strip_prefix("/").filter(|rest| rest.starts_with('/')).unwrap_or(line),
                    Task::Answer,
                )
                .await?
            }
            Some(ChatCommand::Image(_) | ChatCommand::Voice(_)) => {
                let task = turn::making(self.setup, line, !self.attachments.is_empty())?;
                self.send(line, task.unwrap_or(Task::Answer)).await?;
            }
            Some(ChatCommand::New(name)) => {
                self.talk.conversation = named(name)?;
                terminal::note(&self.say(Phrase::Started {}));
            }
            Some(ChatCommand::Model(name)) => self.choose_model(named(name)?).await?,
            Some(ChatCommand::Why) => terminal::line(self.last_report().await?)?,
            Some(ChatCommand::Usage) => terminal::line(
                usage::summary(self.setup, &self.store, &self.talk.whose.owner()).await?,
            )?,
            Some(command @ (ChatCommand::Memory(argument) | ChatCommand::Remember(argument))) => {
                self.steer_memory(matches!(command, ChatCommand::Remember(_)), argument).await?
            }
            Some(ChatCommand::Forget { confirmed: true }) => self.forget(true).await?,
            Some(ChatCommand::Forget { confirmed: false }) => {
                self.is_forgetting = true;
                terminal::note(&self.say(Phrase::ConfirmForget {}));
            }
            Some(ChatCommand::Help) => terminal::line(format!(
                "{}\n{}",
                self.say(Phrase::Help {}),
                self.say(Phrase::TerminalHelp {})
            ))?,
            Some(ChatCommand::Other("attach", place)) => self.attach(place).await?,
            Some(ChatCommand::Other(name, _)) => bail!(self.say(Phrase::NoSuchCommand { name })),
        }
        Ok(())
    }

    /// Named before it is stored, so that a failed first turn and the next one share a
    /// conversation.
    fn name_conversation(&mut self) {
        self.talk.conversation.get_or_insert_with(|| ConversationId::generate().to_string());
    }

    async fn choose_model(&mut self, asked: Option<String>) -> Result<()> {
        if let Some(asked) = asked {
            let name = self.setup.model_name(Some(&asked))?;
            self.setup.models(&name)?;
            self.name_conversation();
            let conversations = self.engine.conversations();
            let owner = self.talk.whose.owner();
            let conversation =
                conversations.ensure(&owner, self.talk.conversation.as_deref()).await?;
            conversations.set_model(&conversation, &name.to_string()).await?;
            self.talk.model = None;
        }
        let model = turn::model_name(self.setup, &self.store, &self.talk).await?.to_string();
        terminal::note(&self.say(Phrase::TalkingTo { model: &model }));
        Ok(())
    }

    async fn steer_memory(&mut self, remembers: bool, argument: &str) -> Result<()> {
        self.finish_maintenance().await;
        let conversations = self.engine.conversations();
        let owner = self.talk.whose.owner();
        let conversation = match remembers && !argument.is_empty() {
            true => {
                let label = self
                    .talk
                    .conversation
                    .get_or_insert_with(|| ConversationId::generate().to_string());
                conversations.ensure(&owner, Some(label)).await?
            }
            false => Conversation::new(self.engine.owner(&owner).await?, None),
        };
        let asker = Asker {
            conversation: &conversation,
            name: None,
            is_admin: true,
            language: self.setup.config.language,
            timezone: self.engine.timezone(),
        };
        Ok(terminal::line(match remembers {
            true => conversations.remember_command(&asker, argument).await?,
            false => conversations.memory_command(&asker, argument).await?,
        })?)
    }

    async fn forget(&mut self, confirmed: bool) -> Result<()> {
        let stored = turn::stored_conversation(&self.store, &self.talk).await?;
        let Some(conversation) = stored.filter(|_| confirmed) else {
            terminal::note(&self.say(Phrase::NotForgotten {}));
            return Ok(());
        };
        // Work in the background could otherwise write a description after its picture is gone.
        if let Some(maintenance) = self.maintenance.take() {
            maintenance.abort();
            let _ = maintenance.await;
        }
        self.engine.conversations().delete(&conversation).await?;
        self.talk.conversation = None;
        terminal::note(&self.say(Phrase::Forgotten {}));
        Ok(())
    }

    async fn attach(&mut self, place: &str) -> Result<()> {
        if place.is_empty() {
            bail!(self.say(Phrase::NeedsArgument { name: "attach" }));
        }
        let path = typed_path(place);
        let attachment = tokio::select! {
            attachment = self.setup.attachment(&path) => attachment,
            () = turn::interrupted() => bail!("cancelled"),
        };
        let detected = async {
            self.engine
                .attachments()
                .media()
                .detect(attachment.input.as_ref().map_err(Clone::clone)?)
                .await
        };
        match detected.await {
            Ok(format) => terminal::note(
                &self.say(Phrase::Attached { name: &attachment.name, format: &format.to_string() }),
            ),
            Err(error) => bail!("{}: {error}", attachment.name),
        }
        self.attachments.push(attachment);
        Ok(())
    }

    async fn send(&mut self, text: &str, task: Task) -> Result<()> {
        if !std::io::stdin().is_terminal() {
            // A script leaves no pause between turns, so its summaries would otherwise fall behind.
            self.finish_maintenance().await;
        }
        self.name_conversation();
        let model = turn::model_name(self.setup, &self.store, &self.talk).await?;
        let mut question = turn::blank_question(self.setup, &self.talk, &model)?;
        question.messages.push(InputMessage::by_user(text, std::mem::take(&mut self.attachments)));
        question.task = task;
        let answer = turn::answer(&self.engine, &question, true).await?;
        let engine = self.engine.clone();
        turn::print_paths(&turn::save_files(&answer, &self.talk.out)?)?;
        // Maintenance that is still running is left to it; the next turn's catches up.
        if self.maintenance.as_ref().is_none_or(JoinHandle::is_finished) {
            self.maintenance =
                Some(tokio::spawn(async move { turn::maintain(&engine, &answer).await }));
        }
        Ok(())
    }

    async fn finish_maintenance(&mut self) {
        if let Some(maintenance) = self.maintenance.take() {
            tokio::select! {
                _ = maintenance => {}
                () = turn::interrupted() => {}
            }
        }
    }

    async fn last_report(&self) -> Result<String> {
        if let Some(conversation) = turn::stored_conversation(&self.store, &self.talk).await?
            && let Some(report) = self.engine.conversations().report(&conversation, None).await?
        {
            return Ok(damda_engine::describe(&report));
        }
        Ok(self.say(Phrase::NothingAnswered {}))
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
