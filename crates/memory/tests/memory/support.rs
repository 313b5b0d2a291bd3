//! A memory on a fresh database, and a stand-in for a hosted summary model.

use std::sync::Mutex;
use std::time::Duration;

use damda_core::tokens::estimate;
use damda_memory::*;
use tempfile::TempDir;

pub struct Fixture {
    pub memory: Memory,
    pub chat: Conversation,
    pub folder: TempDir,
}

pub async fn fixture(change: impl FnOnce(&mut Settings)) -> Fixture {
    let folder = TempDir::new().unwrap();
    let mut settings = Settings::default();
    change(&mut settings);
    let memory = Memory::open(folder.path().join("memory.db"), settings).unwrap();
    let chat = memory.conversation(&memory.owner("owner").await.unwrap(), "chat").await.unwrap();
    Fixture { memory, chat, folder }
}

pub fn user(text: &str) -> Message {
    Message::new(Role::User, vec![Part::text(text)])
}

pub fn exchange(text: &str) -> Vec<Message> {
    vec![user(text), Message::new(Role::Assistant, vec![Part::text("Noted.")])]
}

pub fn small_talk(turns: usize) -> Vec<Message> {
    (0..turns)
        .flat_map(|turn| exchange(&format!("Let us talk about the weather on day {turn}.")))
        .collect()
}

impl Fixture {
    /// Another handle on the database, as a second process has.
    pub fn reopen(&self) -> Memory {
        Memory::open(self.folder.path().join("memory.db"), Settings::default()).unwrap()
    }

    pub async fn add(&self, messages: Vec<Message>) {
        self.memory.append(&self.chat, messages).await.unwrap();
    }

    pub async fn context(&self, question: &str) -> Context {
        self.memory.context(&self.chat, &user(question), 24_000.into()).await.unwrap()
    }

    pub async fn fold(&self, writer: &Writer) -> Result<usize, MemoryError> {
        self.memory.fold(&self.chat, writer, 24_000.into()).await
    }

    pub async fn stored(&self) -> Vec<Message> {
        self.memory.messages(&self.chat, 0, u32::MAX).await.unwrap()
    }
}

#[derive(Clone, Copy, Default)]
pub enum Manner {
    /// Writes more than it was asked for, and omits every detail.
    #[default]
    Wordy,
    Fails,
    Hangs,
    Blank,
}

#[derive(Default)]
pub struct Writer(pub Manner, pub Mutex<Vec<String>>);

#[async_trait]
impl Summarizer for Writer {
    fn name(&self) -> &str {
        "writer"
    }

    fn prompt_tokens(&self) -> u32 {
        3000
    }

    fn deadline(&self) -> Duration {
        Duration::from_millis(if matches!(self.0, Manner::Hangs) { 20 } else { 60_000 })
    }

    async fn summarize(
        &self,
        prompt: String,
        _: u32,
    ) -> Result<(String, Option<Usage>), ModelError> {
        assert!(estimate(&prompt) <= self.prompt_tokens(), "the summary model's window overflowed");
        self.1.lock().unwrap().push(prompt);
        match self.0 {
            Manner::Wordy => Ok(("They chatted. ".repeat(400), None)),
            Manner::Fails => Err(ModelError::new(ModelErrorKind::Unavailable, "down")),
            Manner::Hangs => std::future::pending().await,
            Manner::Blank => Ok((" \n".into(), None)),
        }
    }
}
