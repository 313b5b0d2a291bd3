//! Remembers a few messages with this crate alone, and recalls one from a question in other words.
//!
//! ```sh
//! cargo run --release -p damda-memory --features embedding --example recall
//! ```

use std::sync::Arc;

use damda_memory::{Hub, Memory, Message, Part, Role, SentenceModel, Settings};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let models =
        std::env::home_dir().ok_or("there is no home folder")?.join(".cache/huggingface/hub");
    let embedder = SentenceModel::new(
        Hub::new(models),
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    );
    let folder = tempfile::tempdir()?;
    let memory = Memory::open(folder.path().join("memory.db"), Settings::default())?
        .with_embedder(Arc::new(embedder));

    let owner = memory.owner("customer-17").await?;
    let said = |text: &str| Message::new(Role::User, vec![Part::text(text)]);
    for (name, text) in [
        ("health", "저는 땅콩 알레르기가 있어요."),
        ("car", "The car is due for new tyres in March."),
    ] {
        memory.append(&memory.conversation(&owner, name).await?, vec![said(text)]).await?;
    }

    let dinner = memory.conversation(&owner, "dinner").await?;
    let context =
        memory.context(&dinner, &said("Which foods am I allergic to?"), 8_000.into()).await?;
    println!("{}", context.recall_text().ok_or("nothing was recalled")?);
    Ok(())
}
