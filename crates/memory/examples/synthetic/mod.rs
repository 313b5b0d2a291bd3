//! Made-up words and vectors, for timing search without an embedding model.

use damda_memory::{Embedder, ModelError, async_trait};

pub struct Synthetic;

#[async_trait]
impl Embedder for Synthetic {
    fn name(&self) -> &str {
        "synthetic"
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, ModelError> {
        Ok(texts.iter().map(|_| (0..384).map(|_| fastrand::f32() - 0.5).collect()).collect())
    }
}

/// Words of Zipf's frequencies, from a vocabulary of 30,000.
pub fn sentence(words: usize) -> String {
    (0..words).map(|_| format!("w{:x} ", 30_000f32.powf(fastrand::f32()) as u32)).collect()
}

pub fn resident_mb() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split("VmRSS:").nth(1)?.split_whitespace().next()?.parse::<u64>().ok()? / 1000)
}
