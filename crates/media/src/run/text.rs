//! Gathers all of a file's text, with the position of each line.

use damda_core::PageText;

use super::Runner;
use crate::decode::Job;
use crate::document::pdf::{PageLines, TextLayer};
use crate::error::Result;
use crate::facts::Facts;
use crate::plan::Plan;
use crate::{FileText, FittedPart, Note, TextRole};

impl Runner<'_> {
    pub(crate) async fn file_text(mut self, facts: &Facts, plan: Result<Plan>) -> Result<FileText> {
        let pages = match facts {
            Facts::Image(image) => self.ocr_picture(image).await?,
            Facts::Pdf { .. } => self.pdf_pages().await?,
            _ => {
                let (fitted, _) = Box::pin(self.run(plan?, facts)).await?;
                let pages = fitted.parts.iter().filter_map(|part| match part {
                    FittedPart::Text { role: TextRole::Document | TextRole::Transcript, text } => {
                        Some(PageText::from_plain(text))
                    }
                    _ => None,
                });
                return Ok(FileText { pages: pages.collect(), notes: fitted.notes });
            }
        };
        pages.iter().for_each(|page| self.push_ocr_loss(page, pages.len() > 1));
        Ok(FileText { pages, notes: self.notes })
    }

    async fn pdf_pages(&mut self) -> Result<Vec<PageText>> {
        let job = Job::PdfLines { source: self.input.source.clone(), max_tokens: self.max_tokens };
        let layer: TextLayer = self.resources.decoders.run(job).await?;
        let mut pages = Vec::new();
        let mut scans: u32 = 0;
        for PageLines { number, lines } in layer.pages {
            scans += u32::from(lines.is_none());
            let mut page = match lines {
                Some(lines) => PageText::new(lines),
                None if scans > self.resources.settings.ocr.max_pages => continue,
                None => match self.ocr_pdf_page(number).await {
                    Ok(page) => page,
                    Err(error) if pages.is_empty() => return Err(error),
                    Err(error) => {
                        self.note_ocr_failure(&error);
                        continue;
                    }
                },
            };
            page.number = Some(number);
            pages.push(page);
        }
        self.note_ocr_limit(scans.saturating_sub(self.resources.settings.ocr.max_pages));
        if let Some(number) = layer.cut_at {
            self.notes.push(Note::loss(format!("its text was read up to page {number}")));
        }
        Ok(pages)
    }
}
