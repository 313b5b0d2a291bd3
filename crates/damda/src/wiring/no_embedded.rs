//! Takes the place of `embedded.rs` in a build without the `local` feature.

use std::sync::Arc;

use anyhow::Result;
use damda_core::{ChatModel, Embedder, ModelProfile, Reranker, TextRecognizer, Transcriber};
use damda_media::OcrSettings;

#[derive(Default)]
pub struct Embedded {}

fn left_out<T>(repo: &str) -> Result<T> {
    Err(crate::usage_error::usage(format!(
        "this build has no embedded models, so it cannot run {repo}; name another model, or build \
         with the `local` feature"
    )))
}

impl Embedded {
    pub fn chat(&self, repo: &str, _: ModelProfile) -> Result<Arc<dyn ChatModel>> {
        left_out(repo)
    }

    pub fn speech(&self, _: &str) -> Option<Arc<dyn Transcriber>> {
        None
    }

    pub fn embedder(&self, _: &str) -> Option<Arc<dyn Embedder>> {
        None
    }

    pub fn reranker(&self, _: &str) -> Option<Arc<dyn Reranker>> {
        None
    }

    pub async fn pull_reranker(&self, repo: &str) -> Result<()> {
        left_out(repo)
    }

    pub fn recognizer(&self, _: &OcrSettings) -> Option<Arc<dyn TextRecognizer>> {
        None
    }

    pub fn has_ocr(&self, _: &OcrSettings) -> bool {
        false
    }

    pub async fn korean_reader(&self, _: &OcrSettings) -> Option<&str> {
        None
    }

    pub async fn pull_ocr(&self, settings: &OcrSettings) -> Result<()> {
        left_out(&settings.recognizer)
    }

    pub async fn pull_korean_ocr(&self, settings: &OcrSettings) -> Result<()> {
        left_out(&settings.korean_recognizer)
    }

    pub fn has_embedder(&self, _: &str) -> bool {
        false
    }

    pub async fn pull_embedder(&self, repo: &str) -> Result<()> {
        left_out(repo)
    }

    pub fn has_chat(&self, _: &str) -> bool {
        false
    }

    pub fn has_speech(&self, _: &str) -> bool {
        false
    }

    pub async fn pull_chat(&self, repo: &str) -> Result<()> {
        left_out(repo)
    }

    pub async fn pull_speech(&self, repo: &str) -> Result<()> {
        left_out(repo)
    }
}
