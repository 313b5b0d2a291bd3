//! The search indexes of the owners in use, within a size.

use std::sync::Arc;
use std::time::Duration;

use damda_core::OwnerId;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use tokio::sync::RwLock;

use crate::index::messages::Index;

type SharedIndex = Arc<RwLock<Index>>;

const IDLE: Duration = Duration::from_secs(1800);
const SMALLEST_KIB: u32 = 4;

/// Each index with its size in KiB. One that is evicted is read from the database again.
pub(crate) struct IndexCache {
    indexes: Cache<OwnerId, (SharedIndex, u32)>,
    /// A larger index counts as this much, or it would be read again for every search.
    largest_kib: u32,
}

impl IndexCache {
    pub(crate) fn new(max_bytes: u64) -> Self {
        let max_kib = u32::try_from(max_bytes / 1024).unwrap_or(u32::MAX).max(2 * SMALLEST_KIB);
        let indexes = Cache::builder()
            .max_capacity(max_kib.into())
            .weigher(|_, (_, kib): &(SharedIndex, u32)| *kib)
            .eviction_policy(EvictionPolicy::lru())
            .time_to_idle(IDLE);
        Self { indexes: indexes.build(), largest_kib: max_kib / 4 * 3 }
    }

    pub(crate) fn get(&self, owner: &OwnerId) -> SharedIndex {
        self.indexes.get_with_by_ref(owner, || (SharedIndex::default(), SMALLEST_KIB)).0
    }

    pub(crate) fn has(&self, owner: &OwnerId) -> bool {
        self.indexes.contains_key(owner)
    }

    pub(crate) fn resize(&self, owner: &OwnerId, bytes: u64) {
        let kib = (bytes / 1024).clamp(SMALLEST_KIB.into(), self.largest_kib.into()) as u32;
        if let Some((index, _)) = self.indexes.get(owner).filter(|(_, known)| *known != kib) {
            self.indexes.insert(owner.clone(), (index, kib));
            self.indexes.run_pending_tasks();
        }
    }

    pub(crate) fn remove(&self, owner: &OwnerId) {
        self.indexes.invalidate(owner);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_go_first_and_a_huge_one_stays() {
        let cache = IndexCache::new(1 << 20);
        let load = |owner: &str, kib: u64| {
            cache.get(&owner.into());
            cache.resize(&owner.into(), kib << 10);
            ["a", "b", "c", "d"].into_iter().filter(|&it| cache.has(&it.into())).collect::<String>()
        };
        assert_eq!([load("a", 400), load("b", 400), load("a", 400)], ["a", "ab", "ab"]);
        assert_eq!(load("c", 400), "ac");
        assert_eq!(load("d", 9000), "d");
    }
}
