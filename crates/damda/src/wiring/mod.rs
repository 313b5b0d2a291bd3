//! Builds the engine and its parts from the configuration. Nothing is loaded until it is used.

mod channels;
#[cfg_attr(not(feature = "local"), path = "no_embedded.rs")]
pub mod embedded;
mod models;
mod names;
mod providers;
mod remote;
mod storage;
mod targets;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use damda_core::units;
use damda_engine::{Attachment, Engine, EngineParts, StorageLimits};
use damda_media::{Cache, Fetcher, Input, Media, MediaError, Workers};
use damda_memory::Memory;
use damda_store::Store;
use jiff::tz::TimeZone;

pub use names::{Job, ModelName};
pub use remote::RemoteModels;
pub use storage::MediaPlace;
pub use targets::terminal_accepts;

use crate::config::Config;
use crate::folders::Folders;

const DERIVED_BYTES: u64 = 2 << 30;

pub struct Setup {
    pub config: Config,
    pub folders: Folders,
    pub embedded: embedded::Embedded,
    providers: Mutex<HashMap<String, damda_providers::Provider>>,
}

impl Setup {
    pub fn load(config_file: Option<&Path>) -> Result<Self> {
        let folders = Folders::find()?;
        let config =
            Config::read(config_file.unwrap_or(&folders.config_file), config_file.is_some())?;
        let setup = Self {
            config,
            folders,
            embedded: embedded::Embedded::default(),
            providers: Mutex::default(),
        };
        setup.check_providers()?;
        setup.check_models()?;
        setup.check_channels()?;
        Ok(setup)
    }

    pub fn media_without_models(&self) -> Result<Media> {
        let program = std::env::current_exe().context("cannot find this program's own file")?;
        Ok(Media::new(self.config.multimodal.clone())
            .with_administrator_settings(self.administrator_settings())
            .with_progress(crate::terminal::progress(|done, total| {
                let [done, total] = [done, total].map(|secs| units::clock(secs as f64));
                format!("Transcribing: {done} of {total}")
            }))
            .with_workers(Workers::new(program, ["decoder"])))
    }

    /// The limits on the files of the person at this machine.
    pub fn administrator_settings(&self) -> damda_media::Settings {
        let is_set =
            |table: &str, key: &str| self.config.origin.has(&format!("multimodal.{table}.{key}"));
        self.config.multimodal.clone().for_administrator(is_set)
    }

    pub fn media_with_ocr(&self) -> Result<Media> {
        let media = self.media_without_models()?;
        Ok(match self.embedded.recognizer(&self.config.multimodal.ocr) {
            Some(recognizer) => media.with_recognizer(recognizer),
            None => media,
        })
    }

    /// The media pipeline beside the model `chat`, with its results kept in memory.
    pub fn media(&self, chat: &ModelName) -> Result<Media> {
        let media = self.media_with_ocr()?;
        Ok(match self.transcriber(&self.transcription_name(chat)?)? {
            Some(transcriber) => media.with_transcriber(transcriber),
            None => media,
        })
    }

    pub fn memory(&self, store: Arc<Store>) -> Result<Memory> {
        let memory = Memory::on_store(store, self.config.memory.clone())
            .with_timezone(self.timezone())
            .with_progress(crate::terminal::progress(|done, total| {
                format!("Indexing messages for search: {done} of {total}")
            }));
        let memory = match self.rerank_repo()?.and_then(|repo| self.embedded.reranker(repo)) {
            Some(reranker) => memory.with_reranker(reranker),
            None => memory,
        };
        Ok(match self.embedding_name()?.map_or(Ok(None), |name| self.embedder(&name))? {
            Some(embedder) => memory.with_embedder(embedder),
            None => memory,
        })
    }

    pub fn engine(&self, store: Arc<Store>, chat: &ModelName) -> Result<Engine> {
        Ok(Engine::new(self.engine_parts(store, chat)?))
    }

    pub fn engine_parts(&self, store: Arc<Store>, chat: &ModelName) -> Result<EngineParts> {
        let memory = self.memory(store.clone())?;
        let derived = Cache::in_folder(self.folders.data.join("derived"));
        let media = self.media(chat)?.with_cache(derived);
        let shared_cache = self.shared_cache()?;
        let largest_file = media.settings().largest_file();
        let (storage, limits) = (&self.config.storage, &self.config.limits);
        let max_download_bytes = limits.max_body_bytes.get().max(largest_file);
        Ok(EngineParts {
            limits: StorageLimits {
                retention_days: storage.retention_days,
                max_owner_bytes: storage.max_owner_bytes,
                max_derived_bytes: storage.max_derived_bytes.map_or(DERIVED_BYTES, Into::into),
                max_download_bytes,
            },
            has_moved: !store.is_shared() && self.folders.moved_mark().exists(),
            store,
            files: self.media_files()?,
            memory: memory.with_shared_cache(shared_cache.clone()),
            shared_cache,
            fetcher: Fetcher::new(largest_file)
                .with_total(limits.max_bytes_in_flight.get().max(max_download_bytes)),
            media,
            system_prompt: self.config.system_prompt.clone(),
            timezone: self.timezone(),
        })
    }

    pub fn timezone(&self) -> TimeZone {
        self.config.timezone.clone().unwrap_or_else(TimeZone::system)
    }

    /// Opens a file or fetches a URL that the person at this machine named.
    pub async fn attachment(&self, place: &Path) -> Attachment {
        let is_url = |text: &&str| {
            text.split_once("://")
                .is_some_and(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphabetic()))
        };
        let settings = self.administrator_settings();
        let attachment = match place.to_str().filter(is_url) {
            Some(url) if !settings.enabled => {
                Attachment { name: Fetcher::name_of(url), input: Err(MediaError::Disabled) }
            }
            Some(url) => Attachment {
                name: Fetcher::name_of(url),
                input: Fetcher::new(settings.largest_file()).allow_private().fetch(url).await,
            },
            None => {
                let name =
                    place.file_name().unwrap_or(place.as_os_str()).to_string_lossy().into_owned();
                Attachment { name, input: Input::from_path(place) }
            }
        };
        attachment.from_administrator()
    }
}
