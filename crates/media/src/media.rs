//! The pipeline from end to end: detect, check, plan, run.

use std::sync::Arc;
use std::time::Duration;

use damda_core::{Accepts, ContentHash, Describer, Kind, TextRecognizer, Transcriber};

use crate::cache::Key;
use crate::decode::{Decoders, Job};
use crate::error::Result;
use crate::facts::Facts;
use crate::plan::{self, Plan, PlanContext};
use crate::resources::Resources;
use crate::run::Runner;
use crate::threads::blocking;
use crate::{
    Cache, Ffmpeg, FileText, Fitted, Format, Input, MediaError, Settings, Workers, detect,
};

/// About 300 pages.
const MAX_TOKENS_OF_FILE_TEXT: u32 = 300_000;

/// Fits files to models and channels. Make one and share it; it needs a Tokio runtime.
/// Clones share their decoders and their cache.
#[derive(Clone)]
pub struct Media {
    pub(crate) resources: Resources,
    describer: Option<Arc<dyn Describer>>,
}

impl Media {
    /// Uses the FFmpeg on the `PATH` if there is one, decodes in process, and keeps 64 MB of
    /// results in memory. It has no speech, vision or OCR model until it is given one.
    pub fn new(settings: Settings) -> Self {
        let resources = Resources {
            settings,
            ffmpeg: Ffmpeg::find(),
            transcriber: None,
            recognizer: None,
            cache: Cache::in_memory(64 << 20),
            decoders: Decoders::new(),
        };
        Self { resources, describer: None }
    }

    /// Uses other settings.
    #[must_use]
    pub fn with_settings(mut self, settings: Settings) -> Self {
        self.resources.settings = settings;
        self
    }

    /// Uses this FFmpeg, or none.
    #[must_use]
    pub fn with_ffmpeg(mut self, ffmpeg: Option<Ffmpeg>) -> Self {
        self.resources.ffmpeg = ffmpeg;
        self
    }

    /// Transcribes speech with this model.
    #[must_use]
    pub fn with_transcriber(mut self, transcriber: Arc<dyn Transcriber>) -> Self {
        self.resources.transcriber = Some(transcriber);
        self
    }

    /// Describes pictures with this model when the receiver cannot see.
    #[must_use]
    pub fn with_describer(mut self, describer: Arc<dyn Describer>) -> Self {
        self.describer = Some(describer);
        self
    }

    /// Runs OCR on pictures and scanned pages with this, for a model that cannot see.
    #[must_use]
    pub fn with_recognizer(mut self, recognizer: Arc<dyn TextRecognizer>) -> Self {
        self.resources.recognizer = Some(recognizer);
        self
    }

    /// Keeps results here.
    #[must_use]
    pub fn with_cache(mut self, cache: Cache) -> Self {
        self.resources.cache = cache;
        self
    }

    /// Decodes in child processes. Do this when files come from strangers.
    #[must_use]
    pub fn with_workers(mut self, workers: Workers) -> Self {
        self.resources.decoders.workers = Some(Arc::new(workers));
        self
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.resources.settings
    }

    /// Where results are kept.
    pub fn cache(&self) -> &Cache {
        &self.resources.cache
    }

    /// Detects the file's format, and checks its size against the limit for that kind. This reads
    /// only the file's start and end.
    pub async fn detect(&self, input: &Input) -> Result<Format> {
        if !self.resources.settings.enabled {
            return Err(MediaError::Disabled);
        }
        let file = input.clone();
        let format = blocking(move || detect::detect(&file)).await?;
        plan::check_size(&self.resources.settings, format, input.source.size())?;
        Ok(format)
    }

    /// How long sound or video plays; `None` for any other file. It fails if the file cannot be
    /// decoded here.
    pub async fn duration(&self, input: &Input) -> Result<Option<Duration>> {
        let format = self.detect(input).await?;
        if !matches!(format.kind(), Kind::Audio | Kind::Video) {
            return Ok(None);
        }
        Ok(match self.probe(format, input, &Accepts::default()).await? {
            Facts::Audio(audio) => Duration::try_from_secs_f64(audio.secs).ok(),
            Facts::Video(video) => Duration::try_from_secs_f64(video.secs).ok(),
            _ => None,
        })
    }

    /// The file in a form that meets `accepts`.
    pub async fn fit(&self, input: &Input, accepts: &Accepts) -> Result<Fitted> {
        self.fit_with(input, accepts, self.describer.as_deref()).await
    }

