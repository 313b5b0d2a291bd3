//! OCR with PP-OCR: one network finds the lines, and another reads each. A third, or Tesseract,
//! reads the Korean that the second does not know.

mod detect;
mod korean;
mod level;
mod merge;
mod model;
mod onnx;
mod recognize;
mod region;
mod tesseract;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use damda_core::{Bounds, ModelError, PageText, TextLine, TextRecognizer};
use image::{ImageFormat, RgbImage};

use crate::Hub;
use crate::error::{Result, rejected};
use detect::Detector;
use korean::{KoreanReader, count_hangul};
use model::Model;
use recognize::{Glyph, Recognizer, unread_length};
use region::Region;
pub use tesseract::Tesseract;

/// A newspaper's page has about 600.
const MAX_LINES: usize = 1500;
/// How many lines decide which way is up.
const SAMPLE_LINES: usize = 6;
/// A line that is read with less confidence is a logo, a stain or another script.
const MIN_CONFIDENCE: f32 = 0.5;
/// If more than this share of a page is unread, real text is missing, and the page reports a loss.
const NOTED_LOSS: f32 = 0.12;

/// PP-OCR models, downloaded on first use and run in process.
pub struct Ocr {
    detector: Model<Detector>,
    recognizer: Model<Recognizer>,
    korean: KoreanReader,
}

impl Ocr {
    /// Each model is a Hugging Face repository, or the absolute path of a folder with its files.
    pub fn new(hub: &Hub, detector: &str, recognizer: &str, korean_recognizer: &str) -> Self {
        Self {
            detector: Model::new(hub, detector),
            recognizer: Model::new(hub, recognizer),
            korean: KoreanReader::new(Model::new(hub, korean_recognizer)),
        }
    }

    /// Reads Korean with this program when the Korean recognizer cannot be had.
    #[must_use]
    pub fn with_tesseract(mut self, tesseract: Option<Tesseract>) -> Self {
        self.korean.program = tesseract;
        self
    }

    /// Whether every script but Korean can be read without the network.
    pub fn is_downloaded(&self) -> bool {
        self.detector.resident.is_downloaded() && self.recognizer.resident.is_downloaded()
    }

    /// Downloads the detector and the main recognizer now, if they are missing.
    pub async fn download(&self) -> Result<(), ModelError> {
        self.detector.download().await?;
        self.recognizer.download().await
    }

    /// Downloads the Korean recognizer now, if it is missing.
    pub async fn download_korean(&self) -> Result<(), ModelError> {
        self.korean.model.download().await
    }

    /// What reads Korean without the network, if anything does.
    pub async fn korean_reader(&self) -> Option<&str> {
        self.korean.name().await
    }

    /// Turns the lines over if the page is upside down, and reads them. A few are read first.
    async fn read_upright(
        &self,
        picture: &Arc<RgbImage>,
        lines: &mut [Region],
    ) -> Result<Vec<Vec<Glyph>>> {
        let mut order = Vec::from_iter(0..lines.len());
        order.sort_by_key(|&at| ((lines[at].aspect() - 6.0).abs() * 100.0) as u32);
        let ordered = |lines: &[Region]| Vec::from_iter(order.iter().map(|&at| lines[at]));
        let mut sample = ordered(lines);
        sample.truncate(SAMPLE_LINES);
        let mut read = self.recognizer.read(picture, sample.clone()).await?;
        if !is_plainly_upright(&read) && self.is_upside_down(picture, sample, &read).await? {
            lines.iter_mut().for_each(|line| *line = line.upside_down());
            read.clear();
        }
        read.extend(self.recognizer.read(picture, ordered(lines).split_off(read.len())).await?);
        let mut placed = Vec::from_iter(order.iter().zip(read));
        placed.sort_by_key(|(at, _)| **at);
        Ok(placed.into_iter().map(|(_, glyphs)| glyphs).collect())
    }

