//! From a model's name to a model.

use std::sync::Arc;

use anyhow::Result;
use damda_core::{ChatModel, Embedder, Transcriber};
use damda_engine::{Metered, Models};
use damda_providers::{Abilities, Product};
use toml::Spanned;

use super::{Job, ModelName, Setup};
use crate::usage_error::usage;

impl Setup {
    /// A missing key is reported when the model is asked.
    pub fn chat_model(&self, name: &ModelName) -> Result<Arc<dyn ChatModel>> {
        match name.kind {
            Some(kind) => self
                .provider(&name.provider, kind)
                .chat(self.spec(name))
                .map_err(|error| usage(error.to_string())),
            None => self.embedded.chat(&name.model, self.spec(name).profile(&Abilities::default())),
        }
    }

    /// The models for a turn that `chat` answers.
    pub fn models(&self, chat: &ModelName) -> Result<Models> {
        let models = self.all_models(chat)?;
        if let Some(kind) = chat.kind.filter(|_| models.fallbacks.is_empty()) {
            self.usable_provider(&chat.provider, kind)?;
        }
        Ok(models)
    }

    /// The same, even if `chat` has no key.
    pub fn all_models(&self, chat: &ModelName) -> Result<Models> {
        let named = |name: &Spanned<String>| self.chat_model(&self.configured(name)?);
        let mut fallbacks =
            self.config.fallback_models.iter().map(named).collect::<Result<Vec<_>>>()?;
        fallbacks.retain(|model| model.profile().name != chat.to_string());

        Ok(Models {
            chat: self.chat_model(chat)?,
            fallbacks,
            vision: self.config.vision_model.as_ref().map(named).transpose()?,
            spare_vision: self.chat_model(&ModelName::starter()).ok(),
            summary: self.config.summary_model.as_ref().map(named).transpose()?,
        })
    }

    /// `None` in a build without the embedded models.
    pub fn transcriber(&self, name: &ModelName) -> Result<Option<Arc<dyn Transcriber>>> {
        match name.kind {
            Some(kind) => {
                let hosted = self.provider(&name.provider, kind).transcriber(self.spec(name));
                Ok(Some(Arc::new(Metered(hosted.map_err(|error| usage(error.to_string()))?))))
            }
            None => Ok(self.embedded.speech(&name.model)),
        }
    }

    /// Likewise.
    pub fn embedder(&self, name: &ModelName) -> Result<Option<Arc<dyn Embedder>>> {
        match name.kind {
            Some(kind) => Ok(Some(Arc::new(Metered(
                self.provider(&name.provider, kind).embedder(&name.model)?,
            )))),
            None => Ok(self.embedded.embedder(&name.model)),
        }
    }

    /// The model for `Job::Image` or `Job::Speech`, if one is configured.
    pub fn generator(&self, job: Job) -> Result<Option<Arc<dyn ChatModel>>> {
        let name =
            if job == Job::Image { &self.config.image_model } else { &self.config.speech_model };
        name.as_ref().map(|name| self.generator_named(job, &self.configured(name)?)).transpose()
    }

    pub(super) fn generator_named(&self, job: Job, name: &ModelName) -> Result<Arc<dyn ChatModel>> {
        let product = match job {
            Job::Image => Product::Image,
            _ => Product::Speech(self.config.speech_voice.clone()),
        };
        let kind = name.kind.ok_or_else(|| {
            usage("no embedded model makes pictures or speech; name a provider's")
        })?;
        Ok(self.provider(&name.provider, kind).generator(&self.spec(name), product)?)
    }

    /// The errors that the file's shape alone does not show.
    pub(super) fn check_models(&self) -> Result<()> {
        let origin = &self.config.origin;
        for (name, table) in &self.config.models {
            self.configured(name)?;
            let prices = table
                .prices
                .iter()
                .flat_map(|prices| [*prices, prices.for_prompt(u32::MAX)])
                .flat_map(|prices| {
                    [
                        Some(prices.input),
                        Some(prices.output),
                        prices.cached_input,
                        prices.cache_write,
                    ]
                });
            let problem = match table.context_tokens {
                Some(tokens) if tokens.get() < 512 => "context_tokens must be at least 512",
                _ if prices.flatten().any(|price| !(0.0..f64::INFINITY).contains(&price)) => {
                    "a price must be a number, and not below 0"
                }
                _ => continue,
            };
            return Err(origin.error(name.span().start, problem));
        }
        for (job, name) in self.jobs()? {
            let outcome = match job {
                Job::Vision
                    if self.spec(&name).profile(&Abilities::default()).accepts.image.is_none() =>
                {
                    Err(usage(format!("{name} takes no images; name a model that does")))
                }
                Job::Image | Job::Speech => self.generator(job).map(drop),
                _ if name.kind.is_none() => Ok(()),
                Job::Transcription => self.transcriber(&name).map(drop),
                Job::Embedding => self.embedder(&name).map(drop),
                _ => self.chat_model(&name).map(drop),
            };
            outcome.map_err(|problem| origin.error_at(job.setting(), problem))?;
        }
        Ok(())
    }
}
