//! Reads a document, and adds as much of it as was asked for and fits.

use damda_core::{Kind, tokens};

use super::Runner;
use crate::cache::Key;
use crate::decode::Job;
use crate::document::{Content, Markup, Passage, outline};
use crate::error::Result;
use crate::plan::FigurePlan;
use crate::{Fitted, FittedPart, Format, MediaError, Note, Selection, TextRole};

const MAX_OUTLINE_TOKENS: u32 = 1200;
/// About what OCR finds on a page.
const SCAN_TOKENS: u32 = 400;

impl Runner<'_> {
    pub(super) async fn read_document(&mut self, figures: Option<FigurePlan>) -> Result<()> {
        let content = self.document_content(Markup::Full).await?;
        if !self.format.is_text() && content.passages.iter().any(|it| !it.text.is_empty()) {
            self.notes.push(Note::change("text extracted"));
        }
        self.push_content(content, TextRole::Document, figures.as_ref()).await?;
        if self.parts.is_empty() {
            self.notes.push(Note::loss("no text found"));
            self.label("[no text found]");
        }
        Ok(())
    }

    /// A document is parsed once, however many receivers and questions follow.
    pub(super) async fn document_content(&self, markup: Markup) -> Result<Content> {
        let format = self.format;
        let max_pages = self.resources.settings.documents.max_pages;
        let key =
            Key::new(&self.input.owner, self.content, &("content", format, markup, max_pages));
        if let Some(content) = self.resources.cache.get(&key).await.and_then(from_entry) {
            return Ok(content);
        }
        let job = Job::Document { format, source: self.input.source.clone(), markup, max_pages };
        let content: Content = self.resources.decoders.run(job).await?;
        self.resources.cache.put(key, &to_entry(format, &content)?).await;
        Ok(content)
    }

    pub(crate) async fn passages(mut self) -> Result<Vec<Passage>> {
        if self.format.kind() != Kind::Document {
            return Ok(self.spoken_content().await?.passages);
        }
        let mut content = self.document_content(Markup::Full).await?;
        let scans: Vec<usize> =
            (0..content.figures.len()).filter(|&at| content.figures[at].is_scan()).collect();
        let recognized = self.recognize_figures(&content, &scans).await;
        for passage in &mut content.passages {
            for page in passage.figures.iter().filter_map(|index| recognized.get(index)) {
                passage.text = format!("{}\n{}", page.text(), passage.text);
            }
        }
        Ok(content.passages)
    }

    pub(super) async fn push_content(
        &mut self,
        content: Content,
        role: TextRole,
        figures: Option<&FigurePlan>,
    ) -> Result<()> {
        let passages = &content.passages;
        let fitting = self.count_fitting(passages);
        let mut chosen: Vec<usize> = match &self.input.selection {
            Selection::Passages(chosen) => {
                chosen.iter().copied().filter(|&at| at < passages.len()).collect()
            }
            Selection::WholeOrOutline
                if fitting < passages.len() || self.has_too_many_scans(passages, figures) =>
            {
                self.notes.extend(content.notes.iter().cloned());
                self.push_outline(passages, role);
                return Ok(());
            }
            // The passage that does not fit is added too, and is then cut.
            _ => (0..passages.len().min(fitting + 1)).collect(),
        };
        let is_excerpt = matches!(self.input.selection, Selection::Passages(_));
        if !is_excerpt {
            self.notes.extend(content.notes.iter().cloned());
        }
        let mut read = self.read_figures(&content, &chosen, figures).await?;
        chosen.sort_unstable();
        for &index in &chosen {
            let follows = !is_excerpt
                || index.checked_sub(1).is_some_and(|before| chosen.binary_search(&before).is_ok());
            self.push_passage(&passages[index], is_excerpt.then_some(index), follows, role);
            self.parts
                .extend(passages[index].figures.iter().filter_map(|at| read.remove(at)).flatten());
        }
        if let Some(passage) = passages.get(fitting).filter(|_| !is_excerpt) {
            self.note_cut(&format!(
                ", in {} of its {}",
                passage.location(fitting),
                outline::extent(passages)
            ));
        }
        Ok(())
    }

    /// How many passages fit whole, from the first.
    fn count_fitting(&self, passages: &[Passage]) -> usize {
        let mut used = self.text_tokens();
        let fits = |passage: &&Passage| {
            let label =
                if passage.place.is_empty() { 0 } else { tokens::estimate(&passage.place) + 3 };
            used = used.saturating_add(tokens::estimate(&passage.text) + label);
            used <= self.max_tokens
        };
        passages.iter().take_while(fits).count()
    }

    fn has_too_many_scans(&self, passages: &[Passage], figures: Option<&FigurePlan>) -> bool {
        let by_ocr = self.resources.settings.ocr.max_pages.min(self.max_tokens / SCAN_TOKENS);
        let room = if self.uses_ocr { Some(by_ocr) } else { figures.map(|plan| plan.max_count) };
        room.is_some_and(|room| {
            passages.iter().filter(|it| it.is_scan).count() > room.max(1) as usize
        })
    }

    fn push_outline(&mut self, passages: &[Passage], role: TextRole) {
        let extent = outline::extent(passages);
        let lines = outline::write(passages, (self.max_tokens / 8).min(MAX_OUTLINE_TOKENS));
        let text = format!(
            "[An outline only. The whole has {extent}, too many to give at once. The parts that \
             a question needs are given with that question.]\n{lines}"
        );
        self.parts.push(FittedPart::text(role, text.trim_end()));
        self.notes.push(Note::change(format!(
            "its {extent} do not fit at once, so each question gets an outline and what it needs"
        )));
        self.is_outline = true;
    }

    /// `index` is given in an excerpt, where even a passage without a place needs a label.
    fn push_passage(
        &mut self,
        passage: &Passage,
        index: Option<usize>,
        follows: bool,
        role: TextRole,
    ) {
        if passage.text.is_empty() {
            return;
        }
        let open = match self.parts.last_mut() {
            Some(FittedPart::Text { role: last, text }) if *last == role => Some(text),
            _ => None,
        };
        let location = index.map_or_else(|| passage.place.clone(), |index| passage.location(index));
        let label = match (location.is_empty(), passage.is_continued) {
            (true, _) => String::new(),
            (false, true) if !passage.place.is_empty() => format!("[{location}, continued]"),
            (false, _) => format!("[{location}]"),
        };
        let lines = [&label, &passage.table_head, passage.text.trim_start_matches('\n')];
        let headed =
            lines.into_iter().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        match open {
            Some(text) if passage.is_continued && follows => text.push_str(&passage.text),
            Some(text) => text.extend(["\n\n", &headed]),
            None => self.parts.push(FittedPart::text(role, headed)),
        }
    }
}

fn to_entry(format: Format, content: &Content) -> Result<Fitted> {
    let json = serde_json::to_string(&(&content.passages, &content.figures))
        .map_err(MediaError::decoder_failed)?;
    let files = content.files.iter().map(|file| FittedPart::file(Format::Unknown, file.clone()));
    let parts = std::iter::once(FittedPart::text(TextRole::Label, json)).chain(files);
    Ok(Fitted::new(format, parts.collect(), content.notes.clone()))
}

fn from_entry(Fitted { parts, notes, .. }: Fitted) -> Option<Content> {
    let mut parts = parts.into_iter();
    let FittedPart::Text { text, .. } = parts.next()? else { return None };
    let (passages, figures) = serde_json::from_str(&text).ok()?;
    let files = parts.filter_map(|part| match part {
        FittedPart::File { source, .. } => Some(source),
        FittedPart::Text { .. } => None,
    });
    Some(Content { passages, figures, files: files.collect(), notes })
}
