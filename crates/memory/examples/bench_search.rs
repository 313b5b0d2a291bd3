//! Search time and memory among one owner's messages: `bench_search COUNT`.
//!
//! The words and the vectors are synthetic, so this times search and not an embedding model.

use std::sync::Arc;
use std::time::Instant;

use damda_memory::{Embedder, Memory, Message, ModelError, Part, Role, Settings, async_trait};

struct Synthetic;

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
fn sentence(words: usize) -> String {
    (0..words).map(|_| format!("w{:x} ", 30_000f32.powf(fastrand::f32()) as u32)).collect()
}

fn two_sentences() -> String {
    format!("{}. {}.", sentence(12), sentence(12))
}

fn resident_mb() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split("VmRSS:").nth(1)?.split_whitespace().next()?.parse::<u64>().ok()? / 1000)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    fastrand::seed(1);
    let (count, folder): (usize, _) = (
        std::env::args().nth(1).ok_or("give a number of messages")?.parse()?,
        tempfile::tempdir()?,
    );
    let memory = Memory::open(folder.path().join("memory.db"), Settings::default())?
        .with_embedder(Arc::new(Synthetic));
    let owner = memory.owner("owner").await?;
    for chat in 0..count / 500 {
        let messages =
            (0..500).map(|_| Message::new(Role::User, vec![Part::text(two_sentences())])).collect();
        memory.append(&memory.conversation(&owner, &chat.to_string()).await?, messages).await?;
    }
    memory.index(&owner).await?;

    let mut millis = Vec::new();
    for _ in 0..201 {
        let (query, began) = (sentence(6), Instant::now());
        memory.search(&owner, &query, 10).await?;
        millis.push(began.elapsed().as_secs_f64() * 1000.0);
    }
    let first = millis.remove(0);
    millis.sort_by(f64::total_cmp);
    let (median, p95, resident) = (millis[100], millis[190], resident_mb().unwrap_or(0));
    println!(
        "{count} messages: median {median:.1} ms, p95 {p95:.1} ms; the first search {first:.0} \
         ms; the process holds {resident} MB"
    );
    Ok(())
}
