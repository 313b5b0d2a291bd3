//! Search time and memory among one owner's messages: `bench_search COUNT`.
//!
//! The words and the vectors are synthetic, so this times search and not an embedding model.

mod synthetic;

use std::sync::Arc;
use std::time::Instant;

use damda_memory::{Memory, Message, Part, Role, Settings};
use synthetic::{Synthetic, resident_mb, sentence};

fn two_sentences() -> String {
    format!("{}. {}.", sentence(12), sentence(12))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    fastrand::seed(1);
    let count: usize = std::env::args().nth(1).ok_or("give a number of messages")?.parse()?;
    let folder = tempfile::tempdir()?;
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
        let query = sentence(6);
        let began = Instant::now();
        memory.search(&owner, &query, 10).await?;
        millis.push(began.elapsed().as_secs_f64() * 1000.0);
    }
    let first = millis.remove(0);
    millis.sort_by(f64::total_cmp);
    let median = millis[100];
    let p95 = millis[190];
    let resident = resident_mb().unwrap_or(0);
    println!(
        "{count} messages: median {median:.1} ms, p95 {p95:.1} ms; the first search {first:.0} \
         ms; the process holds {resident} MB"
    );
    Ok(())
}
