//! Asks a provider which models it has and what they take.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use damda_core::{ContentHash, ModelError, ModelErrorKind};
use reqwest::Method;
use serde_json::{Value, json};

use crate::failure::{Failure, Sent};
use crate::wire::{escaped, items, text};
use crate::{Abilities, Provider, ProviderKind, anthropic, gemini, ollama, openai_compatible};

/// A turn is waiting, and can do without.
const DEADLINE: Duration = Duration::from_secs(3);
const LISTING_DEADLINE: Duration = Duration::from_secs(15);
const KEPT_FOR: Duration = Duration::from_secs(3600);

/// Closed to other users, like all of Damda's data, and never seen half written.
fn keep(abilities: &Abilities, folder: &Path, file: &Path) -> std::io::Result<()> {
    damda_core::folder::create_private(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    write!(draft, "{}", json!(abilities))?;
    draft.persist(file)?;
    Ok(())
}

impl Provider {
    async fn get(&self, path: &str) -> Result<Value, Failure> {
        self.json(self.send(Method::GET, path, Sent::to(""), |request| request).await?).await
    }

    /// The models that it lists; Bedrock and Deepgram list none.
    pub async fn models(&self) -> Result<Vec<(String, Abilities)>, ModelError> {
        let listing = tokio::time::timeout(LISTING_DEADLINE, self.list()).await;
        listing
            .unwrap_or_else(|_| Err(self.interrupted("its list of models took too long")))
            .map_err(|failure| failure.error)
    }

    async fn list(&self) -> Result<Vec<(String, Abilities)>, Failure> {
        let (path, list, id, read): (_, _, _, fn(&Value) -> Abilities) = match self.kind() {
            ProviderKind::OpenAi => ("models", "data", "id", |_| Abilities::default()),
            ProviderKind::OpenAiCompatible => {
                ("models", "data", "id", openai_compatible::abilities)
            }
            ProviderKind::Anthropic => ("v1/models?limit=1000", "data", "id", anthropic::abilities),
            ProviderKind::Gemini => {
                ("v1beta/models?pageSize=1000", "models", "name", gemini::abilities)
            }
            ProviderKind::Ollama => ("api/tags", "models", "name", ollama::abilities),
            ProviderKind::Bedrock | ProviderKind::Deepgram => return Ok(Vec::new()),
        };
        let name = |entry: &Value| match self.kind() {
            ProviderKind::Gemini => text(&entry[id]).trim_start_matches("models/").to_owned(),
            _ => text(&entry[id]).to_owned(),
        };
        Ok(items(&self.get(path).await?[list]).map(|entry| (name(entry), read(entry))).collect())
    }

    /// What it says of one model; `None` if it could not be asked. The answer is kept for a while.
    pub async fn discover(&self, model: &str) -> Option<Abilities> {
        let file = self.cache_file(model);
        let kept = || {
            let file = file.as_ref()?;
            file.metadata().ok()?.modified().ok()?.elapsed().ok().filter(|age| *age < KEPT_FOR)?;
            serde_json::from_slice(&std::fs::read(file).ok()?).ok()
        };
        if let Some(kept) = kept() {
            return Some(kept);
        }
        let mut found = match tokio::time::timeout(DEADLINE, self.ask_about(model)).await.ok()? {
            Ok(found) => found,
            // Many compatible servers have no list, and will not have one at the next turn.
            Err(failure)
                if self.kind() == ProviderKind::OpenAiCompatible
                    && failure.error.kind() == ModelErrorKind::Rejected =>
            {
                Abilities::default()
            }
            Err(_) => return None,
        };
        found.context_tokens = found.context_tokens.filter(|&tokens| tokens >= 512);
        found.max_output_tokens = found.max_output_tokens.filter(|&tokens| tokens > 0);
        if let Some((file, folder)) = file.zip(self.settings.cache_folder.as_ref()) {
            // Without the file, the provider is only asked again.
            let _ = keep(&found, folder, &file);
        }
        Some(found)
    }

    async fn ask_about(&self, model: &str) -> Result<Abilities, Failure> {
        Ok(match self.kind() {
            ProviderKind::Anthropic => {
                anthropic::abilities(&self.get(&format!("v1/models/{}", escaped(model))).await?)
            }
            ProviderKind::Gemini => gemini::abilities(&self.get(&gemini::path(model)).await?),
            ProviderKind::Ollama => {
                let shown = self
                    .post("api/show", json!({"model": model}).to_string().into(), Sent::to(model))
                    .await?;
                ollama::abilities(&self.json(shown).await?)
            }
            ProviderKind::OpenAiCompatible => {
                let models = self.list().await?;
                // A server with one model answers to any name.
                let is_alone = models.len() == 1;
                models
                    .into_iter()
                    .find(|(id, _)| is_alone || id == model)
                    .map(|(_, found)| found)
                    .unwrap_or_default()
            }
            ProviderKind::OpenAi | ProviderKind::Bedrock | ProviderKind::Deepgram => {
                Abilities::default()
            }
        })
    }

    fn cache_file(&self, model: &str) -> Option<PathBuf> {
        let key = format!(
            "{:?} {:?} {model}",
            self.kind(),
            self.settings.base_url.as_ref().map(url::Url::as_str)
        );
        Some(self.settings.cache_folder.as_ref()?.join(ContentHash::of(key).to_string()))
    }
}
