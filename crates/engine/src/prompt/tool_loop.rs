//! Keeps a prompt as it was while its tool calls are answered.
//!
//! A model's signed reasoning holds only after the very prompt that it was written for. That prompt
//! is kept in memory. A loop that has lost it builds it again, and keeps the reasoning if the new
//! prompt is the same.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use damda_core::tool_calls::pair_tool_calls;
use damda_core::{
    ChatRequest, Content, ConversationId, Message, ModelProfile, OwnerId, Part, PromptMessage,
    Role, Speaker,
};
use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use super::content;
use crate::report::{Report, Tokens};
use crate::usage::estimate_tokens;

/// Tags the block that says, by its key, which prompt a stored reply's reasoning followed.
const PROMPT_KEY_TAG: &str = "damda";
const KEPT_BYTES: u64 = 64 << 20;
const KEPT_FOR: Duration = Duration::from_secs(3600);

/// A prompt that ends with the model's tool calls.
pub(crate) struct Frozen {
    owner: OwnerId,
    request: ChatRequest,
    pub(crate) reply: Message,
    report: Report,
}

#[derive(Clone)]
pub(crate) struct ToolLoops {
    frozen: Cache<u64, Arc<Frozen>>,
}

impl ToolLoops {
    pub(crate) fn new() -> Self {
        let weigh = |_: &u64, frozen: &Arc<Frozen>| {
            let bytes = frozen.request.contents().map(|content| match content {
                Content::Image { data, .. } | Content::File { data, .. } => data.len(),
                Content::Text(text) | Content::ToolResult { text, .. } => text.len(),
                // The reply holds a second copy.
                Content::ToolCall { arguments, .. } => 2 * arguments.len(),
                Content::Opaque { data, .. } => 2 * data.to_string().len(),
                Content::Reasoning(text) => 2 * text.len(),
                Content::Aside(_) => 0,
            });
            u32::try_from(bytes.sum::<usize>() + frozen.request.system.len() + 2048)
                .unwrap_or(u32::MAX)
        };
        let frozen = Cache::builder()
            .max_capacity(KEPT_BYTES)
            .weigher(weigh)
            .eviction_policy(EvictionPolicy::lru())
            .time_to_live(KEPT_FOR);
        Self { frozen: frozen.build() }
    }

    pub(crate) fn of_turn<'a>(
        &'a self,
        owner: &'a OwnerId,
        profile: &'a ModelProfile,
        options: &'a ChatRequest,
    ) -> ToolLoop<'a> {
        ToolLoop { frozen: &self.frozen, owner, profile, options }
    }

    /// A frozen prompt may quote any of its owner's conversations.
    pub(crate) fn forget(&self, owner: &OwnerId) {
        let theirs = self.frozen.iter().filter(|(_, frozen)| frozen.owner == *owner);
        theirs.for_each(|(key, _)| self.frozen.invalidate(&*key));
    }
}

/// The frozen prompts that one turn may use.
pub(crate) struct ToolLoop<'a> {
    frozen: &'a Cache<u64, Arc<Frozen>>,
    owner: &'a OwnerId,
    profile: &'a ModelProfile,
    options: &'a ChatRequest,
}