    /// As [`fit`](Self::fit), with another vision model for this one file.
    pub async fn fit_with(
        &self,
        input: &Input,
        accepts: &Accepts,
        describer: Option<&dyn Describer>,
    ) -> Result<Fitted> {
        let format = self.detect(input).await?;
        let context = self.context(format, input, accepts, describer);
        let describer = describer.filter(|_| context.describes());
        let content = content_hash(input).await?;
        let recognizer = match self.resources.recognizer().ok().filter(|_| context.uses_ocr()) {
            Some(recognizer) => Some(recognizer.name().await),
            None => None,
        };
        let models = (
            self.resources.transcriber.as_deref().map(Transcriber::name),
            describer.map(Describer::name),
            recognizer,
        );
        let key = Key::new(
            &input.owner,
            content,
            &(format, accepts, &self.resources.settings, models, context.has_ffmpeg),
        );
        if let Some(kept) = self.resources.cache.get(&key).await {
            return Ok(Fitted { cached: true, ..kept });
        }

        let facts = self.probe(format, input, accepts).await?;
        plan::check_facts(&self.resources.settings, format, &facts)?;
        let plan = plan::plan(&context, &facts)?;
        let is_original = matches!(plan, Plan::Original(_));
        let runner = Runner::new(&self.resources, input, content, &context, describer);
        let (fitted, is_cacheable) = runner.run(plan, &facts).await?;
        if is_cacheable && !is_original {
            self.resources.cache.put(key, &fitted).await;
        }
        Ok(fitted)
    }

    /// Returns all of the file's text, line by line: a picture's OCR text, a document's text or a
    /// recording's transcript. It shares its cached results with [`fit`](Self::fit).
    pub async fn text(&self, input: &Input) -> Result<FileText> {
        let format = self.detect(input).await?;
        let mut accepts = Accepts::default();
        accepts.max_text_tokens = Some(MAX_TOKENS_OF_FILE_TEXT);
        let context = self.context(format, input, &accepts, None);
        let facts = self.probe(format, input, &accepts).await?;
        plan::check_facts(&self.resources.settings, format, &facts)?;
        let runner =
            Runner::new(&self.resources, input, content_hash(input).await?, &context, None);
        runner.file_text(&facts, plan::plan(&context, &facts)).await
    }

    fn context<'a>(
        &'a self,
        format: Format,
        input: &Input,
        accepts: &'a Accepts,
        describer: Option<&dyn Describer>,
    ) -> PlanContext<'a> {
        PlanContext {
            format,
            bytes: input.source.size(),
            accepts,
            settings: &self.resources.settings,
            describer: describer.map(Describer::limits),
            has_ffmpeg: self.resources.ffmpeg.is_some(),
            has_ocr: self.resources.recognizer().is_ok(),
        }
    }

    async fn probe(&self, format: Format, input: &Input, accepts: &Accepts) -> Result<Facts> {
        let source = &input.source;
        let natively = || self.resources.decoders.run::<Facts>(Job::Probe(format, source.clone()));
        match format.kind() {
            _ if format == Format::Silk => Err(MediaError::Unsupported(
                "SILK voice messages (from WeChat and QQ) are not read; send the recording as \
                 Ogg, MP3 or WAV"
                    .into(),
            )),
            Kind::Video => {
                self.resources
                    .ffmpeg(format)?
                    .probe(format, source, self.resources.settings.video.max_duration_secs)
                    .await
            }
            Kind::Audio => {
                let by_ffmpeg = async || {
                    self.resources
                        .ffmpeg(format)?
                        .probe(format, source, self.resources.settings.audio.max_duration_secs)
                        .await
                };
                if matches!(format, Format::Amr | Format::AmrWb) {
                    return by_ffmpeg().await;
                }
                match natively().await {
                    Err(MediaError::NeedsFfmpeg(_)) if self.resources.ffmpeg.is_some() => {
                        by_ffmpeg().await
                    }
                    Err(native) => by_ffmpeg().await.map_err(|_| native),
                    facts => facts,
                }
            }
            // A channel passes a document on to a person, so it need not be readable here.
            Kind::Document if accepts.audience == damda_core::Audience::Channel => {
                Ok(Facts::Document)
            }
            _ => natively().await,
        }
    }
}

async fn content_hash(input: &Input) -> Result<ContentHash> {
    let source = input.source.clone();
    match input.hash {
        Some(known) => Ok(known),
        None => blocking(move || Ok(ContentHash::of_reader(source.reader()?)?)).await,
    }
}
