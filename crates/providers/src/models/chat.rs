//! A chat model on any provider.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use damda_core::{
    ChatModel, ChatRequest, Content, ModelError, ModelProfile, Piece, Reply, TextSink, Usage,
};
use futures_util::StreamExt;
use reqwest::Response;
use tokio::sync::{Mutex, OnceCell};
use tokio::time::timeout_at;

use super::discovery;
use super::lessons::{Lessons, shows_text_only};
use crate::abilities::{Abilities, Modality, ModelSpec, ResolvedModel};
use crate::http::{Endpoint, Event, Failure, Request, RequestFacts, read_events, with_retries};
use crate::preset::Dialect;
use crate::protocols::{self, Addressee, ChatApi, ReplyDecoder};

/// A provider that kept a turn waiting and then gave nothing is left alone for this long.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(60);
const SLOW_FAILURE: Duration = Duration::from_secs(1);

pub(crate) struct HostedChat {
    endpoint: Arc<Endpoint>,
    api: ChatApi,
    spec: ModelSpec,
    /// What is assumed about the model until its provider has been asked.
    assumed: ResolvedModel,
    discovered: OnceCell<(Abilities, ResolvedModel)>,
    lessons: Lessons,
    /// Locked while the provider is asked. It holds the time before which it is not asked again.
    asking: Mutex<Option<Instant>>,
    has_failed: AtomicBool,
}

/// What the attempts of one call share.
struct CallState<'a> {
    on_text: TextSink<'a>,
    has_shown_text: bool,
    /// The usage of each attempt that began to answer and then failed.
    broken_calls: Vec<Usage>,
}

impl HostedChat {
    pub(crate) fn new(endpoint: Arc<Endpoint>, spec: ModelSpec) -> Result<Self, ModelError> {
        let assumed = spec.resolve(&Abilities::default());
        let Some(api) = protocols::for_kind(endpoint.kind()).chat(&assumed.profile) else {
            return Err(endpoint.messages().unsupported("chat", "name it as stt_provider instead"));
        };
        Ok(Self {
            lessons: Lessons::new(spec.preset.map(|it| it.dialect.clone()).unwrap_or_default()),
            endpoint,
            api,
            spec,
            assumed,
            discovered: OnceCell::new(),
            asking: Mutex::default(),
            has_failed: false.into(),
        })
    }

    fn resolved(&self) -> &ResolvedModel {
        let discovered = self.discovered.get().map(|(_, resolved)| resolved);
        self.lessons.text_only().or(discovered).unwrap_or(&self.assumed)
    }

    fn addressee<'a>(&'a self, dialect: &'a Dialect) -> Addressee<'a> {
        let ModelSpec { name, model, .. } = &self.spec;
        Addressee { qualified_name: name, model, abilities: &self.resolved().abilities, dialect }
    }

    /// The next command finds it in the cache too.
    async fn learn_text_only(&self) {
        let found = self.discovered.get().map(|(found, _)| found.clone()).unwrap_or_default();
        let found = Abilities { input: Some(vec![Modality::Text]), ..found };
        self.lessons.learn_text_only(|| self.spec.resolve(&found));
        discovery::remember(&self.endpoint, &self.spec.model, found).await;
    }

    /// Records the cost where the ledger could not work it out from the built-in or configured prices.
    fn priced(&self, usage: Usage) -> Usage {
        let prices = self.resolved().profile.prices;
        let reported = usage.cost_usd(None).filter(|_| self.spec.configured.prices.is_none());
        let usual = self.assumed.profile.prices.map(|prices| prices.for_prompt(0));
        let special = prices.filter(|prices| Some(prices.for_prompt(usage.prompt_tokens)) != usual);
        usage.with_cost_usd(reported.or(special.map(|prices| prices.cost(usage))))
    }

    async fn attempt(
        &self,
        request: &Request,
        facts: RequestFacts<'_>,
        state: &mut CallState<'_>,
    ) -> Result<Reply, Failure> {
        let response = self.endpoint.send(request, facts).await?;
        let mut decoder = self.api.decoder(&self.spec.name);
        let read = self.read_stream(response, facts, &mut decoder, state).await;
        let usage = decoder.usage_so_far();
        let reply = read.and_then(|()| {
            let reply = decoder.finish();
            Ok(reply.map_err(|error| error.into_model_error(self.endpoint.messages(), facts))?)
        });
        reply.map_err(|failure| {
            state.broken_calls.extend(usage);
            // A retry would show the start of the answer a second time.
            if state.has_shown_text { failure.without_retry() } else { failure }
        })
    }

