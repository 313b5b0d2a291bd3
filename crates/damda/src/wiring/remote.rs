//! The models that remote callers may use: those of the providers that the configuration names,
//! and the embedded ones that it names.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use async_trait::async_trait;
use damda_core::{ChatModel, Embedder, Prices, Transcriber};
use damda_engine::{Catalog, Models};
use damda_providers::ProviderKind;
use futures_util::future::join_all;
use moka::sync::Cache;
use tokio::sync::Mutex;

use super::{Job, ModelName, Setup};

const LISTED_FOR: Duration = Duration::from_secs(300);

/// Most providers' lists do not say what a model is for, so its name has to.
fn may_chat(model: &str) -> bool {
    let others = [
        "embed",
        "minilm",
        "rerank",
        "whisper",
        "transcribe",
        "tts",
        "gpt-image",
        "dall-e",
        "moderation",
    ];
    let model = model.to_lowercase();
    !others.iter().any(|word| model.contains(word))
}

pub struct RemoteModels {
    setup: Arc<Setup>,
    /// The chat model comes first. One with only a table of its own counts as a chat model.
    named: Vec<(Job, ModelName)>,
    providers: BTreeMap<String, ProviderKind>,
    /// By the name asked for, so that a model is made and discovered once.
    chats: Cache<String, Models>,
    listed: Mutex<Option<(Instant, Vec<String>)>>,
}

impl RemoteModels {
    pub fn new(setup: Arc<Setup>) -> Result<Self> {
        let mut named = setup.jobs()?;
        named.extend(setup.described_models()?.into_iter().map(|name| (Job::Chat, name)));
        let providers = setup.named_providers()?;
        Ok(Self { setup, named, providers, chats: Cache::new(256), listed: Mutex::default() })
    }

    fn check(&self, job: Job, name: ModelName) -> Result<ModelName, String> {
        let does = |other: Job| other == job || (other.chats() && job.chats());
        let is_named = match name.kind {
            Some(_) => self.providers.contains_key(&name.provider),
            None => self.named.iter().any(|(other, known)| *known == name && does(*other)),
        };
        if !is_named {
            return Err(format!(
                "this server's configuration does not name {name} for that; /v1/models lists its models"
            ));
        }
        Ok(name)
    }

    fn split(&self, asked: &str) -> Result<ModelName, String> {
        let asked = damda_core::name(asked)
            .map_err(|problem| format!("the model's name cannot be used: {problem}"))?;
        let default = &self.named[0].1;
        self.setup.split(&asked, default).map_err(|_| {
            format!(
                "there is no model `{asked}`; name one from /v1/models, or `default` for {default}"
            )
        })
    }

    /// A model for a job other than chat. Programs written for OpenAI give bare names such as
    /// `tts-1`; where the chat model's provider cannot do the job, the configured model does it.
    fn find<T>(
        &self,
        job: Job,
        asked: Option<&str>,
        make: impl Fn(&ModelName) -> Result<Option<T>>,
    ) -> Result<T, String> {
        let make = |name: &ModelName| {
            let made = make(name).map_err(|error| error.to_string())?;
            made.ok_or_else(|| {
                format!("this build has no embedded models, so it cannot run {name}")
            })
        };
        let configured = self.named.iter().find(|(other, _)| *other == job).map(|(_, name)| name);
        let usual = || {
            make(configured.ok_or_else(|| {
                format!(
                    "this server has no model for that; its configuration needs {}",
                    job.setting()
                )
            })?)
        };
        match asked.filter(|asked| configured.is_none_or(|name| name.model != *asked)) {
            None => usual(),
            Some(asked) => {
                let found = self.split(asked).and_then(|name| make(&self.check(job, name)?));
                if found.is_err() && self.setup.qualified(asked).is_none() {
                    usual()
                } else {
                    found
                }
            }
        }
    }

    fn generator(&self, job: Job, asked: Option<&str>) -> Result<Arc<dyn ChatModel>, String> {
        self.find(job, asked, |name| self.setup.generator_named(job, name).map(Some))
    }

    async fn list(&self) -> Vec<String> {
        let listings = join_all(self.providers.iter().map(|(provider, &kind)| async move {
            // One that cannot be reached still has the models that the configuration names.
            let models = self.setup.provider(provider, kind).models().await.unwrap_or_default();
            let chats = models.into_iter().filter(|(model, _)| may_chat(model));
            chats.map(move |(model, _)| format!("{provider}/{model}"))
        }));
        // Clients offer every name on the list as a chat model.
        let chats = self.named.iter().filter(|(job, _)| job.chats());
        let named = chats.map(|(_, name)| name.to_string());
        let mut seen = HashSet::new();
        let listed = listings.await.into_iter().flatten();
        named.chain(listed).filter(|name| seen.insert(name.clone())).collect()
    }
}

#[async_trait]
impl Catalog for RemoteModels {
    fn chat(&self, asked: Option<&str>) -> Result<Models, String> {
        if let Some(models) = self.chats.get(asked.unwrap_or_default()) {
            return Ok(models);
        }
        let name = asked.map_or_else(|| Ok(self.named[0].1.clone()), |asked| self.split(asked))?;
        let models = self
            .setup
            .all_models(&self.check(Job::Chat, name)?)
            .map_err(|error| error.to_string())?;
        self.chats.insert(asked.unwrap_or_default().to_owned(), models.clone());
        Ok(models)
    }

    fn transcriber(&self, asked: Option<&str>) -> Result<Arc<dyn Transcriber>, String> {
        // As in the configuration, this name stands for the usual model.
        let asked = asked.filter(|&asked| asked != "whisper-1");
        self.find(Job::Transcription, asked, |name| self.setup.transcriber(name))
    }

    fn embedder(&self, asked: Option<&str>) -> Result<Arc<dyn Embedder>, String> {
        self.find(Job::Embedding, asked, |name| self.setup.embedder(name))
    }

    fn painter(&self, asked: Option<&str>) -> Result<Arc<dyn ChatModel>, String> {
        self.generator(Job::Image, asked)
    }

    fn speaker(&self, asked: Option<&str>) -> Result<Arc<dyn ChatModel>, String> {
        self.generator(Job::Speech, asked)
    }

    async fn names(&self) -> Vec<String> {
        let mut listed = self.listed.lock().await;
        match listed.as_ref().filter(|(since, _)| since.elapsed() < LISTED_FOR) {
            Some((_, names)) => names.clone(),
            None => listed.insert((Instant::now(), self.list().await)).1.clone(),
        }
    }

    fn prices(&self, model: &str) -> Option<Prices> {
        self.setup.prices(model)
    }
}
