//! The pipeline from end to end: detect, check, plan, run.

use std::borrow::Cow;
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
    Cache, Ffmpeg, FileText, Fitted, Format, Input, MediaError, Note, Passage, Selection, Settings,
    Timing, Transcript, Workers, detect,
};

/// About 300 pages.
const MAX_TOKENS_OF_FILE_TEXT: u32 = 300_000;

/// Fits files to models and channels. Make one and share it; it needs a Tokio runtime.
/// Clones share their decoders and their cache.
#[derive(Clone)]
pub struct Media {
    pub(crate) resources: Resources,
    describer: Option<Arc<dyn Describer>>,
    administrator_settings: Option<Settings>,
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
            on_progress: None,
        };
        Self { resources, describer: None, administrator_settings: None }
    }

    /// Uses other settings.
    #[must_use]
    pub fn with_settings(mut self, settings: Settings) -> Self {
        self.resources.settings = settings;
        self.administrator_settings = None;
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

    /// Is called with the seconds done and their total, while a long recording is transcribed.
    #[must_use]
    pub fn with_progress(mut self, on_progress: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        self.resources.on_progress = Some(Arc::new(on_progress));
        self
    }

    /// The same settings with wider limits on recordings. Not part of the stable API.
    #[doc(hidden)]
    #[must_use]
    pub fn with_administrator_settings(mut self, settings: Settings) -> Self {
        self.administrator_settings = Some(settings);
        self
    }

    /// Not part of the stable API.
    #[doc(hidden)]
    pub fn administrator_settings(&self) -> &Settings {
        self.administrator_settings.as_ref().unwrap_or(self.settings())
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
        plan::check_size(self.settings_for(input), format, input.source.size())?;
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
        let selection = (format.kind() != Kind::Image).then_some(&input.selection);
        let settings = (self.settings(), &self.administrator_settings);
        let key = Key::new(
            &input.owner,
            content,
            &(format, accepts, settings, models, context.has_ffmpeg, selection),
        );
        if let Some(kept) = self.resources.cache.get(&key).await {
            return Ok(Fitted { cached: true, ..kept });
        }

        let (plan, facts) = match (&input.selection, format.kind()) {
            (Selection::Passages(_), Kind::Document) => {
                (plan::read_document(&context)?, Facts::Document)
            }
            (Selection::Passages(_), _) => (Plan::Transcribe, Facts::Document),
            _ => {
                let facts = self.checked_facts(format, input, accepts).await?;
                (plan::plan(&context, &facts)?, facts)
            }
        };
        let is_original = matches!(plan, Plan::Original(_));
        let resources = self.resources_for(input);
        let runner = Runner::new(&resources, input, content, &context, describer);
        let (fitted, is_cacheable) = runner.run(plan, &facts).await?;
        // An excerpt serves one question.
        if is_cacheable && !is_original && !matches!(input.selection, Selection::Passages(_)) {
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
        let facts = self.checked_facts(format, input, &accepts).await?;
        let resources = self.resources_for(input);
        Runner::new(&resources, input, content_hash(input).await?, &context, None)
            .file_text(&facts)
            .await
    }

    /// One page of a PDF or a picture, from 1, as an upright JPEG. The bounds of the lines from
    /// [`text`](Self::text) are fractions of it.
    pub async fn page_picture(&self, input: &Input, number: u32) -> Result<bytes::Bytes> {
        let format = self.detect(input).await?;
        let accepts = Accepts::default();
        let context = self.context(format, input, &accepts, None);
        let facts = self.checked_facts(format, input, &accepts).await?;
        let resources = self.resources_for(input);
        Runner::new(&resources, input, content_hash(input).await?, &context, None)
            .page_picture(&facts, number)
            .await
    }

    /// What is said in sound or video, and when.
    pub async fn transcript(&self, input: &Input, timing: Timing) -> Result<Transcript> {
        let format = self.detect(input).await?;
        if !matches!(format.kind(), Kind::Audio | Kind::Video) {
            return Err(MediaError::Unsupported(format!("it is {format}, not sound or video")));
        }
        let accepts = Accepts::default();
        if let Facts::Video(video) = self.checked_facts(format, input, &accepts).await?
            && video.audio_codec.is_none()
        {
            let notes = vec![Note::change("it has no sound track")];
            return Ok(Transcript { segments: Vec::new(), secs: video.secs, notes });
        }
        let context = self.context(format, input, &accepts, None);
        let resources = self.resources_for(input);
        Runner::new(&resources, input, content_hash(input).await?, &context, None)
            .segments(timing)
            .await
    }

    /// A document or a transcript in pieces of about a page, with the OCR text of scanned pages. The
    /// file must have been fitted before. Not part of the stable API.
    #[doc(hidden)]
    pub async fn passages(&self, input: &Input) -> Result<Vec<Passage>> {
        let accepts = Accepts::default();
        let context = self.context(self.detect(input).await?, input, &accepts, None);
        let resources = self.resources_for(input);
        Runner::new(&resources, input, content_hash(input).await?, &context, None).passages().await
    }

    fn settings_for(&self, input: &Input) -> &Settings {
        if input.is_from_administrator { self.administrator_settings() } else { self.settings() }
    }

    fn resources_for(&self, input: &Input) -> Cow<'_, Resources> {
        match self.administrator_settings.as_ref().filter(|_| input.is_from_administrator) {
            Some(settings) => {
                Cow::Owned(Resources { settings: settings.clone(), ..self.resources.clone() })
            }
            None => Cow::Borrowed(&self.resources),
        }
    }

    async fn checked_facts(
        &self,
        format: Format,
        input: &Input,
        accepts: &Accepts,
    ) -> Result<Facts> {
        let facts = self.probe(format, input, accepts).await?;
        plan::check_facts(self.settings_for(input), format, &facts)?;
        Ok(facts)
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
                    .probe(format, source, self.settings_for(input).video.max_duration_secs)
                    .await
            }
            Kind::Audio => {
                let by_ffmpeg = async || {
                    self.resources
                        .ffmpeg(format)?
                        .probe(format, source, self.settings_for(input).audio.max_duration_secs)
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
            Kind::Document
                if format != Format::Pdf || accepts.audience == damda_core::Audience::Channel =>
            {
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
