//! Runs the plans for documents.

use damda_core::{PageText, tokens};

use super::Runner;
use crate::decode::Job;
use crate::document::Excerpt;
use crate::document::pdf::{ReadPage, Reading};
use crate::error::Result;
use crate::plan::Recipe;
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
        recipe: Option<Recipe>,
        max_images: u32,
        pages: u32,
    ) -> Result<()> {
        let job = Job::Pdf {
            source: self.input.source.clone(),
            max_tokens: self.max_tokens,
            recipe,
            max_images,
        };
        let (reading, cut_off): (Reading, bool) = self.resources.decoders.run(job).await?;
        let mut read = 0;
        let mut drawn = 0;
        let mut unread = 0;
        let mut scans: u32 = 0;
        for (number, page) in reading.pages {
            let label = format!("[page {number}]");
            let picture = match page {
                ReadPage::Text(text) => {
                    read += 1;
                    self.push_document_text(&if pages > 1 {
                        format!("{label}\n{text}")
                    } else {
                        text
                    });
                    continue;
                }
                ReadPage::Picture(picture) => Some(picture),
                ReadPage::Unread => None,
            };
            scans += 1;
            let print = Vec::from_iter(self.print_of_scan(number, scans).await);
            match picture.filter(|_| !self.print_is_enough(&print)) {
                Some(picture) => {
                    drawn += 1;
                    self.label(label);
                    let shown = self.show(picture).await;
                    self.unless_print_stands_in(shown, &print)?;
                }
                None => unread += u32::from(print.iter().all(|page| page.lines.is_empty())),
            }
            print.iter().for_each(|page| self.push_ocr(page, pages > 1));
        }
        if self.reads_print {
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
        if let Some(number) = reading.cut_at {
            self.note_cut(&format!(", in page {number} of {pages}"));
        }
        self.note_if_empty();
        Ok(())
    }

    /// The text of a PDF's `nth` scanned page, unless it is past the limit or the model's room.
    async fn print_of_scan(&mut self, number: u32, nth: u32) -> Option<PageText> {
        let used = self.parts.iter().map(|part| match part {
            FittedPart::Text { text, .. } => tokens::estimate(text),
            FittedPart::File { .. } => 0,
        });
        let is_wanted = self.reads_print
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
