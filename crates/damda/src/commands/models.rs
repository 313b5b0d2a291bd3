//! `damda models`.

use anyhow::Result;

use crate::config::ProviderKind;
use crate::terminal;
use crate::wiring::Setup;

pub async fn pull(setup: &Setup) -> Result<()> {
    let chat = setup.model_name(None)?;
    let mut names = vec![setup.vision_name(Some(&chat))?, setup.summary_name(&chat)?, chat];
    names.dedup();
    for name in names.iter().filter(|name| name.kind == ProviderKind::Local) {
        setup.embedded.pull_chat(&name.model).await?;
        terminal::line(format!("{name} is ready"))?;
    }
    if setup.config.multimodal.enabled {
        setup.embedded.pull_speech(setup.speech_model()).await?;
        terminal::line(format!("local/{} is ready", setup.speech_model()))?;
    }
    if let Some(repo) = setup.embedding_model()? {
        setup.embedded.pull_embedder(repo).await?;
        terminal::line(format!("local/{repo} is ready"))?;
    }
    Ok(())
}
