//! Asks a provider which models it has and what they accept, and caches the answers.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use damda_core::{ContentHash, ModelError, ModelErrorKind};
use serde_json::json;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::abilities::Abilities;
use crate::http::{Endpoint, ProviderSettings};
use crate::protocols::{self, ModelInfoApi, ModelList};

/// This is short because a turn is waiting, and it can go on without the answer.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(3);
const LISTING_TIMEOUT: Duration = Duration::from_secs(15);
pub(super) const CACHE_LIFETIME: Duration = Duration::from_secs(3600);
/// A smaller window is taken to be a placeholder, and is ignored.
const MIN_CONTEXT_TOKENS: u32 = 512;

pub(crate) async fn list_models(endpoint: &Endpoint) -> Result<ModelList, ModelError> {
    let listing = timeout(LISTING_TIMEOUT, fetch_list(endpoint)).await;
    listing.map_err(|_| endpoint.messages().interrupted("its list of models took too long"))?
}

/// Returns `None` if the provider could not be asked.
pub(crate) async fn discover(endpoint: &Endpoint, model: &str) -> Option<Abilities> {
    if let Some(file) = cache_file(endpoint.settings(), model)
        && let Ok(Some(cached)) = spawn_blocking(move || read_cache(&file)).await
    {
        return Some(cached);
    }
    let mut found = timeout(DISCOVERY_TIMEOUT, fetch_abilities(endpoint, model)).await.ok()??;
    found.context_tokens = found.context_tokens.filter(|&tokens| tokens >= MIN_CONTEXT_TOKENS);
    found.max_output_tokens = found.max_output_tokens.filter(|&tokens| tokens > 0);
    remember(endpoint, model, found.clone()).await;
    Some(found)
}

pub(super) async fn remember(endpoint: &Endpoint, model: &str, abilities: Abilities) {
    if let Some(file) = cache_file(endpoint.settings(), model) {
        // If the file cannot be written, the only cost is that the provider is asked again.
        let _ = spawn_blocking(move || write_cache(&file, &abilities)).await;
    }
}

async fn fetch_list(endpoint: &Endpoint) -> Result<ModelList, ModelError> {
    let Some(api) = protocols::for_kind(endpoint.kind()).model_list() else {
        return Ok(Vec::new());
    };
    let body = endpoint.fetch_once(&(api.encode)(), "").await.map_err(|failure| failure.error)?;
    (api.decode)(&body).map_err(|problem| endpoint.messages().malformed(problem))
}

async fn fetch_abilities(endpoint: &Endpoint, model: &str) -> Option<Abilities> {
    match protocols::for_kind(endpoint.kind()).model_info() {
        None => Some(Abilities::default()),
        Some(ModelInfoApi::Route { encode, decode }) => {
            decode(&endpoint.fetch_once(&encode(model), model).await.ok()?).ok()
        }
        Some(ModelInfoApi::FromList) => match fetch_list(endpoint).await {
            Ok(models) => {
                // A server with a single model answers to any name.
                let is_single = models.len() == 1;
                let found = models.into_iter().find(|(id, _)| is_single || id == model);
                Some(found.map(|(_, abilities)| abilities).unwrap_or_default())
            }
            // Many compatible servers have no list, so asking again at the next turn would not help.
            Err(error) if error.kind() == ModelErrorKind::Rejected => Some(Abilities::default()),
            Err(_) => None,
        },
    }
}

fn cache_file(settings: &ProviderSettings, model: &str) -> Option<PathBuf> {
    let base_url = settings.base_url.as_ref().map(url::Url::as_str);
    let key = format!("{:?} {base_url:?} {model}", settings.kind);
    Some(settings.cache_folder.as_ref()?.join(ContentHash::of(key).to_string()))
}

fn read_cache(file: &Path) -> Option<Abilities> {
    let age = file.metadata().ok()?.modified().ok()?.elapsed().ok()?;
    if age >= CACHE_LIFETIME {
        return None;
    }
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}

/// Like all of Damda's data, the file is closed to other users. It is replaced atomically.
fn write_cache(file: &Path, abilities: &Abilities) -> std::io::Result<()> {
    let folder = file.parent().ok_or(std::io::ErrorKind::NotFound)?;
    damda_core::folder::create_private(folder)?;
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    write!(temporary, "{}", json!(abilities))?;
    temporary.persist(file)?;
    Ok(())
}
