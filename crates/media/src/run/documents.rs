//! Runs the plans for documents.

use damda_core::{PageText, tokens};

use super::Runner;
use crate::decode::Job;
use crate::document::Excerpt;
use crate::document::pdf::{PdfContent, PdfPage};
use crate::error::Result;
use crate::plan::Encoding;
use crate::{FittedPart, Note, TextRole};

impl Runner<'_> {
    pub(super) async fn read_text(&mut self) -> Result<()> {
        let job = Job::Text {
            format: self.format,
            source: self.input.source.clone(),
            max_tokens: self.max_tokens,
        };
        let excerpt: Excerpt = self.resources.decoders.run(job).await?;
        if !self.format.is_text() {
            self.notes.push(Note::change("text extracted"));
        }
        if excerpt.cut {
            self.note_cut("; the rest is left out");
        }
        self.push_document_text(&excerpt.text);
        self.note_if_empty();
        Ok(())
    }

    pub(super) async fn read_pdf(
        &mut self,
        encoding: Option<Encoding>,
        max_images: u32,
        pages: u32,
    ) -> Result<()> {
        let job = Job::Pdf {
            source: self.input.source.clone(),
            max_tokens: self.max_tokens,
            encoding,
            max_images,
        };
        let (content, cut_off): (PdfContent, bool) = self.resources.decoders.run(job).await?;
        let mut read = 0;
        let mut drawn = 0;
        let mut unread = 0;
        let mut scans: u32 = 0;
        for (number, page) in content.pages {
            let label = format!("[page {number}]");
            let picture = match page {
                PdfPage::Text(text) => {
                    read += 1;
                    self.push_document_text(&if pages > 1 {
                        format!("{label}\n{text}")
                    } else {
                        text
                    });
                    continue;
                }
                PdfPage::Picture(picture) => Some(picture),
                PdfPage::Unread => None,
            };
            scans += 1;
            let ocr_pages = Vec::from_iter(self.ocr_scanned_page(number, scans).await);
            match picture.filter(|_| !self.ocr_replaces_description(&ocr_pages)) {
                Some(picture) => {
                    drawn += 1;
                    self.label(label);
                    let shown = self.push_picture(picture).await;
                    self.fall_back_to_ocr(shown, &ocr_pages)?;
                }
                None => unread += u32::from(ocr_pages.iter().all(|page| page.lines.is_empty())),
            }
            ocr_pages.iter().for_each(|page| self.push_ocr(page, pages > 1));
        }
        if self.uses_ocr {
            self.note_ocr_limit(scans.saturating_sub(self.resources.settings.ocr.max_pages));
        }
        let counted = [
            (read, Note::change(format!("text extracted from {read} of {pages} pages"))),
            (
                drawn,
                Note::change(format!(
                    "{drawn} of {pages} pages have no text and were drawn as pictures"
                )),
            ),
            (
                unread,
                Note::loss(format!(
                    "{unread} of {pages} pages have no text and were left out, since no more \
                     pictures fit"
                )),
            ),
            (
                u32::from(cut_off),
                Note::damage("the file is cut off; only its readable part is used"),
            ),
        ];
        self.notes
            .extend(counted.into_iter().filter(|(count, _)| *count > 0).map(|(_, note)| note));
        if let Some(number) = content.cut_at {
            self.note_cut(&format!(", in page {number} of {pages}"));
        }
        self.note_if_empty();
        Ok(())
    }

    /// Runs OCR on a PDF's `nth` scanned page, unless the limit on pages or on tokens has been
    /// reached.
    async fn ocr_scanned_page(&mut self, number: u32, nth: u32) -> Option<PageText> {
        let used = self.parts.iter().map(|part| match part {
            FittedPart::Text { text, .. } => tokens::estimate(text),
            FittedPart::File { .. } => 0,
        });
        let is_wanted = self.uses_ocr
            && nth <= self.resources.settings.ocr.max_pages
            && used.sum::<u32>() <= self.max_tokens;
        if !is_wanted {
            return None;
        }
        self.ocr_pdf_page(number).await.inspect_err(|error| self.note_ocr_failure(error)).ok()
    }

    /// Neighbouring pages of text make one part.
    fn push_document_text(&mut self, more: &str) {
        match self.parts.last_mut() {
            Some(FittedPart::Text { role: TextRole::Document, text }) => {
                text.extend(["\n\n", more])
            }
            _ if more.is_empty() => {}
            _ => self.parts.push(FittedPart::text(TextRole::Document, more)),
        }
    }

    fn note_if_empty(&mut self) {
        if self.parts.is_empty() {
            self.notes.push(Note::loss("no text found"));
            self.label("[no text found]");
        }
    }
}
