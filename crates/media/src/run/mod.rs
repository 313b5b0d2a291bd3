//! Carries out a plan, and notes what it changed.

mod documents;
mod ocr;
mod pictures;
mod sound;
mod text;
mod video;

use damda_core::{ContentHash, Describer, tokens};
use serde::Serialize;

use crate::cache::Key;
use crate::error::Result;
use crate::facts::Facts;
use crate::plan::{Plan, Situation};
use crate::resources::Resources;
use crate::{Fitted, FittedPart, Format, Input, MediaError, Note, TextRole};

/// Stands in for a limit where the receiver states none: about eight megabytes of English.
const MAX_TEXT_TOKENS: u32 = 2_000_000;

/// One file on its way to one receiver.
pub(crate) struct Runner<'a> {
    resources: &'a Resources,
    input: &'a Input,
    content: ContentHash,
    format: Format,
    /// Set when pictures must become descriptions.
    describer: Option<&'a dyn Describer>,
    /// Whether the print in pictures is to be read.
    reads_print: bool,
    max_tokens: u32,
    parts: Vec<FittedPart>,
    notes: Vec<Note>,
    /// False when a model failed, so that another try may give more.
    is_final: bool,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(
        resources: &'a Resources,
        input: &'a Input,
        content: ContentHash,
        situation: &Situation<'_>,
        describer: Option<&'a dyn Describer>,
    ) -> Self {
        let max_tokens = situation.accepts.max_text_tokens.unwrap_or(MAX_TEXT_TOKENS);
        Self {
            resources,
            input,
            content,
            format: situation.format,
            describer,
            reads_print: situation.reads_print(),
            max_tokens,
            parts: Vec::new(),
            notes: Vec::new(),
            is_final: true,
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
            (Plan::ReadPrint, Facts::Image(image)) => self.picture(None, image).await?,
            (Plan::Transcribe, _) => {
                self.transcribe(self.resources.settings.audio.max_duration_secs).await?
            }
            (Plan::ConvertAudio(target), _) => self.convert_audio(&target).await?,
            (Plan::Watch { frames, transcribe }, Facts::Video(video)) => {
                self.watch(frames, transcribe, video).await?
            }
            (Plan::ConvertVideo(target), Facts::Video(video)) => {
                self.convert_video(&target, video).await?
            }
            (Plan::ReadPdf { pages, max_images }, &Facts::Pdf { pages: count, .. }) => {
                self.read_pdf(pages, max_images, count).await?
            }
            (Plan::ReadText, _) => self.read_text().await?,
            (plan, _) => {
                return Err(MediaError::Unsupported(format!(
                    "{plan:?} does not apply to {}",
                    self.format
                )));
            }
        }
        self.keep_text_in_budget();
        Ok((
            Fitted {
                detected: self.format,
                parts: self.parts,
                notes: self.notes,
                file_tokens,
                cached: false,
                is_partial: !self.is_final,
            },
            self.is_final,
        ))
    }

    fn label(&mut self, text: impl Into<String>) {
        self.parts.push(FittedPart::text(TextRole::Label, text));
    }

    /// A model's words for this file, made once for each `variant` whatever the receiver.
    async fn remembered(
        &self,
        variant: &impl Serialize,
        make: impl Future<Output = Result<(String, Vec<Note>)>>,
    ) -> Result<(String, Vec<Note>)> {
        let key = Key::of_reading(&self.input.owner, self.content, variant);
        if let Some(kept) = self.kept_reading(&key).await {
            return Ok(kept);
        }
        let (text, notes) = make.await?;
        self.keep_reading(key, &text, notes.clone()).await;
        Ok((text, notes))
    }

    async fn kept_reading(&self, key: &Key) -> Option<(String, Vec<Note>)> {
        let Fitted { mut parts, notes, .. } = self.resources.cache.get(key).await?;
        let FittedPart::Text { text, .. } = parts.pop()? else { return None };
        Some((text, notes))
    }

    async fn keep_reading(&self, key: Key, text: &str, notes: Vec<Note>) {
        let parts = vec![FittedPart::text(TextRole::Label, text)];
        let reading = Fitted {
            detected: self.format,
            parts,
            notes,
            file_tokens: 0,
            cached: false,
            is_partial: false,
        };
        self.resources.cache.put(key, &reading).await;
    }

    fn note_once(&mut self, note: Note) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// The last guard on the text limit, labels included. Documents stop reading earlier.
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
