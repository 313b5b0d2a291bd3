//! Gives a receiver a document's pictures and scans: as pictures, as descriptions or through OCR.

use std::collections::{HashMap, HashSet};

use damda_core::PageText;

use super::Runner;
use crate::decode::Job;
use crate::document::{Content, Figure};
use crate::error::Result;
use crate::image::Picture;
use crate::plan::{Encoding, FigurePlan};
use crate::{FittedPart, MediaError, Note, Selection, TextRole};

/// OCR takes seconds a picture, and a figure matters less than a scanned page does.
const MAX_RECOGNIZED_FIGURES: usize = 8;
/// One step of the decoder draws this many, so that it ends well within its deadline.
const FIGURES_A_JOB: usize = 16;
const MAX_NAMED: usize = 8;

impl Runner<'_> {
    /// The parts that stand for each figure of the chosen passages. A note names those left out.
    pub(super) async fn read_figures(
        &mut self,
        content: &Content,
        chosen: &[usize],
        plan: Option<&FigurePlan>,
    ) -> Result<HashMap<usize, Vec<FittedPart>>> {
        let mut passage_of = HashMap::new();
        let mut wanted = Vec::new();
        for passage in chosen.iter().map(|&index| &content.passages[index]) {
            for &figure in &passage.figures {
                passage_of.entry(figure).or_insert_with(|| {
                    wanted.push(figure);
                    passage
                });
            }
        }
        let (scans, mut others): (Vec<usize>, Vec<usize>) =
            wanted.into_iter().partition(|&index| content.figures[index].is_scan());
        if self.input.selection == Selection::WithoutPictures {
            others.clear();
        }
        let mut recognized = HashMap::new();
        if self.uses_ocr {
            let wanted = scans.iter().chain(others.iter().take(MAX_RECOGNIZED_FIGURES));
            recognized =
                self.recognize_figures(content, &wanted.copied().collect::<Vec<_>>()).await;
        }
        let all = [scans, others].concat();
        let needs_picture = |index: &usize| {
            !self.ocr_replaces_description(recognized.get(index).map_or(&[], std::slice::from_ref))
        };
        let shown: Vec<usize> = all.iter().copied().filter(needs_picture).collect();
        let mut pictures = self.draw_figures(content, &shown, plan).await;

        let has_text = chosen.iter().any(|&index| !content.passages[index].text.is_empty());
        let mut read = HashMap::new();
        let mut missing = Vec::new();
        for index in all {
            let figure = &content.figures[index];
            let passage = passage_of[&index];
            let name = match figure {
                Figure::Picture { number, .. } => format!("picture {number}"),
                Figure::PdfPage { number, .. } if passage.place.is_empty() => {
                    format!("page {number}")
                }
                Figure::PdfPage { .. } => passage.place.clone(),
            };
            let mut page = recognized.remove(&index).unwrap_or_default();
            if matches!(figure, Figure::PdfPage { is_scan: false, .. }) {
                drop_known_lines(&mut page, &passage.text);
            }
            let mut parts = Vec::new();
            if let Some(picture) = pictures.remove(&index) {
                match self.picture_part(picture).await {
                    Ok(part) => {
                        parts.extend([FittedPart::text(TextRole::Label, format!("[{name}]")), part])
                    }
                    Err(MediaError::Model(cause)) if has_text || !page.lines.is_empty() => {
                        self.note_once(Note::loss(format!("only its text is used: {cause}")));
                        self.is_cacheable = false;
                        pictures.clear();
                    }
                    Err(error) => return Err(error),
                }
            }
            let is_named = content.passages.len() > 1 || !matches!(figure, Figure::PdfPage { .. });
            let place = is_named.then_some(name.as_str());
            parts.extend(self.ocr_part(&page, place));
            if parts.is_empty() {
                missing.push(name);
            }
            read.insert(index, parts);
        }
        self.note_missing_figures(&missing, plan.is_some());
        Ok(read)
    }

    /// It stops at the limit on pages, and at the first failure of the model.
    pub(super) async fn recognize_figures(
        &mut self,
        content: &Content,
        wanted: &[usize],
    ) -> HashMap<usize, PageText> {
        let mut recognized = HashMap::new();
        if self.resources.recognizer().is_err() {
            return recognized;
        }
        let limit = self.resources.settings.ocr.max_pages as usize;
        let total = wanted.len().min(limit) as u64;
        for (&index, done) in wanted.iter().take(limit).zip(1..) {
            let outcome = match content.figures[index] {
                Figure::PdfPage { file: None, number, .. } => self.ocr_pdf_page(number).await,
                _ => {
                    let drawing = async {
                        self.draw(content, &[index], &Encoding::for_ocr())
                            .await?
                            .into_iter()
                            .collect()
                    };
                    self.recognized(Some(index), 1, 1, drawing)
                        .await
                        .map(|mut pages| pages.pop().unwrap_or_default())
                }
            };
            self.input.watcher.tell("pages", done, total);
            match outcome {
                Ok(page) => drop(recognized.insert(index, page)),
                Err(error @ MediaError::Model(_)) => {
                    self.note_ocr_failure(&error);
                    return recognized;
                }
                Err(error) => self.note_ocr_failure(&error),
            }
        }
        self.note_ocr_limit(wanted.len().saturating_sub(limit) as u32);
        recognized
    }

    /// As many of `wanted` as the plan has room for.
    async fn draw_figures(
        &mut self,
        content: &Content,
        wanted: &[usize],
        plan: Option<&FigurePlan>,
    ) -> HashMap<usize, Picture> {
        let mut pictures = HashMap::new();
        let Some(plan) = plan else { return pictures };
        let wanted = &wanted[..wanted.len().min(plan.max_count as usize)];
        let max_bytes = plan.encoding.max_bytes.min(plan.max_bytes / wanted.len().max(1) as u64);
        let encoding = Encoding { max_bytes, ..plan.encoding.clone() };
        let source_of = |index: &usize| match content.figures[*index] {
            Figure::PdfPage { file, .. } => Some(file),
            Figure::Picture { .. } => None,
        };
        let groups = wanted.chunk_by(|a, b| source_of(a) == source_of(b));
        for group in groups.flat_map(|group| group.chunks(FIGURES_A_JOB)).collect::<Vec<_>>() {
            let drawn =
                self.draw(content, group, &encoding).await.unwrap_or_else(|error| vec![Err(error)]);
            for (&index, picture) in group.iter().zip(drawn) {
                match picture {
                    Ok(picture) => drop(pictures.insert(index, picture)),
                    Err(error) => {
                        self.note_once(Note::loss(format!("a figure could not be drawn: {error}")))
                    }
                }
            }
        }
        let scans = pictures.keys().filter(|&&index| content.figures[index].is_scan()).count();
        if scans > 0 {
            self.notes.push(Note::change(match scans {
                1 => "a scanned page was drawn as a picture".to_owned(),
                _ => format!("{scans} scanned pages were drawn as pictures"),
            }));
        }
        pictures
    }

    /// `group` is pages of one PDF, or pictures.
    async fn draw(
        &self,
        content: &Content,
        group: &[usize],
        encoding: &Encoding,
    ) -> Result<Vec<Result<Picture>>> {
        let encoding = encoding.clone();
        let mut source = &self.input.source;
        let mut numbers = Vec::new();
        let mut pictures = Vec::new();
        for &index in group {
            match content.figures[index] {
                Figure::Picture { format, file, .. } => {
                    pictures.push((format, content.files[file].clone()))
                }
                Figure::PdfPage { file, number, .. } => {
                    source = file.map_or(source, |file| &content.files[file]);
                    numbers.push(number);
                }
            }
        }
        let decoders = &self.resources.decoders;
        if numbers.is_empty() {
            return decoders.run(Job::Figures { pictures, encoding }).await;
        }
        let pages: Vec<Picture> =
            decoders.run(Job::PdfPages { source: source.clone(), numbers, encoding }).await?;
        Ok(pages.into_iter().map(Ok).collect())
    }

    fn note_missing_figures(&mut self, names: &[String], can_be_seen: bool) {
        if names.is_empty() {
            return;
        }
        let mut list = names[..names.len().min(MAX_NAMED)].join(", ");
        if names.len() > MAX_NAMED {
            list += &format!(" and {} more", names.len() - MAX_NAMED);
        }
        let reason = match (can_be_seen, self.describer) {
            (true, None) => "no more pictures fit",
            (true, Some(_)) => "the model cannot see, and not all were described",
            (false, _) => "the model cannot see",
        };
        self.notes
            .push(Note::loss(format!("figures or scans were left out, since {reason}: {list}")));
    }
}

/// OCR of a page with a figure also finds all of the page's own text.
fn drop_known_lines(page: &mut PageText, text: &str) {
    let words = |text: &str| -> Vec<String> {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.map(str::to_lowercase).collect()
    };
    let known: HashSet<String> = words(text).into_iter().collect();
    page.lines.retain(|line| {
        let words = words(&line.text);
        words.iter().filter(|word| known.contains(*word)).count() * 4 < words.len() * 3
    });
}
