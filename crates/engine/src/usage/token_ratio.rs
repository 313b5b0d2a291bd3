//! Learns how each model's count of tokens differs from the estimate.

use std::sync::Arc;
use std::time::Duration;

use damda_core::{ModelProfile, Usage};
use damda_memory::Budget;
use damda_store::Store;
use moka::sync::Cache;

use crate::error::Result;

/// In a shorter prompt, the chat template's own tokens would distort the ratio.
const MIN_TOKENS_TO_LEARN_FROM: u32 = 300;
/// Other processes learn too, so the cache is trusted only for this long.
const CACHED_FOR: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct TokenRatios {
    store: Arc<Store>,
    by_model: Cache<String, f64>,
}

impl TokenRatios {
    pub(crate) fn new(store: Arc<Store>) -> Self {
        let by_model = Cache::builder().max_capacity(1000).time_to_live(CACHED_FOR).build();
        Self { store, by_model }
    }

    /// The room that a model leaves for the past and the new message.
    pub(crate) async fn budget(
        &self,
        profile: &ModelProfile,
        system_tokens: u32,
    ) -> Result<Budget> {
        let mut budget = Budget::from(profile.prompt_tokens().saturating_sub(system_tokens));
        budget.token_ratio = self.get(&profile.name).await?;
        Ok(budget)
    }

    /// Corrects later budgets by what the provider counted in a prompt of text alone.
    pub(crate) async fn learn(&self, model: &str, estimated: u32, usage: Usage) -> Result<()> {
        let Some(seen) = observed_ratio(estimated, usage.prompt_tokens) else { return Ok(()) };
        let known = self.get(model).await?;
        let ratio = next_ratio(known, seen);
        if (ratio - known).abs() > 0.01 {
            self.by_model.insert(model.to_owned(), ratio);
            self.store.set_token_ratio(model, ratio).await?;
        }
        Ok(())
    }

    async fn get(&self, model: &str) -> Result<f64> {
        if let Some(ratio) = self.by_model.get(model) {
            return Ok(ratio);
        }
        let ratio = self.store.token_ratio(model).await?.unwrap_or(1.0);
        self.by_model.insert(model.to_owned(), ratio);
        Ok(ratio)
    }
}

fn observed_ratio(estimated: u32, counted: u32) -> Option<f64> {
    let ratio = f64::from(counted) / f64::from(estimated);
    // Far too few means that the server counts only what it had not cached.
    (estimated >= MIN_TOKENS_TO_LEARN_FROM && ratio >= 0.5).then_some(ratio)
}

/// The ratio rises at once and falls slowly, since only too low a ratio overflows a window.
fn next_ratio(known: f64, seen: f64) -> f64 {
    seen.max(0.8 * known + 0.2 * seen).clamp(0.7, 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_and_cached_prompts_teach_nothing() {
        assert_eq!(observed_ratio(100, 200), None);
        assert_eq!(observed_ratio(1000, 100), None);
        assert_eq!(observed_ratio(1000, 1500), Some(1.5));
    }

    #[test]
    fn the_ratio_rises_at_once_and_falls_slowly() {
        assert_eq!(next_ratio(1.0, 2.0), 2.0);
        assert!((next_ratio(2.0, 1.0) - 1.8).abs() < 1e-9);
        assert_eq!(next_ratio(1.0, 9.0), 4.0);
    }
}
