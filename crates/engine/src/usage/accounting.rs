//! Hands out payers and quotas that write to one ledger.

use std::sync::Arc;

use damda_core::OwnerId;
use damda_store::{QuotaLimits, SharedCache, Store};

use super::meter::Meter;
use super::payer::Payer;
use super::quota::{DailyLimit, Quotas};
use crate::models::Catalog;

#[derive(Clone)]
pub(crate) struct Accounting {
    store: Arc<Store>,
    shared_cache: Option<Arc<dyn SharedCache>>,
    meter: Arc<Meter>,
}

impl Accounting {
    pub(crate) fn new(store: Arc<Store>, shared_cache: Option<Arc<dyn SharedCache>>) -> Self {
        Self { meter: Meter::new(store.clone()), store, shared_cache }
    }

    pub(crate) fn payer(&self, owner: &OwnerId, limit: Option<DailyLimit>) -> Payer {
        Payer::new(self.meter.clone(), owner.clone(), limit)
    }

    pub(crate) fn quotas(&self, catalog: Arc<dyn Catalog>, limits: QuotaLimits) -> Quotas {
        let shared_cache = self.shared_cache.clone();
        Quotas::new(self.store.clone(), shared_cache, self.meter.clone(), catalog, limits)
    }

    /// Returns once every call so far is on disk.
    pub(crate) async fn flush(&self) {
        self.meter.flush().await;
    }
}