    /// Reads the sample upside down too, and compares the confidence.
    async fn is_upside_down(
        &self,
        picture: &Arc<RgbImage>,
        mut sample: Vec<Region>,
        read: &[Vec<Glyph>],
    ) -> Result<bool> {
        let count = sample.len();
        sample.extend(sample.clone().into_iter().map(Region::upside_down));
        let read_reversed = self.recognizer.read(picture, sample[count..].to_vec()).await?;
        let legibility = |lines: &[Vec<Glyph>]| -> f32 {
            lines.iter().flatten().map(|glyph| glyph.confidence.powi(8)).sum()
        };
        let upright = legibility(read);
        let reversed = legibility(&read_reversed);
        let is_clear = (upright - reversed).abs() > 5.0 + upright.min(reversed) / 2.0;
        if !is_clear && let Ok(korean) = self.korean.read(picture, sample).await {
            let syllables = |lines| 2.0 * count_hangul(lines) as f32;
            return Ok(
                reversed + syllables(&korean[count..]) > upright + syllables(&korean[..count])
            );
        }
        Ok(reversed > upright)
    }
}

#[async_trait]
impl TextRecognizer for Ocr {
    async fn name(&self) -> String {
        let main = [self.detector.resident.repo(), self.recognizer.resident.repo()];
        main.into_iter().chain(self.korean.name().await).collect::<Vec<_>>().join(", ")
    }

    async fn recognize(&self, jpeg: Bytes) -> Result<PageText, ModelError> {
        self.download().await?;
        let detecting = self.detector.resident.run(move |detector, cancellation| {
            let decoded = image::load_from_memory_with_format(&jpeg, ImageFormat::Jpeg);
            let picture = decoded.map_err(rejected)?.into_rgb8();
            Ok((detector.find_lines(&picture, cancellation)?, Arc::new(picture)))
        });
        let (mut lines, picture) = detecting.await?;
        if lines.len() > MAX_LINES {
            return Err(rejected(format!(
                "it has {} lines of text, and OCR reads {MAX_LINES} in one picture; send it in parts",
                lines.len()
            )));
        }
        if lines.is_empty() {
            return Ok(PageText::default());
        }
        let mut read = self.read_upright(&picture, &mut lines).await?;
        let korean = self.korean.add_hangul(&picture, &lines, &mut read).await;

        let mut page = PageText::default();
        let mut unread = 0.0;
        for ((region, glyphs), upright) in lines.iter().zip(&read).zip(level::level(&lines)) {
            let line = text_line(glyphs, upright, region.bounds_in(&picture));
            if line.text.is_empty() || line.confidence() < MIN_CONFIDENCE {
                unread += region.aspect();
                continue;
            }
            if !matches!(korean, Ok(true)) {
                unread += unread_length(glyphs, region.aspect());
            }
            page.lines.push(line);
        }
        let print: f32 = lines.iter().map(Region::aspect).sum();
        // A fence or a row of windows is now and then taken for one line of text.
        let is_print =
            unread > 3.0 && (lines.len() > 2 || korean.is_err() || !page.lines.is_empty());
        if is_print && unread > NOTED_LOSS * print {
            let percent = (unread / print * 100.0).min(100.0);
            let cause = korean.err().map(|cause| format!("; {cause}")).unwrap_or_default();
            page.loss = Some(format!("about {percent:.0}% of its print could not be read{cause}"));
        }
        Ok(page)
    }
}

/// Digits do not count, since several of them look the same upside down.
fn is_plainly_upright(lines: &[Vec<Glyph>]) -> bool {
    let letters = || lines.iter().flatten().filter(|glyph| glyph.character.is_alphabetic());
    let certain = letters().filter(|glyph| glyph.confidence > 0.98).count();
    certain >= 20 && certain * 10 >= letters().count() * 8
}

fn text_line(glyphs: &[Glyph], upright: Bounds, bounds: Bounds) -> TextLine {
    let mut line = TextLine::new("", upright);
    line.bounds = Some(bounds);
    let words = glyphs.split(|glyph| glyph.character.is_whitespace());
    for word in words.filter(|word| !word.is_empty()) {
        if !line.text.is_empty() {
            line.text.push(' ');
            line.confidences.push(word[0].confidence);
        }
        line.text.extend(word.iter().map(|glyph| glyph.character));
        line.confidences.extend(word.iter().map(|glyph| glyph.confidence));
    }
    line
}