    async fn read_stream(
        &self,
        response: Response,
        facts: RequestFacts<'_>,
        decoder: &mut ReplyDecoder,
        state: &mut CallState<'_>,
    ) -> Result<(), Failure> {
        let messages = self.endpoint.messages();
        let mut events = read_events(&self.endpoint, response, self.api.framing).await?;
        let mut deadline = self.endpoint.idle_deadline();
        loop {
            let next = timeout_at(deadline, events.next()).await;
            let event = match next.unwrap_or_else(|_| Some(Err(messages.timed_out()))) {
                None => return Ok(()),
                // Only token counts can follow the final event, so the answer is already whole.
                Some(Err(_)) if decoder.is_finished() => return Ok(()),
                Some(event) => event?,
            };
            let update =
                decoder.decode(&event).map_err(|error| error.into_model_error(messages, facts))?;
            if update.is_progress {
                deadline = self.endpoint.idle_deadline();
            }
            if let Some(on_text) = state.on_text.as_mut().filter(|_| !update.reasoning.is_empty()) {
                on_text(Piece::Reasoning(&update.reasoning));
            }
            if let Some(on_text) = state.on_text.as_mut().filter(|_| !update.text.is_empty()) {
                on_text(Piece::Text(&update.text));
                state.has_shown_text = true;
            }
            if matches!(event, Event::Done) {
                return Ok(());
            }
        }
    }
}

#[async_trait]
impl ChatModel for HostedChat {
    fn profile(&self) -> &ModelProfile {
        &self.resolved().profile
    }

    async fn discover(&self) {
        let configured = &self.spec.configured;
        if configured.input.is_some() && configured.context_tokens.is_some() {
            return;
        }
        if self.discovered.initialized() {
            return;
        }
        // Callers share the first attempt, and wait for no later one but their own.
        let has_failed = || self.has_failed.load(Ordering::Relaxed);
        let mut not_before = match self.asking.try_lock() {
            Ok(not_before) => not_before,
            Err(_) if has_failed() => return,
            Err(_) => {
                let not_before = self.asking.lock().await;
                if has_failed() {
                    return;
                }
                not_before
            }
        };
        let began = Instant::now();
        if self.discovered.initialized() || *not_before > Some(began) {
            return;
        }
        match discovery::discover(&self.endpoint, &self.spec.model).await {
            Some(found) => drop(self.discovered.set((found.clone(), self.spec.resolve(&found)))),
            None => {
                self.has_failed.store(true, Ordering::Relaxed);
                *not_before = (began.elapsed() > SLOW_FAILURE).then(|| began + ASK_AGAIN_AFTER);
            }
        }
    }

    fn ignores(&self, request: &ChatRequest) -> Vec<String> {
        self.api.unsupported_options(&self.addressee(&self.lessons.dialect()), request)
    }

    async fn complete(
        &self,
        mut request: ChatRequest,
        on_text: TextSink<'_>,
    ) -> Result<Reply, ModelError> {
        let wanted = request.max_output_tokens.or(self.spec.configured.max_output_tokens);
        let longest = self.resolved().abilities.max_output_tokens.unwrap_or(u32::MAX);
        request.max_output_tokens = wanted.map(|tokens| tokens.min(longest));
        let mut dialect = self.lessons.dialect();
        let request = self.api.prepare(request, &self.addressee(&dialect));
        let facts = RequestFacts {
            model: &self.spec.model,
            has_files: request.contents().any(Content::is_file),
            has_schema: request.schema.is_some(),
        };
        // The attempts run one after another. The lock only lets each of them borrow the state.
        let state =
            Mutex::new(CallState { on_text, has_shown_text: false, broken_calls: Vec::new() });
        let outcome = loop {
            let encoded = self.api.encode(&self.addressee(&dialect), &request);
            let attempt =
                || async { self.attempt(&encoded, facts, &mut *state.lock().await).await };
            let error = match with_retries(self.endpoint.settings().retries, attempt).await {
                Ok(reply) => break Ok(reply),
                Err(error) => error,
            };
            if shows_text_only(&request, &error) {
                self.learn_text_only().await;
            }
            let learned = self.lessons.learn_dialect(&error);
            // Another spelling is the same request. Doing without a forced tool is the engine's choice.
            let is_respelled =
                learned != dialect && learned.refuses_forced_tools == dialect.refuses_forced_tools;
            if !is_respelled || state.lock().await.has_shown_text {
                break Err(error);
            }
            dialect = learned;
        };
        let broken_calls = state.into_inner().broken_calls;
        let broken_calls = broken_calls.into_iter().map(|usage| self.priced(usage)).collect();
        match outcome {
            Ok(reply) => {
                Ok(Reply { broken_calls, usage: reply.usage.map(|it| self.priced(it)), ..reply })
            }
            Err(error) => Err(error.after_broken_calls(broken_calls)),
        }
    }
}
