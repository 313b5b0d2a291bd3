//! The channels that are open in this process.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock, Weak};

use damda_core::channel::{Channel, ChannelError, Webhook};
use damda_engine::Language;
use damda_store::StoreError;

use crate::context::{BotContext, Rules};
use crate::inbox::ChannelInbox;
use crate::public_files::PublicFile;
use crate::runner::ChannelRunner;

/// Runs the channels.
pub struct BotRuntime {
    context: Arc<BotContext>,
    runners: RwLock<HashMap<String, Weak<ChannelRunner>>>,
}

/// How a channel is doing on this server.
pub enum ChannelState {
    /// It is connected, or connecting.
    Running,
    /// It failed for this cause, and will be tried again.
    Down(String),
    /// Another server holds it.
    Standby,
}

impl BotRuntime {
    /// With no channel open yet.
    pub fn new(context: BotContext) -> Self {
        Self { context: Arc::new(context), runners: RwLock::default() }
    }

    /// The language of the bot's own messages.
    pub fn language(&self) -> Language {
        self.context.language
    }

    /// Starts answering on a channel. With a shared database, it does so while it has the
    /// lease; otherwise only one process may open each name.
    pub fn open(&self, name: &str, channel: Box<dyn Channel>, rules: Rules) {
        let runner = Arc::new(ChannelRunner::new(self.context.clone(), name, channel, rules));
        let mut runners = self.runners.write().unwrap_or_else(PoisonError::into_inner);
        runners.insert(name.to_owned(), Arc::downgrade(&runner));
        let holder = runner.clone();
        tokio::spawn(async move { holder.lease.keep().await });
        let closing = self.context.closing.clone();
        self.context.tasks.spawn(closing.run_until_cancelled_owned(runner.run()));
    }

    /// Hands the channels over, once their work has ended.
    pub async fn close(&self) {
        let runners: Vec<_> = {
            let runners = self.runners.read().unwrap_or_else(PoisonError::into_inner);
            runners.values().filter_map(Weak::upgrade).collect()
        };
        for runner in runners {
            runner.lease.release().await;
        }
    }

    /// How the channel of this name is doing.
    pub fn state(&self, name: &str) -> ChannelState {
        let Some(runner) = self.runner(name).filter(|runner| runner.lease.is_held()) else {
            return ChannelState::Standby;
        };
        let failure = runner.failure.lock().unwrap_or_else(PoisonError::into_inner).clone();
        failure.map_or(ChannelState::Running, ChannelState::Down)
    }

    /// The chat and the cause of each of a channel's replies that was given up.
    pub async fn failed_replies(&self, name: &str) -> Result<Vec<(String, String)>, StoreError> {
        self.context.store.failed_replies(name).await
    }

    /// Hands a request to the channel of this name, if that is open.
    pub async fn webhook(
        &self,
        name: &str,
        call: Webhook<'_>,
    ) -> Option<Result<String, ChannelError>> {
        let runner = self.runner(name)?;
        Some(runner.channel.webhook(call, &ChannelInbox(runner.clone())).await)
    }

    /// The file that a query names, if that channel's network fetches the bot's files.
    pub async fn public_file(
        &self,
        name: &str,
        query: &str,
    ) -> Result<Option<PublicFile>, ChannelError> {
        match self.runner(name).filter(|runner| runner.capabilities.fetches_files) {
            Some(runner) => runner.public_file(query).await,
            None => Ok(None),
        }
    }

    fn runner(&self, name: &str) -> Option<Arc<ChannelRunner>> {
        self.runners.read().unwrap_or_else(PoisonError::into_inner).get(name)?.upgrade()
    }
}
