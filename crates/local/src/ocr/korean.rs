//! Reads lines a second time for Korean, the one script that the main recognizer lacks.

use std::sync::Arc;

use damda_core::is_hangul;
use image::RgbImage;
use tokio::sync::OnceCell;

use super::merge::merge;
use super::model::Model;
use super::recognize::{Glyph, HIGH_CONFIDENCE, Recognizer, unread_length};
use super::region::Region;
use super::tesseract::{self, Tesseract};
use crate::error::{Result, rejected};

/// Print in another script yields a stray syllable now and then, but seldom a confident one.
const CONFIDENT: f32 = 0.8;
/// This many lines, with this many syllables, decide that a page has Korean.
const SAMPLE_LINES: usize = 8;
const MIN_SYLLABLES: usize = 3;

/// Reads with the embedded Korean recognizer, or with Tesseract if that model is unavailable.
pub(super) struct KoreanReader {
    pub(super) model: Model<Recognizer>,
    pub(super) program: Option<Tesseract>,
    knows_korean: OnceCell<bool>,
}

impl KoreanReader {
    pub(super) fn new(model: Model<Recognizer>) -> Self {
        Self { model, program: None, knows_korean: OnceCell::new() }
    }

    /// The name of the reader that is available without a download.
    pub(super) async fn name(&self) -> Option<&str> {
        if self.model.resident.check_downloaded().await {
            return Some(self.model.resident.repo());
        }
        self.tesseract().await.map(|_| "tesseract")
    }

    async fn tesseract(&self) -> Option<&Tesseract> {
        let program = self.program.as_ref()?;
        self.knows_korean.get_or_init(|| program.knows_korean()).await.then_some(program)
    }

    /// If the lines that were read worst turn out to be Korean, adds the Hangul of every line to
    /// `read`. Gives whether they did.
    pub(super) async fn add_hangul(
        &self,
        picture: &Arc<RgbImage>,
        lines: &[Region],
        read: &mut [Vec<Glyph>],
    ) -> Result<bool> {
        let unread: Vec<f32> = (lines.iter().zip(&*read))
            .map(|(line, glyphs)| unread_length(glyphs, line.aspect()))
            .collect();
        let is_suspect = |&at: &usize| unread[at] >= 1.5;
        let mut order: Vec<usize> = (0..lines.len()).collect();
        // Lines with about six line heights unread come first, because a much longer one is often a
        // rule or a barcode.
        order.sort_by_key(|at| (!is_suspect(at), ((unread[*at] - 6.0).abs() * 100.0) as u32));
        let (sample, rest) = order.split_at(order.partition_point(is_suspect).min(SAMPLE_LINES));
        if sample.is_empty() {
            return Ok(false);
        }
        let regions = |chosen: &[usize]| chosen.iter().map(|&at| lines[at]).collect();
        let mut korean = self.read(picture, regions(sample)).await?;
        if count_hangul(&korean) < MIN_SYLLABLES {
            return Ok(false);
        }
        korean.extend(self.read(picture, regions(rest)).await?);

        // Receipts print totals at double height, which makes the syllables too narrow to
        // recognize, so such lines are read again, stretched.
        let is_lost = |&index: &usize| {
            let at = order[index];
            lines[at].aspect() < 8.0
                && (unread[at] >= 1.0 || read[at].is_empty())
                && confident_hangul(&korean[index]) == 0
        };
        let lost: Vec<usize> = (0..order.len()).filter(is_lost).collect();
        let wider = lost.iter().map(|&index| Region { stretch: 1.8, ..lines[order[index]] });
        for (&index, again) in lost.iter().zip(self.read(picture, wider.collect()).await?) {
            if confident_hangul(&again) > 0 {
                korean[index] = again;
            }
        }
        for (&at, second) in order.iter().zip(&korean) {
            if is_worth_merging(&read[at], second, unread[at]) {
                read[at] = merge(&read[at], second, lines[at].aspect());
            }
        }
        Ok(true)
    }

    pub(super) async fn read(
        &self,
        picture: &Arc<RgbImage>,
        lines: Vec<Region>,
    ) -> Result<Vec<Vec<Glyph>>> {
        let Err(missing) = self.model.download().await else {
            return self.model.read(picture, lines).await;
        };
        let Some(program) = self.tesseract().await else {
            return Err(rejected(format!(
                "Korean needs Tesseract with its `kor` data, or the embedded recognizer ({missing})"
            )));
        };
        let read_some = async |lines: &[Region]| {
            if lines.is_empty() {
                return Ok(Vec::new());
            }
            let picture = picture.clone();
            let owned = lines.to_vec();
            let pages = tokio::task::spawn_blocking(move || tesseract::as_pages(&picture, &owned));
            program.read(pages.await.map_err(rejected)??, lines.len()).await
        };
        // Starting a second process is worth its cost only if there are many lines.
        let (first, second) = lines.split_at(if lines.len() < 12 { 0 } else { lines.len() / 2 });
        let (first, second) = tokio::try_join!(read_some(first), read_some(second))?;
        Ok([first, second].concat())
    }
}

/// The Korean reader also turns Chinese characters into Hangul, so a confident reading of Chinese
/// is kept.
fn is_worth_merging(first: &[Glyph], second: &[Glyph], unread: f32) -> bool {
    let is_chinese = unread == 0.0
        && first.iter().all(|glyph| glyph.confidence >= HIGH_CONFIDENCE)
        && first.iter().filter(|glyph| glyph.character > '\u{3040}').count() > 1;
    let has_hangul = second.iter().any(|glyph| is_hangul(glyph.character));
    !is_chinese && (has_hangul || first.iter().all(|glyph| glyph.character.is_ascii()))
}

fn confident_hangul(line: &[Glyph]) -> usize {
    line.iter().filter(|glyph| is_hangul(glyph.character) && glyph.confidence >= CONFIDENT).count()
}

/// The syllables in those lines that are clearly Korean.
pub(super) fn count_hangul(lines: &[Vec<Glyph>]) -> usize {
    let in_line = |line: &Vec<Glyph>| {
        let sure = confident_hangul(line);
        let all = line.iter().filter(|glyph| is_hangul(glyph.character)).count();
        if sure >= 2 && sure * 2 > all { sure } else { 0 }
    };
    lines.iter().map(in_line).sum()
}