impl ToolLoop<'_> {
    /// Covers all that comes before a prompt's messages.
    fn loop_hasher(&self) -> impl Hasher {
        let mut hasher = DefaultHasher::new();
        (self.owner, &self.profile.name, &self.options.system, &self.options.tools)
            .hash(&mut hasher);
        hasher
    }

    fn conversation_key(&self, conversation: &ConversationId) -> u64 {
        let mut hasher = self.loop_hasher();
        conversation.hash(&mut hasher);
        hasher.finish()
    }

    /// For each message, a key to the prompt up to and including it.
    fn prefix_keys(&self, request: &ChatRequest) -> Vec<u64> {
        let mut hasher = self.loop_hasher();
        request.system.hash(&mut hasher);
        let keys = request.messages.iter().map(|PromptMessage { speaker, content }| {
            match speaker {
                Speaker::User => content.hash(&mut hasher),
                Speaker::Assistant => {
                    content.iter().filter_map(Content::call_id).for_each(|id| id.hash(&mut hasher));
                }
            }
            hasher.finish()
        });
        keys.collect()
    }

    /// Keeps the prompt that `reply` answered, if the reply calls tools. A stateless turn has no
    /// conversation.
    pub(crate) fn freeze(
        &self,
        conversation: Option<&ConversationId>,
        sent: ChatRequest,
        reply: &mut Message,
        report: &Report,
    ) {
        let content: Vec<Content> = reply.parts.iter().filter_map(content::of_part).collect();
        if !content.iter().any(|content| content.call_id().is_some()) {
            return;
        }
        let mut report = Report { attachments: Vec::new(), ..report.clone() };
        report.tokens.recent +=
            std::mem::take(&mut report.tokens.new) + estimate_tokens(&content, self.profile);
        let mut request =
            ChatRequest { system: sent.system, messages: sent.messages, ..Default::default() };
        request.messages.push(PromptMessage { speaker: Speaker::Assistant, content });
        let prefix = self.prefix_keys(&request).pop().unwrap_or_default();
        if reply.parts.iter().any(|part| matches!(part, Part::Opaque { .. })) {
            reply.parts.push(Part::Opaque {
                provider: PROMPT_KEY_TAG.into(),
                data: prefix.to_string().into(),
            });
        }
        let key = match conversation {
            Some(conversation) => self.conversation_key(conversation),
            None => {
                // The caller sends the rest again.
                request.messages.drain(..request.messages.len() - 1);
                prefix
            }
        };
        let frozen = Frozen { owner: self.owner.clone(), request, reply: reply.clone(), report };
        self.frozen.insert(key, Arc::new(frozen));
    }

    /// Puts back the reasoning that a caller's copies of earlier replies lack.
    pub(crate) fn restore_reasoning(&self, request: &mut ChatRequest) {
        if !request.in_tool_loop() {
            return;
        }
        let keys = self.prefix_keys(request);
        for (message, key) in request.messages.iter_mut().zip(keys) {
            if message.content.iter().any(|content| content.call_id().is_some())
                && let Some(frozen) = self.frozen.get(&key)
            {
                message.content = frozen.request.contents().cloned().collect();
            }
        }
    }

    /// Leaves out the stored reasoning that followed another prompt than this.
    pub(crate) fn drop_stale_reasoning(&self, request: &mut ChatRequest) {
        if !request.in_tool_loop() {
            return;
        }
        let keys = self.prefix_keys(request);
        for (message, key) in request.messages.iter_mut().zip(keys) {
            if !message.content.contains(&Content::Opaque {
                model: PROMPT_KEY_TAG.into(),
                data: key.to_string().into(),
            }) {
                message.content.retain(|content| !matches!(content, Content::Opaque { .. }));
            }
        }
    }

    /// The conversation's frozen prompt, if `results` could be the answers to its calls.
    pub(crate) fn frozen(
        &self,
        conversation: &ConversationId,
        results: &[Message],
    ) -> Option<Arc<Frozen>> {
        let is_plain =
            |result: &Message| result.role == Role::Tool && result.media().next().is_none();
        self.frozen
            .get(&self.conversation_key(conversation))
            .filter(|_| results.iter().all(is_plain))
    }

    /// The frozen prompt with `results` added, if it has the room.
    pub(crate) fn resume(
        &self,
        conversation: &ConversationId,
        frozen: &Frozen,
        results: &[Message],
        room: u32,
        report: &mut Report,
    ) -> Option<ChatRequest> {
        let paired = pair_tool_calls(&[std::slice::from_ref(&frozen.reply), results].concat());
        let parts = paired[1..].iter().flat_map(|message| &message.parts);
        let content: Vec<Content> = parts.filter_map(content::of_part).collect();
        let tokens =
            Tokens { new: estimate_tokens(&content, self.profile), ..frozen.report.tokens };
        if tokens.total() > room {
            return None;
        }
        report.tokens = tokens;
        report.summarized = frozen.report.summarized;
        report.recalled.clone_from(&frozen.report.recalled);
        let ChatRequest { system, mut messages, .. } = frozen.request.clone();
        messages.push(PromptMessage { speaker: Speaker::User, content });
        let cache_key = Some(conversation.to_string());
        Some(ChatRequest { system, messages, cache_key, ..self.options.clone() })
    }
}
