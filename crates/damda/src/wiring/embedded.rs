//! The embedded models, and where they are downloaded to.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::Result;
use damda_core::{ChatModel, Embedder, ModelProfile, Reranker, TextRecognizer, Transcriber};
use damda_local::{CrossEncoder, Hub, LocalChat, Ocr, SentenceModel, Tesseract, Whisper};
use damda_media::OcrSettings;

use crate::folders::variable;
use crate::terminal::Downloads;

/// Hands out one instance of each model, so that it is in memory once.
#[derive(Default)]
pub struct Embedded {
    chats: ByRepo<LocalChat>,
    listeners: ByRepo<Whisper>,
    embedders: ByRepo<SentenceModel>,
    ocr: OnceLock<Arc<Ocr>>,
}

type ByRepo<T> = Mutex<HashMap<String, Arc<T>>>;

fn shared<T>(made: &ByRepo<T>, repo: &str, make: impl FnOnce() -> T) -> Arc<T> {
    let mut made = made.lock().unwrap_or_else(PoisonError::into_inner);
    made.entry(repo.to_owned()).or_insert_with(|| Arc::new(make())).clone()
}

/// Follows the variables that Hugging Face's own tools read.
fn hub() -> Hub {
    let path = |name: &str| variable(name).map(PathBuf::from);
    let cache_home = || {
        path("XDG_CACHE_HOME")
            .unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache"))
    };
    let cache = path("HF_HUB_CACHE").unwrap_or_else(|| {
        path("HF_HOME").unwrap_or_else(|| cache_home().join("huggingface")).join("hub")
    });
    let offline = variable("HF_HUB_OFFLINE").is_some_and(|value| {
        ["1", "true", "yes", "on"].iter().any(|yes| value.eq_ignore_ascii_case(yes))
    });
    let mut hub =
        Hub::new(cache).with_offline(offline).with_progress(Arc::new(Downloads::default()));
    if let Some(endpoint) = variable("HF_ENDPOINT") {
        hub = hub.with_endpoint(&endpoint.to_string_lossy());
    }
    if let Some(token) = variable("HF_TOKEN") {
        hub = hub.with_token(token.to_string_lossy().trim());
    }
    hub
}

impl Embedded {
    pub fn chat(&self, repo: &str, profile: ModelProfile) -> Result<Arc<dyn ChatModel>> {
        let make = || {
            LocalChat::new(hub(), repo, profile.accepts).with_context_tokens(profile.context_tokens)
        };
        Ok(shared::<LocalChat>(&self.chats, repo, make))
    }

    pub fn speech(&self, repo: &str) -> Option<Arc<dyn Transcriber>> {
        Some(shared::<Whisper>(&self.listeners, repo, || Whisper::new(hub(), repo)))
    }

    pub fn embedder(&self, repo: &str) -> Option<Arc<dyn Embedder>> {
        Some(shared::<SentenceModel>(&self.embedders, repo, || SentenceModel::new(hub(), repo)))
    }

    pub fn reranker(&self, repo: &str) -> Option<Arc<dyn Reranker>> {
        Some(Arc::new(CrossEncoder::new(hub(), repo)))
    }

    pub async fn pull_reranker(&self, repo: &str) -> Result<()> {
        Ok(CrossEncoder::new(hub(), repo).download().await?)
    }

    fn ocr(&self, settings: &OcrSettings) -> &Arc<Ocr> {
        let OcrSettings { detector, recognizer, korean_recognizer, .. } = settings;
        self.ocr.get_or_init(|| {
            let ocr = Ocr::new(&hub(), detector, recognizer, korean_recognizer);
            Arc::new(ocr.with_tesseract(Tesseract::find()))
        })
    }

    pub fn recognizer(&self, settings: &OcrSettings) -> Option<Arc<dyn TextRecognizer>> {
        Some(self.ocr(settings).clone())
    }

    pub fn has_ocr(&self, settings: &OcrSettings) -> bool {
        self.ocr(settings).is_downloaded()
    }

    /// What reads Korean without a download.
    pub async fn korean_reader(&self, settings: &OcrSettings) -> Option<&str> {
        self.ocr(settings).korean_reader().await
    }

    pub async fn pull_ocr(&self, settings: &OcrSettings) -> Result<()> {
        Ok(self.ocr(settings).download().await?)
    }

    pub async fn pull_korean_ocr(&self, settings: &OcrSettings) -> Result<()> {
        Ok(self.ocr(settings).download_korean().await?)
    }

    pub fn has_embedder(&self, repo: &str) -> bool {
        SentenceModel::new(hub(), repo).is_downloaded()
    }

    pub async fn pull_embedder(&self, repo: &str) -> Result<()> {
        Ok(SentenceModel::new(hub(), repo).download().await?)
    }

    pub fn has_chat(&self, repo: &str) -> bool {
        LocalChat::new(hub(), repo, Default::default()).is_downloaded()
    }

    pub fn has_speech(&self, repo: &str) -> bool {
        Whisper::new(hub(), repo).is_downloaded()
    }

    pub async fn pull_chat(&self, repo: &str) -> Result<()> {
        Ok(LocalChat::new(hub(), repo, Default::default()).download().await?)
    }

    pub async fn pull_speech(&self, repo: &str) -> Result<()> {
        Ok(Whisper::new(hub(), repo).download().await?)
    }
}
