//! Charges every call to a model to someone: it is reserved against their limits, and then settled.

use std::sync::Arc;

use damda_core::{ModelError, ModelErrorKind, OwnerId, Prices, Usage, scheduling, tokens};
use damda_store::Call;

use super::meter::Meter;
use super::quota::{DailyLimit, Reserved};
use crate::error::{Result, TurnError};

tokio::task_local! {
    /// Transcription, descriptions, embeddings and summaries are asked for deep inside other crates.
    static PAYER: Payer;
}

/// Whose calls are being made.
#[derive(Clone)]
pub struct Payer {
    meter: Arc<Meter>,
    owner: OwnerId,
    limit: Option<DailyLimit>,
}

/// One call that is under way. A call that its caller leaves was still paid for, so dropping this
/// records an estimate of it.
pub struct Charge {
    /// With its tokens so far; `None` once it is settled.
    call: Option<(Arc<Meter>, Call)>,
    reserved: Option<Reserved>,
}

impl Payer {
    pub(super) fn new(meter: Arc<Meter>, owner: OwnerId, limit: Option<DailyLimit>) -> Self {
        Self { meter, owner, limit }
    }

    fn call(&self, purpose: &'static str, model: &str, usage: Option<Usage>) -> Call {
        let usage = usage.unwrap_or_default();
        Call { owner: self.owner.clone(), purpose, model: model.to_owned(), usage }
    }

    /// Records a reply that was paid for and is not used.
    pub(crate) async fn record_discarded(&self, model: &str, usage: Option<Usage>) -> Result<()> {
        Ok(self.meter.record(self.call("discarded", model, usage)).await?)
    }

    /// The same, with the next commit, for a turn that is failing already.
    pub(crate) fn record_discarded_later(&self, model: &str, usage: Option<Usage>) {
        self.meter.add(self.call("discarded", model, usage));
    }

    /// Records a stateless turn's answer. That of any other is stored with its reply.
    pub(crate) async fn record_answer(&self, model: &str, usage: Option<Usage>) {
        self.meter.add(self.call("answer", model, usage));
        self.meter.wait_if_behind().await;
    }

    /// Charges the calls that `work` makes to this payer, who also takes turns at the embedded models.
    pub fn paying_for<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        PAYER.scope(self.clone(), scheduling::on_behalf_of(self.owner.clone(), work))
    }

    /// Waits until the limits have room for a call of at most these tokens. `prices` are for a model
    /// that knows more of them than the configuration does.
    pub async fn charge(
        &self,
        purpose: &'static str,
        model: &str,
        most: Usage,
        prices: Option<Prices>,
    ) -> Result<Charge> {
        let reserved = match &self.limit {
            Some(limit) => Some(Box::pin(limit.reserve(model, most, prices)).await?),
            None => None,
        };
        let call = self.call(purpose, model, Some(Usage::new(most.prompt_tokens, 0, 0)));
        Ok(Charge { call: Some((self.meter.clone(), call)), reserved })
    }
}

/// As [`Payer::charge`], for whoever is paying for the work in hand. A check has no payer.
pub(crate) async fn charge(
    purpose: &'static str,
    model: &str,
    most: Usage,
    prices: Option<Prices>,
) -> Result<Charge, ModelError> {
    let Ok(payer) = PAYER.try_with(Payer::clone) else { return Ok(Charge::NONE) };
    let charging = payer.charge(purpose, model, most, prices).await;
    charging
        .map_err(|error: TurnError| ModelError::new(ModelErrorKind::Rejected, error.to_string()))
}

impl Charge {
    const NONE: Self = Self { call: None, reserved: None };

    /// Counts text as it comes.
    pub(crate) fn count(&mut self, piece: &str) {
        if let Some((_, Call { usage, .. })) = &mut self.call {
            let written = usage.completion_tokens.saturating_add(tokens::estimate(piece));
            *usage = Usage::new(usage.prompt_tokens, written, 0);
        }
    }

    /// Ends the call, which gave an answer of `usage` or none, after some `broken` tries. It
    /// records those tries, and leaves the answer to whoever stores it.
    pub(crate) async fn settle(
        mut self,
        usage: Option<Usage>,
        broken: &[Usage],
    ) -> Option<(Arc<Meter>, Call)> {
        let (meter, call) = self.call.take()?;
        let whole = |known: &Usage| match known.prompt_tokens {
            0 => Usage::new(call.usage.prompt_tokens, known.completion_tokens, 0),
            _ => *known,
        };
        let broken: Vec<Usage> = broken.iter().map(whole).collect();
        if let Some(reserved) = self.reserved.take() {
            // In a task, so that a caller who leaves now is still counted.
            let _ =
                tokio::spawn(reserved.settle(broken.iter().copied().chain(usage).collect())).await;
        }
        for usage in broken {
            meter.add(Call { purpose: "discarded", usage, ..call.clone() });
        }
        Some((meter, Call { usage: usage?, ..call }))
    }

    /// Ends the call and records it. With `None`, the model refused it.
    pub async fn record(self, usage: Option<Usage>) {
        self.record_after(usage, &[]).await;
    }

    pub(crate) async fn record_after(self, usage: Option<Usage>, broken: &[Usage]) {
        if let Some((meter, call)) = self.settle(usage, broken).await {
            meter.add_now(call).await;
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        let Some((meter, call)) = self.call.take() else { return };
        let call = Call { purpose: "discarded", ..call };
        // The ledger must not have a call before the day's count does, or it would be counted twice.
        match self.reserved.take() {
            None => meter.add(call),
            Some(reserved) => drop(tokio::spawn(async move {
                reserved.settle(vec![call.usage]).await;
                meter.add(call);
            })),
        }
    }
}
