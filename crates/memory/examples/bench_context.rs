//! The time to build a context with recall, among many owners of whom one has a tenth of the messages.
//!
//! `bench_context COUNT FOLDER` fills a data folder, for `damda storage migrate` to move.
//! `bench_context COUNT URL` then times PostgreSQL. Words and vectors are synthetic.

mod synthetic;

use std::sync::Arc;
use std::time::Instant;

use damda_memory::{Memory, Message, Part, Role, Settings};
use damda_store::{Embedded, Store};
use synthetic::{Synthetic, resident_mb, sentence};
use tokio::task::JoinSet;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const A_CONVERSATION: usize = 100;
const A_SMALL_OWNER: usize = 90;
const WRITERS: usize = 16;
const SAMPLES: usize = 1000;

fn said(words: usize) -> Message {
    Message::new(Role::User, vec![Part::text(sentence(words))])
}

async fn fill(memory: Arc<Memory>, owners: Vec<(usize, usize)>) -> Result<()> {
    for (number, messages) in owners {
        let owner = memory.owner(&number.to_string()).await?;
        for chat in 0..messages.div_ceil(A_CONVERSATION) {
            let messages = (0..messages.min(A_CONVERSATION)).map(|_| said(24)).collect();
            memory.append(&memory.conversation(&owner, &chat.to_string()).await?, messages).await?;
        }
        memory.index(&owner).await?;
    }
    Ok(())
}

/// `choose` gives an owner and one of their conversations.
async fn time(memory: &Memory, name: &str, choose: impl Fn() -> (usize, usize)) -> Result<()> {
    let mut millis = Vec::new();
    let mut recalled = 0;
    for (owner, chat) in (0..=SAMPLES).map(|_| choose()) {
        let owner = memory.owner(&owner.to_string()).await?;
        let conversation = memory.conversation(&owner, &chat.to_string()).await?;
        let question = said(8);
        let began = Instant::now();
        recalled += memory.context(&conversation, &question, 16_000.into()).await?.recalled.len();
        millis.push(began.elapsed().as_secs_f64() * 1000.0);
    }
    let first = millis.remove(0);
    millis.sort_by(f64::total_cmp);
    let median = millis[SAMPLES / 2];
    let p99 = millis[SAMPLES * 99 / 100];
    let excerpts = recalled / SAMPLES;
    let resident = resident_mb().unwrap_or(0);
    println!(
        "{name}: median {median:.1} ms, p99 {p99:.1} ms, the first {first:.0} ms; {excerpts} excerpts; {resident} MB"
    );
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let [_, count, place] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give a number of messages, and a folder or a URL".into());
    };
    let large = count.parse::<usize>()? / 10;
    let owners = count.parse::<usize>()? / 100;
    let open = |database| {
        Memory::on_store(Arc::new(database), Settings::default()).with_embedder(Arc::new(Synthetic))
    };
    fastrand::seed(1);
    if !place.contains("://") {
        let memory = Arc::new(open(Store::sqlite(&Embedded::in_folder(place.as_ref()).database)?));
        let sizes =
            (0..=owners).map(|number| (number, if number == 0 { large } else { A_SMALL_OWNER }));
        let writers = (0..WRITERS).map(|writer| {
            fill(memory.clone(), sizes.clone().skip(writer).step_by(WRITERS).collect())
        });
        return JoinSet::from_iter(writers).join_all().await.into_iter().collect();
    }
    let memory = open(Store::postgres(place)?);
    let large_owner = memory.owner("0").await?;
    let began = Instant::now();
    memory.index_vectors(&large_owner).await?;
    println!("pgvector's index took {:.0} s", began.elapsed().as_secs_f64());
    time(&memory, "the large owner", || (0, fastrand::usize(..large / A_CONVERSATION))).await?;
    time(&memory, "small owners", || (fastrand::usize(1..=owners), 0)).await
}
