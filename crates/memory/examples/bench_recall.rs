//! Recall@10 on LoCoMo: `bench_recall locomo10.json DATABASE`. The database is a file or a
//! `postgres://` URL, and is reused. With `pooled` after it, one owner has all ten conversations, and is
//! searched exactly and then, on PostgreSQL, through pgvector's index. With `DAMDA_NO_RERANK` set,
//! it ranks as recall for a prompt does.

use std::collections::HashSet;
use std::error::Error;
use std::sync::Arc;

use damda_memory::{
    CrossEncoder, Hub, Memory, Message, OwnerId, Part, Role, SentenceModel, Settings,
};
use damda_store::Store;
use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Stores each session as a conversation, and gives the ids of all turns.
async fn store(
    memory: &Memory,
    owner: &OwnerId,
    number: usize,
    sample: &Value,
) -> Result<HashSet<String>> {
    let mut ids = HashSet::new();
    for (name, turns) in
        sample.as_object().into_iter().flatten().filter(|(_, turns)| turns.is_array())
    {
        let time = jiff::civil::DateTime::strptime(
            "%I:%M %p on %d %B, %Y",
            text(&sample[format!("{name}_date_time")]),
        )?;
        let conversation = memory.conversation(owner, &format!("{number} {name}")).await?;
        let mut messages = Vec::new();
        for (turn, role) in items(turns).zip([Role::User, Role::Assistant].into_iter().cycle()) {
            let mut message = Message::new(role, vec![Part::text(text(&turn["text"]))]);
            message.id = text(&turn["dia_id"]).into();
            message.name = Some(text(&turn["speaker"]).into());
            message.created_at = jiff::tz::TimeZone::UTC.to_timestamp(time)?;
            ids.insert(message.id.to_string());
            messages.push(message);
        }
        if memory.messages(&conversation, 0, 1).await?.is_empty() {
            memory.append(&conversation, messages).await?;
        }
    }
    Ok(ids)
}

#[tokio::main]
async fn main() -> Result<()> {
    let [_, data, place, pooled @ ..] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give the data file and a database".into());
    };
    let models =
        std::env::home_dir().ok_or("there is no home folder")?.join(".cache/huggingface/hub");
    let embedder = Arc::new(SentenceModel::new(
        Hub::new(models.clone()),
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ));
    let database = Arc::new(if place.contains("://") {
        Store::postgres(place)?
    } else {
        Store::sqlite(place.as_ref())?
    });
    let samples = serde_json::from_slice(&std::fs::read(data)?)?;
    let mut settings = Settings::default();
    let reranker = Arc::new(CrossEncoder::new(
        Hub::new(models),
        settings.rerank_model.trim_start_matches("local/"),
    ));
    let open = |settings| {
        let memory = Memory::on_store(database.clone(), settings).with_embedder(embedder.clone());
        match std::env::var_os("DAMDA_NO_RERANK") {
            Some(_) => memory,
            None => memory.with_reranker(reranker.clone()),
        }
    };
    measure(&open(settings.clone()), &samples, !pooled.is_empty()).await?;
    if !pooled.is_empty() {
        settings.max_exact_messages = 1000;
        measure(&open(settings), &samples, true).await?;
    }
    Ok(())
}

async fn measure(memory: &Memory, samples: &Value, is_pooled: bool) -> Result<()> {
    let mut stored = Vec::new();
    let mut halves = [Vec::new(), Vec::new()];
    for (number, sample) in items(samples).enumerate() {
        let owner =
            memory.owner(&if is_pooled { "all".into() } else { number.to_string() }).await?;
        stored.push((store(memory, &owner, number, &sample["conversation"]).await?, owner));
    }
    for ((number, sample), (ids, owner)) in items(samples).enumerate().zip(stored) {
        memory.index(&owner).await?;
        memory.index_vectors(&owner).await?;
        for question in items(&sample["qa"]).filter(|question| question["category"] != 5) {
            let evidence: HashSet<&str> = items(&question["evidence"])
                .flat_map(|ids| text(ids).split([';', ' ']))
                .filter(|id| ids.contains(*id))
                .collect();
            if !evidence.is_empty() {
                let found = memory.search(&owner, text(&question["question"]), 10).await?;
                let hits = found
                    .iter()
                    .filter(|found| found.conversation.label().starts_with(&format!("{number} ")))
                    .filter(|found| evidence.contains(found.message.id.as_str()))
                    .count();
                halves[usize::from(number >= 5)].push(100.0 * hits as f64 / evidence.len() as f64);
            }
        }
    }
    for (name, shares) in [
        ("first five (tuned on)", &halves[0]),
        ("last five", &halves[1]),
        ("all", &halves.concat()),
    ] {
        println!(
            "{name}: recall@10 {:.1} over {} questions",
            shares.iter().sum::<f64>() / shares.len() as f64,
            shares.len()
        );
    }
    Ok(())
}
