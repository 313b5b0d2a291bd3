//! Reads lines of Korean with the `tesseract` program.

use std::collections::VecDeque;
use std::io::Cursor;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use image::{GrayImage, Luma, RgbImage, imageops};
use tiff::encoder::{TiffEncoder, colortype};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::recognize::{Glyph, cut_line};
use super::region::Region;
use crate::error::{Result, rejected};

const DEADLINE: Duration = Duration::from_secs(120);
const MARGIN: u32 = 10;

/// An installed `tesseract`, which reads Korean when the embedded model for it cannot be had.
#[derive(Debug, Clone)]
pub struct Tesseract(PathBuf);

impl Tesseract {
    /// Looks on the `PATH`, without running it.
    pub fn find() -> Option<Self> {
        let name = format!("tesseract{}", std::env::consts::EXE_SUFFIX);
        let path = std::env::var_os("PATH")?;
        let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(&name)).find(|file| file.is_file()).map(Self)
    }

    pub(super) async fn knows_korean(&self) -> bool {
        let languages = self.run(&["--list-langs"], Vec::new()).await.unwrap_or_default();
        languages.lines().any(|language| language.trim() == "kor")
    }

    /// `pages` is what [`as_pages`] made of `count` lines.
    pub(super) async fn read(&self, pages: Vec<u8>, count: usize) -> Result<Vec<Vec<Glyph>>> {
        let options =
            "stdin stdout -l kor --psm 7 -c tessedit_create_tsv=1 -c tessedit_create_txt=1";
        let arguments: Vec<&str> = options.split(' ').collect();
        Ok(lines_in(&self.run(&arguments, pages).await?, count))
    }

    async fn run(&self, arguments: &[&str], input: Vec<u8>) -> Result<String> {
        let failed = |cause: &dyn std::fmt::Display| rejected(format!("tesseract failed: {cause}"));
        let mut command = Command::new(&self.0);
        // Its threads spend more time waiting for each other than they save.
        command.args(arguments).env("OMP_THREAD_LIMIT", "1").kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(|cause| failed(&cause))?;
        let stdin = child.stdin.take();
        let feeding = async {
            // If it stops reading, its exit status says so.
            if let Some(mut stdin) = stdin {
                let _ = stdin.write_all(&input).await;
            }
        };
        let running = async { tokio::join!(child.wait_with_output(), feeding).0 };
        let output = tokio::time::timeout(DEADLINE, running).await.map_err(|late| failed(&late))?;
        let output = output.map_err(|cause| failed(&cause))?;
        if !output.status.success() {
            return Err(failed(&output.status));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// A TIFF with one line on each page, so that one process reads them all.
pub(super) fn as_pages(picture: &RgbImage, lines: &[Region]) -> Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).map_err(rejected)?;
    for line in lines {
        let page = black_on_white(&imageops::grayscale(&cut_line(picture, line)));
        encoder
            .write_image::<colortype::Gray8>(page.width(), page.height(), &page)
            .map_err(rejected)?;
    }
    Ok(file.into_inner())
}

/// Tesseract was trained on clean scans, and takes a shadow's edge for a stroke.
fn black_on_white(line: &GrayImage) -> GrayImage {
    let mut levels = line.to_vec();
    levels.sort_unstable();
    let percentile = |percent: usize| f32::from(levels[(levels.len() - 1) * percent / 100]);
    let is_dark_print = percentile(50) - percentile(2) > percentile(98) - percentile(50);
    let (ink, paper) = if is_dark_print {
        (percentile(1), percentile(65))
    } else {
        (percentile(99), percentile(35))
    };
    let mut page =
        GrayImage::from_pixel(line.width() + 2 * MARGIN, line.height() + 2 * MARGIN, Luma([255]));
    for (x, y, Luma([level])) in line.enumerate_pixels() {
        let lightness = (f32::from(*level) - ink) / (paper - ink);
        page.put_pixel(x + MARGIN, y + MARGIN, Luma([(lightness * 255.0) as u8]));
    }
    page
}

/// For each page, Tesseract writes a table of words with their confidences, and then the text.
/// Only the text has the spaces, since the table takes most syllables for words.
fn lines_in(output: &str, count: usize) -> Vec<Vec<Glyph>> {
    let mut lines = vec![Vec::new(); count];
    let mut page = 0;
    let mut confidences = VecDeque::new();
    for row in output.lines().map(|row| row.trim_start_matches('\x0c')) {
        match row.split('\t').collect::<Vec<_>>()[..] {
            ["1", number, ..] => {
                page = number.parse::<usize>().unwrap_or(1).saturating_sub(1);
                confidences.clear();
            }
            ["5", .., percent, word] => {
                let confidence = percent.parse::<f32>().unwrap_or(0.0) / 100.0;
                confidences.extend(word.trim().chars().map(|_| confidence));
            }
            [text] if page < count => lines[page].extend(text.chars().map(|character| {
                let confidence = if character == ' ' { Some(1.0) } else { confidences.pop_front() };
                Glyph { character, confidence: confidence.unwrap_or(0.0), place: 0.0 }
            })),
            _ => {}
        }
    }
    lines
}
