//! Runs OCR on pictures and scanned pages, and caches the text.

use damda_core::{PageText, TextRecognizer};

use super::Runner;
use crate::cache::Key;
use crate::decode::Job;
use crate::error::Result;
use crate::facts::ImageFacts;
use crate::image::{Picture, Pictures};
use crate::plan::{Encoding, ImagePlan};
use crate::{FittedPart, MediaError, Note, TextRole, layout};

/// With this many rows and characters, a picture is a page rather than a scene with a sign in it.
const PAGE_ROWS: usize = 6;
const PAGE_CHARACTERS: usize = 80;

pub(super) fn is_mostly_text(page: &PageText) -> bool {
    page.rows().count() >= PAGE_ROWS && page.text().chars().count() >= PAGE_CHARACTERS
}

/// A page is named only if it is one of several.
pub(super) fn place_of(page: &PageText, has_pages: bool) -> Option<String> {
    page.number.filter(|_| has_pages).map(|number| format!("page {number}"))
}

impl Runner<'_> {
    /// The text of each page of a picture, up to the limit on pages.
    pub(super) async fn ocr_picture(&mut self, facts: &ImageFacts) -> Result<Vec<PageText>> {
        let count = facts.pages.min(self.resources.settings.ocr.max_pages);
        let plan = ImagePlan {
            pages: count,
            strips: 1,
            keep_coding: false,
            encoding: Encoding::for_ocr(),
        };
        let decoding = async {
            let decoded: Pictures =
                self.resources.decoders.run(self.image_job(plan).await?).await?;
            Ok(decoded.pictures)
        };
        let pages = self.recognized(None, 1, count, decoding).await?;
        self.note_ocr_limit(facts.pages - count);
        Ok(pages)
    }

    /// The text of one page of a PDF, from its picture.
    pub(super) async fn ocr_pdf_page(&self, number: u32) -> Result<PageText> {
        let source = self.input.source.clone();
        let job = Job::PdfPages { source, numbers: vec![number], encoding: Encoding::for_ocr() };
        let drawing = self.resources.decoders.run(job);
        Ok(self.recognized(None, number, 1, drawing).await?.pop().unwrap_or_default())
    }

    /// `figure` is set for a picture that lies inside the file.
    pub(super) async fn recognized(
        &self,
        figure: Option<usize>,
        first_page: u32,
        count: u32,
        pictures: impl Future<Output = Result<Vec<Picture>>>,
    ) -> Result<Vec<PageText>> {
        let recognizer = self.resources.recognizer()?;
        let key = async |recognizer: &dyn TextRecognizer| {
            let kind = figure.map_or("ocr".into(), |index| format!("ocr of figure {index}"));
            let variant = (kind, recognizer.name().await, first_page, count);
            Key::for_derived_text(&self.input.owner, self.content, &variant)
        };
        let kept = self.cached_text(&key(recognizer).await).await;
        if let Some(pages) = kept.and_then(|(json, _)| serde_json::from_str(&json).ok()) {
            return Ok(pages);
        }
        let mut pages = Vec::new();
        for (number, picture) in (first_page..).zip(Box::pin(pictures).await?) {
            let mut page = recognizer.recognize(picture.data).await?;
            page.number = Some(number);
            page.lines = layout::in_reading_order(page.lines);
            pages.push(page);
        }
        let json =
            serde_json::to_string(&pages).map_err(|error| MediaError::Io(error.to_string()))?;
        // The key is made again, because a model that was just downloaded changes the recognizer's
        // name.
        self.cache_text(key(recognizer).await, &json, Vec::new()).await;
        Ok(pages)
    }

    /// A page's text, under the name of its place. It notes what of the text is missing.
    pub(super) fn ocr_part(&mut self, page: &PageText, place: Option<&str>) -> Option<FittedPart> {
        self.note_ocr_loss(page, place);
        if page.lines.is_empty() {
            return None;
        }
        self.note_once(Note::change("text read by OCR"));
        let heading = place.map(|place| format!("[{place}]\n")).unwrap_or_default();
        Some(FittedPart::text(TextRole::Ocr, heading + &page.text()))
    }

    pub(super) fn note_ocr_loss(&mut self, page: &PageText, place: Option<&str>) {
        let place = place.map(|place| format!("{place}: ")).unwrap_or_default();
        self.notes.extend(page.loss.as_ref().map(|loss| Note::loss(place + loss)));
    }

    /// The turn goes on without the text, and another try may give more.
    pub(super) fn note_ocr_failure(&mut self, error: &MediaError) {
        self.note_once(Note::loss(format!("its print was not read by OCR: {error}")));
        self.is_cacheable = false;
    }

    pub(super) fn note_ocr_limit(&mut self, pages_left: u32) {
        if pages_left > 0 {
            let limit = self.resources.settings.ocr.max_pages;
            self.notes.push(Note::loss(format!(
                "OCR read {limit} pages and left {pages_left} (multimodal.ocr.max_pages)"
            )));
        }
    }
}
