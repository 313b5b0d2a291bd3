//! Carries out a plan, and notes what it changed.

mod documents;
mod figures;
mod ocr;
mod page_picture;
mod pictures;
mod sound;
mod speech;
mod text;
mod video;

use damda_core::{ContentHash, Describer, tokens};
use serde::Serialize;

use crate::cache::Key;
use crate::error::Result;
use crate::facts::Facts;
use crate::plan::{Plan, PlanContext};
use crate::resources::Resources;
use crate::{Fitted, FittedPart, Format, Input, MediaError, Note, TextRole};

/// The limit if the receiver states none. It is about eight megabytes of English.
const MAX_TEXT_TOKENS: u32 = 2_000_000;

/// The state of fitting one file to one receiver.
pub(crate) struct Runner<'a> {
    resources: &'a Resources,
    input: &'a Input,
    content: ContentHash,
    format: Format,
    /// Set when pictures must become descriptions.
    describer: Option<&'a dyn Describer>,
    /// Whether OCR is run on pictures.
    uses_ocr: bool,
    max_tokens: u32,
    parts: Vec<FittedPart>,
    notes: Vec<Note>,
    /// False when a model failed, so that another try may give more.
    is_cacheable: bool,
    is_outline: bool,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(
        resources: &'a Resources,
        input: &'a Input,
        content: ContentHash,
        context: &PlanContext<'_>,
        describer: Option<&'a dyn Describer>,
    ) -> Self {
        let max_tokens = context.accepts.max_text_tokens.unwrap_or(MAX_TEXT_TOKENS);
        Self {
            resources,
            input,
            content,
            format: context.format,
            describer,
            uses_ocr: context.uses_ocr(),
            max_tokens,
            parts: Vec::new(),
            notes: Vec::new(),
            is_cacheable: true,
            is_outline: false,
        }
    }

    /// Gives the result, and whether it is worth keeping.
    pub(crate) async fn run(mut self, plan: Plan, facts: &Facts) -> Result<(Fitted, bool)> {
        let file_tokens = plan.file_tokens(facts);
        match (plan, facts) {
            (Plan::Original(kind), _) => {
                if kind != self.format.kind() {
                    self.notes.push(Note::change("sent as a file"));
                }
                self.parts.push(FittedPart::File {
                    kind,
                    format: self.format,
                    source: self.input.source.clone(),
                });
            }
            (Plan::Image(plan), Facts::Image(image)) => self.picture(Some(plan), image).await?,
            (Plan::Ocr, Facts::Image(image)) => self.picture(None, image).await?,
            (Plan::Transcribe, _) => self.transcribe().await?,
            (Plan::ConvertAudio(target), _) => self.convert_audio(&target).await?,
            (Plan::SampleVideo { frames, transcribe }, Facts::Video(video)) => {
                self.sample_video(frames, transcribe, video).await?
            }
            (Plan::ConvertVideo(target), Facts::Video(video)) => {
                self.convert_video(&target, video).await?
            }
            (Plan::ReadDocument(figures), _) => self.read_document(figures).await?,
            (plan, _) => {
                return Err(MediaError::Unsupported(format!(
                    "{plan:?} does not apply to {}",
                    self.format
                )));
            }
        }
        self.keep_text_in_budget();
        let fitted = Fitted {
            file_tokens,
            is_outline: self.is_outline,
            is_partial: !self.is_cacheable,
            ..Fitted::new(self.format, self.parts, self.notes)
        };
        Ok((fitted, self.is_cacheable))
    }

    fn text_tokens(&self) -> u32 {
        let each = self.parts.iter().map(|part| match part {
            FittedPart::Text { text, .. } => tokens::estimate(text),
            FittedPart::File { .. } => 0,
        });
        each.sum()
    }

    fn label(&mut self, text: impl Into<String>) {
        self.parts.push(FittedPart::text(TextRole::Label, text));
    }

    /// Returns the text that a model derives from this file. It is made once for each `variant`,
    /// and then shared by all receivers.
    async fn derived_text(
        &self,
        variant: &impl Serialize,
        make: impl Future<Output = Result<(String, Vec<Note>)>>,
    ) -> Result<(String, Vec<Note>)> {
        let key = Key::for_derived_text(&self.input.owner, self.content, variant);
        if let Some(kept) = self.cached_text(&key).await {
            return Ok(kept);
        }
        let (text, notes) = make.await?;
        self.cache_text(key, &text, notes.clone()).await;
        Ok((text, notes))
    }

    async fn cached_text(&self, key: &Key) -> Option<(String, Vec<Note>)> {
        let Fitted { mut parts, notes, .. } = self.resources.cache.get(key).await?;
        let FittedPart::Text { text, .. } = parts.pop()? else { return None };
        Some((text, notes))
    }

    async fn cache_text(&self, key: Key, text: &str, notes: Vec<Note>) {
        let parts = vec![FittedPart::text(TextRole::Label, text)];
        self.resources.cache.put(key, &Fitted::new(self.format, parts, notes)).await;
    }

    fn note_once(&mut self, note: Note) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Enforces the limit on tokens over all text parts, labels included.
    fn keep_text_in_budget(&mut self) {
        let mut left = self.max_tokens;
        let mut cut = false;
        self.parts.retain_mut(|part| {
            let FittedPart::Text { text, .. } = part else { return true };
            let kept = tokens::prefix(text, left).len();
            cut |= kept < text.len();
            text.truncate(kept);
            left -= tokens::estimate(text);
            !text.is_empty()
        });
        if cut && !self.notes.iter().any(|note| note.text.starts_with("cut to")) {
            self.note_cut("");
        }
    }

    fn note_cut(&mut self, place: &str) {
        self.notes.push(Note::loss(format!(
            "cut to the {} tokens that the model has room for{place}",
            self.max_tokens
        )));
    }
}
