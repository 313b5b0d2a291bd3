//! Gathers all of a file's text, with the position of each line.

use damda_core::{PageText, tokens};

use super::Runner;
use super::ocr::place_of;
use crate::decode::Job;
use crate::document::Markup;
use crate::document::pdf::PageLines;
use crate::error::Result;
use crate::facts::Facts;
use crate::{FileText, Note};

impl Runner<'_> {
    pub(crate) async fn file_text(mut self, facts: &Facts) -> Result<FileText> {
        let pages = match facts {
            Facts::Image(image) => self.ocr_picture(image).await?,
            Facts::Pdf { .. } => self.pdf_pages().await?,
            Facts::Video(video)
                if video.audio_codec.is_none() || !self.resources.settings.video.extract_audio =>
            {
                Vec::new()
            }
            _ => self.running_text(facts).await?,
        };
        for page in &pages {
            self.note_ocr_loss(page, place_of(page, pages.len() > 1).as_deref());
        }
        Ok(FileText { pages, notes: self.notes })
    }

    async fn running_text(&mut self, facts: &Facts) -> Result<Vec<PageText>> {
        let content = match facts {
            Facts::Document => self.document_content(Markup::CurrentWords).await?,
            _ => self.spoken_content().await?,
        };
        self.notes.extend(content.notes.iter().cloned());
        let mut text = String::new();
        for passage in &content.passages {
            text.extend([if passage.is_continued { "" } else { "\n" }, &passage.text]);
        }
        if !matches!(facts, Facts::Document) {
            text = text.lines().map(without_timestamp).collect::<Vec<_>>().join("\n");
        }
        let text = text.trim_start_matches('\n');
        let kept = tokens::prefix(text, self.max_tokens);
        if kept.len() < text.len() {
            self.note_cut("; the rest is left out");
        }
        let mut pages = Vec::from_iter((!kept.is_empty()).then(|| PageText::from_plain(kept)));
        // A photo that is pasted into a document is often all that it holds.
        if tokens::estimate(kept) < 50 {
            let all: Vec<usize> = (0..content.figures.len()).collect();
            let mut recognized = self.recognize_figures(&content, &all).await;
            pages.extend(all.iter().filter_map(|index| recognized.remove(index)));
        } else if !content.figures.is_empty() {
            self.notes.push(Note::loss("its pictures were not read"));
        }
        Ok(pages)
    }

    async fn pdf_pages(&mut self) -> Result<Vec<PageText>> {
        let layer: Vec<PageLines> =
            self.resources.decoders.run(Job::PdfLines(self.input.source.clone())).await?;
        let limit = self.resources.settings.ocr.max_pages;
        let mut pages = Vec::new();
        let mut scans: u32 = 0;
        let mut used = 0;
        for PageLines { number, lines, is_scan } in layer {
            if used > self.max_tokens {
                self.notes.push(Note::loss(format!("its text was read up to page {number}")));
                break;
            }
            scans += u32::from(is_scan);
            let mut page = PageText::new(lines);
            if is_scan && scans <= limit {
                match self.ocr_pdf_page(number).await {
                    Ok(recognized) => page = recognized,
                    Err(error) if pages.is_empty() && page.lines.is_empty() => return Err(error),
                    Err(error) => self.note_ocr_failure(&error),
                }
            }
            page.number = Some(number);
            used += tokens::estimate(&page.text());
            pages.extend((!page.lines.is_empty() || page.loss.is_some()).then_some(page));
        }
        self.note_ocr_limit(scans.saturating_sub(limit));
        Ok(pages)
    }
}

/// A transcript's timestamps are no part of what was said.
fn without_timestamp(line: &str) -> &str {
    let stamped = line.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    let is_time = |stamp: &str| stamp.chars().all(|c| c.is_ascii_digit() || c == ':');
    stamped.filter(|(stamp, _)| is_time(stamp)).map_or(line, |(_, words)| words)
}
