//! Reads lines of text with a CTC network.

use std::path::Path;

use image::RgbImage;
use rayon::prelude::*;
use rten_tensor::NdTensor;
use rten_tensor::prelude::*;
use yaml_rust2::{Yaml, YamlLoader};

use super::onnx::{Network, WEIGHTS};
use super::region::Region;
use crate::error::{Result, rejected, unreadable};
use crate::resident::{Cancellation, Load};

const SETTINGS: &str = "inference.yml";
const LINE_HEIGHT: u32 = 48;
const MAX_LINE_WIDTH: f32 = 3200.0;
/// A character below this confidence is a guess.
pub(super) const HIGH_CONFIDENCE: f32 = 0.85;

/// One character of a line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Glyph {
    pub(super) character: char,
    pub(super) confidence: f32,
    /// How far along the line its middle is, in line heights. Tesseract does not say.
    pub(super) place: f32,
}

pub(super) struct Recognizer {
    network: Network,
    /// The character for each of the network's outputs except the first, which is the CTC blank.
    alphabet: Vec<String>,
}

impl Load for Recognizer {
    const FAMILY: &'static str = "PP-OCR";
    const ARCHITECTURES: &'static [&'static str] = &[];
    const FILES: &'static [&'static str] = &[WEIGHTS, SETTINGS];

    fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(SETTINGS);
        let text = std::fs::read_to_string(&path).map_err(|cause| unreadable(&path, cause))?;
        let alphabet = alphabet(&text).map_err(|cause| unreadable(&path, cause))?;
        Ok(Self { network: Network::load(folder)?, alphabet })
    }
}

fn alphabet(settings: &str) -> Result<Vec<String>, String> {
    let documents = YamlLoader::load_from_str(settings).map_err(|cause| cause.to_string())?;
    let listed = documents.first().and_then(|top| top["PostProcess"]["character_dict"].as_vec());
    let entries = listed.ok_or("it has no PostProcess.character_dict")?.iter();
    let entries = entries.map(|entry| match entry {
        Yaml::Integer(digit) => digit.to_string(),
        other => other.as_str().unwrap_or(" ").to_owned(),
    });
    Ok(entries.chain([" ".into()]).collect())
}

/// A line's pixels, at the height that recognizers take.
pub(super) fn cut_line(picture: &RgbImage, line: &Region) -> RgbImage {
    let width = (line.aspect() * line.stretch * LINE_HEIGHT as f32).clamp(16.0, MAX_LINE_WIDTH);
    line.cut(picture, (width as u32).next_multiple_of(8), LINE_HEIGHT)
}

impl Recognizer {
    /// One line for each thread is quicker than a batch, and needs no padding.
    pub(super) fn read(
        &self,
        picture: &RgbImage,
        lines: &[Region],
        cancellation: &Cancellation,
    ) -> Result<Vec<Vec<Glyph>>> {
        let read_one = |line: &Region| {
            cancellation.check()?;
            let pixels = cut_line(picture, line);
            self.decode(self.network.run(&pixels, |_, level| level * 2.0 - 1.0)?, line.aspect())
        };
        self.network.threads.run(|| lines.par_iter().with_max_len(1).map(read_one).collect())
    }

    /// The likeliest output at each step, without repeats and blanks.
    fn decode(&self, scores: NdTensor<f32, 3>, aspect: f32) -> Result<Vec<Glyph>> {
        let [_, steps, outputs] = scores.shape();
        if outputs != self.alphabet.len() + 1 {
            return Err(rejected(format!(
                "an OCR recognizer has {outputs} outputs, and its {SETTINGS} lists {} characters; \
                 take both files from one model",
                self.alphabet.len() - 1
            )));
        }
        let mut glyphs: Vec<Glyph> = Vec::new();
        let mut previous = 0;
        for (step, scores) in scores.into_data().chunks(outputs).enumerate() {
            let best = crate::nn::argmax(scores) as usize;
            let confidence = scores[best];
            let is_repeat = std::mem::replace(&mut previous, best) == best;
            match glyphs.last_mut() {
                _ if best == 0 => {}
                Some(last) if is_repeat => last.confidence = last.confidence.max(confidence),
                _ => {
                    let place = (step as f32 + 0.5) / steps as f32 * aspect;
                    let characters = self.alphabet[best - 1].chars();
                    glyphs.extend(characters.map(|character| Glyph {
                        character,
                        confidence,
                        place,
                    }));
                }
            }
        }
        Ok(glyphs)
    }
}

/// Measures how much of a line, in line heights, has no confident character. A recognizer skips a
/// script that it does not know, so such a gap is the only sign of one.
pub(super) fn unread_length(glyphs: &[Glyph], length: f32) -> f32 {
    const WIDEST_STEP: f32 = 1.5;
    let sure =
        glyphs.iter().filter(|glyph| glyph.confidence >= HIGH_CONFIDENCE && glyph.character != ' ');
    let places = [-0.3].into_iter().chain(sure.map(|glyph| glyph.place)).chain([length + 0.3]);
    let places: Vec<f32> = places.collect();
    let steps = places.windows(2).map(|pair| pair[1] - pair[0]);
    steps.filter(|&step| step > WIDEST_STEP).map(|step| step - 0.6).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_alphabet_keeps_characters_that_mean_something_in_yaml() {
        let settings = "PostProcess:\n  name: CTCLabelDecode\n  character_dict:\n  - \u{3000}\n  \
                        - '!'\n  - ''''\n  - '0'\n  - 1\n  - '~'\n  - \\\n  - y\n  - 가\n  \
                        - \"\\U0001F550\"\n";
        assert_eq!(alphabet(settings).unwrap().concat(), "\u{3000}!'01~\\y가🕐 ");
        assert!(alphabet("PostProcess: {}").unwrap_err().contains("character_dict"));
    }
}
