//! Counts for Prometheus. They name no key and no person.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use damda_core::Usage;
use damda_engine::Pending;
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::error::{ApiError, Result};

/// Some servers answer to any model's name, so callers could otherwise add series without end.
const MAX_MODELS: usize = 200;

/// Counting asks the database about every owner, and any key may ask for the counts.
const COUNT_BACKLOG_EVERY: Duration = Duration::from_secs(1);

type Label = [(&'static str, String); 1];

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Outcome {
    route: String,
    status: u16,
}

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Outcome, Counter>,
    durations: Family<Label, Histogram>,
    prompt_tokens: Family<Label, Counter>,
    completion_tokens: Family<Label, Counter>,
    cost: Family<Label, Counter<f64, AtomicU64>>,
    models: AtomicUsize,
    turns: Gauge,
    bytes: Gauge,
    unindexed_messages: Gauge,
    unread_attachments: Gauge,
    backlog_counted_at: Mutex<Option<Instant>>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut all = Self {
            registry: Registry::with_prefix("damda"),
            requests: Family::default(),
            durations: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.001, 3.0, 12))
            }),
            prompt_tokens: Family::default(),
            completion_tokens: Family::default(),
            cost: Family::default(),
            models: AtomicUsize::new(0),
            turns: Gauge::default(),
            bytes: Gauge::default(),
            unindexed_messages: Gauge::default(),
            unread_attachments: Gauge::default(),
            backlog_counted_at: Mutex::default(),
        };
        let registry = &mut all.registry;
        registry.register("requests", "Requests", all.requests.clone());
        registry.register(
            "request_duration_seconds",
            "Time until the response begins",
            all.durations.clone(),
        );
        registry.register("prompt_tokens", "Tokens read for answers", all.prompt_tokens.clone());
        registry.register(
            "completion_tokens",
            "Tokens written in answers",
            all.completion_tokens.clone(),
        );
        registry.register(
            "cost_usd",
            "What answers cost, where prices are known",
            all.cost.clone(),
        );
        registry.register(
            "turns_in_flight",
            "Turns that are running or waiting",
            all.turns.clone(),
        );
        registry.register(
            "bytes_in_flight",
            "Bytes of the large requests being served",
            all.bytes.clone(),
        );
        registry.register(
            "unindexed_messages",
            "Messages that wait to be indexed",
            all.unindexed_messages.clone(),
        );
        registry.register(
            "unread_attachments",
            "Attachments that wait to be made searchable",
            all.unread_attachments.clone(),
        );
        all
    }

    /// Whoever gets `true` is to count it.
    pub(crate) fn is_backlog_due(&self) -> bool {
        let mut counted_at = self.backlog_counted_at.lock().unwrap_or_else(PoisonError::into_inner);
        let is_due = counted_at.is_none_or(|time| time.elapsed() >= COUNT_BACKLOG_EVERY);
        if is_due {
            *counted_at = Some(Instant::now());
        }
        is_due
    }

    pub(crate) fn set_backlog(&self, pending: Pending) {
        self.unindexed_messages.set(pending.messages.cast_signed());
        self.unread_attachments.set(pending.attachments.cast_signed());
    }

    pub(crate) fn count_request(&self, route: &str, status: u16, took: Duration) {
        self.requests.get_or_create(&Outcome { route: route.into(), status }).inc();
        self.durations.get_or_create(&[("route", route.into())]).observe(took.as_secs_f64());
    }

    pub(crate) fn count_tokens(&self, model: &str, usage: Usage, cost_usd: Option<f64>) {
        // The encoder writes a label's value as it is.
        let mut label = [("model", model.replace(['"', '\\', '\n'], "_"))];
        if self.cost.get(&label).is_none()
            && self.models.fetch_add(1, Ordering::Relaxed) >= MAX_MODELS
        {
            label[0].1 = "other".into();
        }
        self.prompt_tokens.get_or_create(&label).inc_by(usage.prompt_tokens.into());
        self.completion_tokens.get_or_create(&label).inc_by(usage.completion_tokens.into());
        self.cost.get_or_create(&label).inc_by(cost_usd.unwrap_or(0.0));
    }

    /// The counts in Prometheus's text format.
    pub(crate) fn page(&self, running_turns: usize, body_bytes: u64) -> Result<String> {
        let mut page = String::new();
        self.turns.set(running_turns as i64);
        self.bytes.set(body_bytes as i64);
        text::encode(&mut page, &self.registry).map_err(ApiError::internal)?;
        Ok(page)
    }
}
