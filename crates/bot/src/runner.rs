//! One open channel. The other modules add its methods, a topic each.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use damda_core::channel::{Address, Capabilities, Channel};
use damda_engine::Phrase;
use damda_store::ChatKey;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::sync::{Semaphore, watch};

use crate::context::{BotContext, Rules};
use crate::lease::ChannelLease;

/// The other chats' messages wait on disk.
const TURNS_AT_ONCE: usize = 256;

pub(crate) struct ChannelRunner {
    pub(crate) context: Arc<BotContext>,
    pub(crate) name: String,
    pub(crate) channel: Box<dyn Channel>,
    pub(crate) capabilities: Capabilities,
    pub(crate) lease: ChannelLease,
    pub(crate) rules: Rules,
    /// Each chat that has a task, and how to tell it that more has arrived.
    pub(crate) chats: Mutex<HashMap<ChatKey, watch::Sender<()>>>,
    pub(crate) turn_slots: Semaphore,
    pub(crate) send_rate: DefaultDirectRateLimiter,
    /// Why it is down, while it waits to try again.
    pub(crate) failure: Mutex<Option<String>>,
}

/// The name of the conversation that a chat is in now.
pub(crate) fn label(chat: &ChatKey) -> String {
    format!("{}:{}", chat.channel, chat.name)
}

impl ChannelRunner {
    pub(crate) fn new(
        context: Arc<BotContext>,
        name: &str,
        channel: Box<dyn Channel>,
        rules: Rules,
    ) -> Self {
        let capabilities = channel.capabilities();
        let rate = NonZeroU32::new(capabilities.sends_a_sec).unwrap_or(NonZeroU32::MIN);
        Self {
            lease: ChannelLease::new(context.clone(), name),
            context,
            name: name.to_owned(),
            channel,
            capabilities,
            rules,
            chats: Mutex::default(),
            turn_slots: Semaphore::new(TURNS_AT_ONCE),
            send_rate: RateLimiter::direct(Quota::per_second(rate).allow_burst(NonZeroU32::MIN)),
            failure: Mutex::default(),
        }
    }

    pub(crate) fn say(&self, phrase: Phrase<'_>) -> String {
        self.context.language.say(phrase)
    }

    /// Each thread is a chat of its own.
    pub(crate) fn chat_key(&self, address: &Address) -> ChatKey {
        let name = match &address.thread {
            Some(thread) => format!("{}/{thread}", address.chat),
            None => address.chat.clone(),
        };
        ChatKey { channel: self.name.clone(), name }
    }
}
